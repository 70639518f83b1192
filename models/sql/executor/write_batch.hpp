#pragma once

#include <faultline/models/sql/executor/execution.hpp>

namespace faultline::sql {

// Buffers one statement's changes to rows and their index entries, so that its reads never see them. Each row may be
// changed once between flushes. The rows must have passed check_row.
class WriteBatch {
 public:
  // The write requests are counted in `stats`.
  WriteBatch(Execution& execution, NodeStats& stats) : execution_(execution), stats_(stats) {}

  // These two return the new row's key.
  store::Key insert_row(const Table& table, std::span<const Value> row);
  store::Key update_row(const Table& table, const store::Key& key, std::span<const Value> old_row,
                        std::span<const Value> new_row);
  void delete_row(const Table& table, const store::Key& key, std::span<const Value> old_row);

  // Sends the changes in one request. Throws 23505 if a unique key would then exist twice.
  void flush();
  // Flushes, runs the referential actions, and checks the foreign keys that are not deferred.
  void finish();

  // Those since the last flush, in the order of the changes.
  const store::RowOperations& get_operations() const { return operations_; }

 private:
  struct ParentChange {
    Tuple old_values;
    std::optional<Tuple> new_values;  // Nothing after a deletion.
  };
  struct ParentChanges {
    const ForeignKey* key;
    bool is_deletion;
    std::map<store::Key, ParentChange> changes;  // By the old key.
  };

  // write_batch.cpp
  void add_operation(const Table& table, const Relation& relation, store::Key key, store::Verb verb,
                     store::Row row = {});
  void add_entry(const Table& table, const Relation& index, Relation::Entry entry);
  void merge_operations();
  [[noreturn]] void throw_duplicate(const PoolVector<store::Key>& inserted_keys);

  // foreign_keys.cpp. `old_row` is empty for an insertion, and `new_row` for a deletion.
  void record_references(const Table& table, std::span<const Value> old_row, std::span<const Value> new_row);
  void record_parent_change(const ForeignKey& key, std::span<const Value> old_row, std::span<const Value> new_row);
  ReferencedValues& get_required_values(const ForeignKey& key);
  void apply_action(const ParentChanges& parent);

  Execution& execution_;
  NodeStats& stats_;
  store::RowOperations operations_;
  std::vector<const Relation*> unique_relations_;  // Those with a Verb::insert in `operations_`.
  std::vector<std::pair<const ForeignKey*, ReferencedValues>> required_values_;
  std::vector<ParentChanges> parent_changes_;
};

// Checks and clears `session.deferred_checks`. Throws 23503.
void check_deferred_constraints(const SessionContext& session);

}  // namespace faultline::sql
