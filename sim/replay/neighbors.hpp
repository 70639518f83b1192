#pragma once

#include <faultline/replay/failure_report.hpp>

namespace faultline {

// The search ends at the first of these limits. A `max_run_count` of 0 disables it.
struct NeighborBudget {
  uint64_t max_run_count = 5000;
  uint64_t max_event_count = 3'000'000;
};

struct NeighborSearchResult {
  uint64_t run_count = 0;
  std::optional<RunSpec> failing_spec;  // Its policy is `benign`. It may violate any invariant.
  uint64_t vacuous_count = 0;           // Counted only by search_fresh_seeds.
  bool has_crashed = false;             // A neighbor exited the process of the search.
};

// Searches for a failing run with the faults of `failure`, whose own run no longer fails. A change of timing in the
// model can make a fault miss its window although the bug remains.
//
// A neighbor varies the times of outages, the occurrences that faults are tied to, their durations, the data that a
// crash loses, timing and workload. It is a legal run of `scenario`, so its failure is real. The search is
// deterministic and runs in a forked process.
NeighborSearchResult search_neighbors(const ConfiguredScenario& scenario, const FailureReport& failure,
                                      const NeighborBudget& budget = {});

// Searches fresh seeds for a violation of the invariant of `failure`, in the same way and within the same limits.
// Half of them have the fault profile of its seed. This finds a deep bug whose window has moved too far for a neighbor.
NeighborSearchResult search_fresh_seeds(const ConfiguredScenario& scenario, const FailureReport& failure,
                                        const NeighborBudget& budget = {});

}  // namespace faultline
