#include <faultline/experiments/scenarios/catalog.hpp>

#include "support/worlds.hpp"

namespace faultline::scenarios {
namespace {

TEST_CASE("indexes agree with their table under faults and splits") {
  test::require_sweep_reaches_probes(ConfiguredScenario(make_index_scenario(), {}), 100);
}

TEST_CASE("a backfill ends although one round trip outlasts half of the retention") {
  const Parameters::Values parameters{{"round_trips", "150"}, {"client_region", "z2"}, {"transactions", "8"}};
  // Seed 6 draws a retention of 200 ms.
  test::require_ok(ConfiguredScenario(make_index_scenario(), {parameters, "", FaultSchedule()}).run({.seed = 6}));
}

TEST_CASE("a backfill that writes at the current time leaves orphaned index entries") {
  if (!test::is_optimized_build) SKIP_TEST("it needs an optimised build");
  test::require_bug_found(ConfiguredScenario(make_index_scenario(), {.bug = "backfill-written-at-current-time"}),
                          "index-agrees", 100);
}

}  // namespace
}  // namespace faultline::scenarios
