#pragma once

// Options that the demo shares with the commands in commands/.

#include <faultline/cli/catalog.hpp>
#include <faultline/cli/command.hpp>
#include <faultline/report/trace_output.hpp>

namespace faultline::cli {

// Returns `options` followed by --trace and --only.
std::vector<Option> add_trace_options(std::vector<Option> options);

// Returns nullopt without --trace. Throws an InputError for a bad path or filter.
std::optional<report::TraceOutput> read_trace_options(const Arguments& arguments);

// Returns nullopt without --faults, and an empty schedule for "none".
std::optional<FaultSchedule> read_schedule_option(const Arguments& arguments);

// Returns a shell command that runs `command` with the positional arguments, --bug, --set and --faults of `arguments`.
std::string format_repeat_command(const Arguments& arguments, std::string_view command);

ExitStatus to_exit_status(Verdict verdict);

}  // namespace faultline::cli
