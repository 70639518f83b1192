#include <set>

#include <faultline/models/cluster/master/master.hpp>
#include <faultline/models/cluster/master/split_policy.hpp>

#include "support/test.hpp"

namespace faultline::master {
namespace {

const store::Table test_table(0, placement::parse_key_spec("id ASC"));

// Servers that execute each order immediately, under a master that can be replaced at any time.
struct FakeServers {
  // All tablets start on the first three servers.
  FakeServers(std::vector<int> zones, int64_t tablets) : options{.zones = std::move(zones)} {
    options.balancer = {.moves_replicas = true, .moves_leaders = true, .concurrent_moves = 3, .dead_after = 10s};
    map.add({TabletKind::master});
    reports.emplace_back();
    for (int64_t id = 1; id <= tablets; ++id) {
      const raft::Config members{{{0}, {1}, {2}}, {}, {0, 1}};
      map.add({.range = {test_table.key({10 * id}), test_table.key({10 * id + 10})}, .members = members});
      reports.push_back({static_cast<TabletId>(id), 1, members});
    }
    leaders.resize(reports.size(), {0});
  }

  void execute_order(const Order& order) {
    TabletReport& tablet = reports[order.tablet];
    raft::Nodes& voters = tablet.members.voters;
    if (order.term != tablet.term || order.members_version != tablet.members.id.index) return;
    if (stalled.contains(order.tablet) || lost.contains(order.tablet)) return;
    ++executed_orders[order.action];
    if (order.action == Action::transfer_leadership) {
      leaders[order.tablet] = order.server;
      ++tablet.term;
    }
    if (order.action != Action::add_replica && order.action != Action::remove_replica) return;
    if (order.action == Action::add_replica) voters.push_back(order.server);
    if (order.action == Action::remove_replica) voters.erase(std::ranges::find(voters, order.server));
    ++tablet.members.id.index;
    REQUIRE(voters.size() >= 3);
    REQUIRE(tablet.members.is_voter(leaders[order.tablet]));
  }

  void execute(const Decisions& decisions) {
    for (const MapChange& change : decisions.changes) std::visit([&](const auto& held) { map.apply(held); }, change);
    for (const auto& [to, order] : decisions.orders) execute_order(order);
  }

  void run(int seconds) {
    for (; seconds > 0; --seconds, now += 1s) {
      for (uint32_t server = 0; server < options.zones.size(); ++server) {
        ServerReport report{{server}};
        for (TabletId id = 1; id < reports.size(); ++id)
          if (leaders[id].index == server && !lost.contains(id)) report.tablets.push_back(reports[id]);
        if (!unresponsive.contains(server)) execute(master->process_report(map, report, now));
      }
      execute(master->plan(map, now));
      REQUIRE(std::ranges::count_if(reports,
                                    [](const TabletReport& tablet) { return tablet.members.voters.size() > 3; }) <= 3);
    }
  }

  std::vector<int> replicas() const {
    std::vector<int> counts(options.zones.size());
    for (const TabletReport& tablet : reports)
      for (const NodeId voter : tablet.members.voters) ++counts[voter.index];
    return counts;
  }
  ptrdiff_t count_leaders(uint32_t server) const {
    return std::count(leaders.begin() + 1, leaders.end(), NodeId{server});
  }

  Options options;
  TabletMap map;
  std::optional<Master> master{std::in_place, options, 0s};
  std::vector<TabletReport> reports;
  std::vector<NodeId> leaders;
  std::set<uint32_t> unresponsive;
  std::set<TabletId> stalled;  // These ignore orders.
  std::set<TabletId> lost;     // These ignore orders and send no reports.
  std::map<Action, int> executed_orders;
  Duration now{};
};

}  // namespace

TEST_CASE("the balancer converges with the fewest moves, through failovers, and then stops") {
  FakeServers servers({0, 0, 0, 0, 0, 0}, 12);
  const int term_length = GENERATE(5, 6, 100);
  for (int second = 0; second < 100; second += term_length) {
    servers.master.emplace(servers.options, servers.now);
    servers.run(term_length);
  }
  CHECK(servers.replicas() == std::vector(6, 6));
  CHECK(servers.executed_orders[Action::add_replica] <= (term_length == 100 ? 18 : 20));
  const auto before = servers.executed_orders;
  servers.run(30);
  CHECK(servers.executed_orders == before);
}

TEST_CASE("leaders that cannot move do not keep the others moving") {
  FakeServers servers({0, 1, 1, 0}, 8);
  servers.options.balancer = {.moves_leaders = true, .preferred_zones = {1}};
  servers.stalled = {7, 8};
  for (const TabletId id : servers.stalled) servers.reports[id].members = {{{0}, {1}, {3}}, {}, {1, 2}};
  servers.run(60);
  const auto before = servers.executed_orders;
  servers.run(30);
  CHECK(servers.executed_orders == before);

  servers.stalled.clear();
  servers.run(static_cast<int>(servers.options.balancer.transfer_timeout / 1s) + 5);
  CHECK(servers.count_leaders(1) == 4);
  CHECK(servers.count_leaders(2) == 4);
}

TEST_CASE("replicas spread over zones, and leaders go to the preferred one") {
  FakeServers servers({0, 0, 0, 1, 1, 2}, 6);
  servers.options.balancer.preferred_zones = {1};
  servers.run(100);
  CHECK(servers.replicas() == std::vector{2, 2, 2, 3, 3, 6});
  CHECK(servers.count_leaders(3) == 3);
  CHECK(servers.count_leaders(4) == 3);
}

TEST_CASE("a decommissioned server is emptied at once, and an unresponsive one only after dead_after") {
  FakeServers servers({0, 0, 0, 0, 0}, 5);
  servers.options.balancer.moves_leaders = false;
  servers.run(30);
  servers.map.apply(Decommission{{4}});
  servers.run(10);
  CHECK(servers.replicas()[4] == 0);

  uint32_t follower = 0;
  while (servers.count_leaders(follower) != 0) ++follower;
  servers.unresponsive = {follower};
  const auto before = servers.replicas();
  servers.run(8);
  CHECK(servers.replicas() == before);
  servers.run(20);
  CHECK(servers.replicas()[follower] == 0);
}

TEST_CASE("a tablet that is lost in a move or a split blocks no other") {
  FakeServers servers({0, 0, 0, 0}, 4);
  servers.options.balancer.concurrent_moves = 1;
  servers.stalled = {1};
  servers.map.apply(Decommission{{2}});
  servers.run(10);
  REQUIRE(servers.replicas()[2] == 4);
  servers.lost = {1};
  servers.run(20);
  CHECK(servers.replicas()[2] == 1);

  servers.options.splits = {.by_size = true, .low_phase_bytes = 1, .high_phase_bytes = 1, .concurrent_splits = 1};
  servers.map.apply(BeginSplit{1, test_table.key({15})});
  servers.reports[2].bytes = 100;
  servers.reports[2].size_split_key = test_table.key({25});
  servers.run(1);
  CHECK(servers.map[2].state == TabletState::splitting);
}

TEST_CASE("a server receives at most concurrent_moves_per_server replicas at a time") {
  FakeServers servers({0, 0, 0, 0}, 12);
  servers.options.balancer = {.moves_replicas = true, .concurrent_moves_per_server = 2};
  for (TabletId id = 1; id <= 12; ++id) servers.stalled.insert(id);
  servers.run(10);
  servers.stalled.clear();
  servers.run(1);
  CHECK(servers.replicas()[3] == 2);
  servers.run(40);
  CHECK(servers.replicas()[3] == 9);
}

TEST_CASE("the size at which a tablet splits rises in three phases") {
  const SplitOptions options;
  CHECK(get_split_threshold(options, 2, 3) == 128 << 20);
  CHECK(get_split_threshold(options, 3, 3) == uint64_t{10} << 30);
  CHECK(get_split_threshold(options, 71, 3) == uint64_t{10} << 30);
  CHECK(get_split_threshold(options, 72, 3) == uint64_t{100} << 30);
}

TEST_CASE("the largest tablets split first, two at a time, and the map routes to the children only afterwards") {
  FakeServers servers({0, 0, 0}, 4);
  servers.options.splits = {.by_size = true, .high_phase_bytes = 150};
  for (TabletId id = 1; id <= 4; ++id) {
    servers.reports[id].bytes = 100 * id;
    servers.reports[id].size_split_key = test_table.key({10 * id + 5});
  }
  servers.run(3);
  TabletMap& map = servers.map;
  CHECK(map[2].state == TabletState::serving);
  CHECK(map[3].state == TabletState::splitting);
  CHECK(map.find_tablet(test_table.key({47})) == 4);

  servers.reports[4].has_split = true;
  servers.run(1);
  CHECK(map.find_tablet(test_table.key({44})) == map[4].first_child);
  CHECK(map.find_tablet(test_table.key({45})) == map[4].first_child + 1);
  CHECK(map[2].state == TabletState::splitting);
  CHECK_FALSE(map.apply(BeginSplit{4, test_table.key({42})}));
  CHECK_FALSE(map.apply(BeginSplit{1, test_table.key({10})}));
}

TEST_CASE("the master asks for a full report unless it knows exactly the omitted tablets") {
  FakeServers servers({0, 0, 0}, 2);
  Master master(servers.options, 0s);
  const auto report = [&](PoolVector<TabletReport> tablets, const Omissions& omissions) {
    master.process_report(servers.map, {.server = {0}, .tablets = std::move(tablets)}, 0s);
    return master.process_omissions(servers.map, {0}, omissions, 0s);
  };
  CHECK(report({servers.reports[1], servers.reports[2]}, {.added = {{1, 10}, {2, 200}}}));
  CHECK(report({}, {.checksum = 210}));

  SECTION("a tablet that is reported again is no longer omitted") {
    CHECK(report({servers.reports[1]}, {.checksum = 200}));
  }
  SECTION("the last report of a tablet was lost") {
    CHECK_FALSE(report({}, {.checksum = 211}));
    CHECK(report({servers.reports[1], servers.reports[2]}, {.added = {{1, 12}}}));
    CHECK(report({servers.reports[2]}, {.checksum = 12}));
  }
  SECTION("the map does not have the reported members yet") {
    ++servers.reports[1].members.id.index;
    CHECK(report({servers.reports[1]}, {.checksum = 200, .added = {{1, 11}}}));
    CHECK_FALSE(report({}, {.checksum = 211}));
  }
}

}  // namespace faultline::master
