#include <algorithm>
#include <array>
#include <chrono>

#include <faultline/base/text.hpp>
#include <faultline/experiments/keys/cell_values.hpp>

namespace faultline::keys {
namespace {

namespace chrono = std::chrono;

// A sequence of digits, or a month name with its number as `value`. A missing field has digits == 0 and no name.
struct DateField {
  int value = 0;
  size_t digits = 0;
  bool is_name = false;
};

class DateCursor {
 public:
  explicit DateCursor(std::string_view lowercase_text) : rest_(lowercase_text) {}

  bool is_at_end() const { return rest_.empty(); }

  bool consume(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool skip(std::string_view characters) {
    const size_t count = std::min(rest_.find_first_not_of(characters), rest_.size());
    rest_.remove_prefix(count);
    return count > 0;
  }

  DateField read_number(size_t max_digits) {
    DateField field;
    for (; field.digits < max_digits && !is_at_end() && rest_[0] >= '0' && rest_[0] <= '9'; rest_.remove_prefix(1))
      field = {10 * field.value + (rest_[0] - '0'), field.digits + 1};
    return field;
  }

  DateField read_number_or_month() {
    constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                      "may",       "june",     "july",     "august",
                                                      "september", "october",  "november", "december"};
    if (const DateField field = read_number(4); field.digits > 0) return field;
    for (size_t month = 0; month < months.size(); ++month)
      if (consume(months[month]) || consume(months[month].substr(0, 4)) || consume(months[month].substr(0, 3)))
        return {.value = static_cast<int>(month + 1), .is_name = true};
    return {};
  }

 private:
  std::string_view rest_;
};

std::optional<chrono::sys_days> parse_day(DateCursor& cursor, bool month_first) {
  std::array<DateField, 3> fields;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (i > 0 && !cursor.skip("-/., ")) return std::nullopt;
    fields[i] = cursor.read_number_or_month();
  }
  auto [day, month, year] = fields;
  if (day.digits == 4)
    std::swap(day, year);
  else if (day.is_name || (month_first && !month.is_name))
    std::swap(day, month);
  if (year.digits == 2) year = {year.value + (year.value < 70 ? 2000 : 1900), 4};
  if (year.digits != 4 || day.is_name || day.digits > 2 || month.digits > 2) return std::nullopt;
  const auto date = chrono::year(year.value) / month.value / day.value;
  return date.ok() ? std::optional(chrono::sys_days(date)) : std::nullopt;
}

chrono::minutes parse_utc_offset(DateCursor& cursor) {
  for (const auto* name : {"z", "utc", "gmt"}) cursor.consume(name);
  const bool is_behind = cursor.consume("-");
  if (!is_behind && !cursor.consume("+")) return {};
  const chrono::hours hours(cursor.read_number(2).value);
  cursor.consume(":");
  return (hours + chrono::minutes(cursor.read_number(2).value)) * (is_behind ? -1 : 1);
}

// Returns the offset from midnight UTC, which may be negative or exceed 24 hours.
std::optional<chrono::microseconds> parse_time(DateCursor& cursor) {
  if (cursor.is_at_end()) return chrono::microseconds(0);
  cursor.skip("t, ");
  int hour = cursor.read_number(2).value;
  if (!cursor.consume(":")) return std::nullopt;
  chrono::microseconds time = chrono::minutes(cursor.read_number(2).value);
  if (cursor.consume(":")) time += chrono::seconds(cursor.read_number(2).value);
  if (cursor.skip(".,")) {
    DateField fraction = cursor.read_number(6);
    for (; fraction.digits < 6; ++fraction.digits) fraction.value *= 10;
    time += chrono::microseconds(fraction.value);
    cursor.skip("0123456789");
  }
  cursor.skip(" ");
  if (cursor.consume("am")) hour %= 12;
  if (cursor.consume("pm")) hour = hour % 12 + 12;
  cursor.skip(" ");
  time += chrono::hours(hour) - parse_utc_offset(cursor);
  return cursor.is_at_end() ? std::optional(time) : std::nullopt;
}

}  // namespace

std::optional<placement::KeyValue> parse_date_cell(std::string_view text, bool month_first) {
  const std::string lowered = to_lowercase(text);
  DateCursor cursor(lowered);
  const auto day = parse_day(cursor, month_first);
  const auto time = day ? parse_time(cursor) : std::nullopt;
  if (!time) return std::nullopt;
  return int64_t{(*day - chrono::sys_days(chrono::year(2000) / 1 / 1) + *time).count()};
}

}  // namespace faultline::keys
