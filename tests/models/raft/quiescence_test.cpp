#include "support/counter_groups.hpp"
#include "support/worlds.hpp"

namespace faultline::raft {
namespace {

constexpr uint32_t quiescent_group_count = 60;

// Calls `inspect(node, group)` for each replica on each running node at `time`.
void inspect_idle_groups(
    Duration time, const std::function<void(Node&, Group&)>& inspect, const Setup& add_faults = [](World&) {},
    uint32_t min_groups_to_quiesce = 1) {
  faultline::test::CounterGroups counters{.groups = quiescent_group_count, .increments = 3};
  counters.host.min_groups_to_quiesce = min_groups_to_quiesce;
  counters.after_boot = [&](Node& node, Host& host) {
    node.sleep(time - node.now());
    for (GroupId id = 0; id < quiescent_group_count; ++id) inspect(node, *host.find(id));
  };
  faultline::test::require_ok(simulate([&](World& world) {
    counters.add_to(world);
    world.run_for(time + 1s);
    add_faults(world);
  }));
}

Setup inject_at_10s(FaultKind kind, Duration length) {
  return [=](World& world) { world.faults().at(10s, {.kind = kind, .targets = NodeId{0}, .length = length}); };
}

}  // namespace

TEST_CASE("a quiescent group keeps its lease, and its safe time advances") {
  uint32_t lease_count = 0;
  inspect_idle_groups(60s, [&](Node& node, Group& group) {
    CHECK(group.is_quiescent());
    CHECK(group.replica().term() == 1);
    CHECK(node.wall_time() - get_physical_time(group.safe_time()) < 600ms);
    lease_count += group.replica().has_lease() ? 1 : 0;
  });
  CHECK(lease_count == quiescent_group_count);
}

TEST_CASE("an isolated quiescent leader loses its lease within the lease duration") {
  uint32_t leader_count = 0;
  const auto inspect = [&](Node& node, Group& group) {
    if (!group.replica().is_leader()) return;
    ++leader_count;
    CHECK(group.replica().has_lease() == (node.id() != NodeId{0}));
  };
  inspect_idle_groups(12s, inspect, inject_at_10s(FaultKind::isolate, 5s));
  CHECK(leader_count == quiescent_group_count);
}

TEST_CASE("quiescent groups replace a failed leader as soon as active ones do") {
  const uint32_t min_groups_to_quiesce = GENERATE(1, 1000);
  const auto count_leases_at = [&](Duration time) {
    uint32_t count = 0;
    const auto inspect = [&](Node&, Group& group) { count += group.replica().has_lease() ? 1 : 0; };
    inspect_idle_groups(time, inspect, inject_at_10s(FaultKind::crash, 20s), min_groups_to_quiesce);
    return count;
  };
  // The last heartbeat was sent after 9.5 s, and the election timeout is from 3 to 3.6 s.
  CHECK(count_leases_at(12400ms) == quiescent_group_count * 2 / 3);
  CHECK(count_leases_at(13700ms) >= quiescent_group_count - 1);
}

TEST_CASE("groups become quiescent again after a follower restarts, without an election") {
  const auto inspect = [](Node&, Group& group) {
    CHECK(group.is_quiescent());
    if (group.id() % 3 != 0) CHECK(group.replica().term() == 1);
  };
  inspect_idle_groups(30s, inspect, inject_at_10s(FaultKind::crash, 10ms));
}

TEST_CASE("the followers of a quiescent leader that is removed elect another") {
  faultline::test::CounterGroups counters{.groups = quiescent_group_count};
  int lease_count = 0;
  counters.after_boot = [&](Node& node, Host& host) {
    node.sleep(10s);
    if (node.id().index == 0) return host.remove(0);
    node.sleep(10s);
    lease_count += host.find(0)->replica().has_lease() ? 1 : 0;
  };
  faultline::test::require_ok(simulate([&](World& world) {
    counters.add_to(world);
    world.run_for(21s);
  }));
  CHECK(lease_count == 1);
}

TEST_CASE("a proposal wakes only its own group") {
  faultline::test::CounterGroups counters{.groups = quiescent_group_count};
  std::vector<GroupId> active_groups;
  counters.after_boot = [&](Node& node, Host& host) {
    node.sleep(10s);
    if (host.find(7)->replica().is_leader()) host.find(7)->propose(faultline::test::Increment{1});
    node.sleep(100ms);
    for (GroupId id = 0; id < quiescent_group_count; ++id)
      if (!host.find(id)->is_quiescent()) active_groups.push_back(id);
  };
  const RunResult result = simulate([&](World& world) {
    counters.add_to(world);
    world.run_for(12s);
  });
  faultline::test::require_ok(result);
  CHECK(result.metrics["applied"] == 3);
  CHECK(active_groups == std::vector<GroupId>{7, 7, 7});
}

}  // namespace faultline::raft
