// Prepares a host process, and turns the guest's syscalls and faults into events.

#include <csignal>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <faultline/process/host/stub/stub.hpp>

namespace faultline::process::stub {
namespace {

alignas(64) std::array<char, 64 << 10> signal_stack;

// Returns whether the simulator resumes the thread that faulted.
bool report_event() {
  if (control.reply.signal == 0 || control.reply.signal == SIGSYS) {
    if (try_local_syscall()) return false;
    prefetch_syscall_input();
  } else {
    add_input(control.reply.state.registers.rip, 16);
  }
  return serve_simulator() == CommandKind::resume_after_fault;
}

void handle_signal(int signal, siginfo_t* info, void* context) {
  mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  if (machine.gregs[REG_RIP] == static_cast<greg_t>(to_integer(copy_instruction))) {
    machine.gregs[REG_RIP] = static_cast<greg_t>(to_integer(copy_end));
    return;
  }
  HostReply& reply = control.reply;
  Registers& registers = reply.state.registers;
  copy_bytes(&registers, machine.gregs, offsetof(Registers, fs_base));
  copy_bytes(registers.floating_point.data(), machine.fpregs,
             offsetof(_libc_fpstate, _xmm) + sizeof machine.fpregs->_xmm);
  reply.signal = signal;
  reply.signal_code = info->si_code;
  reply.fault_address = to_integer(info->si_addr);
  // The handler blocks no signal, so it can be left without sigreturn.
  if (!report_event()) enter_guest();
  copy_bytes(machine.gregs, &registers, offsetof(Registers, fs_base));
}

void install_signal_handlers() {
  constexpr uint64_t restorer_flag = 0x04000000;
  const stack_t stack{.ss_sp = signal_stack.data(), .ss_size = signal_stack.size()};
  call_linux(SYS_sigaltstack, to_integer(&stack));
  const std::array<uint64_t, 4> action{reinterpret_cast<uint64_t>(&handle_signal),
                                       SA_SIGINFO | SA_ONSTACK | SA_NODEFER | restorer_flag,
                                       reinterpret_cast<uint64_t>(&return_from_signal), 0};
  static constexpr std::array signals{SIGSYS, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
  for (const int signal : signals) call_linux(SYS_rt_sigaction, signal, to_integer(&action), 0, sizeof(uint64_t));
}

// Syscall User Dispatch diverts the guest's syscalls before seccomp sees them. This filter ends the process if one gets
// past that, and leaves the stub no syscall that could reach the network or change a file.
void install_seccomp_filter() {
  static constexpr std::array<uint32_t, 12> allowed{SYS_futex,  SYS_mmap,    SYS_munmap,       SYS_mprotect,
                                                    SYS_mremap, SYS_madvise, SYS_rt_sigreturn, SYS_close,
                                                    SYS_clone,  SYS_prctl,   SYS_getppid,      SYS_exit_group};
  static constexpr auto filter = [] {
    std::array<sock_filter, 2 * allowed.size() + 16> program{};
    size_t size = 0;
    const auto load = [&](uint32_t offset) { program[size++] = {BPF_LD | BPF_W | BPF_ABS, 0, 0, offset}; };
    const auto require_equal = [&](uint32_t value) {
      program[size++] = {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, value};
      program[size++] = {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL_PROCESS};
    };
    load(offsetof(seccomp_data, arch));
    require_equal(AUDIT_ARCH_X86_64);
    load(offsetof(seccomp_data, instruction_pointer) + 4);
    require_equal(stub_address >> 32);
    load(offsetof(seccomp_data, nr));
    for (const uint32_t number : allowed) {
      program[size++] = {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, number};
      program[size++] = {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW};
    }
    require_equal(SYS_open);
    load(offsetof(seccomp_data, args) + 8);
    require_equal(O_RDONLY);
    while (size < program.size()) program[size++] = {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW};
    return program;
  }();
  const sock_fprog program{filter.size(), const_cast<sock_filter*>(filter.data())};
  call_linux(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
  if (call_linux(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, to_integer(&program)) != 0)
    exit_with(StubFailure::no_seccomp);
}

}  // namespace

void exit_with(StubFailure failure) {
  call_linux(SYS_exit_group, static_cast<uint64_t>(failure));
  __builtin_unreachable();
}

void attach_to_simulator(uint64_t block_offset) {
  if (call_linux(SYS_mmap, to_integer(&control), sizeof control, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                 arena_descriptor, block_offset) < 0)
    exit_with(StubFailure::no_memory);
  call_linux(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  // Lets a debugger that the simulator starts attach, where Yama restricts that.
  call_linux(SYS_prctl, PR_SET_PTRACER, control.simulator_id);
  if (call_linux(SYS_getppid) != control.simulator_id) exit_with(StubFailure::orphaned);
  if (call_linux(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, stub_address, stub_size) != 0)
    exit_with(StubFailure::no_syscall_dispatch);
}

void run_stub() {
  constexpr uint64_t user_space_end = 0x7fff'ffff'f000;
  const rlimit no_core_files{0, 0};
  call_linux(SYS_setrlimit, RLIMIT_CORE, to_integer(&no_core_files));
  call_linux(SYS_close, arena_descriptor + 1);
  call_linux(SYS_prctl, PR_SET_NAME, to_integer("faultline-guest"));
  // The initial stack and the real vDSO are at random addresses.
  call_linux(SYS_munmap, stub_address + stub_size, user_space_end - stub_address - stub_size);
  attach_to_simulator(0);
  install_signal_handlers();
  install_seccomp_filter();
  control.syscall_entry_address = reinterpret_cast<uint64_t>(&syscall_entry);
  control.lock_countdown_address = to_integer(&control.reply.state.lock_countdown);
  serve_simulator();
  enter_guest();
}

void handle_patched_syscall() {
  control.reply.signal = 0;
  report_event();
  enter_guest();
}

}  // namespace faultline::process::stub
