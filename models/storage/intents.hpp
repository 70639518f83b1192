#pragma once

#include <faultline/models/storage/statement.hpp>

namespace faultline::store {

// A lock on one row, with the value that the row gets if the transaction commits.
struct Intent {
  Key key;
  Lock lock = Lock::none;
  bool is_write = false;
  Row row;
  HybridTime write_time = 0;
};

struct RangeLock {
  KeyRange range;
  Lock lock = Lock::none;
  size_t max_row_count = SIZE_MAX;  // The reader's row limit. The lock covers the whole range regardless.
};

// The locks that one statement requests, or one transaction holds, on one tablet.
struct Locks {
  bool empty() const { return rows.empty() && ranges.empty(); }
  bool has_writes() const { return std::ranges::any_of(rows, &Intent::is_write); }
  const Intent* find(const Key& key) const;
  bool conflicts_with(const Locks& other) const;
  // True if `other` locks any of the same keys, in any mode.
  bool overlaps(const Locks& other) const;
  void add(const Locks& other, HybridTime write_time);
  void restrict_to(const KeyRange& range);

  PoolVector<Intent> rows;  // In key order.
  PoolVector<RangeLock> ranges;
};

// A replica's in-memory cache of a transaction's status.
struct CachedTransactionStatus {
  // Records a status that arrived at `now`, in reply to the request with `sequence_number`.
  void update(TxnState reported_state, HybridTime reported_time, uint64_t sequence_number, HybridTime now);

  TxnState state = TxnState::pending;
  // Pending: an exclusive lower bound on the commit time. Committed: the commit time. Aborted: when the reply arrived.
  HybridTime time = 0;
  // Of the latest answered request. It shows whether that request was sent after a statement arrived.
  uint64_t status_sequence_number = 0;
  HybridTime last_poll_time = 0;
};

struct LockHolder {
  TxnId txn;
  uint64_t priority = 0;
  HybridTime first_write_time = 0;
  Locks locks;
  CachedTransactionStatus cached_status;
};

// The provisional records of the transactions that are open on one tablet.
class Intents {
 public:
  void add(const TxnId& txn, uint64_t priority, const Locks& locks, HybridTime write_time);
  // `holder` must be an element.
  void remove(const LockHolder& holder) { holders_.erase(holders_.begin() + (&holder - holders_.data())); }
  LockHolder* find(const TxnId& txn) {
    for (LockHolder& holder : holders_)
      if (holder.txn == txn) return &holder;
    return nullptr;
  }

  // Returns the locks within `range` as they are flushed, without the cached statuses.
  Intents get_durable_state(const KeyRange& range) const;
  // When the oldest intent was written, or `upper_bound` if that is earlier.
  HybridTime get_oldest_write_time(HybridTime upper_bound) const;

  bool empty() const { return holders_.empty(); }
  auto begin() { return holders_.begin(); }
  auto end() { return holders_.end(); }
  auto begin() const { return holders_.begin(); }
  auto end() const { return holders_.end(); }

 private:
  PoolVector<LockHolder> holders_;  // It holds few entries, so lookups are linear.
};

}  // namespace faultline::store
