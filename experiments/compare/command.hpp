#pragma once

#include <faultline/cli/options.hpp>

namespace faultline::compare {

// `catalog` must outlive the result.
cli::Command make_compare_command(const cli::Catalog& catalog);

}  // namespace faultline::compare
