#include <faultline/models/sql/ddl/ddl.hpp>
#include <faultline/models/sql/parser/tree.hpp>
#include <faultline/models/sql/script_runner.hpp>

namespace faultline::sql {
namespace {

int64_t count_committed_entries(const store::ClusterInspector& inspector) {
  int64_t count = 0;
  for (store::TabletId id = master::master_tablet + 1; id < inspector.map().size(); ++id)
    if (const store::Tablet* leader = inspector.find_leader(id))
      count += static_cast<int64_t>(leader->replica().commit());
  return count;
}

bool is_insert(const ParsedStatement* statement) {
  const PgQuery__Node* root = statement != nullptr ? statement->get_root() : nullptr;
  return root != nullptr && root->node_case == PG_QUERY__NODE__NODE_INSERT_STMT;
}

void wait_for_leaders(Node& node, const store::ClusterInspector& inspector) {
  for (store::TabletId id = 0; id < inspector.map().size(); ++id)
    while (inspector.find_leader(id) == nullptr) node.sleep(10ms);
}

}  // namespace

ScriptRunner::ScriptRunner(const Database& database, Database::State& state)
    : database_(database), state_(state), connection_(state, nullptr) {
  connection_.offline_contents = &state.contents;
  connection_.storage.modified_relations = &modified_relations_;
}

void ScriptRunner::run(ScriptReader& reader, const std::function<bool(Outcome)>& on_outcome) {
  reader_ = &reader;
  on_outcome_ = &on_outcome;
  is_stopped_ = false;
  pending_.reset();
  while (fetch_statement()) {
    if (get_required_mode() == Mode::online)
      run_cluster();
    else
      execute_pending();
    if (must_restore_contents_) restore_contents();
  }
  connection_.roll_back();
  if (rollback_contents_) restore_contents();
  // pg_dump empties the search path, which would hide its tables from the next script.
  if (connection_.settings.search_path.empty()) connection_.reset_settings();
}

bool ScriptRunner::fetch_statement() {
  if (is_stopped_ || pending_) return !is_stopped_;
  std::optional<ScriptItem> item = reader_->read_item();
  is_stopped_ = !item;
  if (!item) return false;
  PendingStatement& statement = pending_.emplace(std::move(*item));
  std::string& text = statement.item.text;
  if (connection_.settings.is_latin1) text = convert_latin1_to_utf8(text);
  if (to_lower_case(text.substr(0, 6)) == "\\copy ") text[0] = ' ';
  if (text.starts_with('\\')) return true;
  try {
    statement.parsed = std::make_shared<const ParsedStatement>(text);
  } catch (const SqlError& error) {
    statement.error = error;
    return true;
  }
  const PgQuery__Node* root = statement.parsed->get_root();
  const auto* copy = root != nullptr ? SQL_AS(*root, COPY_STMT, copy_stmt) : nullptr;
  if (copy != nullptr && copy->is_from != 0 && *copy->filename == 0) statement.copy_data = reader_->read_copy_data();
  return true;
}

ScriptRunner::Mode ScriptRunner::get_required_mode() const {
  if (pending_->error) return Mode::any;
  if (!pending_->parsed) return pending_->item.text.starts_with("\\c") ? Mode::offline : Mode::any;
  if (pending_->parsed->get_root() == nullptr) return Mode::any;
  const PgQuery__Node& root = *pending_->parsed->get_root();
  switch (root.node_case) {
    case PG_QUERY__NODE__NODE_SELECT_STMT:
    case PG_QUERY__NODE__NODE_INSERT_STMT:
    case PG_QUERY__NODE__NODE_UPDATE_STMT:
    case PG_QUERY__NODE__NODE_DELETE_STMT:
    case PG_QUERY__NODE__NODE_COPY_STMT:
    case PG_QUERY__NODE__NODE_EXPLAIN_STMT:
    case PG_QUERY__NODE__NODE_EXECUTE_STMT:
      return Mode::online;
    case PG_QUERY__NODE__NODE_TRANSACTION_STMT:
      return connection_.has_deferred_checks() ? Mode::online : Mode::any;
    default:
      return is_ddl(root) && !connection_.has_deferred_checks() ? Mode::offline : Mode::any;
  }
}

void ScriptRunner::execute_pending() {
  PendingStatement statement = *std::exchange(pending_, std::nullopt);
  Outcome outcome{reader_->get_file_name(), statement.item.line};
  try {
    outcome.result = execute_statement(statement);
  } catch (const SqlError& error) {
    connection_.fail();
    outcome.error = error;
    const std::string_view before = std::string_view(statement.item.text).substr(0, std::max(error.location, 0));
    outcome.line += static_cast<int>(std::ranges::count(before, '\n'));
  }
  if (rollback_contents_ && !connection_.is_in_block()) {
    must_restore_contents_ = outcome.result.command != "COMMIT";
    if (!must_restore_contents_) rollback_contents_.reset();
  }
  if (outcome.error || !outcome.result.command.empty()) is_stopped_ = !(*on_outcome_)(std::move(outcome));
}

// Sequences are not transactional.
void ScriptRunner::restore_contents() {
  const ObjectId sequences = get_sequence_relation().id;
  rollback_contents_->set_rows(sequences, state_.contents.get_rows(sequences));
  state_.contents = *std::exchange(rollback_contents_, std::nullopt);
  state_.table_plans.reset();
  must_restore_contents_ = false;
  connection_.release_sequences();
}

void ScriptRunner::run_cluster() {
  std::exception_ptr error;
  Duration end_time{};
  const RunResult result = simulate([&](World& world) {
    // One statement may load many rows, and the prompt waits for input.
    world.limits().cpu_per_event = world.limits().real_wait_per_event = forever;
    world.limits().events = UINT64_MAX;
    world.allow_vacuous_runs();
    auto& cluster = world.make<store::Cluster>(world, database_.make_cluster_plan());
    cluster.add_gateway("gateway", [&](store::Server& gateway) {
      try {
        serve_statements(world, gateway, cluster.inspector());
      } catch (const std::exception&) {
        error = std::current_exception();
        connection_.roll_back();
      }
      end_time = gateway.node.now();
    });
  });
  if (result.verdict != Verdict::ok)
    throw std::runtime_error(
        fmt::format("the simulated cluster failed without any fault: {}: {}", result.invariant, result.detail));
  connection_.storage.set_gateway(nullptr);
  connection_.count_log_entries = nullptr;
  connection_.release_sequences();
  state_.table_plans.reset();
  ++state_.finished_cluster_count;
  state_.elapsed_time += end_time;
  if (error) std::rethrow_exception(error);
}

void ScriptRunner::serve_statements(World& world, store::Server& gateway, const store::ClusterInspector& inspector) {
  wait_for_leaders(gateway.node, inspector);
  modified_relations_.clear();
  connection_.storage.set_gateway(&gateway);
  connection_.count_log_entries = [&inspector] { return count_committed_entries(inspector); };
  while (!must_restore_contents_ && fetch_statement() && get_required_mode() != Mode::offline) {
    // A tablet keeps a transaction's intents in one sorted array, so each further statement would take longer.
    constexpr size_t max_open_row_count = 8192;
    if (connection_.storage.has_transaction() && connection_.storage.get_written_row_count() > max_open_row_count &&
        is_insert(pending_->parsed.get()))
      commit_provisionally(gateway);
    execute_pending();
    world.progress();
  }
  if (is_stopped_) connection_.roll_back();
  commit_provisionally(gateway);
  save_rows(gateway, state_.contents);
}

void ScriptRunner::commit_provisionally(store::Server& gateway) {
  if (!connection_.storage.has_transaction()) return;
  if (!rollback_contents_) save_rows(gateway, rollback_contents_.emplace(state_.contents));
  connection_.storage.commit();
}

void ScriptRunner::save_rows(store::Server& gateway, Contents& contents) {
  store::RequestStats unused_stats;
  Storage storage(unused_stats);
  storage.set_gateway(&gateway);
  storage.set_mode({store::Isolation::snapshot, true});
  for (const Relation* relation : state_.contents.get_relations()) {
    if (!modified_relations_.contains(relation->id)) continue;
    contents.set_rows(relation->id, storage.scan(relation->get_range(), SIZE_MAX, store::Lock::none));
    storage.commit();
  }
}

}  // namespace faultline::sql
