#include <faultline/process/kernel/kernel.hpp>
#include <faultline/process/kernel/signal_frame.hpp>

namespace faultline::process {
namespace {

void require_valid_signal(int signal) {
  if (signal < 0 || signal > max_signal) throw SyscallError{EINVAL};
}

int64_t sys_rt_sigaction(Task& task, int signal, Address new_address, Address old_address) {
  require_valid_signal(signal);
  if (signal == 0 || (new_address != 0 && (to_signal_set(signal) & unblockable_signals) != 0)) return -EINVAL;
  Process& process = task.process;
  SignalAction action = new_address != 0 ? task.read<SignalAction>(new_address) : process.signal_actions[signal];
  action.mask &= ~unblockable_signals;
  if (old_address != 0) task.write(old_address, process.signal_actions[signal]);
  process.signal_actions[signal] = action;
  if (new_address == 0 || !is_signal_ignored(process, signal)) return 0;
  process.pending_signals.discard(to_signal_set(signal));
  for (Task& thread : process.tasks) thread.signals.pending.discard(to_signal_set(signal));
  return 0;
}

int64_t sys_rt_sigprocmask(Task& task, int operation, Address set_address, Address old_address) {
  SignalSet mask = task.signals.mask;
  if (set_address != 0) {
    if (operation != SIG_BLOCK && operation != SIG_UNBLOCK && operation != SIG_SETMASK) return -EINVAL;
    const auto set = task.read<SignalSet>(set_address);
    mask = operation == SIG_BLOCK ? mask | set : operation == SIG_UNBLOCK ? mask & ~set : set;
  }
  if (old_address != 0) task.write(old_address, task.signals.mask);
  task.signals.mask = mask & ~unblockable_signals;
  return 0;
}

int64_t sys_rt_sigpending(Task& task, Address set) {
  task.write(set, get_pending_signals(task) & task.signals.mask);
  return 0;
}

int64_t sys_rt_sigreturn(Task& task) {
  leave_signal_handler(task);
  return static_cast<int64_t>(task.registers.rax);
}

int64_t sys_sigaltstack(Task& task, Address new_address, Address old_address) {
  const SignalStack old_stack = get_alternate_stack(task);
  if (new_address != 0) {
    const auto stack = task.read<SignalStack>(new_address);
    const bool is_disabled = (stack.flags & SS_DISABLE) != 0;
    if (old_stack.flags == SS_ONSTACK) return -EPERM;
    if (!is_disabled && stack.size < min_signal_stack_size) return -ENOMEM;
    task.signals.alternate_stack = stack.start;
    task.signals.alternate_stack_size = is_disabled ? 0 : stack.size;
  }
  if (old_address != 0) task.write(old_address, old_stack);
  return 0;
}

int64_t sys_pause(Task& task) {
  while (task.block() != WaitResult::interrupted) {
  }
  return -EINTR;
}

int64_t sys_rt_sigsuspend(Task& task, Address mask) {
  task.set_temporary_signal_mask(task.read<SignalSet>(mask));
  return sys_pause(task);
}

int64_t sys_rt_sigtimedwait(Task& task, Address set_address, Address info_address, Address timeout) {
  const SignalSet set = task.read<SignalSet>(set_address) & ~unblockable_signals;
  const Duration deadline = timeout != 0 ? task.kernel.get_deadline(task.read_timespec(timeout)) : forever;
  const WaitResult result =
      task.wait_until(task.process.signal_sent, [&] { return (get_pending_signals(task) & set) != 0; }, deadline);
  if (result != WaitResult::ready) return result == WaitResult::timed_out ? -EAGAIN : -EINTR;
  const siginfo_t signal = *take_signal(task, set);
  if (info_address != 0) task.write(info_address, signal);
  return signal.si_signo;
}

int64_t send_to_processes(Task& task, int selector, const siginfo_t& signal) {
  require_valid_signal(signal.si_signo);
  if (selector == 1) return -EPERM;
  bool has_receiver = false;
  for (auto& [id, process] : task.kernel.processes) {
    if (!process.is_selected(selector, task.process) || (selector == -1 && id == task.process.id)) continue;
    has_receiver = true;
    if (signal.si_signo != 0) send_signal(process, signal);
  }
  return has_receiver ? 0 : -ESRCH;
}

int64_t sys_kill(Task& task, int selector, int signal) {
  return send_to_processes(task, selector, make_signal_info(signal, SI_USER, task.process.id));
}

int64_t sys_rt_sigqueueinfo(Task& task, int process_id, int signal, Address info_address) {
  auto info = task.read<siginfo_t>(info_address);
  info.si_signo = signal;
  return process_id > 0 ? send_to_processes(task, process_id, info) : -ESRCH;
}

int64_t sys_tgkill(Task& task, int process_id, int thread_id, int signal) {
  require_valid_signal(signal);
  Task* receiver = task.kernel.find_task(thread_id);
  if (receiver == nullptr || (process_id != -1 && receiver->process.id != process_id)) return -ESRCH;
  if (signal != 0) send_signal(*receiver, make_signal_info(signal, SI_TKILL, task.process.id));
  return 0;
}
int64_t sys_tkill(Task& task, int thread_id, int signal) { return sys_tgkill(task, -1, thread_id, signal); }

}  // namespace

void add_signal_syscalls(SyscallTable& table) {
  table.add<sys_rt_sigaction>(SYS_rt_sigaction);
  table.add<sys_rt_sigprocmask>(SYS_rt_sigprocmask);
  table.add<sys_rt_sigpending>(SYS_rt_sigpending);
  table.add<sys_rt_sigreturn>(SYS_rt_sigreturn);
  table.add<sys_sigaltstack>(SYS_sigaltstack);
  table.add<sys_pause>(SYS_pause);
  table.add<sys_rt_sigsuspend>(SYS_rt_sigsuspend);
  table.add<sys_rt_sigtimedwait>(SYS_rt_sigtimedwait);
  table.add<sys_kill>(SYS_kill);
  table.add<sys_rt_sigqueueinfo>(SYS_rt_sigqueueinfo);
  table.add<sys_tgkill>(SYS_tgkill);
  table.add<sys_tkill>(SYS_tkill);
}

}  // namespace faultline::process
