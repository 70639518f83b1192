#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/experiments/scenarios/commit/outages.hpp>
#include <faultline/experiments/scenarios/sql/scenario.hpp>
#include <faultline/experiments/scenarios/sql/workload.hpp>

namespace faultline::scenarios {
namespace {

using scenario_file::ScenarioFile;

SqlWorkloadSpec::SourceFile read_source_file(ScenarioFile& file, const scenario_file::Table& table,
                                             std::string_view key, const std::string& path) {
  return {path, table.call_at(key, [&] { return file.read_input_file(path); })};
}

void read_sql_table(ScenarioFile& file, SqlWorkloadSpec& spec) {
  const scenario_file::Table table = *file.get_root().find_table("sql");
  for (const std::string& path : table.get_strings("setup"))
    spec.setup.push_back(read_source_file(file, table, "setup", path));
  spec.client_count = static_cast<int>(table.find_integer("clients", 1, 1000).value_or(spec.client_count));
  spec.max_tablet_share = table.find_number("max_tablet_share", 0, 1);
  spec.retried_sqlstates = table.find_strings("retry").value_or(spec.retried_sqlstates);
  for (std::string& code : spec.retried_sqlstates) {
    if (code == "unknown") code = sql::sqlstate::transaction_resolution_unknown;
    if (code.size() != 5 || !std::ranges::all_of(code, [](uint8_t character) {
          return std::isdigit(character) != 0 || std::isupper(character) != 0;
        }))
      table.throw_error("retry", fmt::format("'{}' is neither an SQLSTATE, such as \"40001\", nor \"unknown\"", code));
  }
  if (const auto variables = table.find_table("variables")) {
    for (const std::string& name : variables->get_keys()) {
      if (name.empty() || pgbench::scan_variable_name(name) != name || name == "client_id" ||
          name == "transaction_number")
        variables->throw_error(name, fmt::format("'{}' cannot be the name of a variable", name));
      spec.variables[name] = variables->get_scalar_text(name);
    }
  }
}

SqlWorkloadSpec read_workload_spec(ScenarioFile& file) {
  SqlWorkloadSpec spec{.directory = file.get_directory()};
  const scenario_file::Table& root = file.get_root();
  read_sql_table(file, spec);
  for (const auto& table : root.get_tables("transaction"))
    spec.transactions.push_back({read_source_file(file, table, "script", table.get_string("script")),
                                 static_cast<int>(table.find_integer("weight", 0, 1'000'000).value_or(1))});
  for (const auto& table : root.get_tables("invariant")) {
    const std::string name = table.get_string("name");
    if (name.empty() || std::ranges::contains(spec.invariants, name, &SqlWorkloadSpec::Invariant::name))
      table.throw_error("name", fmt::format("the invariant name '{}' is empty or already used", name));
    spec.invariants.push_back(
        {name, table.get_string("query"), table.get_location("query"), table.find_bool("final_only").value_or(false)});
  }
  if (std::ranges::all_of(spec.transactions, [](const auto& transaction) { return transaction.weight == 0; })) {
    root.reject_unknown_keys();  // A misspelled table is the likely cause.
    root.throw_error("sql", "the file needs a [[transaction]] with a positive weight");
  }
  return spec;
}

SqlRunSettings read_run_settings(Parameters& parameters, int default_client_count) {
  SqlRunSettings settings;
  ClientSettings& clients = settings.clients;
  clients.client_count = parameters.size("clients", default_client_count, 1, 1000, "Concurrent clients");
  clients.transaction_count = parameters.size("transactions", std::max(200, 4 * default_client_count), 1, 10'000'000,
                                              "Executions of scripts, shared among the clients");
  clients.duration = parameters.duration("duration", 30s, 1s, 24h, "The time over which they are spread");
  clients.load = {SteadyLoad::read_rate(parameters), clients.duration};
  settings.topology = std::make_shared<const Topology>(parameters);
  settings.longest_outage = read_longest_outage(parameters, settings.longest_outage);
  clients.burst_size = parameters.count("burst", 2, 1, 10'000'000, "Scripts that a client runs back to back");
  settings.max_attempt_count = parameters.count("max_tries", settings.max_attempt_count, 1, 1000,
                                                "Attempts of a script whose error is listed in `retry`");
  settings.snapshot_count = parameters.count("snapshots", settings.snapshot_count, 0, 100'000,
                                             "Checks of the invariants before the final one");
  return settings;
}

// The protocol is a parameter, so the scenario has the points and the planted bugs of all four.
void declare_protocols(Scenario& scenario) {
  for (const auto make :
       {make_status_tablet_scenario, make_percolator_scenario, make_spanner_scenario, make_cockroach_scenario}) {
    const Scenario protocol = make();
    for (const NamedDescription& point : protocol.points)
      if (!std::ranges::contains(scenario.points, point.name, &NamedDescription::name))
        scenario.points.push_back(point);
    scenario.unlisted_bugs.append_range(protocol.bugs);
    scenario.unlisted_bugs.append_range(protocol.unlisted_bugs);
  }
  scenario.schedule_points = make_coordinator_points("the node that decides a commit: it has logged no outcome",
                                                     "the node that decides a commit: the commit is replicated");
  scenario.rejects_undeclared_points = true;
}

// Shrinking prepares a scenario again for each size, so the last workload is kept while the database options stay.
class WorkloadCache {
 public:
  explicit WorkloadCache(SqlWorkloadSpec spec) : spec_(std::move(spec)) {}

  Setup prepare(Parameters& parameters) {
    const sql::DatabaseOptions options = sql::DatabaseOptions::read(parameters);
    const store::ClusterPlan& cluster = options.cluster;
    const uint64_t key =
        digest_of(std::tuple(std::string(cluster.protocol->name), cluster.nodes, cluster.replicas, cluster.zones,
                             cluster.options.conflicts, options.isolation, options.tablet_count, options.is_colocated));
    const SqlRunSettings settings = read_run_settings(parameters, spec_.client_count);
    if (const int region_count = settings.topology->get_region_count(); region_count > cluster.nodes)
      throw InputError("nodes ({}) must be at least the number of regions in round_trips ({})", cluster.nodes,
                       region_count);
    if (!workload_ || key != key_) workload_ = std::make_shared<SqlWorkload>(spec_, options);
    key_ = key;
    return [workload = workload_, settings](World& world) { build_sql_run(world, *workload, settings); };
  }

 private:
  SqlWorkloadSpec spec_;
  std::shared_ptr<const SqlWorkload> workload_;
  uint64_t key_ = 0;
};

Scenario load_sql_scenario(ScenarioFile& file) {
  const auto cache = std::make_shared<WorkloadCache>(read_workload_spec(file));
  Scenario scenario{.summary = "SQL transactions on the sharded store",
                    .prepare = [cache](Parameters& parameters) { return cache->prepare(parameters); },
                    .default_runs = 300};
  declare_protocols(scenario);
  return scenario;
}

}  // namespace

scenario_file::Loader make_sql_loader() { return {"sql", load_sql_scenario}; }

}  // namespace faultline::scenarios
