#pragma once

#include <faultline/models/cluster/master/tablet_map.hpp>

// The messages between tablet servers and the master.
namespace faultline::master {

// From a tablet's leader, and from any replica that has applied its split.
struct TabletReport {
  TabletId tablet = 0;
  raft::Term term = 0;
  raft::Config members;  // The committed configuration.
  bool has_split = false;
  bool shares_files = false;  // It has not compacted since the split that created it.
  uint64_t bytes = 0;
  uint32_t statements_per_second = 0;
  Key size_split_key;  // These two are empty if the tablet has no such split key.
  Key load_split_key;
};

struct HostedReplica {
  TabletId tablet = 0;
  raft::Index members_version = 0;
};

struct ServerReport {
  NodeId server;
  PoolVector<HostedReplica> hosted;
  PoolVector<TabletReport> tablets;
};

// Describes the tablets that a server leads and omits from its reports, because they have not changed.
struct Omissions {
  struct Tablet {
    TabletId id = 0;
    uint64_t hash = 0;  // Identifies the last report that includes it.
  };

  uint64_t checksum = 0;     // The sum of the hashes of those that this report omits.
  PoolVector<Tablet> added;  // Those that it includes for the last time.
};

enum class Action : uint8_t {
  add_replica,  // As a learner. The leader promotes it once it has caught up.
  remove_replica,
  transfer_leadership,
  split,
  evict_non_member,  // The leader notifies a server that missed its own removal.
  delete_parent,     // The only action that is sent to every replica, not just to the leader.
};

// A leader ignores an order for another `term` or `members_version`, so delayed and duplicate orders are harmless.
struct Order {
  Action action = Action::add_replica;
  TabletId tablet = 0;
  NodeId server;
  raft::Term term = 0;
  raft::Index members_version = 0;
  Key split_key;
  TabletId first_child = 0;
};

}  // namespace faultline::master
