// The checks of raft::Monitor that depend on which writes have been synced.
#include <faultline/models/checkers/raft/monitor.hpp>
#include <faultline/models/raft/wal.hpp>
#include <faultline/world/world.hpp>

namespace faultline::raft {

Monitor::HostMonitor& Monitor::get_host_observer(NodeId node, bool syncs) {
  return hosts_.try_emplace(node, *this, node, syncs).first->second;
}

Monitor::ReplicaMonitor::ReplicaMonitor(HostMonitor& host, GroupId id)
    : monitor_(host.monitor_), host_(host), group_(monitor_.groups_[id]), id_(id), node_(host.node_) {}

Monitor::ReplicaMonitor& Monitor::HostMonitor::get_replica_observer(GroupId group) {
  auto& replicas = monitor_.groups_[group].replicas;
  for (const auto& replica : replicas)
    if (replica->node_ == node_) return *replica;
  return *replicas_.emplace_back(replicas.emplace_back(std::make_unique<ReplicaMonitor>(*this, group)).get());
}

void Monitor::HostMonitor::on_sync_ended() {
  const auto end = unsynced_writes_.begin() + static_cast<ptrdiff_t>(syncing_count_);
  for (auto write = unsynced_writes_.begin(); write != end; ++write) write->replica->durable_state_ = write->state;
  unsynced_writes_.erase(unsynced_writes_.begin(), end);
}

void Monitor::HostMonitor::on_recovery_started() {
  for (ReplicaMonitor* replica : replicas_) replica->is_recovered_ = false;
}

void Monitor::HostMonitor::on_recovery_ended(Instrumentation& instrumentation) {
  for (ReplicaMonitor* replica : replicas_)
    if (!replica->is_recovered_) replica->check_recovered_state(instrumentation, {});
}

// The writes after the one that gave `recovered` are lost. The others stay unsynced, since a kill does not sync them.
void Monitor::ReplicaMonitor::check_recovered_state(Instrumentation& instrumentation, const StateSummary& recovered) {
  is_recovered_ = true;
  auto& writes = host_.unsynced_writes_;
  const auto is_own = [this](const auto& write) { return write.replica == this; };
  const auto is_recovered = [&](const auto& write) { return is_own(write) && write.state == recovered; };
  const auto first_lost = std::find_if(writes.rbegin(), writes.rend(), is_recovered).base();
  instrumentation.always(first_lost != writes.begin() || recovered == durable_state_, "recovery-is-exact",
                         "group {}: a replica restarts with term {}, snapshot index {} and last index {}, which it has "
                         "not written since it synced term {}, snapshot index {} and last index {}",
                         id_, recovered.term, recovered.snapshot_index, recovered.last.index, durable_state_.term,
                         durable_state_.snapshot_index, durable_state_.last.index);
  writes.erase(std::remove_if(first_lost, writes.end(), is_own), writes.end());
}

// A voter may have been removed by a later leader since it acknowledged the entry.
void Monitor::ReplicaMonitor::check_commit_is_durable(Instrumentation& instrumentation, LogId committed) const {
  const size_t durable_count = std::ranges::count_if(group_.replicas, [&](const auto& voter) {
    const StateSummary& state = voter->durable_state_;
    return (group_.log_contains(state.last, committed) || state.removal_index > committed.index) &&
           config_.is_voter(voter->node_);
  });
  instrumentation.always(durable_count >= config_.get_quorum_size(), "commit-is-durable",
                         "group {}: entry {} of term {} is committed, but only {} of {} voters have synced it", id_,
                         committed.index, committed.term, durable_count, config_.voters.size());
}

void Monitor::check_durability(World& world) const {
  const auto is_stored = [](const GroupHistory& group, LogId last, Index removal_index) {
    const bool is_deleted = removal_index == UINT64_MAX;
    return is_deleted || group.log_contains(last, {group.get_committed_term(group.committed), group.committed});
  };
  // If every node has restarted and passed `recovery-is-exact`, its disk holds at least what it is known to have
  // synced.
  const bool have_all_restarted = !world.faults().has_permanent_fault();
  bool has_commit = false;
  std::map<GroupId, Index> missing_indexes;
  for (const auto& [id, group] : groups_) {
    if (group.committed <= 1) continue;
    has_commit = true;
    if (!have_all_restarted || std::ranges::none_of(group.replicas, [&](const auto& replica) {
          return is_stored(group, replica->durable_state_.last, replica->durable_state_.removal_index);
        }))
      missing_indexes[id] = group.committed;
  }
  if (!has_commit) return;
  if (!missing_indexes.empty())
    for (const auto& [node, host] : hosts_)
      for (const auto& [id, state] : replay_wal(world.log_of<WalRecord>(node, wal_name)))
        if (missing_indexes.contains(id) && is_stored(groups_.at(id), state.log.last(), state.removal_index))
          missing_indexes.erase(id);
  world.always(missing_indexes.empty(), "durability", [&] {
    return fmt::format("group {}: committed entry {} is on no disk", missing_indexes.begin()->first,
                       missing_indexes.begin()->second);
  });
}

}  // namespace faultline::raft
