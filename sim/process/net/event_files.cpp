// eventfd, timerfd and signalfd.

#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include <faultline/process/kernel/time_values.hpp>
#include <faultline/process/net/bytes.hpp>
#include <faultline/process/net/syscalls.hpp>
#include <faultline/process/net/waiting.hpp>

namespace faultline::process {
namespace {

class EventFile final : public OpenFile {
 public:
  EventFile(uint64_t initial_count, int event_flags)
      : OpenFile(O_RDWR | (event_flags & O_NONBLOCK)),
        count_(initial_count),
        is_semaphore_((event_flags & EFD_SEMAPHORE) != 0) {}

  int64_t read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> offset) override {
    if (offset) return -ESPIPE;
    if (max_size < sizeof count_) return -EINVAL;
    if (const int64_t error = wait_until_ready(task, changed, get_file_deadline(*this), [&] { return count_ > 0; }))
      return error;
    const uint64_t value = is_semaphore_ ? 1 : count_;
    count_ -= value;
    changed.notify(POLLOUT);
    bytes = to_bytes(value);
    return sizeof value;
  }

  int64_t write(Task& task, std::string_view bytes, std::optional<uint64_t> offset) override {
    if (offset) return -ESPIPE;
    const auto value = from_bytes<uint64_t>(bytes);
    if (bytes.size() < sizeof value || value > max_count) return -EINVAL;
    const auto has_space = [&] { return value <= max_count - count_; };
    if (const int64_t error = wait_until_ready(task, changed, get_file_deadline(*this), has_space)) return error;
    count_ += value;
    changed.notify(POLLIN);
    return sizeof value;
  }

  uint32_t poll(Task& /*task*/) override { return (count_ > 0 ? POLLIN : 0) | (count_ < max_count ? POLLOUT : 0); }
  bool supports_epoll() const override { return true; }
  std::string get_path() const override { return "anon_inode:[eventfd]"; }

 private:
  static constexpr uint64_t max_count = UINT64_MAX - 1;

  uint64_t count_;
  bool is_semaphore_;
};

// As on Linux, a periodic timer stops at each expiry, and a read counts the periods since then and restarts it.
class TimerFile final : public OpenFile {
 public:
  TimerFile(Kernel& kernel, int clock_id, int timer_flags)
      : OpenFile(O_RDWR | (timer_flags & O_NONBLOCK)), kernel_(kernel), clock_id_(clock_id), timer_(kernel, [this] {
          update_expiry_count();
          timer_.stop();
          changed.notify(POLLIN);
        }) {}

  // A `time` of 0 disarms the timer.
  void set_time(Duration time, Duration interval, bool is_absolute) {
    deadline_ = forever;
    if (time > 0ns) deadline_ = is_absolute ? kernel_.to_deadline(clock_id_, time) : kernel_.get_deadline(time);
    interval_ = interval;
    expiry_count_ = 0;
    timer_.start_at(deadline_);
  }

  itimerspec get_time() {
    update_expiry_count();
    return {to_timespec(interval_), to_timespec(deadline_ == forever ? 0ns : deadline_ - kernel_.get_monotonic_time())};
  }

  int64_t read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> offset) override {
    if (offset) return -ESPIPE;
    if (max_size < sizeof expiry_count_) return -EINVAL;
    if (const int64_t error =
            wait_until_ready(task, changed, get_file_deadline(*this), [&] { return poll(task) != 0; }))
      return error;
    bytes = to_bytes(std::exchange(expiry_count_, 0));
    timer_.start_at(deadline_);
    return sizeof expiry_count_;
  }

  uint32_t poll(Task& /*task*/) override {
    update_expiry_count();
    return expiry_count_ > 0 ? POLLIN : 0;
  }
  bool supports_epoll() const override { return true; }
  std::string get_path() const override { return "anon_inode:[timerfd]"; }

 private:
  void update_expiry_count() {
    const Duration now = kernel_.get_monotonic_time();
    if (now < deadline_) return;
    const int64_t count = interval_ == 0ns ? 1 : (now - deadline_) / interval_ + 1;
    expiry_count_ += count;
    deadline_ = interval_ == 0ns ? forever : saturating_add(deadline_, saturating_multiply(interval_, count));
  }

  Kernel& kernel_;
  int clock_id_;
  KernelTimer timer_;
  Duration deadline_ = forever;
  Duration interval_{};
  uint64_t expiry_count_ = 0;
};

// Reads the signals of whichever process uses it, which after a fork need not be the one that created it.
class SignalFile final : public OpenFile {
 public:
  explicit SignalFile(int signal_flags) : OpenFile(O_RDWR | (signal_flags & O_NONBLOCK)) {}

  void set_mask(SignalSet mask) {
    mask_ = mask & ~unblockable_signals;
    changed.notify(POLLIN);
  }

  int64_t read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> offset) override {
    if (offset) return -ESPIPE;
    if (max_size < sizeof(signalfd_siginfo)) return -EINVAL;
    if (const int64_t error =
            wait_until_ready(task, changed, get_file_deadline(*this), [&] { return poll(task) != 0; }))
      return error;
    while (bytes.size() + sizeof(signalfd_siginfo) <= max_size) {
      const std::optional<siginfo_t> signal = take_signal(task, mask_);
      if (!signal) break;
      bytes += to_bytes(convert_signal(*signal));
    }
    return std::ssize(bytes);
  }

  uint32_t poll(Task& task) override {
    NotificationForwarder& forwarder = forwarders_.try_emplace(task.process.id, changed).first->second;
    if (!forwarder.is_linked()) forwarder.subscribe_to(task.process.signal_sent);
    return (get_pending_signals(task) & mask_) != 0 ? POLLIN : 0;
  }
  bool supports_epoll() const override { return true; }
  std::string get_path() const override { return "anon_inode:[signalfd]"; }

 private:
  static signalfd_siginfo convert_signal(const siginfo_t& signal) {
    signalfd_siginfo record{};
    record.ssi_signo = signal.si_signo;
    record.ssi_code = signal.si_code;
    if (signal.si_code == SI_TIMER) {
      record.ssi_tid = signal.si_timerid;
      record.ssi_overrun = signal.si_overrun;
    } else {
      record.ssi_pid = signal.si_pid;
      record.ssi_uid = signal.si_uid;
    }
    if (signal.si_signo == SIGCHLD && signal.si_code > 0) record.ssi_status = signal.si_status;
    if (signal.si_code < 0) {
      record.ssi_int = signal.si_int;
      record.ssi_ptr = reinterpret_cast<uintptr_t>(signal.si_ptr);
    }
    return record;
  }

  SignalSet mask_ = 0;
  std::map<int, NotificationForwarder> forwarders_;  // By process id.
};

// Throws a SyscallError with EINVAL if `descriptor` refers to another kind of file.
template <class File>
File& get_event_file(Task& task, int descriptor) {
  auto* file = dynamic_cast<File*>(task.process.descriptors.get(descriptor).get());
  if (file == nullptr) throw SyscallError{EINVAL};
  return *file;
}

int64_t sys_eventfd2(Task& task, uint32_t initial_count, int flags) {
  if ((flags & ~(EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)) != 0) return -EINVAL;
  return task.process.descriptors.add(std::make_shared<EventFile>(initial_count, flags), (flags & EFD_CLOEXEC) != 0);
}

int64_t sys_eventfd(Task& task, uint32_t initial_count) { return sys_eventfd2(task, initial_count, 0); }

int64_t sys_timerfd_create(Task& task, int clock_id, int flags) {
  if (clock_id == CLOCK_REALTIME_ALARM || clock_id == CLOCK_BOOTTIME_ALARM) return -EPERM;
  if (clock_id != CLOCK_REALTIME && clock_id != CLOCK_MONOTONIC && clock_id != CLOCK_BOOTTIME) return -EINVAL;
  if ((flags & ~(TFD_CLOEXEC | TFD_NONBLOCK)) != 0) return -EINVAL;
  return task.process.descriptors.add(std::make_shared<TimerFile>(task.kernel, clock_id, flags),
                                      (flags & TFD_CLOEXEC) != 0);
}

int64_t sys_timerfd_settime(Task& task, int descriptor, int flags, Address setting, Address old_setting) {
  auto& timer = get_event_file<TimerFile>(task, descriptor);
  if ((flags & TFD_TIMER_CANCEL_ON_SET) != 0) task.kernel.report_unsupported("TFD_TIMER_CANCEL_ON_SET");
  if ((flags & ~TFD_TIMER_ABSTIME) != 0) return -EINVAL;
  const Duration interval = task.read_timespec(setting + offsetof(itimerspec, it_interval));
  const Duration time = task.read_timespec(setting + offsetof(itimerspec, it_value));
  if (old_setting != 0) task.write(old_setting, timer.get_time());
  timer.set_time(time, interval, flags == TFD_TIMER_ABSTIME);
  return 0;
}

int64_t sys_timerfd_gettime(Task& task, int descriptor, Address setting) {
  task.write(setting, get_event_file<TimerFile>(task, descriptor).get_time());
  return 0;
}

int64_t sys_signalfd4(Task& task, int descriptor, Address mask_address, size_t mask_size, int flags) {
  if (mask_size != sizeof(SignalSet) || (flags & ~(SFD_CLOEXEC | SFD_NONBLOCK)) != 0) return -EINVAL;
  const auto mask = task.read<SignalSet>(mask_address);
  if (descriptor == -1) {
    descriptor = task.process.descriptors.add(std::make_shared<SignalFile>(flags), (flags & SFD_CLOEXEC) != 0);
    if (descriptor < 0) return descriptor;
  }
  get_event_file<SignalFile>(task, descriptor).set_mask(mask);
  return descriptor;
}

int64_t sys_signalfd(Task& task, int descriptor, Address mask_address, size_t mask_size) {
  return sys_signalfd4(task, descriptor, mask_address, mask_size, 0);
}

}  // namespace

void add_event_file_syscalls(SyscallTable& table) {
  table.add<sys_eventfd>(SYS_eventfd);
  table.add<sys_eventfd2>(SYS_eventfd2);
  table.add<sys_timerfd_create>(SYS_timerfd_create);
  table.add<sys_timerfd_settime>(SYS_timerfd_settime);
  table.add<sys_timerfd_gettime>(SYS_timerfd_gettime);
  table.add<sys_signalfd>(SYS_signalfd);
  table.add<sys_signalfd4>(SYS_signalfd4);
}

}  // namespace faultline::process
