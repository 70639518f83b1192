#include <faultline/models/placement/yb_hash.hpp>
#include <faultline/models/sql/catalog/relation.hpp>
#include <faultline/models/sql/types/encoding.hpp>

namespace faultline::sql {

void Relation::assign_store_table(int table_id) {
  store_table = table_id;
  prefix = make_store_table().encoded("").str();
  if (table_id >= colocated_store_table) placement::append_key_value(prefix, int64_t{id});
}

store::Table Relation::make_store_table() const {
  const bool has_hash_code_first = is_hashed && store_table < colocated_store_table;
  return {store_table, {{{"key", has_hash_code_first ? placement::KeyOrder::hash : placement::KeyOrder::ascending}}}};
}

size_t Relation::count_hash_columns() const {
  return std::ranges::count(key, placement::KeyOrder::hash, &KeyPart::order);
}

std::string Relation::encode_key(std::span<const Value> values) const {
  std::string bytes = prefix;
  if (is_hashed) {
    std::string hash_input;
    for (size_t index = 0; index < key.size() && key[index].order == placement::KeyOrder::hash; ++index)
      append_hash_input(hash_input, values[index], key[index].expression->type.id);
    placement::append_big_endian(bytes, placement::yb_hash_code(hash_input));
  }
  for (size_t index = 0; index < values.size(); ++index) append_key(bytes, values[index], key[index].is_descending());
  return bytes;
}

Tuple Relation::decode_key(std::string_view bytes) const {
  bytes.remove_prefix(prefix.size() + (is_hashed ? sizeof(uint16_t) : 0));
  Tuple values;
  while (!bytes.empty() && values.size() < key.size())
    values.push_back(consume_key(bytes, key[values.size()].expression->type));
  return values;
}

Tuple Relation::evaluate_key(std::span<const Value> row) const {
  Tuple values;
  values.reserve(key.size());
  for (const KeyPart& part : key) values.push_back(part.expression->evaluate({row}));
  return values;
}

store::Key Relation::encode_row_id(std::initializer_list<int64_t> numbers) const {
  std::string row_id;
  for (const int64_t number : numbers) placement::append_key_value(row_id, number);
  std::string bytes = prefix;
  if (is_hashed) placement::append_big_endian(bytes, placement::yb_hash_code(row_id));
  return store::Key(bytes + row_id);
}

std::optional<Relation::Entry> Relation::make_entry(std::span<const Value> row, const store::Key& row_key) const {
  if (predicate && !predicate->is_satisfied({row})) return std::nullopt;
  const Tuple values = evaluate_key(row);
  const bool must_be_unique = is_unique && !(has_distinct_nulls && std::ranges::any_of(values, &Value::is_null));
  const std::string row_key_bytes = row_key.str();
  std::string key_bytes = encode_key(values);
  if (!must_be_unique) append_key(key_bytes, Value::from_bytes(row_key_bytes));
  std::string value_bytes;
  append_value(value_bytes, Value::from_bytes(row_key_bytes));
  for (const int column : stored_columns) append_value(value_bytes, row[column]);
  return Entry{{store::Key(key_bytes), store::Row(value_bytes)}, must_be_unique};
}

const Relation& get_sequence_relation() {
  static const Relation relation = [] {
    Relation sequences{.name = "sequences"};
    sequences.assign_store_table(shared_store_table);
    return sequences;
  }();
  return relation;
}

store::Key get_indexed_row_key(const store::Row& entry) {
  const std::string bytes = entry.str();
  std::string_view rest = bytes;
  return store::Key(consume_value(rest).get_bytes());
}

store::Row encode_row(std::span<const Value> row) {
  static thread_local std::string bytes;  // Keeps its capacity.
  bytes.clear();
  for (const Value& value : row) append_value(bytes, value);
  return store::Row(bytes);
}

void decode_row(const store::Row& stored, std::span<Value> row) {
  const std::string bytes = stored.str();
  std::string_view rest = bytes;
  for (Value& value : row) value = consume_value(rest);
}

}  // namespace faultline::sql
