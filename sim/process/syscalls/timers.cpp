// Timers that send signals: alarm, setitimer and POSIX timers.

#include <faultline/process/kernel/kernel.hpp>
#include <faultline/process/kernel/time_values.hpp>

namespace faultline::process {

class SignalTimer {
 public:
  // `thread_id` is the receiver, or 0 for the process. A signal number of 0 sends nothing.
  SignalTimer(Process& process, const siginfo_t& signal, int thread_id, int timer_clock_id)
      : clock_id(timer_clock_id),
        process_(process),
        timer_(process.kernel, [this, signal, thread_id] { expire(signal, thread_id); }) {}

  void start(Duration deadline, Duration interval) {
    interval_ = interval;
    timer_.start_at(deadline);
  }
  Duration get_interval() const { return interval_; }
  Duration get_remaining_time() const {
    return timer_.is_running() ? std::max<Duration>(timer_.get_deadline() - process_.kernel.get_monotonic_time(), 1us)
                               : 0ns;
  }

  const int clock_id;
  int overrun_count = 0;

 private:
  void expire(const siginfo_t& signal, int thread_id) {
    if (interval_ > 0ns) {
      const int64_t missed_count = (process_.kernel.get_monotonic_time() - timer_.get_deadline()) / interval_;
      overrun_count = static_cast<int>(std::min<int64_t>(missed_count, INT_MAX));
      timer_.start_at(saturating_add(timer_.get_deadline(), saturating_multiply(interval_, missed_count + 1)));
    }
    if (signal.si_signo == 0) return;
    // A timer has at most one signal pending.
    const auto is_pending_in = [&](const PendingSignals& pending) {
      return signal.si_code == SI_TIMER && pending.contains_timer(signal.si_timerid);
    };
    if (thread_id == 0 && !is_pending_in(process_.pending_signals)) send_signal(process_, signal);
    if (Task* task = process_.kernel.find_task(thread_id); task != nullptr && !is_pending_in(task->signals.pending))
      send_signal(*task, signal);
  }

  Process& process_;
  KernelTimer timer_;
  Duration interval_{};
};

namespace {

SignalTimer& get_alarm_timer(Task& task, int kind) {
  if (kind != ITIMER_REAL) task.kernel.report_unsupported("a timer on CPU time");
  std::shared_ptr<SignalTimer>& timer = task.process.alarm_timer;
  if (timer == nullptr)
    timer = std::make_shared<SignalTimer>(task.process, make_signal_info(SIGALRM, SI_KERNEL), 0, CLOCK_MONOTONIC);
  return *timer;
}

Duration to_timer_deadline(const Task& task, Duration delay) {
  return delay == 0ns ? forever : task.kernel.get_deadline(delay);
}

int64_t sys_alarm(Task& task, uint32_t seconds) {
  SignalTimer& timer = get_alarm_timer(task, ITIMER_REAL);
  const Duration remaining = timer.get_remaining_time();
  timer.start(to_timer_deadline(task, 1s * seconds), 0ns);
  return remaining == 0ns ? 0 : std::max<int64_t>((remaining + 500ms) / 1s, 1);
}

int64_t sys_getitimer(Task& task, int kind, Address address) {
  itimerval value{};
  if (kind == ITIMER_REAL) {
    const SignalTimer& timer = get_alarm_timer(task, kind);
    value = {to_timeval(timer.get_interval()), to_timeval(timer.get_remaining_time())};
  }
  task.write(address, value);
  return 0;
}

int64_t sys_setitimer(Task& task, int kind, Address new_address, Address old_address) {
  const auto to_duration = [](const timeval& time) {
    if (time.tv_sec < 0 || time.tv_usec < 0 || time.tv_usec >= std::micro::den) throw SyscallError{EINVAL};
    return from_timeval(time);
  };
  const itimerval value = new_address != 0 ? task.read<itimerval>(new_address) : itimerval{};
  const Duration delay = to_duration(value.it_value);
  const Duration interval = to_duration(value.it_interval);
  if (old_address != 0) sys_getitimer(task, kind, old_address);
  if (kind == ITIMER_REAL || delay > 0ns) get_alarm_timer(task, kind).start(to_timer_deadline(task, delay), interval);
  return 0;
}

SignalTimer& get_posix_timer(Task& task, int timer_id) {
  const auto found = task.process.posix_timers.find(timer_id);
  if (found == task.process.posix_timers.end()) throw SyscallError{EINVAL};
  return *found->second;
}

int64_t sys_timer_create(Task& task, int clock_id, Address event_address, Address id_address) {
  if (clock_id < 0 || clock_id == CLOCK_PROCESS_CPUTIME_ID || clock_id == CLOCK_THREAD_CPUTIME_ID)
    task.kernel.report_unsupported("a timer on CPU time");
  task.kernel.to_deadline(clock_id, 0ns);
  auto& timers = task.process.posix_timers;
  const int timer_id = timers.empty() ? 0 : timers.rbegin()->first + 1;
  sigevent event{.sigev_signo = SIGALRM, .sigev_notify = SIGEV_SIGNAL};
  event.sigev_value.sival_int = timer_id;
  if (event_address != 0) event = task.read<sigevent>(event_address);
  const int signal_number = event.sigev_notify == SIGEV_NONE ? 0 : event.sigev_signo;
  if (signal_number < 0 || signal_number > max_signal) return -EINVAL;
  siginfo_t signal = make_signal_info(signal_number, SI_TIMER);
  signal.si_timerid = timer_id;
  signal.si_value = event.sigev_value;
  task.write(id_address, timer_id);
  timers[timer_id] = std::make_shared<SignalTimer>(
      task.process, signal, event.sigev_notify == SIGEV_THREAD_ID ? event._sigev_un._tid : 0, clock_id);
  return 0;
}

int64_t sys_timer_gettime(Task& task, int timer_id, Address address) {
  const SignalTimer& timer = get_posix_timer(task, timer_id);
  task.write(address, itimerspec{to_timespec(timer.get_interval()), to_timespec(timer.get_remaining_time())});
  return 0;
}

int64_t sys_timer_settime(Task& task, int timer_id, int flags, Address new_address, Address old_address) {
  SignalTimer& timer = get_posix_timer(task, timer_id);
  const Duration interval = task.read_timespec(new_address);
  const Duration time = task.read_timespec(new_address + sizeof(timespec));
  if (old_address != 0) sys_timer_gettime(task, timer_id, old_address);
  const bool is_absolute = (flags & TIMER_ABSTIME) != 0 && time != 0ns;
  timer.start(is_absolute ? task.kernel.to_deadline(timer.clock_id, time) : to_timer_deadline(task, time), interval);
  return 0;
}

int64_t sys_timer_getoverrun(Task& task, int timer_id) { return get_posix_timer(task, timer_id).overrun_count; }

int64_t sys_timer_delete(Task& task, int timer_id) {
  return task.process.posix_timers.erase(timer_id) > 0 ? 0 : -EINVAL;
}

}  // namespace

void add_timer_syscalls(SyscallTable& table) {
  table.add<sys_alarm>(SYS_alarm);
  table.add<sys_getitimer>(SYS_getitimer);
  table.add<sys_setitimer>(SYS_setitimer);
  table.add<sys_timer_create>(SYS_timer_create);
  table.add<sys_timer_gettime>(SYS_timer_gettime);
  table.add<sys_timer_settime>(SYS_timer_settime);
  table.add<sys_timer_getoverrun>(SYS_timer_getoverrun);
  table.add<sys_timer_delete>(SYS_timer_delete);
}

}  // namespace faultline::process
