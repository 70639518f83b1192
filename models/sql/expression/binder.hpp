#pragma once

#include <faultline/models/sql/expression/expression.hpp>

struct PgQuery__Node;
struct PgQuery__TypeName;

// Resolves the names and types of parsed expressions by PostgreSQL's rules. All functions throw SqlError.
namespace faultline::sql {

// The names that an expression can use. This base class has no columns, parameters or subqueries.
class Scope {
 public:
  virtual ~Scope() = default;
  // `names` is {column}, {table, column} or {schema, table, column}. Usually returns make_column(...).
  virtual ExpressionPointer bind_column(std::span<const std::string_view> names);
  // Binds $`number`. Usually returns make_parameter(number - 1, ...). A parameter of type `unknown` holds text, and is
  // parsed as its context requires, like a quoted literal.
  virtual ExpressionPointer bind_parameter(int number);
  // `select` is a SelectStmt, which is the operand of EXISTS if it `is_existence_test`.
  virtual std::shared_ptr<const Subquery> bind_subquery(const PgQuery__Node& select, bool is_existence_test);
};

// The result has the type `unknown` if `node` is NULL or a quoted literal. Aggregates raise 42803 unless
// `allows_aggregates`. `clause`, such as "WHERE", is for messages.
ExpressionPointer bind_expression(const PgQuery__Node& node, Scope& scope, std::string_view clause,
                                  bool allows_aggregates = false);
// The same for a boolean.
ExpressionPointer bind_condition(const PgQuery__Node& node, Scope& scope, std::string_view clause,
                                 bool allows_aggregates = false);

// Casts `expression` to `target`. Throws 42846 if an explicit cast does not exist, and otherwise 42804, whose message
// starts with `subject`, such as `column "id"` or `argument of LIMIT`.
ExpressionPointer coerce_expression(ExpressionPointer expression, Type target, CastContext context,
                                    std::string_view subject = "argument");
// Turns the type `unknown` into text, as for an output column or a sort key.
ExpressionPointer resolve_unknown_type(ExpressionPointer expression);
// Casts all of `expressions` to their common type, as for a column of VALUES, and returns that type.
Type coerce_to_common_type(std::span<ExpressionPointer> expressions, std::string_view construct);

// Binds the binary operator `name`, such as "=" for a USING column or "+" for a step of generate_series.
ExpressionPointer bind_operator(std::string_view name, ExpressionPointer left, ExpressionPointer right);

// Resolves a type name. The serial types are the caller's job.
Type bind_type_name(const PgQuery__TypeName& name);

// Returns the name that PostgreSQL gives to the output column `node` if it has no alias, such as "?column?".
std::string get_default_column_name(const PgQuery__Node& node);

}  // namespace faultline::sql
