#include <utility>

#include <faultline/models/cluster/master/balancer.hpp>
#include <faultline/models/cluster/master/master.hpp>
#include <faultline/models/cluster/master/split_policy.hpp>

namespace faultline::master {

Master::Master(const Options& options, Duration now, const PlantedBugs& bugs)
    : options_(options),
      bugs_(bugs),
      elected_at_(now),
      view_{std::vector<ServerView>(options.zones.size())},
      last_report_times_(options.zones.size()),
      omitted_tablets_(options.zones.size()) {}

Decisions Master::process_report(const TabletMap& map, const ServerReport& report, Duration now) {
  Decisions decisions;
  view_.tablets.resize(map.size());
  last_report_times_[report.server.index] = now;
  for (const TabletReport& tablet : report.tablets) {
    end_omission(tablet.tablet);
    view_.tablets[tablet.tablet].last_report_time = now;
    process_tablet_report(map, report.server, tablet, decisions);
  }
  for (const auto& [id, members_version] : report.hosted) {
    if (id < omissions_.size() && omissions_[id].server == report.server) end_omission(id);
    const TabletInfo& tablet = map[id];
    if (tablet.state == TabletState::split_completed && has_elected_leader(map, tablet.first_child) &&
        has_elected_leader(map, tablet.first_child + 1))
      decisions.orders.push_back({report.server, {Action::delete_parent, id}});
    if (tablet.is_live() && members_version < tablet.members.id.index && !tablet.members.is_member(report.server))
      send_to_leader(map, {Action::evict_non_member, id, report.server}, decisions);
  }
  return decisions;
}

bool Master::process_omissions(const TabletMap& map, NodeId server, const Omissions& omissions, Duration now) {
  OmittedTablets& omitted = omitted_tablets_[server.index];
  if (omissions.checksum == 0) omitted = {.epoch = omitted.epoch + 1};
  const bool is_complete = omitted.checksum == omissions.checksum;
  if (is_complete) omitted.confirm_time = now;
  omissions_.resize(view_.tablets.size());
  for (const auto& [id, hash] : omissions.added) {
    // A report that has not taken full effect must be repeated.
    const TabletView& tablet = view_.tablets[id];
    if (!map[id].is_live() || tablet.leader != server || map[id].members.id.index < tablet.report.members.id.index)
      continue;
    omissions_[id] = {server, omitted.epoch, hash};
    omitted.checksum += hash;
  }
  return is_complete;
}

// Returns null unless a server omits `tablet`.
Master::OmittedTablets* Master::find_omitted_tablets(TabletId tablet) {
  if (tablet >= omissions_.size() || !omissions_[tablet].server) return nullptr;
  OmittedTablets& omitted = omitted_tablets_[omissions_[tablet].server.index];
  return omitted.epoch == omissions_[tablet].epoch ? &omitted : nullptr;
}

void Master::end_omission(TabletId tablet) {
  OmittedTablets* omitted = find_omitted_tablets(tablet);
  if (omitted == nullptr) return;
  std::optional<Duration>& last_report_time = view_.tablets[tablet].last_report_time;
  last_report_time = std::max(*last_report_time, omitted->confirm_time);
  omitted->checksum -= std::exchange(omissions_[tablet], {}).hash;
}

void Master::process_tablet_report(const TabletMap& map, NodeId server, const TabletReport& report,
                                   Decisions& decisions) {
  const TabletInfo& known = map[report.tablet];
  if (!known.is_live()) return;
  if (report.has_split) {
    decisions.changes.emplace_back(FinishSplit{report.tablet, report.members});
    return;
  }
  if (report.members.id.index > known.members.id.index)
    decisions.changes.emplace_back(SetMembers{report.tablet, report.members});

  TabletView& tablet = view_.tablets[report.tablet];
  if (report.term < tablet.report.term) return;
  if (tablet.leader != server || tablet.report.shares_files != report.shares_files) is_balanced_ = false;
  tablet.leader = server;
  tablet.report = report;
}

// A child that has had a leader is durable on a majority. A replica that never applied the split receives a snapshot.
bool Master::has_elected_leader(const TabletMap& map, TabletId tablet) const {
  return map[tablet].state == TabletState::split_completed || view_.tablets[tablet].leader;
}

Decisions Master::plan(const TabletMap& map, Duration now) {
  Decisions decisions;
  view_.tablets.resize(map.size());
  if (inherited_tablet_count_ == 0) inherited_tablet_count_ = map.size();
  update_server_views(map, now);
  update_tablet_views(now);
  if (options_.splits.by_size || options_.splits.split_load_threshold != 0)
    for (BeginSplit& split : plan_splits(map, view_, options_.splits)) decisions.changes.emplace_back(std::move(split));

  // The view is incomplete until every server has had time to report.
  const bool may_balance = now >= elected_at_ + options_.balancer.unresponsive_timeout;
  if (is_balanced_ && planned_version_ == map.version()) return decisions;
  // A round that cancels a transfer changes the counts while it runs, so another round must follow.
  const auto awaits_transfer = [](const TabletView& tablet) { return static_cast<bool>(tablet.transferee); };
  const bool had_transfers = std::ranges::any_of(view_.tablets, awaits_transfer);
  std::vector<Order> orders;
  for (const TabletId id : map.get_tablets_in_key_order()) {
    if (map[id].state != TabletState::splitting) continue;
    const TabletId child = map[id].first_child;
    const Key& reported_key = view_.tablets[id].report.size_split_key;
    const bool uses_new_key = child < inherited_tablet_count_ && !reported_key.empty() &&
                              bugs_.is_enabled("split-key-recomputed-after-failover");
    orders.push_back({.action = Action::split,
                      .tablet = id,
                      .split_key = uses_new_key ? reported_key : map[child].range.end,
                      .first_child = child});
  }
  if (may_balance && options_.balancer.moves_replicas) orders.append_range(plan_replica_moves(map, view_, options_));
  if (may_balance && options_.balancer.moves_leaders) orders.append_range(plan_leader_moves(map, view_, options_, now));

  is_balanced_ = may_balance && orders.empty() && !had_transfers;
  planned_version_ = map.version();
  for (Order& order : orders) send_to_leader(map, std::move(order), decisions);
  return decisions;
}

Decisions Master::request_split(const TabletMap& map, TabletId tablet, const Key& key) {
  view_.tablets.resize(map.size());
  if (tablet >= map.size() || map[tablet].state != TabletState::serving) return {};
  const Key at = key.empty() ? view_.tablets[tablet].report.size_split_key : key.to_split_key();
  if (at.empty()) return {};
  return {{BeginSplit{tablet, at}}};
}

void Master::update_server_views(const TabletMap& map, Duration now) {
  for (uint32_t index = 0; index < view_.servers.size(); ++index) {
    const Duration time_since_report = now - last_report_times_[index].value_or(elected_at_);
    const ServerView seen{
        .is_responsive = last_report_times_[index] && time_since_report < options_.balancer.unresponsive_timeout,
        .is_eligible = time_since_report < options_.balancer.dead_after && !map.is_decommissioned({index})};
    if (std::exchange(view_.servers[index], seen) != seen) is_balanced_ = false;
  }
}

void Master::update_tablet_views(Duration now) {
  const Duration report_cutoff_time = now - options_.balancer.unresponsive_timeout;
  for (TabletId id = 0; id < view_.tablets.size(); ++id) {
    TabletView& tablet = view_.tablets[id];
    const OmittedTablets* omitted = find_omitted_tablets(id);
    const bool is_unresponsive = (omitted == nullptr || omitted->confirm_time <= report_cutoff_time) &&
                                 tablet.last_report_time.value_or(elected_at_) <= report_cutoff_time;
    if (std::exchange(tablet.is_unresponsive, is_unresponsive) != is_unresponsive) is_balanced_ = false;
  }
}

void Master::send_to_leader(const TabletMap& map, Order order, Decisions& decisions) const {
  const TabletView& tablet = view_.tablets[order.tablet];
  order.term = tablet.report.term;
  order.members_version = map[order.tablet].members.id.index;
  if (tablet.leader) decisions.orders.push_back({tablet.leader, std::move(order)});
}

}  // namespace faultline::master
