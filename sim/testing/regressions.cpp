#include <faultline/kernel/crash_guard.hpp>
#include <faultline/report/results/failure_trace.hpp>
#include <faultline/report/text.hpp>
#include <faultline/runner/runner.hpp>
#include <faultline/subprocess/worker.hpp>
#include <faultline/testing/regressions.hpp>
#include <faultline/trace/causal_slice.hpp>

namespace faultline {
namespace {

namespace fs = std::filesystem;

std::string_view strip_check_number(std::string_view check) {
  const std::string_view rest = check.substr(0, check.find_last_not_of("0123456789") + 1);
  return rest.ends_with(check_name_separator) ? rest.substr(0, rest.rfind(check_name_separator)) : check;
}

// A file that names no check of this program, as one from the command line does, may still be for this check's world.
// So may a file for a check that differs only by number, since a new check renumbers those after it. Such a file
// applies if its replay violates the recorded invariant, or passes with evidence that it ran in the right world.
bool applies_to_check(const FailureReport& failure, const CheckSite& site, const CheckOptions& options,
                      const Scenario& scenario) {
  const std::string& name = failure.scenario;
  if (name == site.name || name == scenario.name || name == options.name) return true;
  if (strip_check_number(name) != strip_check_number(site.name) && site.is_known_check && site.is_known_check(name))
    return false;
  const auto reply = run_in_worker([&]() -> std::string {
    try {
      // Few neighbors are tried, since this runs for each pair of a check and a file of unknown origin.
      const ReplayResult replayed = replay_failure(scenario, failure, {}, {.max_run_count = 100});
      const bool is_same_world =
          failure.spec.get_fault_count() > 0 || replayed.result.invariant_checks[failure.invariant] > 0;
      const bool applies =
          replayed.outcome == ReplayOutcome::passes ? is_same_world : replayed.result.invariant == failure.invariant;
      return applies ? "applies" : "";
    } catch (const InputError&) {
      return "";  // The file has a parameter, bug or schedule that `scenario` lacks.
    }
  });
  return reply != "";  // A run that exits its process is a failure too.
}

std::string format_site_command(const CheckSite& site, const std::string& environment) {
  std::string command = environment;
  for (const std::string& argument : site.command) command += " " + report::quote_shell_argument(argument);
  return command;
}

// `tolerates_stale` makes a stale file pass.
CheckOutcome replay_as_check(const Scenario& scenario, const FailureReport& failure, bool tolerates_stale,
                             const std::optional<report::TraceOutput>& output = {},
                             const std::string& replay_command = "") {
  Trace trace;
  const ReplayResult replayed = replay_failure(scenario, failure, {.trace = &trace});
  if (output) output->write({report::make_traced_run(failure, trace, replayed.result, replay_command)});
  if (replayed.result.verdict == Verdict::ok || (tolerates_stale && replayed.outcome == ReplayOutcome::stale))
    return {CheckOutcome::Kind::passed, replayed.explanation};
  return {CheckOutcome::Kind::failed, replayed.explanation,
          report::format_run(failure.scenario, failure.spec.seed, replayed.result, false) +
              report::format_causal_slice(format_failure_context(trace))};
}

}  // namespace

fs::path find_regressions_directory(const CheckSite& site, const CheckOptions& options) {
  if (options.regressions == "none") return {};
  if (!options.regressions.empty()) {
    if (fs::is_directory(options.regressions)) return options.regressions;
    throw InputError("the regressions directory {} does not exist", options.regressions);
  }
  if (site.source_file.empty()) return {};
  // A relative __FILE__, as ccache produces, starts from the build directory, which is an ancestor of the program.
  std::vector<fs::path> sources{site.source_file};
  for (fs::path base = fs::read_symlink("/proc/self/exe"); base.has_relative_path();)
    sources.push_back(((base = base.parent_path()) / site.source_file).lexically_normal());
  for (const fs::path& source : sources)
    if (const fs::path directory = fs::path(source).replace_filename("regressions");
        fs::exists(source) || fs::is_directory(directory))
      return directory;
  throw InputError(
      "cannot look for saved failures beside {}, which does not exist; run the test where it was compiled, or set "
      ".regressions to a directory or to \"none\"",
      site.source_file);
}

CheckOutcome run_regressions(const fs::path& directory, const CheckSite& site, const CheckOptions& options,
                             const Scenario& scenario) {
  std::map<std::string, FailureReport> failures;
  // A dangling link or an unreadable directory throws.
  if (!directory.empty() && fs::exists(fs::symlink_status(directory)))
    for (const auto& entry :
         fs::recursive_directory_iterator(directory, fs::directory_options::follow_directory_symlink))
      if (entry.path().extension() == ".json") failures.emplace(entry.path(), FailureReport::read(entry.path()));

  CheckOutcome outcome{CheckOutcome::Kind::passed};
  for (const bool is_shrunk : {true, false}) {
    for (const auto& [file, failure] : failures) {
      if (failure.is_shrunk() != is_shrunk) continue;
      // A fix often removes a step that one of an unshrunk failure's many faults needs. Its shrunk version decides
      // then.
      const bool has_shrunk_version = !is_shrunk && std::ranges::any_of(failures, [&](const auto& entry) {
        const FailureReport& other = entry.second;
        return other.is_shrunk() && other.scenario == failure.scenario && other.invariant == failure.invariant &&
               other.spec.seed == failure.spec.seed;
      });
      if (!has_shrunk_version) outcome.regressions[file] = failure.scenario;
      if (!applies_to_check(failure, site, options, scenario)) continue;
      outcome.replayed_regressions.insert(file);
      const auto description = run_in_worker([&] {
        const CheckOutcome replayed = replay_as_check(scenario, failure, has_shrunk_version);
        return replayed.kind == CheckOutcome::Kind::passed ? "" : replayed.report + "\n" + replayed.headline + "\n";
      });
      if (description != "")
        return {CheckOutcome::Kind::failed, fmt::format("The regression {} does not pass.", file),
                description.value_or("Its process died.\n") + format_rerun_command(site, format_replay_variable(file))};
    }
  }
  return outcome;
}

CheckOutcome replay_in_process(const std::string& file, const std::optional<std::string>& trace_path,
                               const CheckSite& site, const CheckOptions& options, const Scenario& scenario) {
  const FailureReport failure = FailureReport::read(file);
  if (!applies_to_check(failure, site, options, scenario))
    return {CheckOutcome::Kind::skipped, fmt::format("FAULTLINE_REPLAY is for '{}'", failure.scenario)};
  std::optional<report::TraceOutput> output;
  if (trace_path) output.emplace(*trace_path);
  const CrashGuard guard;
  return replay_as_check(scenario, failure, false, output, format_site_command(site, format_replay_variable(file)));
}

std::string format_rerun_command(const CheckSite& site, const std::string& environment) {
  return "\nRun it again with:\n  " + format_site_command(site, environment) + "\n";
}

std::string format_replay_variable(const std::string& file) {
  return "FAULTLINE_REPLAY=" + report::quote_shell_argument(fs::absolute(file).string());
}

}  // namespace faultline
