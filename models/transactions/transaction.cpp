#include <faultline/base/error.hpp>
#include <faultline/models/transactions/transaction.hpp>

namespace faultline::store {

Transaction::Transaction(Server& gateway, Isolation isolation, const TransactionOptions& options)
    : is_read_only_(options.is_read_only) {
  TransactionManager& manager = get_transaction_manager(gateway);
  if (isolation > manager.protocol.max_isolation)
    throw InputError("protocol {} does not support isolation level {}", manager.protocol.name, to_text(isolation));
  state_ = manager.begin(isolation, options);
}

std::optional<Rows> Transaction::read(PoolVector<Key> keys, Lock lock) {
  std::ranges::sort(keys);
  Statement statement{.lock = lock};
  RowOperations& reads = statement.operations;
  reads.reserve(keys.size());
  for (Key& key : keys)
    if (reads.empty() || reads.back().key != key) reads.push_back({std::move(key)});
  return execute(std::move(statement));
}

std::optional<Rows> Transaction::scan(const KeyRange& range, size_t max_row_count, Lock lock) {
  return execute({.lock = lock, .range = range}, max_row_count);
}

std::optional<Rows> Transaction::scan(Shared<Pushdown> pushdown, const Key& start, size_t max_row_count, Lock lock) {
  const KeyRange range{pushdown->seek(start), pushdown->get_span().end};
  return execute({.lock = lock, .range = range, .pushdown = std::move(pushdown)}, max_row_count);
}

bool Transaction::write(RowOperations operations) {
  if (state_->first_written_key.empty() && !operations.empty()) state_->first_written_key = operations.front().key;
  std::ranges::sort(operations, {}, &RowOperation::key);
  if (std::ranges::adjacent_find(operations, {}, &RowOperation::key) != operations.end() ||
      std::ranges::contains(operations, Verb::read, &RowOperation::verb))
    throw std::invalid_argument("Transaction::write: operations must have distinct keys and no Verb::read");
  return execute({.operations = std::move(operations)}).has_value();
}

bool Transaction::update(const Key& key, Shared<Pushdown> change) {
  Statement statement{.pushdown = std::move(change)};
  statement.operations.push_back({key, Verb::update});
  return execute(std::move(statement)).has_value() && !state_->was_update_rejected;
}

std::optional<Rows> Transaction::execute(Statement&& statement, size_t max_row_count) {
  if (is_read_only_ && statement.takes_locks())
    throw std::invalid_argument("a transaction with is_read_only cannot write or lock rows");
  if (!is_open()) return std::nullopt;
  if (statement.operations.empty() && statement.range.empty()) return Rows();
  return state_->execute(statement, max_row_count);
}

bool Transaction::commit() {
  if (!is_open()) return false;
  has_ended_ = true;
  state_->commit();
  return failure() == Failure::none;
}

void Transaction::abort() {
  if (is_open()) state_->abort();
  has_ended_ = true;
}

Failure Transaction::write_single_row(Server& gateway, RowOperation operation, RequestStats* stats) {
  Transaction transaction(gateway, Isolation::read_committed, {.is_direct_write = true, .stats = stats});
  if (transaction.write({std::move(operation)})) transaction.commit();
  return transaction.failure();
}

bool Transaction::write_backdated(Server& gateway, RowOperations puts, HybridTime time, RequestStats* stats) {
  if (const Protocol& protocol = get_transaction_manager(gateway).protocol; !protocol.has_direct_writes)
    throw InputError("protocol {} does not support backdated writes", protocol.name);
  Transaction transaction(gateway, Isolation::read_committed, {.is_direct_write = true, .stats = stats});
  return transaction.execute({.operations = std::move(puts), .backdated_time = time}).has_value();
}

}  // namespace faultline::store
