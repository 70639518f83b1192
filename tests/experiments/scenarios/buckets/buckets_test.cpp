#include <faultline/experiments/scenarios/catalog.hpp>

#include "support/scenarios.hpp"

namespace faultline::scenarios {

TEST_CASE("buckets passes under the default faults, and reaches its probes") {
  test::require_sweep_reaches_probes(ConfiguredScenario(make_buckets_scenario(), {}), 1000);
}

TEST_CASE("buckets passes at the edges of its parameters") {
  const auto parameters = GENERATE(Parameters::Values{{"shards", "1"}, {"buckets", "1"}, {"keys", "1"}},
                                   Parameters::Values{{"shards", "8"}, {"keys", "200"}, {"resizes", "12"}});
  test::require_all_pass(ConfiguredScenario(make_buckets_scenario(), {.parameters = parameters}),
                         test::scale_run_count(100));
}

TEST_CASE("a default sweep catches each bug planted in buckets") {
  if (!test::is_optimized_build) SKIP_TEST("it needs an optimised build");
  const auto [bug, invariant] = GENERATE(table<std::string, std::string>({
      {"unfenced-cutover", "one-serving-owner"},
      {"cutover-before-drain", "no-row-lost"},
      {"retry-table-left-behind", "linearizable"},
      {"late-order-obeyed", "covered-once"},
      {"source-keeps-rows", "no-row-doubled"},
      {"resize-starts-nothing", "balanced"},
      {"resize-ignored", "balanced"},
  }));
  test::require_bug_found(ConfiguredScenario(make_buckets_scenario(), {.bug = bug}), invariant, 2000);
}

TEST_CASE("clients increase their timeouts until a slow shard server can answer") {
  const RunResult result =
      test::scheduled(make_buckets_scenario(), {}, "0s,slow,shard,forever").run({.seed = GENERATE(1U, 2U, 3U, 4U)});
  test::require_ok(result);
  CHECK(result.metrics["committed"] + result.metrics["reads"] == 180);
}

TEST_CASE("rows or a bucket map that are erased after the last operation violate durability") {
  const std::string target = GENERATE("shard", "directory");
  CHECK(test::scheduled(make_buckets_scenario(), {{"resizes", "1"}}, "10s,wipe," + target + ",1s").run({}).invariant ==
        "durability");
}

TEST_CASE("a dead shard server waives only the operations that need it") {
  const RunResult result =
      test::scheduled(make_buckets_scenario(), {{"resizes", "0"}}, "10ms,crash,shard1,forever").run({});
  test::require_ok(result);
  CHECK(result.waivers["operation-completion"] == result.metrics["unknown_outcomes"]);
  CHECK(result.metrics["unknown_outcomes"] > 0);
  CHECK(result.metrics["committed"] + result.metrics["reads"] > 90);
}

TEST_CASE("a sixth server takes a sixth of the buckets, wherever the directory crashes") {
  const std::string point = GENERATE("bucket-copied", "bucket-fenced", "bucket-activated", "bucket-mapped");
  const ConfiguredScenario configured(
      make_buckets_scenario(),
      {.parameters = {{"shards", "5"}, {"mapping", "buckets"}, {"buckets", "60"}, {"resizes", "1"}},
       .schedule = FaultSchedule::parse("when,fault,target,for\nat:" + point + "#3,crash,self,1s\n", "crash")});
  const RunResult result = configured.run({});
  test::require_ok(result);
  CHECK(result.probes["the directory resumes a move"] == 1);
  CHECK(result.metrics["buckets_moved"] == 10);
}

}  // namespace faultline::scenarios
