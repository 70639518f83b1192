#pragma once

#include <optional>

#include <faultline/models/placement/presplit.hpp>
#include <faultline/models/storage/key.hpp>

namespace faultline::query {

using Value = store::Column;
using Record = std::vector<Value>;

// Throws an InputError if `name` is not in `columns`.
size_t find_column_index(const std::vector<std::string>& columns, std::string_view name);
Record project(const Record& record, const std::vector<size_t>& column_indexes);

// A table or an index, and the encoding of its records in the store. A Schema creates them.
struct Relation {
  size_t get_key_size() const { return key.columns.size(); }
  size_t position(std::string_view column) const { return find_column_index(columns, column); }
  bool has(std::string_view column) const { return std::ranges::contains(columns, column); }

  // Returns a key prefix if there are fewer `values` than key columns.
  store::Key make_key(std::span<const Value> values, size_t partition = 0) const;
  store::KeyedRow encode(const Record& record, size_t partition = 0) const;
  Record decode(const store::KeyedRow& row) const;
  // For an index: returns its entry for `record` of its table.
  store::KeyedRow make_index_entry(const Record& record) const;

  std::string name;
  placement::KeySpec key;
  std::vector<std::string> columns;  // The key columns come first.
  int store_table = 0;
  // The prefix of each key. A local index has one for each partition of its table, all of equal length.
  std::vector<std::string> prefixes;
  std::vector<store::KeyRange> key_ranges;  // All keys that belong to it.

  // Only for a table.
  std::vector<const Relation*> indexes;
  std::vector<placement::KeyRange> partitions;  // The ranges of its initial tablets.

  // Only for an index.
  const Relation* table = nullptr;
  std::vector<size_t> source_columns;  // The table's column index for each of its columns.
  bool is_unique = false;
  std::optional<store::Key> state_key;  // Its catalog row, if it is built online.
};

using store::get_prefix_range;

}  // namespace faultline::query
