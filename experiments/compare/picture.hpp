#pragma once

#include <faultline/experiments/compare/timeline.hpp>

namespace faultline::compare {

// Draws throughput and latency over time, one row for each of `measurements`, on common axes and with the outages
// shaded. `conditions` are printed under the title, and `notes` at the bottom.
std::string render_comparison_svg(std::span<const Measurement> measurements, const Timelines& timelines,
                                  const std::vector<std::string>& conditions, const std::vector<std::string>& notes);

}  // namespace faultline::compare
