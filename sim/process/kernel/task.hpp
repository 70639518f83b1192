#pragma once

#include <csignal>
#include <deque>
#include <string>
#include <sys/uio.h>
#include <vector>

#include <faultline/kernel/fiber.hpp>
#include <faultline/process/host/registers.hpp>
#include <faultline/process/kernel/kernel_timer.hpp>
#include <faultline/process/kernel/signals.hpp>
#include <faultline/process/kernel/syscall.hpp>
#include <faultline/process/kernel/wait_queue.hpp>

namespace faultline::process {

class Process;

inline constexpr size_t max_task_name_size = 15;

enum class WaitResult : uint8_t { ready, timed_out, interrupted };
enum class Interruption : uint8_t { by_signals, by_kill_only };

// Unwinds a task whose thread has ended. Handlers must let it pass.
struct TaskExit {};

// A guest thread. Its syscalls run on a fiber of its own, so handlers block like ordinary code. One task of a node runs
// at a time, and others run only while it blocks or between its syscalls.
class Task final : public WaitQueue::Entry, public IntrusiveListHook<Task> {
 public:
  Task(Process& owner, int thread_id);

  // Guest memory. Each throws a SyscallError with EFAULT for an invalid address.

  void read_memory(Address address, void* destination, size_t size);
  void write_bytes(Address address, std::string_view bytes);
  std::string read_bytes(Address address, size_t size);
  // Throws a SyscallError with ENAMETOOLONG if there is no terminator within `max_size` bytes.
  std::string read_string(Address address, size_t max_size = 4096);
  template <class T>
  T read(Address address) {
    T value;
    read_memory(address, &value, sizeof value);
    return value;
  }
  template <class T>
  std::vector<T> read_array(Address address, size_t count) {
    std::vector<T> values(count);
    read_memory(address, values.data(), count * sizeof(T));
    return values;
  }
  // `value` must have no uninitialized padding, which would make the run nondeterministic.
  template <class T>
  void write(Address address, const T& value) {
    write_bytes(address, {reinterpret_cast<const char*>(&value), sizeof value});
  }
  // Reads a timespec as a duration. Throws a SyscallError with EINVAL if it is negative or not normalized.
  Duration read_timespec(Address address);

  // Blocking. A deadline is a time of Kernel::get_monotonic_time. Both calls throw TaskExit if the thread is killed.

  // Blocks until `wake` is called, and may also return `ready` without that.
  WaitResult block(Duration deadline = forever, Interruption interruption = Interruption::by_signals);
  // May be called from any code.
  void wake();
  template <class Condition>
  WaitResult wait_until(WaitQueue& queue, Condition condition, Duration deadline = forever,
                        Interruption interruption = Interruption::by_signals) {
    while (!condition())
      if (const WaitResult result = wait_for_change(queue, deadline, interruption); result != WaitResult::ready)
        return result;
    return WaitResult::ready;
  }
  // Blocks until the next notification of `queue`, and may also return `ready` without one.
  WaitResult wait_for_change(WaitQueue& queue, Duration deadline = forever,
                             Interruption interruption = Interruption::by_signals) {
    const Subscription subscription(*this, queue);
    return block(deadline, interruption);
  }
  // The deadline of a sleep of at least `duration`. Like Linux's timer slack, it lengthens very short sleeps. It
  // doubles with each that follows no other syscall, so that a loop that polls costs few of them.
  Duration get_sleep_deadline(Duration duration);
  void on_notify(uint32_t /*events*/) override { wake(); }

  // Signals.

  // Sends `signal` to this thread, as in send_signal(SIGPIPE).
  void send_signal(int signal);
  // Replaces the signal mask until the current syscall returns, as ppoll does.
  void set_temporary_signal_mask(SignalSet mask);

  Process& process;
  Kernel& kernel;
  int id;

  // The remaining members are for sim/process/kernel.

  Registers registers{};
  std::string name;
  std::function<void(Task&)> on_start;  // Called before the thread first runs.
  TaskSignals signals;
  Address clear_id_address = 0;  // Of set_tid_address.
  Address robust_list_address = 0;
  uint64_t syscall_number = 0;
  Duration cpu_time{};
  Duration min_sleep_time{};  // Of the latest sleep, or 0 after any other syscall.
  bool is_killed = false;
  bool is_blocked = false;
  bool has_timed_out = false;
  Fiber* fiber = nullptr;
  KernelTimer timeout;

 private:
  class Subscription {
   public:
    Subscription(WaitQueue::Entry& entry, WaitQueue& queue) : entry_(entry) { queue.subscribe(entry); }
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription() { entry_.unlink(); }

   private:
    WaitQueue::Entry& entry_;
  };
};

}  // namespace faultline::process
