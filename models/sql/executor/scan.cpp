#include <faultline/models/sql/executor/scan.hpp>
#include <faultline/models/sql/types/encoding.hpp>

namespace faultline::sql {

// The gateway evaluates the conditions again, so a row that raises an error here is passed on, and raises it there.
class ScanNode::FilterPushdown final : public store::Pushdown {
 public:
  FilterPushdown(const ScanNode& scan, const Execution& execution, std::vector<store::KeyRange> ranges,
                 size_t backward_row_count)
      : Pushdown(std::move(ranges)),
        scan_(std::static_pointer_cast<const ScanNode>(scan.shared_from_this())),
        backward_row_count_(backward_row_count) {
    if (scan.has_storage_filter_) detached_.emplace(execution);
  }

  bool collect(store::KeyedRow row, store::Rows& page) const override {
    if (!detached_ || may_match(row)) page.push_back(std::move(row));
    return true;
  }
  size_t get_backward_row_count() const override { return backward_row_count_; }

 private:
  bool may_match(const store::KeyedRow& row) const {
    scan_->decode_scanned_row(row, detached_->slots);
    try {
      return satisfies_all(scan_->pushed_conditions, detached_->context);
    } catch (const SqlError&) {
      return true;
    }
  }

  std::shared_ptr<const ScanNode> scan_;
  size_t backward_row_count_;
  mutable std::optional<DetachedContext> detached_;
};

ScanNode::ScanNode(TableSource table_source, AccessPath access_path, Expressions conditions, store::Lock lock)
    : source(std::move(table_source)), path(std::move(access_path)), filter(std::move(conditions)), lock_(lock) {
  for (size_t column = 0; column < source.columns.size(); ++column) {
    if (!source.is_column_used[column]) continue;
    output_slots.push_back(source.columns[column]->index);
    decoded_column_count_ = column + 1;
  }
  if (source.needs_stored_row)
    output_slots.insert(output_slots.end(), {source.get_key_slot(), source.get_key_slot() + 1});
  const auto is_missing = [this](int slot) {
    return is_index() && source.has_slot(slot) &&
           !std::ranges::contains(path.relation->stored_columns, slot - source.first_slot);
  };
  for (const ExpressionPointer& condition : filter) {
    std::vector<int> slots;
    collect_columns(*condition, slots);
    if (!DetachedContext::can_evaluate(*condition) || std::ranges::any_of(slots, is_missing)) continue;
    pushed_conditions.push_back(condition);
    has_storage_filter_ |= !std::ranges::contains(path.conditions, condition);
  }
}

void ScanNode::decode_table_row(const store::KeyedRow& stored, Tuple& slots) const {
  const std::string bytes = stored.row.str();
  std::string_view rest = bytes;
  for (size_t column = 0; column < decoded_column_count_; ++column) {
    if (source.is_column_used[column])
      slots[source.first_slot + column] = consume_value(rest);
    else
      skip_value(rest);
  }
  if (!source.needs_stored_row) return;
  slots[source.get_key_slot()] = Value::from_bytes(stored.key.str());
  slots[source.get_key_slot() + 1] = Value::from_bytes(bytes);
}

void ScanNode::decode_scanned_row(const store::KeyedRow& stored, Tuple& slots) const {
  if (!is_index()) return decode_table_row(stored, slots);
  const std::string bytes = stored.row.str();
  std::string_view rest = bytes;
  skip_value(rest);
  for (const int column : path.relation->stored_columns) slots[source.first_slot + column] = consume_value(rest);
}

bool ScanNode::produce_rows(Execution& execution, RowConsumer consume, size_t expected_row_count) const {
  std::vector<store::KeyRange> ranges;
  path.append_ranges(execution.context, ranges);
  return scan_ranges(execution, std::move(ranges), consume, expected_row_count);
}

// A scan that will probably be read to its end is sent to all of its tablets at once, and they reply in pages. Any
// other fetches one page at a time. Either way, each page is one read request.
bool ScanNode::scan_ranges(Execution& execution, std::vector<store::KeyRange> ranges, RowConsumer consume,
                           size_t expected_row_count) const {
  sort_ranges(ranges);
  NodeStats& node_stats = execution.get_stats(*this);
  NodeStats::Requests& stats = is_index() ? node_stats.index : node_stats.table;
  const size_t page_row_count = execution.settings.page_row_count;
  size_t max_row_count =
      expected_row_count == SIZE_MAX ? SIZE_MAX : std::clamp<size_t>(expected_row_count, 1, page_row_count);
  while (!ranges.empty()) {
    const int64_t scanned_before = execution.storage.get_scanned_row_count();
    store::Rows rows = fetch_rows(execution, ranges, max_row_count);
    stats.scanned_row_count += execution.storage.get_scanned_row_count() - scanned_before;
    if (path.is_backward) std::ranges::reverse(rows);
    std::span<const store::KeyedRow> rest = rows;
    do {
      const auto page = rest.first(std::min({rest.size(), page_row_count, max_row_count}));
      rest = rest.subspan(page.size());
      ++stats.read_count;
      if (!emit_page(execution, page, consume)) return false;
      max_row_count = std::max(max_row_count, page_row_count);
    } while (!rest.empty());
  }
  return true;
}

store::Rows ScanNode::fetch_rows(Execution& execution, std::vector<store::KeyRange>& ranges,
                                 size_t max_row_count) const {
  Storage& storage = execution.storage;
  if (path.is_point_lookup) {
    PoolVector<store::Key> keys;
    keys.reserve(ranges.size());
    for (store::KeyRange& range : ranges) keys.push_back(std::move(range.start));
    ranges.clear();
    return storage.read(std::move(keys), lock_);
  }
  const bool needs_pushdown = has_storage_filter_ || ranges.size() > 1 || path.is_backward;
  // These protocols fetch all rows of a scan with a pushdown, whatever its limit.
  if (needs_pushdown && !storage.has_pessimistic_locks()) max_row_count = SIZE_MAX;
  const size_t backward_row_count = path.is_backward && max_row_count != SIZE_MAX ? max_row_count : 0;
  store::Rows rows = needs_pushdown ? storage.scan(new FilterPushdown(*this, execution, ranges, backward_row_count), {},
                                                   path.is_backward ? SIZE_MAX : max_row_count, lock_)
                                    : storage.scan(ranges.front(), max_row_count, lock_);
  store::KeyRange unread;
  if (rows.size() >= max_row_count && path.is_backward) {
    rows.erase(rows.begin(), rows.end() - static_cast<ptrdiff_t>(max_row_count));  // Each tablet sent as many.
    unread = {ranges.front().start, rows.front().key};
  } else if (rows.size() >= max_row_count) {
    unread = {store::Key(rows.back().key.str() + '\0'), ranges.back().end};
  }
  for (store::KeyRange& range : ranges) range = range.intersect(unread);
  std::erase_if(ranges, [](const store::KeyRange& range) { return range.empty(); });
  return rows;
}

// Returns the rows in the order of `entries`.
store::Rows ScanNode::fetch_table_rows(Execution& execution, std::span<const store::KeyedRow> entries) const {
  PoolVector<store::Key> keys;
  keys.reserve(entries.size());
  for (const store::KeyedRow& entry : entries) keys.push_back(get_indexed_row_key(entry.row));
  const store::Rows sorted = execution.storage.read(keys, lock_);
  NodeStats::Requests& stats = execution.get_stats(*this).table;
  ++stats.read_count;
  stats.scanned_row_count += std::ssize(sorted);
  // A row can be missing only if the snapshot has moved, and then the statement's reads are repeated.
  store::Rows rows;
  for (store::Key& key : keys)
    if (store::Row row = find_row(sorted, key); !row.empty()) rows.push_back({std::move(key), std::move(row)});
  return rows;
}

bool ScanNode::emit_page(Execution& execution, std::span<const store::KeyedRow> page, RowConsumer consume) const {
  store::Rows table_rows;
  if (path.needs_table_fetch && !page.empty()) page = table_rows = fetch_table_rows(execution, page);
  for (const store::KeyedRow& row : page) {
    if (path.needs_table_fetch)
      decode_table_row(row, execution.slots);
    else
      decode_scanned_row(row, execution.slots);
    if (execution.satisfies_all(filter) && !consume()) return false;
  }
  return true;
}

NodeDescription ScanNode::describe() const {
  NodeDescription description{"Seq Scan"};
  if (is_index() || path.has_conditions() || path.is_ordered)
    description.title = fmt::format("Index {}Scan {}using {}", is_index() && !path.needs_table_fetch ? "Only " : "",
                                    path.is_backward ? "Backward " : "", placement::quote_name(path.relation->name));
  description.title += " on " + placement::quote_name(source.table->name);
  if (source.alias != source.table->name) description.title += " " + placement::quote_name(source.alias);
  Expressions index_filter;
  Expressions table_filter;
  Expressions gateway_filter;
  for (const ExpressionPointer& condition : filter) {
    if (std::ranges::contains(path.conditions, condition)) continue;
    if (path.is_point_lookup || !std::ranges::contains(pushed_conditions, condition))
      gateway_filter.push_back(condition);
    else
      (path.needs_table_fetch ? index_filter : table_filter).push_back(condition);
  }
  description.add_conditions("Index Cond", path.conditions);
  description.add_conditions("Storage Index Filter", index_filter);
  description.add_conditions("Storage Filter", table_filter);
  description.add_conditions("Filter", gateway_filter);
  return description;
}

void sort_ranges(std::vector<store::KeyRange>& ranges) {
  if (ranges.size() < 2) return;
  std::ranges::sort(ranges, {}, &store::KeyRange::start);
  ranges.erase(std::ranges::unique(ranges).begin(), ranges.end());
}

}  // namespace faultline::sql
