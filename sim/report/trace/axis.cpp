#include <algorithm>
#include <cmath>
#include <numeric>

#include <faultline/report/trace/axis.hpp>

namespace faultline::report {
namespace {

double get_gap_width(Duration gap) {
  const double seconds = to_seconds(gap);
  return 6 + 8 * std::log10(1 + seconds / 2e-5) + std::min(16 * seconds, 900.0);
}

}  // namespace

Axis::Axis(const Excerpt& excerpt, double left, double width) : ticks_{{0, excerpt.start, 0}} {
  const auto add = [&](uint64_t event, Duration time) {
    ticks_.push_back({event, time, ticks_.back().x + get_gap_width(time - ticks_.back().time)});
  };
  for (const size_t index : excerpt.record_indexes)
    if (const TraceRecord& record = excerpt.trace.records[index];
        record.event != ticks_.back().event || record.time != ticks_.back().time)
      add(record.event, record.time);
  add(UINT64_MAX, excerpt.end);
  constexpr double min_scale = 0.25;
  const double scale = std::max(width / ticks_.back().x, min_scale);
  for (Tick& tick : ticks_) tick.x = left + tick.x * scale;
}

double Axis::get_x(Duration time, uint64_t event) const {
  const auto next = std::ranges::lower_bound(ticks_, std::pair(time, event), {},
                                             [](const Tick& tick) { return std::pair(tick.time, tick.event); });
  if (next == ticks_.end()) return ticks_.back().x;
  if (next == ticks_.begin()) return next->x;
  const Tick& previous = *std::prev(next);
  if (previous.time == next->time) return next->event == event ? next->x : std::midpoint(previous.x, next->x);
  return std::lerp(previous.x, next->x, to_seconds(time - previous.time) / to_seconds(next->time - previous.time));
}

}  // namespace faultline::report
