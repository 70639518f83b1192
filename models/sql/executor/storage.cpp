#include <faultline/models/sql/executor/storage.hpp>

namespace faultline::sql {
namespace {

SqlError make_storage_error(store::Failure failure) {
  if (failure == store::Failure::duplicate_key)
    return {sqlstate::unique_violation, "duplicate key value violates a unique constraint"};
  if (failure == store::Failure::unknown)
    return {sqlstate::transaction_resolution_unknown, "the commit timed out, and its outcome is unknown"};
  if (failure == store::Failure::unavailable)
    return {sqlstate::serialization_failure, "a request timed out, and the transaction was aborted"};
  return {sqlstate::serialization_failure, "could not serialize access due to a concurrent transaction"};
}

}  // namespace

StorageError::StorageError(store::Failure reason) : SqlError(make_storage_error(reason)), failure(reason) {}

store::Transaction& Storage::get_transaction() {
  if (transaction_) return *transaction_;
  // Commit times are a serial order, so a snapshot is serializable for a transaction that only reads.
  const store::Isolation isolation =
      mode_.is_read_only ? std::min(mode_.isolation, store::Isolation::snapshot) : mode_.isolation;
  written_row_count_ = 0;
  return transaction_.emplace(*gateway_, isolation,
                              store::TransactionOptions{.is_read_only = mode_.is_read_only, .stats = &stats_});
}

void Storage::begin_direct_write() {
  transaction_.emplace(*gateway_, store::Isolation::read_committed,
                       store::TransactionOptions{.is_direct_write = true, .stats = &stats_});
}

void Storage::check_failure() {
  const store::Failure failure = transaction_->failure();
  if (failure != store::Failure::none) throw StorageError(failure);
}

store::Rows Storage::unwrap_rows(std::optional<store::Rows> rows) {
  check_failure();
  return std::move(*rows);
}

store::Rows Storage::read(PoolVector<store::Key> keys, store::Lock lock) {
  return unwrap_rows(get_transaction().read(std::move(keys), lock));
}

store::Rows Storage::scan(const store::KeyRange& range, size_t max_row_count, store::Lock lock) {
  return unwrap_rows(get_transaction().scan(range, max_row_count, lock));
}

store::Rows Storage::scan(store::Shared<store::Pushdown> pushdown, const store::Key& start, size_t max_row_count,
                          store::Lock lock) {
  return unwrap_rows(get_transaction().scan(std::move(pushdown), start, max_row_count, lock));
}

void Storage::write(store::RowOperations operations) {
  store::Transaction& transaction = get_transaction();
  written_row_count_ += operations.size();
  ++flush_count;
  if (!transaction.write(std::move(operations))) check_failure();
}

bool Storage::update(const store::Key& key, store::Shared<store::Pushdown> change) {
  const bool is_applied = get_transaction().update(key, std::move(change));
  check_failure();
  ++written_row_count_;
  ++flush_count;
  return is_applied;
}

void Storage::commit() {
  if (!transaction_) return;
  transaction_->commit();
  const store::Failure failure = transaction_->failure();
  transaction_.reset();
  if (failure != store::Failure::none) throw StorageError(failure);
}

void Storage::abort() {
  if (transaction_) transaction_->abort();
  transaction_.reset();
}

}  // namespace faultline::sql
