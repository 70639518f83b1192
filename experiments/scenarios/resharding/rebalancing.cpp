#include <faultline/base/error.hpp>
#include <faultline/experiments/scenarios/resharding/rebalancing.hpp>
#include <faultline/models/checkers/cluster/step_probes.hpp>
#include <faultline/models/store/server/admin.hpp>

namespace faultline::scenarios {

RebalanceParameters::RebalanceParameters(Parameters& parameters, const StoreParameters& store)
    : change_(parameters.one_of("change", {"any", "add-node", "decommission", "lose-node", "lose-zone", "none"},
                                "What happens to the servers")),
      change_time_(parameters.duration("change_at", 0s, 0s, 24h, "When that happens; 0 draws it")),
      zone_count_(store.get_zone_count()),
      draws_tuning_(store.draws_tuning()),
      preferred_zone_(
          parameters.count("preferred_zone", 0, 0, 1000, "The zone for leaders, from 1; 0 for none. Drawn unless set")),
      draws_preferred_zone_(!parameters.is_set("preferred_zone") && store.get_topology().get_region_count() == 0),
      concurrent_moves_(
          parameters.count("concurrent_moves", 0, 0, 10'000, "The balancer's limit; 0 leaves it to `tuning`")),
      copy_rate_(parameters.integer("copy_rate", 0, 0, int64_t{1} << 40,
                                    "Bytes a second that a server sends to new replicas; 0 leaves it to `tuning`")),
      dead_after_(parameters.duration("dead_after", 0s, 0s, 1min,
                                      "Time without reports until a server's replicas are replaced; 0 draws it")) {
  if (preferred_zone_ != 0 && store.get_topology().leader_region)
    throw InputError("set either preferred_zone or leader_region");
  if (preferred_zone_ > std::max(zone_count_, 1))
    throw InputError("preferred_zone ({}) needs zones to be set to at least that", preferred_zone_);
  if (dead_after_ != 0s && dead_after_ < master::BalancerOptions().unresponsive_timeout)
    throw InputError("dead_after must be at least {}", format_duration(master::BalancerOptions().unresponsive_timeout));
}

RebalanceParameters::Change RebalanceParameters::configure(World& world, StoreRunConfig& config) const {
  using enum ChangeKind;
  store::ClusterPlan& cluster = config.cluster;
  Change change{select_or_pick(world, "change", change_, {add_node, decommission, lose_node, lose_zone, none})};
  change.time = config.clients.start_time + config.clients.duration * world.draw("change_at_percent", 5, 60) / 100;
  if (change_time_ != 0s) change.time = change_time_;
  change.server.index = static_cast<uint32_t>(world.draw("changed_server", 1, cluster.nodes) - 1);
  if (change.kind == add_node) cluster.late_nodes.push_back(change.time);
  cluster.zones = zone_count_ != 0
                      ? zone_count_
                      : std::min(cluster.nodes, change.kind == lose_zone ? 3 : world.pick("zones", {1, 3, 2}));

  master::BalancerOptions& balancer = cluster.options.master.balancer;
  balancer.moves_replicas = balancer.moves_leaders = true;
  if (const int zone = draws_preferred_zone_ ? world.pick("preferred_zone", {0, 0, 1}) : preferred_zone_; zone != 0)
    balancer.preferred_zones = {zone - 1};
  if (concurrent_moves_ != 0 || draws_tuning_)
    balancer.concurrent_moves = concurrent_moves_ != 0 ? concurrent_moves_ : world.pick("concurrent_moves", {10, 2});
  // YugabyteDB's 15 minutes would outlast a run. With 4 s, the balancer treats a temporary outage as a lost server.
  balancer.dead_after = dead_after_ != 0s ? dead_after_ : world.pick<Duration>("dead_after", {15s, 4s});
  // At the slower rate, a snapshot of a tablet of the default workloads takes about a second.
  const bool is_small = config.clients.transaction_count <= 1000 && config.workload_settings.key_count <= 1000 &&
                        config.clients.load.rate == 0 && cluster.options.cold_tablet_bytes == 0;
  uint64_t& rate = cluster.options.raft.snapshot_rate;
  rate = copy_rate_ != 0             ? copy_rate_
         : is_small && draws_tuning_ ? world.pick<uint64_t>("copy_rate", {rate, 4000})
                                     : rate;
  return change;
}

void RebalanceParameters::schedule_change(World& world, store::Cluster& cluster, const Change& change) {
  static constexpr Duration quiet_period = 10s;
  if (change.kind == ChangeKind::decommission) {
    cluster.add_gateway("operator", [change](store::Server& gateway) {
      gateway.node.sleep(change.time - gateway.node.now());
      store::decommission(gateway, change.server, 1min);
    });
  } else if (change.kind == ChangeKind::lose_node || change.kind == ChangeKind::lose_zone) {
    Fault loss{FaultKind::crash, change.server};
    for (const NodeId server : cluster.servers())
      if (change.kind == ChangeKind::lose_zone && server != change.server &&
          world.machine(server).zone == world.machine(change.server).zone)
        loss.targets.push_back(server);
    world.faults().at(change.time, loss);
  }

  const auto describe_problem = [&world, &checker = cluster.cluster_checker()]() -> std::string {
    if (checker.inspector().has_undetected_failure()) {
      world.waive("balance");
      return "";
    }
    if (world.now() < checker.get_last_change_time() + quiet_period) return "replicas or leaders are still moving";
    const std::string pending_work = checker.inspector().describe_pending_work();
    return pending_work.empty() ? checker.inspector().describe_imbalance() : pending_work;
  };
  world.eventually("balanced-and-still", [describe_problem] { return describe_problem().empty(); }, describe_problem);
}

void RebalanceParameters::declare(Scenario& scenario) {
  scenario.points.insert(scenario.points.end(),
                         {{"move-ordered", "master: it has ordered a replica added or removed"},
                          {"move-adding", "tablet leader: it has appended a learner"},
                          {"move-promoting", "tablet leader: it has appended the learner's promotion"},
                          {"move-removing", "tablet leader: it has appended a removal"}});
  scenario.probes.append_range(store::get_move_probe_names());
}

}  // namespace faultline::scenarios
