#include <faultline/models/storage/intents.hpp>

namespace faultline::store {
namespace {

template <class ModesConflict>
bool ranges_intersect_rows(const Locks& ranged, const Locks& other, ModesConflict modes_conflict) {
  for (const RangeLock& range_lock : ranged.ranges) {
    auto position = std::ranges::lower_bound(other.rows, range_lock.range.start, {}, &Intent::key);
    for (; position != other.rows.end() && position->key < range_lock.range.end; ++position)
      if (modes_conflict(range_lock.lock, position->lock)) return true;
  }
  return false;
}

// True if `first` and `second` lock a common key in modes for which `modes_conflict` returns true.
template <class ModesConflict>
bool locks_intersect(const Locks& first, const Locks& second, ModesConflict modes_conflict) {
  if (first.rows.size() > second.rows.size()) return locks_intersect(second, first, modes_conflict);
  for (const Intent& left : first.rows)
    if (const Intent* right = second.find(left.key); right != nullptr && modes_conflict(left.lock, right->lock))
      return true;
  for (const RangeLock& left : first.ranges)
    for (const RangeLock& right : second.ranges)
      if (left.range.overlaps(right.range) && modes_conflict(left.lock, right.lock)) return true;
  return ranges_intersect_rows(first, second, modes_conflict) || ranges_intersect_rows(second, first, modes_conflict);
}

}  // namespace

const Intent* Locks::find(const Key& key) const {
  const auto position = std::ranges::lower_bound(rows, key, {}, &Intent::key);
  return position != rows.end() && position->key == key ? &*position : nullptr;
}

bool Locks::conflicts_with(const Locks& other) const { return locks_intersect(*this, other, conflicts); }

bool Locks::overlaps(const Locks& other) const {
  return locks_intersect(*this, other, [](Lock, Lock) { return true; });
}

void Locks::add(const Locks& other, HybridTime write_time) {
  if (empty() && other.ranges.empty()) {
    rows = other.rows;
    for (Intent& intent : rows) intent.write_time = intent.is_write ? write_time : 0;
    return;
  }
  for (const Intent& added : other.rows) {
    auto position = std::ranges::lower_bound(rows, added.key, {}, &Intent::key);
    if (position == rows.end() || position->key != added.key) position = rows.insert(position, {added.key});
    position->lock = position->lock | added.lock;
    if (!added.is_write) continue;
    position->is_write = true;
    position->row = added.row;
    position->write_time = write_time;
  }
  ranges.append_range(other.ranges);
}

void Locks::restrict_to(const KeyRange& range) {
  std::erase_if(rows, [&](const Intent& intent) { return !range.contains(intent.key); });
  std::erase_if(ranges, [&](const RangeLock& range_lock) { return !range.overlaps(range_lock.range); });
}

void CachedTransactionStatus::update(TxnState reported_state, HybridTime reported_time, uint64_t sequence_number,
                                     HybridTime now) {
  last_poll_time = now;
  if (state == TxnState::aborted) return;
  if (reported_state == TxnState::pending) {
    if (state != TxnState::pending) return;
    time = std::max(time, reported_time);
    status_sequence_number = std::max(status_sequence_number, sequence_number);
  } else if (reported_state == TxnState::committed) {
    state = TxnState::committed;
    time = reported_time;
  } else {
    // If the transaction committed, this tablet's leader has applied it, and any remaining lock is from a delayed
    // duplicate request. A follower may not have applied it yet: see TabletData::remove_aborted.
    state = TxnState::aborted;
    time = now;
  }
}

void Intents::add(const TxnId& txn, uint64_t priority, const Locks& locks, HybridTime write_time) {
  LockHolder* holder = find(txn);
  if (holder == nullptr)
    holder = &holders_.emplace_back(txn, priority, write_time, Locks(),
                                    CachedTransactionStatus{.last_poll_time = write_time});
  holder->locks.add(locks, write_time);
}

Intents Intents::get_durable_state(const KeyRange& range) const {
  Intents durable;
  for (LockHolder holder : holders_) {
    holder.locks.restrict_to(range);
    holder.cached_status = {.last_poll_time = holder.first_write_time};
    if (!holder.locks.empty()) durable.holders_.push_back(std::move(holder));
  }
  return durable;
}

HybridTime Intents::get_oldest_write_time(HybridTime upper_bound) const {
  for (const LockHolder& holder : holders_) upper_bound = std::min(upper_bound, holder.first_write_time);
  return upper_bound;
}

}  // namespace faultline::store
