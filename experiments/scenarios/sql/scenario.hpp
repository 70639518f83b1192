#pragma once

#include <faultline/scenario_file/scenario_file.hpp>

namespace faultline::scenarios {

// Loads scenario files that have an [sql] table. See docs/sql.md.
scenario_file::Loader make_sql_loader();

}  // namespace faultline::scenarios
