#include <algorithm>
#include <cmath>
#include <numbers>

#include <faultline/base/error.hpp>
#include <faultline/experiments/scenarios/sql/script_functions.hpp>
#include <faultline/models/sql/types/cast.hpp>

namespace faultline::scenarios::pgbench {
namespace {

using Arguments = std::span<const Variable>;

Variable make_double(double number) { return {sql::Value::from_real(number), sql::TypeId::float8}; }
bool is_double(const Variable& variable) { return variable.type == sql::TypeId::float8; }

double to_double(const Variable& variable) {
  return is_double(variable) ? variable.value.get_real() : static_cast<double>(variable.to_integer());
}

template <char symbol>
Variable apply_arithmetic(Arguments arguments, ScriptState& /*state*/) {
  if (symbol != '%' && std::ranges::any_of(arguments, is_double)) {
    const double left = to_double(arguments[0]);
    const double right = to_double(arguments[1]);
    return make_double(symbol == '+'   ? left + right
                       : symbol == '-' ? left - right
                       : symbol == '*' ? left * right
                                       : left / right);
  }
  const __int128_t left = arguments[0].to_integer();
  const __int128_t right = arguments[1].to_integer();
  if ((symbol == '/' || symbol == '%') && right == 0) throw ScriptError("division by zero");
  const __int128_t result = symbol == '+'   ? left + right
                            : symbol == '-' ? left - right
                            : symbol == '*' ? left * right
                            : symbol == '/' ? left / right
                                            : left % right;
  if (result < INT64_MIN || result > INT64_MAX) throw ScriptError("bigint out of range");
  return Variable::from_integer(static_cast<int64_t>(result));
}

std::partial_ordering compare_operands(const Variable& left, const Variable& right) {
  if (is_double(left) || is_double(right)) return to_double(left) <=> to_double(right);
  return left.to_integer() <=> right.to_integer();
}

template <bool (*holds)(std::partial_ordering)>
Variable apply_comparison(Arguments arguments, ScriptState& /*state*/) {
  return make_boolean(holds(compare_operands(arguments[0], arguments[1])));
}

template <class Operation>
Variable apply_bitwise(Arguments arguments, ScriptState& /*state*/) {
  return Variable::from_integer(Operation()(arguments[0].to_integer(), arguments[1].to_integer()));
}

template <bool is_greatest>
Variable find_extremum(Arguments arguments, ScriptState& /*state*/) {
  const Variable& extremum = *std::ranges::max_element(arguments, [](const Variable& left, const Variable& right) {
    return std::is_lt(is_greatest ? compare_operands(left, right) : compare_operands(right, left));
  });
  return std::ranges::any_of(arguments, is_double) ? make_double(to_double(extremum)) : extremum;
}

// In (0, 1].
double draw_fraction(ScriptState& state) { return static_cast<double>((state.random.next() >> 11) + 1) * 0x1p-53; }

// The number of integers from arguments[0] to arguments[1].
int64_t get_range_size(Arguments arguments) {
  const __int128_t size = __int128_t{arguments[1].to_integer()} - arguments[0].to_integer() + 1;
  if (size < 1) throw ScriptError("empty range given to random");
  if (size > INT64_MAX) throw ScriptError("random range is too large");
  return static_cast<int64_t>(size);
}

// `fraction` is in [0, 1).
Variable scale_to_range(Arguments arguments, double fraction) {
  const int64_t size = get_range_size(arguments);
  return Variable::from_integer(arguments[0].to_integer() +
                                std::min(size - 1, static_cast<int64_t>(static_cast<double>(size) * fraction)));
}

double get_distribution_parameter(Arguments arguments, double min, double max) {
  const double parameter = to_double(arguments[2]);
  if (std::isnan(parameter) || parameter < min || parameter > max)
    throw ScriptError(fmt::format("the distribution's parameter {} must be from {} to {}", parameter, min, max));
  return parameter;
}

Variable draw_exponential(Arguments arguments, ScriptState& state) {
  const double parameter = get_distribution_parameter(arguments, 1e-9, 1e9);
  const double tail = std::exp(-parameter);
  return scale_to_range(arguments, -std::log(tail + (1 - tail) * draw_fraction(state)) / parameter);
}

// The range spans `parameter` standard deviations on each side of the mean.
Variable draw_gaussian(Arguments arguments, ScriptState& state) {
  const double parameter = get_distribution_parameter(arguments, 2, 1e9);
  for (;;) {
    const double radius = std::sqrt(-2 * std::log(draw_fraction(state)));
    const double deviation = radius * std::sin(2 * std::numbers::pi * draw_fraction(state));
    if (std::abs(deviation) < parameter) return scale_to_range(arguments, (deviation + parameter) / (2 * parameter));
  }
}

// Devroye's rejection method (Non-Uniform Random Variate Generation, page 551).
Variable draw_zipfian(Arguments arguments, ScriptState& state) {
  const double exponent = get_distribution_parameter(arguments, 1.001, 1000) - 1;
  const auto size = static_cast<double>(get_range_size(arguments));
  const double base = std::pow(2, exponent);
  for (;;) {
    const double rank = std::floor(std::pow(draw_fraction(state), -1 / exponent));
    const double ratio = std::pow(1 + 1 / rank, exponent);
    if (rank <= size && draw_fraction(state) * rank * (ratio - 1) / (base - 1) <= ratio / base)
      return Variable::from_integer(arguments[0].to_integer() + static_cast<int64_t>(rank - 1));
  }
}

uint64_t get_hash_seed(Arguments arguments, const ScriptState& state) {
  return (arguments.size() == 2 ? arguments[1] : state.get_variable(VariableNames::default_seed)).to_integer();
}

// MurmurHash64A of one word.
Variable hash_with_murmur2(Arguments arguments, ScriptState& state) {
  constexpr uint64_t multiplier = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t bits) { return bits ^ bits >> 47; };
  const uint64_t word = fold(static_cast<uint64_t>(arguments[0].to_integer()) * multiplier) * multiplier;
  const uint64_t hash = (get_hash_seed(arguments, state) ^ multiplier * 8 ^ word) * multiplier;
  return Variable::from_integer(static_cast<int64_t>(fold(fold(hash) * multiplier)));
}

Variable hash_with_fnv1a(Arguments arguments, ScriptState& state) {
  uint64_t hash = 0xcbf29ce484222325 ^ get_hash_seed(arguments, state);
  for (int shift = 0; shift < 64; shift += 8)
    hash = (hash ^ (arguments[0].to_integer() >> shift & 0xff)) * 0x100000001b3;
  return Variable::from_integer(static_cast<int64_t>(hash));
}

Variable raise_to_power(Arguments arguments, ScriptState& /*state*/) {
  return make_double(std::pow(to_double(arguments[0]), to_double(arguments[1])));
}

constexpr ScriptFunction script_functions[] = {
    {"+", 2, 2, apply_arithmetic<'+'>},
    {"-", 2, 2, apply_arithmetic<'-'>},
    {"*", 2, 2, apply_arithmetic<'*'>},
    {"/", 2, 2, apply_arithmetic<'/'>},
    {"%", 2, 2, apply_arithmetic<'%'>},
    {"mod", 2, 2, apply_arithmetic<'%'>},
    {"=", 2, 2, apply_comparison<std::is_eq>},
    {"<>", 2, 2, apply_comparison<std::is_neq>},
    {"!=", 2, 2, apply_comparison<std::is_neq>},
    {"<", 2, 2, apply_comparison<std::is_lt>},
    {"<=", 2, 2, apply_comparison<std::is_lteq>},
    {">", 2, 2, apply_comparison<std::is_gt>},
    {">=", 2, 2, apply_comparison<std::is_gteq>},
    {"&", 2, 2, apply_bitwise<std::bit_and<>>},
    {"|", 2, 2, apply_bitwise<std::bit_or<>>},
    {"#", 2, 2, apply_bitwise<std::bit_xor<>>},
    {"<<", 2, 2,
     [](Arguments arguments, ScriptState&) {
       return Variable::from_integer(arguments[0].to_integer() << (arguments[1].to_integer() & 63));
     }},
    {">>", 2, 2,
     [](Arguments arguments, ScriptState&) {
       return Variable::from_integer(arguments[0].to_integer() >> (arguments[1].to_integer() & 63));
     }},
    {"not", 1, 1, [](Arguments arguments, ScriptState&) { return make_boolean(!arguments[0].is_true()); }},
    {"abs", 1, 1,
     [](Arguments arguments, ScriptState& state) {
       return to_double(arguments[0]) < 0
                  ? apply_arithmetic<'-'>(std::array{Variable::from_integer(0), arguments[0]}, state)
                  : arguments[0];
     }},
    {"debug", 1, 1, [](Arguments arguments, ScriptState&) { return arguments[0]; }},
    {"double", 1, 1, [](Arguments arguments, ScriptState&) { return make_double(to_double(arguments[0])); }},
    {"int", 1, 1, [](Arguments arguments, ScriptState&) { return Variable::from_integer(arguments[0].to_integer()); }},
    {"exp", 1, 1, [](Arguments arguments, ScriptState&) { return make_double(std::exp(to_double(arguments[0]))); }},
    {"ln", 1, 1, [](Arguments arguments, ScriptState&) { return make_double(std::log(to_double(arguments[0]))); }},
    {"sqrt", 1, 1, [](Arguments arguments, ScriptState&) { return make_double(std::sqrt(to_double(arguments[0]))); }},
    {"pi", 0, 0, [](Arguments, ScriptState&) { return make_double(std::numbers::pi); }},
    {"pow", 2, 2, raise_to_power},
    {"power", 2, 2, raise_to_power},
    {"greatest", 1, SIZE_MAX, find_extremum<true>},
    {"least", 1, SIZE_MAX, find_extremum<false>},
    {"hash", 1, 2, hash_with_murmur2},
    {"hash_murmur2", 1, 2, hash_with_murmur2},
    {"hash_fnv1a", 1, 2, hash_with_fnv1a},
    {"random", 2, 2,
     [](Arguments arguments, ScriptState& state) {
       return Variable::from_integer(arguments[0].to_integer() +
                                     static_cast<int64_t>(state.random.below(get_range_size(arguments))));
     }},
    {"random_exponential", 3, 3, draw_exponential},
    {"random_gaussian", 3, 3, draw_gaussian},
    {"random_zipfian", 3, 3, draw_zipfian},
};

}  // namespace

const ScriptFunction& find_script_function(std::string_view name, size_t argument_count) {
  if (name == "permute") throw InputError("the function permute is not supported");
  const ScriptFunction& function = find_by_name(script_functions, "function", name);
  if (argument_count < function.min_argument_count || argument_count > function.max_argument_count)
    throw InputError("the function {} does not take {} arguments", name, argument_count);
  return function;
}

Variable convert_to_operand(const Variable& variable) {
  if (variable.value.is_null() || variable.type == sql::TypeId::boolean || is_double(variable)) return variable;
  if (is_integer(variable.type)) return Variable::from_integer(variable.value.get_integer());
  Variable parsed = Variable::parse(variable.format());
  if (parsed.type == sql::TypeId::unknown)
    throw ScriptError(fmt::format("the value '{}' is not a number", variable.format()));
  return parsed;
}

Variable Variable::parse(std::string_view text) {
  for (const sql::TypeId id : {sql::TypeId::int8, sql::TypeId::float8, sql::TypeId::boolean}) {
    try {
      return {sql::parse_value(text, id), id};
    } catch (const sql::SqlError&) {
      continue;
    }
  }
  return {sql::Value::from_bytes(text)};
}

std::string Variable::format() const {
  return value.is_null() || type == sql::TypeId::boolean ? sql::format_literal(value, type)
                                                         : sql::format_value(value, type);
}

bool Variable::is_true() const {
  const Variable operand = convert_to_operand(*this);
  return is_double(operand) && !value.is_null() ? operand.value.get_real() != 0 : operand.value.is_true();
}

int64_t Variable::to_integer() const {
  const Variable operand = convert_to_operand(*this);
  if (value.is_null() || operand.type == sql::TypeId::boolean)
    throw ScriptError(fmt::format("cannot convert {} to a number", format()));
  return sql::cast_value(operand.value, operand.type, sql::TypeId::int8, sql::CastContext::assignment).get_integer();
}

}  // namespace faultline::scenarios::pgbench
