#include <faultline/cli/commands/scenario_commands.hpp>
#include <faultline/report/results/failure_trace.hpp>
#include <faultline/report/results/json.hpp>
#include <faultline/report/results/text.hpp>
#include <faultline/runner/runner.hpp>

namespace faultline::cli {
namespace {

void print_run(const Arguments& arguments, const std::string& scenario, uint64_t seed, const RunReport& run) {
  if (arguments.has("--json")) {
    Json json = report::run_to_json(scenario, seed, run.result);
    json["file"] = run.failures.empty() ? Json() : Json(run.failures.front().file);
    return report::print_json(json);
  }
  fmt::print("{}", report::format_run(scenario, seed, run.result, report::should_use_color()));
  for (const SavedFailure& saved : run.failures)
    fmt::print("{}\nReplay it with:\n  {}\n", report::format_causal_slice(saved.failure.causal_slice),
               report::format_replay_command(arguments.program, saved.file));
}

ExitStatus execute_run(const Arguments& arguments, const Catalog& catalog) {
  const ConfiguredScenario scenario = read_configured_scenario(arguments, catalog);
  const std::string& name = scenario.scenario().name;
  const uint64_t seed = read_seed_option(arguments);
  const std::string directory = read_output_directory(arguments);
  const auto output = read_trace_options(arguments);

  Trace trace;
  DeferredError write_error;
  const RunReport run = run_seed(scenario, seed, output ? &trace : nullptr, directory, write_error);
  write_error.run_and_capture([&] {
    if (!output) return;
    const report::TracedRun traced{
        .title = report::format_run_title(name, scenario.settings().bug, seed),
        .trace = trace,
        .result = run.result,
        .replay_command = run.failures.empty()
                              ? fmt::format("{} --seed {}", format_repeat_command(arguments, "run"), seed)
                              : report::format_replay_command(arguments.program, run.failures.front().file)};
    output->write({traced});
    // An HTML page also shows the shrunk run, unless there is a filter, which would select other events there.
    if (!output->is_html() || arguments.has("--only")) return;
    std::vector<SavedFailure> shrunk = run.failures;
    shrink_failures(scenario, shrunk, directory);
    for (const SavedFailure& saved : shrunk)
      if (saved.failure.is_shrunk() && saved.failure.event_count < run.result.events)
        report::write_replay_trace(scenario.scenario(), saved, arguments.program, *output, {traced});
  });
  print_run(arguments, name, seed, run);
  write_error.rethrow_if_set();
  return to_exit_status(run.result.verdict);
}

}  // namespace

Command make_run_command(const Catalog& catalog) {
  return {"run", "Run one seed of a scenario",
          add_scenario_options(
              add_trace_options({{"--seed", "N|random", "Default 1"},
                                 {"--out", "DIR", "Directory for a failure file; default faultline-out"}})),
          [&catalog](const Arguments& arguments) { return execute_run(arguments, catalog); }};
}

}  // namespace faultline::cli
