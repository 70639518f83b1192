#pragma once

#include <faultline/experiments/studies/experiment.hpp>
#include <faultline/models/query/session.hpp>
#include <faultline/models/store/cluster.hpp>

// What the experiments on the store share: a cluster without faults, and a load generator.
namespace faultline::studies {

using query::equals;
using query::Record;

struct TestbedConfig {
  // Six servers of two cores, with three replicas. A message costs 20 us of a core, reading a row 1 us and writing one
  // 20 us. A sync takes about 0.3 ms and a round trip about 1 ms.
  static store::ClusterPlan make_default_cluster();

  std::vector<query::TableSpec> tables;
  store::ClusterPlan cluster = make_default_cluster();
  std::function<void(World&)> configure_world;  // Runs once the servers exist.
  Duration start = 2s;
  bool on_first_server = false;  // Otherwise the clients have a gateway of their own, whose work costs nothing.
};

// Each client takes the next operation when it is free.
struct LoadSpec {
  int operations = 1;
  int clients = 1;
  Duration gap{};                 // If set, operations are due this far apart, and their latency counts from then.
  bool poisson_arrivals = false;  // `gap` is then the mean interval.
};

struct Operation {
  query::Session& session;
  query::Cost& cost;  // What `session` adds to.
  int64_t number;
  int client;
};

struct Sample {
  double get_throughput() const { return static_cast<double>(latencies.size()) / to_seconds(elapsed); }
  double per_operation(int64_t total) const {
    return static_cast<double>(total) / static_cast<double>(latencies.size());
  }
  double get_mean_ms() const;
  double get_percentile_ms(size_t percent) const;
  double get_percent_over(Duration latency) const;

  std::vector<Duration> latencies;  // Sorted.
  Duration elapsed{};
  Duration cpu{};  // Of all servers, including the work that continues after the clients have their replies.
  query::Cost cost;
};

struct Testbed {
  Sample measure(const LoadSpec& load, const std::function<void(const Operation&)>& operation) const;
  int64_t draw(int64_t bound) const { return static_cast<int64_t>(gateway.node.random_below("draw", bound)); }
  const master::TabletMap& map() const { return cluster.inspector().map(); }

  store::Server& gateway;
  World& world;
  store::Cluster& cluster;
  const query::Schema& schema;
};

// Runs `work` inside one simulation. Throws std::runtime_error if any of the store's invariants fails.
void run_testbed(TestbedConfig plan, const std::function<void(const Testbed&)>& work);

}  // namespace faultline::studies
