#include <faultline/cli/options.hpp>
#include <faultline/experiments/demo/command.hpp>
#include <faultline/experiments/demo/screen.hpp>
#include <faultline/report/json.hpp>
#include <faultline/report/text.hpp>
#include <faultline/runner/verdict.hpp>

namespace faultline::demo {
namespace {

Json make_run_json(const ProtocolRun& run) {
  if (!run.input_error.empty()) return {{"scenario", run.scenario}, {"not_run", run.input_error}};
  Json json = report::run_to_json(run.scenario, 1, run.result);
  json["commit_latency_seconds"] = to_seconds(run.commit_latency);
  json["moments"] = Json::make_array();
  const report::TimelineSummary key_events =
      report::summarize_timeline(run.trace, report::TraceOverview(run.trace, run.result.time));
  for (const auto& [time, kind, text, record_index] : key_events.key_events)
    json["moments"].push_back({{"seconds", to_seconds(time)}, {"kind", to_string(kind)}, {"text", text}});
  return json;
}

cli::ExitStatus run_demo(const cli::Arguments& arguments, const cli::Catalog& catalog) {
  const std::string crash =
      fmt::format("when,fault,target,for\nat:before-decision,crash,self,{}\n", format_exact_duration(outage_duration));
  const FaultSchedule schedule = cli::read_schedule_option(arguments).value_or(FaultSchedule::parse(crash, "the demo"));
  const auto output = cli::read_trace_options(arguments);
  const std::vector<ProtocolRun> protocol_runs =
      compare_protocols(catalog, schedule, Parameters::parse(arguments.get_all("--set")));

  std::vector<report::TracedRun> runs;
  Verdict verdict = Verdict::ok;
  for (const ProtocolRun& run : protocol_runs) {
    if (!run.input_error.empty()) continue;
    runs.push_back(
        {run.title + ": " + run.subtitle, run.trace, run.result, 0, cli::format_repeat_command(arguments, "demo")});
    verdict = combine_verdicts(verdict, evaluate_verdict(run.result).verdict);
  }
  if (output) output->write(runs);

  const Duration wait = measure_wait_without_majority(catalog);
  if (arguments.has("--json"))
    report::print_json({{"runs", std::views::transform(protocol_runs, make_run_json)},
                        {"without_majority_seconds", to_seconds(wait)}});
  else
    fmt::print("{}", format_screen(schedule, protocol_runs, wait, report::should_use_color()));
  return cli::to_exit_status(verdict);
}

}  // namespace

cli::Command make_demo_command(const cli::Catalog& catalog) {
  return {"demo", "Crash a coordinator: two-phase commit blocks, and a status tablet does not",
          cli::add_trace_options({{"--faults", "FILE.csv", "Another fault schedule"},
                                  {"--set", "KEY=VALUE", "Set a parameter of either scenario", true}}),
          [&catalog](const cli::Arguments& arguments) { return run_demo(arguments, catalog); }};
}

}  // namespace faultline::demo
