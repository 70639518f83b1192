#pragma once

#include <faultline/cli/command.hpp>

namespace faultline::cli {

// faultline check HISTORY... --workload NAME
Command make_check_command();

}  // namespace faultline::cli
