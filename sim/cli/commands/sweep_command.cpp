#include <fmt/ranges.h>

#include <faultline/base/files.hpp>
#include <faultline/base/progress_line.hpp>
#include <faultline/base/text.hpp>
#include <faultline/cli/commands/scenario_commands.hpp>
#include <faultline/report/output_file.hpp>
#include <faultline/report/results/json.hpp>
#include <faultline/report/results/junit.hpp>
#include <faultline/report/results/sweep_page.hpp>
#include <faultline/report/results/text.hpp>
#include <faultline/runner/runner.hpp>
#include <faultline/subprocess/interrupt.hpp>
#include <faultline/sweep/merge.hpp>

namespace faultline::cli {
namespace {

SweepOptions read_sweep_options(const Arguments& arguments, const Scenario& scenario) {
  SweepOptions options{.first_seed = read_seed_option(arguments),
                       .runs = scenario.default_runs,
                       .keep_going = arguments.has("--keep-going")};
  if (const auto limit = arguments.get("--for")) {
    options.time_limit = parse_duration(*limit, "--for");
    options.runs = UINT64_MAX;
  }
  if (const auto runs = arguments.get("--runs")) options.runs = parse_unsigned(*runs, "--runs", 1);
  if (const auto jobs = arguments.get("--jobs"))
    options.jobs = static_cast<int>(parse_unsigned(*jobs, "--jobs", 1, 1000));
  if (const auto strategy = arguments.get("--strategy")) options.strategy = parse_strategy(*strategy);
  return options;
}

SweepRecord::Plan make_sweep_plan(const Arguments& arguments, const ConfiguredScenario& scenario,
                                  const SweepOptions& options) {
  const ConfiguredScenario::Settings& settings = scenario.settings();
  const bool has_random_seed = to_lowercase(arguments.get("--seed").value_or("")) == "random";
  SweepRecord::Plan plan{{"scenario", scenario.scenario().name},
                         {"--seed", has_random_seed ? "random" : std::to_string(options.first_seed)},
                         {"--runs", options.runs == UINT64_MAX ? "unlimited" : std::to_string(options.runs)},
                         {"--keep-going", options.keep_going ? "on" : "off"},
                         {"--strategy", to_string(options.strategy)},
                         {"--faults", settings.schedule ? settings.schedule->to_csv() : "random"}};
  if (const auto& source = scenario.scenario().source) plan["scenario file"] = format_digest(hash_text(source->text));
  if (!settings.bug.empty()) plan["--bug"] = settings.bug;
  for (const auto& [name, value] : settings.parameters) plan["--set " + name] = value;
  return plan;
}

std::string format_settings(const Arguments& arguments) {
  std::vector<std::string> words;
  for (const char* option : {"--bug", "--set", "--faults", "--strategy"})
    for (const std::string& value : arguments.get_all(option))
      words.push_back(fmt::format("{} {}", option, report::quote_shell_argument(value)));
  return fmt::to_string(fmt::join(words, " "));
}

void write_sweep_reports(const Arguments& arguments, const SweepReport& sweep, SweepShard shard,
                         DeferredError& write_error) {
  const bool is_json = arguments.has("--json");
  if (is_json)
    report::print_json(report::sweep_to_json(sweep));
  else
    fmt::print("{}", report::format_sweep(sweep, arguments.program, report::should_use_color()));
  // Shards may share a directory, so only `merge` writes their page.
  if (!arguments.has("--shard"))
    write_error.run_and_capture([&] {
      fmt::print(is_json ? stderr : stdout, "\n{}",
                 report::write_sweep_page(read_output_directory(arguments), sweep, arguments.program));
    });
  std::fflush(stdout);
  if (const auto path = arguments.get("--junit")) {
    std::string test_name = sweep.settings.empty() ? "sweep" : "sweep " + sweep.settings;
    if (shard.count > 1) test_name += fmt::format(" --shard {}/{}", shard.index, shard.count);
    report::require_replaceable(*path, report::OutputKind::junit_report);
    write_file(*path, report::format_sweep_junit(sweep, test_name, arguments.program));
  }
  write_error.rethrow_if_set();
}

SweepReport run_sweep_with_progress(const Arguments& arguments, const ConfiguredScenario& scenario,
                                    SweepOptions options, SweepStore& store, DeferredError& write_error) {
  const ProgressLine progress;
  const uint64_t runs = store.get_record().shard.get_seed_range(options.runs).runs;
  const std::string goal = runs == UINT64_MAX ? "" : " of " + format_thousands(runs);
  options.on_progress = [&, earlier = store.get_record()](const SweepTotals& totals, Duration elapsed) {
    progress.show(fmt::format("{}{} runs, {} failed, {:.0f}s", format_thousands(earlier.totals.runs + totals.runs),
                              goal, earlier.totals.failed + totals.failed, to_seconds(earlier.elapsed + elapsed)));
  };
  return run_sweep(scenario, options, read_output_directory(arguments),
                   arguments.has("--no-shrink") ? Shrinking::off : Shrinking::on, write_error, &store);
}

ExitStatus execute_sweep(const Arguments& arguments, const Catalog& catalog) {
  const ConfiguredScenario scenario = read_configured_scenario(arguments, catalog);
  const SweepOptions options = read_sweep_options(arguments, scenario.scenario());
  const SweepShard shard = SweepShard::parse(arguments.get("--shard").value_or("1/1"));
  // Checked first, so that a long sweep is not wasted.
  require_writable_directory(read_output_directory(arguments));
  if (const auto path = arguments.get("--junit")) report::require_replaceable(*path, report::OutputKind::junit_report);

  SweepStore store(read_output_directory(arguments), make_sweep_plan(arguments, scenario, options),
                   format_settings(arguments), shard, options, StoredInputs::capture(scenario.scenario()));
  if (arguments.has("--resume")) store.resume();
  if (store.get_record().state == SweepRecord::State::finished && options.time_limit == forever)
    fmt::print(stderr, "This sweep had already finished. To start a new one, omit --resume.\n");
  if (arguments.has("--out") || arguments.has("--shard")) store.save();
  std::optional<InterruptScope> interrupt_scope(std::in_place);
  DeferredError write_error;
  const SweepReport sweep = run_sweep_with_progress(arguments, scenario, options, store, write_error);

  write_error.run_and_capture(
      [&] { report::write_failure_pages(scenario.scenario(), sweep.failures, arguments.program); });
  write_sweep_reports(arguments, sweep, shard, write_error);
  interrupt_scope.reset();

  const Verdict verdict = evaluate_verdict(sweep.result).verdict;
  if (verdict == Verdict::ok && arguments.has("--runs") &&
      sweep.result.totals.runs < shard.get_seed_range(options.runs).runs)
    fmt::print(stderr, "--for ended the sweep before --runs did.\n");
  if (sweep.result.interrupted)
    fmt::print(stderr, "To continue, run the same command with --resume.\n");
  else if (verdict != Verdict::ok && arguments.has("--shard"))
    store.wait_for_launch_group();
  return to_exit_status(verdict);
}

ExitStatus execute_merge(const Arguments& arguments) {
  if (const auto path = arguments.get("--junit")) report::require_replaceable(*path, report::OutputKind::junit_report);
  const MergedSweep merged = merge_shards(arguments.get_all("DIR"));
  DeferredError write_error;
  write_sweep_reports(arguments, merged.report, {}, write_error);
  for (const std::string& note : merged.notes) fmt::print(stderr, "{}\n", note);
  return to_exit_status(evaluate_verdict(merged.report.result).verdict);
}

}  // namespace

Command make_sweep_command(const Catalog& catalog) {
  return {"sweep", "Run many seeds of a scenario on all cores",
          add_scenario_options(
              {{"--seed", "FIRST|random", "Default 1"},
               {"--runs", "N", "Number of seeds; the scenario has a default"},
               {"--for", "DURATION", "Stop after this wall time"},
               {"--jobs", "N", "Worker processes; default one for each core"},
               {"--keep-going", "", "Do not stop at the first failure"},
               {"--strategy", "NAME", "random (the default), pct or guided"},
               {"--no-shrink", "", "Save failures only as they were found"},
               {"--junit", "FILE", "Also write a JUnit report"},
               {"--shard", "I/N|auto", "Run one part of the seeds; auto reads the rank from mpirun or Slurm"},
               {"--out", "DIR", "Directory for results and failure files; default faultline-out"},
               {"--resume", "", "Continue from the results in that directory"}}),
          [&catalog](const Arguments& arguments) { return execute_sweep(arguments, catalog); }};
}

Command make_merge_command() {
  return {"merge",
          "Merge the results of a sweep's shards",
          {{.name = "DIR", .help = "Their output directories, or .sweep files", .repeats = true, .required = true},
           {"--junit", "FILE", "Also write a JUnit report"},
           {"--out", "DIR", "Directory for report.html; default faultline-out"}},
          execute_merge};
}

}  // namespace faultline::cli
