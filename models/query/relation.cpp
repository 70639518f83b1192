#include <faultline/base/error.hpp>
#include <faultline/models/query/relation.hpp>

namespace faultline::query {

size_t find_column_index(const std::vector<std::string>& columns, std::string_view name) {
  const auto found = std::ranges::find(columns, name);
  if (found == columns.end()) throw InputError("{}", format_unknown_name("column", name, columns));
  return found - columns.begin();
}

Record project(const Record& record, const std::vector<size_t>& column_indexes) {
  Record projected;
  projected.reserve(column_indexes.size());
  for (const size_t position : column_indexes) projected.push_back(record[position]);
  return projected;
}

store::Key Relation::make_key(std::span<const Value> values, size_t partition) const {
  return store::Key(prefixes[partition] + placement::encode_key(key, values));
}

store::KeyedRow Relation::encode(const Record& record, size_t partition) const {
  if (record.size() != columns.size())
    throw InputError("{} has {} columns, not {}", name, columns.size(), record.size());
  const auto key_values = std::span(record).first(get_key_size());
  if (table == nullptr && std::ranges::contains(key_values, Value()))
    throw InputError("the primary key of {} cannot hold NULL", name);
  // The store treats a row without columns as absent, so such a row gets a placeholder column.
  const auto other_columns = std::span(record).subspan(get_key_size());
  return {make_key(key_values, partition), other_columns.empty() ? store::Row::of(0) : store::Row::of(other_columns)};
}

Record Relation::decode(const store::KeyedRow& row) const {
  Record record(columns.size());
  auto value = record.begin();
  const auto decode_until = [&](Record::iterator end, std::string_view bytes) {
    for (; value != end && !bytes.empty(); ++value) *value = placement::consume_key_value(bytes);
  };
  const size_t prefix_size = prefixes.front().size() + (key.is_hashed() ? sizeof(uint16_t) : 0);
  decode_until(record.begin() + std::ssize(key.columns), std::string_view(row.key.str()).substr(prefix_size));
  decode_until(record.end(), row.row.str());
  return record;
}

store::KeyedRow Relation::make_index_entry(const Record& record) const {
  const auto primary_key = std::span(record).first(table->get_key_size());
  const size_t partition =
      prefixes.size() > 1 ? placement::find_range(table->partitions, placement::encode_key(table->key, primary_key))
                          : 0;
  const Record values = project(record, source_columns);
  store::KeyedRow entry = encode(values, partition);
  // NULLs are distinct in a unique index, so such an entry's key ends with the primary key.
  if (is_unique && std::ranges::contains(std::span(values).first(get_key_size()), Value()))
    entry.key = store::Key(entry.key.str() + store::Row::of(primary_key).str());
  return entry;
}

}  // namespace faultline::query
