#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>

// Prints the line and text of `expression` with its value, or with the name of errno if it is negative.
#define PRINT(expression) print_result(__LINE__, #expression, static_cast<long>(expression))

inline void print_result(int line, const char* expression, long result) {
  if (result < 0)
    std::printf("%d: %s = %s\n", line, expression, strerrorname_np(errno));
  else
    std::printf("%d: %s = %ld\n", line, expression, result);
}
