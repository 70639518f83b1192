#pragma once

#include <faultline/process/kernel/task.hpp>

namespace faultline::process {

// Saves the registers of `task` on its stack, as Linux does, and makes it call the handler of `signal`. If the stack is
// not writable, the process ends with SIGSEGV.
void enter_signal_handler(Task& task, const siginfo_t& signal);
// For rt_sigreturn.
void leave_signal_handler(Task& task);

// The kernel's stack_t.
struct SignalStack {
  Address start;
  uint32_t flags;
  uint32_t padding;
  uint64_t size;
};
SignalStack get_alternate_stack(const Task& task);

}  // namespace faultline::process
