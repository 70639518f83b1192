#pragma once

// What the files that implement binder.hpp share.

#include <faultline/models/sql/expression/binder.hpp>
#include <faultline/models/sql/expression/nodes.hpp>
#include <faultline/models/sql/parser/tree.hpp>

namespace faultline::sql {

// Binds one expression, and folds no constants.
class ExpressionBinder {
 public:
  ExpressionBinder(Scope& scope, std::string_view clause, bool allows_aggregates)
      : scope_(scope), clause_(clause), allows_aggregates_(allows_aggregates) {}

  ExpressionPointer bind(const PgQuery__Node& node);

 private:
  // binder.cpp
  ExpressionPointer bind_by_kind(const PgQuery__Node& node);
  Operands bind_list(NodeList nodes);
  ExpressionPointer bind_column_reference(const PgQuery__ColumnRef& reference);
  ExpressionPointer bind_logical(const PgQuery__BoolExpr& logical);
  ExpressionPointer bind_boolean_test(const PgQuery__BooleanTest& test);
  ExpressionPointer bind_case(const PgQuery__CaseExpr& node);
  static ExpressionPointer bind_value_function(const PgQuery__SQLValueFunction& function);
  ExpressionPointer bind_function_call(const PgQuery__FuncCall& call);
  void check_aggregate(const Expression& aggregate, bool names_column) const;

  // operator_binder.cpp
  ExpressionPointer bind_operator_expression(const PgQuery__AExpr& node);
  Operands bind_row(const PgQuery__Node& node);
  ExpressionPointer bind_row_operator(const PgQuery__AExpr& node, std::string_view symbol);
  ExpressionPointer bind_in_list(const ExpressionPointer& left, const PgQuery__List& list);
  std::optional<Operands> bind_array(const PgQuery__Node& node, std::optional<Type> cast);
  ExpressionPointer bind_array_operator(const PgQuery__AExpr& node, std::string_view symbol,
                                        const ExpressionPointer& left);
  ExpressionPointer bind_sublink(const PgQuery__SubLink& link);

  Scope& scope_;
  std::string_view clause_;
  bool allows_aggregates_;
  size_t column_reference_count_ = 0;
};

inline ExpressionPointer negate_if(bool is_negated, ExpressionPointer condition) {
  return is_negated ? make_not(std::move(condition)) : condition;
}

// coercion.cpp

// Like coerce_expression, but it folds no constants.
ExpressionPointer cast_checked(ExpressionPointer expression, Type target, CastContext context,
                               std::string_view subject);
// `construct`, such as "NOT", is for the message.
ExpressionPointer cast_to_boolean(ExpressionPointer expression, std::string_view construct);

// names.cpp

std::string_view get_last_name(PgQuery__Node* const* names, size_t count);
// Returns the name of a built-in type, function or operator. With a schema other than pg_catalog, it matches none.
std::string get_builtin_name(PgQuery__Node* const* names, size_t count);
// For example "current_date", from the enumerator SVFOP_CURRENT_DATE.
std::string get_value_function_name(const PgQuery__SQLValueFunction& function);
// Ignores the array bounds of `name`.
Type bind_element_type(const PgQuery__TypeName& name);

}  // namespace faultline::sql
