#include <faultline/models/cluster/server.hpp>

namespace faultline::store {

Reporter::Reporter(Server& server) : server_(server), timer_(server.node, [this] { send_report(); }) {}

void Reporter::start() {
  next_periodic_report_ = server_.node.now() + server_.options.tick;
  timer_.start(server_.options.tick);
}

void Reporter::schedule_report(TabletId changed) {
  if (!timer_.running()) return;
  changed_tablets_.push_back(changed);
  timer_.start(0ns);
}

void Reporter::add_tablet(Tablet& tablet) {
  included_tablets_.push_back(tablet);
  if (uint64_t* hash = omission_hashes_.find(hash_id(tablet.id()))) omitted_checksum_ -= std::exchange(*hash, 0);
}

void Reporter::include_all_tablets() {
  for (Tablet& tablet : server_.tablets()) include_tablet(tablet);
}

void Reporter::send_report() {
  Node& node = server_.node;
  if (node.now() >= next_periodic_report_) return send_periodic_report();
  master::ServerReport report{node.id()};
  for (const TabletId id : std::exchange(changed_tablets_, {}))
    if (Tablet* tablet = server_.find(id)) tablet->append_report(report);
  timer_.start(next_periodic_report_ - node.now());
  server_.router.send(master::master_tablet, Report{{}, std::move(report)});
}

void Reporter::send_periodic_report() {
  Node& node = server_.node;
  master::ServerReport report{node.id()};
  master::Omissions omissions{.checksum = omitted_checksum_};
  for (auto tablet = included_tablets_.begin(); tablet != included_tablets_.end();) {
    const size_t leader_count = report.tablets.size();
    if (!tablet->append_report(report)) {
      ++tablet;
      continue;
    }
    if (report.tablets.size() > leader_count) {
      const uint64_t hash = hash_pair(server_.next_sequence_number(), node.id().index);
      omissions.added.push_back({tablet->id(), hash});
      omitted_checksum_ += omission_hashes_[hash_id(tablet->id())] = hash;
      has_omitted_ = true;
    }
    tablet = included_tablets_.erase(tablet);
  }
  changed_tablets_.clear();
  next_periodic_report_ = node.now() + 2 * server_.options.tick;
  timer_.start(2 * server_.options.tick);
  if (has_omitted_)
    server_.router.send(master::master_tablet, IncrementalReport{{}, std::move(report), std::move(omissions)});
  else
    server_.router.send(master::master_tablet, Report{{}, std::move(report)});
}

}  // namespace faultline::store
