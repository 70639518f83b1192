#include <faultline/experiments/scenarios/catalog.hpp>

#include "support/scenarios.hpp"

namespace faultline::scenarios {

TEST_CASE("raft passes under the default faults, and reaches its probes") {
  test::require_sweep_reaches_probes(ConfiguredScenario(make_raft_scenario(), {}), 3000);
}

TEST_CASE("raft waives its operations if the only replica is lost while it is created") {
  const RunResult result =
      test::scheduled(make_raft_scenario(), {{"replicas", "1"}}, "at:raft-wrote-snapshot-metadata,crash,self,forever\n")
          .run({});
  CHECK(result.verdict == Verdict::ok);
  CHECK(result.waivers["operation-completion"] > 0);
}

TEST_CASE("raft passes at the edges of its parameters") {
  const auto parameters =
      GENERATE(Parameters::Values{{"nodes", "1"}}, Parameters::Values{{"nodes", "2"}, {"keys", "1"}},
               Parameters::Values{{"nodes", "9"}, {"replicas", "7"}, {"keys", "30"}, {"changes", "60"}},
               Parameters::Values{{"clients", "8"}, {"operations", "200"}});
  test::require_all_pass(ConfiguredScenario(make_raft_scenario(), {.parameters = parameters}),
                         test::scale_run_count(100));
}

TEST_CASE("without syncs, only a power loss takes committed entries") {
  const auto trial_under = [](const std::string& fault) {
    const std::string csv = "when,fault,target,for\n10s," + fault + ",server,1s\n";
    return ConfiguredScenario(make_raft_scenario(),
                              {.parameters = {{"wal_sync", "interval"}, {"heartbeat", "500ms"}, {"operations", "100"}},
                               .schedule = FaultSchedule::parse(csv, "outage")});
  };
  test::require_all_pass(trial_under("kill"), test::scale_run_count(100));
  const auto failure = test::first_failure(trial_under("crash"), 100);
  REQUIRE(failure);
  CHECK(failure->invariant == "leader-completeness");
}

TEST_CASE("a default sweep catches each bug planted in raft") {
  if (!test::is_optimized_build) SKIP_TEST("it needs an optimised build");
  const auto [bug, invariant] = GENERATE(table<std::string, std::string>({
      {"commit-old-term-by-count", "commit-is-final"},
      {"config-change-before-term-commit", "majorities-overlap"},
      {"heartbeat-commits-stale-tail", "state-machine-safety"},
      {"applied-index-ahead-of-data", "equal-replicas"},
      {"read-before-term-commit", "linearizable"},
      {"read-index-context-reused", "reads-are-confirmed"},
      {"vote-omits-own-lease", "leases-are-disjoint"},
      {"split-clobbers-child-vote", "promises-are-kept"},
      {"learner-counts-toward-quorum", "commit-is-final"},
      {"wiped-replica-keeps-identity", "promises-are-kept"},
      {"stale-progress-after-rollback", "match-index-is-true"},
      {"snapshot-keeps-conflicting-log", "log-matching"},
      {"restart-forgets-lease", "leases-are-disjoint"},
      {"config-survives-truncation", "majorities-overlap"},
      {"incomplete-snapshot-recovered", "recovery-is-exact"},
      {"replay-ignores-overwrite", "recovery-is-exact"},
      {"commit-during-old-lease", "leases-are-disjoint"},
      {"plan-dropped", "shards-settle"},
  }));
  test::require_bug_found(ConfiguredScenario(make_raft_scenario(), {.bug = bug}), invariant, 50'000);
}

}  // namespace faultline::scenarios
