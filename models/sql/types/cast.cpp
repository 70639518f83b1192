#include <algorithm>
#include <cmath>

#include <faultline/models/sql/types/cast.hpp>
#include <faultline/models/sql/types/datetime.hpp>
#include <faultline/models/sql/types/numeric.hpp>
#include <faultline/models/sql/types/real.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

bool have_same_category(TypeId first, TypeId second) {
  return first == second || (is_number(first) && is_number(second)) || (is_string(first) && is_string(second)) ||
         (is_datetime(first) && is_datetime(second));
}

int64_t cast_to_integer(const Value& value, TypeId source, TypeId target) {
  if (is_float(source)) {
    const double rounded = std::rint(value.get_real());
    if (std::isnan(rounded) || rounded < -0x1p63 || rounded >= 0x1p63) throw_out_of_range(target);
    return check_integer_range(static_cast<int64_t>(rounded), target);
  }
  if (source != TypeId::numeric) return check_integer_range(value.get_integer(), target);
  const Value rounded = round_numeric(value, 0);
  if (rounded.get_kind() == Value::Kind::big_numeric) throw_out_of_range(target);
  return check_integer_range(rounded.get_integer(), target);
}

double cast_to_real(const Value& value, TypeId source, TypeId target) {
  if (source == TypeId::numeric) return parse_real(format_numeric(value), target);
  if (is_float(source))
    return check_real_result(value.get_real(), target, std::isinf(value.get_real()), value.get_real() == 0);
  if (target == TypeId::float4) return static_cast<float>(value.get_integer());
  return static_cast<double>(value.get_integer());
}

Value cast_to_numeric(const Value& value, TypeId source, Type target) {
  if (!is_float(source)) return apply_numeric_modifiers(value, target);
  return parse_value(fmt::format("{:.{}g}", value.get_real(), source == TypeId::float4 ? 6 : 15), target);
}

Value cast_to_string(const Value& value, TypeId source, Type target, bool truncates) {
  if (source == TypeId::boolean) return make_string(value.is_true() ? "true" : "false", target, truncates);
  if (source == TypeId::bpchar && target.id != TypeId::bpchar)
    return make_string(trim_padding(value.get_bytes()), target, truncates);
  if (is_string(source) || source == TypeId::unknown) return make_string(value.get_bytes(), target, truncates);
  return make_string(format_value(value, source), target, truncates);
}

int64_t cast_to_datetime(int64_t datetime, TypeId source, Type target) {
  if (source == TypeId::date) return target.id == TypeId::date ? datetime : convert_date_to_timestamp(datetime);
  return target.id == TypeId::date ? convert_timestamp_to_date(datetime) : round_timestamp(datetime, target.precision);
}

}  // namespace

bool can_cast(TypeId source, TypeId target, CastContext context) {
  if (source == TypeId::unknown) return true;
  if (have_same_category(source, target))
    return source <= target || is_string(source) || context != CastContext::implicit;
  if (is_string(target)) return context != CastContext::implicit;
  const bool is_boolean_cast = std::min(source, target) == TypeId::boolean && std::max(source, target) == TypeId::int4;
  return context == CastContext::explicit_cast && (is_string(source) || is_boolean_cast);
}

Value cast_value(const Value& value, TypeId source, Type target, CastContext context) {
  if (value.is_null() || (source == target.id && target.precision < 0)) return value;
  if (is_string(target.id)) return cast_to_string(value, source, target, context == CastContext::explicit_cast);
  if (is_string(source) || source == TypeId::unknown) return parse_value(value.get_bytes(), target);
  if (is_integer(target.id)) return Value::from_integer(cast_to_integer(value, source, target.id));
  if (is_float(target.id)) return Value::from_real(cast_to_real(value, source, target.id));
  if (target.id == TypeId::numeric) return cast_to_numeric(value, source, target);
  if (target.id == TypeId::boolean) return Value::from_bool(value.is_true());
  return Value::from_integer(cast_to_datetime(value.get_integer(), source, target));
}

std::optional<TypeId> find_common_type(TypeId first, TypeId second) {
  if (first == TypeId::unknown || second == TypeId::unknown) return std::max(first, second);
  if (!have_same_category(first, second)) return std::nullopt;
  return is_string(first) ? first : std::max(first, second);
}

int64_t check_integer_range(int64_t number, TypeId id) {
  if ((id == TypeId::int4 && !std::in_range<int32_t>(number)) ||
      (id == TypeId::int2 && !std::in_range<int16_t>(number)))
    throw_out_of_range(id);
  return number;
}

void throw_out_of_range(TypeId id) {
  throw SqlError(sqlstate::numeric_value_out_of_range, "{} out of range", format_type(id));
}

}  // namespace faultline::sql
