#pragma once

#include <functional>
#include <span>

#include <faultline/devices/disk.hpp>

namespace faultline {

enum class LogStage : uint8_t { written, durable };

// The part of a Log that does not depend on its record type. Positions count from the first record ever written.
class LogBase : public StorageObject {
 public:
  using StorageObject::StorageObject;

  size_t size() const { return end_ - begin_; }
  bool empty() const { return end_ == begin_; }
  // The length of the prefix that is certain to survive a power loss.
  size_t durable_size() const { return durable_end_ - std::min(begin_, durable_end_); }

  // Like sync, but takes no time if a sync has covered every record already.
  IoStatus sync_new_records() { return std::max(begin_, synced_end_) < end_ ? sync() : IoStatus::ok; }

  // Removes the oldest `count` records, to compact the log after appending a summary of them. Until the next sync, a
  // power loss restores them.
  void drop_front(size_t count);

  // True once the node has called open_log. A checker's access does not count.
  bool was_opened() const { return was_opened_; }

 protected:
  // Both take a half-open range of positions.
  virtual void notify_durable(uint64_t from, uint64_t to) = 0;
  virtual void retain_range(uint64_t from, uint64_t to) = 0;

  uint64_t begin_ = 0;
  uint64_t end_ = 0;
  bool was_opened_ = false;

 private:
  // One call of drop_front.
  struct Compaction {
    uint64_t write_number;
    uint64_t new_begin;
  };

  uint64_t get_write_count() const override { return end_ + compaction_count_; }
  bool has_unsynced_writes() const override { return synced_end_ < end_ || !unsynced_compactions_.empty(); }
  void make_durable(uint64_t write_count) override;
  void discard_writes(uint64_t write_count) override;
  void evict_discarded_writes() override { roll_back(discarded_begin_); }
  void lose_power() override;
  void wipe() override;
  bool corrupt(uint64_t random_bits) override;

  size_t count_covered_compactions(uint64_t write_count) const;
  uint64_t get_covered_end(uint64_t write_count, size_t covered_compaction_count) const;
  void roll_back(uint64_t end);
  void recover(uint64_t end);

  uint64_t durable_begin_ = 0;
  uint64_t durable_end_ = 0;
  uint64_t synced_end_ = 0;  // Above `durable_end_` only if a failed sync discarded records.
  // The smallest range that contains all discarded records. Valid while `has_discarded_writes_`.
  uint64_t discarded_begin_ = 0;
  uint64_t discarded_end_ = 0;
  uint64_t compaction_count_ = 0;
  PoolVector<Compaction> unsynced_compactions_;
};

// An append-only log of values. It fails as a RecordFile does, without the cost of encoding and checksums: after a
// power loss it ends just before the first record that was lost, torn, or discarded by a failed sync.
// Appending invalidates iterators and references. A record must not share mutable state with the node's memory.
template <class Record>
class Log final : public LogBase {
 public:
  using LogBase::LogBase;

  // A failed append leaves the log unchanged.
  IoStatus append(Record&& record) {
    if (const IoStatus status = disk_.check_write(name_, 0); status != IoStatus::ok) return status;
    records_.push_back(std::move(record));
    ++end_;
    if (disk_.scheduler_.tracing()) trace_last_record();
    if (watcher_) watcher_(back(), LogStage::written);
    return IoStatus::ok;
  }
  IoStatus append(const Record& record) { return append(Record(record)); }

  // Makes `record` the only record. After a power loss, back() is `record` or an earlier value.
  IoStatus replace(Record record) {
    const IoStatus status = append(std::move(record));
    if (status == IoStatus::ok) drop_front(size() - 1);
    return status;
  }

  const Record* begin() const { return records_.data() + (begin_ - first_position_); }
  const Record* end() const { return begin() + size(); }
  const Record& operator[](size_t index) const { return begin()[index]; }
  const Record& back() const { return records_.back(); }
  std::span<const Record> durable() const { return {begin(), durable_size()}; }

 private:
  friend Disk;
  friend class World;

  [[gnu::cold, gnu::noinline]] void trace_last_record() {
    disk_.record_trace(TraceKind::write, name_, disk_.scheduler_.printer().print(back()));
  }

  void notify_durable(uint64_t from, uint64_t to) override {
    if (!watcher_) return;
    for (uint64_t position = from; position < to; ++position)
      watcher_(records_[position - first_position_], LogStage::durable);
  }

  void retain_range(uint64_t from, uint64_t to) override {
    while (first_position_ + records_.size() > to) records_.pop_back();
    // Erasing only when half of the records are obsolete keeps the amortized cost constant.
    if (from == first_position_ || (from - first_position_) * 2 < records_.size()) return;
    records_.erase(records_.begin(), records_.begin() + static_cast<ptrdiff_t>(from - first_position_));
    first_position_ = from;
  }

  PoolVector<Record> records_;
  uint64_t first_position_ = 0;  // The position of records_[0].
  std::function<void(const Record&, LogStage)> watcher_;
};

template <class Record>
Log<Record>& Disk::get_log(std::string_view name) {
  StorageObject* log = find_log(name);
  if (log == nullptr) {
    log = logs_.emplace_back(new Log<Record>(*this, Label::intern(name))).get();
    logs_by_name_.emplace(log->name_.text, log);
  } else if (typeid(*log) != typeid(Log<Record>)) {
    throw std::logic_error("log '" + std::string(name) + "' was opened with two record types");
  }
  return static_cast<Log<Record>&>(*log);
}

template <class Record>
Log<Record>& Disk::open_log(std::string_view name) {
  Log<Record>& log = get_log<Record>(name);
  log.was_opened_ = true;
  if (is_failing() && choose_read_status(name) != IoStatus::ok) exit_after_error();
  return log;
}

}  // namespace faultline
