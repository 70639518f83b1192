#include <algorithm>

#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

// Returns the size of the multibyte character at the front of `text`, or 0 if it is invalid.
size_t measure_multibyte_character(std::string_view text) {
  const auto first = static_cast<uint8_t>(text[0]);
  const auto size = static_cast<size_t>(std::countl_one(first));
  if (size < 2 || size > 4 || size > text.size()) return 0;
  uint32_t code_point = first & (0x7f >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if (!is_continuation_byte(byte)) return 0;
    code_point = code_point << 6 | (byte & 0x3f);
  }
  const uint32_t min_code_point = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  const bool is_surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
  return code_point >= min_code_point && code_point <= 0x10ffff && !is_surrogate ? size : 0;
}

std::string flip_case(std::string_view text, char first, char last) {
  std::string result(text);
  for (char& byte : result)
    if (byte >= first && byte <= last) byte ^= 0x20;
  return result;
}

}  // namespace

void check_value_size(uint64_t size) {
  if (size > max_value_size) throw SqlError(sqlstate::program_limit_exceeded, "requested length too large");
}

void check_encoding(std::string_view text) {
  while (!text.empty()) {
    const auto first = static_cast<uint8_t>(text[0]);
    const size_t size = first > 0 && first < 0x80 ? 1 : measure_multibyte_character(text);
    if (size == 0)
      throw SqlError(sqlstate::character_not_in_repertoire, "invalid byte sequence for encoding \"UTF8\": {:#04x}",
                     first);
    text.remove_prefix(size);
  }
}

int64_t count_characters(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, is_continuation_byte);
}

std::string_view get_prefix(std::string_view text, int64_t character_count) {
  size_t size = 0;
  while (size < text.size() && (is_continuation_byte(text[size]) || character_count-- > 0)) ++size;
  return text.substr(0, size);
}

std::string_view trim_whitespace(std::string_view text) {
  constexpr std::string_view whitespace = " \t\n\r\f\v";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(whitespace)));
  return text.substr(0, text.find_last_not_of(whitespace) + 1);
}

std::string to_lower_case(std::string_view text) { return flip_case(text, 'A', 'Z'); }
std::string to_upper_case(std::string_view text) { return flip_case(text, 'a', 'z'); }

Value make_string(std::string_view text, Type type, bool truncates) {
  if (type.precision >= 0 && std::ssize(text) > type.precision) {
    const std::string_view prefix = get_prefix(text, type.precision);
    if (!truncates && trim_padding(text).size() > prefix.size())
      throw SqlError(sqlstate::string_data_right_truncation, "value too long for type {}", format_type(type));
    text = prefix;
  }
  if (type.id != TypeId::bpchar) return Value::from_bytes(text);
  std::string padded(text);
  padded.append(std::max<int64_t>(0, type.precision - count_characters(text)), ' ');
  return Value::from_bytes(padded, Value::Kind::padded_text);
}

bool matches_like_pattern(std::string_view text, std::string_view pattern) {
  // Only the last % needs backtracking, so the time is at most the product of the two sizes.
  bool has_wildcard = false;
  std::string_view retry_text;
  std::string_view retry_pattern;
  while (!text.empty()) {
    if (pattern.starts_with('%')) {
      pattern.remove_prefix(1);
      has_wildcard = true;
      retry_text = text;
      retry_pattern = pattern;
      continue;
    }
    if (pattern.starts_with('_')) {
      pattern.remove_prefix(1);
      text.remove_prefix(get_prefix(text, 1).size());
      continue;
    }
    const size_t escape_size = pattern.starts_with('\\') ? 1 : 0;
    if (escape_size == 1 && pattern.size() == 1)
      throw SqlError(sqlstate::invalid_escape_sequence, "LIKE pattern must not end with escape character");
    if (!pattern.empty() && pattern[escape_size] == text[0]) {
      pattern.remove_prefix(escape_size + 1);
      text.remove_prefix(1);
      continue;
    }
    if (!has_wildcard) return false;
    retry_text.remove_prefix(get_prefix(retry_text, 1).size());
    text = retry_text;
    pattern = retry_pattern;
  }
  return pattern.find_first_not_of('%') == std::string_view::npos;
}

}  // namespace faultline::sql
