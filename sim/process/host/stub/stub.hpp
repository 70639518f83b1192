#pragma once

// The stub is the only code of a host process besides the guest's. It is freestanding, and compiled without vector
// instructions, so that it leaves the guest's floating-point state alone.

#include <cstddef>
#include <sys/syscall.h>

#include <faultline/process/host/control_block.hpp>

#pragma GCC visibility push(hidden)

namespace faultline::process::stub {

extern "C" {
extern ControlBlock control;

// Defined in entry.cpp.

// Patched syscall sites jump here, with the return address in rcx.
void syscall_entry();
// Continues the guest from the registers in the control block.
[[noreturn]] void enter_guest();
// Returns how many bytes were not copied, because of an invalid address.
size_t copy_bytes(void* destination, const void* source, size_t size);
extern const char copy_instruction[];
extern const char copy_end[];
void return_from_signal();
// Makes a syscall of the guest from the vDSO.
int64_t call_simulator(uint64_t first, uint64_t second, uint64_t number);

[[noreturn]] void run_stub();
[[noreturn]] void handle_patched_syscall();
}

inline int64_t call_linux(int64_t number, uint64_t first = 0, uint64_t second = 0, uint64_t third = 0,
                          uint64_t fourth = 0, uint64_t fifth = 0, uint64_t sixth = 0) {
  asm volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "g"(fourth), "g"(fifth), "g"(sixth)
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return number;
}

inline uint64_t to_integer(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }
inline void* to_pointer(uint64_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

[[noreturn]] void exit_with(StubFailure failure);
// For the first host process and each child of a fork.
void attach_to_simulator(uint64_t block_offset);

// Passes the turn to the simulator, and executes its commands until one resumes the guest. Returns the kind of that.
CommandKind serve_simulator();
// Adds guest memory to the reply, as far as it is valid and fits. Returns where it is stored.
const char* add_input(uint64_t address, uint64_t size);

void prefetch_syscall_input();
// Executes the current syscall if it needs nothing but GuestState. Returns whether it did.
bool try_local_syscall();

}  // namespace faultline::process::stub

#pragma GCC visibility pop
