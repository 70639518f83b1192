#include <faultline/models/checkers/cluster/cluster_checker.hpp>
#include <faultline/models/checkers/cluster/step_probes.hpp>

namespace faultline::store {

ClusterChecker::ClusterChecker(World& world, const Deployment& deployment)
    : world_(world), deployment_(deployment), availability_(world), inspector_(world, deployment, availability_) {
  for (TabletId id = 0; id < deployment.initial_map->size(); ++id)
    add_tablet(id, 0, (*deployment.initial_map)[id].members);
  world.eventually(
      "nothing-left-over", [this] { return !inspector_.has_pending_work(); },
      [this] { return inspector_.describe_pending_work(); });
  world.check_at_end([this] {
    const std::string divergence = inspector_.describe_replica_divergence();
    world_.always(divergence.empty(), "equal-replicas", "{}", divergence);
    check_data_survives();
  });
  world.on_finish([this] { has_run_ended_ = true; });
}

void ClusterChecker::add_tablet(TabletId id, TabletId parent, const raft::Config& members) {
  tablets_.resize(std::max<size_t>(tablets_.size(), id + 1));
  tablets_[id] = {
      .parent = parent, .root = parent != 0 ? tablets_[parent].root : id, .voter_count = members.voters.size()};
  availability_.on_config_applied(id, {members.voters, members.learners, {0, 1}});
}

// Losing a quorum only makes a tablet unavailable. Erasing the disks of all its voters loses its data.
void ClusterChecker::check_data_survives() {
  const auto has_log = [this](NodeId node) {
    return started_nodes_.contains(node) && !world_.log_of<raft::WalRecord>(node, "raft").empty();
  };
  for (const TabletId id : inspector_.map().get_tablets_in_key_order()) {
    if (tablets_[id].served_term == 0 && tablets_[id].parent == 0) continue;
    world_.always(
        inspector_.find_leader(id) != nullptr || std::ranges::any_of(inspector_.map()[id].members.voters, has_log),
        "data-survives", "the disks of all voters of tablet {} were erased", id);
  }
}

void ClusterChecker::on_started(const Server& server) {
  started_nodes_.insert(server.node.id());
  inspector_.set_server(server.node.id(), &server);
}

void ClusterChecker::on_stopping(const Server& server) {
  if (!has_run_ended_) probe_steps_at_crash(world_, inspector_, server);
  inspector_.set_server(server.node.id(), nullptr);
}

// The balancer needs time in proportion to the tablet count, so a bounded number of changes for each is progress.
void ClusterChecker::record_change(TabletId tablet) {
  constexpr int max_change_count = 40;
  last_change_time_ = world_.now();
  if (++tablets_[tablet].change_count <= max_change_count) world_.progress();
}

void ClusterChecker::on_elected(TabletId tablet) {
  record_change(tablet);
  if (tablet == master::master_tablet) probe_steps_at_failover(world_, inspector_);
}

void ClusterChecker::on_request_served(TabletId tablet, raft::Term term) {
  TabletRecord& record = tablets_[tablet];
  world_.always(term >= record.served_term && !record.child_has_served, "one-owner",
                "tablet {} served a request in term {} after {} had", tablet, term,
                record.child_has_served ? "its child" : "a later leader");
  record.served_term = term;
  tablets_[record.parent].child_has_served = true;

  // Later writes, garbage collection and snapshots would hide what a restore has lost before the end of the run.
  if (!record.has_unchecked_restore || !inspector_.are_replicas_quiescent(tablet)) return;
  record.has_unchecked_restore = false;
  const std::string divergence = inspector_.describe_tablet_divergence(tablet);
  world_.always(divergence.empty(), "equal-replicas", "{}", divergence);
}

void ClusterChecker::on_snapshot_created(TabletId tablet, raft::Index index, uint64_t digest) {
  uint64_t& first_digest = state_digests_[hash_pair(tablet, index)];
  if (first_digest == 0) first_digest = digest;
  world_.always(digest == first_digest, "state-is-recovered",
                "the state of tablet {} at log index {} differs from the state that was first saved there", tablet,
                index);
}

void ClusterChecker::on_state_restored(TabletId tablet, raft::Index index, uint64_t digest) {
  on_snapshot_created(tablet, index, digest);
  tablets_[tablet].has_unchecked_restore |= index > 1;
}

void ClusterChecker::on_config_applied(TabletId tablet, const raft::Config& members) {
  TabletRecord& record = tablets_[tablet];
  if (members.id.index <= record.config_index) return;
  record.config_index = members.id.index;
  if (std::exchange(record.voter_count, members.voters.size()) < members.voters.size()) world_.count("replica_moves");
  availability_.on_config_applied(tablet, members);
  record_change(tablet);
  const int replicas = deployment_.options.master.replicas;
  world_.always(std::cmp_greater_equal(members.voters.size(), replicas), "enough-voters",
                "tablet {} has {} voters, but the replication factor is {}", tablet, members.voters.size(), replicas);
}

void ClusterChecker::on_split_applied(TabletId parent, const Split& split) {
  if (split.first_child < tablets_.size() && tablets_[split.first_child].parent != 0) return;
  for (const TabletId child : {split.first_child, split.first_child + 1}) add_tablet(child, parent, split.members);
  const Key& registered_key = inspector_.map()[split.first_child].range.end;
  world_.always(split.key == registered_key, "keys-covered-once", "tablet {} split at {}, but the map divides it at {}",
                parent, split.key.describe(), registered_key.describe());
  world_.count("splits");
  if (tablets_[parent].parent != 0) world_.sometimes(true, "a child splits again");
  if (!split.members.learners.empty() ||
      std::cmp_greater(split.members.voters.size(), deployment_.options.master.replicas))
    world_.sometimes(true, "a split comes during a move");
}

void ClusterChecker::on_map_changed(const master::TabletMap& map) {
  if (map.version() <= map_version_) return;
  map_version_ = map.version();
  inspector_.set_map(map);
  const size_t tablet_count = map.get_tablets_in_key_order().size();
  if (std::exchange(checked_tablet_count_, tablet_count) != tablet_count) check_key_coverage(map);
}

// The range of each initial tablet must be covered exactly by its descendants.
void ClusterChecker::check_key_coverage(const master::TabletMap& map) {
  const master::TabletMap& initial = *deployment_.initial_map;
  const std::vector<TabletId>& live = map.get_tablets_in_key_order();
  auto next = live.begin();
  for (const TabletId id : initial.get_tablets_in_key_order()) {
    Key covered_end = initial[id].range.start;
    while (covered_end < initial[id].range.end && next != live.end() && map[*next].range.start == covered_end)
      covered_end = map[*next++].range.end;
    if (covered_end != initial[id].range.end)
      return world_.always(false, "keys-covered-once", "version {} of the map has a gap or overlap at {}",
                           map.version(), covered_end.describe());
  }
  world_.always(next == live.end(), "keys-covered-once", "version {} of the map has an extra tablet", map.version());
}

}  // namespace faultline::store
