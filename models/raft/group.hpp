#pragma once

#include <faultline/models/raft/observer.hpp>

namespace faultline::raft {

class Host;

// The replicated state machine of a group. It exists while its node holds the group's data. Hooks may call any
// method of Group, since none but `on_woken` is called from inside one.
class Machine {
 public:
  virtual ~Machine() = default;

  // Replaces the whole state: at bootstrap, after a restart, and when a snapshot is installed.
  virtual void restore(const Snapshot& snapshot) = 0;
  // Called for every committed entry after the snapshot, in order, no-ops and configurations included.
  virtual void apply(const Entry& entry) = 0;
  // Another node needs a newer image than the last one saved: call Group::save with the applied index.
  virtual void flush() = 0;

  // Called once in a term, when this replica may first propose.
  virtual void on_serving() {}
  // Proposals that were not applied may or may not commit, and unconfirmed reads are dropped.
  virtual void on_leadership_lost() {}
  // The read with id `read_id`, from Group::read_index, may be answered.
  virtual void on_read(uint64_t /*read_id*/) {}
  // Called after every step and heartbeat interval while Group::watch is on, to poll a lease or a safe time.
  virtual void on_progress() {}
  // The group has stopped being quiescent. Unlike other hooks, it may be called inside a method of Group, and must
  // call none.
  virtual void on_woken() {}
  // The size at which a transfer of `snapshot` is timed.
  virtual uint64_t get_transfer_bytes(const Snapshot& snapshot) const { return snapshot.bytes; }
};

// One replica, connected to its node's clock, disk and network. It lives as long as its Host.
class Group final : private Environment, public Pooled {
 public:
  Group(Host& host, GroupId id, DurableState state);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  GroupId id() const { return replica_.group(); }
  // Call this again after each event, since it brings the times of a quiescent replica up to date.
  const Replica& replica() const {
    if (is_quiescent_) [[unlikely]]
      update_quiescent_times();
    return replica_;
  }
  // True if the replica is up to date and idle, so that its heartbeats take no work. See Quiescence.
  bool is_quiescent() const { return is_quiescent_; }
  Machine& machine() const { return *machine_; }

  // See Replica for these.
  template <class Command>
  const Entry* propose(Command command) {
    return replica_.is_serving() ? submit(make_entry(std::move(command))) : nullptr;
  }
  void campaign();
  bool add_learner(NodeId node) { return schedule_step_if(wake().add_learner(node)); }
  bool promote(NodeId learner) { return schedule_step_if(wake().promote(learner)); }
  bool remove_member(NodeId node) { return schedule_step_if(wake().remove_member(node)); }
  bool transfer_to(NodeId voter) { return schedule_step_if(wake().transfer_to(voter)); }
  uint64_t read_index(uint64_t request);
  // Does not sync: after a crash the replica may recover an older image, with the entries after it.
  void save(Index index, std::any image, uint64_t bytes);
  // Unlike replica().safe_time(), this reports the result to the monitor, which then enforces it.
  HybridTime safe_time() const;

  void watch(bool on) {
    if (on) wake();
    watched_ = on;
  }

 private:
  friend Host;
  friend class Quiescence;

  // Ends quiescence. It must precede every input to the replica.
  Replica& wake() {
    if (is_quiescent_) [[unlikely]]
      end_quiescence();
    return replica_;
  }
  void end_quiescence();
  void update_quiescent_times() const;

  const Entry* submit(UnstampedEntry entry);
  bool schedule_step_if(bool condition);
  // Applies committed entries and calls the machine's hooks.
  void advance();
  void apply_role_changes();
  void advance_leader();
  void schedule_durable_step();
  void restore_machine();
  void apply_through_term(Term term);
  void start_snapshot_transfers();
  void trace_role();

  Duration now() override;
  HybridTime get_hybrid_time() override;
  void advance_clock(HybridTime time) override;
  Duration draw_election_timeout(Duration min, Duration max) override;
  void write(Record&& record) override;
  void write_entry(const EntryRef& entry) override;
  void send(NodeId to, Append&& append) override;
  void send(NodeId to, const AppendReply& reply) override;
  void send(NodeId to, ControlMessage&& message) override;
  void request_snapshot_transfer(NodeId to) override { pending_snapshot_targets_.push_back(to); }
  void on_transition(Transition transition) override;

  Host& host_;
  ReplicaObserver* observer_;
  std::unique_ptr<Machine> machine_;
  uint64_t required_record_ = 0;  // The WAL record that must be durable before this replica replies or votes.
  Term leader_term_ = 0;          // The term in which the machine may assume leadership, or 0.
  bool has_reported_serving_ = false;
  bool watched_ = false;
  bool saving_ = false;
  bool needs_restore_ = false;  // A snapshot was installed, and the machine has not restored it yet.
  bool pending_removal_ = false;
  bool is_quiescent_ = false;
  bool is_polled_ = true;  // It is in Host::polled_groups_.
  Duration timer_deadline_ = forever;
  uint64_t reported_read_count_ = 0;
  PoolVector<NodeId> pending_snapshot_targets_;
  Index idle_index_ = 0;                // The last index, if the leader had applied it at the previous heartbeat.
  uint64_t quiescent_version_ = 0;      // On a leader, the first QuiescentHeartbeat::version that lists it.
  mutable uint64_t updated_count_ = 0;  // Quiescence::received_count_ when the times were last updated.
  mutable Replica replica_;
};

}  // namespace faultline::raft
