#include <fmt/ranges.h>

#include <faultline/experiments/scenarios/sql/gateway.hpp>
#include <faultline/models/sql/types/cast.hpp>

namespace faultline::scenarios {
namespace {

bool is_transient(const sql::SqlError& error) {
  return error.sqlstate.starts_with("40") || error.sqlstate.starts_with("08");
}

// Returns the type that the literal for `variable` would have.
sql::TypeId get_parameter_type(const pgbench::Variable& variable) {
  if (variable.value.is_null()) return sql::TypeId::unknown;
  if (variable.is_column) return variable.type;
  if (variable.type == sql::TypeId::int8 && std::in_range<int32_t>(variable.value.get_integer()))
    return sql::TypeId::int4;
  return variable.type == sql::TypeId::float8 ? sql::TypeId::numeric : variable.type;
}

// Returns `text` on one line of limited length.
std::string abbreviate_statement(std::string_view text) {
  constexpr size_t max_size = 200;
  std::string line;
  for (const char character : text) {
    if (line.size() >= max_size && (character & 0xc0) != 0x80) return line + "...";
    const bool is_space = std::isspace(static_cast<uint8_t>(character)) != 0;
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : character;
  }
  return line;
}

// Formats a single row as its values, and any other result as its command tag.
std::string summarize_result(const sql::Result& result) {
  if (!result.columns || result.rows.size() != 1) return result.format_command_tag();
  std::vector<std::string> cells;
  for (const sql::ResultColumn& column : *result.columns)
    cells.push_back(format_literal(result.rows[0][cells.size()], column.type));
  return fmt::format("({})", fmt::join(cells, ", "));
}

class ScriptExecution {
 public:
  ScriptExecution(store::Server& server, sql::SequenceCache& sequences, SqlRun& run, const ScriptRequest& request)
      : node_(server.node),
        run_(run),
        script_(run.workload.scripts[request.script]),
        session_(server, run.workload.database, &sequences),
        variables_(request.variables),
        state_{run.workload.variable_names, variables_, SplitMix64(request.seed)},
        client_index_(request.client) {
    ++run_.running_script_count;
  }
  ScriptExecution(const ScriptExecution&) = delete;
  ScriptExecution& operator=(const ScriptExecution&) = delete;
  ~ScriptExecution() { --run_.running_script_count; }

  ScriptResult execute() {
    ScriptResult result;
    std::string mistake;
    try {
      for (size_t next = 0; next < script_.commands.size();) next = execute_command(next);
      if (session_.is_in_transaction_block()) throw pgbench::ScriptError("the script ends inside a transaction block");
    } catch (const sql::SqlError& error) {
      result.sqlstate = error.sqlstate;
      if (!is_transient(error) && !error.sqlstate.starts_with("23") &&
          !std::ranges::contains(run_.workload.spec.retried_sqlstates, error.sqlstate))
        mistake = fmt::format("{} (SQLSTATE {})", error.what(), error.sqlstate);
    } catch (const pgbench::ScriptError& error) {
      mistake = error.what();
    }
    session_.roll_back();
    run_.report.check_invariant(mistake.empty(), "script-succeeds",
                                [&] { return fmt::format("{}:{}: {}", script_.file_name, line_, mistake); });
    for (const auto& [tablet, request_count] : session_.get_stats().tablets.requests) result.tablets.push_back(tablet);
    result.variables = std::move(variables_);
    return result;
  }

 private:
  // Returns the index of the next command.
  size_t execute_command(size_t index) {
    using Kind = pgbench::Command::Kind;
    const pgbench::Command& command = script_.commands[index];
    line_ = command.line;
    if (command.kind == Kind::statement) execute_statement(command);
    if (command.kind == Kind::set) variables_[command.target] = command.expression(state_);
    if (command.kind == Kind::sleep) {
      const int64_t count = command.expression(state_).to_integer();
      if (count > max_sleep / command.sleep_unit)
        throw pgbench::ScriptError(fmt::format("\\sleep is limited to {}", format_duration(max_sleep)));
      node_.sleep(command.sleep_unit * std::max<int64_t>(count, 0));
    }
    const bool jumps =
        command.kind == Kind::jump || (command.kind == Kind::jump_unless && !command.expression(state_).is_true());
    return jumps ? command.target : index + 1;
  }

  void execute_statement(const pgbench::Command& command) {
    sql::Result result;
    try {
      result = execute_with_variables(command.statement);
    } catch (const sql::SqlError& error) {
      if (run_.world.explaining())
        log_statement(command.statement, fmt::format("ERROR {}: {}", error.sqlstate, error.what()));
      throw;
    }
    if (run_.world.explaining()) log_statement(command.statement, result.row_count ? summarize_result(result) : "");
    if (command.gset_variables.empty()) return;
    if (result.rows.size() != 1)
      throw pgbench::ScriptError(fmt::format("\\gset expected one row, but got {}", result.rows.size()));
    for (size_t column = 0; column < command.gset_variables.size(); ++column)
      variables_[command.gset_variables[column]] = {
          .value = result.rows[0][column], .type = (*result.columns)[column].type.id, .is_column = true};
  }

  sql::Result execute_with_variables(const pgbench::StatementTemplate& statement) {
    if (statement.needs_text_substitution)
      return session_.execute(*run_.workload.database.prepare(format_statement(statement)));
    PoolVector<sql::Type> types;
    sql::Tuple parameters;
    for (const size_t index : statement.variables) {
      const pgbench::Variable& variable = state_.get_variable(index);
      types.emplace_back(get_parameter_type(variable));
      parameters.push_back(cast_value(variable.value, variable.type, types.back(), sql::CastContext::assignment));
    }
    return session_.execute(run_.workload.prepare(statement, types), parameters);
  }

  std::string format_statement(const pgbench::StatementTemplate& statement) const {
    return statement.substitute([&](size_t position) {
      const pgbench::Variable& variable = state_.get_variable(statement.variables[position]);
      const std::string& before = statement.fragments[position];
      if (!statement.is_spliced[position])
        return (before.ends_with('-') ? " " : "") + format_literal(variable.value, variable.type);
      return variable.format();
    });
  }

  void log_statement(const pgbench::StatementTemplate& statement, std::string_view outcome) {
    const std::string text = abbreviate_statement(format_statement(statement)) +
                             (outcome.empty() ? "" : "  -> " + abbreviate_statement(outcome));
    const std::string& client_name = run_.world.name_of(run_.clients[client_index_]);
    node_.note("{}: {}", client_name, text);
    run_.report.record_statement(client_name, text);
  }

  static constexpr Duration max_sleep = 30s;  // A client waits 40 s for a script.

  Node& node_;
  SqlRun& run_;
  const pgbench::Script& script_;
  sql::Session session_;
  ScriptVariables variables_;
  pgbench::ScriptState state_;
  uint32_t client_index_;
  int line_ = 0;
};

// Returns why `result` is not a single true value, or an empty string.
std::string describe_violation(const sql::Result& result) {
  if (result.rows.size() != 1) return fmt::format("returned {} rows instead of one", result.rows.size());
  return result.rows[0][0].is_true() ? "" : "returned " + format_literal(result.rows[0][0], sql::TypeId::boolean);
}

// Evaluates the invariants in one snapshot. Their results count only if that transaction commits.
ScriptResult check_invariants(store::Server& server, SqlRun& run, bool is_final) {
  const SqlWorkload& workload = run.workload;
  sql::Session session(server, workload.database);
  std::vector<std::pair<Label, std::string>> outcomes;
  try {
    session.execute(*workload.begin_snapshot);
    for (const auto& invariant : workload.invariants) {
      if (invariant.is_final_only && !is_final) continue;
      outcomes.emplace_back(invariant.name, "");
      outcomes.back().second = describe_violation(session.execute(*invariant.query));
    }
    session.execute(*workload.commit);
  } catch (const sql::SqlError& error) {
    session.roll_back();
    if (is_transient(error) || outcomes.empty()) return store::Failure::unknown;
    outcomes.back().second = fmt::format("failed: {} (SQLSTATE {})", error.what(), error.sqlstate);
  }
  for (const auto& [name, violation] : outcomes)
    run.report.check_invariant(violation.empty(), name, [&] {
      return fmt::format("{}, its query {}", is_final ? "at the end of the run" : "in a snapshot", violation);
    });
  return {};
}

}  // namespace

void serve_scripts(store::Server& server, SqlRun& run) {
  auto& sequences = server.node.make<sql::SequenceCache>();
  serve_connections<RunScript, ScriptReply>(server.node, [&server, &sequences, &run](const ScriptRequest& request) {
    if (request.kind == ScriptRequest::Kind::script) return ScriptExecution(server, sequences, run, request).execute();
    return check_invariants(server, run, request.kind == ScriptRequest::Kind::final_check);
  });
}

}  // namespace faultline::scenarios
