#pragma once

#include <faultline/experiments/demo/comparison.hpp>

namespace faultline::demo {

// Formats the two `protocol_runs` side by side, in at most 100 columns and 40 rows.
std::string format_screen(const FaultSchedule& schedule, const std::vector<ProtocolRun>& protocol_runs,
                          Duration wait_without_majority, bool color);

}  // namespace faultline::demo
