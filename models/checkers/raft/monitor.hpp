#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include <faultline/models/raft/observer.hpp>

namespace faultline {
class World;
}

namespace faultline::raft {

// Checks every group of one world, during the run. Its memory grows with terms, not with entries.
//
//   election-safety        a term has at most one leader
//   leader-append-only     a leader never overwrites its own log
//   log-matching           an entry follows the same entry in every log
//   leader-completeness    a leader holds all that earlier terms committed
//   state-machine-safety   all replicas apply the same entry at an index
//   commit-is-final        when an entry commits, no replica that lacks it could win an election
//   majorities-overlap     nor could one whose majorities might miss those of a configuration just proposed
//   promises-are-kept      a term, vote or committed entry that a voter has acknowledged is never lost
//   leases-are-disjoint    a leader commits and serves only above the hybrid-time leases of earlier leaders
//   reads-are-confirmed    a read index is confirmed only once a majority has answered since the read began
//   safe-time              no command commits at or below a safe time that was returned before it was applied
//   commit-is-durable      when an entry commits, a majority of the voters has synced it
//   recovery-is-exact      a replica restarts from a state that it has written, and loses nothing that it has synced
//   match-index-is-true    a follower has the leader's entry at the match index that the leader records for it
//   matched-log-is-kept    a follower never rejects an append to a prefix that it has acknowledged in that term
//   durability             at the end, some disk holds the last committed entry; see check_durability
//
// The first five are the paper's. The others are lemmas of their proofs and of linearizable reads, and fail
// before a client could observe an anomaly. Those on logs apply only where entries are synced.
class Monitor final : public Observer {
  struct GroupHistory;

  // Identifies the persistent state of a replica.
  struct StateSummary {
    LogId last;
    Term term = 0;
    NodeId vote = no_node;
    Index snapshot_index = 0;
    Index removal_index = 0;
    bool operator==(const StateSummary&) const = default;
  };

 public:
  class HostMonitor;

  // Checks one node's replica of one group, across restarts.
  class ReplicaMonitor final : public ReplicaObserver, public Pooled {
   public:
    ReplicaMonitor(HostMonitor& host, GroupId id);

    void on_recovered(Instrumentation& instrumentation, const Replica& replica) override;
    void on_entry_written(Instrumentation& instrumentation, const Replica& replica, const Entry& entry) override;
    void on_state_written(Instrumentation& instrumentation, const Replica& replica) override;
    void on_transition(Instrumentation& instrumentation, const Replica& replica, Transition transition) override;
    void on_leading(const Replica& replica) override;
    void on_serving(Instrumentation& instrumentation, const Replica& replica, HybridTime now) override;
    void on_lease_extended(Instrumentation& instrumentation, const Replica& replica) override;
    void on_read_begun() override { unconfirmed_reads_.push_back(++monitor_.begun_read_count_); }
    void on_applying(Instrumentation& instrumentation, const Replica& replica, const Entry& entry) override;
    void on_safe_time(Instrumentation& instrumentation, const Replica& replica, HybridTime time) override;
    void on_sent(Instrumentation& instrumentation, const Replica& replica, const AppendReply& reply) override;
    void on_sent(NodeId to, const ControlMessage& message) override;

   private:
    friend Monitor;
    static StateSummary summarize(const Replica& replica);
    void check_own_entry(Instrumentation& instrumentation, const Replica& leader) const;
    void on_committed(Instrumentation& instrumentation, const Replica& replica, const Entry& entry);
    void check_recovered_state(Instrumentation& instrumentation, const StateSummary& recovered);
    void check_commit_is_durable(Instrumentation& instrumentation, LogId committed) const;
    void on_elected(Instrumentation& instrumentation, const Replica& replica);
    void check_read(Instrumentation& instrumentation, const Replica& replica);
    void check_acknowledged_state(Instrumentation& instrumentation, const Replica& replica) const;
    void check_leader_completeness(Instrumentation& instrumentation, const Replica& replica, LogId committed) const;
    void check_quorum_intersection(Instrumentation& instrumentation, const Replica& replica) const;
    void check_match_indexes(Instrumentation& instrumentation, const Replica& leader) const;
    void copy_log_state(const Replica& replica);
    bool can_win_election() const;

    Monitor& monitor_;
    HostMonitor& host_;
    GroupHistory& group_;
    GroupId id_;
    NodeId node_;
    bool is_recovered_ = true;
    StateSummary durable_state_;
    LogId matched_;  // The term of its latest leader, and the highest index that it has acknowledged in that term.
    bool removed_ = false;
    Term term_ = 0;
    LogId last_;
    Config config_;
    HardState sent_hard_state_;
    Index acknowledged_ = 0;
    Term lease_term_ = 0;
    HybridTime lease_ = 0;
    uint64_t read_count_at_last_reply_ = 0;
    PoolVector<uint64_t> unconfirmed_reads_;  // The value of `begun_read_count_` for each.
  };

  // Tracks which writes of one node are durable.
  class HostMonitor final : public HostObserver {
   public:
    HostMonitor(Monitor& monitor, NodeId node, bool syncs) : monitor_(monitor), node_(node), syncs_(syncs) {}

    ReplicaMonitor& get_replica_observer(GroupId group) override;
    void on_recovery_started() override;
    void on_recovery_ended(Instrumentation& instrumentation) override;
    void on_sync_started() override { syncing_count_ = unsynced_writes_.size(); }
    void on_sync_ended() override;

   private:
    friend Monitor;
    struct Write {
      ReplicaMonitor* replica;
      StateSummary state;
    };

    Monitor& monitor_;
    NodeId node_;
    bool syncs_;
    PoolVector<ReplicaMonitor*> replicas_;
    PoolVector<Write> unsynced_writes_;
    size_t syncing_count_ = 0;  // The first writes in `unsynced_writes_` that the running sync covers.
  };

  HostMonitor& get_host_observer(NodeId node, bool syncs) override;

  // Checks `durability` from the disks, including those of nodes that never restart. Call it in World::check_at_end.
  void check_durability(World& world) const;

 private:
  struct LeaderTermRecord {
    Term term;
    LogId inherited;                       // The last entry of its log when it was elected.
    LogId committed;                       // The last entry that was first applied in this term.
    HybridTime serving_time = UINT64_MAX;  // When its leader first applied an entry or served.
  };

  struct GroupHistory {
    // The first record whose term is above `term`, or the end.
    PoolVector<LeaderTermRecord>::iterator find_next_term(Term term);
    const LeaderTermRecord* find_leader_term(Term term) const;
    // True if a log that ends at `last` contains `entry`.
    bool log_contains(LogId last, LogId entry) const {
      if (last.term > entry.term) last = find_inherited_entry(last.term, entry.term);
      return last.term == entry.term && last.index >= entry.index;
    }
    LogId find_inherited_entry(Term leader_term, Term max_term) const;
    Term get_committed_term(Index index) const;

    PoolVector<std::unique_ptr<ReplicaMonitor>> replicas;
    PoolVector<LeaderTermRecord> leader_terms;  // Sorted by term.
    PoolVector<LogId> term_starts;              // The first committed entry of each term.
    Index committed = 1;
    Index last_command = 0;
    HybridTime last_command_time = 0;
    HybridTime safe_time = 0;
  };

  std::unordered_map<GroupId, GroupHistory, std::hash<GroupId>, std::equal_to<>,
                     PoolAllocator<std::pair<const GroupId, GroupHistory>>>
      groups_;
  std::map<NodeId, HostMonitor> hosts_;
  uint64_t begun_read_count_ = 0;
};

}  // namespace faultline::raft
