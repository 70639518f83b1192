#pragma once

#include <faultline/scenario_file/scenario_file.hpp>

namespace faultline::process {

// Loads scenario files with [[node]] tables. See docs/programs.md.
scenario_file::Loader make_program_loader();

}  // namespace faultline::process
