#pragma once

// The table of syscall handlers. A handler is a function `int64_t sys_name(Task&, arguments...)` with integer
// parameters. It returns the result or a negated errno value, and may block.

#include <array>
#include <cerrno>
#include <cstdint>
#include <sys/syscall.h>
#include <utility>

namespace faultline::process {

class Task;

using Address = uint64_t;  // In a guest's address space.
using SyscallArguments = std::array<uint64_t, 6>;

// Thrown by a handler's helpers to fail the syscall with a positive errno value. Frequent errors are returned instead.
struct SyscallError {
  int error;
};

// The result of a call that a signal interrupted: it is restarted if the handler has SA_RESTART, or else gives EINTR.
inline constexpr int64_t restartable_interruption = -512;

class SyscallTable {
 public:
  using Handler = int64_t (*)(Task&, const SyscallArguments&);

  template <auto Function>
  void add(int number) {
    handlers_.at(number) = [](Task& task, const SyscallArguments& arguments) {
      return call(Function, task, arguments);
    };
  }
  // Returns nullptr if the syscall is not supported.
  Handler find(uint64_t number) const { return number < handlers_.size() ? handlers_[number] : nullptr; }

 private:
  template <class... Parameters>
  static int64_t call(int64_t (*function)(Task&, Parameters...), Task& task, const SyscallArguments& arguments) {
    return [&]<size_t... Index>(std::index_sequence<Index...>) {
      return function(task, static_cast<Parameters>(arguments[Index])...);
    }(std::index_sequence_for<Parameters...>());
  }

  std::array<Handler, 512> handlers_{};
};

template <int64_t Result>
int64_t return_constant(Task& /*task*/) {
  return Result;
}

const char* get_syscall_name(uint64_t number);

// Each subsystem adds its handlers, as in `table.add<sys_read>(SYS_read)`.
void add_file_syscalls(SyscallTable& table);
void add_network_syscalls(SyscallTable& table);
void add_process_syscalls(SyscallTable& table);
void add_identity_syscalls(SyscallTable& table);
void add_memory_syscalls(SyscallTable& table);
void add_ipc_syscalls(SyscallTable& table);
void add_futex_syscalls(SyscallTable& table);
void add_signal_syscalls(SyscallTable& table);
void add_clock_syscalls(SyscallTable& table);
void add_timer_syscalls(SyscallTable& table);

}  // namespace faultline::process
