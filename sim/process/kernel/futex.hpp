#pragma once

#include <faultline/process/kernel/syscall.hpp>

namespace faultline::process {

// For a thread that ends or calls exec: marks the robust mutexes that it holds, and wakes a thread that joins it.
void release_futexes(Task& task);

}  // namespace faultline::process
