#include <cstring>

#include <faultline/process/kernel/kernel.hpp>
#include <faultline/process/kernel/signal_frame.hpp>

namespace faultline::process {
namespace {

constexpr uint64_t red_zone_size = 128;
constexpr uint64_t direction_flag = 0x400;
constexpr uint64_t user_changeable_flags = 0xcd5;
constexpr size_t mxcsr_offset = 24;

// The kernel's rt_sigframe, followed by the floating-point state.
struct SignalFrame {
  Address return_address;
  uint64_t context_flags;
  Address context_link;
  SignalStack stack;
  std::array<uint64_t, 18> general_registers;
  uint64_t segment_registers;
  uint64_t error_code;
  uint64_t trap_number;
  uint64_t old_mask;
  Address fault_address;
  Address floating_point_address;
  std::array<uint64_t, 8> reserved;
  SignalSet mask;
  siginfo_t signal;
  decltype(Registers::floating_point) floating_point;
};
static_assert(offsetof(SignalFrame, floating_point) % 16 == 8);

}  // namespace

SignalStack get_alternate_stack(const Task& task) {
  const TaskSignals& signals = task.signals;
  if (signals.alternate_stack_size == 0) return {.flags = SS_DISABLE};
  const bool is_in_use = task.registers.rsp - signals.alternate_stack - 1 < signals.alternate_stack_size;
  return {signals.alternate_stack, is_in_use ? uint32_t{SS_ONSTACK} : 0, 0, signals.alternate_stack_size};
}

void enter_signal_handler(Task& task, const siginfo_t& signal) {
  Registers& registers = task.registers;
  SignalAction& action = task.process.signal_actions[signal.si_signo];
  const SignalStack stack = get_alternate_stack(task);
  const Address top =
      (action.flags & SA_ONSTACK) != 0 && stack.flags == 0 ? stack.start + stack.size : registers.rsp - red_zone_size;
  // As after a call instruction, the stack pointer is 8 bytes below a multiple of 16.
  const Address address = ((top - sizeof(SignalFrame)) & ~Address{15}) - 8;
  SignalFrame frame{.return_address = action.restorer,
                    .stack = stack,
                    .segment_registers = 0x002b'0000'0000'0033,
                    .fault_address = signal.si_signo == SIGSEGV ? std::bit_cast<Address>(signal.si_addr) : 0,
                    .floating_point_address = address + offsetof(SignalFrame, floating_point),
                    .mask = std::exchange(task.signals.saved_mask, std::nullopt).value_or(task.signals.mask),
                    .floating_point = registers.floating_point};
  std::memcpy(frame.general_registers.data(), &registers, sizeof frame.general_registers);
  std::memcpy(&frame.signal, &signal, sizeof signal);
  try {
    task.write(address, frame);
  } catch (const SyscallError&) {
    return task.process.terminate(SIGSEGV);
  }
  registers.rsp = address;
  registers.rip = action.handler;
  registers.rdi = signal.si_signo;
  registers.rsi = address + offsetof(SignalFrame, signal);
  registers.rdx = address + offsetof(SignalFrame, context_flags);
  registers.rax = 0;
  registers.flags &= ~direction_flag;
  registers.floating_point = make_initial_registers().floating_point;
  task.signals.mask |= action.mask | ((action.flags & SA_NODEFER) != 0 ? 0 : to_signal_set(signal.si_signo));
  if ((action.flags & SA_RESETHAND) != 0) action = {};
}

void leave_signal_handler(Task& task) {
  Registers& registers = task.registers;
  const auto frame = task.read<SignalFrame>(registers.rsp - sizeof(Address));
  const uint64_t flags = registers.flags;
  std::memcpy(&registers, frame.general_registers.data(), sizeof frame.general_registers);
  registers.flags = (flags & ~user_changeable_flags) | (registers.flags & user_changeable_flags);
  registers.floating_point = frame.floating_point;
  // FXRSTOR would fault in the stub if a reserved bit of MXCSR were set.
  registers.floating_point[mxcsr_offset + 2] = registers.floating_point[mxcsr_offset + 3] = 0;
  task.signals.mask = frame.mask & ~unblockable_signals;
}

}  // namespace faultline::process
