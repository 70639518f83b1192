#include <faultline/base/error.hpp>
#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/experiments/studies/bug_hunt.hpp>
#include <faultline/experiments/studies/experiment.hpp>
#include <faultline/replay/replay.hpp>

#include "support/test.hpp"

namespace faultline::test {

// The digests are not compared, so a change to a model matters only if it moves the steps that the faults are tied to.
TEST_CASE("the saved failure of each real bug still fails, and only with the bug") {
  const std::vector<Scenario> catalog = scenarios::make_catalog();
  for (const studies::TargetBug& bug : studies::select_bugs("real,rare")) {
    INFO(
        "To save it anew: ./dev run experiment bug-hunt --set strategies=random --set seeds=3 "
        "--set save=tests/data/failures --set bugs="
        << bug.name);
    FailureReport failure = FailureReport::read(get_source_path(fmt::format("tests/data/failures/{}.json", bug.name)));
    const Scenario& scenario = find_by_name(catalog, "scenario", failure.scenario);
    CHECK(failure.settings.bug == bug.name);
    CHECK(replay(ConfiguredScenario(scenario, failure.settings), failure).result.invariant == failure.invariant);
    failure.settings.bug.clear();
    CHECK(replay(ConfiguredScenario(scenario, failure.settings), failure, {}, {.max_run_count = 20}).result.verdict ==
          Verdict::ok);
  }
}

TEST_CASE("what long sweeps found in the models and their checkers stays fixed") {
  if (!is_optimized_build) SKIP_TEST("it needs an optimised build");
  const std::vector<Scenario> catalog = scenarios::make_catalog();
  for (const auto& entry : std::filesystem::directory_iterator(get_source_path("tests/data/soak"))) {
    const FailureReport failure = FailureReport::read(entry.path());
    const ReplayResult replayed =
        replay(ConfiguredScenario(find_by_name(catalog, "scenario", failure.scenario), failure.settings), failure, {},
               {.max_run_count = 0});
    INFO(entry.path() << ": " << replayed.explanation << " " << replayed.result.detail);
    CHECK(replayed.outcome == ReplayOutcome::passes);
  }
}

TEST_CASE("in every scenario, the recorded choices repeat a run of any strategy") {
  if (!is_optimized_build) SKIP_TEST("it needs an optimised build");
  for (const Scenario& scenario : scenarios::make_catalog()) {
    const ConfiguredScenario configured(scenario, {});
    for (uint64_t seed = 1; seed <= 3; ++seed) {
      const uint64_t events = configured.run({.seed = seed}).events;
      const RunSpec branching{seed, {{0, seed}, {events / 8 + 1, seed + 100}, {events / 3 + 2, seed + 200}}};
      for (const RunSpec& spec :
           {RunSpec{seed}, RunSpec{.seed = seed, .unlisted_choices = UnlistedChoicePolicy::pct}, branching}) {
        INFO(scenario.name << ", seed " << seed << ", " << spec.reseed_points.size() << " branches");
        REQUIRE(capture_failure(configured, spec).digest == spec.run(configured).digest);
      }
    }
  }
}

TEST_CASE("bug-hunt finds, shrinks and saves") {
  const TemporaryDirectory directory;
  const studies::Results results = studies::run_experiment(
      "bug-hunt",
      {{"bugs", "recovery-aborts-live-prepare"}, {"seeds", "2"}, {"shrinks", "1"}, {"save", directory.root()}});
  for (const char* strategy : {"random", "pct", "guided"}) {
    CHECK(results.number("median_runs", {{"strategy", strategy}}) < 1000);
    CHECK(results.number("most_faults", {{"strategy", strategy}}) <= 3);
    CHECK(results.number("minimal_percent", {{"strategy", strategy}}) == 100);
  }
  CHECK(FailureReport::read(directory.path("recovery-aborts-live-prepare.json")).is_shrunk());
  CHECK_THROWS_WITH(studies::run_experiment("bug-hunt", {{"bugs", "never-enquire"}}), contains("never-inquire"));
}

}  // namespace faultline::test
