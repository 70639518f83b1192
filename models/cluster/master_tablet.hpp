#pragma once

#include <faultline/models/cluster/master/master.hpp>
#include <faultline/models/cluster/tablet.hpp>

namespace faultline::store {

// A replica of the master. The tablet map is its replicated state, and its leader runs a master::Master.
class MasterTablet final : public Tablet {
 public:
  using Tablet::Tablet;

  void handle(const FetchMap& fetch);
  void handle(const Report& report);
  void handle(const IncrementalReport& report);
  void handle(const RequestSplit& request);
  void handle(const RequestDecommission& request);

  const master::SharedMap& map() const { return map_; }

 private:
  void restore(const raft::Snapshot& snapshot) override;
  void apply_entry(const raft::Entry& entry) override;
  void flush() override;
  void on_leader_ready() override;
  void on_leadership_lost() override { leader_.reset(); }
  void on_tick() override;

  void execute(master::Decisions decisions);

  master::SharedMap map_;
  std::optional<master::Master> leader_;
  raft::Index applied_index_ = 0;
  raft::Index saved_index_ = 0;
  Duration next_plan_{};
};

}  // namespace faultline::store
