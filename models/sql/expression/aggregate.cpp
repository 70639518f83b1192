#include <algorithm>
#include <array>
#include <cmath>

#include <faultline/models/sql/expression/aggregate.hpp>
#include <faultline/models/sql/expression/function.hpp>
#include <faultline/models/sql/types/encoding.hpp>
#include <faultline/models/sql/types/interval.hpp>
#include <faultline/models/sql/types/numeric.hpp>
#include <faultline/models/sql/types/real.hpp>

namespace faultline::sql {
namespace {

// The `index` of an aggregate node.
enum class AggregateFunction : uint8_t { count, sum, avg, min, max, bool_and, every, bool_or, string_agg };
constexpr std::array<std::string_view, 9> aggregate_names{"count",    "sum",   "avg",     "min",       "max",
                                                          "bool_and", "every", "bool_or", "string_agg"};

// Returns `unknown` if `function` is not defined for `input`.
TypeId get_aggregate_type(AggregateFunction function, TypeId input) {
  using enum TypeId;
  switch (function) {
    case AggregateFunction::count:
      return int8;
    case AggregateFunction::sum:
      return input == int2 || input == int4          ? int8
             : input == int8                         ? numeric
             : is_number(input) || input == interval ? input
                                                     : unknown;
    case AggregateFunction::avg:
      return is_float(input) ? float8 : is_number(input) ? numeric : input == interval ? interval : unknown;
    case AggregateFunction::min:
    case AggregateFunction::max:
      return input == varchar || input == unknown                  ? text
             : input == boolean || input == bytea || input == uuid ? unknown
                                                                   : input;
    case AggregateFunction::string_agg:
      return can_cast(input, text, CastContext::implicit) ? text : input == bytea ? bytea : unknown;
    default:
      return input == boolean || input == unknown ? boolean : unknown;
  }
}

Value add_to_sum(const Value& sum, const Value& value, TypeId type) {
  if (type == TypeId::numeric) return add_numerics(sum, value);
  if (type == TypeId::interval) return Value::from_interval(add_intervals(sum.get_interval(), value.get_interval()));
  if (type == TypeId::int8) return Value::from_integer(sum.get_integer() + value.get_integer());
  const bool has_infinity = std::isinf(sum.get_real()) || std::isinf(value.get_real());
  return Value::from_real(check_real_result(sum.get_real() + value.get_real(), type, has_infinity, true));
}

}  // namespace

ExpressionPointer make_aggregate(std::string_view name, Operands arguments, bool is_distinct,
                                 ExpressionPointer filter) {
  const auto* const found = std::ranges::find(aggregate_names, name);
  if (found == aggregate_names.end()) return nullptr;
  const auto function = static_cast<AggregateFunction>(found - aggregate_names.begin());
  const bool is_count = function == AggregateFunction::count;
  if (is_count ? arguments.size() > 1 : arguments.size() != (function == AggregateFunction::string_agg ? 2 : 1))
    throw_undefined_function(name, arguments);
  const TypeId type = is_count ? TypeId::int8 : get_aggregate_type(function, arguments[0]->type.id);
  if (type == TypeId::unknown && arguments[0]->type.id == TypeId::unknown)
    throw SqlError(sqlstate::ambiguous_function, "function {}(unknown) is not unique", name);
  if (type == TypeId::unknown ||
      (arguments.size() == 2 && !can_cast(arguments[1]->type.id, type, CastContext::implicit)))
    throw_undefined_function(name, arguments);
  if (!is_count)
    for (auto& argument : arguments) argument = make_cast(std::move(argument), type, CastContext::implicit);
  if (filter) {
    // All of these aggregates skip NULL.
    if (arguments.empty()) arguments.push_back(make_constant(Value::from_bool(true), TypeId::boolean));
    arguments[0] = make_case(nullptr, {std::move(filter), arguments[0], make_constant({}, TypeId::unknown)});
  }
  return make_node({.kind = Expression::Kind::aggregate,
                    .type = type,
                    .operands = std::move(arguments),
                    .index = static_cast<int>(function),
                    .is_distinct = is_distinct,
                    .name = std::string(name)});
}

void Accumulator::add_row(const EvaluationContext& context) {
  if (!aggregate_->operands.empty()) {
    const Value value = aggregate_->operands[0]->evaluate(context);
    if (value.is_null()) return;
    if (aggregate_->is_distinct) {
      std::string key;
      append_key(key, value);
      if (aggregate_->operands.size() == 2) append_key(key, aggregate_->operands[1]->evaluate(context));
      if (!distinct_keys_.insert(std::move(key)).second) return;
    }
    if (count_ == 0)
      state_ = value;
    else
      add_value(value, context);
  }
  ++count_;
}

void Accumulator::add_value(const Value& value, const EvaluationContext& context) {
  using enum AggregateFunction;
  switch (static_cast<AggregateFunction>(aggregate_->index)) {
    case count:
      return;
    case sum:
    case avg:
      state_ = add_to_sum(state_, value, aggregate_->type.id);
      return;
    case min:
    case bool_and:
    case every:
      if (compare_values(value, state_) < 0) state_ = value;
      return;
    case max:
    case bool_or:
      if (compare_values(value, state_) > 0) state_ = value;
      return;
    case string_agg:
      if (const Value delimiter = aggregate_->operands[1]->evaluate(context); !delimiter.is_null())
        suffix_ += delimiter.get_bytes();
      suffix_ += value.get_bytes();
      return;
  }
}

Value Accumulator::get_result() const {
  const auto function = static_cast<AggregateFunction>(aggregate_->index);
  if (function == AggregateFunction::count) return Value::from_integer(count_);
  if (!suffix_.empty()) return Value::from_bytes(std::string(state_.get_bytes()) + suffix_);
  if (function != AggregateFunction::avg || count_ == 0) return state_;
  if (aggregate_->type.id == TypeId::numeric) return divide_numerics(state_, Value::from_numeric(count_, 0));
  if (aggregate_->type.id == TypeId::float8) return Value::from_real(state_.get_real() / static_cast<double>(count_));
  return Value::from_interval(scale_interval(state_.get_interval(), static_cast<double>(count_), true));
}

}  // namespace faultline::sql
