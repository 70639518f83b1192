#pragma once

#include <optional>

#include <faultline/kernel/planted_bugs.hpp>
#include <faultline/models/cluster/master/cluster_view.hpp>
#include <faultline/models/cluster/master/options.hpp>

namespace faultline::master {

// The master's output: map changes to replicate, and orders to send.
struct Decisions {
  struct AddressedOrder {
    NodeId to;
    Order order;
  };

  std::vector<MapChange> changes;
  std::vector<AddressedOrder> orders;
};

// The logic of the master's leader, without I/O. It lives for one term, and can rebuild all its state from reports.
class Master {
 public:
  // `options` and `bugs` must outlive it.
  Master(const Options& options, Duration now, const PlantedBugs& bugs = PlantedBugs::none());

  Decisions process_report(const TabletMap& map, const ServerReport& report, Duration now);
  // Call it after `process_report` for a report that omits tablets. Returns false if a full report is needed.
  bool process_omissions(const TabletMap& map, NodeId server, const Omissions& omissions, Duration now);
  // Call it about once a second, when `map` reflects all earlier changes.
  Decisions plan(const TabletMap& map, Duration now);
  // A manual split of `tablet` at `key` or, if that is empty, at the tablet's middle key.
  Decisions request_split(const TabletMap& map, TabletId tablet, const Key& key);

 private:
  // What this master knows of the tablets that one server omits from its reports.
  struct OmittedTablets {
    uint64_t checksum = 0;
    uint32_t epoch = 1;       // It increases with each report that omits nothing.
    Duration confirm_time{};  // Of the last report with the same checksum.
  };
  struct Omission {
    NodeId server;
    uint32_t epoch = 0;
    uint64_t hash = 0;
  };

  OmittedTablets* find_omitted_tablets(TabletId tablet);
  void end_omission(TabletId tablet);
  void process_tablet_report(const TabletMap& map, NodeId server, const TabletReport& report, Decisions& decisions);
  bool has_elected_leader(const TabletMap& map, TabletId tablet) const;
  void update_server_views(const TabletMap& map, Duration now);
  void update_tablet_views(Duration now);
  void send_to_leader(const TabletMap& map, Order order, Decisions& decisions) const;

  const Options& options_;
  const PlantedBugs& bugs_;
  TabletId inherited_tablet_count_ = 0;  // The size of the map in this leader's first round.
  Duration elected_at_;
  ClusterView view_;
  std::vector<std::optional<Duration>> last_report_times_;
  std::vector<OmittedTablets> omitted_tablets_;  // By server.
  std::vector<Omission> omissions_;              // By tablet, or empty.
  // Planning is skipped while this is true and the map is unchanged.
  bool is_balanced_ = false;
  uint64_t planned_version_ = 0;
};

}  // namespace faultline::master
