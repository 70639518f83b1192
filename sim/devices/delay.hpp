#pragma once

#include <faultline/kernel/choices.hpp>

namespace faultline {

// Uniform from `min` to `max`. With `tail_probability` it is `max` times a Pareto variate, at most `tail_max`.
struct Latency {
  Duration min{};
  Duration max = min;
  double tail_probability = 0;
  Duration tail_max = max < 1h ? max * 100 : max;
};

// A validated Latency to sample from. The benign choice is `min`.
class LatencyDistribution {
 public:
  static constexpr ChoiceDescriptor descriptor{"latency", ChoiceKind::timing};

  // Both throw an InputError that names `setting_name`.
  LatencyDistribution(const Latency& latency, const char* setting_name);
  static void validate(const Latency& latency, const char* setting_name);

  Duration sample(Choices& choices, const ChoicePoint& choice_point) const {
    const uint64_t bits = choices.get_random_bits(choice_point, descriptor);
    const uint64_t sampled =
        tail_probability_.is_hit(bits) ? sample_tail(bits) : reduce_to_range(bits, uniform_range_ + 1);
    return min_ + Duration(choices.resolve(choice_point, descriptor, max_offset_, sampled));
  }

 private:
  uint64_t sample_tail(uint64_t bits) const;

  Duration min_;
  uint64_t uniform_range_;
  uint64_t max_offset_;
  Probability tail_probability_;
};

// Maps `bits` to a duration from `low` to `high`, with every power of two equally likely.
Duration sample_log_uniform(uint64_t bits, Duration low, Duration high);

// Saturates at `forever`.
constexpr Duration saturating_multiply(Duration duration, uint64_t factor) {
  int64_t product = 0;
  return __builtin_mul_overflow(duration.count(), factor, &product) ? forever : Duration(product);
}

}  // namespace faultline
