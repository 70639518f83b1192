// The clients of an SQL workload, and the assembly of a run.
#include <faultline/experiments/scenarios/sql/gateway.hpp>

namespace faultline::scenarios {
namespace {

using ScriptConnections = GatewayConnections<RunScript, ScriptReply>;

class SqlClient {
 public:
  SqlClient(Node& node, SqlRun& run, int index)
      : node_(node),
        run_(run),
        index_(index),
        connections_(node, run.settings.clients.gateway_count,
                     run.settings.topology->get_server_round_trips(index, run.settings.clients.gateway_count)) {
    variables_.assign_range(run.workload.initial_variables);
    variables_[pgbench::VariableNames::client_id] = pgbench::Variable::from_integer(index);
  }

  void run() {
    const ClientSettings& settings = run_.settings.clients;
    settings.load.rate == 0 ? run_bursts() : connections_.enable_health_checks();
    while (settings.load.rate != 0 && settings.load.wait_for_start_time(node_, index_, settings.client_count))
      run_script(run_.started_counts[index_]++);
    run_.finished_clients.insert(index_);
  }

 private:
  void run_bursts() {
    constexpr Duration max_delay = 60s;
    const ClientSettings& settings = run_.settings.clients;
    for (int& started_count = run_.started_counts[index_];
         started_count * settings.client_count + index_ < settings.transaction_count;) {
      const int own_number = started_count++;
      const Duration due_time = settings.get_burst_time(own_number / settings.burst_size);
      if (node_.now() < due_time) node_.sleep(due_time - node_.now() + node_.random_duration("think", 0ms, 2ms));
      if (node_.now() > due_time + max_delay && !run_.inspector->all_tablets_have_quorum())
        run_.world.waive("client-transaction");
      else
        run_script(own_number);
    }
  }

  // Shrinking moves each draw toward 0, which here removes the transaction. A client's first one always runs.
  void run_script(int64_t own_number) {
    const uint64_t seed = node_.random_below("script-seed", UINT32_MAX);
    if (seed != 0 || own_number == 0) execute_with_retries(draw_request(own_number, seed));
  }

  ScriptRequest draw_request(int64_t own_number, uint64_t seed) {
    const int64_t transaction_number = own_number * run_.settings.clients.client_count + index_ + 1;
    const auto& transactions = run_.workload.spec.transactions;
    uint64_t total_weight = 0;
    for (const auto& transaction : transactions) total_weight += transaction.weight;
    ScriptRequest request{.client = static_cast<uint32_t>(index_), .variables = variables_};
    for (auto ticket = static_cast<int64_t>(node_.random_below("script", total_weight));
         (ticket -= transactions[request.script].weight) >= 0;)
      ++request.script;
    request.seed = hash_pair(seed, transaction_number);
    request.variables[pgbench::VariableNames::transaction_number] = pgbench::Variable::from_integer(transaction_number);
    return request;
  }

  void execute_with_retries(const ScriptRequest& request) {
    constexpr int max_backoff_exponent = 8;
    const Duration start_time = node_.now();
    int retry_count = 0;
    ScriptResult result = submit(request);
    for (; should_retry(result, node_.now() - start_time) && retry_count + 1 < run_.settings.max_attempt_count;
         ++retry_count) {
      node_.count("retries");
      node_.sleep(node_.random_duration("backoff", 0ms, 5ms * (1 << std::min(retry_count, max_backoff_exponent))));
      result = submit(request);
    }
    node_.progress();
    const Duration latency = node_.now() - start_time;
    run_.report.record_execution({request.script, result.sqlstate, retry_count, latency, result.tablets});
    if (!result.sqlstate.empty()) return node_.count("unacknowledged");
    node_.count_commit(latency);
    variables_ = std::move(result.variables);
  }

  ScriptResult submit(const ScriptRequest& request) {
    ScriptResult result = connections_.submit(request);
    if (result.sqlstate != sql::sqlstate::transaction_resolution_unknown) return result;
    node_.count("unknown_outcomes");
    if (run_.world.explaining()) run_.report.record_statement(node_.name(), "-- the client does not learn the outcome");
    return result;
  }

  bool should_retry(const ScriptResult& result, Duration elapsed) const {
    return std::ranges::contains(run_.workload.spec.retried_sqlstates, result.sqlstate) &&
           (elapsed < 30s || run_.inspector->all_tablets_have_quorum());
  }

  Node& node_;
  SqlRun& run_;
  int index_;
  ScriptConnections connections_;
  ScriptVariables variables_;
};

bool have_clients_finished(const SqlRun& run) {
  for (size_t index = 0; index < run.clients.size(); ++index)
    if (!run.finished_clients.contains(static_cast<int>(index)) && !run.world.is_gone(run.clients[index])) return false;
  return true;
}

// Checks the invariants during the bursts of transactions, and once more when all have ended.
void run_auditor(Node& node, SqlRun& run) {
  const ClientSettings& settings = run.settings.clients;
  auto& connections = node.make<ScriptConnections>(node, settings.gateway_count);
  const bool needs_snapshots =
      std::ranges::contains(run.workload.invariants, false, &SqlWorkload::Invariant::is_final_only);
  const int64_t snapshot_count = needs_snapshots ? run.settings.snapshot_count : 0;
  for (int64_t snapshot = 0; snapshot < snapshot_count && !have_clients_finished(run); ++snapshot) {
    const Duration due_time = settings.get_burst_time(snapshot * settings.get_burst_count() / snapshot_count);
    node.sleep(time_until(due_time, node.now()) + node.random_duration("snapshot-delay", 0ms, 20ms));
    if (connections.submit({.kind = ScriptRequest::Kind::snapshot_check}).sqlstate.empty())
      node.count("snapshots_checked");
  }

  while (!have_clients_finished(run) || !run.world.faults().is_healed()) node.sleep(250ms);
  // A script whose client has lost its connection may still be running.
  while (run.running_script_count > 0 && run.inspector->all_tablets_have_quorum()) node.sleep(250ms);
  while (!connections.submit({.kind = ScriptRequest::Kind::final_check}).sqlstate.empty()) {
    if (!run.inspector->all_tablets_have_quorum()) {
      if (run.world.metrics()["snapshots_checked"] == 0)
        run.world.mark_vacuous("no snapshot could be read for the invariants");
      return run.world.waive("final-invariants");
    }
    node.sleep(100ms);
  }
}

void place_in_regions(store::ClusterPlan& plan, const Topology& topology) {
  if (topology.get_region_count() != 0) plan.zones = topology.get_region_count();
  plan.zone_names = topology.round_trips.regions;
  plan.initial_leader_zone = topology.leader_region;
  if (!topology.leader_region) return;
  plan.options.master.balancer.moves_leaders = true;
  plan.options.master.balancer.preferred_zones = {*topology.leader_region};
}

void add_final_checks(SqlRun& run) {
  run.world.check_at_end([&run] {
    if (run.report.get_success_count() == 0) return run.world.mark_vacuous("no transaction succeeded");
    if (const auto max_share = run.workload.spec.max_tablet_share)
      run.report.check_tablet_share(*run.inspector, *max_share);
  });
  run.world.on_finish([&run] {
    if (run.world.explaining()) run.report.add_findings(*run.inspector);
  });
}

}  // namespace

void build_sql_run(World& world, const SqlWorkload& workload, SqlRunSettings settings) {
  store::ClusterPlan plan = workload.database.make_cluster_plan();
  ClientSettings& clients = settings.clients;
  if (clients.load.rate == 0) clients.client_count = std::min(clients.client_count, clients.transaction_count);
  clients.gateway_count = plan.nodes;
  clients.start_time = 1s;
  RandomFaults faults{.until = clients.start_time + clients.duration * 4 / 5,
                      .longest_outage = settings.longest_outage,
                      .max_clock_skew = plan.options.raft.raft.max_clock_skew};

  const Topology& topology = *settings.topology;
  topology.round_trips.connect_zones(world, topology.round_trips.regions);
  place_in_regions(plan, topology);
  auto& run = world.make<SqlRun>(world, workload, settings);
  plan.on_boot = [&run](store::Server& server) { serve_scripts(server, run); };
  run.inspector = &world.make<store::Cluster>(world, std::move(plan)).inspector();
  run.started_counts.resize(clients.client_count);
  for (int index = 0; index < clients.client_count; ++index) {
    const auto boot = [&run, index](Node& node) { node.make<SqlClient>(node, run, index).run(); };
    run.clients.push_back(world.add_client(fmt::format("client{}", index + 1), boot,
                                           topology.make_node_options("client", topology.get_client_region(index))));
  }
  if (!workload.invariants.empty())
    world.add_client(
        "auditor", [&run](Node& node) { run_auditor(node, run); },
        topology.make_node_options("auditor", topology.get_client_region(0)));
  add_final_checks(run);
  for (const std::string& path : workload.copied_files) world.add_input_file(path);
  world.run_for(clients.start_time + clients.duration);
  world.faults().random(std::move(faults));
  // A random fault can delay a message for as long as an outage lasts.
  world.set_patience(80s + std::max<Duration>(settings.longest_outage, 10s));
}

}  // namespace faultline::scenarios
