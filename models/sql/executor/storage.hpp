#pragma once

#include <faultline/models/sql/catalog/settings.hpp>
#include <faultline/models/transactions/transaction.hpp>

namespace faultline::sql {

// A failure of the store's transaction, which has ended.
class StorageError : public SqlError {
 public:
  explicit StorageError(store::Failure reason);
  store::Failure failure;
};

// A session's current transaction in the store, which begins at its first request. All requests throw StorageError.
class Storage {
 public:
  // `stats` must outlive it.
  explicit Storage(store::RequestStats& stats) : stats_(stats) {}

  // `gateway` may be null until the first request. No transaction may be open.
  void set_gateway(store::Server* gateway) { gateway_ = gateway; }
  store::Server* get_gateway() const { return gateway_; }
  // Sets the mode of the next transaction.
  void set_mode(TransactionMode mode) { mode_ = mode; }
  bool has_transaction() const { return transaction_.has_value(); }

  // True if tablets hold locks, and evaluate pushdowns, as statements execute. Otherwise the gateway buffers writes,
  // and the protocol detects conflicts at snapshot isolation or above.
  bool has_pessimistic_locks() const { return get_transaction_manager(*gateway_).protocol.has_direct_writes; }
  // True if each statement takes a new snapshot, so that a write must first lock the rows that it read.
  bool is_read_committed() const {
    return mode_.isolation == store::Isolation::read_committed && has_pessimistic_locks();
  }
  // True if the protocol validates or locks every read, whatever the isolation level.
  bool is_always_serializable() const {
    return !has_pessimistic_locks() &&
           get_transaction_manager(*gateway_).protocol.max_isolation == store::Isolation::serializable;
  }
  store::Isolation get_isolation() const { return mode_.isolation; }

  store::Rows read(PoolVector<store::Key> keys, store::Lock lock);
  store::Rows scan(const store::KeyRange& range, size_t max_row_count, store::Lock lock);
  store::Rows scan(store::Shared<store::Pushdown> pushdown, const store::Key& start, size_t max_row_count,
                   store::Lock lock);
  void read_consistently(const std::function<void()>& reads) { get_transaction().read_consistently(reads); }
  void write(store::RowOperations operations);
  // See Transaction::update.
  bool update(const store::Key& key, store::Shared<store::Pushdown> change);
  // Makes the next request, which must write one row, a transaction of its own with one log entry. No transaction may
  // be open, and the protocol must have pessimistic locks.
  void begin_direct_write();

  // These two do nothing without a transaction.
  void commit();
  void abort();

  int64_t get_scanned_row_count() const { return stats_.rows_scanned; }
  // The rows that the open transaction has written.
  size_t get_written_row_count() const { return written_row_count_; }

  int64_t flush_count = 0;
  std::set<ObjectId>* modified_relations = nullptr;  // If it is set, writers add to it.

 private:
  store::Transaction& get_transaction();
  store::Rows unwrap_rows(std::optional<store::Rows> rows);
  void check_failure();

  store::RequestStats& stats_;
  store::Server* gateway_ = nullptr;
  TransactionMode mode_;
  std::optional<store::Transaction> transaction_;
  size_t written_row_count_ = 0;
};

}  // namespace faultline::sql
