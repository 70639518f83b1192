#pragma once

#include <faultline/models/sql/types/value.hpp>

// Intervals, and their arithmetic with timestamps. Overflow raises 22008.
namespace faultline::sql {

// Accepts PostgreSQL's own style, such as "1 year 2 mons -3 days 04:05:06" or "1.5 hours ago".
Interval parse_interval(std::string_view text);
std::string format_interval(Interval interval);

// Returns the singular name of a unit such as "mins", or an empty string. `word` is in lower case.
std::string_view find_time_unit(std::string_view word);

// Returns the days and the remaining microseconds by which intervals compare. A month has 30 days.
std::pair<int64_t, int64_t> get_interval_length(Interval interval);

Interval add_intervals(Interval left, Interval right);
Interval negate_interval(Interval interval);
// Multiplies by `factor`, or divides by it if `divides`. Fractions of months and days carry into the smaller units.
Interval scale_interval(Interval interval, double factor, bool divides);
int64_t add_interval_to_timestamp(int64_t timestamp, Interval interval);
Interval subtract_timestamps(int64_t left, int64_t right);

}  // namespace faultline::sql
