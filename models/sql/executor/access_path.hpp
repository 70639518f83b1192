#pragma once

#include <faultline/models/sql/executor/plan_node.hpp>

namespace faultline::sql {

struct SortKey {
  ExpressionPointer expression;
  bool is_descending = false;
  bool has_nulls_first = false;
};

// One occurrence of a table in a statement. Its slots hold the columns, and then the row's key and stored bytes.
struct TableSource {
  // The column expressions are named `alias`.column if `qualifies_names`.
  TableSource(const Table& source_table, std::string source_alias, int slot, bool qualifies_names = false);

  int get_key_slot() const { return first_slot + static_cast<int>(columns.size()); }
  int get_end_slot() const { return get_key_slot() + 2; }
  bool has_slot(int slot) const { return slot >= first_slot && slot < get_end_slot(); }
  bool is_read_by(const Expression& expression) const;
  // Rewrites an expression of the catalog to read this occurrence's slots.
  ExpressionPointer bind_to_slots(const ExpressionPointer& expression) const;
  store::Key get_row_key(const Execution& execution) const;
  store::KeyedRow get_stored_row(const Execution& execution) const;

  const Table* table;
  std::string alias;
  int first_slot;
  Expressions columns;
  std::vector<bool> is_column_used;
  bool needs_stored_row = false;  // The last two slots must be filled.
};

// How a scan finds a table's rows: the relation, and the key ranges in it.
struct AccessPath {
  struct Bound {
    Comparison comparison;
    ExpressionPointer value;
  };

  // Appends the ranges for the current values of the expressions. If `is_point_lookup`, only their starts are set.
  void append_ranges(const EvaluationContext& context, std::vector<store::KeyRange>& ranges) const;
  bool has_conditions() const { return !conditions.empty(); }
  // A path with a greater rank is preferred.
  auto get_rank() const {
    return std::tuple(is_point_lookup, alternatives.size(), has_conditions(), !bounds.empty(), is_ordered,
                      !needs_table_fetch);
  }

  const Relation* relation = nullptr;
  // For each leading key part, the values that it may have. A null pointer stands for IS NULL.
  std::vector<Expressions> alternatives;
  std::vector<Bound> bounds;            // On the next key part.
  std::vector<Bound> hash_code_bounds;  // On yb_hash_code of the hashed parts.
  Expressions conditions;               // Those from which the three fields above derive.
  bool is_point_lookup = false;         // Each range is one key.
  bool is_ordered = false;              // The rows come in the requested order.
  bool is_backward = false;
  bool needs_table_fetch = false;  // The relation is an index that lacks a used column.
};

// Chooses by AccessPath::get_rank among the table's relations, and the earliest among equals. A key part can be
// compared with any nonvolatile expression that does not read `source`. An index is used for `order` alone only if it
// covers the query or the query `has_limit`.
AccessPath choose_access_path(const TableSource& source, const Expressions& conditions, const Settings& settings,
                              std::span<const SortKey> order = {}, bool has_limit = false);

// True if each conjunct of the predicate of `index` is among `conditions`.
bool is_predicate_implied(const TableSource& source, const Relation& index, const Expressions& conditions);
// Like are_equivalent, but it ignores a cast between types of one representation on a column.
bool is_same_value(const Expression& left, const Expression& right);

}  // namespace faultline::sql
