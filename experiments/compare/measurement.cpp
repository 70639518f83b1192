#include <faultline/experiments/compare/measurement.hpp>
#include <faultline/experiments/compare/workload.hpp>
#include <faultline/experiments/scenarios/commit/steady_load.hpp>

namespace faultline::compare {
namespace {

Duration find_max_commit_gap(const RunResult& run, const TimeRange& window) {
  Duration previous = window.start;
  Duration longest{};
  for (const CommitRecord& commit : run.commits) {
    const Duration time = std::clamp(commit.time, window.start, window.end);
    longest = std::max(longest, time - std::exchange(previous, time));
  }
  return std::max(longest, window.end - previous);
}

}  // namespace

std::vector<TimeRange> merge_ranges(std::vector<TimeRange> ranges) {
  std::ranges::sort(ranges, {}, &TimeRange::start);
  std::vector<TimeRange> merged;
  for (const TimeRange& range : ranges)
    if (!merged.empty() && range.start <= merged.back().end)
      merged.back().end = std::max(merged.back().end, range.end);
    else
      merged.push_back(range);
  return merged;
}

Measurement::Measurement(Subject measured_subject, SubjectRuns subject_runs)
    : subject(std::move(measured_subject)), runs(std::move(subject_runs)) {
  if (subject.parameters.contains("duration") && subject.parameters.contains("rate")) {
    rate = get_integer_parameter(subject, "rate", 0);
    duration = parse_duration(subject.parameters["duration"], "duration");
  }
  if (!runs.commits.empty()) latency.emplace(runs.commits);
  double outage_seconds = 0;
  int64_t outage_commit_count = 0;
  for (const RunResult& run : runs.results) {
    if (run.verdict != Verdict::ok) continue;
    ++passed_run_count;
    const auto metrics = run.metrics.sorted();
    if (subject.has_parameter("rate") || metrics.contains("unacknowledged"))
      unacknowledged_count = unacknowledged_count.value_or(0) + run.metrics["unacknowledged"];
    has_unresolved |= run.metrics["unresolved"] > 0;
    if (metrics.contains("max_blocked_seconds"))
      max_blocked = std::max<Duration>(max_blocked.value_or(0ns), run.metrics["max_blocked_seconds"] * 1us);
    const TimeRange window = get_load_window(run);
    max_commit_gap = std::max(max_commit_gap.value_or(0ns), find_max_commit_gap(run, window));

    std::vector<TimeRange> outages;
    outages.reserve(run.outages.size());
    for (const OutageRecord& outage : run.outages) outages.push_back(window.intersect({outage.start, outage.end}));
    std::erase_if(outages, [](const TimeRange& outage) { return outage.get_length() == 0ns; });
    for (const TimeRange& outage : merge_ranges(std::move(outages))) {
      outage_seconds += to_seconds(outage.get_length());
      outage_commit_count += std::ranges::lower_bound(run.commits, outage.end, {}, &CommitRecord::time) -
                             std::ranges::lower_bound(run.commits, outage.start, {}, &CommitRecord::time);
    }
  }
  if (outage_seconds > 0) outage_commits_per_second = static_cast<double>(outage_commit_count) / outage_seconds;
}

TimeRange Measurement::get_load_window(const RunResult& run) const {
  if (rate != 0) return {scenarios::SteadyLoad::start_time, scenarios::SteadyLoad::start_time + duration};
  TimeRange window{run.commits.empty() ? 0ns : run.workload_end_time, run.workload_end_time};
  for (const CommitRecord& commit : run.commits) {
    window.start = std::min(window.start, std::max(commit.time - commit.latency, 0ns));
    window.end = std::max(window.end, commit.time + 1ns);
  }
  if (!run.outages.empty()) window.start = std::min(window.start, run.outages.front().start);
  return window;
}

std::optional<size_t> Measurement::find_failed_run() const {
  if (runs.verdict == Verdict::ok) return std::nullopt;
  return std::ranges::find(runs.results, runs.verdict, &RunResult::verdict) - runs.results.begin();
}

Measurement measure_subject(Subject subject, const FaultSchedule& schedule, int run_count) {
  SubjectRuns runs;
  try {
    add_standard_workload(subject, schedule);
    runs = run_subject(subject, schedule, run_count);
  } catch (const InputError& error) {
    throw InputError("{}: {}", subject.label, error.what());
  }
  return {std::move(subject), std::move(runs)};
}

}  // namespace faultline::compare
