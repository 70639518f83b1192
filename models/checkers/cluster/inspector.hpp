#pragma once

#include <faultline/models/checkers/availability.hpp>
#include <faultline/models/cluster/server.hpp>

namespace faultline::store {

// The committed rows of a cluster, except where permanent faults have left them undetermined.
struct FinalRows {
  // False if `range` overlaps a tablet without a leader, or a key with an unresolved intent.
  bool is_known(const KeyRange& range) const {
    return std::ranges::none_of(unknown_ranges, [&](const KeyRange& unknown) { return unknown.overlaps(range); });
  }
  bool is_known(const Key& key) const { return unknown_ranges.empty() || is_known(get_prefix_range(key.str())); }

  Rows rows;  // In key order.
  std::vector<KeyRange> unknown_ranges;
};

// A checker's view of all running replicas. The `describe_` methods return an empty string if they find nothing; they
// skip, and count as waived, what permanent faults have made impossible.
class ClusterInspector {
 public:
  ClusterInspector(World& world, const Deployment& deployment, const checkers::Availability& availability);

  void set_server(NodeId node, const Server* server);
  void record_report(NodeId server) { last_report_times_[server.index] = world_.now(); }
  void set_map(const master::TabletMap& map) { map_ = &map; }

  // The newest map that any master replica has applied.
  const master::TabletMap& map() const { return *map_; }
  // Returns null if `node` is down or has failed permanently.
  const Server* find_server(NodeId node) const { return world_.is_gone(node) ? nullptr : servers_[node.index]; }
  size_t get_server_count() const { return servers_.size(); }
  // Returns the replica that can serve now, or null.
  const Tablet* find_leader(TabletId id) const;

  // The quorums of all live tablets.
  std::vector<Quorum> get_requirements() const;
  bool all_tablets_have_quorum() const;
  // True if the tablet has a quorum, and so does the master, which its moves and splits need.
  bool can_reconfigure(TabletId id) const { return has_quorum(master::master_tablet) && has_quorum(id); }
  // True if the master and every tablet that can hold a transaction record have a quorum.
  bool can_decide_transactions() const;

  // True if a permanently failed server still reports, as one with a full or stalled disk can. The master then keeps
  // its replicas, and may start moves to it that never finish.
  bool has_undetected_failure() const;
  // False if permanent faults may keep a read of `range` from ever succeeding.
  bool can_serve_reads(const KeyRange& range) const;

  // Describes a replica that is not yet caught up, idle or deleted.
  std::string describe_pending_work() const;
  // Equals !describe_pending_work().empty(). It is faster to poll, since it tries the last pending tablet first.
  bool has_pending_work() const;
  // True if all running voters of tablet `id` are idle, and have applied as much as its leader.
  bool are_replicas_quiescent(TabletId id) const;
  std::string describe_tablet_divergence(TabletId id) const;
  // These three require that no work is pending.
  std::string describe_replica_divergence() const;
  std::string describe_imbalance() const;
  FinalRows read_final_rows() const;

 private:
  bool has_quorum(TabletId id) const { return availability_.is_available(id); }
  const Tablet* find_replica(NodeId node, TabletId id) const;
  std::string describe_or_waive_work(TabletId id, bool all_have_quorum) const;
  std::string describe_tablet_work(TabletId id, bool all_have_quorum) const;
  std::string describe_orphaned_replica() const;

  World& world_;
  const Deployment& deployment_;
  const checkers::Availability& availability_;
  master::SharedMap map_;
  std::vector<const Server*> servers_;
  mutable TabletId last_pending_tablet_ = 0;
  std::vector<std::optional<Duration>> last_report_times_{servers_.size()};
};

}  // namespace faultline::store
