// Selects and joins.

#include <faultline/base/error.hpp>
#include <faultline/models/query/scan.hpp>
#include <faultline/models/query/session.hpp>

namespace faultline::query {
namespace {

std::vector<size_t> find_column_indexes(const Relation& relation, const std::vector<std::string>& columns) {
  std::vector<size_t> column_indexes;
  column_indexes.reserve(columns.size());
  for (const std::string& column : columns) column_indexes.push_back(relation.position(column));
  return column_indexes;
}

// True if `index` has every column that `plan` filters or sorts by.
bool can_filter_rows(const Relation& index, const Select& plan) {
  return (plan.order_by.empty() || index.has(plan.order_by)) &&
         std::ranges::all_of(plan.where, [&](const Condition& condition) { return index.has(condition.column); });
}

bool covers(const Relation& index, const Select& plan, const std::vector<std::string>& columns) {
  if (!can_filter_rows(index, plan)) return false;
  if (plan.totals) return plan.summed.empty() || index.has(plan.summed);
  return std::ranges::all_of(columns, [&](const std::string& column) { return index.has(column); });
}

}  // namespace

Rowset Session::select(const Select& plan, const std::vector<Join>& joins) {
  Rowset result;
  const auto read_all_hops = [&] {
    result = select_one(plan);
    for (const Join& next : joins) result = join(result, next);
  };
  transact([&] { transaction_->read_consistently(read_all_hops); });
  return result;
}

Rowset Session::select_one(const Select& plan) {
  const Relation& from = schema_[plan.from];
  const Relation& table = from.table != nullptr ? *from.table : from;
  if (!can_read(plan.from)) throw InputError("the index {} has not been built", plan.from);
  Rowset result{plan.columns.empty() ? table.columns : plan.columns};
  const bool is_direct = from.table == nullptr || covers(from, plan, result.columns);
  result.rows = is_direct ? fetch(from, plan) : fetch_via_index(from, plan);
  if (plan.totals) return {{"count", "sum"}, std::move(result.rows)};
  const std::vector<size_t> column_indexes = find_column_indexes(is_direct ? from : table, result.columns);
  for (Record& record : result.rows) record = project(record, column_indexes);
  return result;
}

std::vector<Record> Session::fetch(const Relation& relation, const Select& plan) {
  const AccessPath path(relation, plan);
  if (path.ranges.empty()) return PostProcessor(relation, plan).finish({});
  const store::Shared<Scan> scan(new Scan(relation, plan, path));
  if (!path.is_point_lookup)
    return scan->merge_tablet_replies(unwrap_rows(transaction_->scan(scan, {}, scan->get_max_row_count())));
  PoolVector<store::Key> keys;
  keys.reserve(path.ranges.size());
  for (const store::KeyRange& range : path.ranges) keys.push_back(range.start);
  return scan->merge_tablet_replies(read(std::move(keys)));
}

std::vector<Record> Session::fetch_via_index(const Relation& index, const Select& plan) {
  const Relation& table = *index.table;
  const PostProcessor post_processor(table, plan);
  Select lookup = plan;
  lookup.totals = false;
  lookup.summed.clear();
  if (!can_filter_rows(index, plan)) {
    if (plan.first_of_each) throw InputError("first_of_each needs {} to hold the columns that it tests", index.name);
    std::erase_if(lookup.where, [&](const Condition& condition) { return !index.has(condition.column); });
    lookup.order_by.clear();
    lookup.limit = SIZE_MAX;
  }
  const std::vector<size_t> primary_key =
      find_column_indexes(index, {table.columns.begin(), table.columns.begin() + std::ssize(table.key.columns)});
  PoolVector<store::Key> keys;
  for (const Record& entry : fetch(index, lookup)) keys.push_back(table.make_key(project(entry, primary_key)));

  std::vector<Record> records;
  for (const store::KeyedRow& row : read(std::move(keys)))
    if (Record record = table.decode(row); post_processor.matches(record)) records.push_back(std::move(record));
  return post_processor.finish(std::move(records));
}

// The three methods differ only in how many outer rows share one read of the inner side, and whether it filters by
// them.
Rowset Session::join(const Rowset& outer, const Join& plan) {
  if (plan.batch_size == 0 || plan.inner.limit != SIZE_MAX)
    throw InputError("a join needs a batch size above 0, and an inner side without a limit");
  const size_t outer_column = find_column_index(outer.columns, plan.outer_column);
  const size_t batch_size = plan.method == JoinMethod::nested_loop ? 1
                            : plan.method == JoinMethod::batched   ? plan.batch_size
                                                                   : SIZE_MAX;
  Rowset joined;
  std::span rest(outer.rows);
  do {
    const auto batch = rest.first(std::min(batch_size, rest.size()));
    rest = rest.subspan(batch.size());
    Select lookup = plan.inner;
    if (plan.method != JoinMethod::hash) {
      std::vector<Value> join_keys;
      for (const Record& record : batch) join_keys.push_back(record[outer_column]);
      lookup.where.insert(lookup.where.begin(), one_of(plan.inner_column, std::move(join_keys)));
    }
    const Rowset inner = select_one(lookup);
    joined.columns = outer.columns;
    joined.columns.append_range(inner.columns);

    const size_t inner_column = find_column_index(inner.columns, plan.inner_column);
    std::map<Value, std::vector<const Record*>> matches;
    for (const Record& record : inner.rows)
      if (record[inner_column] != Value()) matches[record[inner_column]].push_back(&record);
    for (const Record& record : batch)
      for (const Record* match : matches[record[outer_column]])
        std::ranges::copy(*match, std::back_inserter(joined.rows.emplace_back(record)));
  } while (!rest.empty());
  return joined;
}

}  // namespace faultline::query
