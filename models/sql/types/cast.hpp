#pragma once

#include <optional>

#include <faultline/models/sql/types/value.hpp>

namespace faultline::sql {

// Where a cast occurs. Each context permits the casts of those before it.
enum class CastContext : uint8_t { implicit, assignment, explicit_cast };

bool can_cast(TypeId source, TypeId target, CastContext context);

// Converts `value`, which may be NULL. Requires can_cast. Only an explicit cast truncates a string that is too long.
Value cast_value(const Value& value, TypeId source, Type target, CastContext context);

// Returns the type of a CASE, a COALESCE or a USING column whose inputs so far have the type `first` and whose next
// input has the type `second`, or nothing if they do not match.
std::optional<TypeId> find_common_type(TypeId first, TypeId second);

// Returns `number`, or throws 22003 if the integer type `id` cannot hold it.
int64_t check_integer_range(int64_t number, TypeId id);
[[noreturn]] void throw_out_of_range(TypeId id);

}  // namespace faultline::sql
