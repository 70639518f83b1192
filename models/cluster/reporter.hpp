#pragma once

#include <faultline/models/cluster/options.hpp>
#include <faultline/models/cluster/tablet.hpp>

namespace faultline::store {

// Reports a server's replicas to the master every second tick. An idle replica of a quiescent group is reported once
// more and then omitted. A checksum over the omitted leaders lets the master detect that it has missed a report.
class Reporter {
 public:
  explicit Reporter(Server& server);

  // Until this is called, nothing is reported.
  void start();
  // Reports the tablet `changed` ahead of the next periodic report.
  void schedule_report(TabletId changed);
  // Includes `tablet` in the periodic reports from now on.
  void include_tablet(Tablet& tablet) {
    if (!tablet.IntrusiveListHook<Reporting>::is_linked()) add_tablet(tablet);
  }
  // Includes every replica in the next periodic report.
  void include_all_tablets();

 private:
  void add_tablet(Tablet& tablet);
  void send_report();
  void send_periodic_report();

  Server& server_;
  Timer timer_;
  Duration next_periodic_report_{};
  PoolVector<TabletId> changed_tablets_;
  IntrusiveList<Tablet, Reporting> included_tablets_;
  bool has_omitted_ = false;
  uint64_t omitted_checksum_ = 0;
  PrehashedMap<uint64_t> omission_hashes_;  // By tablet: its term of `omitted_checksum_`.
};

}  // namespace faultline::store
