#pragma once

#include <faultline/cli/command.hpp>

namespace faultline::sql {

// `faultline sql`.
cli::Command make_sql_command();

}  // namespace faultline::sql
