#pragma once

#include <optional>
#include <vector>

#include <faultline/models/raft/environment.hpp>
#include <faultline/models/raft/options.hpp>

namespace faultline::raft {

enum class Role : uint8_t { follower, pre_candidate, candidate, leader };

// One node's replica of one Raft group: a state machine without I/O, threads or timers. Its driver feeds it messages
// and ticks, and after each of them applies what has been committed.
//
// A replica without data is either uninitialized or removed. An uninitialized one may vote, since other nodes may have
// bootstrapped the group first.
class Replica {
 public:
  // `options` and `environment` must outlive the replica.
  Replica(GroupId group, NodeId self, const Options& options, Environment& environment, DurableState state = {});

  // Initializes the replica from `snapshot`. Returns false, and does nothing, if it has data or was removed.
  bool bootstrap(SnapshotRef snapshot);

  void receive(NodeId from, const Append& append);
  void receive(NodeId from, const AppendReply& reply);
  void receive(NodeId from, const ControlMessage& message);

  // Call once in every heartbeat interval.
  void heartbeat();
  // Call at or after get_next_deadline(); earlier calls have no effect.
  void tick();
  Duration get_next_deadline() const {
    if (!is_leader()) return election_deadline_;
    if (transfer_) return transfer_->deadline;
    return old_leases_expired_ ? forever : get_old_lease_deadline();
  }

  // The heartbeats of a quiescent group change only times, so its driver may exchange them for many groups at once, and
  // report only the latest before it next uses the replica.

  // True on a leader that has no work, and whose followers have all entries and have granted `min_hybrid_lease`.
  bool can_quiesce(HybridTime min_hybrid_lease) const;
  // True on a follower of `leader` whose last entry is `last`, is of the current term, and has been applied.
  bool is_up_to_date(NodeId leader, LogId last) const;
  void record_quiescent_heartbeat(Duration receive_time, HybridTime safe_time, const LeaseRenewal& renewal);
  void record_quiescent_reply(NodeId from, Duration receive_time, const LeaseRenewal& renewal);
  // The leases that a leader requests with an append at `time`.
  static LeaseRenewal make_lease_renewal(const Options& options, Duration now, HybridTime time) {
    // The leader counts from sending and followers from receipt. The margin covers clocks that drift 0.2% apart.
    if (options.lease == 0ns) return {};
    return {now + options.lease - options.lease / 500, time + to_hybrid_time(options.lease)};
  }

  // Reports that the log is durable up to entry `last`.
  void on_durable(LogId last);

  // Assigns the index, term and time of `entry` and replicates it. Returns null unless is_serving().
  const Entry* propose(UnstampedEntry entry);

  // The next committed entry, or null. Call mark_applied() once it has taken effect.
  const Entry* get_next_unapplied() const { return applied_ < commit_ ? log().at(applied_ + 1).get() : nullptr; }
  void mark_applied() { ++applied_; }

  // Stores `image`, which reflects at least the entries up to `index`, and compacts the log. `index` must be applied or
  // being applied; one below that of the last snapshot counts as that.
  void save(Index index, std::any image, uint64_t bytes);

  SnapshotRef begin_snapshot_transfer(NodeId to);
  void finish_snapshot_transfer(NodeId to, SnapshotRef snapshot);

  // Starts an election without waiting for a timeout.
  void campaign();

  // Ends the leadership, if the other voters form a quorum. For a node whose disk has stalled.
  void step_down();

  // Each returns whether the change has started. That requires a serving leader, no pending configuration, and a
  // quorum of the new voters whose logs match and who have replied within an election timeout.
  bool add_learner(NodeId node);
  bool promote(NodeId learner);     // `learner` must have caught up.
  bool remove_member(NodeId node);  // `node` must not be the leader.
  bool transfer_to(NodeId voter);   // `voter` must be active, with a matching log.

  // Erases the data and leaves a tombstone.
  void erase(Index removal_index);

  // Starts a ReadIndex request and returns its read id, or 0 unless is_serving(). Read ids increase by one. The state
  // machine may answer once get_confirmed_read_count() reaches the id. A change of role drops unconfirmed reads.
  // `request` identifies the client's request, and is the same for its retries.
  uint64_t read_index(uint64_t request);
  uint64_t get_confirmed_read_count() const { return confirmed_reads_; }
  size_t get_unconfirmed_read_count() const { return read_tokens_.size(); }

  // True on a leader that has applied its first entry, once older leases have expired, unless a transfer is pending.
  bool is_serving() const { return old_leases_expired_ && !transfer_ && applied_ >= min_applied_to_serve_; }
  // True if no other replica can be serving, so that local reads are linearizable.
  bool has_lease() const {
    return is_serving() && (environment_.now() < own_leases_.until || config().get_quorum_size() == 1);
  }
  // No later leader assigns a command a time at or below the result.
  HybridTime hybrid_lease() const {
    // Before a commit in its own term, entries that this leader has never seen may yet be committed.
    if (!has_committed_in_term() && !has_bug("safe-time-before-term-commit")) return 0;
    const bool is_sole_voter = config().get_quorum_size() == 1 && is_leader() && options_.lease > 0ns;
    return is_sole_voter ? UINT64_MAX : own_leases_.hybrid;
  }
  // Every command that will ever commit at or below the result has been applied here. Valid in every role.
  HybridTime safe_time() const;

  // On a leader, the index up to which it believes that the log of `member` matches its own. Otherwise 0.
  Index get_match_index(NodeId member) const;

  GroupId group() const { return group_; }
  NodeId self() const { return self_; }
  Role role() const { return role_; }
  bool is_leader() const { return role_ == Role::leader; }
  NodeId leader() const { return leader_; }  // or `no_node`
  Term term() const { return state_.hard_state.term; }
  Index commit() const { return commit_; }
  Index applied() const { return applied_; }
  Index last_index() const { return log().last().index; }
  bool has_data() const { return state_.snapshot != nullptr; }
  const Log& log() const { return state_.log; }
  const DurableState& state() const { return state_; }
  const Config& config() const { return log().config(); }
  const Config& get_config_at(Index index) const { return log().get_config_at(index); }
  bool has_pending_config() const { return config().id.index > commit_; }

 private:
  enum class ProgressState : uint8_t { probe, probe_sent, replicate, snapshot };

  // A leader's view of another member.
  struct Progress {
    NodeId node = no_node;
    bool is_voter = false;
    bool catching_up = false;  // From the start of a snapshot transfer until `match` reaches the commit index.
    ProgressState state = ProgressState::probe;
    Index next = 0;
    Index match = 0;
    Duration last_reply_time{};
    Duration lease{};
    HybridTime hybrid_lease = 0;
    uint64_t acked_read_id = 0;
  };

  struct Leases {
    Duration until{};
    HybridTime hybrid = 0;
    void extend(Leases other) { *this = {std::max(until, other.until), std::max(hybrid, other.hybrid)}; }
  };

  struct Transfer {
    NodeId to;
    Duration deadline;
  };

  // replica.cpp
  bool has_bug(Label name) const { return options_.planted_bugs->is_enabled(name); }
  void persist(Record record);
  void persist_entry(const EntryRef& entry);
  Duration get_old_lease_deadline() const;
  void restore_snapshot(SnapshotRef snapshot);
  void become_follower(Term term, NodeId leader);

  // election.cpp
  void draw_election_deadline();
  void start_campaign(Campaign campaign);
  void count_vote(NodeId voter);
  void become_leader();
  bool is_leader_recently_active() const;
  void handle(NodeId from, const RequestVote& request);
  void handle(NodeId from, const Vote& vote);
  void handle(NodeId from, const TimeoutNow& order);
  void continue_transfer();

  // leader.cpp
  Progress* find_progress(NodeId node) {
    for (Progress& peer : peers_)
      if (peer.node == node) return &peer;
    return nullptr;
  }
  bool is_recently_active(const Progress& peer) const {
    return environment_.now() - peer.last_reply_time <= options_.election_timeout;
  }
  bool is_replicating(const Progress& peer) const {
    return peer.state == ProgressState::replicate && is_recently_active(peer);
  }
  const Entry* append(UnstampedEntry entry);
  Append make_append();
  void send_append(Progress& peer, Append&& message, Index entry_count);
  void replicate(Progress& peer) {
    if (peer.next <= last_index()) send_entries(peer);
  }
  void send_entries(Progress& peer);
  void broadcast_heartbeat();
  void on_match(Progress& peer, Index index);
  void on_mismatch(Progress& peer, const AppendReply& reply);
  void schedule_snapshot_transfer(Progress& peer);
  void advance_commit();
  bool has_committed_in_term() const { return commit_ >= term_start_; }

  // The greatest value of `field` that a quorum has reached, where `own` is this replica's value.
  template <class Value>
  [[gnu::always_inline]] Value get_quorum_value(Value Progress::* field, Value own) const {
    if (peers_.size() != 2 || !peers_[0].is_voter || !peers_[1].is_voter || config().get_quorum_size() != 2)
      return select_quorum_value(field, own);
    const auto [low, high] = std::minmax(peers_[0].*field, peers_[1].*field);
    return std::max(low, std::min(high, own));
  }
  template <class Value>
  [[gnu::noinline]] Value select_quorum_value(Value Progress::* field, Value own) const;

  // follower.cpp
  bool accept_leader(NodeId from, Term leader_term);
  Index store_entries(const Append& append);
  void truncate_and_append(const EntryRef& entry);
  void handle(NodeId from, const InstallSnapshot& install);

  // membership.cpp
  bool may_change_config() const { return old_leases_expired_ && !transfer_ && !has_pending_config(); }
  bool is_majority_replicating(const Config& next) const;
  bool change_config(Config next);
  void sync_progress_with_config();
  void evict_if_non_member(NodeId node);
  void handle(NodeId from, const Evict& order);

  // reads.cpp
  void renew_leases(Progress& peer, const LeaseRenewal& renewal);
  void update_old_leases_expired();
  // A deposed leader's lease still binds its successor, so it counts until that successor is heard from.
  HybridTime get_committed_safe_time(HybridTime now) const {
    HybridTime bound = std::min(hybrid_lease(), now);
    if (commit_ < last_index()) bound = std::min(bound, log().at(commit_ + 1)->time - 1);
    return std::max(bound, propagated_safe_time_);
  }
  void on_read_ack(Progress& peer, uint64_t token);
  void confirm_reads();

  GroupId group_;
  NodeId self_;
  const Options& options_;
  Environment& environment_;
  DurableState state_;
  Index commit_ = 0;
  Index applied_ = 0;

  Role role_ = Role::follower;
  NodeId leader_ = no_node;
  Duration last_leader_contact_time_{};
  Duration randomized_election_timeout_{};
  Duration election_deadline_ = forever;
  uint32_t failed_election_count_ = 0;
  bool inherits_leases_ = true;  // False if the last leader released its leases for this candidate.
  Nodes votes_;

  Leases old_leader_leases_;  // The latest that any earlier leader may hold.
  Leases own_leases_;
  HybridTime propagated_safe_time_ = 0;

  bool old_leases_expired_ = false;  // True only on a leader.
  Index term_start_ = 0;
  Index min_applied_to_serve_ = 0;
  Index durable_index_ = 0;
  Duration election_time_{};
  boost::container::small_vector<Progress, 2> peers_;
  std::vector<Progress> previous_peers_;  // Empty unless stale-progress-after-rollback is planted.
  std::optional<Transfer> transfer_;
  uint64_t confirmed_reads_ = 0;
  std::vector<uint64_t> read_tokens_;  // Of the reads after `confirmed_reads_`.
};

template <class Value>
Value Replica::select_quorum_value(Value Progress::* field, Value own) const {
  const size_t needed = config().get_quorum_size();
  const auto reached_by_majority = [&](Value value) {
    size_t count = own >= value ? 1 : 0;
    for (const Progress& peer : peers_) count += peer.is_voter && peer.*field >= value ? 1 : 0;
    return count >= needed;
  };
  Value best = reached_by_majority(own) ? own : Value{};
  for (const Progress& peer : peers_)
    if (peer.*field > best && reached_by_majority(peer.*field)) best = peer.*field;
  return best;
}

}  // namespace faultline::raft
