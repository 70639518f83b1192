// The life of a task: runs the guest's thread, and handles each syscall and fault.

#include <faultline/process/host/boot_snapshot.hpp>
#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/runtime.hpp>
#include <faultline/process/kernel/task_scheduler.hpp>

namespace faultline::process {
namespace {

constexpr Duration syscall_time = 1us;

const SyscallTable& get_syscall_table() {
  static const SyscallTable table = [] {
    SyscallTable result;
    for (const auto add_syscalls :
         {add_file_syscalls, add_network_syscalls, add_process_syscalls, add_identity_syscalls, add_memory_syscalls,
          add_ipc_syscalls, add_futex_syscalls, add_signal_syscalls, add_clock_syscalls, add_timer_syscalls})
      add_syscalls(result);
    return result;
  }();
  return table;
}

const HostReply& run_guest(Task& task, CommandKind resumption) {
  TaskScheduler& scheduler = *task.kernel.scheduler;
  AddressSpace& memory = *task.process.memory;
  task.kernel.runtime.debugger.attach_if_requested(task);
  GuestState& state = memory.host.get_guest_state();
  state = {.registers = task.registers,
           .monotonic_time = scheduler.get_time().count(),
           .max_monotonic_time = scheduler.get_time_limit().count(),
           .wall_time_offset = scheduler.get_wall_time_offset().count(),
           .signal_mask = task.signals.mask,
           .pending_signals = get_pending_signals(task),
           .lock_countdown = scheduler.lock_countdown,
           .process_id = task.process.id,
           .thread_id = task.id};
  state.registers.rip = memory.trampolines.to_patched_address(task.registers.rip);
  const HostReply& reply = memory.host.resume(resumption, task.kernel.machine.scheduler.limits.cpu_per_event);
  task.registers = state.registers;
  task.registers.rip = memory.trampolines.to_original_address(task.registers.rip);
  task.signals.mask = state.signal_mask;
  scheduler.lock_countdown = state.lock_countdown;
  scheduler.advance_time(Duration(state.monotonic_time) + syscall_time);
  return reply;
}

int64_t call_handler(Task& task, const SyscallArguments& arguments) {
  const SyscallTable::Handler handler = get_syscall_table().find(task.syscall_number);
  if (handler == nullptr)
    task.kernel.report_unsupported(
        fmt::format("the syscall {} ({})", get_syscall_name(task.syscall_number), task.syscall_number));
  try {
    return handler(task, arguments);
  } catch (const SyscallError& failure) {
    return -failure.error;
  }
}

void handle_syscall(Task& task, bool was_trapped) {
  Kernel& kernel = task.kernel;
  task.syscall_number = task.registers.rax;
  if (task.syscall_number == lock_syscall_number) return kernel.scheduler->reach_lock(task);
  if (task.syscall_number != SYS_nanosleep && task.syscall_number != SYS_clock_nanosleep &&
      task.syscall_number != SYS_sched_yield)
    task.min_sleep_time = 0ns;
  if (was_trapped) task.process.memory->trampolines.count_trap(task);
  const Registers& registers = task.registers;
  const SyscallArguments arguments{registers.rdi, registers.rsi, registers.rdx,
                                   registers.r10, registers.r8,  registers.r9};
  const int64_t result = call_handler(task, arguments);
  task.registers.rax = result;
  if ((result == -EIO || result == -ENOSPC) && kernel.machine.disk().may_have_failed())
    kernel.has_seen_disk_error = true;
  if (kernel.options.traces_syscalls) [[unlikely]]
    kernel.node.note("[{} {}] {}({:#x}) = {}", task.name, task.id, get_syscall_name(task.syscall_number),
                     fmt::join(std::span(arguments).first(4), ", "), result);
  kernel.node.count("syscalls");
  ++kernel.machine.scheduler.result.syscall_count;
  kernel.machine.scheduler.digest.add_word(hash_pair(task.syscall_number, result));
  if (!task.is_killed) kernel.scheduler->reach_scheduling_point(task);
}

void run_until_killed(Task& task) {
  if (task.on_start) std::exchange(task.on_start, nullptr)(task);
  CommandKind resumption = CommandKind::resume;
  bool is_in_syscall = false;
  for (;;) {
    if (resumption == CommandKind::resume && !task.is_killed) deliver_signals(task, is_in_syscall);
    if (task.is_killed) return;
    const HostReply& reply = run_guest(task, std::exchange(resumption, CommandKind::resume));
    is_in_syscall = reply.signal == 0 || reply.signal == SIGSYS;
    if (is_in_syscall) {
      is_in_syscall = task.registers.rax != SYS_rt_sigreturn;
      handle_syscall(task, reply.signal == SIGSYS);
      continue;
    }
    siginfo_t fault = make_signal_info(reply.signal, reply.signal_code);
    fault.si_addr = std::bit_cast<void*>(reply.fault_address);
    if (fault.si_signo != SIGSEGV || fault.si_code != SI_KERNEL || !emulate_instruction(task))
      force_signal(task, fault);
    else if (task.kernel.scheduler->is_preemption_due())
      task.kernel.scheduler->reach_scheduling_point(task);
    else
      resumption = CommandKind::resume_after_fault;
  }
}

}  // namespace

const char* get_syscall_name(uint64_t number) {
  static constexpr std::pair<uint64_t, const char*> entries[] = {
#include "syscall_names.inc"
  };
  static constexpr auto names = [] {
    std::array<const char*, 1024> result{};
    result.fill("an unknown syscall");
    result[lock_syscall_number] = "the processor";
    for (const auto& [index, name] : entries) result.at(index) = name;
    return result;
  }();
  return names[std::min<uint64_t>(number, names.size() - 1)];
}

void Kernel::run_task(Task& task) {
  try {
    try {
      run_until_killed(task);
    } catch (const TaskExit&) {  // NOLINT(bugprone-empty-catch)
    }
    task.process.remove_task(task);
    scheduler->release();
  } catch (const HostError& error) {
    end_without_verdict("host-error",
                        fmt::format("{} cannot run on {}: {}", options.command.front(), node.name(), error.what()));
  } catch (const SpinTimeout&) {
    end_without_verdict(
        "spin-loop",
        fmt::format("thread {} of {} on {} computed for {} of CPU time without a syscall. Other threads run only at "
                    "syscalls and mutex locks, so a loop that waits for one needs sched_yield; a long computation "
                    "needs a higher cpu_limit (in C++, Limits::cpu_per_event)",
                    task.id, task.name, node.name(), format_duration(machine.scheduler.limits.cpu_per_event)));
  }
}

}  // namespace faultline::process
