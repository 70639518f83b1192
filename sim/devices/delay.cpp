#include <algorithm>

#include <faultline/base/error.hpp>
#include <faultline/devices/delay.hpp>

namespace faultline {

void LatencyDistribution::validate(const Latency& latency, const char* setting_name) {
  Probability::of(latency.tail_probability, "tail_probability");
  if (latency.min < 0ns || latency.min > latency.max)
    throw InputError("{}: the minimum ({}) must be from 0 to the maximum ({})", setting_name,
                     format_duration(latency.min), format_duration(latency.max));
  if (latency.tail_max < latency.max)
    throw InputError("{}: tail_max ({}) is below the maximum ({})", setting_name, format_duration(latency.tail_max),
                     format_duration(latency.max));
}

LatencyDistribution::LatencyDistribution(const Latency& latency, const char* setting_name)
    : min_(latency.min), tail_probability_(Probability::of(latency.tail_probability, "tail_probability")) {
  validate(latency, setting_name);
  uniform_range_ = (latency.max - latency.min).count();
  max_offset_ = tail_probability_.is_possible() ? (latency.tail_max - latency.min).count() : uniform_range_;
}

uint64_t LatencyDistribution::sample_tail(uint64_t bits) const {
  constexpr int precision = 16;
  const Duration max = min_ + Duration(uniform_range_);
  const Duration sampled =
      saturating_multiply(max, uint64_t{1} << precision) / static_cast<int64_t>((bits >> (64 - precision)) + 1);
  return std::min<uint64_t>((std::max(sampled, max) - min_).count(), max_offset_);
}

Duration sample_log_uniform(uint64_t bits, Duration low, Duration high) {
  const auto min_nanoseconds = static_cast<uint64_t>(std::max(low, 1ns).count());
  const auto max_nanoseconds = std::max(min_nanoseconds, static_cast<uint64_t>(high.count()));
  const uint64_t octave_count = std::bit_width(std::max<uint64_t>((max_nanoseconds - 1) / min_nanoseconds, 1));
  const uint64_t octave_start = min_nanoseconds << reduce_to_range(bits, octave_count);
  return Duration(octave_start +
                  reduce_to_range(bits << 32, std::min(octave_start, max_nanoseconds - octave_start) + 1));
}

}  // namespace faultline
