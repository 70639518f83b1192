#pragma once

#include <faultline/models/sql/connection.hpp>
#include <faultline/models/sql/parser/script_reader.hpp>

namespace faultline::sql {

// Executes scripts in one session. A cluster's tables are fixed, so it alternates between two modes: a run of a cluster
// that starts from the database's contents executes queries and writes, and DDL changes the contents between runs.
class ScriptRunner {
 public:
  // The arguments must outlive it.
  ScriptRunner(const Database& database, Database::State& state);

  // See Database::run.
  void run(ScriptReader& reader, const std::function<bool(Outcome)>& on_outcome);

 private:
  struct PendingStatement {
    ScriptItem item;
    std::shared_ptr<const ParsedStatement> parsed;  // Null for a backslash command, and after a syntax error.
    std::optional<SqlError> error;
    std::string copy_data;
  };
  struct NamedStatement {
    std::shared_ptr<const ParsedStatement> definition;  // A PrepareStmt.
    std::vector<Type> parameter_types;
  };
  enum class Mode : uint8_t { any, online, offline };

  // script_runner.cpp
  // Returns false at the end of the script.
  bool fetch_statement();
  Mode get_required_mode() const;
  void execute_pending();
  void run_cluster();
  void serve_statements(World& world, store::Server& gateway, const store::ClusterInspector& inspector);
  // Commits the writes of an open block in the store, and keeps `rollback_contents_`. No other session can see them.
  void commit_provisionally(store::Server& gateway);
  // Copies the committed rows of `modified_relations_` to `contents`.
  void save_rows(store::Server& gateway, Contents& contents);
  void restore_contents();

  // script_statements.cpp
  Result execute_statement(PendingStatement& statement);
  Result execute_ddl_atomically(const std::shared_ptr<const ParsedStatement>& parsed);
  Result execute_copy(PendingStatement& statement);
  Result execute_named(const ParsedStatement& parsed, const PgQuery__Node& execute);
  Result define_named(const std::shared_ptr<const ParsedStatement>& parsed);
  Result change_databases(const PgQuery__Node& statement);
  Result execute_backslash_command(const std::string& text);

  const Database& database_;
  Database::State& state_;
  Connection connection_;
  std::map<std::string, NamedStatement> named_statements_;
  std::set<ObjectId> modified_relations_;  // In the current cluster.
  // The contents at the start of the current transaction block, once part of that has been committed in the store.
  std::optional<Contents> rollback_contents_;
  bool must_restore_contents_ = false;

  ScriptReader* reader_ = nullptr;
  const std::function<bool(Outcome)>* on_outcome_ = nullptr;
  std::optional<PendingStatement> pending_;
  bool is_stopped_ = false;
};

}  // namespace faultline::sql
