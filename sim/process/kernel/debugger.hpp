#pragma once

#include <faultline/process/kernel/syscall.hpp>

namespace faultline::process {

// Runs gdb on a guest's host process, with the symbols of the guest's program and libraries.
class Debugger {
 public:
  Debugger() = default;
  Debugger(const Debugger&) = delete;
  Debugger& operator=(const Debugger&) = delete;
  // Waits until the user leaves gdb.
  ~Debugger();

  // The next guest thread that runs will stop in gdb.
  void request_break() { is_requested_ = true; }
  void attach_if_requested(Task& task) {
    if (is_requested_) [[unlikely]]
      attach(task);
  }

 private:
  void attach(Task& task);

  bool is_requested_ = false;
  int gdb_id_ = 0;
};

}  // namespace faultline::process
