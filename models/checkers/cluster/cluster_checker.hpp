#pragma once

#include <faultline/models/checkers/cluster/inspector.hpp>

namespace faultline::store {

// The invariants of a cluster under any commit protocol:
//
//   one-owner          once a later leader or a child has served a tablet's keys, no earlier one does
//   keys-covered-once  in every version of the map, each table's tablets have no gap and no overlap
//   enough-voters      no configuration change leaves fewer voters than the replication factor
//   nothing-left-over  after faults heal, no intent, status record, split or removed replica remains
//   equal-replicas     all replicas of a tablet hold the same versions then, and once a restored one has caught up
//   state-is-recovered every replica that saves or restores a tablet's state at one log index has the same state
//   data-survives      at the end, some voter of each row tablet that has served a request still has its log
class ClusterChecker final : public ClusterObserver {
 public:
  ClusterChecker(World& world, const Deployment& deployment);

  const ClusterInspector& inspector() const { return inspector_; }
  // When a tablet's configuration or leader last changed.
  Duration get_last_change_time() const { return last_change_time_; }
  // The initial tablet from which `tablet` descends by splits.
  TabletId get_root_tablet(TabletId tablet) const { return tablets_[tablet].root; }

  void on_started(const Server& server) override;
  void on_stopping(const Server& server) override;
  void on_replica_opened(const raft::Replica& replica) override { availability_.on_replica_opened(replica); }
  void on_replica_closed(const raft::Replica& replica) override { availability_.on_replica_closed(replica); }
  void on_elected(TabletId tablet) override;
  void on_report_received(NodeId server) override { inspector_.record_report(server); }
  void on_request_served(TabletId tablet, raft::Term term) override;
  void on_config_applied(TabletId tablet, const raft::Config& members) override;
  void on_split_applied(TabletId parent, const Split& split) override;
  void on_snapshot_created(TabletId tablet, raft::Index index, uint64_t digest) override;
  void on_state_restored(TabletId tablet, raft::Index index, uint64_t digest) override;
  void on_map_changed(const master::TabletMap& map) override;

 private:
  struct TabletRecord {
    TabletId parent = 0;
    TabletId root = 0;
    raft::Term served_term = 0;
    int change_count = 0;  // Of its leader or its configuration.
    bool child_has_served = false;
    bool has_unchecked_restore = false;
    raft::Index config_index = 1;
    size_t voter_count = 0;
  };

  void add_tablet(TabletId id, TabletId parent, const raft::Config& members);
  void record_change(TabletId tablet);
  void check_key_coverage(const master::TabletMap& map);
  void check_data_survives();

  World& world_;
  const Deployment& deployment_;
  checkers::Availability availability_;
  ClusterInspector inspector_;
  std::vector<TabletRecord> tablets_;
  std::set<NodeId> started_nodes_;
  PrehashedMap<uint64_t> state_digests_;  // By the hash of the tablet and the log index.
  uint64_t map_version_ = 0;
  size_t checked_tablet_count_ = 0;
  Duration last_change_time_{};
  bool has_run_ended_ = false;
};

}  // namespace faultline::store
