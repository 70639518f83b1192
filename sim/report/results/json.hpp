#pragma once

// The --json output of the commands. See docs/commands.md.

#include <faultline/replay/replay.hpp>
#include <faultline/report/json.hpp>
#include <faultline/search/explore/explore.hpp>
#include <faultline/sweep/triage.hpp>

namespace faultline::report {

// What faults can do in a scenario: the names that a schedule may target, and the kinds of random fault.
struct FaultSurface {
  std::vector<std::string> targets;
  FaultSet random_kinds;
};

Json failure_to_json(const SavedFailure& saved);
Json replay_to_json(const FailureReport& failure, const ReplayResult& replay);
Json sweep_to_json(const SweepReport& sweep);
Json exploration_to_json(const std::string& scenario, const ExplorationResult& result,
                         const std::vector<SavedFailure>& failures);
Json scenario_to_json(const ConfiguredScenario& configured, const FaultSurface& surface);

}  // namespace faultline::report
