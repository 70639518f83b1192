#include <faultline/base/error.hpp>
#include <faultline/base/files.hpp>
#include <faultline/models/sql/ddl/ddl.hpp>
#include <faultline/models/sql/parser/tree.hpp>
#include <faultline/models/sql/script_runner.hpp>
#include <faultline/models/transactions/cockroach/protocol.hpp>
#include <faultline/models/transactions/percolator/protocol.hpp>
#include <faultline/models/transactions/spanner/protocol.hpp>

namespace faultline::sql {

DatabaseOptions DatabaseOptions::read(Parameters& parameters) {
  const std::array protocols{&store::status_tablet::protocol, &store::percolator::protocol, &store::spanner::protocol,
                             &store::cockroach::protocol};
  std::vector<std::string> names;
  names.reserve(protocols.size());
  for (const store::Protocol* protocol : protocols) names.emplace_back(protocol->name);
  DatabaseOptions options;
  store::ClusterPlan& cluster = options.cluster;
  cluster.protocol = protocols[parameters.one_of("protocol", names, "The commit protocol")];
  if (cluster.protocol == &store::spanner::protocol) cluster.options.raft.raft.max_clock_skew = 8ms;
  cluster.nodes = parameters.count("nodes", cluster.nodes, 1, 1000, "Servers");
  cluster.replicas = parameters.count("replicas", std::min(3, cluster.nodes), 1, 9, "Replicas of each tablet");
  cluster.zones = parameters.count("zones", 1, 1, 1000, "Servers are assigned to zones round-robin");
  if (std::max(cluster.replicas, cluster.zones) > cluster.nodes)
    throw InputError("replicas ({}) and zones ({}) cannot exceed nodes ({})", cluster.replicas, cluster.zones,
                     cluster.nodes);
  options.tablet_count = parameters.count("tablets", cluster.nodes, 1, max_tablet_count,
                                          "Tablets of a hashed table or index without SPLIT INTO");
  options.isolation = static_cast<store::Isolation>(
      parameters.one_of("isolation", {"read-committed", "snapshot", "serializable"}, "The default isolation level"));
  if (options.isolation > cluster.protocol->max_isolation)
    throw InputError("protocol {} does not support isolation=serializable", cluster.protocol->name);
  cluster.options.conflicts = static_cast<store::Conflicts>(
      parameters.one_of("conflicts", {"wait", "fail"}, "Wait for a lock's holder, or resolve by priority"));
  options.is_colocated = parameters.flag("colocation", false, "Tables are colocated unless they opt out");
  return options;
}

std::string Outcome::format_error() const {
  return fmt::format("{}:{}: ERROR {}: {}", file_name, line, error->sqlstate, error->what());
}

Database::Database(DatabaseOptions options)
    : read_file([](const std::string& path) { return faultline::read_file(path, max_file_bytes); }),
      state_(std::make_unique<State>(std::move(options))),
      runner_(std::make_unique<ScriptRunner>(*this, *state_)) {
  state_->contents.catalog.is_colocated = state_->options.is_colocated;
}

Database::~Database() = default;

void Database::run(ScriptReader& reader, const std::function<bool(Outcome)>& on_outcome) {
  runner_->run(reader, on_outcome);
}

std::vector<Outcome> Database::run_script(std::string_view script) {
  ScriptReader reader(std::string(script), "script");
  std::vector<Outcome> outcomes;
  run(reader, [&](Outcome outcome) {
    outcomes.push_back(std::move(outcome));
    return true;
  });
  return outcomes;
}

void Database::load(std::string_view script, const std::string& file_name) {
  ScriptReader reader(std::string(script), file_name);
  std::string message;
  run(reader, [&](const Outcome& outcome) {
    if (outcome.error) message = outcome.format_error();
    return !outcome.error;
  });
  if (!message.empty()) throw InputError("{}", message);
}

std::shared_ptr<const PreparedStatement> Database::prepare(std::string_view statement,
                                                           std::span<const Type> parameter_types) const {
  const ParsedStatement parsed(statement);
  if (const PgQuery__Node* root = parsed.get_root(); root != nullptr && is_ddl(*root))
    throw_unsupported(get_statement_name(*root, statement) + " in a workload");
  auto prepared = std::make_shared<PreparedStatement>(
      prepare_statement(parsed, state_->contents.catalog, Settings(), {{std::from_range, parameter_types}}));
  // The other statements are planned already.
  if (prepared->kind == PreparedStatement::Kind::set && !prepared->name.starts_with("default_transaction_"))
    throw_unsupported(fmt::format("SET {} in a workload", prepared->name));
  return prepared;
}

store::ClusterPlan Database::make_cluster_plan() const {
  if (!state_->table_plans) state_->table_plans = state_->contents.make_table_plans();
  store::ClusterPlan plan = state_->options.cluster;
  plan.tables = *state_->table_plans;
  return plan;
}

std::string Database::describe_tablet(const store::KeyRange& range) const {
  return sql::describe_tablet(state_->contents, range);
}

}  // namespace faultline::sql
