#include <faultline/models/cluster/master_tablet.hpp>
#include <faultline/models/cluster/server.hpp>

namespace faultline::store {

Server::Server(Node& own_node, const Deployment& deployment)
    : node(own_node),
      options(deployment.options),
      observer(*deployment.observer),
      reporter(*this),
      host(node, options.raft, [this](raft::Group& group) { return make_tablet(group); }),
      router(host, deployment.initial_map, options.tick * 4 / 5),
      rpc(node, router, options),
      deployment_(deployment),
      last_sequence_number_(uint64_t{node.incarnation()} << 40),
      service_(deployment.make_service(*this)) {}

Server::~Server() { observer.on_stopping(*this); }

void Server::start() {
  observer.on_started(*this);
  serve<MasterTablet, FetchMap, Report, IncrementalReport, RequestSplit, RequestDecommission>();
  node.serve([this](const master::Order& order) {
    if (Tablet* tablet = find(order.tablet)) tablet->execute_order(order);
  });
  rpc.serve_replies<RequestFullReport>(
      [this](const RequestFullReport& /*request*/) { reporter.include_all_tablets(); });
  host.start();
  node.after(node.random_duration("tick-phase", 0ns, options.tick),
             [this] { node.every(options.tick, [this] { tick(); }); });
  if (node.id().index >= options.master.zones.size()) return;
  reporter.start();
  bootstrap_tablets();
}

std::unique_ptr<raft::Machine> Server::make_tablet(raft::Group& group) {
  const master::TabletMap& map = *deployment_.initial_map;
  const auto kind = group.id() < map.size() ? map[group.id()].kind : master::TabletKind::rows;
  std::unique_ptr<Tablet> tablet = kind == master::TabletKind::master ? std::make_unique<MasterTablet>(*this, group)
                                                                      : service_->make_tablet(group, kind);
  tablets_.push_back(*tablet);
  return tablet;
}

// Runs at every boot, since a crash may have undone it. Host::create skips a replica that was ever on this disk.
void Server::bootstrap_tablets() {
  const master::TabletMap& map = *deployment_.initial_map;
  for (const TabletId id : deployment_.initial_replicas[node.id().index]) {
    if (host.find(id) != nullptr) continue;
    const raft::Config& members = map[id].members;
    const auto* files = std::any_cast<TabletFiles>(&deployment_.initial_images[id]);
    const uint64_t bytes = files != nullptr ? VersionedRows(files->rows).get_flushed_bytes() : 0;
    raft::Group* group = host.create(id, members, deployment_.initial_images[id], bytes);
    if (group != nullptr && members.voters.front() == node.id()) group->campaign();
  }
}

NodeId Server::redirect_or_reject(const Tablet* tablet, const Route& route, NodeId sender) {
  RejectionReason reason = RejectionReason::no_leader;
  if (tablet == nullptr)
    reason = RejectionReason::not_found;
  else if (tablet->has_split())
    reason = RejectionReason::split;
  else if (tablet->replica().is_leader())
    reason = RejectionReason::not_ready;
  else if (sender == route.origin && tablet->replica().leader())  // At most one hop, to prevent forwarding loops.
    return tablet->replica().leader();
  router.reply(route.origin, route.tablet, Refused{{}, reason});
  return {};
}

void Server::tick() {
  service_->on_tick();
  for (auto tablet = ticking_tablets.begin(); tablet != ticking_tablets.end();)
    tablet = tablet->tick() ? std::next(tablet) : ticking_tablets.erase(tablet);
  if (!is_shutting_down_ && !tablets_.empty() && node.buggify("orderly-restart", 0.01)) restart_gracefully();
}

// As in a rolling upgrade: waits for a grace period, flushes every tablet and exits.
void Server::restart_gracefully() {
  is_shutting_down_ = true;
  node.after(node.random_duration("closing-time", 0ns, 6 * options.tick), [this] {
    for (Tablet& tablet : tablets_) tablet.flush();
    node.sometimes(true, "a server restarts in an orderly way");
    node.exit(options.tick);
  });
}

}  // namespace faultline::store
