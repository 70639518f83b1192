#include <faultline/models/cluster/membership.hpp>
#include <faultline/models/cluster/server.hpp>

namespace faultline::store {

Tablet::Tablet(Server& server, raft::Group& group)
    : server_(server), node_(server.node), router_(server.router), group_(group) {
  server_.observer.on_replica_opened(replica());
  enable_ticks();
}

Tablet::~Tablet() { server_.observer.on_replica_closed(replica()); }

bool Tablet::can_serve() const {
  return replica().has_lease() && !is_sealed_ && !server_.is_shutting_down() && !has_split();
}

void Tablet::start_ticks() {
  server_.ticking_tablets.push_back(*this);
  server_.reporter.include_tablet(*this);
}

void Tablet::on_woken() { server_.reporter.include_tablet(*this); }

void Tablet::apply(const raft::Entry& entry) {
  enable_ticks();
  if (const auto* members = entry.as<raft::Config>()) {
    server_.observer.on_config_applied(id(), *members);
    if (replica().is_leader()) server_.reporter.schedule_report(id());
  }
  apply_entry(entry);
}

uint64_t Tablet::get_transfer_bytes(const raft::Snapshot& snapshot) const {
  return snapshot.bytes + (rows() != nullptr ? server_.options.cold_tablet_bytes : 0);
}

void Tablet::on_serving() {
  server_.observer.on_elected(id());
  on_leader_ready();
}

bool Tablet::tick() {
  on_tick();
  const raft::Config& members = replica().config();
  if (members.learners.empty()) return has_background_work();
  raft::Nodes target_voters = members.voters;
  target_voters.insert(target_voters.end(), members.learners.begin(), members.learners.end());
  if (can_serve()) move_toward(target_voters);
  return true;
}

void Tablet::move_toward(const raft::Nodes& target_voters) {
  const MoveStep step = advance_move(group_, target_voters);
  if (step == MoveStep::added_learner) node_.point("move-adding");
  if (step == MoveStep::promoted_learner) node_.point("move-promoting");
  if (step == MoveStep::removed_member) node_.point("move-removing");
}

void Tablet::buggify_leadership_transfer() {
  if (!node_.buggify("transfer-leadership-at-read", 0.03)) return;
  const raft::Nodes& voters = replica().config().voters;
  group_.transfer_to(voters[(std::ranges::find(voters, node_.id()) - voters.begin() + 1) % voters.size()]);
}

void Tablet::execute_order(const master::Order& order) {
  using master::Action;
  if (order.action == Action::delete_parent) {
    node_.point("split-deleting-parent");
    if (!has_split()) node_.sometimes(true, "a parent is deleted before it applied its split");
    return server_.host.remove(id());
  }
  const raft::Config& members = replica().config();
  if (!can_serve() || order.term != replica().term() || order.members_version != members.id.index) return;
  if (replica().has_pending_config()) return;
  if (order.action == Action::add_replica || order.action == Action::remove_replica) {
    raft::Nodes target_voters = members.voters;
    target_voters.erase(std::ranges::remove(target_voters, order.server).begin(), target_voters.end());
    if (order.action == Action::add_replica) target_voters.push_back(order.server);
    move_toward(target_voters);
  }
  if (order.action == Action::transfer_leadership && group_.transfer_to(order.server)) node_.count("leader_moves");
  if (order.action == Action::evict_non_member && !members.is_member(order.server))
    node_.send(order.server, raft::Evict{id(), members.id});
  if (order.action == Action::split) propose_split(order);
}

bool Tablet::append_report(master::ServerReport& report) {
  if (id() == master::master_tablet) return false;
  const raft::Replica& own = replica();
  report.hosted.push_back({id(), own.config().id.index});
  const bool is_idle = group_.is_quiescent() && !IntrusiveListHook<Ticking>::is_linked() && !has_split();
  if (!own.is_serving() && !has_split()) return is_idle;
  master::TabletReport& entry =
      report.tablets.emplace_back(id(), own.term(), own.get_config_at(own.applied()), has_split());
  fill_report(entry);
  return is_idle && entry.statements_per_second == 0 && entry.load_split_key.empty();
}

}  // namespace faultline::store
