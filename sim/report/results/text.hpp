#pragma once

// Failures, sweeps and explorations as plain text. `program` is the command that the replay instructions start with.

#include <faultline/report/text.hpp>
#include <faultline/search/explore/explore.hpp>
#include <faultline/sweep/triage.hpp>

namespace faultline::report {

// The violated invariant, the faults and the events that led to the violation.
std::string format_failure(const FailureReport& failure, bool color);
std::string format_replay_command(const std::string& program, const std::string& file);

std::string format_warnings(const SweepTotals& totals);
std::string format_waivers(const CountsByName& waivers);
// Evaluations by invariant, faults by kind and role, the steps that no fault hit, and format_coverage_growth.
std::string format_coverage(const SweepTotals& totals);
// One sentence, without a full stop, on whether the last runs still had new behaviors.
std::string format_coverage_growth(const SweepTotals& totals);
std::string format_sweep(const SweepReport& sweep, const std::string& program, bool color);

std::string format_exploration(const std::string& scenario, const ExplorationResult& result,
                               const std::vector<SavedFailure>& failures, const std::string& program, bool color);

}  // namespace faultline::report
