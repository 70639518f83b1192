#include <bit>
#include <optional>
#include <stdexcept>

#include <fmt/ranges.h>

#include <faultline/models/placement/key_encoding.hpp>
#include <faultline/models/placement/yb_hash.hpp>

namespace faultline::placement {
namespace {

// A value starts with a tag below 0x80. A descending one has all its bits flipped, so its tag shows that too.
// An integer of n bytes has the tag zero_tag + n or, if negative, zero_tag - 1 - n.
constexpr int zero_tag = 0x18;
constexpr int real_tag = 0x30;
constexpr int text_tag = 0x40;
constexpr int null_tag = 0x70;
// Text ends with the byte 0; within it, 0 is written as 1 1 and 1 as 1 2.
constexpr char text_escape = 1;
constexpr uint64_t sign_bit = uint64_t{1} << 63;

void append_ascending(std::string& key, std::monostate) { key += char{null_tag}; }

void append_ascending(std::string& key, int64_t number) { key += EncodedInteger(number).get_bytes(); }

void append_ascending(std::string& key, double real) {
  const auto bits = std::bit_cast<uint64_t>(real + 0.0);  // The sum turns -0 into 0.
  key += char{real_tag};
  append_big_endian(key, (bits & sign_bit) != 0 ? ~bits : bits | sign_bit);
}

void append_ascending(std::string& key, const std::string& text) {
  key += char{text_tag};
  for (const char byte : text) {
    if (byte == 0 || byte == text_escape)
      key += {text_escape, static_cast<char>(byte + 1)};
    else
      key += byte;
  }
  key += '\0';
}

uint16_t compute_hash_code(std::span<const KeyValue> values) {
  std::string bytes;
  for (const auto& value : values) {
    if (const auto* number = std::get_if<int64_t>(&value)) append_big_endian(bytes, *number);
    if (const auto* real = std::get_if<double>(&value)) append_big_endian(bytes, *real + 0.0);
    if (const auto* text = std::get_if<std::string>(&value)) bytes += *text;
  }
  return yb_hash_code(bytes);
}

class ValueReader {
 public:
  explicit ValueReader(std::string_view& key) : key_(key), flip_(!key.empty() && (key[0] & 0x80) != 0 ? 0xff : 0) {}

  uint8_t byte() {
    if (key_.empty()) throw std::invalid_argument("an encoded key is cut short");
    const auto value = static_cast<uint8_t>(key_.front() ^ flip_);
    key_.remove_prefix(1);
    return value;
  }

  uint64_t bits(int width, uint64_t high_bits) {
    while (width-- > 0) high_bits = high_bits << 8 | byte();
    return high_bits;
  }

  // Returns nothing if `tag` is not that of an integer.
  std::optional<int64_t> integer(int tag) {
    if (tag >= zero_tag && tag <= zero_tag + 8) return static_cast<int64_t>(bits(tag - zero_tag, 0));
    if (tag < zero_tag && tag >= zero_tag - 9) return static_cast<int64_t>(bits(zero_tag - 1 - tag, UINT64_MAX));
    return std::nullopt;
  }

  std::string text() {
    std::string text;
    for (uint8_t next = byte(); next != 0; next = byte())
      text += static_cast<char>(next == text_escape ? byte() - 1 : next);
    return text;
  }

 private:
  std::string_view& key_;
  int flip_;
};

std::string format_key_value(std::monostate) { return "NULL"; }
std::string format_key_value(const std::string& text) { return "'" + text + "'"; }
std::string format_key_value(auto number) { return fmt::format("{}", number); }

}  // namespace

std::string encode_key(const KeySpec& spec, std::span<const KeyValue> values) {
  const size_t hashed = spec.count_hash_columns();
  if (values.size() < hashed || values.size() > spec.columns.size())
    throw std::invalid_argument(fmt::format("{} values do not fit the key {}", values.size(), to_string(spec)));
  std::string key;
  if (hashed > 0) append_big_endian(key, compute_hash_code(values.first(hashed)));
  for (size_t column = 0; column < values.size(); ++column)
    append_key_value(key, values[column], spec.columns[column].order);
  return key;
}

std::vector<KeyValue> decode_key(const KeySpec& spec, std::string_view key) {
  if (spec.is_hashed()) key.remove_prefix(std::min(key.size(), sizeof(uint16_t)));
  std::vector<KeyValue> values;
  values.reserve(spec.columns.size());
  while (!key.empty()) values.push_back(consume_key_value(key));
  return values;
}

void append_key_value(std::string& key, const KeyValue& value, KeyOrder order) {
  const size_t start = key.size();
  std::visit([&](const auto& held) { append_ascending(key, held); }, value);
  if (order == KeyOrder::descending)
    for (char& byte : std::span(key).subspan(start)) byte = static_cast<char>(~byte);
}

EncodedInteger::EncodedInteger(int64_t number) {
  const int width = (64 + 7 - std::countl_zero(static_cast<uint64_t>(number < 0 ? ~number : number))) / 8;
  bytes_[0] = static_cast<char>(number < 0 ? zero_tag - 1 - width : zero_tag + width);
  for (int index = width; index > 0; --index, number >>= 8) bytes_[index] = static_cast<char>(number);
  size_ = 1 + width;
}

[[gnu::flatten]] int64_t consume_integer(std::string_view& key) {
  ValueReader reader(key);
  if (const std::optional<int64_t> number = reader.integer(reader.byte())) return *number;
  throw std::invalid_argument("an encoded value is not an integer");
}

KeyValue consume_key_value(std::string_view& key) {
  ValueReader reader(key);
  const int tag = reader.byte();
  if (const std::optional<int64_t> number = reader.integer(tag)) return *number;
  if (tag == text_tag) return reader.text();
  if (tag == null_tag) return {};
  if (tag != real_tag) throw std::invalid_argument("an encoded key has an unknown tag");
  const uint64_t bits = reader.bits(8, 0);
  return std::bit_cast<double>((bits & sign_bit) != 0 ? bits ^ sign_bit : ~bits);
}

std::string encode_hash_code(uint16_t code) {
  std::string key;
  append_big_endian(key, code);
  return key;
}

uint16_t decode_hash_code(std::string_view key) {
  const auto byte = [&](size_t index) { return index < key.size() ? static_cast<uint8_t>(key[index]) : 0; };
  return static_cast<uint16_t>(byte(0) << 8 | byte(1));
}

std::string get_prefix_successor(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  if (!end.empty()) ++end.back();
  return end;
}

std::string describe_key(const KeySpec& spec, std::string_view key) {
  std::vector<std::string> values;
  for (const auto& value : decode_key(spec, key))
    values.push_back(std::visit([](const auto& held) { return format_key_value(held); }, value));
  std::string columns = fmt::format("({})", fmt::join(values, ", "));
  if (!spec.is_hashed()) return columns;
  return fmt::format("{:#06x}{}", decode_hash_code(key), values.empty() ? "" : " " + columns);
}

}  // namespace faultline::placement
