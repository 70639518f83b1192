#include <algorithm>
#include <cmath>

#include <faultline/models/sql/types/interval.hpp>
#include <faultline/models/sql/types/numeric.hpp>
#include <faultline/models/sql/types/text.hpp>
#include <faultline/models/sql/types/value.hpp>

namespace faultline::sql {
namespace {

template <class T>
int compare_ordered(const T& left, const T& right) {
  return left < right ? -1 : right < left ? 1 : 0;
}

}  // namespace

Value Value::from_bytes(std::string_view bytes, Kind kind, int scale) {
  check_value_size(bytes.size());
  auto* buffer = new (Pool::allocate(sizeof(Buffer) + bytes.size())) Buffer{1, static_cast<uint32_t>(bytes.size())};
  bytes.copy(reinterpret_cast<char*>(buffer + 1), bytes.size());
  return {kind, std::bit_cast<int64_t>(buffer), scale};
}

Value Value::from_interval(Interval interval) {
  return from_bytes({reinterpret_cast<const char*>(&interval), sizeof interval}, Kind::interval);
}

Interval Value::get_interval() const {
  Interval interval;
  get_bytes().copy(reinterpret_cast<char*>(&interval), sizeof interval);
  return interval;
}

void Value::release_buffer() {
  Buffer* buffer = get_buffer();
  if (--buffer->reference_count == 0) Pool::release(buffer, sizeof(Buffer) + buffer->size);
}

int compare_values(const Value& left, const Value& right) {
  using enum Value::Kind;
  if (left.is_null() || right.is_null()) return compare_ordered(left.is_null(), right.is_null());
  switch (left.get_kind()) {
    case integer:
      return compare_ordered(left.get_integer(), right.get_integer());
    case real:
      // NaN equals itself and is greater than all numbers.
      if (std::isunordered(left.get_real(), right.get_real()))
        return compare_ordered(std::isnan(left.get_real()), std::isnan(right.get_real()));
      return compare_ordered(left.get_real(), right.get_real());
    case bytes:
      return left.get_bytes().compare(right.get_bytes());
    case padded_text:
      return trim_padding(left.get_bytes()).compare(trim_padding(right.get_bytes()));
    case interval:
      return compare_ordered(get_interval_length(left.get_interval()), get_interval_length(right.get_interval()));
    default:
      return compare_numerics(left, right);
  }
}

void sort_values(Tuple& values) {
  std::ranges::sort(values, [](const Value& left, const Value& right) { return compare_values(left, right) < 0; });
}

}  // namespace faultline::sql
