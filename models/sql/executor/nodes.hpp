#pragma once

#include <faultline/models/sql/executor/scan.hpp>

// The plan nodes other than scans.
namespace faultline::sql {

// An expression whose value goes to a slot.
struct Assignment {
  int slot;
  ExpressionPointer value;
};
using Assignments = std::vector<Assignment>;

// Produces each of `rows`, which have one expression for each of `slots`.
PlanPointer make_values_node(std::vector<Expressions> rows, std::vector<int> slots);

struct Series {
  int slot;
  ExpressionPointer start;
  ExpressionPointer stop;
  ExpressionPointer step;
  ExpressionPointer next;  // The value of `slot` plus that of `slot + 1`, which holds the step.
  Value zero;              // In the step's type.
};
// generate_series, for each row of `child` or, if that is null, once.
PlanPointer make_series_node(PlanPointer child, Series series);

// These two return `child` if they have nothing to do.
PlanPointer make_filter_node(PlanPointer child, Expressions conditions);
// Unless it `keeps_input`, only the assigned slots are outputs.
PlanPointer make_projection_node(PlanPointer child, Assignments assignments, bool keeps_input = true);

// `child` must have computed the keys that are volatile.
PlanPointer make_sort_node(PlanPointer child, std::vector<SortKey> keys);
// Produces the first row for each value of `keys`.
PlanPointer make_distinct_node(PlanPointer child, Expressions keys);
// `count` and `offset` are bigint, or null pointers.
PlanPointer make_limit_node(PlanPointer child, ExpressionPointer count, ExpressionPointer offset);
// All `children` must have the same output slots.
PlanPointer make_append_node(std::vector<PlanPointer> children);
// Requests `lock` for the current row of each of `sources`, which must have `needs_stored_row`.
PlanPointer make_lock_node(PlanPointer child, std::vector<TableSource> sources, store::Lock lock);

struct Grouping {
  Assignments keys;
  Assignments aggregates;
  std::vector<int> carried_slots;  // They get their values in each group's first row.
};
// Tablets compute partial aggregates if `child` is a scan, there are no keys, and all are count, sum, min or max.
PlanPointer make_aggregate_node(PlanPointer child, Grouping grouping);

struct Join {
  enum class Method : uint8_t {
    nested_loop,          // Runs `inner`, a scan whose key ranges depend on the outer row, for each outer row.
    batched_nested_loop,  // The same, for many outer rows in one scan.
    hash,                 // Runs `inner` once. Without keys, it is a nested loop over the buffered rows.
    cached_hash,          // The same, but once in a statement. `inner` must not read the row of an enclosing query.
  };

  Method method = Method::hash;
  bool is_left = false;
  PlanPointer outer;
  PlanPointer inner;
  // A pair of rows matches if these keys are equal and it satisfies `filter`.
  Expressions outer_keys;
  Expressions inner_keys;
  Expressions key_conditions;  // The keys' comparisons, for EXPLAIN.
  Expressions filter;
};
// Keeps the order of the outer rows.
PlanPointer make_join_node(Join join);

// The text of COPY ... FROM.
struct CopyInput {
  std::string data;
  std::string table_name;
  bool is_csv = false;
  bool has_header = false;
  char delimiter = '\t';
  char quote = '"';
  char escape = '"';
  std::string null_text = "\\N";
};
// Parses each line into `columns`, which must be column expressions.
PlanPointer make_copy_node(CopyInput input, Expressions columns);

// A SELECT inside an expression.
class PlannedSubquery final : public Subquery {
 public:
  // An uncorrelated subquery runs once in a statement.
  std::span<const Tuple> run(const EvaluationContext& outer, size_t max_row_count) const override;
  std::span<const Value> get_sorted_values(const EvaluationContext& outer, TypeId type) const override;

  PlanPointer root;
  Expressions columns;
};

}  // namespace faultline::sql
