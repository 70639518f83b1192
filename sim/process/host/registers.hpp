#pragma once

#include <array>
#include <cstdint>

namespace faultline::process {

// The state of a guest thread. The first 18 members are in the order of Linux's sigcontext.
struct alignas(16) Registers {
  uint64_t r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, flags;
  uint64_t fs_base;
  uint64_t unused;
  std::array<uint8_t, 512> floating_point;  // In the format of FXSAVE.
};

// Zeros, and the default rounding modes and exception masks.
inline Registers make_initial_registers() {
  return {.flags = 0x202,
          .floating_point = {0x7f, 0x03, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x1f}};
}

}  // namespace faultline::process
