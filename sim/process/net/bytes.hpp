#pragma once

// Conversions between the structs of the syscall interface and their bytes.

#include <string>

namespace faultline::process {

// `value` must have no padding.
template <class T>
std::string to_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The members that `bytes` is too short for are zero.
template <class T>
T from_bytes(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace faultline::process
