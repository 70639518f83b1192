#include <faultline/models/checkers/cluster/inspector.hpp>
#include <faultline/models/cluster/master_tablet.hpp>
#include <faultline/models/transactions/protocol.hpp>

namespace faultline::store {
namespace {

std::string describe_difference(const VersionedRows& first, const VersionedRows& second) {
  const HybridTime cutoff = std::max(first.flushed().cutoff, second.flushed().cutoff);
  const Versions left = first.get_versions_since(cutoff);
  const Versions right = second.get_versions_since(cutoff);
  const auto [left_version, right_version] = std::ranges::mismatch(left, right);
  if (left_version == left.end() && right_version == right.end()) return "";
  const bool is_left = right_version == right.end() || (left_version != left.end() && *left_version < *right_version);
  const Version& extra = is_left ? *left_version : *right_version;
  return fmt::format("only the {} has {} = {} at {}", is_left ? "first" : "second", extra.key.describe(),
                     extra.row.describe(), extra.time);
}

// True if `replica` has applied the last entry of `leader`, or one that is less than `max_lag` older.
bool is_caught_up(const raft::Replica& replica, const raft::Replica& leader, Duration max_lag) {
  const raft::Log& log = leader.log();
  if (replica.applied() >= log.last().index) return replica.applied() == log.last().index;
  const HybridTime applied_time = replica.log().get_time_at(std::max(replica.applied(), replica.log().base().index));
  return log.get_time_at(log.last().index) - applied_time < to_hybrid_time(max_lag);
}

}  // namespace

ClusterInspector::ClusterInspector(World& world, const Deployment& deployment,
                                   const checkers::Availability& availability)
    : world_(world),
      deployment_(deployment),
      availability_(availability),
      map_(deployment.initial_map),
      servers_(deployment.options.master.zones.size()) {}

void ClusterInspector::set_server(NodeId node, const Server* server) {
  if (node.index < servers_.size()) servers_[node.index] = server;
}

const Tablet* ClusterInspector::find_replica(NodeId node, TabletId id) const {
  const Server* server = find_server(node);
  return server != nullptr ? server->find(id) : nullptr;
}

const Tablet* ClusterInspector::find_leader(TabletId id) const {
  for (const NodeId voter : map()[id].members.voters)
    if (const Tablet* tablet = find_replica(voter, id); tablet != nullptr && tablet->can_serve()) return tablet;
  // A server with a stalled or full disk counts as failed, but it can still lead.
  for (uint32_t node = 0; node < servers_.size(); ++node)
    if (const Tablet* tablet = servers_[node] != nullptr && world_.is_up({node}) ? servers_[node]->find(id) : nullptr)
      if (tablet->can_serve()) return tablet;
  return nullptr;
}

std::vector<Quorum> ClusterInspector::get_requirements() const {
  std::vector<Quorum> quorums;
  for (TabletId id = 0; id < map().size(); ++id)
    if (map()[id].is_live()) quorums.append_range(availability_.get_requirements(id));
  return quorums;
}

bool ClusterInspector::all_tablets_have_quorum() const {
  return !world_.faults().has_permanent_fault() || world_.is_available(get_requirements());
}

bool ClusterInspector::can_decide_transactions() const {
  if (map().get_system_tablets().empty()) return all_tablets_have_quorum();  // Any row tablet may hold a record.
  return std::ranges::all_of(map().get_system_tablets(), [this](TabletId id) { return can_reconfigure(id); });
}

bool ClusterInspector::has_undetected_failure() const {
  const Duration min_time = world_.now() - std::min<Duration>(2 * deployment_.options.master.balancer.dead_after, 30s);
  for (uint32_t node = 0; node < servers_.size(); ++node)
    if (world_.is_gone({node}) && last_report_times_[node] >= min_time) return true;
  return false;
}

bool ClusterInspector::can_serve_reads(const KeyRange& range) const {
  if (all_tablets_have_quorum()) return true;
  const bool can_decide = can_decide_transactions();
  return std::ranges::all_of(map().get_tablets_in_key_order(), [&](TabletId id) {
    if (!map()[id].range.overlaps(range)) return true;
    const Tablet* leader = find_leader(id);
    return can_reconfigure(id) && (can_decide || leader == nullptr || leader->is_idle());
  });
}

std::string ClusterInspector::describe_pending_work() const {
  const bool all_have_quorum = all_tablets_have_quorum();
  for (uint32_t node = 0; node < servers_.size(); ++node)
    if (!world_.is_gone({node}) && (servers_[node] == nullptr || servers_[node]->is_shutting_down()))
      return world_.name_of({node}) + " is not running";
  for (TabletId id = 0; id < map().size(); ++id) {
    const std::string work = describe_or_waive_work(id, all_have_quorum);
    if (!work.empty()) return fmt::format("tablet {} {}", last_pending_tablet_ = id, work);
  }
  return describe_orphaned_replica();
}

bool ClusterInspector::has_pending_work() const {
  // With a permanent fault, the extra attempt would count its waivers twice.
  if (!world_.faults().has_permanent_fault() && !describe_or_waive_work(last_pending_tablet_, true).empty())
    return true;
  return !describe_pending_work().empty();
}

std::string ClusterInspector::describe_or_waive_work(TabletId id, bool all_have_quorum) const {
  if (!map()[id].is_live()) return "";
  const bool is_splitting = map()[id].state == master::TabletState::splitting;
  if (all_have_quorum || (is_splitting ? can_reconfigure(id) : has_quorum(id)))
    return is_splitting ? "is splitting" : describe_tablet_work(id, all_have_quorum);
  world_.waive("tablet-recovery");
  return "";
}

std::string ClusterInspector::describe_tablet_work(TabletId id, bool all_have_quorum) const {
  const Tablet* leader = find_leader(id);
  if (leader == nullptr) return "has no leader";
  const raft::Config& members = leader->replica().config();
  if (members.id.index != map()[id].members.id.index || !members.learners.empty()) {
    if (can_reconfigure(id) && !has_undetected_failure()) return "is changing members";
    world_.waive("membership-change");
  }
  // A status record remains until all participants have applied it; an intent only until its transaction is decided.
  const bool is_system = map()[id].kind == master::TabletKind::system;
  const bool must_be_idle = all_have_quorum || (!is_system && can_decide_transactions());
  if (!must_be_idle && !leader->is_idle()) world_.waive("transaction-cleanup");
  // Transactions that wait for a lost tablet keep sending heartbeats, so their status tablet's log keeps growing.
  const Duration max_lag = !all_have_quorum && is_system && !leader->is_idle() ? 2s : 0s;
  for (const NodeId voter : members.voters) {
    if (find_server(voter) == nullptr) continue;
    const Tablet* tablet = find_replica(voter, id);
    if (tablet == nullptr || !is_caught_up(tablet->replica(), leader->replica(), max_lag))
      return "is behind on " + world_.name_of(voter);
    if (must_be_idle && !tablet->is_idle()) return "has intents or status records on " + world_.name_of(voter);
  }
  return "";
}

std::string ClusterInspector::describe_orphaned_replica() const {
  // A parent is deleted only once each child has had a leader.
  const auto can_elect_leader = [this](TabletId child) { return !map()[child].is_live() || can_reconfigure(child); };
  const auto can_be_deleted = [&](TabletId id) {
    const master::TabletInfo& info = map()[id];
    if (info.is_live()) return can_reconfigure(id);
    if (info.state == master::TabletState::creating) return all_tablets_have_quorum();
    return has_quorum(master::master_tablet) && can_elect_leader(info.first_child) &&
           can_elect_leader(info.first_child + 1);
  };
  for (uint32_t node = 0; node < servers_.size(); ++node) {
    if (find_server({node}) == nullptr) continue;
    for (const Tablet& tablet : servers_[node]->tablets()) {
      if (map()[tablet.id()].is_live() && map()[tablet.id()].members.is_member({node})) continue;
      if (can_be_deleted(tablet.id()))
        return fmt::format("{} still has a replica of tablet {}", world_.name_of({node}), tablet.id());
      world_.waive("replica-deletion");
    }
  }
  return "";
}

bool ClusterInspector::are_replicas_quiescent(TabletId id) const {
  const Tablet* leader = find_leader(id);
  return leader != nullptr && std::ranges::all_of(leader->replica().config().voters, [&](NodeId voter) {
           const Tablet* tablet = find_replica(voter, id);
           return tablet == nullptr ||
                  (world_.is_up(voter) && !find_server(voter)->is_shutting_down() && tablet->is_idle() &&
                   tablet->replica().applied() == leader->replica().applied());
         });
}

std::string ClusterInspector::describe_tablet_divergence(TabletId id) const {
  const Tablet* leader = find_leader(id);
  if (leader == nullptr) return "";
  for (const NodeId voter : leader->replica().config().voters) {
    const Tablet* other = find_replica(voter, id);
    if (other == leader || other == nullptr || other->replica().applied() != leader->replica().applied()) continue;
    std::string difference;
    if (leader->rows() != nullptr) difference = describe_difference(*leader->rows(), *other->rows());
    if (id == master::master_tablet && static_cast<const MasterTablet*>(leader)->map()->version() !=
                                           static_cast<const MasterTablet*>(other)->map()->version())
      difference = "their maps differ";
    if (!difference.empty())
      return fmt::format("tablet {} on {} and {}: {}", id, world_.name_of(leader->replica().self()),
                         world_.name_of(voter), difference);
  }
  return "";
}

std::string ClusterInspector::describe_replica_divergence() const {
  for (TabletId id = 0; id < map().size(); ++id)
    if (std::string divergence = map()[id].is_live() ? describe_tablet_divergence(id) : ""; !divergence.empty())
      return divergence;
  return "";
}

FinalRows ClusterInspector::read_final_rows() const {
  FinalRows result;
  for (const TabletId id : map().get_tablets_in_key_order()) {
    const auto* leader = static_cast<const ProtocolTablet*>(find_leader(id));
    if (leader == nullptr) {
      result.unknown_ranges.push_back(map()[id].range);
      continue;
    }
    for (const Version& version : leader->rows()->get_versions_since(end_of_time))
      result.rows.push_back({version.key, version.row});
    for (const Locks* locks : leader->get_locks())
      for (const Intent& intent : locks->rows)
        if (intent.is_write) result.unknown_ranges.push_back(get_prefix_range(intent.key.str()));
  }
  world_.waive("final-rows", std::ssize(result.unknown_ranges));
  return result;
}

}  // namespace faultline::store
