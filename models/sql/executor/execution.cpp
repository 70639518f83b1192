#include <faultline/models/sql/executor/execution.hpp>

namespace faultline::sql {

Execution::Execution(const SessionContext& session, size_t slot_count, std::span<const Value> parameters,
                     StatementStats* statement_stats)
    : SessionContext(session),
      slots(slot_count),
      context{slots, parameters, &environment},
      stats(statement_stats),
      outer_execution_(std::exchange(environment.execution, this)) {}

Execution::~Execution() {
  environment.execution = outer_execution_;
  read_request_count += total_stats_.table.read_count + total_stats_.index.read_count;
}

bool Execution::satisfies_all(std::span<const ExpressionPointer> conditions) const {
  return sql::satisfies_all(conditions, context);
}

// As in YugabyteDB, a read-committed statement that meets a newer row restarts with a new snapshot. It keeps its locks,
// so the same rows cannot make it restart again.
void Execution::read_rows(const std::function<void()>& read) {
  constexpr int max_restart_count = 60;
  const auto read_once = [&] {
    cached_results.clear();
    requested_locks_.clear();
    read();
  };
  for (int restart_count = 0; restart_count <= max_restart_count; ++restart_count) {
    storage.read_consistently(std::ref(read_once));
    if (acquire_locks()) return;
  }
  throw StorageError(store::Failure::conflict);
}

bool Execution::acquire_locks() {
  bool are_current = true;
  for (const auto& [lock, rows] : requested_locks_) {
    PoolVector<store::Key> keys;
    keys.reserve(rows.size());
    for (const store::KeyedRow& row : rows) keys.push_back(row.key);
    if (stats != nullptr) ++stats->lock_request_count;
    const store::Rows latest = storage.read(std::move(keys), lock);
    for (const store::KeyedRow& row : rows) are_current &= find_row(latest, row.key) == row.row;
  }
  return are_current;
}

DetachedContext::DetachedContext(const Execution& execution)
    : slots(execution.slots),
      parameters(execution.context.parameters.begin(), execution.context.parameters.end()),
      context{slots, parameters, this},
      transaction_timestamp_(execution.environment.get_transaction_timestamp()) {}

bool satisfies_all(std::span<const ExpressionPointer> conditions, const EvaluationContext& context) {
  return std::ranges::all_of(conditions,
                             [&](const ExpressionPointer& condition) { return condition->is_satisfied(context); });
}

}  // namespace faultline::sql
