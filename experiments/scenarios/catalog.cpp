#include <faultline/experiments/scenarios/catalog.hpp>

namespace faultline::scenarios {

std::vector<Scenario> make_catalog() {
  std::vector<Scenario> catalog{
      make_two_phase_commit_scenario(),
      make_three_phase_commit_scenario(),
      make_saga_scenario(),
      make_raft_scenario(),
      make_status_tablet_scenario(),
      make_percolator_scenario(),
      make_spanner_scenario(),
      make_cockroach_scenario(),
      make_buckets_scenario(),
      make_split_scenario(),
      make_rebalance_scenario(),
      make_cluster_scenario(),
      make_index_scenario(),
      make_commit_specification_scenario(),
  };
  for (Scenario& scenario : catalog) scenario.rejects_undeclared_points = true;
  return catalog;
}

}  // namespace faultline::scenarios
