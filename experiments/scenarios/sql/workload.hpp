#pragma once

#include <map>

#include <faultline/experiments/scenarios/sql/script.hpp>
#include <faultline/experiments/scenarios/store/clients.hpp>
#include <faultline/models/sql/database.hpp>

namespace faultline::scenarios {

// What a scenario file for SQL says, with the text of the files that it names. See docs/sql.md.
struct SqlWorkloadSpec {
  struct SourceFile {
    std::string name;
    std::string text;
  };
  struct Transaction {
    SourceFile script;
    int weight = 1;
  };
  struct Invariant {
    std::string name;
    std::string query;
    std::string location;  // "FILE:LINE", for messages.
    bool is_final_only = false;
  };

  std::string directory;  // Where the relative paths of COPY start.
  std::vector<SourceFile> setup;
  std::vector<Transaction> transactions;
  std::vector<Invariant> invariants;
  std::map<std::string, std::string> variables;
  std::vector<std::string> retried_sqlstates{std::string(sql::sqlstate::serialization_failure)};
  int client_count = 4;
  std::optional<double> max_tablet_share;
};

// A loaded database with its parsed scripts. All runs with equal DatabaseOptions share one.
class SqlWorkload {
 public:
  struct Invariant {
    Label name;
    std::shared_ptr<const sql::PreparedStatement> query;
    bool is_final_only;
  };

  // Executes the setup scripts and plans every statement. Throws an InputError that names a file and a line.
  SqlWorkload(SqlWorkloadSpec workload_spec, const sql::DatabaseOptions& options);

  // Database::prepare with a cache.
  const sql::PreparedStatement& prepare(const pgbench::StatementTemplate& statement,
                                        std::span<const sql::Type> parameter_types) const;

  SqlWorkloadSpec spec;
  sql::Database database;
  std::vector<std::string> copied_files;  // The absolute paths that COPY has read.
  pgbench::VariableNames variable_names;
  std::vector<pgbench::Variable> initial_variables;
  std::vector<pgbench::Script> scripts;  // One for each of `spec.transactions`.
  std::vector<Invariant> invariants;
  std::shared_ptr<const sql::PreparedStatement> begin_snapshot;
  std::shared_ptr<const sql::PreparedStatement> commit;

 private:
  struct CachedPlan {
    std::vector<sql::Type> parameter_types;
    std::shared_ptr<const sql::PreparedStatement> statement;
  };

  void define_variables();
  std::vector<std::string> describe_statement(const pgbench::StatementTemplate& statement) const;
  Invariant prepare_invariant(const SqlWorkloadSpec::Invariant& invariant) const;

  mutable std::multimap<const pgbench::StatementTemplate*, CachedPlan> plans_;
};

// The parameters of one run, beside the DatabaseOptions.
struct SqlRunSettings {
  ClientSettings clients;
  std::shared_ptr<const Topology> topology;
  Duration longest_outage = RandomFaults().longest_outage;
  int max_attempt_count = 10;
  int snapshot_count = 20;
};

// Adds the cluster, the clients, the faults, the invariants and the report. `workload` must outlive the run.
void build_sql_run(World& world, const SqlWorkload& workload, SqlRunSettings settings);

}  // namespace faultline::scenarios
