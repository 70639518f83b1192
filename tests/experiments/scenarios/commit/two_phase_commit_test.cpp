#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/replay/choice_providers.hpp>
#include <faultline/sweep/sweep.hpp>

#include "support/worlds.hpp"

namespace faultline::test {
namespace {

ConfiguredScenario two_phase(Parameters::Values parameters, const std::string& rows = "", const std::string& bug = "") {
  ConfiguredScenario::Settings settings{std::move(parameters), bug};
  if (!rows.empty()) settings.schedule = FaultSchedule::parse("when,fault,target,for\n" + rows, "test");
  return {scenarios::make_two_phase_commit_scenario(), std::move(settings)};
}

double blocked_seconds(const ConfiguredScenario& configured, uint64_t seed = 1) {
  const RunResult result = configured.run({.seed = seed});
  require_ok(result);
  return result.metrics.seconds("max_blocked_seconds");
}

}  // namespace

TEST_CASE("2pc holds under random faults, and reaches every probe") {
  for (const char* cooperative : {"false", "true"}) {
    const SweepTotals totals =
        sweep(two_phase({{"cooperative", cooperative}}), {.runs = static_cast<uint64_t>(scale_run_count(10'000))})
            .totals;
    CHECK(totals.unsuccessful_runs.empty());
    for (const auto& [probe, runs] : totals.probes.sorted()) {
      INFO(probe);
      CHECK(runs > 0);
    }
  }
  // In this process too, where the leak checker looks.
  require_all_pass(two_phase({{"participants", "5"}, {"clients", "8"}, {"accounts", "2"}}), scale_run_count(1000));
}

TEST_CASE("a participant recovers its balances and its branches in doubt from a checkpoint") {
  // A participant logs two records for each transaction, and its first checkpoint after 1,024 records.
  std::string rows;
  for (int visit = 505; visit < 525; ++visit) rows += fmt::format("at:before-vote#{},crash,p1,1ms\n", 3 * visit);
  const RunResult result = two_phase({{"transactions", "2000"}, {"accounts", "50"}}, rows).run({});
  require_ok(result);
  CHECK(result.probes["a participant recovers in doubt"] > 0);
  CHECK(result.metrics["committed"] > 1000);
}

TEST_CASE("one transfer without faults takes the textbook's messages") {
  ReplayChoiceProvider benign({.unlisted_choices = UnlistedChoicePolicy::benign});
  const RunResult result = two_phase({{"transactions", "1"}}).run({.choice_provider = &benign});
  require_ok(result);
  CHECK(result.metrics["committed"] == 1);
  CHECK(result.messages == 4 + 4 * 3);
  // Three round trips of 400us, and two syncs of 100us.
  CHECK(result.metrics["max_latency_seconds"] == 1400);
}

TEST_CASE("participants block for as long as the coordinator is down") {
  for (uint64_t seed = 1; seed <= 10; ++seed)
    for (const std::string point : {"before-decision", "after-decision"})
      for (const int outage : {60, 600}) {
        const double blocked = blocked_seconds(two_phase({}, fmt::format("at:{},crash,self,{}s", point, outage)), seed);
        CHECK((blocked >= outage && blocked < outage + 1));
      }
}

TEST_CASE("a coordinator that never returns leaves named transactions blocked") {
  const RunResult result =
      two_phase({}, "at:before-decision,crash,self,forever").run({.instruments = {.explain = true}});
  require_ok(result);
  CHECK(result.metrics["unresolved"] > 0);
  CHECK_THAT(result.findings.at(0), contains("Still blocked") && contains("waiting for coordinator, which is down") &&
                                        contains("queued behind it"));
}

TEST_CASE("a participant's own outage is not blocking") {
  for (const std::string fault : {"crash", "pause"})
    CHECK(blocked_seconds(two_phase({{"transactions", "1"}, {"max_blocked", "10s"}},
                                    "at:before-outcome," + fault + ",self,60s")) < 1);
}

TEST_CASE("cooperative termination helps only if some participant knows or has not voted") {
  const Parameters::Values alone{{"transactions", "1"}, {"width", "3"}};
  Parameters::Values together = alone;
  together["cooperative"] = "true";
  const std::string one_never_asked = "0s,one-way,coordinator | p3,1s\nat:before-vote,crash,coordinator,60s";
  CHECK(blocked_seconds(two_phase(alone, one_never_asked)) >= 60);
  CHECK(blocked_seconds(two_phase(together, one_never_asked)) < 1);
  CHECK(blocked_seconds(two_phase(together, "at:before-decision,crash,self,60s")) >= 60);
}

TEST_CASE("an operator's wrong guess is caught") {
  const auto guess = [](const char* heuristic, const std::string& point) {
    return two_phase({{"heuristic", heuristic}, {"transactions", "1"}}, "at:" + point + ",crash,self,60s")
        .run({})
        .invariant;
  };
  CHECK(guess("abort", "before-decision").empty());
  CHECK(guess("abort", "after-decision") == "atomicity");
  CHECK(sweep(two_phase({{"heuristic", "commit"}}), {}).totals.failed == 1);
}

TEST_CASE("a sweep finds blocking unaided, and each planted bug by the invariant that it breaks") {
  CHECK(sweep(two_phase({{"max_blocked", "10s"}}), {}).totals.unsuccessful_runs.at(0).invariant == "non-blocking");
  const std::map<std::string, std::string> breaks{{"vote-before-prepare-is-durable", "atomicity"},
                                                  {"recovery-aborts-live-prepare", "atomicity"},
                                                  {"commit-before-logging", "atomicity"},
                                                  {"reply-before-logging", "client-told-truth"},
                                                  {"silence-counts-as-yes", "commit-needs-all-votes"},
                                                  {"forget-before-acks", "atomicity"},
                                                  {"late-abort-overwrites-commit", "decision-is-final"},
                                                  {"recovery-drops-locks", "money-conserved"},
                                                  {"never-inquire", "all-resolved"}};
  for (const NamedDescription& bug : scenarios::make_two_phase_commit_scenario().bugs) {
    INFO(bug.name);
    const SweepTotals totals = sweep(two_phase({}, "", bug.name), {.runs = 10'000}).totals;
    REQUIRE(totals.failed == 1);
    CHECK(totals.unsuccessful_runs[0].invariant == breaks.at(bug.name));
  }
}

TEST_CASE("a passing run counts the evaluations of the atomic-commit invariants") {
  const RunResult result =
      ConfiguredScenario(scenarios::make_two_phase_commit_scenario(), {.schedule = FaultSchedule{}}).run({});
  require_ok(result);
  for (const char* invariant : {"atomicity", "commit-needs-all-votes", "client-told-truth"})
    CHECK(result.invariant_checks[invariant] >= result.metrics["committed"]);
  CHECK(result.metrics["committed"] > 0);
}

}  // namespace faultline::test
