#pragma once

#include <map>

#include <faultline/models/raft/storage.hpp>
#include <faultline/world/node.hpp>

namespace faultline::raft {

struct WalRecord {
  GroupId group = 0;
  Record change;
};

inline constexpr std::string_view wal_name = "raft";

inline std::map<GroupId, DurableState> replay_wal(std::span<const WalRecord> records) {
  std::map<GroupId, DurableState> states;
  for (const WalRecord& record : records) states[record.group].apply(record.change);
  return states;
}

// The one write-ahead log that all groups of a node share. Records are numbered from 1 in each incarnation.
class Wal {
 public:
  explicit Wal(Node& node) : node_(node), log_(node.disk().open_log<WalRecord>(wal_name)) {}

  // After a process kill the log may contain unsynced records, so all count as written but not durable.
  std::map<GroupId, DurableState> recover() {
    std::map<GroupId, DurableState> states = replay_wal(log_);
    // If this were log_.size(), a node that restarts often would never rewrite its log.
    for (const auto& [group, state] : states) state.for_each_record([this](Record&& /*record*/) { ++live_records_; });
    written_ = required_ = log_.size();
    return states;
  }

  // `change` is a Record or one of its alternatives.
  template <class Change>
  void append(GroupId group, Change&& change) {
    node_.exit_unless_ok(log_.append({group, std::forward<Change>(change)}));
    ++written_;
  }

  uint64_t written() const { return written_; }
  bool is_durable(uint64_t record) const { return record <= durable_; }
  void require(uint64_t record) { required_ = std::max(required_, record); }

  bool is_sync_pending_since(Duration time) const { return sync_start_time_ <= time; }
  bool needs_sync() const { return sync_start_time_ == forever && required_ > durable_; }
  // One sync runs at a time, and covers all that was written before it began: group commit.
  template <class Done>
  void sync(Done done) {
    sync_start_time_ = node_.now();
    log_.sync([this, done, through = written_] {
      sync_start_time_ = forever;
      durable_ = through;
      done();
    });
  }

  bool is_mostly_obsolete(size_t slack) const { return log_.size() > live_records_ * 4 + slack; }

  // Replaces the log by what `write_all` appends. A crash leaves the old log, followed by some of the new records.
  template <class WriteAll>
  void rewrite(WriteAll write_all) {
    const size_t obsolete = log_.size();
    write_all();
    log_.drop_front(obsolete);
    live_records_ = log_.size();
    require(written_);
  }

 private:
  Node& node_;
  faultline::Log<WalRecord>& log_;
  uint64_t written_ = 0;
  uint64_t required_ = 0;
  uint64_t durable_ = 0;
  size_t live_records_ = 0;
  Duration sync_start_time_ = forever;  // `forever` unless a sync is in progress.
};

}  // namespace faultline::raft
