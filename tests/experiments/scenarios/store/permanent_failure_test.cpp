// A permanently failed node waives the obligations that need it, and no others.

#include <faultline/experiments/scenarios/catalog.hpp>

#include "support/scenarios.hpp"

namespace faultline::scenarios {

TEST_CASE("an obligation that needs a lost node is waived") {
  const auto [scenario, parameters, rows] = GENERATE(table<Scenario, Parameters::Values, std::string>({
      {make_percolator_scenario(), {}, "at:before-decision#20,crash,n4 n5,forever"},
      {make_raft_scenario(), {}, "at:raft-elected,crash,n1 n2 n3,forever"},
      {make_index_scenario(), {{"nodes", "7"}}, "at:index-writable,crash,n4 n5,forever"},
      {make_buckets_scenario(), {}, "100ms,crash,shard1,forever"},
      {make_buckets_scenario(), {}, "at:bucket-fenced,crash,directory,forever"},
  }));
  INFO(scenario.name << ": " << rows);
  test::require_all_pass(test::scheduled(scenario, parameters, rows), test::scale_run_count(20));
}

TEST_CASE("each kind of fault can last forever on any one server") {
  const Scenario scenario =
      GENERATE(make_status_tablet_scenario(), make_cluster_scenario(), make_index_scenario(), make_spanner_scenario());
  // A steady load, since a fault after the last transaction tests nothing.
  Parameters::Values parameters{{"rate", "4"}, {"duration", "10s"}};
  if (scenario.name == "cluster") parameters["change"] = "add-node";
  uint64_t seed = 0;
  for (const FaultDescriptor& fault : get_fault_descriptors()) {
    if (!fault.has_trait(disables_node)) continue;
    const std::string row = fmt::format("2s,{},n{},forever", fault.name, ++seed % 5 + 1);
    INFO(scenario.name << ": " << row);
    const RunResult result = test::scheduled(scenario, parameters, row).run({.seed = seed});
    test::require_ok(result);
    CHECK(result.vacuous_reason.empty());
    CHECK(result.time < 10min);
  }
}

TEST_CASE("a run in which no transaction succeeds is vacuous") {
  const Scenario scenario = GENERATE(make_status_tablet_scenario(), make_index_scenario(), make_percolator_scenario());
  const RunResult result = test::scheduled(scenario, {}, "0s,crash,n1 n2 n3 n4,forever").run({});
  test::require_ok(result);
  CHECK_FALSE(result.vacuous_reason.empty());
}

TEST_CASE("erased disks lose data, and stopped servers only make it unavailable") {
  const auto run_with = [](const std::string& row) {
    return test::scheduled(make_status_tablet_scenario(), {{"duration", "5s"}, {"transactions", "20"}}, row).run({});
  };
  CHECK(run_with("8s,wipe,server,forever").invariant == "data-survives");
  CHECK(run_with("8s,wipe,server,1s").verdict == Verdict::violation);
  const RunResult stopped = run_with("8s,crash,server,forever");
  test::require_ok(stopped);
  CHECK(stopped.waivers["final-rows"] == 3);
}

TEST_CASE("a lost node hides no bug in the work that does not need it") {
  const auto [scenario, parameters, bug, invariant, rows] =
      GENERATE(table<Scenario, Parameters::Values, std::string, std::string, std::string>({
          {make_saga_scenario(),
           {},
           "silent-step-is-not-compensated",
           "all-resolved",
           "at:between-steps,clog,p1,3s\n30s,crash,p3,forever"},
          {make_buckets_scenario(), {}, "resize-ignored", "balanced", "1ms,crash,shard4,forever"},
          {make_two_phase_commit_scenario(),
           {{"cooperative", "true"}, {"clients", "1"}},
           "never-inquire",
           "all-resolved",
           "at:before-outcome,crash,coordinator,forever\nat:before-outcome,isolate,p2 p3,1s"},
          {make_three_phase_commit_scenario(),
           {{"max_blocked", "forever"}},
           "backup-is-never-replaced",
           "all-resolved",
           "at:before-precommit,crash,coordinator,forever\nat:before-precommit,crash,p1,10s"},
      }));
  INFO(scenario.name);
  const ConfiguredScenario correct = test::scheduled(scenario, parameters, rows);
  test::require_all_pass(correct, test::scale_run_count(20));
  ConfiguredScenario::Settings buggy = correct.settings();
  buggy.bug = bug;
  test::require_bug_found(ConfiguredScenario(scenario, buggy), invariant, 20);
}

}  // namespace faultline::scenarios
