#pragma once

#include <faultline/experiments/scenarios/store/parameters.hpp>

namespace faultline::scenarios {

// What scenarios `rebalance` and `cluster` add to the store: the balancer, one change to the set of servers, and the
// invariant `balanced-and-still`.
class RebalanceParameters {
 public:
  enum class ChangeKind : uint8_t { add_node, decommission, lose_node, lose_zone, none };
  struct Change {
    ChangeKind kind;
    Duration time;
    NodeId server;
  };

  RebalanceParameters(Parameters& parameters, const StoreParameters& store);

  Change configure(World& world, StoreRunConfig& config) const;
  static void schedule_change(World& world, store::Cluster& cluster, const Change& change);
  static void declare(Scenario& scenario);

 private:
  size_t change_;
  Duration change_time_;
  int zone_count_;
  bool draws_tuning_;
  int preferred_zone_;
  bool draws_preferred_zone_;
  int concurrent_moves_;
  int64_t copy_rate_;
  Duration dead_after_;
};

}  // namespace faultline::scenarios
