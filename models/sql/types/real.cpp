#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include <faultline/models/sql/types/real.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

// True if the decimal number `text`, of the form d.ddde+dd, is exactly halfway between `value` and `neighbor`.
bool is_midpoint(std::string text, long double value, long double neighbor) {
  if (!text.contains('.')) text.insert(1, ".");
  const size_t exponent_index = text.find('e');
  text.insert(exponent_index, 42 - exponent_index, '0');
  return text == fmt::format("{:.40e}", (value + neighbor) / 2);
}

template <class Real>
std::string format_shortest(Real value, int max_fixed_exponent) {
  std::array<char, 32> buffer{};
  std::string text(buffer.data(),
                   std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr);
  const int exponent = std::stoi(text.substr(text.find('e') + 1));
  if (exponent >= -4 && exponent <= max_fixed_exponent) return fmt::format("{}", value);
  // PostgreSQL avoids a text that identifies the value only through the rule of rounding ties to even.
  const auto is_ambiguous = [&] {
    Real parsed = 0;
    std::from_chars(text.data(), text.data() + text.size(), parsed);
    return parsed != value || is_midpoint(text, value, std::nextafter(value, Real{0})) ||
           is_midpoint(text, value, std::nextafter(value, std::numeric_limits<Real>::infinity()));
  };
  for (int precision = std::max(1, static_cast<int>(text.find('e')) - 1); exponent > 0 && is_ambiguous(); ++precision)
    text = fmt::format("{:.{}e}", value, precision);
  return text;
}

}  // namespace

double parse_real(std::string_view text, TypeId id) {
  const std::string trimmed(trim_whitespace(text));
  char* end = nullptr;
  errno = 0;
  const double value = id == TypeId::float4 ? std::strtof(trimmed.c_str(), &end) : std::strtod(trimmed.c_str(), &end);
  if (errno == ERANGE && (value == 0 || std::isinf(value)))
    throw SqlError(sqlstate::numeric_value_out_of_range, "\"{}\" is out of range for type {}", text, format_type(id));
  if (trimmed.empty() || end != trimmed.data() + trimmed.size())
    throw SqlError(sqlstate::invalid_text_representation, "invalid input syntax for type {}: \"{}\"", format_type(id),
                   text);
  return value;
}

std::string format_real(double value, TypeId id) {
  if (std::isnan(value)) return "NaN";
  if (std::signbit(value)) return "-" + format_real(-value, id);
  if (std::isinf(value)) return "Infinity";
  return id == TypeId::float4 ? format_shortest(static_cast<float>(value), 5) : format_shortest(value, 14);
}

double check_real_result(double result, TypeId id, bool may_be_infinite, bool may_be_zero) {
  if (id == TypeId::float4) result = static_cast<float>(result);
  if (std::isinf(result) && !may_be_infinite)
    throw SqlError(sqlstate::numeric_value_out_of_range, "value out of range: overflow");
  if (result == 0 && !may_be_zero)
    throw SqlError(sqlstate::numeric_value_out_of_range, "value out of range: underflow");
  return result;
}

}  // namespace faultline::sql
