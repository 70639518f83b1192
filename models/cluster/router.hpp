#pragma once

#include <faultline/models/cluster/messages.hpp>
#include <faultline/models/raft/host.hpp>
#include <faultline/world/node.hpp>

namespace faultline::store {

// Caches the master's tablet map and each tablet's leader, and corrects both after rejections and timeouts.
// It sends each message once; RpcCall retries.
class Router {
 public:
  // After `leader_timeout` without a reply from a tablet, its next request goes to another replica.
  Router(raft::Host& host, master::SharedMap initial_map, Duration leader_timeout);

  // The map may be stale. The reference is valid until the caller blocks.
  const master::TabletMap& map() const { return *map_; }

  // Fills in `message.route`, and sends `message` to the presumed leader of `tablet`.
  template <class Message>
  void send(TabletId tablet, Message&& message) {
    if (const NodeId leader = pick_leader(tablet)) reply(leader, tablet, std::forward<Message>(message));
  }

  // Fills in `message.route` for `tablet`, and sends `message` to the node `to`.
  template <class Message>
  void reply(NodeId to, TabletId tablet, Message&& message) {
    std::conditional_t<std::is_reference_v<Message>, std::remove_cvref_t<Message>, Message&&> routed =
        std::forward<Message>(message);
    routed.route = make_route(tablet);
    node_.send(to, std::move(routed));
  }

  void on_reply(const Route& route);
  void on_rejection(const Refused& rejection);
  void update_map(master::SharedMap map);

 private:
  struct LeaderCacheEntry {
    NodeId leader;
    bool trusts_local_replica = true;
    Duration unanswered_since = forever;
  };

  void request_map();
  NodeId pick_leader(TabletId tablet);
  Route make_route(TabletId tablet);
  LeaderCacheEntry& get_cache_entry(TabletId tablet) { return leader_cache_[hash_id(tablet)]; }
  void skip_replica(TabletId tablet, NodeId replica);

  Node& node_;
  raft::Host& host_;
  master::SharedMap map_;
  Duration leader_timeout_;
  Duration next_map_request_{};
  PrehashedMap<LeaderCacheEntry> leader_cache_;
};

}  // namespace faultline::store
