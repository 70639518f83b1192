#pragma once

#include <faultline/models/sql/types/value.hpp>

namespace faultline::sql {

// Appends `value` in the format of placement::append_key_value. Encodings compare as compare_values does, or in reverse
// if `descending`; equal values have equal bytes, and none is a prefix of another. They also serve as keys for
// grouping, DISTINCT and hash joins.
void append_key(std::string& key, const Value& value, bool descending = false);
// Removes one value from the front of `key`. It equals the encoded one, but may print differently, as 1.5 for 1.50.
Value consume_key(std::string_view& key, Type type);

// Appends what placement::yb_hash_code hashes for one hash column. Equal values append equal bytes.
void append_hash_input(std::string& bytes, const Value& value, TypeId type);

// The lossless encoding of a column in a stored row, which needs no type.
void append_value(std::string& row, const Value& value);
Value consume_value(std::string_view& row);
void skip_value(std::string_view& row);

}  // namespace faultline::sql
