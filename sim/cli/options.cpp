#include <faultline/base/error.hpp>
#include <faultline/base/text.hpp>
#include <faultline/cli/options.hpp>
#include <faultline/report/text.hpp>

namespace faultline::cli {

std::vector<Option> add_trace_options(std::vector<Option> options) {
  options.push_back({"--trace", "FILE", "Write the events as .html, .svg, .mmd, .json, .jsonl or .txt; - prints text"});
  options.push_back(
      {"--only", "FILTER", "Trace only some, as in txn=7, tablet=2, node=p1, kind=Prepare or time=2s..3s", true});
  return options;
}

std::optional<report::TraceOutput> read_trace_options(const Arguments& arguments) {
  const auto path = arguments.get("--trace");
  if (!path && arguments.has("--only"))
    throw InputError("--only filters a trace; add --trace FILE, or --trace - to print it");
  if (!path) return std::nullopt;
  if (*path == "-" && arguments.has("--json"))
    throw InputError("--trace - and --json both need standard output; trace to a file");
  std::string filter;
  for (const std::string& terms : arguments.get_all("--only")) filter += (filter.empty() ? "" : " ") + terms;
  return report::TraceOutput(*path, filter);
}

std::optional<FaultSchedule> read_schedule_option(const Arguments& arguments) {
  const auto faults = arguments.get("--faults");
  if (!faults) return std::nullopt;
  return to_lowercase(*faults) == "none" ? FaultSchedule{} : FaultSchedule::read(*faults);
}

std::string format_repeat_command(const Arguments& arguments, std::string_view command) {
  std::string text = fmt::format("{} {}", report::quote_shell_argument(arguments.program), command);
  for (const auto& [name, values] : arguments.values)
    if (!name.starts_with("--"))
      for (const std::string& value : values) text += " " + report::quote_shell_argument(value);
  for (const char* option : {"--bug", "--set", "--faults"})
    for (const std::string& value : arguments.get_all(option))
      text += fmt::format(" {} {}", option, report::quote_shell_argument(value));
  return text;
}

ExitStatus to_exit_status(Verdict verdict) {
  if (verdict == Verdict::ok) return ExitStatus::passed;
  return verdict == Verdict::violation ? ExitStatus::violated : ExitStatus::no_verdict;
}

}  // namespace faultline::cli
