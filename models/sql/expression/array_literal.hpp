#pragma once

#include <faultline/models/sql/types/value.hpp>

namespace faultline::sql {

// Returns the elements of a one-dimensional array such as {1, "a b", NULL} as text. Throws 22P02 if it is malformed.
Tuple parse_array_literal(std::string_view text);

}  // namespace faultline::sql
