#include <faultline/base/error.hpp>
#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/experiments/scenarios/disk_errors.hpp>
#include <faultline/experiments/scenarios/raft/points.hpp>
#include <faultline/experiments/scenarios/raft/quiescence.hpp>
#include <faultline/experiments/scenarios/raft/shard.hpp>
#include <faultline/experiments/scenarios/raft/workload.hpp>
#include <faultline/models/raft/bugs.hpp>

namespace faultline::scenarios {
namespace kv {
namespace {

// Each run draws a value for the parameters that are 0.
struct RaftScenarioParameters {
  explicit RaftScenarioParameters(Parameters& parameters)
      : nodes(parameters.count("nodes", 5, 1, 100, "Servers")),
        replicas(parameters.count("replicas", 0, 0, nodes, "Voters that the first shard starts with; 0 draws it")),
        clients(parameters.count("clients", 3, 1, 20, "Clients, each with one operation at a time")),
        operations(parameters.count("operations", 40, 1, 100'000, "Operations of each client")),
        changes(parameters.count("changes", 12, 0, 10'000, "Most membership changes, transfers and splits")),
        keys(parameters.count("keys", 4, 1, 1000, "Registers, and so the most shards")),
        max_outage_count(parameters.count("most_outages", RandomFaults::unlimited, 0, RandomFaults::unlimited,
                                          "The bound RandomFaults::most_outages")),
        heartbeat(parameters.duration("heartbeat", 0s, 0s, 1min, "All timeouts scale with it; 0 draws it")),
        wal_sync(static_cast<raft::WalSync>(parameters.one_of(
            "wal_sync", {"every-round", "interval"}, "Sync entries before acknowledging them, or once a second"))),
        disk_faults(read_disk_errors(parameters)),
        min_groups_to_quiesce(read_min_groups_to_quiesce(parameters)) {
    if (heartbeat > 0s && heartbeat < 5ms)
      throw InputError("heartbeat must be at least 5ms, or no election can finish");
  }

  int nodes;
  int replicas;
  int clients;
  int operations;
  int changes;
  int keys;
  int max_outage_count;
  Duration heartbeat;
  raft::WalSync wal_sync;
  FaultSet disk_faults;
  uint32_t min_groups_to_quiesce;
};

raft::Options draw_raft_options(World& world, const RaftScenarioParameters& parameters) {
  raft::Options options;
  options.heartbeat =
      parameters.heartbeat > 0s ? parameters.heartbeat : world.pick<Duration>("heartbeat", {500ms, 50ms, 5ms});
  options.election_timeout = options.heartbeat * world.pick("missed_heartbeats", {6, 3});
  options.lease = options.election_timeout * world.pick("lease_thirds", {2, 0, 4}) / 3;
  options.max_clock_skew = options.election_timeout / 6;
  options.max_batch = world.pick<uint32_t>("max_batch", {64, 1, 2});
  options.max_in_flight = world.pick<uint32_t>("max_in_flight", {256, 1, 4});
  options.kept_entries = world.pick<uint32_t>("kept_entries", {32, 0, 3});
  options.pre_vote = world.pick("pre_vote", {true, false});
  options.check_quorum = world.pick("check_quorum", {true, false});
  return options;
}

Settings draw_settings(World& world, const RaftScenarioParameters& parameters, RegisterChecker& checker) {
  Settings settings{.host = {.raft = draw_raft_options(world, parameters), .wal_sync = parameters.wal_sync}};
  const Duration heartbeat = settings.host.raft.heartbeat;
  // Copying one key takes a hundredth of a heartbeat interval, or a whole one.
  settings.host.snapshot_rate = (uint64_t{1} << 20) * world.pick("copy_speed", {100, 1}) * 1s / heartbeat;
  settings.host.wal_slack = world.pick<uint32_t>("wal_slack", {256, 256, 0});
  settings.host.min_groups_to_quiesce = parameters.min_groups_to_quiesce;
  settings.host.monitor = &checker.monitor;
  for (const NodeId id : world.next_ids(parameters.nodes)) settings.servers.push_back(id);
  const int replicas = parameters.replicas > 0 ? parameters.replicas : world.pick("replicas", {3, 3, 5, 4, 4, 5, 2, 1});
  settings.initial_voters.assign(settings.servers.begin(),
                                 settings.servers.begin() + std::min(replicas, parameters.nodes));
  settings.keys = parameters.keys;
  settings.snapshot_every = world.pick("snapshot_every", {1000, 2, 10});
  settings.request_timeout = settings.host.raft.election_timeout;
  return settings;
}

void build(World& world, const RaftScenarioParameters& parameters) {
  auto& checker = world.make<RegisterChecker>(world);
  const auto& settings = world.make<Settings>(draw_settings(world, parameters, checker));
  checker.availability.on_config_applied(0, {.voters = settings.initial_voters});  // Even if no replica ever starts.
  const raft::Options& options = settings.host.raft;
  const Duration timeout = options.election_timeout;
  const auto& workload = world.make<Workload>(Workload{
      .duration = timeout * std::max({parameters.operations * 2 / 5, parameters.changes, 1}),
      .operations = parameters.operations,
      .write_percent = world.pick("write_percent", {50, 90, 5}),
      .changes = parameters.changes * world.pick("change_thirds", {0, 1, 3, 3}) / 3,
  });

  static const NodeOptions server{.role = "server"};
  for (int i = 1; i <= parameters.nodes; ++i)
    world.add_node("n" + std::to_string(i), [&](Node& node) { boot_server(node, settings, checker); }, server);
  for (int i = 1; i <= parameters.clients; ++i)
    world.add_client("c" + std::to_string(i), [&](Node& node) { run_client(node, settings, workload, checker); });
  checker.add_checks(
      world.add_client("operator", [&](Node& node) { run_operator(node, settings, workload, checker); }));

  world.faults().random({.kinds = default_faults + parameters.disk_faults,
                         .until = workload.duration,
                         .most_outages = parameters.max_outage_count,
                         .shortest_outage = options.heartbeat / 5,
                         .longest_outage = timeout * 5,
                         .max_clock_skew = options.max_clock_skew});
  world.set_patience(timeout * 200 + workload.get_max_pause(std::min(workload.operations, workload.changes)));
}

}  // namespace
}  // namespace kv

Scenario make_raft_scenario() {
  Scenario scenario{
      .name = "raft",
      .summary = "Linearizable registers on Raft, while replicas move, leaders change and shards split",
      .prepare = [](Parameters& parameters) -> Setup {
        return [parsed = kv::RaftScenarioParameters(parameters)](World& world) { kv::build(world, parsed); };
      },
      .points = {{"split-applied", "a replica has bootstrapped a child, and not yet synced it"}},
      .probes = {"a child is copied before its parent splits", "a follower serves a read",
                 "a leader is deposed with writes in flight", "a lease serves a read", "a retried write is recognised",
                 "raft-rewrote-log", "raft-voted-before-founding"},
      .default_runs = 10'000,
  };
  add_raft_points(scenario);
  for (const raft::TransitionPoint& point : raft::transition_points) scenario.probes.emplace_back(point.name.text);
  for (const raft::NamedBug& bug : raft::named_bugs) scenario.bugs.push_back({bug.name.text, bug.summary});
  scenario.bugs.push_back(
      {"removed-voter-misses-split", "a voter that is removed before it applies a split never creates the child"});
  scenario.bugs.push_back({"plan-dropped", "a server acknowledges the operator's plan and forgets it"});
  return scenario;
}

}  // namespace faultline::scenarios
