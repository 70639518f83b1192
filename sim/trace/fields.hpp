#pragma once

#include <faultline/trace/records.hpp>

namespace faultline {

// Splits `text` at the spaces and commas that are outside brackets and double quotes, and omits empty parts.
std::vector<std::string_view> split_outside_brackets(std::string_view text);

// Returns each "name=value" in `text` whose value is a word or a number. The views point into `text`.
std::vector<std::string_view> find_fields(std::string_view text);

// Returns each identifier that the first line of `text` names, as a field: "txn=7" for "txn 7 is lost".
std::vector<std::string> find_named_ids(std::string_view text);

// Returns the first of find_named_ids(text) that a record of `trace` has, as a filter term. Empty if there is none.
std::string find_subject(std::string_view text, const Trace& trace);

}  // namespace faultline
