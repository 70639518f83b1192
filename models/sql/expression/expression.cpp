// Leaves, and operations on whole trees.
#include <algorithm>

#include <fmt/ranges.h>

#include <faultline/models/sql/expression/nodes.hpp>

namespace faultline::sql {
namespace {

// BETWEEN and IN repeat an operand, so a tree can be exponentially larger than its text.
constexpr size_t max_node_count = 2'000'000;

std::string format_constant(const Expression& constant) {
  std::string literal = format_literal(constant.value, constant.type);
  const TypeId id = constant.type.id;
  if (is_number(id) || id == TypeId::boolean || id == TypeId::unknown) return literal;
  return fmt::format("{}::{}", literal, id == TypeId::bpchar ? "bpchar" : format_type(id));
}

std::string format_call(const Expression& call, const std::vector<std::string>& operands) {
  if (call.name == "CASE") {
    const size_t first_pair = (operands.size() - 1) % 2;
    std::string text = first_pair == 1 ? "CASE " + operands[0] : "CASE";
    for (size_t index = first_pair; index + 1 < operands.size(); index += 2)
      text += fmt::format(" WHEN {} THEN {}", operands[index], operands[index + 1]);
    return fmt::format("{} ELSE {} END", text, operands.back());
  }
  if (call.name[0] >= 'A' && call.name[0] <= 'z' && call.name != "^" && !call.name.contains(' '))
    return fmt::format("{}({})", call.name, fmt::join(operands, ", "));
  if (operands.size() == 1) return fmt::format("({} {})", call.name, operands[0]);
  return fmt::format("({} {} {})", operands[0], call.name, operands[1]);
}

// Returns null if a linear search of the elements of `in_list` is necessary, or as fast.
std::shared_ptr<const Tuple> sort_constant_elements(const Expression& in_list) {
  constexpr size_t min_element_count = 8;
  const auto elements = std::span(in_list.operands).subspan(1);
  if (elements.size() < min_element_count) return nullptr;
  Tuple values;
  for (const auto& element : elements) {
    if (element->kind != Expression::Kind::constant) return nullptr;
    values.push_back(element->value);
  }
  sort_values(values);
  return std::make_shared<const Tuple>(std::move(values));
}

}  // namespace

ExpressionPointer make_node(Expression node) {
  node.node_count = 1;
  for (const auto& operand : node.operands) {
    node.volatility = std::max(node.volatility, operand->volatility);
    node.node_count += operand->node_count;
  }
  if (node.node_count > max_node_count)
    throw SqlError(sqlstate::statement_too_complex, "the expression has more than {} nodes", max_node_count);
  if (node.kind == Expression::Kind::in_list) node.sorted_elements = sort_constant_elements(node);
  return std::allocate_shared<Expression>(PoolAllocator<Expression>(), std::move(node));
}

ExpressionPointer make_constant(Value value, Type type) {
  return make_node({.type = type,
                    .evaluator = [](const Expression& self, const EvaluationContext&) { return self.value; },
                    .value = std::move(value)});
}

ExpressionPointer make_column(int index, Type type, std::string name) {
  return make_node(
      {.kind = Expression::Kind::column,
       .type = type,
       .evaluator = [](const Expression& self, const EvaluationContext& context) { return context.row[self.index]; },
       .index = index,
       .name = std::move(name)});
}

ExpressionPointer make_parameter(int index, Type type) {
  return make_node({.kind = Expression::Kind::parameter,
                    .type = type,
                    .evaluator = [](const Expression& self,
                                    const EvaluationContext& context) { return context.parameters[self.index]; },
                    .index = index});
}

std::vector<ExpressionPointer> split_conjuncts(const ExpressionPointer& condition) {
  if (!condition) return {};
  return condition->kind == Expression::Kind::logical_and ? condition->operands : Operands{condition};
}

bool are_equivalent(const Expression& left, const Expression& right) {
  if (left.kind != right.kind || left.type.id != right.type.id || left.index != right.index) return false;
  if (left.kind == Expression::Kind::column || left.kind == Expression::Kind::parameter) return true;
  if (left.kind == Expression::Kind::constant)
    return format_literal(left.value, left.type) == format_literal(right.value, right.type);
  return left.type == right.type && left.name == right.name && left.comparison == right.comparison &&
         left.is_distinct == right.is_distinct && left.subquery == right.subquery &&
         std::ranges::equal(left.operands, right.operands,
                            [](const auto& first, const auto& second) { return are_equivalent(*first, *second); });
}

bool contains_kind(const Expression& expression, Expression::Kind kind) {
  return expression.kind == kind ||
         std::ranges::any_of(expression.operands, [&](const auto& operand) { return contains_kind(*operand, kind); });
}

void collect_columns(const Expression& expression, std::vector<int>& indexes) {
  if (expression.kind == Expression::Kind::column) indexes.push_back(expression.index);
  if (expression.subquery) indexes.append_range(expression.subquery->outer_columns);
  for (const auto& operand : expression.operands) collect_columns(*operand, indexes);
}

ExpressionPointer replace_subtrees(const ExpressionPointer& expression,
                                   const std::function<ExpressionPointer(const ExpressionPointer&)>& replace) {
  if (ExpressionPointer replacement = replace(expression)) return replacement;
  if (expression->operands.empty()) return expression;
  Expression copy = *expression;
  for (auto& operand : copy.operands) operand = replace_subtrees(operand, replace);
  return make_node(std::move(copy));
}

std::string format_expression(const Expression& expression) {
  using enum Expression::Kind;
  std::vector<std::string> operands;
  operands.reserve(expression.operands.size());
  for (const auto& operand : expression.operands) operands.push_back(format_expression(*operand));
  switch (expression.kind) {
    case constant:
      return format_constant(expression);
    case column:
      return expression.name;
    case parameter:
      return fmt::format("${}", expression.index + 1);
    case comparison:
      return fmt::format("({} {} {})", operands[0], get_symbol(expression.comparison), operands[1]);
    case in_list:
      return fmt::format("({} = ANY (ARRAY[{}]))", operands[0], fmt::join(std::span(operands).subspan(1), ", "));
    case is_null:
      return fmt::format("({} IS NULL)", operands[0]);
    case logical_and:
    case logical_or:
      return fmt::format("({})", fmt::join(operands, expression.kind == logical_and ? " AND " : " OR "));
    case logical_not:
      if (expression.operands[0]->kind != is_null) return fmt::format("(NOT {})", operands[0]);
      return operands[0].insert(operands[0].rfind("NULL"), "NOT ");
    case cast:
      return fmt::format("({})::{}", operands[0], format_type(expression.type));
    case call:
      return format_call(expression, operands);
    case aggregate:
      if (operands.empty()) return "count(*)";
      return fmt::format("{}({}{})", expression.name, expression.is_distinct ? "DISTINCT " : "",
                         fmt::join(operands, ", "));
    case subquery:
      if (operands.empty()) return expression.name + "(SubPlan)";
      return fmt::format("({} {} ANY (SubPlan))", operands[0], get_symbol(expression.comparison));
  }
  std::unreachable();
}

}  // namespace faultline::sql
