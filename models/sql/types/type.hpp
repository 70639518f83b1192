#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace faultline::sql {

// `unknown` is the type of NULL and of a quoted literal until the context gives it one. The numeric types are in the
// order of their implicit casts, and so are date, timestamp and timestamptz.
enum class TypeId : uint8_t {
  unknown,
  boolean,
  int2,
  int4,
  int8,
  numeric,
  float4,
  float8,
  text,
  varchar,
  bpchar,
  bytea,
  uuid,
  date,
  timestamp,
  timestamptz,
  interval,
};

// A type with its modifiers.
struct Type {
  constexpr Type(TypeId type_id = TypeId::unknown, int32_t type_precision = -1, int16_t type_scale = 0)
      : id(type_id), scale(type_scale), precision(type_precision) {}
  bool operator==(const Type&) const = default;

  TypeId id;
  int16_t scale;      // Of numeric(precision, scale).
  int32_t precision;  // Also the length of varchar(n) and char(n), and the p of timestamp(p); -1 if there is none.
};

constexpr bool is_integer(TypeId id) { return id >= TypeId::int2 && id <= TypeId::int8; }
constexpr bool is_float(TypeId id) { return id == TypeId::float4 || id == TypeId::float8; }
constexpr bool is_number(TypeId id) { return id >= TypeId::int2 && id <= TypeId::float8; }
constexpr bool is_string(TypeId id) { return id >= TypeId::text && id <= TypeId::bpchar; }
constexpr bool is_datetime(TypeId id) { return id >= TypeId::date && id <= TypeId::timestamptz; }

// Returns the type whose name in pg_type is `name`, such as "int4". Throws 0A000 for any other name, and 22023 or 42601
// for invalid `modifiers`.
Type find_type(std::string_view name, std::span<const int> modifiers = {});

// Returns the name in pg_type: "varchar".
std::string_view get_internal_name(TypeId id);
// Returns the name in messages: "character varying(10)".
std::string format_type(Type type);

}  // namespace faultline::sql
