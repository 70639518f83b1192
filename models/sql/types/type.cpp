#include <algorithm>
#include <array>

#include <faultline/models/sql/types/error.hpp>
#include <faultline/models/sql/types/type.hpp>

namespace faultline::sql {
namespace {

struct TypeNames {
  std::string_view internal;
  std::string_view standard;
};

// In the order of TypeId.
constexpr std::array<TypeNames, 17> type_names{{
    {"unknown", "unknown"},
    {"bool", "boolean"},
    {"int2", "smallint"},
    {"int4", "integer"},
    {"int8", "bigint"},
    {"numeric", "numeric"},
    {"float4", "real"},
    {"float8", "double precision"},
    {"text", "text"},
    {"varchar", "character varying"},
    {"bpchar", "character"},
    {"bytea", "bytea"},
    {"uuid", "uuid"},
    {"date", "date"},
    {"timestamp", "timestamp without time zone"},
    {"timestamptz", "timestamp with time zone"},
    {"interval", "interval"},
}};

int check_modifier(int modifier, int min, int max, std::string_view description) {
  if (modifier < min || modifier > max)
    throw SqlError(sqlstate::invalid_parameter_value, "{} {} must be between {} and {}", description, modifier, min,
                   max);
  return modifier;
}

}  // namespace

Type find_type(std::string_view name, std::span<const int> modifiers) {
  const auto* const found = std::ranges::find(type_names.begin() + 1, type_names.end(), name, &TypeNames::internal);
  if (found == type_names.end()) throw_unsupported(fmt::format("type \"{}\"", name));
  const auto id = static_cast<TypeId>(found - type_names.begin());
  if (modifiers.empty()) return id;
  if (id == TypeId::interval) throw_unsupported("an interval type with fields or a precision");
  if (modifiers.size() > (id == TypeId::numeric ? 2 : 1))
    throw SqlError(sqlstate::invalid_parameter_value, "invalid type modifier");
  if (id == TypeId::numeric) {
    const int scale = modifiers.size() == 2 ? check_modifier(modifiers[1], -1000, 1000, "NUMERIC scale") : 0;
    return {id, check_modifier(modifiers[0], 1, 1000, "NUMERIC precision"), static_cast<int16_t>(scale)};
  }
  if (id == TypeId::varchar || id == TypeId::bpchar) return {id, check_modifier(modifiers[0], 1, 10'485'760, "length")};
  if (id == TypeId::timestamp || id == TypeId::timestamptz)
    return {id, check_modifier(std::min(modifiers[0], 6), 0, 6, "TIMESTAMP precision")};
  throw SqlError(sqlstate::syntax_error, "type modifier is not allowed for type \"{}\"", name);
}

std::string_view get_internal_name(TypeId id) { return type_names[static_cast<size_t>(id)].internal; }

std::string format_type(Type type) {
  std::string name(type_names[static_cast<size_t>(type.id)].standard);
  if (type.precision < 0) return name;
  if (type.id == TypeId::numeric) return fmt::format("numeric({},{})", type.precision, type.scale);
  return name.insert(is_datetime(type.id) ? name.find(' ') : name.size(), fmt::format("({})", type.precision));
}

}  // namespace faultline::sql
