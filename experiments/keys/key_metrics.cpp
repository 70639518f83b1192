#include <algorithm>
#include <numeric>
#include <utility>

#include <faultline/experiments/keys/key_metrics.hpp>
#include <faultline/models/placement/algorithms.hpp>

namespace faultline::keys {
namespace {

using placement::KeyOrder;
using placement::KeySpec;

// Rows that agree on the first columns of a key form a group. Groups are numbered in the key's order.
struct Groups {
  std::vector<uint32_t> row_indexes;
  size_t count = 1;

  std::vector<double> get_sizes(size_t first_rows) const {
    std::vector<double> result(count);
    for (size_t row = 0; row < first_rows; ++row) ++result[row_indexes[row]];
    return result;
  }
  std::vector<double> get_sizes() const { return get_sizes(row_indexes.size()); }
};

Groups group_rows(const KeySpec& key, size_t columns, const TypedTable& table) {
  Groups groups{.row_indexes = std::vector<uint32_t>(table.begin()->second.ranks.size())};
  for (const auto& [name, order] : std::span(key.columns).first(columns)) {
    const TypedColumn& column = table.at(name);
    const size_t values = column.values.size();
    std::vector<uint64_t> sort_positions(groups.row_indexes.size());
    for (size_t row = 0; row < sort_positions.size(); ++row)
      sort_positions[row] = groups.row_indexes[row] * values +
                            (order == KeyOrder::descending ? values - 1 - column.ranks[row] : column.ranks[row]);
    if (groups.count == 1) {
      groups = {{sort_positions.begin(), sort_positions.end()}, values};
      continue;
    }
    std::vector<uint64_t> taken = sort_positions;
    std::ranges::sort(taken);
    taken.erase(std::unique(taken.begin(), taken.end()), taken.end());
    for (size_t row = 0; row < sort_positions.size(); ++row)
      groups.row_indexes[row] =
          static_cast<uint32_t>(std::ranges::lower_bound(taken, sort_positions[row]) - taken.begin());
    groups.count = taken.size();
  }
  return groups;
}

// The shard of each group: for stored rows, for new rows, and after one shard is added.
struct Sharding {
  std::vector<int> stored;
  std::vector<int> arriving;
  std::vector<int> grown;
};

Sharding shard_by_hash(const KeySpec& key, const Groups& groups, const TypedTable& table, int shards) {
  std::vector<size_t> example_rows(groups.count);
  for (size_t row = 0; row < groups.row_indexes.size(); ++row) example_rows[groups.row_indexes[row]] = row;
  const auto before = placement::make_yb_hash({.shards = shards});
  const auto after = placement::make_yb_hash({.shards = shards});
  after->resize(shards + 1);
  Sharding sharding;
  std::vector<placement::KeyValue> values(key.count_hash_columns());
  for (const size_t row : example_rows) {
    for (size_t i = 0; i < values.size(); ++i) {
      const TypedColumn& column = table.at(key.columns[i].name);
      values[i] = column.values[column.ranks[row]];
    }
    const uint16_t code = placement::decode_hash_code(placement::encode_key(key, values));
    sharding.stored.push_back(before->get_shard_for_hash(code));
    sharding.grown.push_back(after->get_shard_for_hash(code));
  }
  sharding.arriving = sharding.stored;
  return sharding;
}

// Puts each split point at the group boundary that is nearest to an even share of the unassigned rows.
std::vector<int> split_evenly(const std::vector<double>& sizes, int shards) {
  std::vector<int> group_shards;
  double unassigned = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  double load = 0;
  int shard = 0;
  for (const double size : sizes) {
    if (size > 0 && load > 0 && load + size / 2 > unassigned / (shards - shard)) {
      unassigned -= std::exchange(load, 0);
      ++shard;
    }
    load += size;
    group_shards.push_back(shard);
  }
  return group_shards;
}

Sharding shard_by_range(const Groups& groups, int shards) {
  const size_t rows = groups.row_indexes.size();
  const auto sizes = groups.get_sizes();
  Sharding sharding{.stored = split_evenly(sizes, shards),
                    .arriving = split_evenly(groups.get_sizes(rows - count_recent_rows(rows)), shards)};
  // Each shard moves the end of its range to the new shard, as in a hash-sharded table.
  std::vector<double> rows_to_move(shards);
  for (size_t group = 0; group < groups.count; ++group)
    rows_to_move[sharding.stored[group]] += sizes[group] / (shards + 1);
  sharding.grown = sharding.stored;
  for (size_t group = groups.count; group-- > 0;) {
    double& left = rows_to_move[sharding.stored[group]];
    if (sizes[group] / 2 < left) sharding.grown[group] = shards;
    left -= sizes[group];
  }
  return sharding;
}

double get_max_shard_share(std::span<const uint32_t> row_groups, const std::vector<int>& group_shards, int shards) {
  std::vector<double> loads(shards);
  for (const uint32_t group : row_groups) ++loads[group_shards[group]];
  return std::ranges::max(loads) / static_cast<double>(row_groups.size());
}

double get_mean_burst_share(std::span<const uint32_t> rows, const std::vector<int>& group_shards, int shards) {
  const size_t burst = count_burst_rows(rows.size(), shards);
  const size_t bursts = count_recent_rows(rows.size()) / burst;
  double sum = 0;
  for (size_t back = 1; back <= bursts; ++back)
    sum += get_max_shard_share(rows.last(back * burst).first(burst), group_shards, shards);
  return sum / static_cast<double>(bursts);
}

double shards_touched(const Query& query, const KeySpec& key, const TypedTable& table,
                      const std::vector<int>& shards_in_order, int shards) {
  const auto is_fixed = [&](const auto& column) { return std::ranges::contains(query.fixed, column.name); };
  const size_t fixed = std::ranges::find_if_not(key.columns, is_fixed) - key.columns.begin();
  if (key.is_hashed()) return fixed >= key.count_hash_columns() ? 1 : shards;
  const bool is_narrowed = fixed < key.columns.size() && std::ranges::contains(query.ranged, key.columns[fixed].name);
  if (fixed == 0 && !is_narrowed) return shards;

  double touched = 0;
  size_t start = 0;
  for (const double group_size : group_rows(key, fixed, table).get_sizes()) {
    const auto size = static_cast<size_t>(group_size);
    const size_t width = is_narrowed ? (size + 99) / 100 : size;
    const size_t windows = size - width + 1;
    for (size_t first = start; first < start + windows; ++first)
      touched +=
          (shards_in_order[first + width - 1] - shards_in_order[first] + 1) * group_size / static_cast<double>(windows);
    start += size;
  }
  return touched / static_cast<double>(start);
}

}  // namespace

KeyMetrics measure_key(const KeySpec& key, const TypedTable& table, const std::vector<Query>& queries, int shards) {
  const Groups groups = group_rows(key, key.is_hashed() ? key.count_hash_columns() : key.columns.size(), table);
  const Sharding sharding =
      key.is_hashed() ? shard_by_hash(key, groups, table, shards) : shard_by_range(groups, shards);
  const std::span rows(groups.row_indexes);
  const auto sizes = groups.get_sizes();
  const auto row_count = static_cast<double>(rows.size());
  KeyMetrics metrics{
      .distinct = groups.count,
      .top_share = std::ranges::max(sizes) / row_count,
      .balance = get_max_shard_share(rows, sharding.stored, shards) * shards,
      .hot_share = get_max_shard_share(rows.last(count_recent_rows(rows.size())), sharding.arriving, shards),
      .burst_share = get_mean_burst_share(rows, sharding.arriving, shards)};
  std::vector<int> shards_in_order;
  for (size_t group = 0; group < groups.count; ++group) {
    if (sharding.grown[group] != sharding.stored[group]) metrics.moved += sizes[group];
    shards_in_order.insert(shards_in_order.end(), static_cast<size_t>(sizes[group]), sharding.stored[group]);
  }
  metrics.moved /= row_count;
  for (const auto& query : queries)
    metrics.shards_touched.push_back(shards_touched(query, key, table, shards_in_order, shards));
  return metrics;
}

}  // namespace faultline::keys
