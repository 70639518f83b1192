#pragma once

#include <faultline/models/raft/group.hpp>
#include <faultline/world/node.hpp>

namespace faultline::raft {

// Exchanges the heartbeats of one Host's idle groups, at a cost that does not depend on their number.
//
// A group is quiescent while every follower has applied all entries of its leader. Its heartbeats then differ only in
// their times, so two nodes agree once on a list of such groups, and each QuiescentHeartbeat stands for a heartbeat to
// all of them. The latest times are kept for each pair of nodes, and copied into a replica when it is next used.
// Leases, safe times and election timeouts therefore behave as they do for an active group.
//
// Any input wakes a replica. So does a missing acknowledgement, before the lease expires, or a missing heartbeat,
// before the election timeout.
class Quiescence {
 public:
  Quiescence(Host& host, Node& node, const Options& options);

  // False if the lease or the election timeout is too short for acknowledgements that take a heartbeat interval.
  bool is_supported() const {
    return options_.lease >= 4 * options_.heartbeat && options_.election_timeout >= 5 * options_.heartbeat;
  }

  bool has_peers() const { return !peers_.empty(); }

  // Call these in each heartbeat interval: `begin_interval`, `try_quiesce` for each polled group, `send_heartbeats`.
  void begin_interval();
  bool try_quiesce(Group& group);
  void send_heartbeats();

  void receive(NodeId from, const QuiescentHeartbeat& heartbeat);
  // Both require a quiescent `group`.
  void update_times(const Group& group);
  void wake(Group& group);
  void wake_leaders();

 private:
  // A heartbeat, or its acknowledgement.
  struct Receipt {
    uint64_t sequence = 0;
    Duration time{};  // Of its arrival.
    LeaseRenewal renewal;
  };

  struct Member {
    Group* group;
    QuiescentGroup entry;
  };

  // The state for one other node. A change to a list touches only the groups that join or leave it.
  struct Peer {
    NodeId node;
    bool has_list_changed = false;
    bool is_ack_pending = false;
    uint64_t received_sequence = 0;

    PoolVector<Member> leaders;         // The groups that this node leads, in the order in which they became quiescent.
    PoolVector<GroupId> woken_leaders;  // They are still to be removed from `leaders`.
    uint64_t sent_version = 0;
    Receipt ack;
    LeaseRenewal min_renewal;  // The other node has granted at least this in all of `leaders`.

    PoolVector<Member> followers;  // The groups that the other node leads.
    uint64_t accepted_version = 0;
    Receipt heartbeat;
    HybridTime safe_time = 0;
    PoolVector<GroupId> refused_groups;  // Of `accepted_version`. Those that have woken are still in `followers`.
  };

  Peer& get_peer(NodeId node);
  static bool is_quiescent_leader(const Group& group) { return group.is_quiescent_ && group.replica_.is_leader(); }
  static bool is_quiescent_follower(const Group& group, NodeId leader) {
    return group.is_quiescent_ && group.replica_.leader() == leader;
  }
  static void remove_woken_leaders(Peer& peer);
  void wake_leaders(Peer& peer);
  void wake_followers(Peer& peer);
  void accept_list(Peer& peer, const QuiescentHeartbeat& heartbeat);
  void accept_ack(Peer& peer, const QuiescentHeartbeat& heartbeat);
  void activate_group(Group& group);

  Host& host_;
  Node& node_;
  const Options& options_;
  uint64_t sequence_;
  uint64_t received_count_ = 1;  // It increases with each heartbeat, so that a replica is updated once after each.
  HybridTime time_ = 0;          // Of the current interval.
  LeaseRenewal renewal_;
  LeaseRenewal previous_renewal_;
  PoolVector<Peer> peers_;
  PrehashedMap<uint32_t> peer_indexes_;  // By node: the index in `peers_`, plus one.
};

}  // namespace faultline::raft
