#pragma once

#include <faultline/experiments/scenarios/commit/outages.hpp>
#include <faultline/experiments/scenarios/store/clients.hpp>
#include <faultline/world/scenario.hpp>

namespace faultline::scenarios {

// One run of a scenario on the store, before it is built. A scenario may change any field.
struct StoreRunConfig {
  store::ClusterPlan cluster;
  std::optional<WorkloadType> workload;
  WorkloadSettings workload_settings;
  ClientSettings clients;
  RandomFaults faults;
};

// The parameters that all scenarios on the store share. Each run draws those that the user leaves unset.
class StoreParameters {
 public:
  struct Defaults {
    int nodes = 5;
    int tablets = 3;
    bool has_own_workload = false;  // The scenario does not call build_store_run, so it has no `workload` parameter.
    int transactions = 280;
    Duration duration = 60s;
    Duration max_clock_skew = 500ms;
    const store::Protocol* protocol = &store::status_tablet::protocol;
    // What `protocol` guarantees, if it has one isolation level and no `isolation` or `conflicts` parameter.
    std::string consistency_model;
  };

  StoreParameters(Parameters& parameters, const Defaults& defaults);

  int get_zone_count() const { return zone_count_; }  // 0 unless the user set `zones` or `round_trips`.
  const Topology& get_topology() const { return *topology_; }
  bool draws_tuning() const { return draws_tuning_; }  // False under `tuning=real`.
  // Also sets the latencies between the regions of `world`, and its liveness timeout.
  StoreRunConfig draw_config(World& world) const;

 private:
  void read_server_parameters(Parameters& parameters, const Defaults& defaults);
  void read_workload_parameters(Parameters& parameters);
  void read_tuning_parameters(Parameters& parameters, const Defaults& defaults);

  std::shared_ptr<const Topology> topology_;
  StoreRunConfig base_config_;
  int zone_count_ = 0;
  int burst_size_;
  // In these three, 0 means "any"; see select_or_pick.
  size_t isolation_ = 0;
  size_t conflicts_ = 0;
  size_t sharding_;
  bool draws_tuning_ = true;
};

// Adds the servers, the clients, the faults and all invariants.
store::Cluster& build_store_run(World& world, StoreRunConfig config);

// For a parameter whose options are "any" and then the enumerators of `Option`. `selected` is the option's index.
template <class Option>
Option select_or_pick(World& world, Label name, size_t selected, std::initializer_list<Option> options) {
  return selected != 0 ? static_cast<Option>(selected - 1) : world.pick(name, options);
}

// Declares the points and planted bugs of the models below the commit protocol. The bugs are unlisted.
void declare_cluster_models(Scenario& scenario);
// Returns a scenario that also declares the points, probes and unlisted bugs of the status-tablet protocol.
Scenario make_store_scenario(std::string name, std::string summary);
// Makes these unlisted bugs available to --bug.
void offer_bugs(Scenario& scenario, std::initializer_list<std::string_view> names);

}  // namespace faultline::scenarios
