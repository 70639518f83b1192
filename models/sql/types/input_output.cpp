// The text forms of values.
#include <charconv>

#include <faultline/models/sql/types/cast.hpp>
#include <faultline/models/sql/types/datetime.hpp>
#include <faultline/models/sql/types/interval.hpp>
#include <faultline/models/sql/types/numeric.hpp>
#include <faultline/models/sql/types/real.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

[[noreturn]] void throw_invalid_input(std::string_view text, TypeId id) {
  throw SqlError(sqlstate::invalid_text_representation, "invalid input syntax for type {}: \"{}\"", format_type(id),
                 text);
}

bool parse_boolean(std::string_view text) {
  const std::string word = to_lower_case(trim_whitespace(text));
  const auto abbreviates = [&](std::string_view full) { return !word.empty() && full.starts_with(word); };
  if (abbreviates("true") || abbreviates("yes") || word == "on" || word == "1") return true;
  if (abbreviates("false") || abbreviates("no") || word == "of" || word == "off" || word == "0") return false;
  throw_invalid_input(text, TypeId::boolean);
}

int64_t parse_integer(std::string_view text, TypeId id) {
  std::string_view digits = trim_whitespace(text);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error == std::errc::result_out_of_range) throw_out_of_range(id);
  check_integer_range(number, id);
  if (error != std::errc() || end != digits.end()) throw_invalid_input(text, id);
  return number;
}

// Moves one byte of `digit_count` digits in `base` from the front of `text` to `bytes`, or returns false.
bool consume_byte(std::string_view& text, size_t digit_count, int base, std::string& bytes) {
  if (text.size() < digit_count) return false;
  uint8_t byte = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.begin() + digit_count, byte, base);
  if (error != std::errc() || end != text.begin() + digit_count) return false;
  bytes += static_cast<char>(byte);
  text.remove_prefix(digit_count);
  return true;
}

std::string parse_bytea(std::string_view text) {
  std::string bytes;
  if (text.starts_with("\\x")) {
    for (std::string_view rest = trim_whitespace(text.substr(2)); !rest.empty(); rest = trim_whitespace(rest))
      if (!consume_byte(rest, 2, 16, bytes))
        throw SqlError(sqlstate::invalid_parameter_value, "invalid hexadecimal data: \"{}\"", rest.substr(0, 2));
    return bytes;
  }
  for (std::string_view rest = text; !rest.empty();) {
    const bool is_escape = rest.starts_with('\\');
    if (is_escape) rest.remove_prefix(1);
    if (!is_escape || rest.starts_with('\\')) {
      bytes += rest[0];
      rest.remove_prefix(1);
    } else if (!consume_byte(rest, 3, 8, bytes)) {
      throw_invalid_input(text, TypeId::bytea);
    }
  }
  return bytes;
}

std::string parse_uuid(std::string_view text) {
  std::string_view rest = text;
  if (rest.starts_with('{') && rest.ends_with('}')) rest = rest.substr(1, rest.size() - 2);
  std::string bytes;
  while (bytes.size() < 16 && consume_byte(rest, 2, 16, bytes))
    if (bytes.size() % 2 == 0 && bytes.size() < 16 && rest.starts_with('-')) rest.remove_prefix(1);
  if (bytes.size() < 16 || !rest.empty()) throw_invalid_input(text, TypeId::uuid);
  return bytes;
}

std::string format_hexadecimal(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) text += {digits[byte >> 4 & 15], digits[byte & 15]};
  return text;
}

}  // namespace

Value parse_value(std::string_view text, Type type) {
  if (is_integer(type.id)) return Value::from_integer(parse_integer(text, type.id));
  if (is_float(type.id)) return Value::from_real(parse_real(text, type.id));
  if (is_datetime(type.id)) return Value::from_integer(round_timestamp(parse_datetime(text, type.id), type.precision));
  if (type.id == TypeId::boolean) return Value::from_bool(parse_boolean(text));
  if (type.id == TypeId::numeric) return apply_numeric_modifiers(parse_numeric(text), type);
  if (type.id == TypeId::bytea) return Value::from_bytes(parse_bytea(text));
  if (type.id == TypeId::uuid) return Value::from_bytes(parse_uuid(text));
  if (type.id == TypeId::interval) return Value::from_interval(parse_interval(text));
  check_encoding(text);
  return make_string(text, type, false);
}

std::string format_value(const Value& value, Type type) {
  if (is_integer(type.id)) return std::to_string(value.get_integer());
  if (is_float(type.id)) return format_real(value.get_real(), type.id);
  if (is_datetime(type.id)) return format_datetime(value.get_integer(), type.id);
  if (type.id == TypeId::boolean) return value.is_true() ? "t" : "f";
  if (type.id == TypeId::numeric) return format_numeric(value);
  if (type.id == TypeId::bytea) return "\\x" + format_hexadecimal(value.get_bytes());
  if (type.id == TypeId::interval) return format_interval(value.get_interval());
  if (type.id != TypeId::uuid) return std::string(value.get_bytes());
  std::string digits = format_hexadecimal(value.get_bytes());
  for (const size_t index : {20, 16, 12, 8}) digits.insert(index, 1, '-');
  return digits;
}

std::string format_literal(const Value& value, Type type) {
  if (value.is_null()) return "NULL";
  if (type.id == TypeId::boolean) return value.is_true() ? "true" : "false";
  std::string text = format_value(value, type);
  if (is_number(type.id) && is_digit(text.back())) return text;
  std::string quoted = "'";
  for (const char character : text) quoted.append(character == '\'' ? 2 : 1, character);
  return quoted + "'";
}

}  // namespace faultline::sql
