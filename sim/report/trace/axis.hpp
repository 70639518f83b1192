#pragma once

#include <faultline/report/trace/excerpt.hpp>

namespace faultline::report {

// Maps an excerpt's events to x coordinates. The width of a gap is logarithmic in its duration for short gaps and
// linear for long ones, so that a round trip and an outage are both legible. The page's axis.js uses the same function.
class Axis {
 public:
  struct Tick {
    uint64_t event;
    Duration time;
    double x;
  };

  // The axis spans `width`, or more if the events would otherwise overlap.
  Axis(const Excerpt& excerpt, double left, double width);

  // Returns the position of `event`, which happened at `time` and need not be in the excerpt. Event 0 precedes all
  // events at `time`.
  double get_x(Duration time, uint64_t event) const;
  const std::vector<Tick>& get_ticks() const { return ticks_; }

 private:
  std::vector<Tick> ticks_;
};

}  // namespace faultline::report
