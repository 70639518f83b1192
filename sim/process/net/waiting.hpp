#pragma once

// Blocking and readiness, as sockets, pipes and event files share them.

#include <fcntl.h>

#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {

// Passes the notifications of another queue on to `target`.
class NotificationForwarder final : public WaitQueue::Entry {
 public:
  explicit NotificationForwarder(WaitQueue& target) : target_(target) {}

  // Replaces the previous source.
  void subscribe_to(WaitQueue& source) {
    unlink();
    source.subscribe(*this);
  }
  void on_notify(uint32_t events) override { target_.notify(events); }

 private:
  WaitQueue& target_;
};

// The deadline of an operation that must not block.
inline constexpr Duration no_wait = -1ns;

inline Duration get_file_deadline(const OpenFile& file) { return (file.flags & O_NONBLOCK) != 0 ? no_wait : forever; }

// Returns 0 once `is_ready()`, -EAGAIN at `deadline`, or the result of a call that a signal has interrupted.
template <class Condition>
int64_t wait_until_ready(Task& task, WaitQueue& queue, Duration deadline, Condition is_ready) {
  if (deadline == no_wait) return is_ready() ? 0 : -EAGAIN;
  const WaitResult result = task.wait_until(queue, is_ready, deadline);
  if (result == WaitResult::ready || is_ready()) return 0;
  if (result == WaitResult::timed_out) return -EAGAIN;
  return deadline == forever ? restartable_interruption : -EINTR;
}

// The result of a transfer that ended with `error` after `byte_count` bytes.
inline int64_t get_transfer_result(size_t byte_count, int64_t error) {
  return byte_count > 0 ? static_cast<int64_t>(byte_count) : error;
}

// Files report POLLIN and POLLOUT, and programs may ask for their synonyms.
constexpr uint32_t add_event_synonyms(uint32_t events) {
  return events | ((events & POLLIN) != 0 ? POLLRDNORM : 0) | ((events & POLLOUT) != 0 ? POLLWRNORM : 0);
}

// Applies the `sigmask` argument of ppoll, pselect6 or epoll_pwait, which may be null.
inline void apply_signal_mask(Task& task, Address mask, size_t mask_size) {
  if (mask == 0) return;
  if (mask_size != sizeof(SignalSet)) throw SyscallError{EINVAL};
  task.set_temporary_signal_mask(task.read<SignalSet>(mask));
}

// The deadline for a timeout argument of poll, select or epoll_wait. A negative `timeout` is infinite.
inline Duration get_poll_deadline(const Task& task, Duration timeout) {
  if (timeout < 0ns) return forever;
  return timeout == 0ns ? no_wait : task.kernel.get_deadline(timeout);
}

}  // namespace faultline::process
