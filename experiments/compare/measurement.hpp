#pragma once

#include <faultline/experiments/compare/runs/runs.hpp>
#include <faultline/report/latency.hpp>

namespace faultline::compare {

struct TimeRange {
  Duration get_length() const { return std::max(end - start, 0ns); }
  TimeRange intersect(const TimeRange& other) const { return {std::max(start, other.start), std::min(end, other.end)}; }

  Duration start{};
  Duration end{};  // Exclusive.
};

// The figures of one subject. They cover only the runs that passed, since the others ended early or are wrong.
struct Measurement {
  // `subject_runs` must be the result of run_subject(measured_subject, ...).
  Measurement(Subject measured_subject, SubjectRuns subject_runs);

  // The time during which the clients of `run` had work to do.
  TimeRange get_load_window(const RunResult& run) const;
  // The index in `runs.results` of the first violation, or else of the first run without a verdict.
  std::optional<size_t> find_failed_run() const;

  Subject subject;
  SubjectRuns runs;
  int rate = 0;  // The offered load in transactions per second; 0 unless it is a steady load.
  Duration duration{};
  int passed_run_count = 0;
  std::optional<int64_t> unacknowledged_count;  // No value for a scenario that may not count its failures.
  bool has_unresolved = false;                  // A run ended with locks held, so that `max_blocked` is a lower bound.
  std::optional<report::LatencySummary> latency;
  std::optional<Duration> max_blocked;  // No value if the scenario does not count `max_blocked_seconds`.
  // Between two commits, or between a commit and either end of the load window.
  std::optional<Duration> max_commit_gap;
  std::optional<double> outage_commits_per_second;  // While any outage lasts, within the load window.
};

// Runs `subject`, whose workload is completed by add_standard_workload. Throws an InputError that names the subject.
Measurement measure_subject(Subject subject, const FaultSchedule& schedule, int run_count);

// Sorts `ranges`, and merges those that overlap.
std::vector<TimeRange> merge_ranges(std::vector<TimeRange> ranges);

}  // namespace faultline::compare
