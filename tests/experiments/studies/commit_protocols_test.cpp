#include <faultline/experiments/studies/commit_testbed.hpp>
#include <faultline/experiments/studies/experiment.hpp>
#include <faultline/replay/choice_providers.hpp>

#include "support/scenarios.hpp"

namespace faultline::test {
namespace {

// With benign choices every sync takes this long. A hop takes as long as a message from a node to itself, so that it
// does not matter who leads.
constexpr Duration hop = 10us;
constexpr Duration one_sync = 100us;
constexpr Duration raft_round = 2 * hop + one_sync;

// Nine servers, so that no two shards share a disk.
studies::CommitTestbed make_fixed_latency_testbed(const char* max_clock_skew) {
  return {.latency = {hop}, .replicated_parameters = {{"nodes", "9"}, {"max_clock_skew", max_clock_skew}}};
}

const studies::CommitProtocol& find_protocol(std::string_view name) {
  return *std::ranges::find(studies::commit_protocols_under_test, name, &studies::CommitProtocol::name);
}

// What each protocol's description predicts for a transfer between two shards. A Raft round among three replicas is
// four messages and three syncs.
struct Prediction {
  const char* protocol;
  Duration latency;
  int own_messages;
  int own_syncs;
  int rounds;
};
constexpr std::array<Prediction, 7> predictions{{
    // The client's ticket and request are 4 hops. Prepare and vote, decision; commit and ack afterwards.
    {"2pc", 4 * hop + (2 * hop + one_sync) + one_sync, 4 * 2, 2 * 2 + 1, 0},
    // One more round trip, and no ack at the end.
    {"3pc", 4 * hop + (2 * hop + one_sync) + 2 * hop + one_sync, 5 * 2, 2 * 2 + 1, 0},
    // Start, one step after the other, decision.
    {"saga", 4 * hop + one_sync + 2 * (2 * hop + one_sync) + one_sync, 2 * 2, 2 + 2, 0},
    // The client's request is 2 hops. Pending record, intents, commit; two applies and the record's removal afterwards.
    {"status-tablet", 2 * hop + 3 * (2 * hop + raft_round), 2 + 4 + 2 + 4, 0, 7},
    // Start time, read, prewrite, commit time, primary; the secondary afterwards.
    {"percolator", 2 * hop + 3 * 2 * hop + 2 * (2 * hop + raft_round), 2 + 4 + 4 + 2 + 2 + 2, 0, 4},
    // Read, request, prepare record, vote, commit record, answer; the participant's commit afterwards.
    {"spanner", 2 * hop + 2 * hop + 3 * hop + 2 * raft_round, 4 + 4 + 1 + 2, 0, 3},
    // Read, then intents and staging record in one round; the explicit commit and the other intent afterwards.
    {"cockroach", 2 * hop + 2 * hop + (2 * hop + raft_round), 4 + 4 + 2 + 2, 0, 4},
}};

}  // namespace

TEST_CASE("without faults, each protocol takes the time and the messages that its description predicts") {
  ReplayChoiceProvider benign({.unlisted_choices = UnlistedChoicePolicy::benign});
  for (const Prediction& predicted : predictions) {
    INFO(predicted.protocol);
    const studies::CommitProtocol& protocol = find_protocol(predicted.protocol);
    const auto commits =
        make_fixed_latency_testbed("0s").run_to_success(protocol, {.choice_provider = &benign}).commits;
    REQUIRE(commits.size() == 1);
    CHECK(commits[0].latency.count() == predicted.latency.count());
    const studies::CommitCosts costs =
        studies::measure_costs(protocol, make_fixed_latency_testbed("0s"), {.choice_provider = &benign});
    CHECK(costs.rounds == predicted.rounds);
    CHECK(costs.messages == predicted.own_messages + 4 * predicted.rounds);
    CHECK(costs.syncs == predicted.own_syncs + 3 * predicted.rounds);
  }
}

TEST_CASE("commit wait lasts the width of the clock's interval, and hides the commit record's round") {
  ReplayChoiceProvider benign({.unlisted_choices = UnlistedChoicePolicy::benign});
  const Duration latency = make_fixed_latency_testbed("8ms")
                               .run_to_success(find_protocol("spanner"), {.choice_provider = &benign})
                               .commits.at(0)
                               .latency;
  const Duration predicted = 7 * hop + raft_round + 8ms;
  CHECK((latency > predicted && latency <= predicted + 2us));
}

TEST_CASE("every protocol does work with benign choices, and runs the same schedule") {
  ReplayChoiceProvider benign({.unlisted_choices = UnlistedChoicePolicy::benign});
  for (const studies::CommitProtocol& protocol : studies::commit_protocols_under_test) {
    INFO(protocol.name);
    const RunResult fault_free = ConfiguredScenario(protocol.scenario(), {}).run({.choice_provider = &benign});
    require_ok(fault_free);
    CHECK(fault_free.metrics["committed"] > 0);
    for (const std::string point :
         {"before-decision", "after-decision", "coordinator-before-decision", "coordinator-after-decision"}) {
      const RunResult result = scheduled(protocol.scenario(), {}, "at:" + point + ",crash,self,60s").run({});
      require_ok(result);
      for (const char* metric : {"committed", "aborted", "unresolved", "max_blocked_seconds"})
        CHECK(result.metrics.sorted().contains(metric));
      CHECK(result.metrics["unresolved"] == 0);
      CHECK((result.metrics.seconds("max_blocked_seconds") >= 60) == (&protocol == &find_protocol("2pc")));
    }
  }
}

TEST_CASE("the comparison shows who is quick, who blocks and who goes on") {
  const studies::Results results = studies::run_experiment(
      "commit-protocols", {{"transactions", "20"}, {"seeds", "1"}, {"outage", "20s"}, {"region_latency", "50ms"}});
  const auto figure = [&](const char* column, const char* condition, const char* protocol) {
    return results.number(column, {{"condition", condition}, {"protocol", protocol}});
  };
  CHECK(figure("median_ms", "three regions", "cockroach") < figure("median_ms", "three regions", "percolator"));
  CHECK(figure("median_ms", "one region", "spanner") > 8);
  for (const char* crash : {"crash before decision", "crash after decision"}) {
    INFO(crash);
    CHECK(figure("blocked_seconds", crash, "2pc") >= 20);
    CHECK(figure("commit_gap_seconds", crash, "2pc") >= 20);
    CHECK(figure("commits_per_second", crash, "2pc") < 0.2);
    CHECK(figure("blocked_seconds", crash, "3pc") < 4);
    // The crashed node holds the decision, so its locks wait at least for an election.
    CHECK(figure("blocked_seconds", crash, "spanner") > 3);
  }
  for (const char* protocol : {"status-tablet", "percolator", "spanner", "cockroach"}) {
    for (const char* fault : {"crash before decision", "crash after decision", "partition", "zone loss"}) {
      INFO(protocol << ", " << fault);
      CHECK(figure("failed_runs", fault, protocol) == 0);
      CHECK(figure("blocked_seconds", fault, protocol) < 20);
      CHECK(figure("commits_per_second", fault, protocol) > figure("commits_per_second", "no fault", protocol) / 5);
    }
  }
}

}  // namespace faultline::test
