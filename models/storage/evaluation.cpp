#include <faultline/models/storage/evaluation.hpp>

namespace faultline::store {
namespace {

// Returns the write of `reader` to `key`, else the newest committed value, whether or not it is applied yet.
template <class OnPending>
VisibleVersion read_visible_version(const Key& key, const TxnId& reader, const ReadWindow& window,
                                    const VersionedRows& rows, VersionedRows::Cursor* cursor, Intents& intents,
                                    OnPending on_pending) {
  if (const LockHolder* own = reader ? intents.find(reader) : nullptr)
    if (const Intent* intent = own->locks.find(key); intent != nullptr && intent->is_write) return {&intent->row};
  VisibleVersion visible = rows.read(key, window, cursor);
  for (LockHolder& holder : intents) {
    const Intent* intent = holder.locks.find(key);
    if (intent == nullptr || !intent->is_write) continue;
    if (holder.cached_status.state == TxnState::committed)
      visible.merge_version(window, holder.cached_status.time, holder.txn.hash(), intent->write_time, intent->row);
    if (holder.cached_status.state == TxnState::pending) on_pending(holder, *intent);
  }
  return visible;
}

// Returns the first key after (or, if `inclusive`, at) `key` with a version or an intent, else the tablet's end.
Key find_next_key(const Key& key, bool inclusive, const VersionedRows& rows, VersionedRows::Cursor& cursor,
                  const Intents& intents) {
  Key next = inclusive ? rows.find_key_at_or_after(key, &cursor) : rows.find_key_after(key, &cursor);
  for (const LockHolder& holder : intents) {
    const auto& locked = holder.locks.rows;
    const auto position = inclusive ? std::ranges::lower_bound(locked, key, {}, &Intent::key)
                                    : std::ranges::upper_bound(locked, key, {}, &Intent::key);
    if (position != locked.end() && position->key < next) next = position->key;
  }
  return next;
}

// Returns the last key before `key` with a version or an intent, else the empty key.
Key find_previous_key(const Key& key, const VersionedRows& rows, const Intents& intents) {
  Key previous = rows.find_key_before(key);
  for (const LockHolder& holder : intents) {
    const auto position = std::ranges::lower_bound(holder.locks.rows, key, {}, &Intent::key);
    if (position != holder.locks.rows.begin()) previous = std::max(previous, std::prev(position)->key);
  }
  return previous;
}

// Collects the rows that `read_row(key, cursor)` returns for the keys of a read, or for one page of a scan.
template <class ReadRow>
void collect_rows(const Statement& statement, const VersionedRows& rows, const Intents& intents,
                  StatementResult& result, ReadRow read_row) {
  const Pushdown* pushdown = statement.pushdown.get();
  const auto collect = [&](const Key& key, VersionedRows::Cursor* cursor = nullptr) {
    Row row = read_row(key, cursor);
    if (row.empty()) return true;
    ++result.scanned_row_count;
    if (pushdown != nullptr) return pushdown->collect({key, std::move(row)}, result.rows);
    result.rows.push_back({key, std::move(row)});
    return true;
  };
  result.rows.reserve(statement.operations.size());
  for (const RowOperation& operation : statement.operations) collect(operation.key);
  if (!statement.operations.empty()) return;

  const KeyRange range = statement.range.intersect(rows.flushed().range);
  if (const size_t row_count = pushdown != nullptr ? pushdown->get_backward_row_count() : 0) {
    for (Key key = range.end; result.rows.size() < row_count;) {
      key = find_previous_key(key, rows, intents);
      if (key < range.start) break;
      if (pushdown->seek(key) == key) collect(key);
    }
    std::ranges::reverse(result.rows);
    if (range.end < statement.range.end) result.resume_key = range.end;
    return;
  }
  VersionedRows::Cursor cursor;
  Key key = find_next_key(range.start, true, rows, cursor, intents);
  while (key < range.end && result.rows.size() < statement.limit) {
    if (pushdown != nullptr && pushdown->seek(key) != key)
      key = find_next_key(pushdown->seek(key), true, rows, cursor, intents);
    else if (collect(key, &cursor))
      key = find_next_key(key, false, rows, cursor, intents);
    else
      key = find_next_key(pushdown->find_range(key).end, true, rows, cursor, intents);
  }
  if (key < statement.range.end) result.resume_key = key;
}

}  // namespace

bool may_commit_within(const CachedTransactionStatus& cached_status, const ReadWindow& window,
                       uint64_t sequence_number) {
  // A status from before the read began may be stale: the commit may have been acknowledged since.
  const HybridTime end = cached_status.status_sequence_number >= sequence_number
                             ? window.read_time
                             : std::max(window.read_time, window.global_limit);
  return cached_status.state == TxnState::pending && cached_status.time < end;
}

StatementResult read_snapshot(const Statement& statement, uint64_t sequence_number, const VersionedRows& rows,
                              Intents& intents, Blockers& blockers) {
  const ReadWindow& window = statement.window;
  StatementResult result{.local_limit = window.local_limit};
  if (window.read_time < rows.flushed().cutoff) return {StatementStatus::snapshot_too_old};

  const auto on_pending = [&](LockHolder& holder, const Intent& intent) {
    const bool written_later = intent.write_time > std::max(window.read_time, window.local_limit);
    if (!written_later && may_commit_within(holder.cached_status, window, sequence_number) &&
        !std::ranges::contains(blockers, &holder))
      blockers.push_back(&holder);
  };
  collect_rows(statement, rows, intents, result, [&](const Key& key, VersionedRows::Cursor* cursor) {
    const VisibleVersion visible = read_visible_version(key, statement.txn, window, rows, cursor, intents, on_pending);
    result.restart_time = std::max(result.restart_time, visible.uncertain_time);
    return visible.row();
  });
  if (result.restart_time != 0) return {StatementStatus::read_restart, {}, {}, result.restart_time, window.local_limit};
  return result;
}

Locks get_required_locks(const Statement& statement, const KeyRange& tablet) {
  Locks required;
  if (statement.operations.empty()) required.ranges.push_back({statement.range.intersect(tablet), statement.lock});
  required.rows.reserve(statement.operations.size());
  for (const RowOperation& operation : statement.operations) {
    const bool is_blind = statement.isolation == Isolation::serializable &&
                          (operation.verb == Verb::put || operation.verb == Verb::erase);
    const bool is_write = operation.verb != Verb::read;
    required.rows.push_back(
        {operation.key, is_write ? (is_blind ? Lock::blind_write : Lock::update) : statement.lock, is_write});
  }
  return required;
}

Blockers find_conflicting_holders(const TxnId& requester, const Locks& required, Intents& intents) {
  Blockers holders;
  for (LockHolder& holder : intents)
    if (holder.txn != requester && holder.cached_status.state == TxnState::pending &&
        holder.locks.conflicts_with(required))
      holders.push_back(&holder);
  return holders;
}

Blockers find_unconfirmed_writers(const TxnId& requester, const Locks& required, uint64_t sequence_number,
                                  Intents& intents) {
  Blockers writers;
  for (LockHolder& holder : intents)
    if (holder.txn != requester && holder.cached_status.state == TxnState::pending &&
        holder.cached_status.status_sequence_number < sequence_number && holder.locks.overlaps(required))
      writers.push_back(&holder);
  return writers;
}

StatementResult execute_locked(const Statement& statement, Locks& required, const VersionedRows& rows,
                               Intents& intents) {
  // Only snapshot isolation has a fixed read time. The other levels lock, and then use the latest value.
  const HybridTime snapshot = statement.isolation == Isolation::snapshot ? statement.window.read_time : end_of_time;
  if (snapshot < rows.flushed().cutoff) return {StatementStatus::snapshot_too_old};

  StatementResult result;
  const auto latest = [&](const Key& key, VersionedRows::Cursor* cursor = nullptr) {
    const VisibleVersion visible = read_visible_version(key, statement.txn, latest_versions, rows, cursor, intents,
                                                        [](LockHolder&, const Intent&) {});
    if (visible.time > snapshot) result.status = StatementStatus::conflict;
    return visible.row();
  };
  if (statement.is_write()) {
    for (size_t position = 0; position < statement.operations.size(); ++position) {
      const RowOperation& operation = statement.operations[position];
      const Row before = latest(operation.key);
      if (operation.verb == Verb::insert && !before.empty() && result.status == StatementStatus::ok)
        result.status = StatementStatus::duplicate_key;
      if (operation.verb != Verb::update)
        required.rows[position].row = operation.apply_to(before);
      else if (std::optional<Row> after = statement.pushdown->update_row(before))
        required.rows[position].row = std::move(*after);
      else if (result.status == StatementStatus::ok)
        result.status = StatementStatus::rejected;
    }
  } else {
    collect_rows(statement, rows, intents, result, latest);
  }
  if (result.status == StatementStatus::rejected) required = {};
  if (result.status != StatementStatus::ok) return {result.status};
  return result;
}

}  // namespace faultline::store
