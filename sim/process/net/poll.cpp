// poll and select.

#include <deque>

#include <faultline/process/kernel/time_values.hpp>
#include <faultline/process/net/bytes.hpp>
#include <faultline/process/net/syscalls.hpp>
#include <faultline/process/net/waiting.hpp>

namespace faultline::process {
namespace {

// Wakes a task when one of the events that it polls for may have changed.
class PollSubscription final : public WaitQueue::Entry {
 public:
  PollSubscription(Task& task, std::shared_ptr<OpenFile> file, uint32_t events)
      : task_(task), file_(std::move(file)), events_(events) {
    file_->changed.subscribe(*this);
  }
  ~PollSubscription() { unlink(); }

  void on_notify(uint32_t events) override {
    if ((add_event_synonyms(events) & events_) != 0) task_.wake();
  }

 private:
  Task& task_;
  std::shared_ptr<OpenFile> file_;
  uint32_t events_;
};

struct PollRequest {
  int descriptor;
  uint32_t events;  // Including those that the call reports without being asked.
  uint32_t ready_events = 0;
};

int64_t scan_requests(Task& task, std::vector<PollRequest>& requests) {
  int64_t ready_count = 0;
  for (PollRequest& request : requests) {
    if (request.descriptor < 0) continue;
    const DescriptorTable::Entry* entry = task.process.descriptors.find(request.descriptor);
    request.ready_events = entry == nullptr ? POLLNVAL : add_event_synonyms(entry->file->poll(task)) & request.events;
    ready_count += request.ready_events != 0 ? 1 : 0;
  }
  return ready_count;
}

// Returns the number of ready requests, or -EINTR.
int64_t wait_for_requests(Task& task, std::vector<PollRequest>& requests, Duration deadline) {
  if (const int64_t ready_count = scan_requests(task, requests); ready_count > 0 || deadline == no_wait)
    return ready_count;
  std::deque<PollSubscription> subscriptions;
  for (const PollRequest& request : requests)
    if (request.descriptor >= 0)
      subscriptions.emplace_back(task, task.process.descriptors.get(request.descriptor), request.events);
  for (;;) {
    const WaitResult result = task.block(deadline);
    if (const int64_t ready_count = scan_requests(task, requests); ready_count > 0) return ready_count;
    if (result != WaitResult::ready) return result == WaitResult::interrupted ? -EINTR : 0;
  }
}

Duration get_time_left(const Task& task, Duration deadline) {
  return std::max(deadline - task.kernel.get_monotonic_time(), 0ns);
}

int64_t poll_until(Task& task, Address entries_address, uint32_t entry_count, Duration deadline) {
  if (entry_count > task.process.limits[RLIMIT_NOFILE].rlim_cur) return -EINVAL;
  std::vector<pollfd> entries = task.read_array<pollfd>(entries_address, entry_count);
  std::vector<PollRequest> requests;
  requests.reserve(entry_count);
  for (const pollfd& entry : entries)
    requests.push_back({entry.fd, static_cast<uint16_t>(entry.events | POLLERR | POLLHUP)});
  const int64_t result = wait_for_requests(task, requests, deadline);
  // Only `revents` is written, since another thread may have changed the other members.
  for (size_t index = 0; index < entry_count; ++index)
    if (const auto events = static_cast<int16_t>(requests[index].ready_events); events != entries[index].revents)
      task.write(entries_address + index * sizeof(pollfd) + offsetof(pollfd, revents), events);
  return result;
}

int64_t sys_poll(Task& task, Address entries, uint32_t entry_count, int timeout_milliseconds) {
  return poll_until(task, entries, entry_count, get_poll_deadline(task, timeout_milliseconds * 1ms));
}

int64_t sys_ppoll(Task& task, Address entries, uint32_t entry_count, Address timeout, Address mask, size_t mask_size) {
  const Duration deadline = timeout == 0 ? forever : get_poll_deadline(task, task.read_timespec(timeout));
  apply_signal_mask(task, mask, mask_size);
  const int64_t result = poll_until(task, entries, entry_count, deadline);
  if (timeout != 0 && deadline != no_wait) task.write(timeout, to_timespec(get_time_left(task, deadline)));
  return result;
}

// `set_addresses` are those of the read, write and exception sets. Each may be null.
int64_t select_until(Task& task, int descriptor_end, const std::array<Address, 3>& set_addresses, Duration deadline) {
  static constexpr std::array<uint32_t, 3> set_events{POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};
  constexpr int word_bits = 64;
  if (descriptor_end < 0) return -EINVAL;
  descriptor_end = std::min(descriptor_end, std::max(task.process.descriptors.get_end(), FD_SETSIZE));
  std::array<std::vector<uint64_t>, 3> sets;
  std::vector<PollRequest> requests;
  std::vector<size_t> set_indexes;  // Of each request.
  for (size_t index = 0; index < sets.size(); ++index) {
    if (set_addresses[index] == 0) continue;
    sets[index] = task.read_array<uint64_t>(set_addresses[index], (descriptor_end + word_bits - 1) / word_bits);
    for (int descriptor = 0; descriptor < descriptor_end; ++descriptor) {
      if ((sets[index][descriptor / word_bits] >> descriptor % word_bits & 1) == 0) continue;
      if (task.process.descriptors.find(descriptor) == nullptr) return -EBADF;
      requests.push_back({descriptor, set_events[index]});
      set_indexes.push_back(index);
    }
    std::ranges::fill(sets[index], 0);
  }
  const int64_t result = wait_for_requests(task, requests, deadline);
  if (result < 0) return result;
  for (size_t index = 0; index < requests.size(); ++index)
    if (const PollRequest& request = requests[index]; request.ready_events != 0)
      sets[set_indexes[index]][request.descriptor / word_bits] |= uint64_t{1} << request.descriptor % word_bits;
  for (size_t index = 0; index < sets.size(); ++index)
    if (!sets[index].empty())
      task.write_bytes(set_addresses[index],
                       {reinterpret_cast<const char*>(sets[index].data()), sets[index].size() * sizeof(uint64_t)});
  return result;
}

int64_t sys_select(Task& task, int descriptor_end, Address read_set, Address write_set, Address exception_set,
                   Address timeout) {
  Duration deadline = forever;
  if (timeout != 0) {
    const auto time = task.read<timeval>(timeout);
    if (time.tv_sec < 0 || time.tv_usec < 0) return -EINVAL;
    deadline = get_poll_deadline(task, from_timeval(time));
  }
  const int64_t result = select_until(task, descriptor_end, {read_set, write_set, exception_set}, deadline);
  if (timeout != 0 && deadline != no_wait) task.write(timeout, to_timeval(get_time_left(task, deadline)));
  return result;
}

int64_t sys_pselect6(Task& task, int descriptor_end, Address read_set, Address write_set, Address exception_set,
                     Address timeout, Address mask_argument) {
  const Duration deadline = timeout == 0 ? forever : get_poll_deadline(task, task.read_timespec(timeout));
  if (mask_argument != 0) {
    const auto [mask, mask_size] = task.read<std::array<uint64_t, 2>>(mask_argument);
    apply_signal_mask(task, mask, mask_size);
  }
  const int64_t result = select_until(task, descriptor_end, {read_set, write_set, exception_set}, deadline);
  if (timeout != 0 && deadline != no_wait) task.write(timeout, to_timespec(get_time_left(task, deadline)));
  return result;
}

}  // namespace

void add_poll_syscalls(SyscallTable& table) {
  table.add<sys_poll>(SYS_poll);
  table.add<sys_ppoll>(SYS_ppoll);
  table.add<sys_select>(SYS_select);
  table.add<sys_pselect6>(SYS_pselect6);
}

}  // namespace faultline::process
