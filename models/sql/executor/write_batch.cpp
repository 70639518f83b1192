#include <faultline/models/sql/executor/write_batch.hpp>

namespace faultline::sql {

using store::Verb;

void WriteBatch::add_operation(const Table& table, const Relation& relation, store::Key key, Verb verb,
                               store::Row row) {
  ++(relation.id == table.id ? stats_.table : stats_.index).write_count;
  if (verb == Verb::insert && !std::ranges::contains(unique_relations_, &relation))
    unique_relations_.push_back(&relation);
  if (std::set<ObjectId>* modified = execution_.storage.modified_relations) modified->insert(relation.id);
  operations_.push_back({std::move(key), verb, std::move(row)});
}

void WriteBatch::add_entry(const Table& table, const Relation& index, Relation::Entry entry) {
  add_operation(table, index, std::move(entry.stored.key), entry.must_be_unique ? Verb::insert : Verb::put,
                std::move(entry.stored.row));
}

store::Key WriteBatch::insert_row(const Table& table, std::span<const Value> row) {
  const Relation& primary = table.get_primary();
  store::Key key = table.has_primary_key() ? primary.encode_row_key(row) : execution_.environment.make_row_id(primary);
  add_operation(table, primary, key, table.has_primary_key() ? Verb::insert : Verb::put, encode_row(row));
  for (const Relation& index : table.get_indexes())
    if (auto entry = index.make_entry(row, key)) add_entry(table, index, std::move(*entry));
  record_references(table, {}, row);
  return key;
}

store::Key WriteBatch::update_row(const Table& table, const store::Key& key, std::span<const Value> old_row,
                                  std::span<const Value> new_row) {
  const Relation& primary = table.get_primary();
  store::Key new_key = table.has_primary_key() ? primary.encode_row_key(new_row) : key;
  if (new_key != key) add_operation(table, primary, key, Verb::erase);
  add_operation(table, primary, new_key, new_key != key ? Verb::insert : Verb::put, encode_row(new_row));
  for (const Relation& index : table.get_indexes()) {
    const auto old_entry = index.make_entry(old_row, key);
    auto new_entry = index.make_entry(new_row, new_key);
    if (old_entry && new_entry && old_entry->stored.key == new_entry->stored.key) {
      if (old_entry->stored.row != new_entry->stored.row)
        add_operation(table, index, new_entry->stored.key, Verb::put, new_entry->stored.row);
      continue;
    }
    if (old_entry) add_operation(table, index, old_entry->stored.key, Verb::erase);
    if (new_entry) add_entry(table, index, std::move(*new_entry));
  }
  record_references(table, old_row, new_row);
  return new_key;
}

void WriteBatch::delete_row(const Table& table, const store::Key& key, std::span<const Value> old_row) {
  add_operation(table, table.get_primary(), key, Verb::erase);
  for (const Relation& index : table.get_indexes())
    if (const auto entry = index.make_entry(old_row, key)) add_operation(table, index, entry->stored.key, Verb::erase);
  record_references(table, old_row, {});
}

// Leaves one operation for each key. A key that one row vacates and another takes is overwritten, so uniqueness is
// checked at the end of the statement, as the SQL standard says.
void WriteBatch::merge_operations() {
  if (operations_.size() < 2) return;
  std::ranges::sort(operations_, {}, &store::RowOperation::key);
  auto merged = operations_.begin();
  for (auto first = operations_.begin(); first != operations_.end(); ++merged) {
    auto kept = first;
    bool has_erase = false;
    int write_count = 0;
    for (; first != operations_.end() && first->key == kept->key; ++first) {
      has_erase |= first->verb == Verb::erase;
      if (first->verb == Verb::erase) continue;
      kept = first;
      if (++write_count > 1) throw_duplicate({first->key});
    }
    if (has_erase && write_count == 1) kept->verb = Verb::put;
    if (merged != kept) *merged = std::move(*kept);
  }
  operations_.erase(merged, operations_.end());
}

void WriteBatch::flush() {
  if (operations_.empty()) return;
  merge_operations();
  PoolVector<store::Key> inserted_keys;
  for (const store::RowOperation& operation : operations_)
    if (operation.verb == Verb::insert) inserted_keys.push_back(operation.key);
  try {
    execution_.storage.write(std::exchange(operations_, {}));
  } catch (const StorageError& error) {
    if (error.failure != store::Failure::duplicate_key) throw;
    throw_duplicate(inserted_keys);
  }
  unique_relations_.clear();
}

// The store does not say which of `inserted_keys` exists, so the committed rows are searched.
void WriteBatch::throw_duplicate(const PoolVector<store::Key>& inserted_keys) {
  store::Rows existing;
  if (inserted_keys.size() == 1) {
    existing.push_back({inserted_keys.front()});
  } else {
    store::Transaction search(*execution_.storage.get_gateway(), store::Isolation::snapshot, {.is_read_only = true});
    existing = search.read(inserted_keys).value_or(store::Rows());
  }
  std::string names;
  for (const Relation* relation : unique_relations_) {
    names += fmt::format("{}\"{}\"", names.empty() ? "" : " or ", relation->name);
    for (const store::KeyedRow& row : existing)
      if (relation->get_range().contains(row.key))
        throw SqlError(sqlstate::unique_violation,
                       "duplicate key value violates unique constraint \"{}\": {} already exists", relation->name,
                       format_key_values(*relation, relation->decode_key(row.key.str())));
  }
  throw SqlError(sqlstate::unique_violation, "duplicate key value violates unique constraint {}", names);
}

}  // namespace faultline::sql
