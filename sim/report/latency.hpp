#pragma once

#include <span>

#include <faultline/kernel/result.hpp>

namespace faultline::report {

// Percentiles by nearest rank.
struct LatencySummary {
  // `commits` must not be empty.
  explicit LatencySummary(std::span<const CommitRecord> commits);

  Duration p50;
  Duration p99;
  Duration max;
};

inline double to_milliseconds(Duration time) { return static_cast<double>(time / 1us) / 1000; }

}  // namespace faultline::report
