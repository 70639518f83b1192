#pragma once

#include <set>

#include <faultline/models/raft/quiescence.hpp>
#include <faultline/models/raft/wal.hpp>

namespace faultline::raft {

// `interval` acknowledges entries before they are durable, so a power loss of a majority can lose committed ones.
// Terms, votes and installed snapshots are synced either way.
enum class WalSync : uint8_t { every_round, interval };

struct HostOptions {
  Options raft;
  WalSync wal_sync = WalSync::every_round;
  Duration sync_interval = 1s;
  uint64_t snapshot_rate = uint64_t{256} << 20;  // Bytes per second, shared by all snapshots that one node sends.
  uint32_t wal_slack = 256;                      // Obsolete records that never trigger a rewrite of the WAL.
  Observer* monitor = nullptr;                   // One for the whole world, usually a Monitor.
  // Bytes per second of each node's NetworkInterface, which snapshots share with all messages; 0 is unlimited.
  uint64_t bandwidth = 0;
  // Idle groups become quiescent on a node with at least this many groups. With fewer, that would save little.
  uint32_t min_groups_to_quiesce = 48;
};

// Runs all the Raft groups of one node, with one log, one hybrid clock and one timer. Their heartbeats travel
// together, as one message to each other node. Make it with Node::make, then call start().
class Host {
 public:
  // The group has no machine yet during this call. The new one is restored right after.
  using MachineFactory = std::function<std::unique_ptr<Machine>(Group&)>;

  Host(Node& node, const HostOptions& options, MachineFactory make_machine);

  // Recovers the groups on the disk, and begins to serve.
  void start();

  // Bootstraps this node's replica of group `id`, keeping any vote that it has cast there. Every initial member must
  // pass the same arguments. Commands get times above `time`. Returns null if the replica exists or was removed.
  Group* create(GroupId id, Config config, std::any image, uint64_t bytes = 0, HybridTime time = 0);
  // Erases the replica permanently, after the current step. A membership change needs no call: the leader evicts it.
  void remove(GroupId id);

  // Returns null unless this node has the data of group `id`.
  Group* find(GroupId id) const {
    Group* const* group = groups_by_id_.find(hash_id(id));
    return group && (*group)->machine_ ? *group : nullptr;
  }

  HybridTime now() { return clock_.now(node_.wall_time()); }
  void advance_clock(HybridTime time) { clock_.advance_clock(time); }
  Node& node() const { return node_; }

 private:
  friend Group;
  friend Quiescence;

  struct Heartbeats {
    PoolVector<Append> appends;
  };
  struct HeartbeatReplies {
    PoolVector<AppendReply> replies;
  };

  // A message, or the LogId for Replica::on_durable, that waits until WAL record `record` is durable.
  struct DeferredOutput {
    uint64_t record;
    Group* group;
    NodeId to;
    std::variant<LogId, AppendReply, ControlMessage> content;
  };

  Group& get_or_add_group(GroupId id) {
    Group* const* group = groups_by_id_.find(hash_id(id));
    return group ? **group : add_empty_group(id);
  }
  Group& add_empty_group(GroupId id);
  Group& add_group(GroupId id, DurableState state);
  void serve_messages();
  template <class Message>
  void prefetch_groups(const PoolVector<Message>& batch);
  template <class Message>
  void serve_control();

  template <class Action>
  void step(Group& group, Action action) {
    stepping_ = true;
    group.wake();
    action();
    group.advance();
    stepping_ = false;
    start_sync();
  }

  void schedule_step(Group& group);
  void schedule_deadline(Group& group) {
    const Duration deadline = group.replica_.get_next_deadline();
    if (deadline < next_heartbeat_ && deadline < group.timer_deadline_) add_deadline(group, deadline);
  }
  void add_deadline(Group& group, Duration deadline);
  void set_timer(Duration deadline);
  void on_timer();
  void on_heartbeat_interval();
  void tick(Group& group);
  void send_heartbeats(bool may_quiesce);

  template <class Content>
  void defer_until_durable(Group& group, NodeId to, Content&& content) {
    deferred_outputs_.push_back({group.required_record_, &group, to, std::forward<Content>(content)});
  }
  void start_sync() {
    if (!stepping_ && wal_.needs_sync()) sync_wal();
  }
  void sync_wal();
  void on_synced();
  void compact_wal();

  void transmit(NodeId to, Append&& append);
  void add_to_batch(NodeId to, Append&& heartbeat);
  void transmit(Group& group, NodeId to, const AppendReply& reply);
  void transmit(Group& group, NodeId to, ControlMessage&& message);
  bool has_slow_transfer(GroupId group, NodeId to) const;
  Duration enqueue_transfer(GroupId group, NodeId to, uint64_t bytes);
  Duration get_progress_interval() const { return options_.raft.election_timeout * 5; }
  void report_transfer_progress(uint64_t transfer, Duration delay, Duration elapsed, Duration duration);

  Node& node_;
  HostOptions options_;
  MachineFactory make_machine_;
  HostObserver* observer_ = nullptr;
  HybridClock clock_;
  Wal wal_;
  PoolVector<std::unique_ptr<Group>> groups_;
  PrehashedMap<Group*> groups_by_id_;
  PoolVector<Group*> polled_groups_;  // All that are not quiescent, and those that were not at the last heartbeat.
  Quiescence quiescence_;
  std::map<GroupId, std::string> traced_roles_;

  bool stepping_ = false;
  PoolVector<DeferredOutput> deferred_outputs_;
  PoolVector<DeferredOutput> releasing_outputs_;

  Timer timer_;
  Duration timer_deadline_ = forever;
  std::set<std::pair<Duration, GroupId>, std::less<>, PoolAllocator<std::pair<Duration, GroupId>>> group_deadlines_;
  Duration next_heartbeat_{};
  Duration next_lazy_sync_{};
  Duration transfers_end_time_{};
  struct SlowTransfers {
    uint32_t attempt_count = 0;
    Duration end_time{};  // Of the last.
  };
  std::map<std::pair<GroupId, NodeId>, SlowTransfers> slow_transfers_;  // By group and receiver.

  bool batching_heartbeats_ = false;
  PrehashedMap<Heartbeats> heartbeats_;  // By receiver.
  PoolVector<NodeId> heartbeat_receivers_;
  HeartbeatReplies* reply_batch_ = nullptr;
};

}  // namespace faultline::raft
