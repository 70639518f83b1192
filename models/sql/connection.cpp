// Transaction blocks, settings, and the retry of a transaction's first statement.

#include <faultline/models/sql/connection.hpp>
#include <faultline/models/sql/executor/write_batch.hpp>
#include <faultline/models/sql/parser/errors.hpp>

namespace faultline::sql {

Connection::Connection(const Database::State& database, SequenceCache* sequence_cache)
    : database_(database), sequence_cache_(sequence_cache != nullptr ? *sequence_cache : own_sequence_cache_) {
  settings.default_mode.isolation = database.options.isolation;
}

Settings Connection::get_default_settings() const { return {.default_mode = {database_.options.isolation}}; }

void Connection::reset_settings() {
  save_settings();
  settings = get_default_settings();
}

void Connection::save_settings() {
  sequences_by_name_.clear();
  if (is_in_block() && !saved_settings_) saved_settings_ = settings;
}

void Connection::set_setting(std::string_view name, std::string_view value) {
  if (offline_contents == nullptr) throw_unsupported("set_config in a workload");
  save_settings();
  settings.set_parameter(name, value, get_default_settings());
}

void Connection::require_usable_block() const {
  if (block_ == Block::failed)
    throw SqlError(sqlstate::in_failed_sql_transaction,
                   "current transaction is aborted, commands ignored until end of transaction block");
}

void Connection::require_writable(std::string_view command) const {
  if (is_in_block() ? mode_.is_read_only : settings.default_mode.is_read_only)
    throw SqlError(sqlstate::read_only_sql_transaction, "cannot execute {} in a read-only transaction", command);
}

void Connection::fail() {
  storage.abort();
  deferred_checks_.clear();
  if (block_ == Block::open) block_ = Block::failed;
}

void Connection::roll_back() {
  fail();
  block_ = Block::none;
  if (!saved_settings_) return;
  settings = *std::exchange(saved_settings_, std::nullopt);
  sequences_by_name_.clear();
}

void Connection::start_transaction() {
  mode_ = settings.default_mode;
  has_run_query_ = false;
  transaction_timestamp_.reset();
}

void Connection::apply_modes(const PreparedStatement& statement, TransactionMode& mode) const {
  const bool changes_isolation = statement.isolation.value_or(mode.isolation) != mode.isolation;
  const bool allows_writes = mode.is_read_only && statement.is_read_only == false;
  if (&mode == &mode_ && has_run_query_ && (changes_isolation || allows_writes))
    throw SqlError(sqlstate::active_sql_transaction, "the transaction's mode must be set before any query");
  mode = {statement.isolation.value_or(mode.isolation), statement.is_read_only.value_or(mode.is_read_only)};
}

void Connection::commit() {
  check_deferred_constraints(get_context());
  storage.commit();
}

Result Connection::execute(const PreparedStatement& statement, std::span<const Value> parameters) {
  if (parameters.size() < statement.parameter_count)
    throw std::invalid_argument(fmt::format("Session::execute: the statement has {} parameters, but {} are given",
                                            statement.parameter_count, parameters.size()));
  try {
    return dispatch(statement, parameters);
  } catch (const SqlError&) {
    if (statement.kind == PreparedStatement::Kind::commit) roll_back();
    fail();
    throw;
  }
}

Result Connection::dispatch(const PreparedStatement& statement, std::span<const Value> parameters) {
  using Kind = PreparedStatement::Kind;
  if (statement.kind == Kind::rollback || (statement.kind == Kind::commit && block_ == Block::failed)) {
    roll_back();
    return {"ROLLBACK"};
  }
  require_usable_block();
  if (!is_in_block()) start_transaction();
  Result result{statement.command, {}, statement.columns};
  switch (statement.kind) {
    case Kind::plan:
      return run_plan(statement, parameters, nullptr);
    case Kind::explain:
      for (const std::string& line : statement.is_analyze ? explain_analyze(statement, parameters)
                                                          : explain_plan(*statement.plan, nullptr, false))
        result.rows.push_back({Value::from_bytes(line)});
      break;
    case Kind::begin:
      block_ = Block::open;
      get_transaction_timestamp();
      [[fallthrough]];
    case Kind::set_transaction:
      apply_modes(statement, mode_);
      break;
    case Kind::commit:
      commit();
      block_ = Block::none;
      saved_settings_.reset();
      break;
    case Kind::set_default_mode:
      save_settings();
      apply_modes(statement, settings.default_mode);
      break;
    case Kind::set:
      save_settings();
      if (statement.name.empty())
        reset_settings();
      else
        settings.set_parameter(statement.name, statement.value, get_default_settings());
      break;
    case Kind::show:
      result.rows.push_back(
          {Value::from_bytes(statement.name == "transaction_isolation" ? std::string(format_isolation(mode_.isolation))
                                                                       : settings.get_parameter(statement.name))});
      break;
    default:
      break;
  }
  return result;
}

// As YSQL does, it retries a conflict as long as the client has seen no result of the transaction.
Result Connection::run_plan(const PreparedStatement& statement, std::span<const Value> parameters,
                            StatementStats* plan_stats) {
  constexpr int max_retry_count = 60;
  const bool is_autocommit = !is_in_block();
  const bool is_first = !storage.has_transaction();
  if (statement.plan->takes_locks) require_writable("a write or a row lock");
  has_run_query_ = true;
  if (is_first) {
    const store::Protocol& protocol = get_transaction_manager(*storage.get_gateway()).protocol;
    // A statement that runs alone, as those of a script do, is serializable under any protocol.
    if (mode_.isolation > protocol.max_isolation && !(is_autocommit && offline_contents != nullptr))
      throw SqlError(sqlstate::feature_not_supported, "protocol {} does not support the isolation level {}",
                     protocol.name, format_isolation(mode_.isolation));
    storage.set_mode({std::min(mode_.isolation, protocol.max_isolation),
                      mode_.is_read_only || (is_autocommit && !statement.plan->takes_locks)});
  }
  for (int retry_count = 0;; ++retry_count, ++stats.statement_retries) {
    try {
      Result result = execute_plan(statement.plan, get_context(), parameters, is_autocommit, plan_stats);
      if (is_autocommit) commit();
      return result;
    } catch (const StorageError& error) {
      if (!is_first || error.failure != store::Failure::conflict || retry_count == max_retry_count) throw;
    }
    storage.abort();
    deferred_checks_.clear();
    Node& node = storage.get_gateway()->node;
    node.sleep(node.random_duration("sql-retry-backoff", 0ms, 2ms * (1 << std::min(retry_count, 7))));
  }
}

Session::Session(store::Server& gateway, const Database& database, SequenceCache* sequence_cache)
    : connection_(std::make_unique<Connection>(database.get_state(), sequence_cache)) {
  connection_->storage.set_gateway(&gateway);
}

Session::~Session() = default;

Result Session::execute(const PreparedStatement& statement, std::span<const Value> parameters) {
  return connection_->execute(statement, parameters);
}

bool Session::is_in_transaction_block() const { return connection_->is_in_block(); }
void Session::roll_back() { connection_->roll_back(); }
SessionStats& Session::get_stats() { return connection_->stats; }

const std::vector<ResultColumn>* get_result_columns(const PreparedStatement& statement) {
  return statement.columns.get();
}

std::string Result::format_command_tag() const {
  if (!row_count) return std::string(command);
  return fmt::format("{} {}{}", command, command == "INSERT" ? "0 " : "", *row_count);
}

}  // namespace faultline::sql
