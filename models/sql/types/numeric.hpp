#pragma once

#include <optional>

#include <faultline/models/sql/types/value.hpp>

// Exact decimal arithmetic with PostgreSQL's result scales. Arguments are numeric values other than NULL. An integer
// value also serves, with scale 0.
namespace faultline::sql {

// Throws 0A000 for NaN and Infinity.
Value parse_numeric(std::string_view text);
std::string format_numeric(const Value& value);

int compare_numerics(const Value& left, const Value& right);
int get_numeric_sign(const Value& value);
Value add_numerics(const Value& left, const Value& right);
Value subtract_numerics(const Value& left, const Value& right);
Value multiply_numerics(const Value& left, const Value& right);
Value divide_numerics(const Value& left, const Value& right);
Value get_numeric_remainder(const Value& left, const Value& right);

enum class Rounding : uint8_t { half_away_from_zero, toward_zero, down, up };
// Rounds to `scale` fractional digits, or to a power of ten if `scale` is negative.
Value round_numeric(const Value& value, int scale, Rounding rounding = Rounding::half_away_from_zero);
// Rounds to the scale of `type`, and throws 22003 if the result exceeds its precision.
Value apply_numeric_modifiers(const Value& value, Type type);

// A string that sorts as `value` does, and its inverse, which has the least possible scale.
std::string encode_sortable_numeric(const Value& value);
Value decode_sortable_numeric(std::string_view encoded);

}  // namespace faultline::sql
