#pragma once

#include <faultline/experiments/compare/measurement.hpp>

namespace faultline::compare {

// The commits that were acknowledged during one interval, over all runs that passed.
struct TimelineBin {
  TimeRange range;
  double commits_per_second = 0;  // The mean over the runs whose load window covers the interval.
  std::optional<report::LatencySummary> latency;
};

// The time series of all subjects of a comparison, on one axis that starts at 0.
struct Timelines {
  explicit Timelines(std::span<const Measurement> measurements);

  Duration end{};
  Duration bin_width{};
  std::vector<std::vector<TimelineBin>> bins;  // By subject. Intervals outside its load windows are left out.
};

// The shortest round duration, such as 500 ms, 15 s or 2 minutes, that is at least `min_step`.
Duration round_up_step(Duration min_step);

}  // namespace faultline::compare
