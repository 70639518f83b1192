#pragma once

// The result of one run as plain text, and the formatting that other text reports share.

#include <faultline/kernel/result.hpp>

namespace faultline::report {

// True if standard output is a terminal and NO_COLOR is unset or empty.
bool should_use_color();
std::string format_verdict(Verdict verdict, bool color);

// Returns `argument` unchanged if the shell would not interpret any of its characters.
std::string quote_shell_argument(std::string_view argument);

// Indents each line by two spaces, replaces control characters with spaces, and appends a newline.
std::string indent_lines(std::string_view text);
// An empty line, the first line of `text` as a heading, and its other lines indented.
std::string format_paragraph(std::string_view text);
// `label` in a column of its own, and `list` wrapped at its commas. Empty if `list` is.
std::string format_labeled_list(std::string_view label, const std::string& list);

// A duration if `name` ends in "_seconds", and otherwise a count.
std::string format_metric(std::string_view name, int64_t value);
// "aborted 3, committed 17"
std::string format_counters(const CounterMap& counters);

// "2pc with bug never-inquire, seed 7"
std::string format_run_title(const std::string& scenario, const std::string& bug, uint64_t seed);
std::string format_violation(const std::string& invariant, const std::string& detail, Duration time);
// `fault_count` includes the faults that have no entry in `fault_descriptions`.
std::string format_explanation(const std::vector<std::string>& configuration,
                               const std::vector<std::string>& fault_descriptions, uint64_t fault_count,
                               const std::vector<std::string>& findings);
std::string format_causal_slice(const std::vector<std::string>& lines);

// The verdict, figures, faults and findings of one run.
std::string format_run(const std::string& scenario, uint64_t seed, const RunResult& result, bool color);

}  // namespace faultline::report
