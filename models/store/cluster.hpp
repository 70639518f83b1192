#pragma once

#include <faultline/models/checkers/cluster/transaction_checker.hpp>
#include <faultline/models/checkers/raft/monitor.hpp>
#include <faultline/models/storage/table_plan.hpp>
#include <faultline/models/transactions/status_tablet/protocol.hpp>

namespace faultline::store {

struct ClusterPlan {
  Options options;  // Its `master.zones` and `master.replicas` are set from the fields below.
  int nodes = 5;
  int replicas = 3;
  int zones = 1;           // Node i is in zone i modulo `zones`.
  int status_tablets = 2;  // Ignored unless `protocol` uses status tablets.
  std::vector<TablePlan> tables;
  std::vector<Duration> late_nodes;  // The start time of each additional server. These begin without tablets.
  NodeOptions node_options;          // For every server. The role and zone are overwritten.
  // Runs on each server at each boot, for example to register handlers for clients' requests.
  std::function<void(Server&)> on_boot;
  const Protocol* protocol = &status_tablet::protocol;
  std::vector<std::string> zone_names;  // One for each zone, or empty for z1, z2, ...
  // The index of the zone in which the master and the row tablets hold their first elections, if they have a voter
  // there.
  std::optional<int> initial_leader_zone;
};

// Adds a store's servers n1, n2, ... in the zones z1, z2, ... to an empty world, with the store's invariants. The
// master's replicas are on the first servers. Make it with World::make. Throws an InputError for an invalid `plan`.
class Cluster {
 public:
  Cluster(World& world, ClusterPlan plan);

  // Adds a client node that is its own gateway and hosts no tablets. `work` may block, and run transactions.
  NodeId add_gateway(std::string name, std::function<void(Server&)> work,
                     const NodeOptions& options = {.role = "client"});

  const std::vector<NodeId>& servers() const { return servers_; }
  const ClusterInspector& inspector() const { return cluster_checker_.inspector(); }
  ClusterChecker& cluster_checker() { return cluster_checker_; }
  TransactionChecker& transaction_checker() { return transaction_checker_; }

 private:
  void add_server(Duration start_time);

  World& world_;
  ClusterPlan plan_;
  raft::Monitor raft_monitor_;
  Deployment deployment_;
  ClusterChecker cluster_checker_;
  TransactionChecker transaction_checker_;
  std::vector<NodeId> servers_;
};

}  // namespace faultline::store
