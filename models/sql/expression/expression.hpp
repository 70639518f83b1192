#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <faultline/models/sql/types/cast.hpp>

namespace faultline::sql {

// What volatile and stable functions need from the session. Timestamps are microseconds since 2000-01-01 UTC.
class Environment {
 public:
  virtual ~Environment() = default;
  virtual int64_t get_transaction_timestamp() = 0;
  virtual int64_t get_clock_timestamp() = 0;
  virtual uint64_t draw_random_bits() = 0;
  // nextval, currval and setval. `name` is as the statement spells it, such as public."Order_id_seq".
  virtual int64_t advance_sequence(std::string_view name) = 0;
  virtual int64_t get_sequence_value(std::string_view name) = 0;
  virtual void set_sequence_value(std::string_view name, int64_t value, bool is_called) = 0;
  // set_config.
  virtual void set_setting(std::string_view name, std::string_view value) = 0;
};

struct EvaluationContext {
  std::span<const Value> row = {};
  std::span<const Value> parameters = {};
  Environment* environment = nullptr;  // May be null for an expression whose volatility is `immutable`.
};

// A planned SELECT inside an expression.
class Subquery {
 public:
  virtual ~Subquery() = default;
  // Returns the rows, which stay valid until the next call. `outer` is the context of the enclosing expression. The
  // caller reads at most `max_row_count` rows.
  virtual std::span<const Tuple> run(const EvaluationContext& outer, size_t max_row_count) const = 0;
  // Returns the values of the only column, cast to `type` and sorted by compare_values. They stay valid as rows do.
  virtual std::span<const Value> get_sorted_values(const EvaluationContext& outer, TypeId type) const = 0;

  std::vector<Type> column_types;
  std::vector<int> outer_columns;  // The indexes in `outer.row` that it reads.
};

enum class Comparison : uint8_t { equal, not_equal, less, less_equal, greater, greater_equal };
// Returns the operator for swapped operands: `greater` for `less`.
Comparison commute(Comparison comparison);

enum class Volatility : uint8_t { immutable, stable, volatile_call };

struct Expression;
using ExpressionPointer = std::shared_ptr<const Expression>;

// An immutable, typed expression. The binder folds constants, expands BETWEEN and row comparisons, flattens nested AND
// and OR, and gives a column a new type without a `cast` node if that keeps the representation, as from varchar to
// text. The operands of `comparison` and `in_list` have one representation, so that their values can be encoded as
// keys.
struct Expression {
  enum class Kind : uint8_t {
    constant,     // `value`.
    column,       // row[index].
    parameter,    // parameters[index], which is $(index + 1).
    comparison,   // operands[0] `comparison` operands[1].
    in_list,      // operands[0] equals one of the other operands: IN (...) and = ANY (array).
    is_null,      // operands[0] IS NULL.
    logical_and,  // Of all operands.
    logical_or,   // Of all operands.
    logical_not,  // Of operands[0].
    cast,         // Of operands[0] to `type`.
    call,         // Any other operator, function or conditional expression, by `name`.
    aggregate,    // `name`(operands), which only an Accumulator can evaluate.
    subquery,     // EXISTS, ANY, ALL or a scalar subquery.
  };
  using Evaluator = Value (*)(const Expression&, const EvaluationContext&);

  // Throws SqlError.
  Value evaluate(const EvaluationContext& context) const { return evaluator(*this, context); }
  // Evaluates a condition; NULL counts as false.
  bool is_satisfied(const EvaluationContext& context) const { return evaluate(context).is_true(); }

  Kind kind = Kind::constant;
  Type type = {};
  Evaluator evaluator = nullptr;
  std::vector<ExpressionPointer> operands = {};
  Value value = {};
  int index = 0;
  Comparison comparison = Comparison::equal;
  Volatility volatility = Volatility::immutable;  // The greatest in this subtree. A subquery is at least `stable`.
  bool is_distinct = false;                       // Of an aggregate.
  std::string name = {};                          // Of a column, function, operator or aggregate.
  std::shared_ptr<const Subquery> subquery = {};
  std::shared_ptr<const Tuple> sorted_elements = {};  // Of a long `in_list` of constants.
  size_t node_count = 1;                              // Of this subtree.
};

ExpressionPointer make_constant(Value value, Type type);
ExpressionPointer make_column(int index, Type type, std::string name);
ExpressionPointer make_parameter(int index, Type type);
// `kind` is logical_and or logical_or. No operands give TRUE or FALSE, and one gives itself.
ExpressionPointer make_logical(Expression::Kind kind, std::vector<ExpressionPointer> operands);

// Returns the operands of an AND, or `condition` alone; nothing if `condition` is null.
std::vector<ExpressionPointer> split_conjuncts(const ExpressionPointer& condition);
bool are_equivalent(const Expression& left, const Expression& right);
bool contains_kind(const Expression& expression, Expression::Kind kind);
// Appends the indexes of the columns that `expression` and its subqueries read, with duplicates.
void collect_columns(const Expression& expression, std::vector<int>& indexes);

// Returns a copy of `expression` in which each outermost subtree for which `replace` returns non-null is replaced.
ExpressionPointer replace_subtrees(const ExpressionPointer& expression,
                                   const std::function<ExpressionPointer(const ExpressionPointer&)>& replace);

// Formats `expression` as EXPLAIN does: ((a = 1) AND (b = 'x'::text)).
std::string format_expression(const Expression& expression);

}  // namespace faultline::sql
