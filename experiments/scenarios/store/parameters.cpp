#include <faultline/base/error.hpp>
#include <faultline/experiments/scenarios/raft/quiescence.hpp>
#include <faultline/experiments/scenarios/store/connections.hpp>
#include <faultline/experiments/scenarios/store/parameters.hpp>

namespace faultline::scenarios {
namespace {

std::string get_consistency_model(store::Isolation isolation) {
  if (isolation == store::Isolation::read_committed) return "read-committed";
  return isolation == store::Isolation::snapshot ? "snapshot-isolation" : "serializable";
}

// Low limits and short timeouts, which a run of a minute reaches.
void shorten_limits(store::Options& options) {
  options.max_statement_retries = 12;
  options.master.balancer.transfer_timeout = 5s;
  options.master.balancer.concurrent_moves_per_server = INT_MAX;
  options.master.splits.concurrent_splits = 2;
}

// Small sizes make a short run flush, compact, page and transfer snapshots as a long one would.
void draw_tuning(World& world, StoreRunConfig& config) {
  store::Options& options = config.cluster.options;
  options.storage.memtable_version_limit = world.pick<uint32_t>("memory_versions", {64, 16, 3});
  options.storage.flush_interval_entries = world.pick<uint32_t>("flush_entries", {128, 32, 5});
  options.storage.retention = world.pick<Duration>("retention", {10s, 60s, 200ms});
  options.status_poll_interval = world.pick<Duration>("abort_check", {5s, 500ms});
  options.latch_timeout = world.pick<Duration>("latch_timeout", {1s, 100ms, 5ms});
  options.page_row_count = world.pick<uint32_t>("page_rows", {1024, 1024, 5});
  options.raft.raft.kept_entries = world.pick<uint32_t>("kept_entries", {32, 0});
  config.clients.burst_size = world.pick("burst", {4, 1, 12});
  config.clients.stagger_clients = world.pick("take_turns", {false, false, false, true});
  config.clients.pause_probability = world.pick("dawdling", {0.0, 0.02, 0.1});
  config.clients.max_pause = world.pick<Duration>("longest_pause", {20ms, 2s});
}

}  // namespace

void StoreParameters::read_server_parameters(Parameters& parameters, const Defaults& defaults) {
  store::ClusterPlan& cluster = base_config_.cluster;
  const int region_count = topology_->get_region_count();
  cluster.protocol = defaults.protocol;
  cluster.nodes =
      parameters.count("nodes", std::max(defaults.nodes, region_count), 1, 1000, "Servers; each is also a gateway");
  base_config_.workload_settings.tablet_count =
      parameters.count("tablets", defaults.tablets, 1, 200'000, "Tablets that the table starts with");
  cluster.replicas =
      parameters.count("replicas", std::min(3, cluster.nodes), 1, 9, "Replicas of each tablet and of the master");
  if (cluster.replicas > cluster.nodes)
    throw InputError("replicas ({}) cannot exceed nodes ({})", cluster.replicas, cluster.nodes);
  zone_count_ = parameters.count("zones", region_count, 0, 1000,
                                 "Servers are assigned to zones round-robin; 0 leaves it to the scenario");
  if (region_count != 0 && zone_count_ != region_count)
    throw InputError("zones ({}) must be the number of regions in round_trips ({})", zone_count_, region_count);
  if (zone_count_ > cluster.nodes) throw InputError("zones ({}) cannot exceed nodes ({})", zone_count_, cluster.nodes);
  cluster.zones = std::max(zone_count_, 1);
  cluster.zone_names = topology_->round_trips.regions;
  cluster.initial_leader_zone = topology_->leader_region;
  cluster.options.master.balancer.moves_leaders = region_count != 0;
  if (topology_->leader_region) cluster.options.master.balancer.preferred_zones = {*topology_->leader_region};
}

StoreParameters::StoreParameters(Parameters& parameters, const Defaults& defaults)
    : topology_(std::make_shared<const Topology>(parameters)) {
  store::ClusterPlan& cluster = base_config_.cluster;
  WorkloadSettings& settings = base_config_.workload_settings;
  read_server_parameters(parameters, defaults);

  ClientSettings& clients = base_config_.clients;
  clients.client_count = parameters.size("clients", 4, 1, 1000, "Concurrent clients");
  clients.transaction_count =
      parameters.size("transactions", defaults.transactions, 1, 10'000'000, "Transactions, shared among the clients");
  clients.duration = parameters.duration("duration", defaults.duration, 1s, 24h, "The time over which they are spread");
  clients.load = {SteadyLoad::read_rate(parameters), clients.duration};
  clients.topology = topology_.get();
  burst_size_ =
      parameters.count("burst", 0, 0, 1000, "Transactions that a client runs back to back; 0 leaves it to `tuning`");

  settings.model = defaults.consistency_model;
  if (defaults.has_own_workload)
    base_config_.workload = WorkloadType{};
  else
    read_workload_parameters(parameters);
  if (defaults.protocol->uses_status_tablets)
    cluster.status_tablets = parameters.count("status_tablets", 2, 1, 1000, "Tablets that hold status records");
  if (defaults.consistency_model.empty()) {
    isolation_ =
        parameters.one_of("isolation", {"any", "read-committed", "snapshot", "serializable"}, "Isolation level");
    conflicts_ =
        parameters.one_of("conflicts", {"any", "wait", "fail"}, "Wait for a lock's holder, or resolve by priority");
  } else {
    isolation_ = 1 + static_cast<size_t>(store::Isolation::snapshot);
    conflicts_ = 1 + static_cast<size_t>(store::Conflicts::wait);
  }
  sharding_ = parameters.one_of("sharding", {"any", "hash", "range"}, "How keys are spread over tablets");
  if (constexpr int hash_code_count = 65'536; settings.tablet_count > hash_code_count && sharding_ != 2)
    throw InputError("tablets ({}) needs sharding=range above {}, the number of hash codes", settings.tablet_count,
                     hash_code_count);
  settings.key_count = parameters.count("keys", 0, 0, 1'000'000, "Accounts, or keys in use at a time; 0 draws it");
  if (settings.key_count == 1) throw InputError("keys must be 0 or at least 2");
  base_config_.faults.longest_outage = read_longest_outage(parameters, base_config_.faults.longest_outage);
  read_tuning_parameters(parameters, defaults);
}

void StoreParameters::read_tuning_parameters(Parameters& parameters, const Defaults& defaults) {
  store::Options& options = base_config_.cluster.options;
  raft::HostOptions& raft = options.raft;
  raft.wal_sync = static_cast<raft::WalSync>(parameters.one_of(
      "wal_sync", {"every-round", "interval"}, "`interval` acknowledges first and syncs once a second"));
  raft.raft.max_clock_skew =
      parameters.duration("max_clock_skew", defaults.max_clock_skew, 0s, 1s, "The bound that servers rely on");
  base_config_.faults.max_clock_skew =
      parameters.duration("clock_skew", raft.raft.max_clock_skew, 0s, 1h, "The skew that random faults reach");
  draws_tuning_ =
      parameters.one_of("tuning", {"any", "real"},
                        "Draw flush sizes, timeouts and pauses, or use the real system's and no pauses") == 0;
  if (draws_tuning_) shorten_limits(options);
  options.transaction_timeout =
      parameters.duration("transaction_timeout", draws_tuning_ ? 5s : defaults.protocol->transaction_timeout, 1s, 60s,
                          fmt::format("When an abandoned transaction expires; {} under tuning=real",
                                      format_duration(defaults.protocol->transaction_timeout)));
  raft.bandwidth = parameters.integer("bandwidth", 125'000'000, 0, int64_t{1} << 40,
                                      "Bytes a second of a server's network interface; 0 is unlimited");
  raft.min_groups_to_quiesce = read_min_groups_to_quiesce(parameters);
  options.cold_tablet_bytes = parameters.integer("tablet_bytes", 0, 0, int64_t{1} << 40,
                                                 "Cold data in each row tablet, which a copy of a replica transfers");
}

void StoreParameters::read_workload_parameters(Parameters& parameters) {
  std::vector<std::string> names{"any"};
  for (const WorkloadType& type : get_workloads()) names.emplace_back(type.name);
  if (const size_t index =
          parameters.one_of("workload", names, "What clients do; `any` draws one other than transfers"))
    base_config_.workload = get_workloads()[index - 1];
  const std::vector<std::string> models{"promised", "read-committed", "snapshot-isolation", "serializable",
                                        "strict-serializable"};
  if (const size_t index =
          parameters.one_of("check_as", models, "What list-append and register histories are checked against"))
    base_config_.workload_settings.model = models[index];
}

StoreRunConfig StoreParameters::draw_config(World& world) const {
  using enum store::Isolation;
  StoreRunConfig config = base_config_;
  topology_->round_trips.connect_zones(world, topology_->round_trips.regions);
  if (!config.workload) config.workload = world.pick("workload", default_workloads);
  WorkloadSettings& settings = config.workload_settings;
  settings.isolation = select_or_pick(world, "isolation", isolation_, {snapshot, read_committed, serializable});
  if (settings.model.empty()) settings.model = get_consistency_model(settings.isolation);
  settings.is_hashed = sharding_ != 0 ? sharding_ == 1 : world.pick("hashed", {true, false});
  if (settings.key_count == 0) settings.key_count = world.pick("keys", {8, 4, 24});
  config.cluster.options.conflicts =
      select_or_pick(world, "conflicts", conflicts_, {store::Conflicts::wait, store::Conflicts::fail});
  if (draws_tuning_) draw_tuning(world, config);

  ClientSettings& clients = config.clients;
  if (burst_size_ != 0) clients.burst_size = burst_size_;
  clients.start_time = SteadyLoad::start_time;
  config.faults.until = clients.start_time + clients.duration * 4 / 5;
  // A random fault can delay a message for as long as an outage lasts. If that message begins a transaction, its record
  // takes one transaction timeout to expire and another to be erased.
  world.set_patience(70s + std::max<Duration>(config.faults.longest_outage, 10s) +
                     2 * std::max<Duration>(config.cluster.options.transaction_timeout, 5s));
  // A long run needs more independent outages than the default allows.
  if (clients.duration > 1min)
    config.faults.most_outages = static_cast<int>(std::min<int64_t>(clients.duration / 6s, 1000));
  return config;
}

store::Cluster& build_store_run(World& world, StoreRunConfig config) {
  Workload& workload = *world.make<std::unique_ptr<Workload>>(config.workload->make(world, config.workload_settings));
  config.clients.gateway_count = config.cluster.nodes;
  config.cluster.tables = workload.get_tables();
  config.cluster.on_boot = serve_transactions;
  auto& cluster = world.make<store::Cluster>(world, std::move(config.cluster));
  const store::ClusterInspector& inspector = cluster.inspector();

  world.run_for(config.clients.start_time + config.clients.duration);
  add_clients(world, workload, inspector, config.clients);
  world.check_at_end([&world, &workload, &inspector] {
    world.count("runs_that_lost_a_tablet", inspector.all_tablets_have_quorum() ? 0 : 1);
    workload.check(inspector.read_final_rows());
  });
  world.faults().random(std::move(config.faults));
  return cluster;
}

}  // namespace faultline::scenarios
