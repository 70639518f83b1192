#pragma once

#include <faultline/replay/neighbors.hpp>

namespace faultline {

// Runs `failure.spec` and fills in every field that describes the outcome. Returns the trace, or part of it if
// `failure.event_count` says that the run is long.
Trace describe_failure(const ConfiguredScenario& scenario, FailureReport& failure);

// Repeats a run of a search, and returns a report whose overrides list its faults. Listing them keeps message types
// that are added to the model later from receiving new faults.
FailureReport capture_failure(const ConfiguredScenario& scenario, const RunSpec& spec);

// Returns the result of `work` in a forked process, or nullopt if that process died.
std::optional<FailureReport> run_report_in_worker(const std::function<FailureReport()>& work);

enum class ReplayOutcome : uint8_t {
  reproduced,
  other_path,      // The same invariant failed, with another digest.
  other_failure,   // Another invariant failed.
  passes,          // All recorded faults were applied, and no neighbor fails.
  stale,           // The run does not fail, but a recorded fault was not applied, or the run has no verdict.
  neighbor_fails,  // The run does not fail, but a neighbor or a fresh seed does. See neighbors.hpp.
};

struct ReplayResult {
  ReplayOutcome outcome;
  RunResult result;
  std::string explanation;                // States the outcome, and the event at which the run diverged.
  std::optional<FailureReport> neighbor;  // For `neighbor_fails`: the run that `result` belongs to.
};

// Ignores `failure.scenario` and `failure.settings`. The trace in `instruments` is that of the returned result.
ReplayResult replay(const ConfiguredScenario& scenario, const FailureReport& failure, Instruments instruments = {},
                    const NeighborBudget& budget = {});

// Runs `spec` twice, the first time with `instruments`. If the runs differ, the result has Verdict::unknown and names
// the first differing event.
RunResult run_twice(const ConfiguredScenario& scenario, const RunSpec& spec, const Instruments& instruments = {});

}  // namespace faultline
