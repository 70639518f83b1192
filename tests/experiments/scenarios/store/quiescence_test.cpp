#include <faultline/experiments/scenarios/catalog.hpp>

#include "support/scenarios.hpp"

namespace faultline::test {

TEST_CASE("Raft and the store hold under random faults when every idle group is quiescent") {
  require_all_pass(ConfiguredScenario(scenarios::make_raft_scenario(), {{{"min_groups_to_quiesce", "1"}}}),
                   scale_run_count(300));
  const Parameters::Values mostly_idle{{"min_groups_to_quiesce", "1"}, {"tablets", "8"}, {"transactions", "30"}};
  require_all_pass(ConfiguredScenario(scenarios::make_cluster_scenario(), {mostly_idle}), scale_run_count(40));
}

TEST_CASE("a new master learns of idle tablets, and moves them off a lost server") {
  const ConfiguredScenario configured = scheduled(scenarios::make_rebalance_scenario(),
                                                  {{"tablets", "100"},
                                                   {"transactions", "4"},
                                                   {"change", "none"},
                                                   {"zones", "1"},
                                                   {"tuning", "real"},
                                                   {"dead_after", "5s"}},
                                                  "20s,crash,n1,forever\n");
  const RunResult result = configured.run({});
  require_ok(result);
  // The server had three fifths of the replicas of 102 tablets.
  CHECK(result.metrics["replica_moves"] >= 61);
}

}  // namespace faultline::test
