#pragma once

#include <faultline/models/transactions/protocol.hpp>

namespace faultline::store {

// One client's transaction under the cluster's commit protocol. Every call blocks the calling fiber. A failure aborts
// the transaction, and all later calls fail. If it is destroyed while open, its locks are held until they expire.
//
//   Transaction transfer(gateway, Isolation::snapshot);
//   transfer.write({{from, Verb::add, Row::of(-5)}, {to, Verb::add, Row::of(5)}});
//   if (!transfer.commit() && transfer.failure() == Failure::conflict) ...
class Transaction {
 public:
  // The protocol may give a stronger level than `isolation`. Throws an InputError if it cannot give that level.
  Transaction(Server& gateway, Isolation isolation, const TransactionOptions& options = {});

  // These return the rows that exist, in key order, or nothing after a failure. With a `lock`, no transaction that
  // writes one of those rows commits between the read and this transaction's commit.
  std::optional<Rows> read(PoolVector<Key> keys, Lock lock = Lock::none);
  std::optional<Rows> scan(const KeyRange& range, size_t max_row_count = SIZE_MAX, Lock lock = Lock::none);
  std::optional<Rows> scan(Shared<Pushdown> pushdown, const Key& start, size_t max_row_count, Lock lock = Lock::none);
  // Runs `reads`, possibly several times, so that all of its reads see one snapshot even under read committed.
  void read_consistently(const std::function<void()>& reads) { state_->read_consistently(reads); }
  // Throws std::invalid_argument if `operations` has a read, or has a key twice.
  bool write(RowOperations operations);
  // Makes the tablet of `key` replace its row with `change->update_row(row)`, in one request. Returns false after a
  // failure, or if that function rejects the update, which then takes no lock. The protocol must have direct writes.
  bool update(const Key& key, Shared<Pushdown> change);
  bool commit();
  void abort();

  Failure failure() const { return state_->failure; }
  // The snapshot of the last statement. It is 0 unless the protocol `has_direct_writes`.
  HybridTime get_read_time() const { return state_->get_read_time(); }

  // Writes one row in a transaction of its own. That is one log entry if the protocol `has_direct_writes`.
  static Failure write_single_row(Server& gateway, RowOperation operation, RequestStats* stats = nullptr);
  // Writes `puts` at the past `time`, ignoring locks, for keys that nobody reads yet. It is not atomic, and fails if
  // `time` is older than half the retention. `puts` must be sorted by key, and the protocol must have direct writes.
  static bool write_backdated(Server& gateway, RowOperations puts, HybridTime time, RequestStats* stats = nullptr);

 private:
  bool is_open() const { return !has_ended_ && failure() == Failure::none; }
  std::optional<Rows> execute(Statement&& statement, size_t max_row_count = SIZE_MAX);

  std::unique_ptr<ProtocolTransaction> state_;
  bool is_read_only_;
  bool has_ended_ = false;
};

}  // namespace faultline::store
