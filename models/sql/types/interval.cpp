#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <faultline/models/sql/types/datetime.hpp>
#include <faultline/models/sql/types/interval.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

struct TimeUnit {
  std::string_view name;
  std::string_view aliases;  // Each between spaces.
  Interval length;
};

constexpr std::array<TimeUnit, 13> time_units{{
    {"microsecond", " microseconds us usec usecs ", {1}},
    {"millisecond", " milliseconds ms msec msecs ", {1000}},
    {"second", " seconds s sec secs ", {microseconds_per_second}},
    {"minute", " minutes m min mins ", {microseconds_per_minute}},
    {"hour", " hours h hr hrs ", {microseconds_per_hour}},
    {"day", " days d ", {0, 1}},
    {"week", " weeks w ", {0, 7}},
    {"month", " months mon mons ", {0, 0, 1}},
    {"year", " years y yr yrs ", {0, 0, 12}},
    {"decade", " decades ", {0, 0, 120}},
    {"century", " centuries ", {0, 0, 1200}},
    {"millennium", " millennia ", {0, 0, 12'000}},
    {"quarter", " qtr ", {}},
}};

[[noreturn]] void throw_interval_overflow() {
  throw SqlError(sqlstate::datetime_field_overflow, "interval out of range");
}

class IntervalParser {
 public:
  explicit IntervalParser(std::string_view text) : text_(text), lower_case_(to_lower_case(text)), rest_(lower_case_) {}

  Interval parse() {
    rest_ = trim_whitespace(rest_);
    if (rest_.size() > 1 && rest_[0] == 'p' && (is_digit(rest_[1]) || rest_[1] == 't'))
      throw_unsupported("an interval in the ISO 8601 format");
    if (rest_.starts_with('@')) rest_ = trim_whitespace(rest_.substr(1));
    do {
      parse_field();
      rest_ = trim_whitespace(rest_);
    } while (!rest_.empty() && rest_ != "ago");
    return rest_.empty() ? result_ : negate_interval(result_);
  }

 private:
  void parse_field() {
    const int sign = rest_.starts_with('-') ? -1 : 1;
    if (sign < 0 || rest_.starts_with('+')) rest_.remove_prefix(1);
    const auto [whole, fraction] = parse_number();
    if (rest_.starts_with('-')) throw_unsupported("an interval in the year-month format");
    if (rest_.starts_with(':')) {
      rest_.remove_prefix(1);
      const auto minutes = parse_number();
      if (minutes.second != 0) throw_unsupported("an interval in the minute:second format");
      const bool has_seconds = rest_.starts_with(':');
      if (has_seconds) rest_.remove_prefix(1);
      const auto seconds = has_seconds ? parse_number() : std::pair<int64_t, double>();
      if (fraction != 0) throw_invalid_format();
      if (minutes.first > 59 || seconds.first > 60) throw_field_overflow();
      add_quantity("hour", sign * whole, 0);
      add_quantity("minute", sign * minutes.first, 0);
      return add_quantity("second", sign * seconds.first, sign * seconds.second);
    }
    rest_ = trim_whitespace(rest_);
    const std::string_view word = rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    rest_.remove_prefix(word.size());
    // A number without a unit counts seconds at the end, and days before a time.
    if (word.empty() && !rest_.empty() && !rest_.contains(':')) throw_invalid_format();
    add_quantity(!word.empty()   ? find_time_unit(word)
                 : rest_.empty() ? "second"
                                 : "day",
                 sign * whole, sign * fraction);
  }

  std::pair<int64_t, double> parse_number() {
    if (rest_.empty() || !(is_digit(rest_[0]) || rest_[0] == '.')) throw_invalid_format();
    int64_t whole = 0;
    auto parsed = std::from_chars(rest_.begin(), rest_.end(), whole);
    if (parsed.ec == std::errc::result_out_of_range) throw_field_overflow();
    double fraction = 0;
    if (parsed.ptr != rest_.end() && *parsed.ptr == '.')
      parsed = std::from_chars(parsed.ptr, rest_.end(), fraction, std::chars_format::fixed);
    if (parsed.ec != std::errc()) throw_invalid_format();
    rest_ = {parsed.ptr, rest_.end()};
    return {whole, fraction};
  }

  void add_quantity(std::string_view unit_name, int64_t whole, double fraction) {
    const auto* const unit = std::ranges::find(time_units, unit_name, &TimeUnit::name);
    if (unit == time_units.end() || unit_name == "quarter") throw_invalid_format();
    const unsigned unit_bit = 1U << (unit - time_units.begin());
    if ((used_units_ & unit_bit) != 0) throw_invalid_format();
    used_units_ |= unit_bit;
    Interval part;
    if (__builtin_mul_overflow(whole, unit->length.microseconds, &part.microseconds) ||
        __builtin_mul_overflow(whole, unit->length.days, &part.days) ||
        __builtin_mul_overflow(whole, unit->length.months, &part.months))
      throw_field_overflow();
    // A fraction of a year rounds to months. Smaller fractions carry into days and microseconds.
    const double days = fraction * (unit->length.months == 1 ? 30 : unit->length.days);
    const double microseconds = fraction * static_cast<double>(unit->length.microseconds) +
                                (days - std::trunc(days)) * static_cast<double>(microseconds_per_day);
    const Interval carry{std::llrint(microseconds), static_cast<int32_t>(days),
                         unit->length.months > 1 ? static_cast<int32_t>(std::rint(fraction * unit->length.months)) : 0};
    result_ = add_intervals(result_, add_intervals(part, carry));
  }

  [[noreturn]] void throw_invalid_format() const {
    throw SqlError(sqlstate::invalid_datetime_format, "invalid input syntax for type interval: \"{}\"", text_);
  }
  [[noreturn]] void throw_field_overflow() const {
    throw SqlError(sqlstate::interval_field_overflow, "interval field value out of range: \"{}\"", text_);
  }

  std::string_view text_;
  std::string lower_case_;
  std::string_view rest_;
  Interval result_;
  unsigned used_units_ = 0;
};

}  // namespace

Interval parse_interval(std::string_view text) { return IntervalParser(text).parse(); }

std::string format_interval(Interval interval) {
  std::string text;
  bool follows_negative = false;
  const auto append_field = [&](int count, std::string_view unit) {
    if (count == 0) return;
    text += fmt::format("{}{} {}{} ", follows_negative && count > 0 ? "+" : "", count, unit, count == 1 ? "" : "s");
    follows_negative = count < 0;
  };
  append_field(interval.months / 12, "year");
  append_field(interval.months % 12, "mon");
  append_field(interval.days, "day");
  if (interval.microseconds == 0 && !text.empty()) return text.substr(0, text.size() - 1);
  const auto bits = static_cast<uint64_t>(interval.microseconds);
  if (interval.microseconds < 0) return text + "-" + format_time(-bits);
  return text + (follows_negative ? "+" : "") + format_time(bits);
}

std::string_view find_time_unit(std::string_view word) {
  const std::string alias = fmt::format(" {} ", word);
  for (const TimeUnit& unit : time_units)
    if (unit.name == word || unit.aliases.contains(alias)) return unit.name;
  return {};
}

std::pair<int64_t, int64_t> get_interval_length(Interval interval) {
  const int64_t remainder = interval.microseconds % microseconds_per_day;
  return {
      int64_t{interval.months} * 30 + interval.days + divide_rounding_down(interval.microseconds, microseconds_per_day),
      remainder < 0 ? remainder + microseconds_per_day : remainder};
}

Interval add_intervals(Interval left, Interval right) {
  Interval sum;
  if (__builtin_add_overflow(left.microseconds, right.microseconds, &sum.microseconds) ||
      __builtin_add_overflow(left.days, right.days, &sum.days) ||
      __builtin_add_overflow(left.months, right.months, &sum.months))
    throw_interval_overflow();
  return sum;
}

Interval negate_interval(Interval interval) {
  if (interval.microseconds == INT64_MIN || interval.days == INT32_MIN || interval.months == INT32_MIN)
    throw_interval_overflow();
  return {-interval.microseconds, -interval.days, -interval.months};
}

Interval scale_interval(Interval interval, double factor, bool divides) {
  if (divides && factor == 0) throw SqlError(sqlstate::division_by_zero, "division by zero");
  const auto scale = [&](double count) { return divides ? count / factor : count * factor; };
  const auto round_to_microseconds = [](double count) { return std::rint(count * 1e6) / 1e6; };
  const double months = scale(interval.months);
  const double days = scale(interval.days);
  const double carried_days = round_to_microseconds((months - std::trunc(months)) * 30);
  double seconds = round_to_microseconds((days - std::trunc(days) + carried_days - std::trunc(carried_days)) * 86'400);
  const double whole_days = std::trunc(days) + std::trunc(carried_days) + std::trunc(seconds / 86'400);
  seconds = std::fmod(seconds, 86'400);
  const double microseconds = std::rint(scale(static_cast<double>(interval.microseconds)) + seconds * 1e6);
  if (std::isnan(microseconds) || std::abs(months) >= 0x1p31 || std::abs(whole_days) >= 0x1p31 ||
      std::abs(microseconds) >= 0x1p63)
    throw_interval_overflow();
  return {static_cast<int64_t>(microseconds), static_cast<int32_t>(whole_days), static_cast<int32_t>(months)};
}

int64_t add_interval_to_timestamp(int64_t timestamp, Interval interval) {
  if (is_infinite(timestamp)) return timestamp;
  int64_t date = convert_timestamp_to_date(timestamp);
  const int64_t time = timestamp - date * microseconds_per_day;
  if (interval.months != 0) {
    CivilDate civil = to_civil_date(date);
    const int64_t month_count = civil.year * 12 + civil.month - 1 + interval.months;
    civil.year = divide_rounding_down(month_count, 12);
    civil.month = static_cast<int>(month_count - civil.year * 12) + 1;
    civil.day = std::min(civil.day, count_days_in_month(civil.year, civil.month));
    date = from_civil_date(civil);
  }
  int64_t result = 0;
  if (__builtin_add_overflow(convert_date_to_timestamp(date + interval.days) + time, interval.microseconds, &result))
    result = INT64_MAX;
  return check_timestamp_range(result);
}

Interval subtract_timestamps(int64_t left, int64_t right) {
  if (is_infinite(left) || is_infinite(right))
    throw SqlError(sqlstate::datetime_field_overflow, "cannot subtract infinite timestamps");
  int64_t difference = 0;
  if (__builtin_sub_overflow(left, right, &difference)) throw_interval_overflow();
  return {difference % microseconds_per_day, static_cast<int32_t>(difference / microseconds_per_day), 0};
}

}  // namespace faultline::sql
