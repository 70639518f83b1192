#pragma once

#include <faultline/experiments/scenarios/commit/steady_load.hpp>
#include <faultline/experiments/scenarios/commit/topology.hpp>
#include <faultline/experiments/scenarios/store/workloads/workload.hpp>

namespace faultline::scenarios {

// Transactions come in bursts, evenly spread over `duration`. All clients start a burst together, so that they contend.
struct ClientSettings {
  int get_burst_count() const { return (transaction_count - 1) / (client_count * burst_size) + 1; }
  Duration get_burst_time(int64_t burst) const { return start_time + duration / get_burst_count() * burst; }

  int client_count = 4;
  int transaction_count = 300;  // Of all clients together, without retries.
  int gateway_count = 1;
  Duration start_time{};
  Duration duration{};
  int burst_size = 4;
  bool stagger_clients = false;  // Each client instead has an idle cluster, in which hybrid clocks drift apart.
  // The probability that a transaction pauses while open, for up to `max_pause`. A quarter of those roll back.
  double pause_probability = 0;
  Duration max_pause = 1s;
  SteadyLoad load;                     // Replaces the bursts and `transaction_count` if its rate is not 0.
  const Topology* topology = nullptr;  // Required. The server with index i is in the region i modulo the region count.
};

// Each client runs its transactions. It retries SQLSTATE 40001 with backoff, and an unknown outcome only under an
// idempotency key. The first few clients end with a read that they repeat until it succeeds, so a store that stays
// unavailable fails `liveness`. Clients call count_commit, and count `unacknowledged`, `retries` and
// `unknown_outcomes`.
void add_clients(World& world, Workload& workload, const store::ClusterInspector& inspector, ClientSettings settings);

}  // namespace faultline::scenarios
