// The switches between the guest's registers and the stub's.

#include <faultline/process/host/stub/stub.hpp>

namespace faultline::process::stub {

ControlBlock control;

static_assert(offsetof(ControlBlock, reply.state.registers) == 48);
static_assert(offsetof(Registers, rsp) == 120 && offsetof(Registers, floating_point) == 160);

asm(R"(
.set saved, control + 48
.set saved_rsp, saved + 120
.set saved_rip, saved + 128
.set saved_flags, saved + 136
.set saved_fs_base, saved + 144
.set saved_floating_point, saved + 160

.macro for_each_register operation
  .set offset, 0
  .irp name, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp
    \operation \name
    .set offset, offset + 8
  .endr
.endm
.macro save_register name
  mov %\name, saved + offset(%rip)
.endm
.macro load_register name
  mov saved + offset(%rip), %\name
.endm
.macro define name
  .globl \name
  .hidden \name
  \name:
.endm

.pushsection .bss
.balign 16
.skip 8192
stack_top:
.popsection

.pushsection .text
define start_stub
  lea stack_top(%rip), %rsp
  call run_stub

define call_simulator
  mov %rdx, %rax
  lea 1f(%rip), %rcx
  jmp syscall_entry
1:
  ret

define syscall_entry
  for_each_register save_register
  mov %rcx, saved_rip(%rip)
  lea stack_top(%rip), %rsp
  pushfq
  popq saved_flags(%rip)
  fxsave64 saved_floating_point(%rip)
  call handle_patched_syscall

define enter_guest
  mov saved_fs_base(%rip), %rax
  wrfsbase %rax
  fxrstor64 saved_floating_point(%rip)
  pushq saved_flags(%rip)
  popfq
  for_each_register load_register
  jmp *saved_rip(%rip)

define copy_bytes
  mov %rdx, %rcx
define copy_instruction
  rep movsb
define copy_end
  mov %rcx, %rax
  ret

define return_from_signal
  mov $15, %eax
  syscall
.popsection
)");

}  // namespace faultline::process::stub
