#pragma once

#include <faultline/cli/options.hpp>
#include <faultline/report/trace/timeline_summary.hpp>

namespace faultline::demo {

// One protocol under the demo's schedule.
struct ProtocolRun {
  std::string scenario;
  std::string title;
  std::string subtitle;
  std::string input_error;  // Why it could not run the schedule; empty if it ran.
  Trace trace;
  RunResult result;
  Duration commit_latency{};  // The median that one client sees for a two-shard transfer, without faults.
};

// Two-phase commit and the status tablet. Each of `settings` goes to those that have such a parameter.
// Throws an InputError if neither has it, or if neither can run the schedule.
std::vector<ProtocolRun> compare_protocols(const cli::Catalog& catalog, const FaultSchedule& schedule,
                                           const Parameters::Values& settings);

inline constexpr Duration outage_duration = 60s;

// How long a transaction stays undecided when two of its status tablet's three replicas are down for `outage_duration`.
Duration measure_wait_without_majority(const cli::Catalog& catalog);

}  // namespace faultline::demo
