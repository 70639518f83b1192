#include <faultline/replay/replay.hpp>
#include <faultline/search/shrink/shrink.hpp>

#include "support/worlds.hpp"

namespace faultline::test {
namespace {

// The server acknowledges request 0 before it is durable, and syncs it with the next one.
struct LateSync {
  ConfiguredScenario make_scenario() const {
    return configure_scenario([*this](World& world) {
      const NodeId server = world.add_node("server", [*this](Node& node) {
        auto& log = node.disk().open_log<int>("values");
        node.serve([*this, &node, &log](Echo request) {
          if (request.value == query) return static_cast<int>(std::ranges::count(log, 0));
          log.append(request.value);
          if (request.value != 0 || is_fixed) node.exit_unless_ok(log.sync());
          return 1;
        });
      });
      world.add_client("client", [*this, server](Node& node) {
        node.sleep(start_time);
        bool is_acknowledged = false;
        for (int value = -leading_request_count; value < 4; ++value) {
          if (node.call(server, Echo{value}, 50ms) && value == 0) is_acknowledged = true;
          node.sleep(100ms);
        }
        node.always(node.call_until_answered(server, Echo{query}) > 0 || !is_acknowledged, "durable");
      });
      world.faults().random({.kinds = {FaultKind::crash}});
    });
  }

  static constexpr int query = 1000;
  Duration start_time = 1s;
  int leading_request_count = 3;
  bool is_fixed = false;
};

// A crash of the server, which loses its unsynced record.
FailureReport make_failure(std::vector<RecordedChoice> crash) {
  FailureReport failure{.spec = {.unlisted_choices = UnlistedChoicePolicy::benign, .overrides = std::move(crash)}};
  failure.spec.overrides.push_back({{"server", "", "values", "lost"}, ChoiceKind::fault, 1});
  describe_failure(LateSync{}.make_scenario(), failure);
  REQUIRE(failure.invariant == "durable");
  return failure;
}

void check_neighbor_fails(LateSync changed, const FailureReport& failure) {
  const ConfiguredScenario buggy = changed.make_scenario();
  REQUIRE(replay(buggy, failure, {}, {.max_run_count = 0}).outcome == ReplayOutcome::passes);
  Trace trace;
  const ReplayResult replayed = replay(buggy, failure, {.trace = &trace});
  REQUIRE(replayed.outcome == ReplayOutcome::neighbor_fails);
  CHECK(replayed.result.invariant == "durable");
  CHECK(std::ranges::count(trace.records, TraceKind::verdict, &TraceRecord::kind) == 1);
  CHECK(replay(buggy, replayed.neighbor.value()).outcome == ReplayOutcome::reproduced);
  CHECK(replay(buggy, shrink(buggy, failure).value()).outcome == ReplayOutcome::reproduced);

  changed.is_fixed = true;
  CHECK(replay(changed.make_scenario(), failure).outcome == ReplayOutcome::passes);
}

constexpr auto crash_value = static_cast<uint64_t>(FaultKind::crash);

}  // namespace

TEST_CASE("a saved failure does not pass when a change of timing moves its bug away from a timed outage") {
  const FailureReport failure =
      make_failure({{{"world", "", "outage", "at"}, ChoiceKind::fault_detail, Duration(1350ms).count()},
                    {{"world", "", "outage", "fault"}, ChoiceKind::fault, crash_value}});
  check_neighbor_fails({.start_time = GENERATE(as<Duration>{}, 700ms, 1200ms, 3s)}, failure);
}

TEST_CASE("a saved failure does not pass when added messages renumber the step of its fault") {
  const FailureReport failure =
      make_failure({{{"server", "client", "Echo.reply", "then", 4}, ChoiceKind::fault, crash_value}});
  check_neighbor_fails({.leading_request_count = GENERATE(1, 4, 10)}, failure);
}

TEST_CASE("a saved failure does not pass when only a fresh seed still finds its bug") {
  FailureReport failure =
      make_failure({{{"server", "client", "Echo.reply", "then", 4}, ChoiceKind::fault, crash_value}});
  // No neighbor of a run without faults has a crash.
  failure.spec.overrides.clear();
  const ConfiguredScenario buggy = LateSync{}.make_scenario();
  const NeighborBudget budget{.max_run_count = 1000};
  REQUIRE_FALSE(search_neighbors(buggy, failure, budget).failing_spec);
  const ReplayResult replayed = replay(buggy, failure, {}, budget);
  REQUIRE(replayed.outcome == ReplayOutcome::neighbor_fails);
  CHECK(replay(buggy, replayed.neighbor.value()).outcome == ReplayOutcome::reproduced);
  failure.invariant = "another invariant";
  CHECK_FALSE(search_fresh_seeds(buggy, failure, budget).failing_spec);
}

TEST_CASE("a fixed failure passes although its shrunk workload leaves another check with nothing to compare") {
  const FailureReport failure =
      make_failure({{{"server", "client", "Echo.reply", "then", 4}, ChoiceKind::fault, crash_value}});
  const bool is_always_vacuous = GENERATE(false, true);
  const ConfiguredScenario fixed =
      configure_scenario([=, setup = LateSync{.is_fixed = true}.make_scenario().setup()](World& world) {
        setup(world);
        if (world.draw("reads", 0, 9) == 0 || is_always_vacuous) world.mark_vacuous("no read");
      });
  CHECK(replay(fixed, failure, {}, {.max_run_count = 20}).result.vacuous_reason.empty() == !is_always_vacuous);
}

TEST_CASE("the search of neighbors stays within its budget") {
  const FailureReport failure =
      make_failure({{{"server", "client", "Echo.reply", "then", 4}, ChoiceKind::fault, crash_value}});
  const ConfiguredScenario fixed = LateSync{.is_fixed = true}.make_scenario();
  CHECK(search_neighbors(fixed, failure, {.max_run_count = 7}).run_count == 7);
  CHECK(search_neighbors(fixed, failure, {.max_event_count = 1}).run_count == 1);
}

}  // namespace faultline::test
