#include <faultline/models/cluster/master_tablet.hpp>
#include <faultline/models/cluster/server.hpp>

namespace faultline::store {
namespace {

struct ChangeMap {
  std::vector<master::MapChange> changes;
};

}  // namespace

void MasterTablet::restore(const raft::Snapshot& snapshot) {
  map_ = snapshot.state<master::SharedMap>();
  applied_index_ = saved_index_ = snapshot.last.index;
}

void MasterTablet::flush() { group_.save(saved_index_ = applied_index_, map_, 0); }

void MasterTablet::apply_entry(const raft::Entry& entry) {
  applied_index_ = entry.index;
  if (const auto* logged = entry.as<ChangeMap>()) {
    // Gateways and snapshots share the old map.
    const boost::intrusive_ptr<master::TabletMap> next(new master::TabletMap(*map_));
    map_ = next;
    for (const master::MapChange& change : logged->changes) {
      const bool changed = std::visit([&](const auto& held) { return next->apply(held); }, change);
      if (!changed || !replica().is_leader()) continue;
      server_.observer.on_map_changed(*map_);
      if (std::holds_alternative<master::BeginSplit>(change)) node_.point("split-registered");
      if (std::holds_alternative<master::FinishSplit>(change)) node_.point("split-finished");
    }
    server_.observer.on_map_changed(*map_);
  }
  if (applied_index_ >= saved_index_ + server_.options.storage.flush_interval_entries) flush();
}

void MasterTablet::on_leader_ready() { leader_.emplace(server_.options.master, node_.now(), node_.get_planted_bugs()); }

void MasterTablet::on_tick() {
  // A plan made before earlier changes are in the map could exceed the limits on splits and moves.
  if (!can_serve() || node_.now() < next_plan_ || applied_index_ < replica().last_index()) return;
  next_plan_ = node_.now() + server_.options.tick * 3 / 2;
  execute(leader_->plan(*map_, node_.now()));
}

void MasterTablet::handle(const FetchMap& fetch) {
  if (fetch.known_version < map_->version()) return reply(fetch.route.origin, NewMap{{}, map_});
  reply(fetch.route.origin, Noted{});
}

void MasterTablet::handle(const Report& report) {
  server_.observer.on_report_received(report.report.server);
  execute(leader_->process_report(*map_, report.report, node_.now()));
  reply(report.route.origin, Noted{});
}

void MasterTablet::handle(const IncrementalReport& report) {
  server_.observer.on_report_received(report.report.server);
  master::Decisions decisions = leader_->process_report(*map_, report.report, node_.now());
  const bool is_view_complete = leader_->process_omissions(*map_, report.report.server, report.omissions, node_.now());
  execute(std::move(decisions));
  if (is_view_complete) return reply(report.route.origin, Noted{});
  reply(report.route.origin, RequestFullReport{});
}

void MasterTablet::handle(const RequestSplit& request) {
  execute(leader_->request_split(*map_, request.tablet, request.key));
  reply(request.route.origin, NewMap{{}, map_});
}

void MasterTablet::handle(const RequestDecommission& request) {
  if (!map_->is_decommissioned(request.server)) execute({{master::Decommission{request.server}}});
  reply(request.route.origin, NewMap{{}, map_});
}

void MasterTablet::execute(master::Decisions decisions) {
  if (!decisions.changes.empty()) group_.propose(ChangeMap{std::move(decisions.changes)});
  for (auto& [to, order] : decisions.orders) {
    const bool is_move = order.action == master::Action::add_replica || order.action == master::Action::remove_replica;
    node_.send(to, std::move(order));
    if (is_move) node_.point("move-ordered");
  }
}

}  // namespace faultline::store
