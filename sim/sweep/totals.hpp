#pragma once

#include <set>

#include <faultline/replay/run_spec.hpp>
#include <faultline/sweep/coverage.hpp>

namespace faultline {

// A run that violated an invariant or ended without a verdict.
struct UnsuccessfulRun {
  uint64_t seed;
  Verdict verdict;
  std::string invariant;
  std::string detail;
  uint64_t digest = 0;
  RunSpec spec{seed};
};

// The sum of the results of several runs. It does not depend on how the runs were divided into parts, provided that
// the parts are added in seed order.
struct SweepTotals {
  // Past this size, `unsuccessful_runs` gains only the first run of each invariant. All runs are still counted.
  static constexpr size_t max_unsuccessful_runs = 10'000;

  void add(const RunResult& result, const RunSpec& spec);
  void add(uint64_t seed, const RunResult& result) { add(result, {seed}); }
  void add(const SweepTotals& later_runs);
  // True if a sweep without `keep_going` ends with these runs.
  bool should_stop_sweep() const { return failed > 0 || runs_by_invariant.contains("nondeterminism"); }
  // The first element of `unsuccessful_runs` for each distinct `invariant`, in seed order.
  std::vector<const UnsuccessfulRun*> get_first_runs_by_invariant() const;

  std::string to_json() const;
  // Throws a JsonError.
  static SweepTotals parse(std::string_view json);

  uint64_t runs = 0;
  uint64_t failed = 0;
  uint64_t unknown = 0;
  uint64_t events = 0;
  uint64_t messages = 0;
  uint64_t checks = 0;
  uint64_t simulated_microseconds = 0;
  uint64_t digest = 0;
  uint64_t enabled_bug_queries = 0;
  uint64_t skipped_seeds = 0;  // Not run, since the sweep ended, although a later seed has an unsuccessful run.
  uint64_t vacuous_runs = 0;   // Runs that violated nothing, but also tested nothing.
  std::string vacuous_reason;  // Of the first one.
  CounterMap metrics;
  CounterMap probes;  // The number of runs that reached each probe.
  CounterMap faults;
  std::vector<UnsuccessfulRun> unsuccessful_runs;
  CountsByName runs_by_invariant;
  CountsByName waivers;                      // How often each obligation was waived.
  SweepCoverage coverage;                    // Not changed by adding a RunResult.
  std::map<std::string, uint64_t> warnings;  // The first seed that gave each warning.
  std::set<std::string> input_files;         // See World::add_input_file.
};

}  // namespace faultline
