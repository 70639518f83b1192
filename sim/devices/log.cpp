#include <faultline/base/format.hpp>
#include <faultline/base/text.hpp>
#include <faultline/devices/log.hpp>

namespace faultline {

void LogBase::drop_front(size_t count) {
  if (!disk_.may_act() || count == 0) return;
  begin_ += std::min(count, size());
  ++compaction_count_;
  unsynced_compactions_.push_back({get_write_count(), begin_});
}

// The number of unsynced compactions among the first `write_count` writes.
size_t LogBase::count_covered_compactions(uint64_t write_count) const {
  const auto is_later = [&](Compaction compaction) { return compaction.write_number > write_count; };
  return std::ranges::find_if(unsynced_compactions_, is_later) - unsynced_compactions_.begin();
}

// The position after the last record among the first `write_count` writes, and at least `synced_end_`: a sync that
// finishes late, after a pause, may cover less than an earlier one.
uint64_t LogBase::get_covered_end(uint64_t write_count, size_t covered_compaction_count) const {
  const uint64_t compaction_count = compaction_count_ - unsynced_compactions_.size() + covered_compaction_count;
  return std::clamp(write_count - std::min(write_count, compaction_count), synced_end_, end_);
}

void LogBase::make_durable(uint64_t write_count) {
  if (unsynced_compactions_.empty() && !has_discarded_writes_) [[likely]] {
    synced_end_ = get_covered_end(write_count, 0);
    return notify_durable(std::exchange(durable_end_, synced_end_), synced_end_);
  }
  const size_t covered_count = count_covered_compactions(write_count);
  synced_end_ = get_covered_end(write_count, covered_count);
  if (covered_count > 0) {
    durable_begin_ = unsynced_compactions_[covered_count - 1].new_begin;
    unsynced_compactions_.erase(unsynced_compactions_.begin(),
                                unsynced_compactions_.begin() + static_cast<ptrdiff_t>(covered_count));
    if (has_discarded_writes_ && durable_begin_ >= discarded_end_) {
      has_discarded_writes_ = false;
      durable_end_ = durable_begin_;
    }
  }
  const uint64_t end = has_discarded_writes_ ? std::min(synced_end_, discarded_begin_) : synced_end_;
  notify_durable(std::exchange(durable_end_, end), end);
  if (covered_count > 0) retain_range(durable_begin_, end_);
}

void LogBase::discard_writes(uint64_t write_count) {
  static constexpr ChoiceDescriptor discarded{"discarded", ChoiceKind::fault, 0b10};
  Scheduler& scheduler = disk_.scheduler_;
  const uint64_t end = get_covered_end(write_count, count_covered_compactions(write_count));
  if (end == synced_end_) return;
  const uint64_t count =
      scheduler.choices.choose_uniform(disk_.next_choice_point("writeback"), discarded, end - synced_end_);
  if (count == 0) return;
  discarded_begin_ = has_discarded_writes_ ? std::min(discarded_begin_, end - count) : end - count;
  discarded_end_ = has_discarded_writes_ ? std::max(discarded_end_, end) : end;
  has_discarded_writes_ = true;
  scheduler.count_fault("discarded-write", disk_.owner_, [&] {
    return fmt::format("{}'s failed sync discards {} of '{}', which no later sync will write", disk_.owner_.name,
                       format_count(count, "record"), name_.text);
  });
}

// Undoes the unsynced compactions, and removes the records from position `end` on.
void LogBase::roll_back(uint64_t end) {
  unsynced_compactions_.clear();
  has_discarded_writes_ = false;
  begin_ = durable_begin_;
  end_ = std::max(end, begin_);
  durable_end_ = std::clamp(durable_end_, begin_, end_);
  synced_end_ = std::clamp(synced_end_, begin_, end_);
  retain_range(begin_, end_);
}

// Sets the state after a reboot, in which all records before position `end` are durable.
void LogBase::recover(uint64_t end) {
  roll_back(end);
  durable_end_ = synced_end_ = end_;
}

void LogBase::lose_power() {
  static constexpr ChoiceDescriptor lost{"lost", ChoiceKind::fault, 0b10};
  const uint64_t old_durable_end = durable_end_;
  uint64_t end = has_discarded_writes_ ? discarded_begin_ : end_;
  if (const uint64_t unsynced_count = end - durable_end_; unsynced_count > 0)
    end -= disk_.choose_loss(disk_.next_choice_point(name_), lost, unsynced_count, unsynced_count);
  if (end < end_)
    disk_.scheduler_.count_fault("lost-write", disk_.owner_, [&] {
      return fmt::format("{} loses the last {} of '{}'", disk_.owner_.name,
                         format_count(end_ - end, has_discarded_writes_ ? "record" : "unsynced record"), name_.text);
    });
  recover(end);
  notify_durable(old_durable_end, end);
}

void LogBase::wipe() {
  durable_begin_ = end_;
  recover(end_);
}

// The damaged record fails its checksum, which ends the log.
bool LogBase::corrupt(uint64_t random_bits) {
  if (durable_end_ == durable_begin_) return false;
  recover(durable_begin_ + reduce_to_range(random_bits, durable_end_ - durable_begin_));
  return true;
}

}  // namespace faultline
