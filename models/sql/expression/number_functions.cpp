#include <cmath>

#include <faultline/models/sql/expression/function.hpp>
#include <faultline/models/sql/types/numeric.hpp>
#include <faultline/models/sql/types/real.hpp>

namespace faultline::sql {
namespace {

Value make_checked_integer(const Call& call, bool has_overflowed, const int64_t& result) {
  if (has_overflowed) throw_out_of_range(call.result_type);
  return Value::from_integer(check_integer_range(result, call.result_type));
}

Value negate_integer(const Call& call) {
  int64_t result = 0;
  return make_checked_integer(call, __builtin_sub_overflow(0, call.get_integer(0), &result), result);
}

[[noreturn]] void throw_division_by_zero() { throw SqlError(sqlstate::division_by_zero, "division by zero"); }

void add_integer_operators(OverloadTable& table, TypeId left, TypeId right) {
  const TypeId type = std::max(left, right);
  table.add("+", type, {left, right}, [](const Call& call) {
    int64_t result = 0;
    return make_checked_integer(call, __builtin_add_overflow(call.get_integer(0), call.get_integer(1), &result),
                                result);
  });
  table.add("-", type, {left, right}, [](const Call& call) {
    int64_t result = 0;
    return make_checked_integer(call, __builtin_sub_overflow(call.get_integer(0), call.get_integer(1), &result),
                                result);
  });
  table.add("*", type, {left, right}, [](const Call& call) {
    int64_t result = 0;
    return make_checked_integer(call, __builtin_mul_overflow(call.get_integer(0), call.get_integer(1), &result),
                                result);
  });
  table.add("/", type, {left, right}, [](const Call& call) {
    if (call.get_integer(1) == 0) throw_division_by_zero();
    return call.get_integer(1) == -1 ? negate_integer(call)
                                     : Value::from_integer(call.get_integer(0) / call.get_integer(1));
  });
}

void add_integer_functions(OverloadTable& table, TypeId type) {
  for (const TypeId right : {TypeId::int2, TypeId::int4, TypeId::int8}) add_integer_operators(table, type, right);
  for (const char* name : {"%", "mod"})
    table.add(name, type, {type, type}, [](const Call& call) {
      if (call.get_integer(1) == 0) throw_division_by_zero();
      return Value::from_integer(call.get_integer(1) == -1 ? 0 : call.get_integer(0) % call.get_integer(1));
    });
  table.add("&", type, {type, type},
            [](const Call& call) { return Value::from_integer(call.get_integer(0) & call.get_integer(1)); });
  table.add("|", type, {type, type},
            [](const Call& call) { return Value::from_integer(call.get_integer(0) | call.get_integer(1)); });
  table.add("#", type, {type, type},
            [](const Call& call) { return Value::from_integer(call.get_integer(0) ^ call.get_integer(1)); });
  table.add("-", type, {type}, negate_integer);
  table.add("abs", type, {type},
            [](const Call& call) { return call.get_integer(0) < 0 ? negate_integer(call) : call[0]; });
}

Value negate_numeric(const Call& call) { return subtract_numerics(Value::from_numeric(0, 0), call[0]); }

Value round_numeric_argument(const Call& call, Rounding rounding) {
  return round_numeric(call[0], call.arguments.size() == 2 ? static_cast<int>(call.get_integer(1)) : 0, rounding);
}

void add_numeric_functions(OverloadTable& table) {
  constexpr TypeId numeric = TypeId::numeric;
  table.add("+", numeric, {numeric, numeric}, [](const Call& call) { return add_numerics(call[0], call[1]); });
  table.add("-", numeric, {numeric, numeric}, [](const Call& call) { return subtract_numerics(call[0], call[1]); });
  table.add("*", numeric, {numeric, numeric}, [](const Call& call) { return multiply_numerics(call[0], call[1]); });
  table.add("/", numeric, {numeric, numeric}, [](const Call& call) { return divide_numerics(call[0], call[1]); });
  for (const char* name : {"%", "mod"})
    table.add(name, numeric, {numeric, numeric},
              [](const Call& call) { return get_numeric_remainder(call[0], call[1]); });
  table.add("-", numeric, {numeric}, negate_numeric);
  table.add("abs", numeric, {numeric},
            [](const Call& call) { return get_numeric_sign(call[0]) < 0 ? negate_numeric(call) : call[0]; });
  table.add("sign", numeric, {numeric},
            [](const Call& call) { return Value::from_numeric(get_numeric_sign(call[0]), 0); });
  const auto round = [](const Call& call) { return round_numeric_argument(call, Rounding::half_away_from_zero); };
  const auto truncate = [](const Call& call) { return round_numeric_argument(call, Rounding::toward_zero); };
  table.add("round", numeric, {numeric}, round);
  table.add("round", numeric, {numeric, TypeId::int4}, round);
  table.add("trunc", numeric, {numeric}, truncate);
  table.add("trunc", numeric, {numeric, TypeId::int4}, truncate);
  table.add("floor", numeric, {numeric}, [](const Call& call) { return round_numeric_argument(call, Rounding::down); });
  for (const char* name : {"ceil", "ceiling"})
    table.add(name, numeric, {numeric}, [](const Call& call) { return round_numeric_argument(call, Rounding::up); });
  for (const char* name : {"sqrt", "exp", "ln"}) table.add(name, numeric, {numeric}, nullptr);
  for (const char* name : {"^", "power", "pow"}) table.add(name, numeric, {numeric, numeric}, nullptr);
}

Value make_checked_real(const Call& call, double result, bool may_be_zero) {
  const bool has_infinity = std::isinf(call.get_real(0)) || std::isinf(call.arguments.back().get_real());
  return Value::from_real(check_real_result(result, call.result_type, has_infinity, may_be_zero || has_infinity));
}

void add_real_operators(OverloadTable& table, TypeId left, TypeId right) {
  const TypeId type = std::max(left, right);
  table.add("+", type, {left, right},
            [](const Call& call) { return make_checked_real(call, call.get_real(0) + call.get_real(1), true); });
  table.add("-", type, {left, right},
            [](const Call& call) { return make_checked_real(call, call.get_real(0) - call.get_real(1), true); });
  table.add("*", type, {left, right}, [](const Call& call) {
    return make_checked_real(call, call.get_real(0) * call.get_real(1), call.get_real(0) == 0 || call.get_real(1) == 0);
  });
  table.add("/", type, {left, right}, [](const Call& call) {
    if (call.get_real(1) == 0 && !std::isnan(call.get_real(0))) throw_division_by_zero();
    return make_checked_real(call, call.get_real(0) / call.get_real(1), call.get_real(0) == 0);
  });
}

Value raise_to_power(const Call& call) {
  const double base = call.get_real(0);
  const double exponent = call.get_real(1);
  if ((base == 0 && exponent < 0) || (base < 0 && std::floor(exponent) < exponent))
    throw SqlError(sqlstate::invalid_argument_for_power_function, "{} raised to the power {} is undefined", base,
                   exponent);
  return make_checked_real(call, std::pow(base, exponent), base == 0);
}

void add_real_functions(OverloadTable& table) {
  constexpr TypeId float8 = TypeId::float8;
  for (const TypeId type : {TypeId::float4, float8}) {
    for (const TypeId right : {TypeId::float4, float8}) add_real_operators(table, type, right);
    table.add("-", type, {type}, [](const Call& call) { return Value::from_real(-call.get_real(0)); });
    table.add("abs", type, {type}, [](const Call& call) { return Value::from_real(std::abs(call.get_real(0))); });
  }
  table.add("sign", float8, {float8}, [](const Call& call) {
    return Value::from_real(call.get_real(0) > 0 ? 1 : call.get_real(0) < 0 ? -1 : 0);
  });
  table.add("round", float8, {float8}, [](const Call& call) { return Value::from_real(std::rint(call.get_real(0))); });
  table.add("trunc", float8, {float8}, [](const Call& call) { return Value::from_real(std::trunc(call.get_real(0))); });
  table.add("floor", float8, {float8}, [](const Call& call) { return Value::from_real(std::floor(call.get_real(0))); });
  for (const char* name : {"ceil", "ceiling"})
    table.add(name, float8, {float8}, [](const Call& call) { return Value::from_real(std::ceil(call.get_real(0))); });
  for (const char* name : {"^", "power", "pow"}) table.add(name, float8, {float8, float8}, raise_to_power);
  table.add("exp", float8, {float8},
            [](const Call& call) { return make_checked_real(call, std::exp(call.get_real(0)), false); });
  table.add("sqrt", float8, {float8}, [](const Call& call) {
    if (call.get_real(0) < 0)
      throw SqlError(sqlstate::invalid_argument_for_power_function, "cannot take square root of a negative number");
    return Value::from_real(std::sqrt(call.get_real(0)));
  });
  table.add("ln", float8, {float8}, [](const Call& call) {
    if (call.get_real(0) <= 0)
      throw SqlError(sqlstate::invalid_argument_for_logarithm,
                     "cannot take logarithm of a number that is not positive");
    return Value::from_real(std::log(call.get_real(0)));
  });
}

}  // namespace

void add_number_functions(OverloadTable& table) {
  using enum TypeId;
  for (const TypeId type : {int2, int4, int8}) add_integer_functions(table, type);
  add_numeric_functions(table);
  add_real_functions(table);
  for (const TypeId type : {int2, int4, int8, numeric, float4, float8})
    table.add("+", type, {type}, [](const Call& call) { return call[0]; });
}

}  // namespace faultline::sql
