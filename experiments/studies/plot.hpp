#pragma once

#include <optional>
#include <string>

#include <faultline/experiments/studies/results.hpp>

namespace faultline::studies {

// The results' plots, one under another, as SVG; nothing if gnuplot is not installed.
std::optional<std::string> draw_svg(const Results& results);

}  // namespace faultline::studies
