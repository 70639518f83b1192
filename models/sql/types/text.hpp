#pragma once

#include <faultline/models/sql/types/value.hpp>

// UTF-8 strings with the C collation.
namespace faultline::sql {

// PostgreSQL's limit on the size of one value, in bytes.
inline constexpr size_t max_value_size = (size_t{1} << 30) - 5;
// Throws 54000 if `size` exceeds max_value_size.
void check_value_size(uint64_t size);

// Throws 22021 if `text` is not valid UTF-8 or contains a zero byte.
void check_encoding(std::string_view text);

constexpr bool is_continuation_byte(char byte) { return (byte & 0xc0) == 0x80; }
constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
int64_t count_characters(std::string_view text);
// Returns the first `character_count` characters of `text`: none if it is negative, and all if it has fewer.
std::string_view get_prefix(std::string_view text, int64_t character_count);

std::string_view trim_whitespace(std::string_view text);
constexpr std::string_view trim_padding(std::string_view text) {
  return text.substr(0, text.find_last_not_of(' ') + 1);
}
// These change ASCII letters only.
std::string to_lower_case(std::string_view text);
std::string to_upper_case(std::string_view text);

// Returns `text` as a value of the string type `type`. Throws 22001 if it is too long, unless `truncates`.
Value make_string(std::string_view text, Type type, bool truncates);

// The LIKE operator, with the escape character `\`.
bool matches_like_pattern(std::string_view text, std::string_view pattern);

}  // namespace faultline::sql
