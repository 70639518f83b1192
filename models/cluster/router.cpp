#include <faultline/models/cluster/router.hpp>
#include <faultline/world/calls.hpp>

namespace faultline::store {

Router::Router(raft::Host& host, master::SharedMap initial_map, Duration leader_timeout)
    : node_(host.node()), host_(host), map_(std::move(initial_map)), leader_timeout_(leader_timeout) {}

Route Router::make_route(TabletId tablet) { return {tablet, node_.id(), host_.now()}; }

void Router::request_map() {
  constexpr Duration min_interval = 5ms;
  if (node_.now() < next_map_request_) return;
  next_map_request_ = node_.now() + min_interval;
  send(master::master_tablet, FetchMap{{}, map_->version()});
}

NodeId Router::pick_leader(TabletId tablet) {
  if (tablet >= map_->size() || map()[tablet].state == master::TabletState::creating) {
    request_map();
    return {};
  }
  const Duration now = node_.now();
  if (const LeaderCacheEntry cached = get_cache_entry(tablet); now - leader_timeout_ >= cached.unanswered_since) {
    skip_replica(tablet, cached.leader);
    if (tablet != master::master_tablet) request_map();
  }
  LeaderCacheEntry& entry = get_cache_entry(tablet);
  entry.unanswered_since = std::min(entry.unanswered_since, now);
  const raft::Group* local = entry.trusts_local_replica ? host_.find(tablet) : nullptr;
  if (local != nullptr && local->replica().leader()) entry.leader = local->replica().leader();
  if (!entry.leader) entry.leader = map()[tablet].members.voters.front();
  return entry.leader;
}

void Router::skip_replica(TabletId tablet, NodeId replica) {
  const raft::Nodes& voters = map()[tablet].members.voters;
  const size_t next = std::ranges::find(voters, replica) - voters.begin() + 1;
  get_cache_entry(tablet) = {voters[next < voters.size() ? next : 0], false};
}

void Router::on_reply(const Route& route) {
  host_.advance_clock(route.sender_time);
  get_cache_entry(route.tablet) = {route.origin};
}

void Router::on_rejection(const Refused& rejection) {
  using enum RejectionReason;
  const auto& [route, reason] = rejection;
  // After a restart the cached map may be older than the rejected request.
  const bool is_in_map = route.tablet < map_->size() && !map()[route.tablet].members.voters.empty();
  if (is_in_map && (reason == not_found || reason == no_leader)) skip_replica(route.tablet, route.origin);
  if (reason == not_found || reason == split) request_map();
}

void Router::update_map(master::SharedMap map) {
  if (map->version() <= map_->version()) return;
  node_.sometimes(true, "a gateway replaces a stale map");
  map_ = std::move(map);
}

}  // namespace faultline::store
