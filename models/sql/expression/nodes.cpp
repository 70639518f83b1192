#include <algorithm>
#include <array>

#include <faultline/models/sql/expression/nodes.hpp>

namespace faultline::sql {
namespace {

using Kind = Expression::Kind;

// In the order of Comparison.
constexpr std::array<std::string_view, 6> comparison_symbols{"=", "<>", "<", "<=", ">", ">="};

bool is_satisfied_by(Comparison comparison, int order) {
  // Bits 0, 1 and 2 are the results for less, equal and greater.
  constexpr std::array<uint8_t, 6> results{0b010, 0b101, 0b001, 0b011, 0b100, 0b110};
  return (results[static_cast<size_t>(comparison)] >> (order < 0 ? 0 : order == 0 ? 1 : 2) & 1) != 0;
}

bool keeps_representation(Type source, Type target) {
  if (target.precision >= 0) return source == target;
  const auto is_text = [](TypeId id) { return id == TypeId::text || id == TypeId::varchar; };
  if (source.id == target.id || (is_text(source.id) && is_text(target.id))) return true;
  if (is_integer(source.id)) return is_integer(target.id) && source.id < target.id;
  if (source.id == TypeId::float4) return target.id == TypeId::float8;
  return is_datetime(source.id) && is_datetime(target.id) && std::min(source.id, target.id) != TypeId::date;
}

// Returns the type in which the operator `symbol` compares its operands, or throws 42883.
TypeId find_comparison_type(std::string_view symbol, TypeId left, TypeId right) {
  const auto common = find_common_type(left, right);
  if (!common)
    throw SqlError(sqlstate::undefined_function, "operator does not exist: {} {} {}", format_type(left), symbol,
                   format_type(right));
  if (*common == TypeId::unknown) return TypeId::text;
  if (is_string(*common))
    return std::max(left, right) == TypeId::bpchar && std::min(left, right) != TypeId::text ? TypeId::bpchar
                                                                                            : TypeId::text;
  return *common == TypeId::float4 && left != right && std::min(left, right) != TypeId::unknown ? TypeId::float8
                                                                                                : *common;
}

// Unlike make_cast, leaves the type as it is if the representation does not change.
ExpressionPointer cast_for_comparison(ExpressionPointer operand, TypeId id) {
  return keeps_representation(operand->type, id) ? operand : make_cast(std::move(operand), id, CastContext::implicit);
}

Operands cast_operands_for_comparison(std::string_view symbol, ExpressionPointer left, ExpressionPointer right) {
  const TypeId id = find_comparison_type(symbol, left->type.id, right->type.id);
  return {cast_for_comparison(std::move(left), id), cast_for_comparison(std::move(right), id)};
}

ExpressionPointer make_conditional(std::string name, Type type, Operands operands, Expression::Evaluator evaluator) {
  return make_node({.kind = Kind::call,
                    .type = type,
                    .evaluator = evaluator,
                    .operands = std::move(operands),
                    .name = std::move(name)});
}

Value evaluate_comparison(const Expression& self, const EvaluationContext& context) {
  const Value left = self.operands[0]->evaluate(context);
  const Value right = self.operands[1]->evaluate(context);
  if (left.is_null() || right.is_null()) return {};
  return Value::from_bool(is_satisfied_by(self.comparison, compare_values(left, right)));
}

// Evaluates `left` `comparison` ANY (`sorted_values`) in logarithmic time.
Value compare_with_any(const Value& left, Comparison comparison, std::span<const Value> sorted_values) {
  if (sorted_values.empty()) return Value::from_bool(false);
  if (left.is_null()) return {};
  const auto find_first_not_below = [&](const Value& bound) {
    return std::ranges::partition_point(sorted_values,
                                        [&](const Value& value) { return compare_values(value, bound) < 0; });
  };
  const auto first_null = sorted_values.back().is_null() ? find_first_not_below({}) : sorted_values.end();
  const auto matches = [&](auto value) {
    return value < first_null && is_satisfied_by(comparison, compare_values(left, *value));
  };
  // If any value satisfies an inequality, the least or the greatest one does.
  const bool has_match =
      comparison == Comparison::equal
          ? matches(find_first_not_below(left))
          : matches(sorted_values.begin()) || (first_null != sorted_values.begin() && matches(first_null - 1));
  return has_match || first_null == sorted_values.end() ? Value::from_bool(has_match) : Value();
}

Value evaluate_in_list(const Expression& self, const EvaluationContext& context) {
  const Value left = self.operands[0]->evaluate(context);
  if (self.sorted_elements) return compare_with_any(left, Comparison::equal, *self.sorted_elements);
  bool has_null = left.is_null();
  bool has_match = false;
  for (const auto& operand : std::span(self.operands).subspan(1)) {
    const Value element = operand->evaluate(context);
    has_null = has_null || element.is_null();
    has_match = !element.is_null() && compare_values(left, element) == 0;
    if (has_match) break;
  }
  return has_null && !has_match ? Value() : Value::from_bool(has_match);
}

Value evaluate_logical(const Expression& self, const EvaluationContext& context) {
  const bool is_or = self.kind == Kind::logical_or;
  bool has_null = false;
  for (const auto& operand : self.operands) {
    Value value = operand->evaluate(context);
    if (is_or ? value.is_true() : value.is_false()) return value;
    has_null = has_null || value.is_null();
  }
  return has_null ? Value() : Value::from_bool(!is_or);
}

Value evaluate_searched_case(const Expression& self, const EvaluationContext& context) {
  for (size_t index = 0; index + 1 < self.operands.size(); index += 2)
    if (self.operands[index]->is_satisfied(context)) return self.operands[index + 1]->evaluate(context);
  return self.operands.back()->evaluate(context);
}

// Each WHEN value has the type of its comparison.
Value evaluate_simple_case(const Expression& self, const EvaluationContext& context) {
  const Value subject = self.operands[0]->evaluate(context);
  for (size_t index = 1; index + 1 < self.operands.size(); index += 2) {
    const Expression& when = *self.operands[index];
    const Value converted = cast_value(subject, self.operands[0]->type.id, when.type.id, CastContext::implicit);
    if (compare_values(converted, when.evaluate(context)) == 0 && !subject.is_null())
      return self.operands[index + 1]->evaluate(context);
  }
  return self.operands.back()->evaluate(context);
}

Value evaluate_coalesce(const Expression& self, const EvaluationContext& context) {
  for (const auto& operand : self.operands)
    if (Value value = operand->evaluate(context); !value.is_null()) return value;
  return {};
}

Value evaluate_extremum(const Expression& self, const EvaluationContext& context) {
  Value extremum;
  for (const auto& operand : self.operands) {
    Value value = operand->evaluate(context);
    if (!value.is_null() && (extremum.is_null() || is_satisfied_by(self.comparison, compare_values(value, extremum))))
      extremum = std::move(value);
  }
  return extremum;
}

// `self.index` is the TypeId of the comparison.
Value evaluate_any_subquery(const Expression& self, const EvaluationContext& context) {
  const Value left = self.operands[0]->evaluate(context);
  return compare_with_any(left, self.comparison,
                          self.subquery->get_sorted_values(context, static_cast<TypeId>(self.index)));
}

Type get_only_column_type(const Subquery& subquery) {
  if (subquery.column_types.size() != 1) throw SqlError(sqlstate::syntax_error, "subquery must return only one column");
  return subquery.column_types[0];
}

bool is_constant_node(const ExpressionPointer& expression) { return expression->kind == Kind::constant; }

ExpressionPointer fold_logical(const Expression& logical) {
  Operands kept;
  for (const auto& operand : logical.operands) {
    ExpressionPointer folded = fold_constants(operand);
    if (!is_constant_node(folded) || folded->value.is_null())
      kept.push_back(std::move(folded));
    else if (folded->value.is_true() == (logical.kind == Kind::logical_or))
      return folded;
  }
  if (!kept.empty() && std::ranges::all_of(kept, is_constant_node)) return kept[0];
  return make_logical(logical.kind, std::move(kept));
}

// Rewrites a CASE whose subject is constant or absent.
ExpressionPointer fold_case(const Expression& original, const ExpressionPointer& subject) {
  Operands kept;
  size_t index = subject ? 1 : 0;
  for (; index + 1 < original.operands.size(); index += 2) {
    const ExpressionPointer& when = original.operands[index];
    ExpressionPointer condition = fold_constants(subject ? make_comparison(Comparison::equal, subject, when) : when);
    if (!is_constant_node(condition)) {
      kept.push_back(std::move(condition));
      kept.push_back(fold_constants(original.operands[index + 1]));
    } else if (condition->value.is_true()) {
      ++index;
      break;
    }
  }
  kept.push_back(fold_constants(original.operands[index]));
  return kept.size() == 1 ? kept[0] : make_conditional("CASE", original.type, std::move(kept), evaluate_searched_case);
}

ExpressionPointer fold_coalesce(const Expression& coalesce) {
  Operands kept;
  for (const auto& operand : coalesce.operands) {
    kept.push_back(fold_constants(operand));
    if (is_constant_node(kept.back()) && !kept.back()->value.is_null()) break;
    if (is_constant_node(kept.back())) kept.pop_back();
  }
  if (kept.empty()) return make_constant({}, coalesce.type);
  return kept.size() == 1 ? kept[0] : make_conditional("COALESCE", coalesce.type, std::move(kept), evaluate_coalesce);
}

}  // namespace

ExpressionPointer make_cast(ExpressionPointer operand, Type target, CastContext context) {
  if (operand->type.id == target.id && keeps_representation(operand->type, target)) return operand;
  if (operand->type.id == TypeId::unknown && is_constant_node(operand)) {
    const Value parsed = operand->value.is_null() ? Value() : parse_value(operand->value.get_bytes(), target.id);
    return make_cast(make_constant(parsed, target.id), target, context);
  }
  if (operand->kind <= Kind::parameter && keeps_representation(operand->type, target)) {
    Expression leaf = *operand;
    leaf.type = target;
    return make_node(std::move(leaf));
  }
  // The source type is stored in the node, because replace_subtrees may substitute an operand of a narrower type.
  const auto evaluate_cast = [](const Expression& self, const EvaluationContext& evaluation) {
    return cast_value(self.operands[0]->evaluate(evaluation), static_cast<TypeId>(self.index >> 8), self.type,
                      static_cast<CastContext>(self.index & 0xff));
  };
  const bool truncates = context == CastContext::explicit_cast && is_string(target.id) && target.precision >= 0;
  const int index =
      static_cast<int>(operand->type.id) << 8 | static_cast<int>(truncates ? context : CastContext::assignment);
  return make_node({.kind = Kind::cast,
                    .type = target,
                    .evaluator = evaluate_cast,
                    .operands = {std::move(operand)},
                    .index = index});
}

Type cast_to_common_type(std::span<ExpressionPointer> operands, std::string_view construct) {
  TypeId id = TypeId::unknown;
  for (const auto& operand : operands) {
    const auto common = find_common_type(id, operand->type.id);
    if (!common)
      throw SqlError(sqlstate::datatype_mismatch, "{} types {} and {} cannot be matched", construct, format_type(id),
                     format_type(operand->type.id));
    id = *common;
  }
  if (id == TypeId::unknown) id = TypeId::text;
  for (auto& operand : operands) operand = make_cast(std::move(operand), id, CastContext::implicit);
  return id;
}

std::optional<Comparison> find_comparison(std::string_view symbol) {
  const auto* const found = std::ranges::find(comparison_symbols, symbol);
  if (found == comparison_symbols.end()) return std::nullopt;
  return static_cast<Comparison>(found - comparison_symbols.begin());
}

std::string_view get_symbol(Comparison comparison) { return comparison_symbols[static_cast<size_t>(comparison)]; }

Comparison commute(Comparison comparison) {
  using enum Comparison;
  return std::array{equal, not_equal, greater, greater_equal, less, less_equal}[static_cast<size_t>(comparison)];
}

ExpressionPointer make_comparison(Comparison comparison, ExpressionPointer left, ExpressionPointer right) {
  return make_node({.kind = Kind::comparison,
                    .type = TypeId::boolean,
                    .evaluator = evaluate_comparison,
                    .operands = cast_operands_for_comparison(get_symbol(comparison), std::move(left), std::move(right)),
                    .comparison = comparison});
}

ExpressionPointer make_in_list(const ExpressionPointer& left, const Operands& elements) {
  Operands equalities;
  for (const auto& element : elements) equalities.push_back(make_comparison(Comparison::equal, left, element));
  const auto converts_left_alike = [&](const ExpressionPointer& equality) {
    return equality->operands[0]->type == equalities[0]->operands[0]->type;
  };
  if (equalities.size() <= 1 || !std::ranges::all_of(equalities, converts_left_alike))
    return make_logical(Kind::logical_or, std::move(equalities));
  Operands operands{equalities[0]->operands[0]};
  for (const auto& equality : equalities) operands.push_back(equality->operands[1]);
  return make_node(
      {.kind = Kind::in_list, .type = TypeId::boolean, .evaluator = evaluate_in_list, .operands = std::move(operands)});
}

ExpressionPointer make_logical(Kind kind, Operands operands) {
  if (operands.empty()) return make_constant(Value::from_bool(kind == Kind::logical_and), TypeId::boolean);
  if (operands.size() == 1) return operands[0];
  Operands flattened;
  for (auto& operand : operands) {
    if (operand->kind == kind)
      flattened.append_range(operand->operands);
    else
      flattened.push_back(std::move(operand));
  }
  return make_node(
      {.kind = kind, .type = TypeId::boolean, .evaluator = evaluate_logical, .operands = std::move(flattened)});
}

ExpressionPointer make_not(ExpressionPointer operand) {
  const auto evaluate_not = [](const Expression& self, const EvaluationContext& context) {
    const Value value = self.operands[0]->evaluate(context);
    return value.is_null() ? Value() : Value::from_bool(value.is_false());
  };
  return make_node({.kind = Kind::logical_not,
                    .type = TypeId::boolean,
                    .evaluator = evaluate_not,
                    .operands = {std::move(operand)}});
}

ExpressionPointer make_is_null(ExpressionPointer operand) {
  const auto evaluate_is_null = [](const Expression& self, const EvaluationContext& context) {
    return Value::from_bool(self.operands[0]->evaluate(context).is_null());
  };
  return make_node({.kind = Kind::is_null,
                    .type = TypeId::boolean,
                    .evaluator = evaluate_is_null,
                    .operands = {std::move(operand)}});
}

ExpressionPointer make_is_distinct(ExpressionPointer left, ExpressionPointer right) {
  return make_conditional("IS DISTINCT FROM", TypeId::boolean,
                          cast_operands_for_comparison("=", std::move(left), std::move(right)),
                          [](const Expression& self, const EvaluationContext& context) {
                            const Value first = self.operands[0]->evaluate(context);
                            return Value::from_bool(compare_values(first, self.operands[1]->evaluate(context)) != 0);
                          });
}

ExpressionPointer make_case(ExpressionPointer subject, Operands operands) {
  if (subject && subject->type.id == TypeId::unknown) subject = make_cast(subject, TypeId::text, CastContext::implicit);
  Operands results{operands.back()};  // The ELSE result has priority in the choice of the type.
  for (size_t index = 0; index + 1 < operands.size(); index += 2) {
    results.push_back(operands[index + 1]);
    if (!subject) continue;
    const TypeId id = find_comparison_type("=", subject->type.id, operands[index]->type.id);
    operands[index] = make_cast(operands[index], id, CastContext::implicit);
  }
  const Type type = cast_to_common_type(results, "CASE");
  for (size_t index = 1; index < results.size(); ++index) operands[2 * index - 1] = results[index];
  operands.back() = results[0];
  if (!subject) return make_conditional("CASE", type, std::move(operands), evaluate_searched_case);
  operands.insert(operands.begin(), std::move(subject));
  return make_conditional("CASE", type, std::move(operands), evaluate_simple_case);
}

ExpressionPointer make_coalesce(Operands operands) {
  const Type type = cast_to_common_type(operands, "COALESCE");
  return make_conditional("COALESCE", type, std::move(operands), evaluate_coalesce);
}

ExpressionPointer make_nullif(ExpressionPointer left, ExpressionPointer right) {
  // The result has the type of the left argument of PostgreSQL's = operator, which exists for pairs of datetime types.
  const bool keeps_date = left->type.id == TypeId::date && is_datetime(right->type.id);
  Operands operands = cast_operands_for_comparison("=", left, std::move(right));
  const Type type = operands[0]->type.id == TypeId::varchar ? TypeId::text : operands[0]->type;
  const ExpressionPointer nullif = make_conditional(
      "NULLIF", type, std::move(operands), [](const Expression& self, const EvaluationContext& context) {
        Value first = self.operands[0]->evaluate(context);
        return compare_values(first, self.operands[1]->evaluate(context)) == 0 ? Value() : first;
      });
  return keeps_date ? make_cast(nullif, TypeId::date, CastContext::assignment) : nullif;
}

ExpressionPointer make_extremum(bool is_greatest, Operands operands) {
  std::string name = is_greatest ? "GREATEST" : "LEAST";
  const Type type = cast_to_common_type(operands, name);
  return make_node({.kind = Kind::call,
                    .type = type,
                    .evaluator = evaluate_extremum,
                    .operands = std::move(operands),
                    .comparison = is_greatest ? Comparison::greater : Comparison::less,
                    .name = std::move(name)});
}

ExpressionPointer make_exists(std::shared_ptr<const Subquery> subquery) {
  const auto evaluate_exists = [](const Expression& self, const EvaluationContext& context) {
    return Value::from_bool(!self.subquery->run(context, 1).empty());
  };
  return make_node({.kind = Kind::subquery,
                    .type = TypeId::boolean,
                    .evaluator = evaluate_exists,
                    .volatility = Volatility::stable,
                    .name = "EXISTS",
                    .subquery = std::move(subquery)});
}

ExpressionPointer make_scalar_subquery(std::shared_ptr<const Subquery> subquery) {
  const auto evaluate_scalar = [](const Expression& self, const EvaluationContext& context) {
    const std::span<const Tuple> rows = self.subquery->run(context, 2);
    if (rows.size() > 1)
      throw SqlError(sqlstate::cardinality_violation, "more than one row returned by a subquery used as an expression");
    return rows.empty() ? Value() : rows[0][0];
  };
  return make_node({.kind = Kind::subquery,
                    .type = get_only_column_type(*subquery),
                    .evaluator = evaluate_scalar,
                    .volatility = Volatility::stable,
                    .subquery = std::move(subquery)});
}

ExpressionPointer make_any_subquery(Comparison comparison, ExpressionPointer left,
                                    std::shared_ptr<const Subquery> subquery) {
  const TypeId id = find_comparison_type(get_symbol(comparison), left->type.id, get_only_column_type(*subquery).id);
  return make_node({.kind = Kind::subquery,
                    .type = TypeId::boolean,
                    .evaluator = evaluate_any_subquery,
                    .operands = {cast_for_comparison(std::move(left), id)},
                    .index = static_cast<int>(id),
                    .comparison = comparison,
                    .volatility = Volatility::stable,
                    .subquery = std::move(subquery)});
}

ExpressionPointer fold_constants(const ExpressionPointer& expression) {
  if (expression->operands.empty()) return expression;
  if (expression->evaluator == evaluate_logical) return fold_logical(*expression);
  if (expression->evaluator == evaluate_searched_case) return fold_case(*expression, nullptr);
  if (expression->evaluator == evaluate_coalesce) return fold_coalesce(*expression);
  Expression folded = *expression;
  for (auto& operand : folded.operands) {
    operand = fold_constants(operand);
    if (folded.evaluator == evaluate_simple_case && is_constant_node(folded.operands[0]))
      return fold_case(folded, operand);
  }
  if (folded.kind != Kind::aggregate && folded.volatility == Volatility::immutable &&
      std::ranges::all_of(folded.operands, is_constant_node))
    return make_constant(folded.evaluate({}), folded.type);
  return make_node(std::move(folded));
}

}  // namespace faultline::sql
