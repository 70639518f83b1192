#pragma once

#include <faultline/models/sql/types/value.hpp>

// The types float4 and float8. `id` is one of the two; a float4 is held as the equal double.
namespace faultline::sql {

double parse_real(std::string_view text, TypeId id);
// Returns the shortest text that identifies `value`.
std::string format_real(double value, TypeId id);

// Returns `result` rounded to `id`. Throws 22003 if that is infinite or zero and the operands cannot explain it.
double check_real_result(double result, TypeId id, bool may_be_infinite, bool may_be_zero);

}  // namespace faultline::sql
