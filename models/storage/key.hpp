#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <vector>

#include <faultline/models/placement/key_encoding.hpp>
#include <faultline/models/storage/bytes.hpp>

namespace faultline::store {

using Column = placement::KeyValue;

// One byte that identifies the table, then the encoded key. All tables share one key space, so one statement can write
// to several.
struct Key : Bytes {
  using Bytes::Bytes;

  int table() const { return static_cast<uint8_t>(str().front()) / 2; }
  std::vector<Column> columns() const;
  // The first column, which must be an integer.
  int64_t get_first_number() const;
  // Returns the greatest valid split key at or below this key. Rows with one hash code stay in one tablet.
  Key to_split_key() const;
  // For example "t0:0x27c2(17)".
  std::string describe() const;
};

// The half-open range [start, end).
struct KeyRange {
  bool empty() const { return start >= end; }
  bool contains(const Key& key) const { return key >= start && key < end; }
  bool overlaps(const KeyRange& other) const { return start < other.end && other.start < end; }
  KeyRange intersect(const KeyRange& other) const { return {std::max(start, other.start), std::min(end, other.end)}; }
  bool operator==(const KeyRange&) const = default;
  std::string describe() const { return empty() ? "none" : start.describe() + ".." + end.describe(); }

  Key start;
  Key end;
};

// A row's non-key columns, at least one. The empty Row means that the row does not exist.
struct Row : Bytes {
  using Bytes::Bytes;
  static Row of(int64_t number);
  static Row of(std::span<const Column> columns);

  // The first column, which must be an integer; 0 if there is no row.
  int64_t number() const;
  std::vector<int64_t> numbers() const;
  std::vector<Column> columns() const;
  Row add_to_first_column(int64_t amount) const;
  Row concatenate(const Row& other) const { return Row(str() + other.str()); }
  std::string describe() const;
};

struct KeyedRow {
  bool operator==(const KeyedRow&) const = default;

  Key key;
  Row row;
};
using Rows = PoolVector<KeyedRow>;

// Returns the row of `key` in `rows`, which must be sorted by key, or the empty Row.
inline Row find_row(const Rows& rows, const Key& key) {
  const auto found = std::ranges::lower_bound(rows, key, {}, &KeyedRow::key);
  return found != rows.end() && found->key == key ? found->row : Row();
}

class Table {
 public:
  static constexpr int max_table_count = 127;

  // Throws an InputError unless `id` is below max_table_count.
  Table(int id, placement::KeySpec spec);

  Key key(std::span<const Column> columns) const { return encoded(placement::encode_key(spec_, columns)); }
  Key key(std::initializer_list<Column> columns) const { return key(std::span(columns)); }
  // The key for bytes that models/placement encoded, such as the start of a pre-split range.
  Key encoded(std::string_view bytes) const;

  KeyRange all() const;
  // The range of the keys that start with `columns`.
  KeyRange get_prefix_range_of(std::initializer_list<Column> columns) const;

  int id() const { return id_; }
  const placement::KeySpec& spec() const { return spec_; }

 private:
  int id_;
  placement::KeySpec spec_;
};

// The range of the keys that start with `prefix`.
KeyRange get_prefix_range(const std::string& prefix);

}  // namespace faultline::store
