#pragma once

#include <faultline/models/sql/expression/expression.hpp>
#include <faultline/models/storage/key.hpp>

namespace faultline::sql {

// Unique within a database, and never reused.
using ObjectId = uint32_t;

// Each relation has a table of the store to itself, except for those in these two.
inline constexpr int colocated_store_table = store::Table::max_table_count - 2;
inline constexpr int shared_store_table = store::Table::max_table_count - 1;  // Sequences, and relations beyond 125.

inline constexpr int max_tablet_count = 4096;  // Of SPLIT INTO.

struct KeyPart {
  bool is_descending() const { return order == placement::KeyOrder::descending; }
  // Returns the table's column, or -1 if this is another expression.
  int get_column() const { return expression->kind == Expression::Kind::column ? expression->index : -1; }

  ExpressionPointer expression;
  placement::KeyOrder order = placement::KeyOrder::ascending;
};

// The rows of a table or the entries of an index, and their encoding in the store.
//
//   A row          prefix, hash code, primary key or row id          ->  all columns
//   An index entry prefix, hash code, key, the row's key if needed   ->  the row's key, `stored_columns`
struct Relation {
  // Sets `store_table` and `prefix`. `id` and `is_hashed` must be set.
  void assign_store_table(int table_id);
  store::Table make_store_table() const;
  store::KeyRange get_range() const { return store::get_prefix_range(prefix); }
  size_t count_hash_columns() const;

  // Encodes `values` for the leading parts of `key`, which must include all hashed parts.
  std::string encode_key(std::span<const Value> values) const;
  // Returns the values in `bytes`, a key or a prefix from `encode_key`.
  Tuple decode_key(std::string_view bytes) const;
  store::Key encode_row_key(std::span<const Value> row) const { return store::Key(encode_key(evaluate_key(row))); }
  Tuple evaluate_key(std::span<const Value> row) const;
  // For a table without a primary key. `numbers` must differ for each row.
  store::Key encode_row_id(std::initializer_list<int64_t> numbers) const;

  struct Entry {
    store::KeyedRow stored;
    bool must_be_unique = false;
  };
  // For an index: returns the entry for `row`, whose key is `row_key`, unless `predicate` excludes the row.
  std::optional<Entry> make_entry(std::span<const Value> row, const store::Key& row_key) const;

  ObjectId id = 0;
  std::string name;          // Of the index or the primary key.
  std::vector<KeyPart> key;  // Empty for a table without a primary key.
  bool is_hashed = false;
  bool is_unique = false;
  bool is_constraint = false;
  bool has_distinct_nulls = true;
  ExpressionPointer predicate;      // Of a partial index.
  std::vector<int> stored_columns;  // Of an index: its key columns and INCLUDE columns.

  int store_table = 0;
  std::string prefix;
  std::vector<std::string> split_keys;  // The start of each tablet but the first, without `prefix`.
};

// The relation that holds one row for each sequence, under its id.
const Relation& get_sequence_relation();

// Returns the key of the row that an index entry's value `entry` refers to.
store::Key get_indexed_row_key(const store::Row& entry);

store::Row encode_row(std::span<const Value> row);
void decode_row(const store::Row& stored, std::span<Value> row);

}  // namespace faultline::sql
