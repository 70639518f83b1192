#pragma once

#include <string>
#include <vector>

#include <faultline/process/kernel/syscall.hpp>

namespace faultline::process {

// Replaces the program of the process of `task`, as execve does. `path` is an ELF file or a script with a #! line.
// Returns 0, or a negated errno value if the process is unchanged.
int64_t execute_program(Task& task, const std::string& path, std::vector<std::string> arguments,
                        const std::vector<std::string>& environment);

}  // namespace faultline::process
