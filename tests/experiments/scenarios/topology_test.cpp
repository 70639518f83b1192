#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/report/latency.hpp>

#include "support/scenarios.hpp"

namespace faultline::test {
namespace {

Scenario find_catalog_scenario(const std::string& name) {
  const std::vector<Scenario> catalog = scenarios::make_catalog();
  return find_by_name(catalog, "scenario", name);
}

RunResult run_explained(const std::string& name, Parameters::Values parameters, const std::string& rows = "") {
  const Scenario scenario = find_catalog_scenario(name);
  const ConfiguredScenario configured = rows.empty()
                                            ? ConfiguredScenario(scenario, {std::move(parameters), "", FaultSchedule{}})
                                            : scheduled(scenario, std::move(parameters), rows);
  RunResult result = configured.run({.instruments = {.explain = true}});
  require_ok(result);
  return result;
}

Duration measure_median_latency(const std::string& name, Parameters::Values parameters) {
  parameters.insert({{"round_trips", "30,70,140"}, {"rate", "3"}, {"duration", "10s"}});
  if (name == "2pc")
    parameters.insert({{"width", "3"}, {"accounts", "100"}});
  else
    parameters.insert({{"workload", "transfers"},
                       {"tuning", "real"},
                       {"keys", "300"},
                       {"sharding", "hash"},
                       {"isolation", "snapshot"},
                       {"nodes", "3"},
                       {"status_tablets", "3"}});
  return report::LatencySummary(run_explained(name, std::move(parameters)).commits).p50;
}

// `expected` counts only the messages between regions, which have a jitter of 5%.
void check_latency(Duration measured, Duration expected) {
  CHECK(measured >= expected);
  CHECK(measured <= expected * 21 / 20 + 8ms);
}

}  // namespace

TEST_CASE("the latency of two-phase commit follows the regions of its clients and its coordinator") {
  // The client makes two round trips to the coordinator, which makes one to its farthest participant.
  check_latency(measure_median_latency("2pc", {}), 70ms);
  check_latency(measure_median_latency("2pc", {{"client_region", "z3"}}), 140ms);
  check_latency(measure_median_latency("2pc", {{"client_region", "z3"}, {"leader_region", "z1"}}), 3 * 70ms);
}

TEST_CASE("the latency of the store follows the regions of its clients and its leaders") {
  // Three Raft rounds to the nearest other region: the pending record, the intents and the commit.
  check_latency(measure_median_latency("status-tablet", {{"leader_region", "z1"}}), 3 * 30ms);
  check_latency(measure_median_latency("status-tablet", {{"leader_region", "z3"}, {"client_region", "z3"}}), 3 * 70ms);
  check_latency(measure_median_latency("status-tablet", {{"leader_region", "z3"}}), 2 * 30ms + 2 * 70ms);
}

TEST_CASE("every commit and store scenario survives random faults across regions") {
  const std::string name = GENERATE("2pc", "3pc", "saga", "status-tablet", "percolator", "spanner", "cockroach",
                                    "split", "rebalance", "cluster", "index");
  INFO(name);
  const ConfiguredScenario configured(find_catalog_scenario(name), {{{"round_trips", "30,70,140"},
                                                                     {"client_region", "all"},
                                                                     {"leader_region", "z2"},
                                                                     {"rate", "4"},
                                                                     {"duration", "20s"},
                                                                     {"longest_outage", "2m"}}});
  int64_t commit_count = 0;
  // One outage can cover a whole workload, so a build that runs fewer seeds continues until a commit.
  for (uint64_t seed = 1; seed <= 8 && (commit_count == 0 || is_optimized_build); ++seed) {
    const RunResult result = configured.run({.seed = seed});
    require_ok(result);
    commit_count += result.metrics["acknowledged"];
  }
  CHECK(commit_count > 0);
}

TEST_CASE("the liveness timeout allows for long transaction timeouts") {
  // The abandoned record expires after one timeout, and is erased after another.
  const RunResult result = run_explained("status-tablet",
                                         {{"transaction_timeout", "60s"},
                                          {"transactions", "1"},
                                          {"duration", "1s"},
                                          {"workload", "transfers"},
                                          {"isolation", "snapshot"},
                                          {"nodes", "5"}},
                                         "at:before-decision,crash,self,1s");
  CHECK(result.time > 120s);
}

TEST_CASE("a steady load spans an outage of an hour, and resumes after it") {
  const std::string name = GENERATE("2pc", "status-tablet");
  if (name != "2pc" && !is_optimized_build) SKIP_TEST("an hour of heartbeats needs an optimised build");
  const RunResult result = run_explained(name, {{"rate", "1"}, {"duration", "62m"}}, "30s,crash,all,1h");
  const auto after_outage = std::ranges::upper_bound(result.commits, 31s, {}, &CommitRecord::time);
  REQUIRE(after_outage != result.commits.begin());
  REQUIRE(after_outage != result.commits.end());
  CHECK(after_outage->time > 1h + 30s);
  CHECK(after_outage->time < 1h + 60s);
}

TEST_CASE("clients of a steady load avoid a dead gateway until it answers again") {
  const RunResult result = run_explained(
      "status-tablet",
      {{"rate", "4"}, {"duration", "100s"}, {"workload", "transfers"}, {"tuning", "real"}, {"keys", "300"}},
      "5s,crash,n5,90s");
  // Each of the four clients loses one transaction to it.
  CHECK(result.metrics["unacknowledged"] <= 4);
  CHECK(result.metrics["unacknowledged"] > 0);
}

TEST_CASE("replica copies to a new server raise the p99 latency while they share its bandwidth") {
  const auto measure_p99 = [](const char* change, const char* bandwidth) {
    const RunResult result = run_explained("rebalance", {{"change", change},
                                                         {"change_at", "5s"},
                                                         {"bandwidth", bandwidth},
                                                         {"tablet_bytes", "1000000000"},
                                                         {"workload", "transfers"},
                                                         {"tuning", "real"},
                                                         {"keys", "300"},
                                                         {"zones", "1"},
                                                         {"sharding", "hash"},
                                                         {"rate", "10"},
                                                         {"duration", "40s"}});
    return report::LatencySummary(result.commits).p99;
  };
  const Duration p99_with_copies = measure_p99("add-node", "60000000");
  CHECK(p99_with_copies > 2 * measure_p99("none", "60000000"));
  CHECK(p99_with_copies > 2 * measure_p99("add-node", "0"));
}

TEST_CASE("a coordinator point crashes the node that decides") {
  const std::string name = GENERATE("2pc", "3pc", "saga", "status-tablet", "percolator", "spanner", "cockroach");
  const std::string point = GENERATE("coordinator-before-decision", "coordinator-after-decision");
  INFO(name << " " << point);
  const bool is_replicated = name != "2pc" && name != "3pc" && name != "saga";
  Parameters::Values parameters{{"clients", "1"}, {"transactions", "1"}};
  if (is_replicated) parameters.insert({{"workload", "transfers"}, {"nodes", "9"}});
  Trace crashed;
  scheduled(find_catalog_scenario(name), parameters, "at:" + point + ",crash,self,20s")
      .run({.instruments = {.trace = &crashed}});
  REQUIRE(crashed.outages.size() == 1);

  // The same seed, without the crash, shows who logs the decision.
  Trace undisturbed;
  ConfiguredScenario(find_catalog_scenario(name), {parameters, "", FaultSchedule{}})
      .run({.instruments = {.trace = &undisturbed}});
  const auto decision = std::ranges::find_if(undisturbed.records, [](const TraceRecord& record) {
    return record.kind == TraceKind::note && record.text.ends_with("is committed");
  });
  if (is_replicated) REQUIRE(decision != undisturbed.records.end());
  CHECK(crashed.name_of(crashed.outages[0].targets.at(0)) ==
        (is_replicated ? undisturbed.name_of(decision->node) : "coordinator"));
}

}  // namespace faultline::test
