#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include <faultline/models/placement/yb_hash.hpp>
#include <faultline/models/sql/expression/function.hpp>
#include <faultline/models/sql/types/encoding.hpp>

namespace faultline::sql {
namespace {

using Candidates = std::vector<const Overload*>;

const std::vector<Overload>& get_overloads() {
  static const std::vector<Overload> overloads = [] {
    OverloadTable table;
    add_number_functions(table);
    add_string_functions(table);
    add_datetime_functions(table);
    add_session_functions(table);
    return std::move(table.overloads);
  }();
  return overloads;
}

// Returns the preferred type of the category of `id`, which therefore identifies the category.
TypeId get_preferred_type(TypeId id) {
  return is_number(id) ? TypeId::float8 : is_string(id) ? TypeId::text : is_datetime(id) ? TypeId::timestamptz : id;
}

// Keeps the candidates with the most parameters for which `matches(argument type, parameter type)` holds, and returns
// that number.
size_t keep_best_candidates(Candidates& candidates, const Operands& arguments,
                            const std::function<bool(TypeId, TypeId)>& matches) {
  const auto count_matches = [&](const Overload* candidate) {
    size_t count = 0;
    for (size_t index = 0; index < arguments.size(); ++index)
      if (matches(arguments[index]->type.id, candidate->parameter_types[index])) ++count;
    return count;
  };
  size_t best_count = 0;
  for (const Overload* candidate : candidates) best_count = std::max(best_count, count_matches(candidate));
  std::erase_if(candidates, [&](const Overload* candidate) { return count_matches(candidate) < best_count; });
  return best_count;
}

// Prefers a string type for the literal at `index`, and otherwise the preferred type of the only category.
void narrow_for_unknown_argument(Candidates& candidates, size_t index) {
  const auto get_type = [&](const Overload* candidate) { return candidate->parameter_types[index]; };
  const bool has_string = std::ranges::any_of(candidates, is_string, get_type);
  const TypeId preferred = has_string ? TypeId::text : get_preferred_type(get_type(candidates[0]));
  const auto has_other_category = [&](const Overload* candidate) {
    return get_preferred_type(get_type(candidate)) != preferred;
  };
  if (!has_string && std::ranges::any_of(candidates, has_other_category)) return;
  std::erase_if(candidates, has_other_category);
  if (std::ranges::contains(candidates, preferred, get_type))
    std::erase_if(candidates, [&](const Overload* candidate) { return get_type(candidate) != preferred; });
}

// Leaves the best of `candidates`: none, one, or several if the call is ambiguous.
void resolve_overload(Candidates& candidates, const Operands& arguments, bool is_operator) {
  std::erase_if(candidates,
                [&](const Overload* candidate) { return candidate->parameter_types.size() != arguments.size(); });
  if (keep_best_candidates(candidates, arguments, [](TypeId argument, TypeId parameter) {
        return can_cast(argument, parameter, CastContext::implicit);
      }) < arguments.size())
    candidates.clear();
  if (candidates.size() <= 1) return;
  if (is_operator && arguments.size() == 2 &&
      std::min(arguments[0]->type.id, arguments[1]->type.id) == TypeId::unknown) {
    const TypeId known = std::max(arguments[0]->type.id, arguments[1]->type.id);
    const auto found = std::ranges::find(candidates, std::vector{known, known}, &Overload::parameter_types);
    if (found != candidates.end()) return candidates.assign({*found});
  }
  keep_best_candidates(candidates, arguments, std::equal_to<>());
  keep_best_candidates(candidates, arguments, [](TypeId argument, TypeId parameter) {
    return argument == parameter || get_preferred_type(argument) == parameter;
  });
  for (size_t index = 0; index < arguments.size(); ++index)
    if (arguments[index]->type.id == TypeId::unknown) narrow_for_unknown_argument(candidates, index);
}

Value evaluate_overload(const Expression& self, const EvaluationContext& context) {
  std::array<Value, Overload::max_parameter_count> arguments;
  const size_t count = self.operands.size();
  bool has_null = false;
  for (size_t index = 0; index < count; ++index) {
    arguments[index] = self.operands[index]->evaluate(context);
    has_null = has_null || arguments[index].is_null();
  }
  if (has_null) return {};
  const Overload& overload = get_overloads()[self.index];
  return overload.implementation({std::span(arguments).first(count), overload.result_type, context.environment});
}

std::string format_signature(std::string_view name, const Operands& arguments, bool is_operator) {
  std::vector<std::string> types;
  for (const auto& argument : arguments) types.push_back(format_type(argument->type.id));
  if (!is_operator) return fmt::format("function {}({})", name, fmt::join(types, ", "));
  types.insert(types.end() - 1, std::string(name));
  return fmt::format("operator {}", fmt::join(types, " "));
}

ExpressionPointer make_overloaded_call(std::string_view name, Operands arguments, bool is_operator) {
  Candidates candidates;
  for (const Overload& overload : get_overloads())
    if (overload.name == name) candidates.push_back(&overload);
  if (candidates.empty()) throw_unsupported(format_signature(name, arguments, is_operator));
  resolve_overload(candidates, arguments, is_operator);
  if (candidates.size() != 1)
    throw SqlError(candidates.empty() ? sqlstate::undefined_function : sqlstate::ambiguous_function, "{} {}",
                   format_signature(name, arguments, is_operator),
                   candidates.empty() ? "does not exist" : "is not unique");
  const Overload& overload = *candidates[0];
  if (overload.implementation == nullptr) throw_unsupported(format_signature(name, arguments, is_operator));
  for (size_t index = 0; index < arguments.size(); ++index)
    arguments[index] = make_cast(std::move(arguments[index]), overload.parameter_types[index], CastContext::implicit);
  return make_node({.kind = Expression::Kind::call,
                    .type = overload.result_type,
                    .evaluator = evaluate_overload,
                    .operands = std::move(arguments),
                    .index = static_cast<int>(&overload - get_overloads().data()),
                    .volatility = overload.volatility,
                    .name = std::string(name)});
}

Value evaluate_concat(const Expression& self, const EvaluationContext& context) {
  const bool has_separator = self.name == "concat_ws";
  const Value separator = has_separator ? self.operands[0]->evaluate(context) : Value::from_bytes("");
  std::vector<std::string> parts;
  for (const auto& operand : std::span(self.operands).subspan(has_separator ? 1 : 0))
    if (const Value value = operand->evaluate(context); !value.is_null())
      parts.push_back(format_value(value, operand->type));
  return separator.is_null() ? Value() : Value::from_bytes(fmt::to_string(fmt::join(parts, separator.get_bytes())));
}

Value evaluate_yb_hash_code(const Expression& self, const EvaluationContext& context) {
  std::string bytes;
  for (const auto& operand : self.operands) append_hash_input(bytes, operand->evaluate(context), operand->type.id);
  return Value::from_integer(placement::yb_hash_code(bytes));
}

}  // namespace

void OverloadTable::add(std::string_view name, TypeId result_type, std::initializer_list<TypeId> parameter_types,
                        Overload::Implementation implementation, Volatility volatility) {
  overloads.push_back({name, result_type, parameter_types, implementation, volatility});
}

ExpressionPointer make_function_call(std::string_view name, Operands arguments) {
  const bool is_hash = name == "yb_hash_code";
  if (!is_hash && name != "concat" && name != "concat_ws")
    return make_overloaded_call(name, std::move(arguments), false);
  // These take any number of arguments of any types.
  if (arguments.empty()) throw_undefined_function(name, arguments);
  if (name == "concat_ws") {
    if (arguments.size() < 2 || !can_cast(arguments[0]->type.id, TypeId::text, CastContext::implicit))
      throw_undefined_function(name, arguments);
    arguments[0] = make_cast(arguments[0], TypeId::text, CastContext::implicit);
  }
  return make_node({.kind = Expression::Kind::call,
                    .type = is_hash ? TypeId::int4 : TypeId::text,
                    .evaluator = is_hash ? evaluate_yb_hash_code : evaluate_concat,
                    .operands = std::move(arguments),
                    .name = std::string(name)});
}

ExpressionPointer make_operator(std::string_view symbol, Operands operands) {
  if (operands.size() == 2) {
    if (const auto comparison = find_comparison(symbol)) return make_comparison(*comparison, operands[0], operands[1]);
    // Text can be concatenated with a value of any type.
    for (const size_t index : {0, 1}) {
      const TypeId id = operands[index]->type.id;
      const TypeId other = operands[1 - index]->type.id;
      if (symbol == "||" && id != TypeId::unknown &&
          (is_string(other) || (other == TypeId::unknown && id != TypeId::bytea)))
        operands[index] = make_cast(operands[index], TypeId::text, CastContext::explicit_cast);
    }
  }
  return make_overloaded_call(symbol, std::move(operands), true);
}

void throw_undefined_function(std::string_view name, const Operands& arguments) {
  throw SqlError(sqlstate::undefined_function, "{} does not exist", format_signature(name, arguments, false));
}

}  // namespace faultline::sql
