#include <faultline/models/sql/executor/statement.hpp>
#include <faultline/models/sql/executor/write_batch.hpp>

namespace faultline::sql {
namespace {

using StatementKind = StatementPlan::Kind;

// Returns the row that `assignments` make of the row in the slots of `target`.
Tuple compute_updated_row(const TableSource& target, const Assignments& assignments, const EvaluationContext& context) {
  Tuple row(context.row.begin() + target.first_slot, context.row.begin() + target.get_key_slot());
  for (const auto& [column, value] : assignments) row[column] = value->evaluate(context);
  compute_generated_columns(*target.table, row);
  check_row(*target.table, row, context.environment);
  return row;
}

// An UPDATE or DELETE of one row. If the row does not match or raises an error, the gateway executes the statement.
class UpdatePushdown final : public store::Pushdown {
 public:
  UpdatePushdown(std::shared_ptr<const StatementPlan> plan, const Execution& execution, const store::Key& key)
      : Pushdown({{key, key}}), plan_(std::move(plan)), detached_(execution) {}

  std::optional<store::Row> update_row(const store::Row& before) const override {
    if (before.empty()) return std::nullopt;
    const TableSource& target = *plan_->target;
    decode_row(before, std::span(detached_.slots).subspan(target.first_slot, target.columns.size()));
    try {
      if (!satisfies_all(static_cast<const ScanNode&>(*plan_->root).filter, detached_.context)) return std::nullopt;
      if (plan_->kind == StatementKind::erase) return store::Row();
      return encode_row(compute_updated_row(target, plan_->assignments, detached_.context));
    } catch (const SqlError&) {
      return std::nullopt;
    }
  }

 private:
  std::shared_ptr<const StatementPlan> plan_;
  mutable DetachedContext detached_;
};

class StatementExecutor {
 public:
  StatementExecutor(const std::shared_ptr<const StatementPlan>& plan, Execution& execution, bool is_autocommit)
      : shared_plan_(plan), plan_(*plan), execution_(execution), is_autocommit_(is_autocommit) {}

  Result execute() {
    static constexpr std::string_view commands[] = {"SELECT", "INSERT", "UPDATE", "DELETE", "COPY"};
    if (plan_.is_pushed_down && try_pushed_update())
      row_count_ = 1;
    else
      read_and_write();
    return {commands[std::to_underlying(plan_.kind)], row_count_, plan_.columns, std::move(rows_)};
  }

 private:
  const Table& get_table() const { return *plan_.target->table; }
  std::span<Value> get_target_row() {
    return std::span(execution_.slots).subspan(plan_.target->first_slot, plan_.target->columns.size());
  }
  NodeStats& get_write_stats() { return execution_.stats != nullptr ? execution_.stats->writes : unused_stats_; }

  // YSQL's conditions for the fast path, given that the statement writes one row.
  bool can_write_directly() const {
    return is_autocommit_ && execution_.storage.has_pessimistic_locks() && !execution_.storage.has_transaction() &&
           get_table().get_indexes().empty() && get_table().foreign_keys.empty();
  }

  bool try_pushed_update() {
    Storage& storage = execution_.storage;
    if (!storage.has_pessimistic_locks()) return false;
    std::vector<store::KeyRange> keys;
    static_cast<const ScanNode&>(*plan_.root).path.append_ranges(execution_.context, keys);
    if (keys.size() != 1) return false;
    const bool is_direct = can_write_directly();
    if (is_direct) storage.begin_direct_write();
    if (storage.modified_relations != nullptr) storage.modified_relations->insert(get_table().id);
    ++get_write_stats().table.write_count;
    if (storage.update(keys.front().start, new UpdatePushdown(shared_plan_, execution_, keys.front().start))) {
      NodeStats& scan_stats = execution_.get_stats(*plan_.root);
      scan_stats.loop_count = scan_stats.row_count = 1;
      return true;
    }
    if (is_direct) storage.abort();
    return false;
  }

  void read_and_write() {
    const auto read = [this] { read_rows(); };
    try {
      if (plan_.reads_tables)
        execution_.read_rows(read);
      else
        read();
    } catch (const StorageError&) {
      throw;
    } catch (const SqlError&) {
      // PostgreSQL inserts row by row, so it reports a duplicate before an error in a later row.
      constexpr size_t max_operation_count = 1000;
      if (plan_.kind == StatementKind::insert && batch_ && batch_->get_operations().size() <= max_operation_count)
        batch_->flush();
      throw;
    }
    if (!batch_) return;
    if (batch_->get_operations().size() == 1 && !plan_.reads_tables && can_write_directly())
      execution_.storage.begin_direct_write();
    batch_->finish();
  }

  // It may be called several times, so it starts afresh.
  void read_rows() {
    rows_.clear();
    row_count_ = 0;
    if (plan_.target) batch_.emplace(execution_, get_write_stats() = {});
    if (plan_.on_conflict) return upsert_rows();
    std::set<store::Key> changed_keys;
    plan_.root->run(execution_, [&] {
      if (plan_.kind == StatementKind::insert || plan_.kind == StatementKind::copy) {
        compute_inserted_row();
        batch_->insert_row(get_table(), get_target_row());
      } else if (plan_.kind != StatementKind::select) {
        const store::Key key = plan_.target->get_row_key(execution_);
        if (plan_.may_repeat_rows && !changed_keys.insert(key).second) return true;
        change_row(key);
        return true;
      }
      output_row();
      return true;
    });
  }

  void output_row() {
    ++row_count_;
    if (!plan_.columns) return;
    Tuple& row = rows_.emplace_back();
    row.reserve(plan_.outputs.size());
    for (const ExpressionPointer& output : plan_.outputs) row.push_back(output->evaluate(execution_.context));
  }

  void compute_inserted_row() {
    const std::span<Value> row = get_target_row();
    std::ranges::fill(row, Value());
    for (const auto& [column, value] : plan_.assignments) row[column] = value->evaluate(execution_.context);
    compute_generated_columns(get_table(), row);
    check_row(get_table(), row, &execution_.environment);
  }

  void change_row(const store::Key& key) {
    if (execution_.storage.is_read_committed())
      execution_.request_lock(plan_.target->get_stored_row(execution_), store::Lock::update);
    if (plan_.kind == StatementKind::update) return void(update_row(key, plan_.assignments));
    batch_->delete_row(get_table(), key, get_target_row());
    output_row();
  }

  // The slots hold the new row only for RETURNING, since a join may still need the old one.
  store::Key update_row(const store::Key& key, const Assignments& assignments) {
    Tuple row = compute_updated_row(*plan_.target, assignments, execution_.context);
    store::Key new_key = batch_->update_row(get_table(), key, get_target_row(), row);
    std::ranges::swap_ranges(row, get_target_row());
    output_row();
    std::ranges::swap_ranges(row, get_target_row());
    return new_key;
  }

  // Returns the key that `row` would have in `arbiter`, or the empty key if it cannot conflict there.
  store::Key get_arbiter_key(const Relation& arbiter, std::span<const Value> row) const {
    if (arbiter.id == get_table().id) return arbiter.encode_row_key(row);
    const auto entry = arbiter.make_entry(row, {});
    return entry && entry->must_be_unique ? entry->stored.key : store::Key();
  }

  // The lock on a missing key makes a concurrent insertion wait.
  store::Rows read_conflicting_rows(PoolVector<store::Key> keys, NodeStats::Requests& stats) {
    std::erase(keys, store::Key());
    if (keys.empty()) return {};
    Storage& storage = execution_.storage;
    store::Rows rows =
        storage.read(std::move(keys), storage.has_pessimistic_locks() ? store::Lock::update : store::Lock::none);
    ++stats.read_count;
    stats.scanned_row_count += std::ssize(rows);
    return rows;
  }

  struct UpsertState {
    store::Rows entries;                    // Those that the arbiters held before the statement.
    store::Rows rows;                       // The table's rows for the entries of a secondary index.
    std::map<store::Key, bool> is_written;  // False for a key that the statement has vacated.
    std::set<store::Key> updated_keys;
  };

  void upsert_rows() {
    const OnConflict& on_conflict = *plan_.on_conflict;
    std::vector<Tuple> proposed_rows;
    PoolVector<store::Key> keys;
    std::exception_ptr error;  // It is raised after the rows before it, whose errors come first.
    try {
      plan_.root->run(execution_, [&] {
        compute_inserted_row();
        for (const Relation* arbiter : on_conflict.arbiters)
          keys.push_back(get_arbiter_key(*arbiter, get_target_row()));
        proposed_rows.emplace_back(std::from_range, get_target_row());
        return true;
      });
    } catch (const StorageError&) {
      throw;
    } catch (const SqlError&) {
      error = std::current_exception();
    }
    const store::KeyRange table_range = get_table().get_primary().get_range();
    UpsertState state{read_conflicting_rows(keys, execution_.get_constraint_stats())};
    PoolVector<store::Key> row_keys;
    for (const store::KeyedRow& entry : state.entries)
      if (on_conflict.is_update && !table_range.contains(entry.key)) row_keys.push_back(get_indexed_row_key(entry.row));
    state.rows = read_conflicting_rows(std::move(row_keys), execution_.get_constraint_stats());

    const size_t arbiter_count = on_conflict.arbiters.size();
    for (size_t index = 0; index < proposed_rows.size(); ++index) {
      const size_t first_operation = batch_->get_operations().size();
      upsert_row(proposed_rows[index], std::span(keys).subspan(index * arbiter_count, arbiter_count), state);
      for (const store::RowOperation& operation : std::span(batch_->get_operations()).subspan(first_operation))
        state.is_written[operation.key] = operation.verb != store::Verb::erase;
    }
    if (error) std::rethrow_exception(error);
  }

  void upsert_row(const Tuple& proposed, std::span<const store::Key> keys, UpsertState& state) {
    const OnConflict& on_conflict = *plan_.on_conflict;
    const auto conflict = std::ranges::find_if(keys, [&](const store::Key& key) {
      const auto written = state.is_written.find(key);
      return written != state.is_written.end() ? written->second : !find_row(state.entries, key).empty();
    });
    if (conflict == keys.end()) {
      std::ranges::copy(proposed, get_target_row().begin());
      batch_->insert_row(get_table(), proposed);
      return output_row();
    }
    if (!on_conflict.is_update) return;
    const store::Row entry = find_row(state.entries, *conflict);
    const bool is_primary = get_table().get_primary().get_range().contains(*conflict);
    const store::Key key = is_primary || entry.empty() ? *conflict : get_indexed_row_key(entry);
    if (state.is_written.contains(*conflict) || state.updated_keys.contains(key))
      throw SqlError(sqlstate::cardinality_violation, "ON CONFLICT DO UPDATE command cannot affect row a second time");
    decode_row(is_primary ? entry : find_row(state.rows, key), get_target_row());
    std::ranges::copy(proposed, execution_.slots.begin() + on_conflict.excluded_slot);
    if (execution_.satisfies_all(on_conflict.conditions)) {
      state.updated_keys.insert(key);
      update_row(key, on_conflict.assignments);
    } else if (!execution_.storage.has_pessimistic_locks()) {
      execution_.storage.read({key}, store::Lock::update);  // PostgreSQL locks the row even so.
    }
  }

  const std::shared_ptr<const StatementPlan>& shared_plan_;
  const StatementPlan& plan_;
  Execution& execution_;
  bool is_autocommit_;
  NodeStats unused_stats_;
  std::optional<WriteBatch> batch_;
  std::vector<Tuple> rows_;
  uint64_t row_count_ = 0;
};

}  // namespace

Result execute_plan(const std::shared_ptr<const StatementPlan>& plan, const SessionContext& session,
                    std::span<const Value> parameters, bool is_autocommit, StatementStats* stats) {
  Execution execution(session, plan->slot_count, parameters, stats);
  return StatementExecutor(plan, execution, is_autocommit).execute();
}

}  // namespace faultline::sql
