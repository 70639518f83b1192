#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <faultline/kernel/pool.hpp>
#include <faultline/models/sql/types/error.hpp>
#include <faultline/models/sql/types/type.hpp>

namespace faultline::sql {

struct Interval {
  int64_t microseconds = 0;
  int32_t days = 0;
  int32_t months = 0;
};

// One SQL value in 16 bytes; copies share their strings. A value knows its representation, but not its SQL type.
class Value {
 public:
  enum class Kind : uint8_t {
    null,
    integer,      // Booleans, integers, dates in days and timestamps in microseconds, both since 2000-01-01 UTC.
    real,         // float4 and float8.
    numeric,      // get_integer() / 10^get_scale().
    big_numeric,  // The same for a coefficient beyond 64 bits, whose decimal text is get_bytes().
    bytes,        // text, varchar, bytea, uuid and unknown.
    padded_text,  // char(n), whose trailing spaces are ignored in comparisons.
    interval,
  };

  Value() = default;  // NULL.
  static Value from_bool(bool value) { return {Kind::integer, value ? 1 : 0, 0}; }
  static Value from_integer(int64_t value) { return {Kind::integer, value, 0}; }
  static Value from_real(double value) { return {Kind::real, std::bit_cast<int64_t>(value), 0}; }
  static Value from_numeric(int64_t coefficient, int scale) { return {Kind::numeric, coefficient, scale}; }
  static Value from_bytes(std::string_view bytes, Kind kind = Kind::bytes, int scale = 0);
  static Value from_interval(Interval interval);

  Value(const Value& other) : payload_(other.payload_), scale_(other.scale_), kind_(other.kind_) {
    if (has_buffer()) ++get_buffer()->reference_count;
  }
  Value(Value&& other) noexcept
      : payload_(other.payload_), scale_(other.scale_), kind_(std::exchange(other.kind_, Kind::null)) {}
  Value& operator=(Value other) noexcept {
    std::swap(payload_, other.payload_);
    std::swap(scale_, other.scale_);
    std::swap(kind_, other.kind_);
    return *this;
  }
  ~Value() {
    if (has_buffer()) release_buffer();
  }

  Kind get_kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  // For a boolean or NULL.
  bool is_true() const { return kind_ == Kind::integer && payload_ != 0; }
  bool is_false() const { return kind_ == Kind::integer && payload_ == 0; }

  // Each of these requires the matching kind.
  int64_t get_integer() const { return payload_; }
  double get_real() const { return std::bit_cast<double>(payload_); }
  int get_scale() const { return scale_; }
  std::string_view get_bytes() const { return {reinterpret_cast<const char*>(get_buffer() + 1), get_buffer()->size}; }
  Interval get_interval() const;

 private:
  struct Buffer {  // The bytes follow it.
    uint32_t reference_count;
    uint32_t size;
  };

  Value(Kind kind, int64_t payload, int scale) : payload_(payload), scale_(scale), kind_(kind) {}
  bool has_buffer() const { return kind_ >= Kind::big_numeric; }
  Buffer* get_buffer() const { return std::bit_cast<Buffer*>(payload_); }
  void release_buffer();

  int64_t payload_ = 0;
  int32_t scale_ = 0;
  Kind kind_ = Kind::null;
};

using Tuple = PoolVector<Value>;

// Returns a negative number, 0 or a positive number, in the order of ORDER BY with the C collation: NULL equals NULL
// and is greatest. Both values must have one representation, as two integer types or text and varchar do.
int compare_values(const Value& left, const Value& right);
// Sorts by compare_values.
void sort_values(Tuple& values);

// The input function of `type`, with its modifiers applied as in an assignment. Throws an error of class 22.
Value parse_value(std::string_view text, Type type);
// The output function of `type`. `value` must not be NULL.
std::string format_value(const Value& value, Type type);
// Formats `value` for a plan or a message: NULL, 17, 'it''s'.
std::string format_literal(const Value& value, Type type);

}  // namespace faultline::sql
