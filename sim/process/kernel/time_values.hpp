#pragma once

// Conversions between durations and the time structs of the syscall interface.

#include <ctime>
#include <sys/time.h>

#include <faultline/devices/delay.hpp>

namespace faultline::process {

// `tv_nsec` is never negative, so a time before the epoch has its `tv_sec` rounded down.
inline timespec to_timespec(Duration time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return {seconds.count(), (time - seconds).count()};
}

inline timeval to_timeval(Duration time) {
  const timespec precise = to_timespec(time);
  return {precise.tv_sec, Duration(precise.tv_nsec) / 1us};
}

// Neither member of `time` may be negative.
inline Duration from_timeval(timeval time) {
  return saturating_add(saturating_multiply(1s, time.tv_sec), saturating_multiply(1us, time.tv_usec));
}

}  // namespace faultline::process
