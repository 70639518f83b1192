#include <fmt/ranges.h>

#include <faultline/base/error.hpp>
#include <faultline/base/json.hpp>
#include <faultline/base/text.hpp>
#include <faultline/cli/commands/check_command.hpp>
#include <faultline/cli/options.hpp>
#include <faultline/history/check.hpp>
#include <faultline/history/formats.hpp>
#include <faultline/runner/verdict.hpp>

namespace faultline::cli {
namespace {

history::Value parse_initial(std::string text) {
  if (trim(text).empty()) return "";
  // "x=0 y=1" is short for {x 0 y 1}.
  if (text.contains('=') && !text.contains('"')) {
    std::ranges::replace(text, '=', ' ');
    text = "{" + text + "}";
  }
  try {
    return history::parse_value(text);
  } catch (const InputError& error) {
    throw InputError("--initial: {}", error.what());
  }
}

history::CheckOptions parse_check_options(const Arguments& arguments) {
  history::CheckOptions options{.workload = *arguments.get("--workload"),
                                .model = arguments.get("--model").value_or(""),
                                .allow_negative_balances = arguments.has("--allow-negative-balances")};
  if (const auto initial = arguments.get("--initial")) options.initial = parse_initial(*initial);
  options.limits.steps = UINT64_MAX;
  options.limits.time = parse_duration(arguments.get("--time-limit").value_or("60s"), "--time-limit");
  options.limits.bytes = parse_unsigned(arguments.get("--memory-limit").value_or("1024"), "--memory-limit", 1, 65'536)
                         << 20;
  options.model = history::get_model_name(options);
  return options;
}

Json witness_to_json(const history::History& checked, const history::Anomaly& anomaly) {
  const auto index = [&](history::OpId id) { return checked.operations()[id].index; };
  Json witness{{"name", anomaly.name}, {"explanation", anomaly.explanation}};
  for (const history::OpId id : anomaly.operations)
    witness["operations"].push_back({{"index", index(id)}, {"line", checked.operations()[id].line}});
  for (const auto& [from, to, kind, reason] : anomaly.cycle)
    witness["cycle"].push_back({{"from", index(from)}, {"to", index(to)}, {"kind", kind}, {"reason", reason}});
  if (!anomaly.states.empty()) witness["states"] = anomaly.states;
  return witness;
}

Json result_to_json(const std::string& path, const history::History& checked, const history::Result& result) {
  Json entry{{"file", path},
             {"verdict", history::get_verdict_name(result.verdict)},
             {"model", result.model},
             {"operations", checked.operations().size()}};
  entry["anomalies"] = Json::make_array();
  entry["witnesses"] = Json::make_array();
  for (const history::Anomaly& anomaly : result.anomalies) {
    entry["anomalies"].push_back(anomaly.name);
    entry["witnesses"].push_back(witness_to_json(checked, anomaly));
  }
  if (!result.limit.empty()) entry["limit"] = result.limit;
  if (result.vacuous) entry["vacuous"] = true;
  return entry;
}

// Prints the result, or adds it to `entries` if that is not null.
Verdict check_file(const std::string& path, const history::CheckOptions& options, Json* entries) {
  history::History checked;
  history::Result result;
  bool was_read = false;
  try {
    checked = history::read_history(path);
    was_read = true;
    if (checked.empty()) throw InputError("the history has no operations, so there is nothing to check");
    result = history::check(checked, options);
  } catch (const std::bad_alloc&) {
    result = {.verdict = history::Verdict::unknown, .model = options.model, .limit = "the machine ran out of memory"};
  } catch (const InputError& error) {
    if (!was_read) throw;
    throw InputError("{}: {}", path, error.what());
  }
  if (entries != nullptr)
    entries->push_back(result_to_json(path, checked, result));
  else
    fmt::print("{}: {}: {}\n", path, format_count(checked.operations().size(), "operation"), result.report());
  return evaluate_verdict(result).verdict;
}

ExitStatus check_files(const Arguments& arguments) {
  const auto options = parse_check_options(arguments);
  auto entries = Json::make_array();
  Verdict verdict = Verdict::ok;
  bool has_bad_file = false;
  for (const std::string& path : arguments.get_all("HISTORY")) {
    try {
      verdict = combine_verdicts(verdict, check_file(path, options, arguments.has("--json") ? &entries : nullptr));
    } catch (const InputError& error) {
      // Continue, so that the other files still get a verdict.
      fmt::print(stderr, "error: {}\n", error.what());
      entries.push_back(
          {{"file", path}, {"verdict", "unknown"}, {"anomalies", Json::make_array()}, {"error", error.what()}});
      has_bad_file = true;
    }
  }
  if (arguments.has("--json")) fmt::print("{}\n", entries.dump(2));
  return has_bad_file ? ExitStatus::bad_input : to_exit_status(verdict);
}

}  // namespace

Command make_check_command() {
  return {
      "check",
      "Check recorded histories for isolation or linearizability",
      {{"HISTORY", "FILE", "Jepsen histories: EDN, JSON or log lines", true, true},
       {"--workload", "NAME", fmt::format("One of {}", fmt::join(history::get_workload_names(), ", ")), false, true},
       {"--model", "NAME",
        fmt::format("For transactions, one of {} (the default). For set-full, linearizable",
                    fmt::join(history::get_isolation_level_names(), ", "))},
       {.name = "--initial",
        .value_name = "VALUE",
        .help = "The initial value of the registers, keys or counter, or the bank's total",
        .may_be_empty = true},
       {.name = "--allow-negative-balances", .help = "For bank: check only the total"},
       {"--time-limit", "DURATION", "For the search in each file (default 60s)"},
       {"--memory-limit", "MB", "For the search in each file (default 1024)"}},
      check_files};
}

}  // namespace faultline::cli
