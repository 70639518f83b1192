#include <algorithm>
#include <charconv>

#include <boost/multiprecision/cpp_int.hpp>

#include <faultline/models/sql/types/numeric.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

using BigInteger =
    boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

constexpr int max_numeric_scale = 16'383;
constexpr int max_integer_digit_count = 131'072;
constexpr int max_small_digit_count = 18;
constexpr int sortable_exponent_bias = 500'000;

constexpr auto powers_of_ten = [] {
  std::array<int64_t, max_small_digit_count + 1> powers{1};
  for (size_t exponent = 1; exponent < powers.size(); ++exponent) powers[exponent] = powers[exponent - 1] * 10;
  return powers;
}();

[[noreturn]] void throw_numeric_overflow() {
  throw SqlError(sqlstate::numeric_value_out_of_range, "value overflows numeric format");
}

bool is_small(const Value& value) { return value.get_kind() != Value::Kind::big_numeric; }

// Returns the digits of the coefficient, without a sign.
std::string get_digits(const Value& value) {
  std::string digits = is_small(value) ? std::to_string(value.get_integer()) : std::string(value.get_bytes());
  if (digits[0] == '-') digits.erase(0, 1);
  return digits;
}

// `coefficient` is decimal text without leading zeros.
Value make_numeric(std::string_view coefficient, int scale) {
  int64_t small = 0;
  if (std::from_chars(coefficient.begin(), coefficient.end(), small).ec == std::errc())
    return Value::from_numeric(small, scale);
  if (std::ssize(coefficient) - (coefficient[0] == '-' ? 1 : 0) - scale > max_integer_digit_count)
    throw_numeric_overflow();
  return Value::from_bytes(coefficient, Value::Kind::big_numeric, scale);
}

Value make_numeric(const BigInteger& coefficient, int scale) { return make_numeric(coefficient.str(), scale); }

BigInteger get_power_of_ten(int exponent) { return pow(BigInteger(10), static_cast<unsigned>(exponent)); }

// Returns value * 10^scale, where `scale` is at least that of `value`.
BigInteger get_coefficient(const Value& value, int scale) {
  const BigInteger coefficient =
      is_small(value) ? BigInteger(value.get_integer()) : BigInteger(std::string(value.get_bytes()));
  return coefficient * get_power_of_ten(scale - value.get_scale());
}

// The same, or false if the result needs more than 64 bits.
bool get_small_coefficient(const Value& value, int scale, int64_t& coefficient) {
  const int shift = scale - value.get_scale();
  return is_small(value) && shift <= max_small_digit_count &&
         !__builtin_mul_overflow(value.get_integer(), powers_of_ten[shift], &coefficient);
}

// Two operands at their common scale. `left` and `right` are valid if `fits`.
struct AlignedOperands {
  AlignedOperands(const Value& left_value, const Value& right_value)
      : scale(std::max(left_value.get_scale(), right_value.get_scale())) {
    fits = get_small_coefficient(left_value, scale, left) && get_small_coefficient(right_value, scale, right);
  }

  int scale;
  int64_t left = 0;
  int64_t right = 0;
  bool fits = false;
};

BigInteger divide_and_round(const BigInteger& dividend, const BigInteger& divisor, Rounding rounding) {
  BigInteger quotient;
  BigInteger remainder;
  divide_qr(dividend, divisor, quotient, remainder);
  const int sign = remainder.sign() * divisor.sign();
  const bool rounds_away = (rounding == Rounding::half_away_from_zero && abs(remainder + remainder) >= abs(divisor)) ||
                           (rounding == Rounding::up && sign > 0) || (rounding == Rounding::down && sign < 0);
  return rounds_away ? quotient + BigInteger(sign) : quotient;
}

// PostgreSQL stores digits in base 10,000, and the scale of a quotient depends on the leading ones. Returns the
// exponent and the value of the leading digit.
std::pair<int, int> get_leading_base_10000_digit(const Value& value) {
  if (get_numeric_sign(value) == 0) return {0, 0};
  const std::string digits = get_digits(value);
  const int exponent = static_cast<int>(digits.size()) - 1 - value.get_scale();
  return {exponent >> 2, std::stoi((digits.substr(0, 4) + "000").substr(0, (exponent & 3) + 1))};
}

void check_numeric_divisor(const Value& divisor) {
  if (get_numeric_sign(divisor) == 0) throw SqlError(sqlstate::division_by_zero, "division by zero");
}

void complement_digits(std::string& digits) {
  for (char& digit : digits) digit = static_cast<char>('0' + '9' - digit);
}

}  // namespace

Value parse_numeric(std::string_view text) {
  std::string_view rest = trim_whitespace(text);
  const bool is_negative = rest.starts_with('-');
  if (is_negative || rest.starts_with('+')) rest.remove_prefix(1);
  std::string digits;
  bool has_digit = false;
  bool has_point = false;
  int64_t scale = 0;
  for (; !rest.empty() && (is_digit(rest[0]) || (rest[0] == '.' && !has_point)); rest.remove_prefix(1)) {
    if (rest[0] == '.') {
      has_point = true;
      continue;
    }
    has_digit = true;
    if (has_point) ++scale;
    if (rest[0] != '0' || !digits.empty()) digits += rest[0];
  }
  if (has_digit && rest.size() > 1 && (rest[0] == 'e' || rest[0] == 'E')) {
    int exponent = 0;
    const size_t start = rest[1] == '+' && !rest.substr(2).starts_with('-') ? 2 : 1;
    const auto [end, error] = std::from_chars(rest.begin() + start, rest.end(), exponent);
    if (error == std::errc::result_out_of_range) throw_numeric_overflow();
    if (error == std::errc()) rest = {end, rest.end()};
    scale -= exponent;
  }
  if (!has_digit || !rest.empty()) {
    const std::string word = to_lower_case(rest);
    if (!has_digit && (word == "nan" || word == "inf" || word == "infinity"))
      throw_unsupported(fmt::format("the numeric value \"{}\"", text));
    throw SqlError(sqlstate::invalid_text_representation, "invalid input syntax for type numeric: \"{}\"", text);
  }
  if (scale > max_numeric_scale || (!digits.empty() && std::ssize(digits) - scale > max_integer_digit_count))
    throw_numeric_overflow();
  const auto result_scale = static_cast<int>(std::max<int64_t>(scale, 0));
  if (digits.empty()) return Value::from_numeric(0, result_scale);
  digits.append(result_scale - scale, '0');
  if (is_negative) digits.insert(0, 1, '-');
  return make_numeric(std::string_view(digits), result_scale);
}

std::string format_numeric(const Value& value) {
  std::string text = get_digits(value);
  if (const auto scale = static_cast<size_t>(value.get_scale()); scale > 0) {
    if (text.size() <= scale) text.insert(0, scale + 1 - text.size(), '0');
    text.insert(text.size() - scale, 1, '.');
  }
  return get_numeric_sign(value) < 0 ? "-" + text : text;
}

int compare_numerics(const Value& left, const Value& right) {
  const AlignedOperands aligned(left, right);
  if (aligned.fits) return aligned.left < aligned.right ? -1 : aligned.left > aligned.right ? 1 : 0;
  return get_coefficient(left, aligned.scale).compare(get_coefficient(right, aligned.scale));
}

int get_numeric_sign(const Value& value) {
  if (!is_small(value)) return value.get_bytes().starts_with('-') ? -1 : 1;
  return value.get_integer() < 0 ? -1 : value.get_integer() > 0 ? 1 : 0;
}

Value add_numerics(const Value& left, const Value& right) {
  const AlignedOperands aligned(left, right);
  if (int64_t sum = 0; aligned.fits && !__builtin_add_overflow(aligned.left, aligned.right, &sum))
    return Value::from_numeric(sum, aligned.scale);
  return make_numeric(get_coefficient(left, aligned.scale) + get_coefficient(right, aligned.scale), aligned.scale);
}

Value subtract_numerics(const Value& left, const Value& right) {
  const AlignedOperands aligned(left, right);
  if (int64_t difference = 0; aligned.fits && !__builtin_sub_overflow(aligned.left, aligned.right, &difference))
    return Value::from_numeric(difference, aligned.scale);
  return make_numeric(get_coefficient(left, aligned.scale) - get_coefficient(right, aligned.scale), aligned.scale);
}

Value multiply_numerics(const Value& left, const Value& right) {
  const int scale = left.get_scale() + right.get_scale();
  int64_t small = 0;
  const Value product =
      is_small(left) && is_small(right) && !__builtin_mul_overflow(left.get_integer(), right.get_integer(), &small)
          ? Value::from_numeric(small, scale)
          : make_numeric(get_coefficient(left, left.get_scale()) * get_coefficient(right, right.get_scale()), scale);
  return round_numeric(product, std::min(scale, max_numeric_scale));
}

Value divide_numerics(const Value& left, const Value& right) {
  check_numeric_divisor(right);
  const auto [left_exponent, left_digit] = get_leading_base_10000_digit(left);
  const auto [right_exponent, right_digit] = get_leading_base_10000_digit(right);
  const int exponent = left_exponent - right_exponent - (left_digit <= right_digit ? 1 : 0);
  const int common_scale = std::max(left.get_scale(), right.get_scale());
  const int scale = std::min(std::max(16 - 4 * exponent, common_scale), 1000);
  return make_numeric(divide_and_round(get_coefficient(left, common_scale + scale),
                                       get_coefficient(right, common_scale), Rounding::half_away_from_zero),
                      scale);
}

Value get_numeric_remainder(const Value& left, const Value& right) {
  check_numeric_divisor(right);
  const int scale = std::max(left.get_scale(), right.get_scale());
  return make_numeric(get_coefficient(left, scale) % get_coefficient(right, scale), scale);
}

Value round_numeric(const Value& value, int scale, Rounding rounding) {
  scale = std::clamp(scale, -max_integer_digit_count - 1, max_numeric_scale);
  const int dropped_digit_count = value.get_scale() - scale;
  if (dropped_digit_count <= 0) {
    if (int64_t small = 0; get_small_coefficient(value, scale, small)) return Value::from_numeric(small, scale);
    return make_numeric(get_coefficient(value, scale), scale);
  }
  if (is_small(value) && scale >= 0 && dropped_digit_count <= max_small_digit_count &&
      rounding == Rounding::half_away_from_zero) {
    const int64_t divisor = powers_of_ten[dropped_digit_count];
    return Value::from_numeric(value.get_integer() / divisor + value.get_integer() % divisor * 2 / divisor, scale);
  }
  const BigInteger rounded =
      divide_and_round(get_coefficient(value, value.get_scale()), get_power_of_ten(dropped_digit_count), rounding);
  return make_numeric(rounded * get_power_of_ten(std::max(-scale, 0)), std::max(scale, 0));
}

Value apply_numeric_modifiers(const Value& value, Type type) {
  if (type.precision < 0) return round_numeric(value, value.get_scale());
  Value rounded = round_numeric(value, type.scale);
  if (get_numeric_sign(rounded) != 0 &&
      std::ssize(get_digits(rounded)) - rounded.get_scale() > type.precision - type.scale)
    throw SqlError(sqlstate::numeric_value_out_of_range, "numeric field overflow: {} does not fit {}",
                   format_numeric(value), format_type(type));
  return rounded;
}

// The format is a sign character, six digits of biased exponent, and the significant digits. A negative number has
// them complemented and ends with a character above all digits.
std::string encode_sortable_numeric(const Value& value) {
  const int sign = get_numeric_sign(value);
  if (sign == 0) return "=";
  std::string digits = get_digits(value);
  const int64_t exponent = std::ssize(digits) - value.get_scale();
  digits.erase(digits.find_last_not_of('0') + 1);
  digits.insert(0, std::to_string(exponent + sortable_exponent_bias));
  if (sign > 0) return ">" + digits;
  complement_digits(digits);
  return "<" + digits + "~";
}

Value decode_sortable_numeric(std::string_view encoded) {
  if (encoded == "=") return Value::from_numeric(0, 0);
  const bool is_negative = encoded.starts_with('<');
  std::string digits(encoded.substr(1, encoded.size() - (is_negative ? 2 : 1)));
  if (is_negative) complement_digits(digits);
  return parse_numeric(fmt::format("{}.{}e{}", is_negative ? "-" : "", digits.substr(6),
                                   std::stoi(digits.substr(0, 6)) - sortable_exponent_bias));
}

}  // namespace faultline::sql
