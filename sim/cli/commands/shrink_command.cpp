#include <faultline/base/files.hpp>
#include <faultline/base/progress_line.hpp>
#include <faultline/cli/commands/scenario_commands.hpp>
#include <faultline/cli/commands/stored_failure.hpp>
#include <faultline/report/results/json.hpp>
#include <faultline/report/results/text.hpp>
#include <faultline/runner/runner.hpp>
#include <faultline/search/shrink/shrink.hpp>
#include <faultline/subprocess/interrupt.hpp>
#include <faultline/subprocess/worker.hpp>

namespace faultline::cli {
namespace {

ShrinkBudget read_shrink_budget(const Arguments& arguments) {
  const auto limit = arguments.get("--for");
  if (!limit) return {};
  return {.event_count = UINT64_MAX, .cpu_time = parse_duration(*limit, "--for"), .is_exhaustive = true};
}

// Prints why `failure` could not be shrunk, and returns the exit status of `replay`.
ExitStatus report_unshrinkable(const Arguments& arguments, const Scenario& scenario, const FailureReport& failure) {
  const auto reply = run_in_worker([&] {
    const ReplayResult replayed = replay_failure(scenario, failure);
    return (arguments.has("--json") ? report::replay_to_json(failure, replayed).dump(2)
                                    : "Nothing was shrunk. " + replayed.explanation) +
           static_cast<char>(to_exit_status(replayed.result.verdict));
  });
  if (!reply) throw InputError("this run exits its process, so its choices cannot be recorded or shrunk");
  fmt::print("{}\n", std::string_view(*reply).substr(0, reply->size() - 1));
  return static_cast<ExitStatus>(reply->back());
}

ExitStatus execute_shrink(const Arguments& arguments, const Catalog& catalog) {
  const std::string file = *arguments.get("FILE");
  const StoredFailure stored = StoredFailure::read(arguments, catalog);
  const FailureReport& failure = stored.failure;
  const ConfiguredScenario scenario(stored.scenario, failure.settings);
  const ShrinkBudget budget = read_shrink_budget(arguments);
  const std::string directory = read_output_directory(arguments);
  require_writable_directory(directory);

  std::optional<FailureReport> shrunk;
  {
    const InterruptScope scope;
    const ProgressLine progress;
    progress.show("shrinking");
    shrunk = shrink(scenario, failure, budget);
  }
  if (!shrunk) return report_unshrinkable(arguments, scenario.scenario(), failure);
  const SavedFailure saved{*shrunk, shrunk->save(directory), file};
  if (arguments.has("--json"))
    report::print_json(report::failure_to_json(saved));
  else
    fmt::print("{}\nReplay it with:\n  {}\n", report::format_failure(*shrunk, report::should_use_color()),
               report::format_replay_command(arguments.program, saved.file));
  return ExitStatus::violated;
}

}  // namespace

Command make_shrink_command(const Catalog& catalog) {
  return {"shrink",
          "Minimize a failure",
          {{.name = "FILE", .help = "A failure file, which is not modified", .required = true},
           StoredFailure::make_scenario_option(),
           {"--for", "DURATION", "Search for fewer faults for this much CPU time"},
           {"--out", "DIR", "Directory for the new file; default faultline-out"}},
          [&catalog](const Arguments& arguments) { return execute_shrink(arguments, catalog); }};
}

}  // namespace faultline::cli
