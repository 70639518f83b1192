#include <faultline/base/error.hpp>
#include <faultline/base/files.hpp>
#include <faultline/base/progress_line.hpp>
#include <faultline/base/text.hpp>
#include <faultline/cli/commands/scenario_commands.hpp>
#include <faultline/report/results/json.hpp>
#include <faultline/report/results/text.hpp>
#include <faultline/runner/verdict.hpp>

namespace faultline::cli {
namespace {

ExploreOptions read_explore_options(const Arguments& arguments) {
  constexpr uint64_t max_run_count = 100'000'000;
  ExploreOptions options{.keep_going = arguments.has("--keep-going")};
  if (const auto depth = arguments.get("--depth"))
    options.depth = to_lowercase(*depth) == "all" ? UINT64_MAX : parse_unsigned(*depth, "--depth, unless it is 'all',");
  if (const auto runs = arguments.get("--runs"))
    options.max_run_count = parse_unsigned(*runs, "--runs", 1, max_run_count);
  if (const auto limit = arguments.get("--for")) options.time_limit = parse_duration(*limit, "--for");
  if (const auto outages = arguments.get("--outages")) {
    std::vector<FaultDescriptor> kinds;
    std::ranges::copy_if(get_fault_descriptors(), std::back_inserter(kinds),
                         [](const auto& kind) { return kind.has_trait(starts_at_step); });
    FaultSet selected;
    for (const std::string_view name : split(*outages, ", "))
      selected = selected + FaultSet{find_by_name(kinds, "outage", to_lowercase(name)).kind};
    if (selected.bits == 0) throw InputError("--outages needs at least one kind");
    options.outages = selected;
  }
  return options;
}

ExplorationResult explore_with_progress(const ConfiguredScenario& scenario, ExploreOptions options) {
  const ProgressLine progress;
  options.on_progress = [&](uint64_t runs, uint64_t depth) {
    progress.show(fmt::format("{}, at depth {}", format_count(runs, "run"), depth));
  };
  return explore(scenario, options);
}

ExitStatus execute_explore(const Arguments& arguments, const Catalog& catalog) {
  const ConfiguredScenario scenario = read_configured_scenario(arguments, catalog);
  const ExploreOptions options = read_explore_options(arguments);
  const std::string directory = read_output_directory(arguments);
  require_writable_directory(directory);

  const ExplorationResult result = explore_with_progress(scenario, options);
  std::vector<SavedFailure> failures;
  failures.reserve(result.failures.size());
  for (const FailureReport& failure : result.failures) failures.push_back({failure, failure.save(directory)});
  const std::string& name = scenario.scenario().name;
  if (arguments.has("--json"))
    report::print_json(report::exploration_to_json(name, result, failures));
  else
    fmt::print("{}", report::format_exploration(name, result, failures, arguments.program, report::should_use_color()));
  return to_exit_status(evaluate_verdict(result).verdict);
}

}  // namespace

Command make_explore_command(const Catalog& catalog) {
  return {"explore", "Execute every run with at most a few faults and reorderings",
          add_scenario_options(
              {{"--depth", "K|all", "Maximum deviations from the benign run; default 2"},
               {"--outages", "LIST",
                "Fault kinds to try at each send, sync and point; default crash, or all if no crash is allowed"},
               {"--runs", "N", "Stop after this many runs; default 5,000,000"},
               {"--for", "DURATION", "Stop after this wall time"},
               {"--keep-going", "", "Do not stop at the first failure"},
               {"--out", "DIR", "Directory for failure files; default faultline-out"}}),
          [&catalog](const Arguments& arguments) { return execute_explore(arguments, catalog); }};
}

}  // namespace faultline::cli
