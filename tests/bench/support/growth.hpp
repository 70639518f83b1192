#pragma once

#include <cstdio>

#include "bench/support/measure.hpp"

namespace faultline::bench {

// One feature, at a size and at ten times that.
struct Growth {
  std::string name;
  int size;
  // Makes the input, which is not timed, and returns the work.
  std::function<std::function<void()>(int size)> prepare;
};

// Prints the CPU time of both sizes for each feature whose name contains `only`.
inline void print_growth(const std::vector<Growth>& features, std::string_view only) {
  fmt::print("{:58}{:>9}{:>10}{:>10}{:>8}\n", "feature", "size", "ms", "at 10x", "growth");
  for (const Growth& feature : features) {
    if (!feature.name.contains(only)) continue;
    const auto milliseconds = [&](int size) {
      const auto work = feature.prepare(size);
      return 1000 / measure_once([&] { return work(), 1; }).per_cpu_second;
    };
    const double small = milliseconds(feature.size);
    const double large = milliseconds(feature.size * 10);
    fmt::print("{:58}{:9}{:10.1f}{:10.1f}{:7.1f}x\n", feature.name, feature.size, small, large, large / small);
    std::fflush(stdout);
  }
}

}  // namespace faultline::bench
