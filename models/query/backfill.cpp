// Online index builds.
//
// Once the index is writable, every later transaction maintains its own entries. The backfill then reads the table at a
// snapshot and writes entries at that snapshot's time, so that any later change overrides them.

#include <faultline/base/error.hpp>
#include <faultline/models/query/session.hpp>

namespace faultline::query {
namespace {

store::RowOperations make_index_puts(const Relation& index, const store::Rows& rows) {
  store::RowOperations puts;
  for (const store::KeyedRow& row : rows) {
    store::KeyedRow entry = index.make_index_entry(index.table->decode(row));
    puts.push_back({std::move(entry.key), store::Verb::put, std::move(entry.row)});
  }
  std::ranges::sort(puts, {}, [](const store::RowOperation& put) { return std::tie(put.key, put.operand); });
  puts.erase(std::ranges::unique(puts, {}, &store::RowOperation::key).begin(), puts.end());
  return puts;
}

// Returns two of `records` with the same key in `index`, or none.
std::vector<Record> find_duplicate_rows(const Relation& index, const std::vector<Record>& records) {
  std::map<store::Key, const Record*> by_entry_key;
  for (const Record& record : records)
    if (const auto [first, is_new] = by_entry_key.try_emplace(index.make_index_entry(record).key, &record); !is_new)
      return {*first->second, record};
  return {};
}

}  // namespace

void Session::build_index(std::string_view name, size_t chunk_row_count) {
  const Relation& index = schema_[name];
  if (transaction_ != nullptr || chunk_row_count == 0)
    throw InputError("build_index must be called outside a transaction, with chunk_row_count above 0");
  if (can_read(name)) return;
  advance_index_state(index, IndexState::writable);
  server_.node.point("index-writable");
  has_direct_writes() ? backfill_at_snapshots(index, chunk_row_count)
                      : backfill_transactionally(index, {}, chunk_row_count);
  server_.node.point("index-backfilled");
  if (index.is_unique) require_no_duplicates(index);
  advance_index_state(index, IndexState::readable);
}

// Each chunk is a transaction that locks its rows, and so conflicts with their concurrent writers.
void Session::backfill_transactionally(const Relation& index, store::Key cursor, size_t chunk_row_count) {
  const store::Shared<store::Pushdown> whole_table(new store::Pushdown(index.table->key_ranges));
  store::Rows rows;
  for (;; cursor = get_prefix_range(rows.back().key.str()).end) {
    transact([&] {
      rows = unwrap_rows(transaction_->scan(whole_table, cursor, chunk_row_count, store::Lock::update));
      write(make_index_puts(index, rows));
    });
    if (rows.empty()) return;
  }
}

void Session::backfill_at_snapshots(const Relation& index, size_t chunk_row_count) {
  store::Key cursor;
  for (int failure_count = 0;;) {
    const store::Key start = cursor;
    if (backfill_from(index, cursor, chunk_row_count)) break;
    server_.node.sometimes(true, "a backfill goes on at a new snapshot");
    failure_count = cursor == start ? failure_count + 1 : 0;
    // A chunk that takes longer than the retention would fail every time.
    if (failure_count > 0) chunk_row_count = (chunk_row_count + 3) / 4;
    // Across regions even one row can take that long. A transaction does not depend on the retention.
    if (failure_count > max_retry_count) return backfill_transactionally(index, cursor, chunk_row_count);
    server_.node.sleep(server_.node.random_duration("retry-backoff", 0ms, 2ms * failure_count));
  }
}

// Advances `cursor` past the backfilled rows. Returns true if it reached the end of the table.
bool Session::backfill_from(const Relation& index, store::Key& cursor, size_t chunk_row_count) {
  const store::Shared<store::Pushdown> whole_table(new store::Pushdown(index.table->key_ranges));
  store::Transaction snapshot(server_, store::Isolation::snapshot, {.stats = &cost_.usage});
  for (;;) {
    ++cost_.read_requests;
    const std::optional<store::Rows> rows = snapshot.scan(whole_table, cursor, chunk_row_count);
    if (!rows || rows->empty()) return rows.has_value();
    server_.node.point("backfill-chunk-read");
    const store::HybridTime time =
        server_.node.bug("backfill-written-at-current-time") ? server_.host.now() : snapshot.get_read_time();
    ++cost_.write_requests;
    if (!store::Transaction::write_backdated(server_, make_index_puts(index, *rows), time, &cost_.usage)) return false;
    cursor = get_prefix_range(rows->back().key.str()).end;
  }
}

// Rows with equal values share one entry, so duplicates make the entry count lower than the row count.
void Session::require_no_duplicates(const Relation& index) {
  const auto count = [&](const Relation& relation) { return fetch(relation, {.totals = true}); };
  // An open writer may have inserted its entry before the backfill reached that value. A serializable scan waits for
  // it.
  if (has_direct_writes()) transact([&] { count(index); }, store::Isolation::serializable);
  std::vector<Record> duplicate_rows;
  bool is_complete = false;
  transact([&] {
    const auto row_count = count(*index.table);  // A separate statement fixes the evaluation order.
    is_complete = count(index) == row_count;
    if (!is_complete) duplicate_rows = find_duplicate_rows(index, fetch(*index.table, {}));
  });
  if (is_complete) return;
  // If the duplicate has been deleted since, it took the shared entry with it, and another backfill restores that.
  throw StatementFailed(duplicate_rows.empty() ? store::Failure::conflict : store::Failure::duplicate_key,
                        duplicate_rows);
}

// Locking the catalog row waits for every writer that read the index as absent.
void Session::advance_index_state(const Relation& index, IndexState state) {
  const auto set_state = [&] {
    if (!has_reached_state(index, state, store::Lock::update))
      write({{*index.state_key, store::Verb::put, store::Row::of(static_cast<int64_t>(state))}});
  };
  transact(set_state, store::Isolation::read_committed);
}

bool Session::can_read(std::string_view index) {
  bool is_readable = false;
  transact([&] { is_readable = has_reached_state(schema_[index], IndexState::readable, store::Lock::none); });
  return is_readable;
}

// States only advance, so a state that has been read once is cached.
bool Session::has_reached_state(const Relation& index, IndexState state, store::Lock lock) {
  if (!index.state_key) return true;
  IndexState& seen = seen_states_[index.name];
  if (seen < state) seen = static_cast<IndexState>(read({*index.state_key}, lock).at(0).row.number());
  return seen >= state;
}

}  // namespace faultline::query
