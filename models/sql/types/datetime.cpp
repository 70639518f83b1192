#include <algorithm>
#include <chrono>
#include <cmath>

#include <faultline/models/sql/types/datetime.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

// The calendar repeats every 400 years, which extends std::chrono's range of years to PostgreSQL's.
constexpr int64_t days_per_era = 146'097;
constexpr int64_t min_date = -2'451'545;             // 4714-11-24 BC.
constexpr int64_t end_date = 2'145'031'949;          // 5874898-01-01.
constexpr int64_t end_timestamp_date = 106'751'983;  // 294277-01-01.

class DatetimeParser {
 public:
  DatetimeParser(std::string_view text, TypeId id)
      : text_(text), id_(id), lower_case_(to_lower_case(trim_whitespace(text))), rest_(lower_case_) {}

  int64_t parse() {
    if (rest_ == "infinity") return INT64_MAX;
    if (rest_ == "-infinity") return INT64_MIN;
    if (rest_ == "epoch") return id_ == TypeId::date ? unix_epoch_date : unix_epoch_date * microseconds_per_day;
    CivilDate civil = parse_date();
    const bool has_time = consume("t") || (skip_spaces() && !rest_.empty() && is_digit(rest_[0]));
    const int64_t time = has_time ? parse_time() : 0;
    skip_spaces();
    const int64_t offset = parse_zone_offset();
    skip_spaces();
    const bool is_before_christ = consume("bc");
    if (!rest_.empty() && rest_ != "ad") throw_invalid_format();
    if (civil.year == 0) throw_field_overflow();
    if (is_before_christ) civil.year = 1 - civil.year;
    if (civil.month < 1 || civil.month > 12 || civil.day < 1 ||
        civil.day > count_days_in_month(civil.year, civil.month))
      throw_field_overflow();
    const int64_t date = from_civil_date(civil);
    if (id_ == TypeId::date) return check_date_range(date);
    return check_timestamp_range(convert_date_to_timestamp(date) + time - (id_ == TypeId::timestamptz ? offset : 0));
  }

 private:
  CivilDate parse_date() {
    const size_t width = count_digits();
    const int first = parse_number();
    if (width == 8) return {first / 10'000, first / 100 % 100, first % 100};
    const std::string_view separator = rest_.starts_with('/') ? "/" : "-";
    if (!consume(separator)) throw_invalid_format();
    if (count_digits() > 2) throw_invalid_format();
    const int second = parse_number();
    if (!consume(separator)) throw_invalid_format();
    const bool has_short_year = count_digits() <= 2;
    const int third = parse_number();
    if (width > 2) return {first, second, third};
    return {has_short_year ? third + (third < 70 ? 2000 : 1900) : third, first, second};
  }

  int64_t parse_time() {
    int64_t hour = parse_number();
    if (!consume(":")) throw_invalid_format();
    const int minute = parse_number();
    int second = 0;
    int64_t fraction = 0;
    if (consume(":")) {
      second = parse_number();
      if (consume(".")) {
        const std::string digits(rest_.substr(0, count_digits()));
        rest_.remove_prefix(digits.size());
        fraction = std::llrint(std::strtod(("0." + digits).c_str(), nullptr) * 1e6);
      }
    }
    skip_spaces();
    if (const bool is_afternoon = consume("pm"); is_afternoon || consume("am")) {
      if (hour > 12) throw_field_overflow();
      hour = hour % 12 + (is_afternoon ? 12 : 0);
    }
    if (hour > 24 || minute > 59 || second > 60) throw_field_overflow();
    const int64_t time = ((hour * 60 + minute) * 60 + second) * microseconds_per_second + fraction;
    if (time > microseconds_per_day) throw_field_overflow();
    return time;
  }

  int64_t parse_zone_offset() {
    if (consume("z") || consume("utc") || consume("gmt")) return 0;
    const bool is_negative = consume("-");
    if (!is_negative && !consume("+")) return 0;
    const bool is_compact = count_digits() > 2;
    int hour = parse_number();
    int minute = 0;
    if (consume(":")) {
      minute = parse_number();
    } else if (is_compact) {
      minute = hour % 100;
      hour /= 100;
    }
    const int second = consume(":") ? parse_number() : 0;
    if (hour > 15 || minute > 59 || second > 59)
      throw SqlError(sqlstate::invalid_time_zone_displacement_value, "time zone displacement out of range: \"{}\"",
                     text_);
    return ((hour * 60 + minute) * 60 + second) * (is_negative ? -microseconds_per_second : microseconds_per_second);
  }

  size_t count_digits() const { return std::min(rest_.size(), rest_.find_first_not_of("0123456789")); }

  int parse_number() {
    const size_t width = count_digits();
    if (width == 0) throw_invalid_format();
    if (width > 9) throw_field_overflow();
    const int number = std::stoi(std::string(rest_.substr(0, width)));
    rest_.remove_prefix(width);
    return number;
  }

  bool consume(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  bool skip_spaces() { return std::exchange(rest_, trim_whitespace(rest_)).size() != rest_.size(); }

  // PostgreSQL may accept a text with enough digits for a date, such as "January 8, 1999", and some words.
  [[noreturn]] void throw_invalid_format() const {
    const bool is_relative = std::ranges::any_of(std::array{"now", "today", "tomorrow", "yesterday"},
                                                 [&](const char* word) { return lower_case_.starts_with(word); });
    if (is_relative || std::ranges::count_if(text_, is_digit) >= 5)
      throw_unsupported(fmt::format("the date format of \"{}\", unlike \"2024-01-31 23:59:59+01\",", text_));
    throw SqlError(sqlstate::invalid_datetime_format, "invalid input syntax for type {}: \"{}\"", format_type(id_),
                   text_);
  }

  [[noreturn]] void throw_field_overflow() const {
    throw SqlError(sqlstate::datetime_field_overflow, "date/time field value out of range: \"{}\"", text_);
  }

  std::string_view text_;
  TypeId id_;
  std::string lower_case_;
  std::string_view rest_;
};

}  // namespace

CivilDate to_civil_date(int64_t date) {
  const int64_t era = divide_rounding_down(date, days_per_era);
  const std::chrono::year_month_day civil{
      std::chrono::sys_days(std::chrono::days(date - era * days_per_era - unix_epoch_date))};
  return {static_cast<int>(civil.year()) + era * 400, static_cast<int>(static_cast<unsigned>(civil.month())),
          static_cast<int>(static_cast<unsigned>(civil.day()))};
}

int64_t from_civil_date(CivilDate civil) {
  const int64_t era = divide_rounding_down(civil.year, 400);
  const std::chrono::sys_days day =
      std::chrono::year(static_cast<int>(civil.year - era * 400)) / civil.month / civil.day;
  return day.time_since_epoch().count() + unix_epoch_date + era * days_per_era;
}

int count_days_in_month(int64_t year, int month) {
  const auto last_day = std::chrono::year(static_cast<int>(year % 400)) / month / std::chrono::last;
  return static_cast<int>(static_cast<unsigned>(last_day.day()));
}

int64_t check_date_range(int64_t date) {
  if (date < min_date || date >= end_date) throw SqlError(sqlstate::datetime_field_overflow, "date out of range");
  return date;
}

int64_t check_timestamp_range(int64_t timestamp) {
  if (timestamp < min_date * microseconds_per_day || timestamp >= end_timestamp_date * microseconds_per_day)
    throw SqlError(sqlstate::datetime_field_overflow, "timestamp out of range");
  return timestamp;
}

int64_t convert_date_to_timestamp(int64_t date) {
  if (is_infinite(date)) return date;
  if (date < min_date || date >= end_timestamp_date)
    throw SqlError(sqlstate::datetime_field_overflow, "date out of range for timestamp");
  return date * microseconds_per_day;
}

int64_t convert_timestamp_to_date(int64_t timestamp) {
  return is_infinite(timestamp) ? timestamp : divide_rounding_down(timestamp, microseconds_per_day);
}

int64_t round_timestamp(int64_t timestamp, int precision) {
  if (precision < 0 || is_infinite(timestamp)) return timestamp;
  int64_t unit = 1;
  for (int digit = precision; digit < 6; ++digit) unit *= 10;
  return (timestamp + (timestamp < 0 ? -unit : unit) / 2) / unit * unit;
}

int64_t parse_datetime(std::string_view text, TypeId id) { return DatetimeParser(text, id).parse(); }

std::string format_datetime(int64_t datetime, TypeId id) {
  if (is_infinite(datetime)) return datetime < 0 ? "-infinity" : "infinity";
  const int64_t date = id == TypeId::date ? datetime : convert_timestamp_to_date(datetime);
  const CivilDate civil = to_civil_date(date);
  std::string text =
      fmt::format("{:04}-{:02}-{:02}", civil.year > 0 ? civil.year : 1 - civil.year, civil.month, civil.day);
  if (id != TypeId::date) text += " " + format_time(datetime - date * microseconds_per_day);
  if (id == TypeId::timestamptz) text += "+00";
  return civil.year > 0 ? text : text + " BC";
}

std::string format_time(uint64_t microseconds) {
  const uint64_t seconds = microseconds / microseconds_per_second;
  std::string text = fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (const uint64_t fraction = microseconds % microseconds_per_second; fraction != 0) {
    text += fmt::format(".{:06}", fraction);
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text;
}

}  // namespace faultline::sql
