// Binds operators, including those on rows, lists, arrays and subqueries.

#include <array>

#include <faultline/models/sql/expression/array_literal.hpp>
#include <faultline/models/sql/expression/expression_binder.hpp>
#include <faultline/models/sql/expression/function.hpp>

namespace faultline::sql {
namespace {

// Compares two rows of equal length in lexicographic order.
ExpressionPointer make_row_comparison(Comparison comparison, const Operands& left, const Operands& right) {
  using enum Comparison;
  if (left.size() != right.size() || left.empty())
    throw SqlError(sqlstate::syntax_error, "unequal number of entries in row expressions");
  if (comparison == not_equal) return make_not(make_row_comparison(equal, left, right));
  ExpressionPointer result = make_comparison(comparison, left.back(), right.back());
  for (size_t index = left.size() - 1; index-- > 0;) {
    result = make_logical(Expression::Kind::logical_and, {make_comparison(equal, left[index], right[index]), result});
    if (comparison == equal) continue;
    const Comparison strict = comparison == less || comparison == less_equal ? less : greater;
    result = make_logical(Expression::Kind::logical_or, {make_comparison(strict, left[index], right[index]), result});
  }
  return result;
}

}  // namespace

ExpressionPointer ExpressionBinder::bind_operator_expression(const PgQuery__AExpr& node) {
  const std::string symbol = get_builtin_name(node.name, node.n_name);
  if (node.lexpr == nullptr) return make_operator(symbol, {bind(*node.rexpr)});
  if (node.lexpr->node_case == PG_QUERY__NODE__NODE_ROW_EXPR) return bind_row_operator(node, symbol);
  ExpressionPointer left = bind(*node.lexpr);
  switch (node.kind) {
    case PG_QUERY__A__EXPR__KIND__AEXPR_OP:
    case PG_QUERY__A__EXPR__KIND__AEXPR_LIKE:
    case PG_QUERY__A__EXPR__KIND__AEXPR_ILIKE:
      return make_operator(symbol, {left, bind(*node.rexpr)});
    case PG_QUERY__A__EXPR__KIND__AEXPR_OP_ANY:
    case PG_QUERY__A__EXPR__KIND__AEXPR_OP_ALL:
      return bind_array_operator(node, symbol, left);
    case PG_QUERY__A__EXPR__KIND__AEXPR_DISTINCT:
    case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_DISTINCT:
      return negate_if(node.kind == PG_QUERY__A__EXPR__KIND__AEXPR_NOT_DISTINCT,
                       make_is_distinct(left, bind(*node.rexpr)));
    case PG_QUERY__A__EXPR__KIND__AEXPR_NULLIF:
      return make_nullif(left, bind(*node.rexpr));
    case PG_QUERY__A__EXPR__KIND__AEXPR_IN:
      return negate_if(symbol != "=", bind_in_list(left, *node.rexpr->list));
    case PG_QUERY__A__EXPR__KIND__AEXPR_BETWEEN:
    case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_BETWEEN: {
      const Operands bounds = bind_list({node.rexpr->list->items, 2});
      return negate_if(
          node.kind == PG_QUERY__A__EXPR__KIND__AEXPR_NOT_BETWEEN,
          make_logical(Expression::Kind::logical_and, {make_comparison(Comparison::greater_equal, left, bounds[0]),
                                                       make_comparison(Comparison::less_equal, left, bounds[1])}));
    }
    default:
      throw_unsupported(node.kind == PG_QUERY__A__EXPR__KIND__AEXPR_SIMILAR ? "SIMILAR TO" : symbol);
  }
}

Operands ExpressionBinder::bind_row(const PgQuery__Node& node) {
  if (node.node_case != PG_QUERY__NODE__NODE_ROW_EXPR)
    throw_unsupported("comparing a row with anything but a row constructor");
  return bind_list({node.row_expr->args, node.row_expr->n_args});
}

ExpressionPointer ExpressionBinder::bind_row_operator(const PgQuery__AExpr& node, std::string_view symbol) {
  const Operands left = bind_row(*node.lexpr);
  const auto comparison = find_comparison(symbol);
  if (comparison && node.kind == PG_QUERY__A__EXPR__KIND__AEXPR_OP)
    return make_row_comparison(*comparison, left, bind_row(*node.rexpr));
  if (node.kind != PG_QUERY__A__EXPR__KIND__AEXPR_IN) throw_unsupported("this operator on rows");
  Operands equalities;
  for (const PgQuery__Node* row : NodeList(node.rexpr->list->items, node.rexpr->list->n_items))
    equalities.push_back(make_row_comparison(Comparison::equal, left, bind_row(*row)));
  return negate_if(symbol != "=", make_logical(Expression::Kind::logical_or, std::move(equalities)));
}

ExpressionPointer ExpressionBinder::bind_in_list(const ExpressionPointer& left, const PgQuery__List& list) {
  // If several elements read no column, they are first cast to the type that they have in common with `left`.
  Operands elements;
  Operands column_elements;
  std::optional<TypeId> common = left->type.id;
  for (auto& element : bind_list({list.items, list.n_items})) {
    const bool reads_column = contains_kind(*element, Expression::Kind::column);
    if (!reads_column && common) common = find_common_type(*common, element->type.id);
    (reads_column ? column_elements : elements).push_back(std::move(element));
  }
  if (elements.size() > 1 && common && *common != TypeId::unknown)
    for (auto& element : elements) element = make_cast(element, *common, CastContext::implicit);
  elements.append_range(column_elements);
  return make_in_list(left, elements);
}

// Returns the elements of the array `node`, or nothing if it is NULL. `cast` is the element type of an enclosing
// cast.
std::optional<Operands> ExpressionBinder::bind_array(const PgQuery__Node& node, std::optional<Type> cast) {
  std::optional<Operands> elements;
  if (node.node_case == PG_QUERY__NODE__NODE_TYPE_CAST && node.type_cast->type_name->n_array_bounds > 0) {
    elements = bind_array(*node.type_cast->arg, bind_element_type(*node.type_cast->type_name));
  } else if (node.node_case == PG_QUERY__NODE__NODE_A_ARRAY_EXPR) {
    elements = bind_list({node.a_array_expr->elements, node.a_array_expr->n_elements});
    if (!cast && elements->empty())
      throw SqlError(sqlstate::indeterminate_datatype, "cannot determine type of empty array");
    if (!cast) cast_to_common_type(*elements, "ARRAY");
  } else {
    const ExpressionPointer literal = bind(node);
    if (literal->type.id != TypeId::unknown && !cast)
      throw SqlError(sqlstate::wrong_object_type, "op ANY/ALL (array) requires array on right side");
    if (literal->kind != Expression::Kind::constant || literal->type.id != TypeId::unknown)
      throw_unsupported("an array other than a literal or ARRAY[...]");
    if (literal->value.is_null()) return std::nullopt;
    elements.emplace();
    for (Value& element : parse_array_literal(literal->value.get_bytes()))
      elements->push_back(make_constant(std::move(element), TypeId::unknown));
  }
  if (elements && cast)
    for (auto& element : *elements) element = cast_checked(element, *cast, CastContext::explicit_cast, {});
  return elements;
}

ExpressionPointer ExpressionBinder::bind_array_operator(const PgQuery__AExpr& node, std::string_view symbol,
                                                        const ExpressionPointer& left) {
  std::optional<Operands> elements = bind_array(*node.rexpr, std::nullopt);
  if (!elements) return make_constant({}, TypeId::boolean);
  const bool is_any = node.kind == PG_QUERY__A__EXPR__KIND__AEXPR_OP_ANY;
  if (symbol == (is_any ? "=" : "<>")) return negate_if(!is_any, make_in_list(left, *elements));
  if (left->volatility == Volatility::volatile_call)
    throw_unsupported("a volatile function to the left of this ANY or ALL");
  for (auto& element : *elements) {
    element = make_operator(symbol, {left, element});
    if (element->type.id != TypeId::boolean)
      throw SqlError(sqlstate::wrong_object_type, "op ANY/ALL (array) requires operator to yield boolean");
  }
  return make_logical(is_any ? Expression::Kind::logical_or : Expression::Kind::logical_and, std::move(*elements));
}

ExpressionPointer ExpressionBinder::bind_sublink(const PgQuery__SubLink& link) {
  using enum Comparison;
  const bool is_existence_test = link.sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK;
  auto subquery = scope_.bind_subquery(*link.subselect, is_existence_test);
  if (is_existence_test) return make_exists(std::move(subquery));
  if (link.sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK) return make_scalar_subquery(std::move(subquery));
  if (link.testexpr == nullptr) throw_unsupported("ARRAY (SELECT ...)");
  const auto comparison =
      link.n_oper_name == 0 ? equal : find_comparison(get_builtin_name(link.oper_name, link.n_oper_name));
  if (!comparison) throw_unsupported("ANY or ALL of a subquery with an operator other than a comparison");
  if (link.sub_link_type == PG_QUERY__SUB_LINK_TYPE__ANY_SUBLINK)
    return make_any_subquery(*comparison, bind(*link.testexpr), std::move(subquery));
  const Comparison negated =
      std::array{not_equal, equal, greater_equal, greater, less_equal, less}[static_cast<size_t>(*comparison)];
  return make_not(make_any_subquery(negated, bind(*link.testexpr), std::move(subquery)));
}

}  // namespace faultline::sql
