#pragma once

#include <faultline/models/sql/types/value.hpp>

// Dates count days, and timestamps microseconds, from 2000-01-01. The time zone is always UTC. In both, the least and
// greatest int64_t stand for -infinity and infinity.
namespace faultline::sql {

inline constexpr int64_t microseconds_per_second = 1'000'000;
inline constexpr int64_t microseconds_per_minute = 60 * microseconds_per_second;
inline constexpr int64_t microseconds_per_hour = 60 * microseconds_per_minute;
inline constexpr int64_t microseconds_per_day = 24 * microseconds_per_hour;
inline constexpr int64_t unix_epoch_date = -10'957;

constexpr bool is_infinite(int64_t datetime) { return datetime == INT64_MIN || datetime == INT64_MAX; }
// `divisor` must be positive.
constexpr int64_t divide_rounding_down(int64_t dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

// A date in the proleptic Gregorian calendar. Year 0 is 1 BC.
struct CivilDate {
  int64_t year;
  int month;
  int day;
};
CivilDate to_civil_date(int64_t date);
int64_t from_civil_date(CivilDate civil);
int count_days_in_month(int64_t year, int month);

// These return their argument, or throw 22008 if it is outside the finite range of the type.
int64_t check_date_range(int64_t date);
int64_t check_timestamp_range(int64_t timestamp);

int64_t convert_date_to_timestamp(int64_t date);
int64_t convert_timestamp_to_date(int64_t timestamp);
// Rounds to `precision` fractional digits, unless that is negative.
int64_t round_timestamp(int64_t timestamp, int precision);

// `id` is date, timestamp or timestamptz. Accepts ISO 8601 and month/day/year; other styles raise 0A000 or 22007.
int64_t parse_datetime(std::string_view text, TypeId id);
std::string format_datetime(int64_t datetime, TypeId id);
// Formats a nonnegative duration as 07:05:01.25.
std::string format_time(uint64_t microseconds);

}  // namespace faultline::sql
