#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <faultline/models/placement/key_spec.hpp>

// Keys as byte strings that compare as their rows do: two bytes of hash code if the key is hashed, then each column.
// No column's bytes are a prefix of another value's, so leading columns encode to a prefix of just their rows' keys.
// Integers take only the bytes they need, which keeps most keys within std::string's inline buffer.
namespace faultline::placement {

// NULL, bigint, double precision or text. A column should hold one type. NULL sorts last, as in PostgreSQL.
using KeyValue = std::variant<std::monostate, int64_t, double, std::string>;

// Encodes a key, or a key prefix if `values` has fewer elements than `spec`. `values` must include all hash columns.
std::string encode_key(const KeySpec& spec, std::span<const KeyValue> values);
inline std::string encode_key(const KeySpec& spec, std::initializer_list<KeyValue> values) {
  return encode_key(spec, std::span(values));
}

// The inverse of encode_key. Throws std::invalid_argument if `key` is malformed.
std::vector<KeyValue> decode_key(const KeySpec& spec, std::string_view key);

// These encode or decode one column, for keys with additional components such as a table id.
void append_key_value(std::string& key, const KeyValue& value, KeyOrder order = KeyOrder::ascending);
KeyValue consume_key_value(std::string_view& key);

// The same for an integer column, without a KeyValue or a string. EncodedInteger is in ascending order.
class EncodedInteger {
 public:
  explicit EncodedInteger(int64_t number);
  std::string_view get_bytes() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 1 + sizeof(int64_t)> bytes_{};
  size_t size_;
};
// Throws std::invalid_argument unless `key` starts with an integer.
int64_t consume_integer(std::string_view& key);

// Returns the lowest key with hash code `code`; decode_hash_code returns the code of a hashed key or tablet boundary.
std::string encode_hash_code(uint16_t code);
uint16_t decode_hash_code(std::string_view key);

// Returns the lowest key greater than all keys that start with `prefix`, or "" if there is none.
std::string get_prefix_successor(std::string_view prefix);

// Formats a key, prefix or tablet boundary: "0x27c2 ('ACC0004242', 17)".
std::string describe_key(const KeySpec& spec, std::string_view key);

}  // namespace faultline::placement
