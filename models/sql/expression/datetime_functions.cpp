#include <cmath>

#include <faultline/models/sql/expression/function.hpp>
#include <faultline/models/sql/types/datetime.hpp>
#include <faultline/models/sql/types/interval.hpp>
#include <faultline/models/sql/types/numeric.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

// Monday is 0. 2000-01-01 was a Saturday.
int64_t get_weekday(int64_t date) { return date + 5 - divide_rounding_down(date + 5, 7) * 7; }

Value add_days(int64_t date, int64_t days) {
  return Value::from_integer(is_infinite(date) ? date : check_date_range(date + days));
}

Value shift_timestamp(int64_t timestamp, Interval interval) {
  return Value::from_integer(add_interval_to_timestamp(timestamp, interval));
}

[[noreturn]] void throw_unsupported_unit(std::string_view unit, TypeId id) {
  throw_unsupported(fmt::format("the unit \"{}\" for the type {}", unit, format_type(id)));
}

Value truncate_timestamp(const Call& call) {
  const int64_t timestamp = call.get_integer(1);
  if (is_infinite(timestamp)) return call[1];
  const std::string_view unit = find_time_unit(to_lower_case(call.get_text(0)));
  for (const auto& [name, length] :
       std::initializer_list<std::pair<std::string_view, int64_t>>{{"microsecond", 1},
                                                                   {"millisecond", 1000},
                                                                   {"second", microseconds_per_second},
                                                                   {"minute", microseconds_per_minute},
                                                                   {"hour", microseconds_per_hour},
                                                                   {"day", microseconds_per_day}})
    if (unit == name) return Value::from_integer(divide_rounding_down(timestamp, length) * length);
  const int64_t date = convert_timestamp_to_date(timestamp);
  if (unit == "week") return Value::from_integer(convert_date_to_timestamp(date - get_weekday(date)));
  const int month_count = unit == "month" ? 1 : unit == "quarter" ? 3 : unit == "year" ? 12 : 0;
  if (month_count == 0) throw_unsupported_unit(call.get_text(0), call.result_type);
  const CivilDate civil = to_civil_date(date);
  return Value::from_integer(
      convert_date_to_timestamp(from_civil_date({civil.year, civil.month - (civil.month - 1) % month_count, 1})));
}

// Returns the field in lower case, under the singular name of its unit if it is one.
std::string normalize_field(std::string_view field) {
  std::string name = to_lower_case(field);
  const std::string_view unit = find_time_unit(name);
  return unit.empty() ? name : std::string(unit);
}

std::optional<Value> extract_time_field(std::string_view field, int64_t time) {
  if (field == "hour") return Value::from_numeric(time / microseconds_per_hour, 0);
  if (field == "minute") return Value::from_numeric(time / microseconds_per_minute % 60, 0);
  const int scale = field == "second" ? 6 : field == "millisecond" ? 3 : field == "microsecond" ? 0 : -1;
  if (scale < 0) return std::nullopt;
  return Value::from_numeric(time % microseconds_per_minute, scale);
}

Value extract_date_field(std::string_view field, int64_t date, TypeId id) {
  if (is_infinite(date)) throw_unsupported("extracting a field of an infinite date or timestamp");
  const CivilDate civil = to_civil_date(date);
  const int64_t thursday = date - get_weekday(date) + 3;
  const int64_t iso_week = (thursday - from_civil_date({to_civil_date(thursday).year, 1, 1})) / 7 + 1;
  for (const auto& [name, number] : std::initializer_list<std::pair<std::string_view, int64_t>>{
           {"year", civil.year > 0 ? civil.year : civil.year - 1},
           {"quarter", (civil.month + 2) / 3},
           {"month", civil.month},
           {"week", iso_week},
           {"day", civil.day},
           {"dow", (get_weekday(date) + 1) % 7},
           {"isodow", get_weekday(date) + 1},
           {"doy", date - from_civil_date({civil.year, 1, 1}) + 1},
           {"epoch", (date - unix_epoch_date) * 86'400}})
    if (field == name) return Value::from_numeric(number, 0);
  throw_unsupported_unit(field, id);
}

Value extract_from_timestamp(const Call& call) {
  const std::string field = normalize_field(call.get_text(0));
  const int64_t timestamp = call.get_integer(1);
  const int64_t date = convert_timestamp_to_date(timestamp);
  if (!is_infinite(timestamp)) {
    if (field == "epoch")
      return add_numerics(Value::from_numeric(timestamp, 6), Value::from_numeric(-unix_epoch_date * 86'400, 0));
    if (auto value = extract_time_field(field, timestamp - date * microseconds_per_day)) return *value;
  }
  return extract_date_field(field, date, TypeId::timestamp);
}

Value extract_from_interval(const Call& call) {
  const std::string field = normalize_field(call.get_text(0));
  const Interval interval = call.get_interval(1);
  if (auto value = extract_time_field(field, interval.microseconds)) return *value;
  if (field == "day") return Value::from_numeric(interval.days, 0);
  if (field == "month") return Value::from_numeric(interval.months % 12, 0);
  if (field == "year") return Value::from_numeric(interval.months / 12, 0);
  if (field != "epoch") throw_unsupported_unit(field, TypeId::interval);
  // A year has 365.25 days, and a month 30.
  const int64_t quarter_days =
      int64_t{interval.months / 12} * 1461 + interval.months % 12 * 120 + int64_t{interval.days} * 4;
  return add_numerics(Value::from_numeric(interval.microseconds, 6), Value::from_numeric(quarter_days * 21'600, 0));
}

Value convert_to_real(const Value& numeric) {
  return cast_value(numeric, TypeId::numeric, TypeId::float8, CastContext::implicit);
}

Value make_date_from_fields(const Call& call) {
  const int64_t year = call.get_integer(0);
  const CivilDate civil{year < 0 ? year + 1 : year, static_cast<int>(call.get_integer(1)),
                        static_cast<int>(call.get_integer(2))};
  if (year == 0 || civil.month < 1 || civil.month > 12 || civil.day < 1 ||
      civil.day > count_days_in_month(civil.year, civil.month))
    throw SqlError(sqlstate::datetime_field_overflow, "date field value out of range: {}-{:02}-{:02}", year,
                   civil.month, civil.day);
  return Value::from_integer(check_date_range(from_civil_date(civil)));
}

Value convert_unix_time(const Call& call) {
  const double seconds = call.get_real(0);
  if (std::isinf(seconds)) return Value::from_integer(seconds < 0 ? INT64_MIN : INT64_MAX);
  const double microseconds = std::rint((seconds + unix_epoch_date * 86'400) * 1e6);
  return Value::from_integer(
      check_timestamp_range(std::abs(microseconds) < 0x1p63 ? static_cast<int64_t>(microseconds) : INT64_MAX));
}

void add_date_operators(OverloadTable& table) {
  using enum TypeId;
  table.add("+", date, {date, int4},
            [](const Call& call) { return add_days(call.get_integer(0), call.get_integer(1)); });
  table.add("+", date, {int4, date},
            [](const Call& call) { return add_days(call.get_integer(1), call.get_integer(0)); });
  table.add("-", date, {date, int4},
            [](const Call& call) { return add_days(call.get_integer(0), -call.get_integer(1)); });
  table.add("-", int4, {date, date}, [](const Call& call) {
    if (is_infinite(call.get_integer(0)) || is_infinite(call.get_integer(1)))
      throw SqlError(sqlstate::datetime_field_overflow, "cannot subtract infinite dates");
    return Value::from_integer(call.get_integer(0) - call.get_integer(1));
  });
  table.add("+", timestamp, {date, interval}, [](const Call& call) {
    return shift_timestamp(convert_date_to_timestamp(call.get_integer(0)), call.get_interval(1));
  });
  table.add("+", timestamp, {interval, date}, [](const Call& call) {
    return shift_timestamp(convert_date_to_timestamp(call.get_integer(1)), call.get_interval(0));
  });
  table.add("-", timestamp, {date, interval}, [](const Call& call) {
    return shift_timestamp(convert_date_to_timestamp(call.get_integer(0)), negate_interval(call.get_interval(1)));
  });
}

void add_interval_operators(OverloadTable& table) {
  using enum TypeId;
  for (const TypeId type : {timestamp, timestamptz}) {
    table.add("+", type, {type, interval},
              [](const Call& call) { return shift_timestamp(call.get_integer(0), call.get_interval(1)); });
    table.add("+", type, {interval, type},
              [](const Call& call) { return shift_timestamp(call.get_integer(1), call.get_interval(0)); });
    table.add("-", type, {type, interval}, [](const Call& call) {
      return shift_timestamp(call.get_integer(0), negate_interval(call.get_interval(1)));
    });
    table.add("-", interval, {type, type}, [](const Call& call) {
      return Value::from_interval(subtract_timestamps(call.get_integer(0), call.get_integer(1)));
    });
  }
  table.add("+", interval, {interval, interval}, [](const Call& call) {
    return Value::from_interval(add_intervals(call.get_interval(0), call.get_interval(1)));
  });
  table.add("-", interval, {interval, interval}, [](const Call& call) {
    return Value::from_interval(add_intervals(call.get_interval(0), negate_interval(call.get_interval(1))));
  });
  table.add("-", interval, {interval},
            [](const Call& call) { return Value::from_interval(negate_interval(call.get_interval(0))); });
  table.add("*", interval, {interval, float8}, [](const Call& call) {
    return Value::from_interval(scale_interval(call.get_interval(0), call.get_real(1), false));
  });
  table.add("*", interval, {float8, interval}, [](const Call& call) {
    return Value::from_interval(scale_interval(call.get_interval(1), call.get_real(0), false));
  });
  table.add("/", interval, {interval, float8}, [](const Call& call) {
    return Value::from_interval(scale_interval(call.get_interval(0), call.get_real(1), true));
  });
}

}  // namespace

void add_datetime_functions(OverloadTable& table) {
  using enum TypeId;
  add_date_operators(table);
  add_interval_operators(table);
  for (const TypeId type : {timestamp, timestamptz}) {
    table.add("date_trunc", type, {text, type}, truncate_timestamp);
    table.add("extract", numeric, {text, type}, extract_from_timestamp);
    table.add("date_part", float8, {text, type},
              [](const Call& call) { return convert_to_real(extract_from_timestamp(call)); });
  }
  table.add("date_trunc", interval, {text, interval}, nullptr);
  table.add("extract", numeric, {text, date}, [](const Call& call) {
    return extract_date_field(normalize_field(call.get_text(0)), call.get_integer(1), date);
  });
  table.add("extract", numeric, {text, interval}, extract_from_interval);
  table.add("date_part", float8, {text, interval},
            [](const Call& call) { return convert_to_real(extract_from_interval(call)); });
  table.add("make_date", date, {int4, int4, int4}, make_date_from_fields);
  table.add("to_timestamp", timestamptz, {float8}, convert_unix_time);
  table.add("to_timestamp", timestamptz, {text, text}, nullptr);
}

}  // namespace faultline::sql
