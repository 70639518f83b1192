#include <faultline/report/latency.hpp>

namespace faultline::report {

LatencySummary::LatencySummary(std::span<const CommitRecord> commits) {
  std::vector<Duration> latencies;
  latencies.reserve(commits.size());
  for (const CommitRecord& commit : commits) latencies.push_back(commit.latency);
  std::ranges::sort(latencies);
  const auto get_percentile = [&](size_t percent) { return latencies.at((latencies.size() * percent + 99) / 100 - 1); };
  p50 = get_percentile(50);
  p99 = get_percentile(99);
  max = latencies.back();
}

}  // namespace faultline::report
