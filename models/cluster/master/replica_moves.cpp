#include <faultline/models/cluster/master/balancer.hpp>
#include <faultline/models/cluster/master/loads.hpp>

namespace faultline::master {
namespace {

class ReplicaPlanner {
 public:
  ReplicaPlanner(const TabletMap& map, ClusterView& view, const Options& options)
      : map_(map),
        view_(view),
        options_(options),
        loads_(view.servers.size()),
        inbound_move_counts_(view.servers.size()) {
    std::vector<int> zones;
    for (uint32_t index = 0; index < view.servers.size(); ++index) {
      if (!view.servers[index].accepts_replicas()) continue;
      eligible_servers_.push_back({index});
      if (!std::ranges::contains(zones, options.zones[index])) zones.push_back(options.zones[index]);
    }
    has_equal_zone_shares_ = zones.empty() || options.replicas % zones.size() == 0;
    for (TabletId id = master_tablet + 1; id < map.size(); ++id) {
      if (!map[id].is_live()) continue;
      tablets_.push_back(id);
      for (const auto* members : {&map[id].members.voters, &map[id].members.learners})
        for (const NodeId member : *members) loads_.add(map[id].table, member, 1);
    }
  }

  std::vector<Order> plan() {
    std::erase_if(tablets_, [&](TabletId id) { return continue_move(id); });
    for (const TabletId id : tablets_)
      if (can_start_move() && has_leader(id)) repair_placement(id);
    balance_counts();
    return std::move(orders_);
  }

 private:
  bool can_start_move() const { return move_count_ < options_.balancer.concurrent_moves; }
  bool can_receive_move(NodeId node) const {
    return inbound_move_counts_[node.index] < options_.balancer.concurrent_moves_per_server;
  }
  bool has_leader(TabletId id) const { return view_.tablets[id].leader && !view_.tablets[id].is_unresponsive; }
  const ServerView& server(NodeId node) const { return view_.servers[node.index]; }
  int zone(NodeId node) const { return options_.zones[node.index]; }

  // Counts the eligible voters of tablet `id` in the zone of `node`.
  ptrdiff_t count_voters_in_zone(TabletId id, NodeId node) const {
    return std::ranges::count_if(map_[id].members.voters,
                                 [&](NodeId voter) { return server(voter).is_eligible && zone(voter) == zone(node); });
  }

  NodeId pick_voter_to_remove(TabletId id) {
    return std::ranges::max(map_[id].members.voters, {}, [&](NodeId voter) {
      return std::tuple(!server(voter).is_eligible, count_voters_in_zone(id, voter), voter == view_.tablets[id].source,
                        loads_.get_rank(map_[id].table, voter), voter != view_.tablets[id].leader);
    });
  }

  NodeId pick_destination(TabletId id) {
    NodeId best;
    const auto cost = [&](NodeId node) {
      return std::pair(count_voters_in_zone(id, node), loads_.get_rank(map_[id].table, node));
    };
    for (const NodeId node : eligible_servers_)
      if (!map_[id].members.is_member(node) && (!best || cost(node) < cost(best))) best = node;
    return best;
  }

  // If tablet `id` has a move in progress, orders its next step and returns true.
  bool continue_move(TabletId id) {
    const raft::Config& members = map_[id].members;
    TabletView& tablet = view_.tablets[id];
    if (tablet.destination && (members.is_member(tablet.destination) || !server(tablet.destination).accepts_replicas()))
      tablet.destination = {};
    const size_t expected = members.voters.size() + members.learners.size() + (tablet.destination ? 1 : 0);
    const bool has_surplus = expected > static_cast<size_t>(options_.replicas);
    if (!has_surplus && !tablet.destination && members.learners.empty()) {
      tablet.source = {};
      return false;
    }
    if (!tablet.is_unresponsive) {
      ++move_count_;
      if (tablet.destination) ++inbound_move_counts_[tablet.destination.index];
      for (const NodeId learner : members.learners) ++inbound_move_counts_[learner.index];
    }
    const NodeId source = pick_voter_to_remove(id);
    if (has_surplus) loads_.add(map_[id].table, source, -1);
    if (tablet.destination) {
      loads_.add(map_[id].table, tablet.destination, 1);
      orders_.push_back({Action::add_replica, id, tablet.destination});
    } else if (members.learners.empty()) {
      remove_voter(id, source);
    } else if (!server(members.learners.front()).is_eligible) {
      orders_.push_back({Action::remove_replica, id, members.learners.front()});
    }
    return true;
  }

  void remove_voter(TabletId id, NodeId source) {
    raft::Nodes remaining_voters;
    for (const NodeId voter : map_[id].members.voters)
      if (voter != source && server(voter).is_responsive) remaining_voters.push_back(voter);
    if (remaining_voters.size() <= static_cast<size_t>(options_.replicas) / 2)
      return;  // The remaining voters would have no majority.
    if (source != view_.tablets[id].leader) return orders_.push_back({Action::remove_replica, id, source});
    const auto is_eligible = [&](NodeId voter) { return server(voter).is_eligible; };
    orders_.push_back({Action::transfer_leadership, id, std::ranges::max(remaining_voters, {}, is_eligible)});
  }

  void start_move(TabletId id, NodeId from, NodeId to) {
    view_.tablets[id].source = from;
    view_.tablets[id].destination = to;
    loads_.move(map_[id].table, from, to);
    orders_.push_back({Action::add_replica, id, to});
    ++move_count_;
    ++inbound_move_counts_[to.index];
  }

  void repair_placement(TabletId id) {
    const NodeId worst = pick_voter_to_remove(id);
    const bool is_eligible = server(worst).is_eligible;
    if (is_eligible && count_voters_in_zone(id, worst) < 2) return;
    // With a single zone, this avoids ranking all servers for each tablet.
    if (is_eligible && std::ranges::all_of(eligible_servers_, [&](NodeId node) { return zone(node) == zone(worst); }))
      return;
    const NodeId destination = pick_destination(id);
    if (!destination || !can_receive_move(destination)) return;
    if (!is_eligible || count_voters_in_zone(id, destination) + 2 <= count_voters_in_zone(id, worst))
      start_move(id, worst, destination);
  }

  bool is_movable(TabletId id) const {
    const TabletView& tablet = view_.tablets[id];
    return has_leader(id) && !tablet.destination && !tablet.report.shares_files &&
           map_[id].state == TabletState::serving &&
           std::ranges::all_of(map_[id].members.voters, [&](NodeId voter) { return server(voter).accepts_replicas(); });
  }

  // For each server, its movable tablets of one table, with followers before leaders.
  using TabletsByServer = std::vector<std::vector<TabletId>>;

  void balance_counts() {
    if (!can_start_move()) return;
    std::map<int, TabletsByServer> tables;
    for (const bool leads : {false, true}) {
      for (const TabletId id : tablets_) {
        if (!is_movable(id)) continue;
        TabletsByServer& tablets_by_server = tables.try_emplace(map_[id].table, view_.servers.size()).first->second;
        for (const NodeId voter : map_[id].members.voters)
          if ((voter == view_.tablets[id].leader) == leads) tablets_by_server[voter.index].push_back(id);
      }
    }
    // Moves that only balance totals come last, since later moves would otherwise undo them.
    for (const int min_gap : {2, 1})
      for (const auto& [table, tablets_by_server] : tables)
        for (bool moved = true; moved && can_start_move();)
          moved = try_start_balancing_move(table, tablets_by_server, min_gap);
  }

  bool try_start_balancing_move(int table, const TabletsByServer& tablets_by_server, int min_gap) {
    std::ranges::sort(eligible_servers_, {},
                      [&](NodeId node) { return std::pair(loads_.get_rank(table, node), node); });
    for (size_t source_index = eligible_servers_.size(); source_index-- > 0;) {
      const NodeId from = eligible_servers_[source_index];
      for (const NodeId to : eligible_servers_) {
        if (loads_.get_rank(table, from).first - loads_.get_rank(table, to).first < min_gap) break;
        if (!can_receive_move(to)) continue;
        const bool changes_zone = zone(from) != zone(to);
        if ((changes_zone && has_equal_zone_shares_) || !loads_.improves_balance(table, from, to)) continue;
        for (const TabletId id : tablets_by_server[from.index]) {
          if (view_.tablets[id].destination || map_[id].members.is_member(to)) continue;
          if (changes_zone && count_voters_in_zone(id, to) >= count_voters_in_zone(id, from)) continue;
          start_move(id, from, to);
          return true;
        }
      }
    }
    return false;
  }

  const TabletMap& map_;
  ClusterView& view_;
  const Options& options_;
  ServerLoads loads_;                     // As they will be when the moves in progress are complete.
  std::vector<int> inbound_move_counts_;  // By server.
  std::vector<NodeId> eligible_servers_;
  std::vector<TabletId> tablets_;
  bool has_equal_zone_shares_;
  int move_count_ = 0;
  std::vector<Order> orders_;
};

}  // namespace

std::vector<Order> plan_replica_moves(const TabletMap& map, ClusterView& view, const Options& options) {
  return ReplicaPlanner(map, view, options).plan();
}

}  // namespace faultline::master
