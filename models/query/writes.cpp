// Inserts, updates and deletes, with index maintenance.

#include <faultline/base/error.hpp>
#include <faultline/models/query/session.hpp>

namespace faultline::query {
namespace {

using store::Verb;

// An autocommit write needs no snapshot, and without one it has no serialization failure to retry.
constexpr store::Isolation autocommit_write_isolation = store::Isolation::read_committed;

store::RowOperation make_operation(store::KeyedRow row, Verb verb) {
  return {std::move(row.key), verb, std::move(row.row)};
}

// The tablet that holds a unique value rejects a second entry for it, wherever the two rows are.
store::RowOperation make_entry_insert(const Relation& index, store::KeyedRow entry) {
  return make_operation(std::move(entry), index.is_unique ? Verb::insert : Verb::put);
}

store::Key make_full_key(const Relation& table, const Record& key) {
  if (key.size() != table.get_key_size() || std::ranges::contains(key, Value()))
    throw InputError("a key of {} has {} columns, and no NULL", table.name, table.get_key_size());
  return table.make_key(key);
}

}  // namespace

void Session::insert(std::string_view table_name, const std::vector<Record>& records) {
  const Relation& table = schema_.table(table_name);
  if (records.size() == 1 && table.indexes.empty())
    return write_one(make_operation(table.encode(records[0]), Verb::insert));
  const auto insert_all = [&] {
    const std::vector<const Relation*> indexes = get_writable_indexes(table);
    store::RowOperations operations;
    for (const Record& record : records) {
      operations.push_back(make_operation(table.encode(record), Verb::insert));
      for (const Relation* index : indexes)
        operations.push_back(make_entry_insert(*index, index->make_index_entry(record)));
    }
    write(std::move(operations));
  };
  transact(insert_all, autocommit_write_isolation);
}

std::optional<Record> Session::update(std::string_view table_name, const Record& key,
                                      const std::function<void(Record&)>& change) {
  const Relation& table = schema_.table(table_name);
  std::optional<Record> after;
  const auto update_row = [&] {
    const std::optional<Record> before = after = lock_row(table, key);
    if (!before) return;
    change(*after);
    store::RowOperations operations{make_operation(table.encode(*after), Verb::put)};
    if (operations.front().key != table.make_key(key))
      throw InputError("an update cannot change the key of {}", table.name);
    for (const Relation* index : get_writable_indexes(table)) {
      const store::KeyedRow old_entry = index->make_index_entry(*before);
      store::KeyedRow entry = index->make_index_entry(*after);
      if (entry.key != old_entry.key)
        operations.insert(operations.end(),
                          {{old_entry.key, Verb::erase}, make_entry_insert(*index, std::move(entry))});
      else if (entry.row != old_entry.row)
        operations.push_back(make_operation(std::move(entry), Verb::put));
    }
    write(std::move(operations));
  };
  transact(update_row, autocommit_write_isolation);
  return after;
}

std::optional<Record> Session::erase(std::string_view table_name, const Record& key) {
  const Relation& table = schema_.table(table_name);
  std::optional<Record> before;
  const auto erase_row = [&] {
    before = lock_row(table, key);
    if (!before) return;
    store::RowOperations operations{{table.make_key(key), Verb::erase}};
    for (const Relation* index : get_writable_indexes(table))
      operations.push_back({index->make_index_entry(*before).key, Verb::erase});
    write(std::move(operations));
  };
  transact(erase_row, autocommit_write_isolation);
  return before;
}

void Session::add(std::string_view table_name, const Record& key, int64_t amount) {
  const Relation& table = schema_.table(table_name);
  if (!table.indexes.empty()) throw InputError("{} has indexes, so it needs update, not add", table.name);
  write_one({make_full_key(table, key), Verb::add, store::Row::of(amount)});
}

void Session::write_one(store::RowOperation operation) {
  if (transaction_ != nullptr || !has_direct_writes()) return void(transact([&] { write({operation}); }));
  ++cost_.write_requests;
  const store::Failure failure = store::Transaction::write_single_row(server_, std::move(operation), &cost_.usage);
  if (failure != store::Failure::none) throw StatementFailed(failure);
}

std::optional<Record> Session::lock_row(const Relation& table, const Record& key) {
  const store::Rows rows = read({make_full_key(table, key)}, store::Lock::update);
  return rows.empty() ? std::nullopt : std::optional(table.decode(rows.front()));
}

// The lock keeps an absent index absent until this transaction ends.
std::vector<const Relation*> Session::get_writable_indexes(const Relation& table) {
  std::vector<const Relation*> indexes;
  for (const Relation* index : table.indexes)
    if (has_reached_state(*index, IndexState::writable, store::Lock::share)) indexes.push_back(index);
  return indexes;
}

}  // namespace faultline::query
