#pragma once

#include <faultline/experiments/scenarios/commit/outages.hpp>
#include <faultline/experiments/scenarios/commit/steady_load.hpp>
#include <faultline/experiments/scenarios/commit/topology.hpp>
#include <faultline/models/checkers/commit/ledger.hpp>
#include <faultline/models/commit/two_phase/protocol.hpp>
#include <faultline/world/scenario.hpp>

namespace faultline::scenarios {

// Concurrent clients that move money between accounts on several participants.
struct TransferWorkload {
  explicit TransferWorkload(Parameters& parameters);

  // The coordinator must be the first node of the world, and the participants the next.
  void configure(commit::two_phase::Settings& settings) const;
  void add_coordinator(World& world, Node::Boot boot) const;
  // Assigns the participants to the regions round-robin.
  void add_participants(World& world, const Node::Boot& boot) const;
  // The clients report to `ledger`, call count_commit and count `unacknowledged`. Call it after adding all servers.
  // All arguments must outlive the run.
  void add_clients(World& world, const commit::two_phase::Settings& settings, commit::Ledger& ledger) const;
  // Faults on the time scale of this workload.
  RandomFaults draw_faults(World& world) const;
  // Includes the longest delay of a message, which is that of an outage.
  Duration get_liveness_timeout() const { return 90s + std::max<Duration>(longest_outage, 30s); }

  int participants;
  int clients;
  int transactions;
  int width;
  FaultSet disk_faults;
  commit::BankSettings bank;
  Topology topology;
  SteadyLoad load;
  Duration longest_outage;

 private:
  commit::Transfer draw_transfer(Node& node, commit::TxnId txn, const std::vector<NodeId>& banks) const;
  // Blocks until the client with the zero-based `index` may start `txn`. Returns false if the workload has ended.
  bool wait_for_start_time(Node& node, int index, commit::TxnId txn, std::span<const Duration> fault_times) const;
  Duration get_earliest_start(commit::TxnId txn, std::span<const Duration> fault_times) const;
};

}  // namespace faultline::scenarios
