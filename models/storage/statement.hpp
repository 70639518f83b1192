#pragma once

#include <utility>

#include <faultline/models/storage/ids.hpp>
#include <faultline/models/storage/pushdown.hpp>

namespace faultline::store {

enum class Isolation : uint8_t { read_committed, snapshot, serializable };

// Bits, from the lowest: strong read, strong write, weak read, weak write.
enum class Lock : uint8_t {
  none = 0,
  share = 1,          // FOR SHARE, and a serializable read.
  blind_write = 2,    // A serializable write that reads nothing.
  update = 3,         // FOR UPDATE, and every other write.
  key_share = 4,      // FOR KEY SHARE.
  no_key_update = 9,  // FOR NO KEY UPDATE.
};

constexpr Lock operator|(Lock first, Lock second) {
  return static_cast<Lock>(std::to_underlying(first) | std::to_underlying(second));
}

// Two locks conflict if one has a read bit, the other has a write bit, and at least one of those bits is strong.
constexpr bool conflicts(Lock first, Lock second) {
  const auto is_read_write_conflict = [](Lock reader, Lock writer) {
    const auto reads = static_cast<unsigned>(reader);
    const unsigned writes = static_cast<unsigned>(writer) >> 1;
    return (reads & 0b101) != 0 && (writes & 0b101) != 0 && ((reads | writes) & 1) != 0;
  };
  return is_read_write_conflict(first, second) || is_read_write_conflict(second, first);
}

enum class Verb : uint8_t {
  read,
  put,
  erase,
  insert,  // Fails if the row exists.
  add,     // Adds the operand's number to the row's first column.
  append,  // Adds the operand's columns after the row's.
  update,  // See Transaction::update.
};

struct RowOperation {
  Row apply_to(const Row& before) const {
    if (verb == Verb::add) return before.add_to_first_column(operand.number());
    if (verb == Verb::append) return before.concatenate(operand);
    return verb == Verb::erase ? Row() : operand;
  }

  Key key;
  Verb verb = Verb::read;
  Row operand;
};
using RowOperations = PoolVector<RowOperation>;

// A read, a scan or a write, or one tablet's part of it.
struct Statement {
  bool is_write() const { return !operations.empty() && operations.front().verb != Verb::read; }
  bool takes_locks() const { return lock != Lock::none || is_write(); }

  RequestId request;
  TxnId txn;  // Unset for a single-row write, and for a transaction that has no status record yet.
  uint64_t priority = 0;
  Isolation isolation = Isolation::snapshot;
  Lock lock = Lock::none;  // The lock mode of a read or scan.
  ReadWindow window;
  RowOperations operations;  // Sorted by key, without duplicates; all reads or all writes.
  KeyRange range;            // The range to scan if `operations` is empty.
  uint32_t limit = 0;        // The maximum row count in one reply to a scan.
  Shared<Pushdown> pushdown;
  HybridTime backdated_time = 0;  // See Transaction::write_backdated.
};

enum class StatementStatus : uint8_t {
  ok,
  waiting,           // Not final: the statement is queued behind a lock.
  read_restart,      // The read met an uncertain version.
  conflict,          // With a newer version, or with a transaction of equal or higher priority.
  duplicate_key,     // An insert found an existing row.
  snapshot_too_old,  // Versions that the snapshot needs were garbage-collected.
  timed_out,         // Never sent: the gateway received no reply in time.
  rejected,          // A Verb::update had no effect. The transaction continues.
};

struct StatementResult {
  StatementStatus status = StatementStatus::ok;
  Rows rows;       // The rows that exist, in key order.
  Key resume_key;  // Where the scan continues; empty if it is complete.
  HybridTime restart_time = 0;
  HybridTime local_limit = 0;
  uint32_t scanned_row_count = 0;  // Includes rows that a pushdown filtered out.
};

}  // namespace faultline::store
