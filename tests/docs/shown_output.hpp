#pragma once

// Compares the output that a page shows with a command's actual output. A shown line that is only "..." stands for any
// number of lines, and "..." within a line for any text.

#include "docs/pages.hpp"

namespace faultline::test {

// Splits `output` into lines without trailing spaces, and replaces the wall time and rate of a sweep with "...".
Lines normalize_output(std::string_view output);

bool matches_output(const Lines& shown, const Lines& actual);

// Returns lines that match `actual`, and that show and omit the same parts of it as `shown` does, as far as those
// parts can be recognized.
Lines rewrite_output(const Lines& shown, const Lines& actual);

}  // namespace faultline::test
