#include "support/counter_groups.hpp"
#include "support/worlds.hpp"

namespace faultline::raft {
namespace {

using faultline::test::CounterGroups;

RunResult run_counters(const CounterGroups& counters, Duration duration, const Setup& more = [](World&) {}) {
  RunResult result = simulate([&](World& world) {
    world.network().set_default({.latency = {300us}});
    counters.add_to(world);
    world.run_for(duration);
    more(world);
  });
  faultline::test::require_ok(result);
  return result;
}

}  // namespace

TEST_CASE("a round at three replicas is four messages and three syncs") {
  const RunResult idle = run_counters({}, 10s);
  const RunResult busy = run_counters({.increments = 50}, 10s);
  CHECK(busy.metrics["applied"] == 150);
  CHECK(busy.messages - idle.messages == 50 * 4);
  CHECK(busy.events - idle.events <= 50 * 7 + 4);
}

TEST_CASE("idle groups cost no more messages than one group on each node") {
  const auto idle_messages = [](uint32_t groups) {
    return run_counters({.groups = groups}, 20s).messages - run_counters({.groups = groups}, 10s).messages;
  };
  // Six directed pairs, twenty heartbeats, and their replies.
  CHECK(idle_messages(3) == 240);
  CHECK(idle_messages(30) == 240);
  // Quiescent groups need no replies, since each heartbeat acknowledges the last one from its receiver.
  CHECK(idle_messages(300) == 120);
}

TEST_CASE("the log on disk does not grow with the length of a run") {
  run_counters({.increments = 5000}, 20s, [](World& world) {
    world.check_at_end([&world] { CHECK(world.log_of<WalRecord>({1}, "raft").size() < 1000); });
  });
}

TEST_CASE("snapshots that one node sends share its snapshot rate") {
  CounterGroups counters{.nodes = 5, .snapshot_bytes = 2000, .host = {.snapshot_rate = 1000}};
  std::vector<int64_t> arrival_seconds;
  counters.after_boot = [&](Node& node, Host& host) {
    if (node.id().index == 0) {
      node.after(1s, [&host] { host.find(0)->add_learner({3}); });
      node.after(1100ms, [&host] { host.find(0)->add_learner({4}); });
    } else if (node.id().index >= 3) {
      while (!host.find(0)) node.sleep(100ms);
      arrival_seconds.push_back(node.now() / 1s);
    }
  };
  CHECK(run_counters(counters, 10s).metrics["snapshot_bytes"] == 4000);
  CHECK(arrival_seconds == std::vector<int64_t>{3, 5});
}

TEST_CASE("a leader that is elected again does not queue a second slow transfer to one replica") {
  CounterGroups counters{.nodes = 4, .snapshot_bytes = 100'000, .host = {.snapshot_rate = 1000}};
  bool has_data = false;
  counters.after_boot = [&](Node& node, Host& host) {
    if (node.id().index == 0) {
      node.after(1s, [&host] { host.find(0)->add_learner({3}); });
      node.after(5s, [&host] { CHECK(host.find(0)->transfer_to({1})); });
    }
    if (node.id().index == 1) node.after(10s, [&host] { CHECK(host.find(0)->transfer_to({0})); });
    if (node.id().index == 3) node.after(105s, [&] { has_data = host.find(0) != nullptr; });
  };
  CHECK(run_counters(counters, 110s).metrics["snapshot_bytes"] == 200'000);  // One from each leader.
  CHECK(has_data);
}

TEST_CASE("a leader whose disk has stalled steps down") {
  CounterGroups counters{.increments = 1'000'000};
  std::vector<NodeId> leaders;
  counters.after_boot = [&](Node& node, Host& host) {
    node.sleep(25s);
    if (host.find(0)->replica().is_leader()) leaders.push_back(node.id());
  };
  run_counters(counters, 26s, [](World& world) {
    world.network().set_default({.latency = {50ms}});
    world.faults().at(1s, {.kind = FaultKind::disk_stall, .targets = NodeId{0}, .length = 25s});
  });
  REQUIRE(leaders.size() == 1);
  CHECK(leaders[0] != NodeId{0});
}

TEST_CASE("a slow snapshot transfer is progress, unless it is repeated endlessly") {
  const auto add_learner = [](bool refuses_snapshots) {
    CounterGroups counters{.nodes = 4, .snapshot_bytes = 100'000, .host = {.snapshot_rate = 1000}};
    const Host* learner = nullptr;
    counters.after_boot = [&](Node& node, Host& host) {
      if (node.id().index == 0) node.after(1s, [&host] { host.find(0)->add_learner({3}); });
      if (node.id().index == 3) learner = &host;
      if (node.id().index == 3 && refuses_snapshots) host.remove(0);
    };
    Duration end_time{};
    const RunResult result = simulate([&](World& world) {
      counters.add_to(world);
      world.run_for(2s);
      world.set_patience(30s);
      world.eventually("learner-has-data", [&] { return learner->find(0) != nullptr; });
      world.on_finish([&] { end_time = world.now(); });
    });
    return std::pair(result.cause, end_time / 100s);
  };
  CHECK(add_learner(false) == std::pair(VerdictCause::none, int64_t{1}));
  CHECK(add_learner(true) == std::pair(VerdictCause::liveness, int64_t{3}));
}

TEST_CASE("a replica whose creation is interrupted is created again") {
  const RunResult result = run_counters({.increments = 10}, 10s, [](World& world) {
    world.faults().at_point("raft-wrote-snapshot-metadata", {.kind = FaultKind::kill, .length = 1s});
  });
  CHECK(result.probes["raft-wrote-snapshot-metadata"] == 4);
  CHECK(result.metrics["applied"] == 30);
}

TEST_CASE("a permanently removed replica is not created again by bootstrap or by a snapshot") {
  CounterGroups counters;
  std::vector<bool> present;
  counters.after_boot = [&](Node& node, Host& host) {
    if (node.id().index != 2) return;
    node.sleep(5s);
    present.push_back(host.find(0) != nullptr);
    if (node.incarnation() > 1) return;
    host.remove(0);
    node.sleep(1s);
    node.crash(1s);
  };
  CHECK(run_counters(counters, 20s).probes["raft-refused-stale-snapshot"] > 0);
  CHECK(present == std::vector{true, false});
}

}  // namespace faultline::raft
