// Sends signals, and decides what each does.

#include <sys/wait.h>

#include <faultline/process/kernel/kernel.hpp>
#include <faultline/process/kernel/signal_frame.hpp>

namespace faultline::process {
namespace {

constexpr int first_real_time_signal = 32;
constexpr SignalSet ignored_by_default =
    to_signal_set(SIGCHLD) | to_signal_set(SIGURG) | to_signal_set(SIGWINCH) | to_signal_set(SIGCONT);
constexpr SignalSet stop_signals =
    to_signal_set(SIGSTOP) | to_signal_set(SIGTSTP) | to_signal_set(SIGTTIN) | to_signal_set(SIGTTOU);

void set_stopped(Process& process, int stop_signal) {
  process.is_stopped = stop_signal != 0;
  process.unreported_status = process.is_stopped ? W_STOPCODE(stop_signal) : __W_CONTINUED;
  const bool suppresses_sigchld =
      process.parent != nullptr && (process.parent->signal_actions[SIGCHLD].flags & SA_NOCLDSTOP) != 0;
  process.notify_parent(suppresses_sigchld ? 0 : SIGCHLD, *process.unreported_status);
}

// Returns whether `signal` must be queued. `is_blocked` tells whether its receiver blocks it.
bool prepare_signal(Process& process, int signal, bool is_blocked) {
  if (process.exit_status) return false;
  if (signal == SIGKILL) process.terminate(SIGKILL);
  if (signal == SIGCONT) process.pending_signals.discard(stop_signals);
  if (signal == SIGCONT && process.is_stopped) set_stopped(process, 0);
  return signal != SIGKILL && (is_blocked || !is_signal_ignored(process, signal));
}

// Returns false if the thread must not return to the guest.
bool take_default_action(Task& task, int signal) {
  if ((to_signal_set(signal) & stop_signals) == 0) {
    task.process.terminate(signal);
    return false;
  }
  set_stopped(task.process, signal);
  return true;
}

// As on Linux, the main thread takes a signal for its process unless it blocks that.
SignalSet get_deliverable_signals(const Task& task) {
  const Task& main_thread = task.process.tasks.front();
  const SignalSet delegated = &task == &main_thread || main_thread.is_killed ? ~SignalSet{0} : main_thread.signals.mask;
  return (task.signals.pending.get_set() | (task.process.pending_signals.get_set() & delegated)) & ~task.signals.mask;
}

void finish_interrupted_syscall(Task& task, bool restarts) {
  constexpr uint64_t syscall_instruction_size = 2;
  Registers& registers = task.registers;
  if (static_cast<int64_t>(registers.rax) != restartable_interruption) return;
  registers.rax = restarts ? task.syscall_number : -EINTR;
  if (restarts) registers.rip -= syscall_instruction_size;
}

}  // namespace

void PendingSignals::add(const siginfo_t& signal) {
  if (signal.si_signo >= first_real_time_signal || (set_ & to_signal_set(signal.si_signo)) == 0)
    queue_.push_back(signal);
  set_ |= to_signal_set(signal.si_signo);
}

std::optional<siginfo_t> PendingSignals::take(SignalSet candidates) {
  if ((set_ & candidates) == 0) return {};
  const int number = std::countr_zero(set_ & candidates) + 1;
  const auto has_number = [&](const siginfo_t& signal) { return signal.si_signo == number; };
  const auto found = std::ranges::find_if(queue_, has_number);
  const siginfo_t signal = *found;
  queue_.erase(found);
  if (std::ranges::none_of(queue_, has_number)) set_ &= ~to_signal_set(number);
  return signal;
}

bool PendingSignals::contains_timer(int timer_id) const {
  return std::ranges::any_of(
      queue_, [&](const siginfo_t& signal) { return signal.si_code == SI_TIMER && signal.si_timerid == timer_id; });
}

void PendingSignals::discard(SignalSet discarded) {
  std::erase_if(queue_, [&](const siginfo_t& signal) { return (to_signal_set(signal.si_signo) & discarded) != 0; });
  set_ &= ~discarded;
}

siginfo_t make_signal_info(int signal, int code, int sender_id) {
  siginfo_t info;
  std::memset(&info, 0, sizeof info);
  info.si_signo = signal;
  info.si_code = code;
  info.si_pid = sender_id;
  info.si_uid = sender_id != 0 ? guest_user_id : 0;
  return info;
}

siginfo_t make_child_info(int signal, int child_id, int status) {
  const auto [code, detail] = WIFEXITED(status)      ? std::pair(CLD_EXITED, WEXITSTATUS(status))
                              : WIFCONTINUED(status) ? std::pair(CLD_CONTINUED, SIGCONT)
                              : WIFSTOPPED(status)   ? std::pair(CLD_STOPPED, WSTOPSIG(status))
                                                     : std::pair(CLD_KILLED, WTERMSIG(status));
  siginfo_t info = make_signal_info(signal, code, child_id);
  info.si_status = detail;
  return info;
}

bool is_signal_ignored(const Process& process, int signal) {
  const SignalAction& action = process.signal_actions[signal];
  return action.is_ignored() || (action.is_default() && (to_signal_set(signal) & ignored_by_default) != 0);
}

void send_signal(Process& process, const siginfo_t& signal) {
  const auto is_blocked_by = [&](const Task& task) {
    return (task.signals.mask & to_signal_set(signal.si_signo)) != 0;
  };
  if (process.tasks.empty() || !prepare_signal(process, signal.si_signo, is_blocked_by(process.tasks.front()))) return;
  process.pending_signals.add(signal);
  process.signal_sent.notify();
  for (Task& task : process.tasks)
    if (get_deliverable_signals(task) != 0) task.wake();
}

void send_signal(Task& task, const siginfo_t& signal) {
  const bool is_blocked = (task.signals.mask & to_signal_set(signal.si_signo)) != 0;
  if (!prepare_signal(task.process, signal.si_signo, is_blocked)) return;
  task.signals.pending.add(signal);
  task.process.signal_sent.notify();
  if (!is_blocked) task.wake();
}

void force_signal(Task& task, const siginfo_t& signal) {
  const SignalAction& action = task.process.signal_actions[signal.si_signo];
  if (action.is_default() || action.is_ignored() || (task.signals.mask & to_signal_set(signal.si_signo)) != 0)
    task.process.terminate(signal.si_signo);
  else
    enter_signal_handler(task, signal);
}

SignalSet get_pending_signals(const Task& task) {
  return task.signals.pending.get_set() | task.process.pending_signals.get_set();
}

bool has_deliverable_signal(Task& task) {
  while (const SignalSet deliverable = get_deliverable_signals(task)) {
    const int signal = std::countr_zero(deliverable) + 1;
    if (!is_signal_ignored(task.process, signal)) return true;
    take_signal(task, to_signal_set(signal));
  }
  return false;
}

std::optional<siginfo_t> take_signal(Task& task, SignalSet candidates) {
  return task.signals.pending.take(candidates).or_else([&] { return task.process.pending_signals.take(candidates); });
}

void deliver_signals(Task& task, bool is_in_syscall) {
  Process& process = task.process;
  // A call that was not interrupted leaves signals that only its temporary mask allowed for the next such call.
  if (const auto result = static_cast<int64_t>(task.registers.rax);
      task.signals.saved_mask && result != -EINTR && result != restartable_interruption)
    task.signals.mask = *std::exchange(task.signals.saved_mask, std::nullopt);
  for (;;) {
    task.wait_until(process.state_changed, [&] { return !process.is_stopped; }, forever, Interruption::by_kill_only);
    if (!has_deliverable_signal(task)) break;
    const siginfo_t signal = *take_signal(task, get_deliverable_signals(task));
    const SignalAction& action = process.signal_actions[signal.si_signo];
    if (is_signal_ignored(process, signal.si_signo)) continue;
    if (action.is_default()) {
      if (!take_default_action(task, signal.si_signo)) return;
      continue;
    }
    if (std::exchange(is_in_syscall, false)) finish_interrupted_syscall(task, (action.flags & SA_RESTART) != 0);
    enter_signal_handler(task, signal);
    if (task.is_killed) return;
  }
  if (is_in_syscall) finish_interrupted_syscall(task, true);
  if (task.signals.saved_mask) task.signals.mask = *std::exchange(task.signals.saved_mask, std::nullopt);
}

}  // namespace faultline::process
