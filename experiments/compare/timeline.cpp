#include <faultline/experiments/compare/timeline.hpp>

namespace faultline::compare {
namespace {

std::vector<TimelineBin> make_bins(const Measurement& measurement, Duration end, Duration width) {
  const auto bin_count = static_cast<size_t>(end / width + 1);
  std::vector<std::vector<CommitRecord>> commits(bin_count);
  std::vector<Duration> covered(bin_count);
  TimeRange extent{forever, 0ns};
  for (const RunResult& run : measurement.runs.results) {
    if (run.verdict != Verdict::ok) continue;
    const TimeRange window = measurement.get_load_window(run);
    extent = {std::min(extent.start, window.start), std::max(extent.end, window.end)};
    for (const CommitRecord& commit : run.commits)
      if (commit.time >= window.start && commit.time < window.end) commits[commit.time / width].push_back(commit);
    for (int64_t index = 0; std::cmp_less(index, bin_count); ++index)
      covered[index] += window.intersect({width * index, width * (index + 1)}).get_length();
  }
  std::vector<TimelineBin> bins;
  for (int64_t index = 0; std::cmp_less(index, bin_count); ++index) {
    // A few commits in a small part of an interval would give an arbitrary rate.
    if (covered[index] < width / 2) continue;
    TimelineBin& bin = bins.emplace_back(extent.intersect({width * index, width * (index + 1)}));
    bin.commits_per_second = static_cast<double>(commits[index].size()) / to_seconds(covered[index]);
    if (!commits[index].empty()) bin.latency.emplace(commits[index]);
  }
  return bins;
}

}  // namespace

Duration round_up_step(Duration min_step) {
  for (const Duration unit : std::initializer_list<Duration>{10us, 100us, 1ms, 10ms, 100ms})
    for (const int factor : {1, 2, 5})
      if (unit * factor >= min_step) return unit * factor;
  for (const Duration unit : std::initializer_list<Duration>{1s, 1min})
    for (const int factor : {1, 2, 5, 10, 15, 30})
      if (unit * factor >= min_step) return unit * factor;
  return std::chrono::ceil<std::chrono::hours>(min_step);
}

Timelines::Timelines(std::span<const Measurement> measurements) : end(1ms) {
  constexpr int64_t max_bin_count = 200;
  constexpr int64_t min_bin_count = 20;
  constexpr int64_t min_commits_per_bin = 10;
  int64_t max_commit_count = 0;
  for (const Measurement& measurement : measurements)
    for (const RunResult& run : measurement.runs.results) {
      if (run.verdict != Verdict::ok) continue;
      end = std::max(end, measurement.get_load_window(run).end);
      max_commit_count = std::max<int64_t>(max_commit_count, std::ssize(run.commits));
    }
  bin_width = round_up_step(end / std::clamp(max_commit_count / min_commits_per_bin, min_bin_count, max_bin_count));
  for (const Measurement& measurement : measurements) bins.push_back(make_bins(measurement, end, bin_width));
}

}  // namespace faultline::compare
