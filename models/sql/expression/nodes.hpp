#pragma once

#include <faultline/models/sql/expression/expression.hpp>

// Constructors of the nodes that are not function calls. They check types, but fold no constants.
namespace faultline::sql {

using Operands = std::vector<ExpressionPointer>;

// Derives the volatility, sorted elements and node count of `node` from its operands. Throws 54001 if the tree is too
// large.
ExpressionPointer make_node(Expression node);

// Requires can_cast. Parses a literal of type `unknown` at once.
ExpressionPointer make_cast(ExpressionPointer operand, Type target, CastContext context);
// Casts `operands` to their common type, or throws 42804 with the name `construct`.
Type cast_to_common_type(std::span<ExpressionPointer> operands, std::string_view construct);

std::optional<Comparison> find_comparison(std::string_view symbol);
std::string_view get_symbol(Comparison comparison);
ExpressionPointer make_comparison(Comparison comparison, ExpressionPointer left, ExpressionPointer right);
ExpressionPointer make_in_list(const ExpressionPointer& left, const Operands& elements);
ExpressionPointer make_not(ExpressionPointer operand);
ExpressionPointer make_is_null(ExpressionPointer operand);
ExpressionPointer make_is_distinct(ExpressionPointer left, ExpressionPointer right);

// `operands` are pairs of a condition and a result, and then the ELSE result. With a `subject`, which may be null, the
// pairs start with values to compare it with.
ExpressionPointer make_case(ExpressionPointer subject, Operands operands);
ExpressionPointer make_coalesce(Operands operands);
ExpressionPointer make_nullif(ExpressionPointer left, ExpressionPointer right);
ExpressionPointer make_extremum(bool is_greatest, Operands operands);

ExpressionPointer make_exists(std::shared_ptr<const Subquery> subquery);
ExpressionPointer make_scalar_subquery(std::shared_ptr<const Subquery> subquery);
// `left` `comparison` ANY (`subquery`).
ExpressionPointer make_any_subquery(Comparison comparison, ExpressionPointer left,
                                    std::shared_ptr<const Subquery> subquery);

// Evaluates the immutable subtrees of `expression`, but as PostgreSQL does, none that a constant condition skips.
ExpressionPointer fold_constants(const ExpressionPointer& expression);

// Returns the aggregate `name`, or null if no aggregate has that name. count(*) has no `arguments`. `filter` may be
// null.
ExpressionPointer make_aggregate(std::string_view name, Operands arguments, bool is_distinct, ExpressionPointer filter);

}  // namespace faultline::sql
