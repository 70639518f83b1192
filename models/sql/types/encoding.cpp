#include <cmath>
#include <limits>

#include <faultline/models/placement/key_encoding.hpp>
#include <faultline/models/placement/yb_hash.hpp>
#include <faultline/models/sql/types/encoding.hpp>
#include <faultline/models/sql/types/interval.hpp>
#include <faultline/models/sql/types/numeric.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

double canonicalize_real(double real) {
  return std::isnan(real) ? std::numeric_limits<double>::quiet_NaN() : real + 0.0;
}

// Returns the bytes that order a value which is neither NULL, an integer nor a float.
std::string get_sortable_bytes(const Value& value) {
  if (value.get_kind() == Value::Kind::bytes) return std::string(value.get_bytes());
  if (value.get_kind() == Value::Kind::padded_text) return std::string(trim_padding(value.get_bytes()));
  if (value.get_kind() != Value::Kind::interval) return encode_sortable_numeric(value);
  const auto [days, microseconds] = get_interval_length(value.get_interval());
  std::string bytes;
  placement::append_key_value(bytes, days);
  placement::append_key_value(bytes, microseconds);
  return bytes;
}

Value decode_sortable_interval(std::string_view bytes) {
  const int64_t days = std::get<int64_t>(placement::consume_key_value(bytes));
  return Value::from_interval({std::get<int64_t>(placement::consume_key_value(bytes)), static_cast<int32_t>(days % 30),
                               static_cast<int32_t>(days / 30)});
}

// Zigzag encoding in groups of seven bits.
void append_varint(std::string& row, int64_t number) {
  uint64_t bits = static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
  for (; bits >= 0x80; bits >>= 7) row += static_cast<char>(bits | 0x80);
  row += static_cast<char>(bits);
}

int64_t consume_varint(std::string_view& row) {
  uint64_t bits = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(row.front());
    row.remove_prefix(1);
    bits |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return static_cast<int64_t>(bits >> 1 ^ -(bits & 1));
  }
}

bool has_scale(Value::Kind kind) { return kind == Value::Kind::numeric || kind == Value::Kind::big_numeric; }

// A stored value is its kind, a scale if it is numeric, and then a number or a size and that many bytes.
struct StoredValue {
  explicit StoredValue(std::string_view& row) : kind(static_cast<Value::Kind>(row.front())) {
    row.remove_prefix(1);
    if (kind == Value::Kind::null) return;
    if (has_scale(kind)) scale = static_cast<int>(consume_varint(row));
    number = consume_varint(row);
    if (kind < Value::Kind::big_numeric) return;
    bytes = row.substr(0, number);
    row.remove_prefix(bytes.size());
  }

  Value::Kind kind;
  int scale = 0;
  int64_t number = 0;
  std::string_view bytes;
};

}  // namespace

void append_key(std::string& key, const Value& value, bool descending) {
  const auto order = descending ? placement::KeyOrder::descending : placement::KeyOrder::ascending;
  switch (value.get_kind()) {
    case Value::Kind::null:
      return placement::append_key_value(key, {}, order);
    case Value::Kind::integer:
      return placement::append_key_value(key, value.get_integer(), order);
    case Value::Kind::real:
      return placement::append_key_value(key, canonicalize_real(value.get_real()), order);
    default:
      return placement::append_key_value(key, get_sortable_bytes(value), order);
  }
}

Value consume_key(std::string_view& key, Type type) {
  const placement::KeyValue decoded = placement::consume_key_value(key);
  if (const auto* integer = std::get_if<int64_t>(&decoded)) return Value::from_integer(*integer);
  if (const auto* real = std::get_if<double>(&decoded)) return Value::from_real(*real);
  const auto* bytes = std::get_if<std::string>(&decoded);
  if (bytes == nullptr) return {};
  if (type.id == TypeId::numeric) return apply_numeric_modifiers(decode_sortable_numeric(*bytes), type);
  if (type.id == TypeId::interval) return decode_sortable_interval(*bytes);
  return type.id == TypeId::bpchar ? make_string(*bytes, type, true) : Value::from_bytes(*bytes);
}

void append_hash_input(std::string& bytes, const Value& value, TypeId type) {
  if (value.is_null()) return;
  if (type == TypeId::float4) {
    placement::append_big_endian(bytes, static_cast<float>(canonicalize_real(value.get_real())));
  } else if (type == TypeId::float8) {
    placement::append_big_endian(bytes, canonicalize_real(value.get_real()));
  } else if (value.get_kind() == Value::Kind::integer) {
    const size_t width = type == TypeId::boolean                        ? 1
                         : type == TypeId::int2                         ? 2
                         : type == TypeId::int4 || type == TypeId::date ? 4
                                                                        : 8;
    placement::append_big_endian(bytes, value.get_integer(), width);
  } else {
    bytes += get_sortable_bytes(value);
  }
}

void append_value(std::string& row, const Value& value) {
  row += static_cast<char>(value.get_kind());
  if (value.is_null()) return;
  if (has_scale(value.get_kind())) append_varint(row, value.get_scale());
  if (value.get_kind() == Value::Kind::real) return append_varint(row, std::bit_cast<int64_t>(value.get_real()));
  if (value.get_kind() < Value::Kind::big_numeric) return append_varint(row, value.get_integer());
  append_varint(row, std::ssize(value.get_bytes()));
  row += value.get_bytes();
}

Value consume_value(std::string_view& row) {
  const StoredValue stored(row);
  switch (stored.kind) {
    case Value::Kind::null:
      return {};
    case Value::Kind::integer:
      return Value::from_integer(stored.number);
    case Value::Kind::real:
      return Value::from_real(std::bit_cast<double>(stored.number));
    case Value::Kind::numeric:
      return Value::from_numeric(stored.number, stored.scale);
    default:
      return Value::from_bytes(stored.bytes, stored.kind, stored.scale);
  }
}

void skip_value(std::string_view& row) { [[maybe_unused]] const StoredValue stored(row); }

}  // namespace faultline::sql
