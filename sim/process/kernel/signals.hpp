#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <optional>
#include <vector>

#include <faultline/process/kernel/syscall.hpp>

namespace faultline::process {

class Process;

// Bit `n - 1` stands for signal `n`, as in the kernel's sigset_t.
using SignalSet = uint64_t;
inline constexpr int max_signal = 64;
inline constexpr uint64_t min_signal_stack_size = 2048;
constexpr SignalSet to_signal_set(int signal) { return SignalSet{1} << (signal - 1); }
inline constexpr SignalSet unblockable_signals = to_signal_set(SIGKILL) | to_signal_set(SIGSTOP);

// The kernel's struct sigaction.
struct SignalAction {
  bool is_default() const { return handler == 0; }
  bool is_ignored() const { return handler == 1; }
  // For SIGCHLD.
  bool keeps_zombies() const { return !is_ignored() && (flags & SA_NOCLDWAIT) == 0; }

  Address handler = 0;
  uint64_t flags = 0;
  Address restorer = 0;
  SignalSet mask = 0;
};

// Signals that were sent and not yet delivered. Only real-time signals are queued more than once.
class PendingSignals {
 public:
  void add(const siginfo_t& signal);
  // Removes the oldest instance of the lowest signal in `candidates`.
  std::optional<siginfo_t> take(SignalSet candidates);
  void discard(SignalSet discarded);
  bool contains_timer(int timer_id) const;
  SignalSet get_set() const { return set_; }

 private:
  std::vector<siginfo_t> queue_;
  SignalSet set_ = 0;
};

struct TaskSignals {
  SignalSet mask = 0;
  std::optional<SignalSet> saved_mask;  // See Task::set_temporary_signal_mask.
  PendingSignals pending;
  Address alternate_stack = 0;
  uint64_t alternate_stack_size = 0;
};

siginfo_t make_signal_info(int signal, int code, int sender_id = 0);
// `status` is in the format of wait4.
siginfo_t make_child_info(int signal, int child_id, int status);
bool is_signal_ignored(const Process& process, int signal);
void send_signal(Process& process, const siginfo_t& signal);
void send_signal(Task& task, const siginfo_t& signal);
// Sends a signal that the current instruction caused. If it is blocked or ignored, it ends the process.
void force_signal(Task& task, const siginfo_t& signal);

// The signals that are pending for the thread or its process, blocked or not.
SignalSet get_pending_signals(const Task& task);
// Discards pending signals that are ignored and no longer blocked.
bool has_deliverable_signal(Task& task);
std::optional<siginfo_t> take_signal(Task& task, SignalSet candidates);
// Acts on the pending signals that are not blocked, before `task` returns to the guest. If its syscall was interrupted,
// this restarts it or sets EINTR.
void deliver_signals(Task& task, bool is_in_syscall);

}  // namespace faultline::process
