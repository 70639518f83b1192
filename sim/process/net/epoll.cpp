// epoll. As on Linux, a notification puts a registration on a ready list, and a wait polls only that list.

#include <sys/epoll.h>

#include <faultline/process/net/bytes.hpp>
#include <faultline/process/net/syscalls.hpp>
#include <faultline/process/net/waiting.hpp>

namespace faultline::process {
namespace {

class Epoll final : public OpenFile {
 public:
  Epoll() : OpenFile(O_RDWR) {}

  int64_t control(Task& task, int operation, int descriptor, const std::shared_ptr<OpenFile>& file, epoll_event event) {
    auto entry = find_registration(descriptor, *file);
    if (operation == EPOLL_CTL_ADD) {
      if (entry != registrations_.end()) return -EEXIST;
      if (const auto* nested = dynamic_cast<const Epoll*>(file.get()); nested != nullptr && nested->reaches(*this))
        return -ELOOP;
      entry = registrations_.emplace(std::piecewise_construct, std::tuple(descriptor), std::tie(*this, file));
    }
    if (entry == registrations_.end()) return -ENOENT;
    if (operation == EPOLL_CTL_DEL) return registrations_.erase(entry), 0;
    Registration& registration = entry->second;
    registration.events = event.events | EPOLLERR | EPOLLHUP;
    registration.data = event.data.u64;
    if (registration.poll(task) != 0) registration.on_notify(WaitQueue::all_events);
    return 0;
  }

  // Returns at most `max_count` epoll_event structs.
  std::string take_events(Task& task, size_t max_count) {
    std::string events;
    IntrusiveList<Registration> level_triggered;
    while (!ready_.empty() && events.size() < max_count * sizeof(epoll_event)) {
      Registration& registration = take_front(ready_);
      const uint32_t ready_events = registration.poll(task);
      if (ready_events == 0) continue;
      events += to_bytes(epoll_event{ready_events, {.u64 = registration.data}});
      if ((registration.events & EPOLLONESHOT) != 0)
        registration.events = 0;
      else if ((registration.events & EPOLLET) == 0)
        level_triggered.push_back(registration);
    }
    ready_.splice(ready_.end(), level_triggered);
    return events;
  }

  uint32_t poll(Task& task) override {
    while (!ready_.empty() && ready_.front().poll(task) == 0) ready_.pop_front();
    return ready_.empty() ? 0 : POLLIN;
  }
  bool supports_epoll() const override { return true; }
  std::string get_path() const override { return "anon_inode:[eventpoll]"; }

 private:
  // It does not keep its file open. Once the file is destroyed it has no effect, and the next use of its descriptor
  // number removes it.
  struct Registration final : WaitQueue::Entry, IntrusiveListHook<Registration> {
    Registration(Epoll& owner, const std::shared_ptr<OpenFile>& target) : epoll(owner), file(target) {
      target->changed.subscribe(*this);
    }

    uint32_t poll(Task& task) const {
      const std::shared_ptr<OpenFile> open_file = file.lock();
      return open_file ? add_event_synonyms(open_file->poll(task)) & events : 0;
    }

    void on_notify(uint32_t changed_events) override {
      if ((add_event_synonyms(changed_events) & events) == 0) return;
      if (!IntrusiveListHook<Registration>::is_linked()) epoll.ready_.push_back(*this);
      epoll.changed.notify(POLLIN);
    }

    Epoll& epoll;
    std::weak_ptr<OpenFile> file;
    uint32_t events = 0;
    uint64_t data = 0;
  };
  using Registrations = std::multimap<int, Registration>;

  Registrations::iterator find_registration(int descriptor, const OpenFile& file) {
    for (auto [entry, end] = registrations_.equal_range(descriptor); entry != end;) {
      if (entry->second.file.lock().get() == &file) return entry;
      entry = entry->second.file.expired() ? registrations_.erase(entry) : std::next(entry);
    }
    return registrations_.end();
  }

  bool reaches(const Epoll& other) const {
    return this == &other || std::ranges::any_of(registrations_, [&](const auto& entry) {
             const auto nested = std::dynamic_pointer_cast<Epoll>(entry.second.file.lock());
             return nested && nested->reaches(other);
           });
  }

  Registrations registrations_;  // By descriptor number.
  IntrusiveList<Registration> ready_;
};

std::shared_ptr<Epoll> get_epoll(Task& task, int descriptor) {
  auto epoll = std::dynamic_pointer_cast<Epoll>(task.process.descriptors.get(descriptor));
  if (!epoll) throw SyscallError{EINVAL};
  return epoll;
}

int64_t sys_epoll_create1(Task& task, int flags) {
  if ((flags & ~EPOLL_CLOEXEC) != 0) return -EINVAL;
  return task.process.descriptors.add(std::make_shared<Epoll>(), flags != 0);
}

int64_t sys_epoll_create(Task& task, int size) { return size <= 0 ? -EINVAL : sys_epoll_create1(task, 0); }

int64_t sys_epoll_ctl(Task& task, int epoll_descriptor, int operation, int descriptor, Address event) {
  const auto epoll = get_epoll(task, epoll_descriptor);
  const auto file = task.process.descriptors.get(descriptor);
  if (!file->supports_epoll()) return -EPERM;
  if (file == epoll || operation < EPOLL_CTL_ADD || operation > EPOLL_CTL_MOD) return -EINVAL;
  return epoll->control(task, operation, descriptor, file,
                        operation == EPOLL_CTL_DEL ? epoll_event{} : task.read<epoll_event>(event));
}

int64_t wait_for_epoll(Task& task, int descriptor, Address events_address, int max_count, Duration deadline) {
  const auto epoll = get_epoll(task, descriptor);
  if (max_count <= 0) return -EINVAL;
  const int64_t error = wait_until_ready(task, epoll->changed, deadline, [&] { return epoll->poll(task) != 0; });
  if (error != 0) return error == -EAGAIN ? 0 : -EINTR;
  const std::string events = epoll->take_events(task, max_count);
  task.write_bytes(events_address, events);
  return static_cast<int64_t>(events.size() / sizeof(epoll_event));
}

int64_t sys_epoll_pwait(Task& task, int descriptor, Address events, int max_count, int timeout_milliseconds,
                        Address mask, size_t mask_size) {
  apply_signal_mask(task, mask, mask_size);
  return wait_for_epoll(task, descriptor, events, max_count, get_poll_deadline(task, timeout_milliseconds * 1ms));
}

int64_t sys_epoll_wait(Task& task, int descriptor, Address events, int max_count, int timeout_milliseconds) {
  return sys_epoll_pwait(task, descriptor, events, max_count, timeout_milliseconds, 0, 0);
}

int64_t sys_epoll_pwait2(Task& task, int descriptor, Address events, int max_count, Address timeout, Address mask,
                         size_t mask_size) {
  const Duration deadline = timeout == 0 ? forever : get_poll_deadline(task, task.read_timespec(timeout));
  apply_signal_mask(task, mask, mask_size);
  return wait_for_epoll(task, descriptor, events, max_count, deadline);
}

}  // namespace

void add_epoll_syscalls(SyscallTable& table) {
  table.add<sys_epoll_create>(SYS_epoll_create);
  table.add<sys_epoll_create1>(SYS_epoll_create1);
  table.add<sys_epoll_ctl>(SYS_epoll_ctl);
  table.add<sys_epoll_wait>(SYS_epoll_wait);
  table.add<sys_epoll_pwait>(SYS_epoll_pwait);
  table.add<sys_epoll_pwait2>(SYS_epoll_pwait2);
}

}  // namespace faultline::process
