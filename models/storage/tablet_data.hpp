#pragma once

#include <optional>
#include <utility>

#include <faultline/kernel/planted_bugs.hpp>
#include <faultline/models/raft/types.hpp>
#include <faultline/models/storage/intents.hpp>
#include <faultline/models/storage/versioned_rows.hpp>

namespace faultline::store {

// A RetryTable for requests whose sequence number is the hybrid time at which the gateway issued them.
struct WriteRetryTable : raft::RetryTable<StatementStatus> {
  static constexpr HybridTime lifetime = to_hybrid_time(660s);

  // True if `request` must not execute, because its result may have been erased.
  bool has_expired(const RequestId& request, HybridTime now) const {
    return request.sequence + lifetime < now || is_abandoned(request);
  }
  void record_at(const RequestId& request, StatementStatus status, HybridTime now) {
    if (now > lifetime) erase_idle_clients(now - lifetime);
    record(request, status);
  }
};

struct StorageOptions {
  uint32_t memtable_version_limit = 256;  // Rows are flushed when the memtable holds this many versions.
  uint32_t flush_interval_entries = 128;  // Intents are flushed after this many log entries.
  Duration retention = 900s;              // How long overwritten versions are kept.
};

// A log entry: the intents of `txn` or, without a transaction, a write that takes effect immediately.
struct WriteRows {
  TxnId txn;
  uint64_t priority = 0;
  RequestId request;
  StatementStatus status = StatementStatus::ok;
  Locks locks;
  HybridTime backdated_time = 0;  // If nonzero, the time of its versions instead of the entry's time.
};

// A log entry: converts the intents of `txn` into versions or, if `commit_time` is 0, removes them.
struct ResolveIntents {
  TxnId txn;
  HybridTime commit_time = 0;
};

// The last log entry of a tablet. It is kept in the files, for a replica that receives a snapshot instead of the log.
struct Split {
  Key key;
  TabletId first_child = 0;
  raft::Config members;
};

struct LogPosition {
  uint64_t index = 0;
  HybridTime time = 0;
};

// A tablet's durable state. `rows_index` may be ahead of `intents_index` in the log, but never lacks its rows.
struct TabletFiles {
  struct IntentsFile : Counted<IntentsFile> {
    Intents intents;
    WriteRetryTable retries;
  };

  // Returns the files of a tablet before its first log entry.
  static TabletFiles make_initial(KeyRange range, Versions sorted = {});

  RowFiles rows;
  Shared<IntentsFile> intents;
  uint64_t rows_index = 0;
  uint64_t intents_index = 0;  // Recovery replays the log after this index.
  HybridTime settled = 0;      // That replay adds no version at or below this time.
  std::optional<Split> split;
  HybridTime split_time = 0;
};

// One replica's two stores, rows and intents, which are flushed separately.
class TabletData {
 public:
  TabletData(const StorageOptions& options, const PlantedBugs& bugs, TabletFiles files);

  void apply(const WriteRows& write, LogPosition position);
  void apply(const ResolveIntents& resolve, LogPosition position);
  // Removes an aborted transaction's intents without a log entry, and returns true. A cached "aborted" may be an erased
  // commit, so it returns false until `safe_time` has passed the time at which that status arrived.
  bool remove_aborted(const LockHolder& holder, HybridTime safe_time);

  // Call it after applying each entry.
  void flush_if_due(LogPosition applied) {
    if (rows_.get_memtable_size() >= options_->memtable_version_limit) flush_rows(applied.index, applied.time);
    if (applied.index >= files_.intents_index + options_->flush_interval_entries) flush(applied);
  }
  void flush(LogPosition applied);
  void compact(LogPosition applied);
  // Flushes, and records that this tablet applies no further entries.
  void mark_split(const Split& split, LogPosition position);
  // Returns the initial files of the child with `range`: the parent's files, with narrower bounds.
  TabletFiles make_child_files(const KeyRange& range) const;

  // True if files() has changed since the last call.
  bool consume_flush_flag() { return std::exchange(has_flushed_, false); }
  const TabletFiles& files() const { return files_; }

  const KeyRange& range() const { return files_.rows.range; }
  bool has_split() const { return files_.split.has_value(); }
  const VersionedRows& rows() const { return rows_; }
  Intents& intents() { return intents_; }
  const Intents& intents() const { return intents_; }
  const WriteRetryTable& retries() const { return retries_; }

 private:
  void insert(Version&& version, LogPosition position, bool may_flush);
  void flush_rows(uint64_t complete_index, HybridTime now);
  HybridTime cutoff(HybridTime now) const;

  const StorageOptions* options_;
  const PlantedBugs* bugs_;
  TabletFiles files_;
  VersionedRows rows_;
  Intents intents_;
  WriteRetryTable retries_;
  uint64_t last_rows_write_ = 0;
  bool has_flushed_ = false;
};

}  // namespace faultline::store
