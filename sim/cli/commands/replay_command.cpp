#include <cstring>
#include <filesystem>
#include <unistd.h>

#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/cli/commands/scenario_commands.hpp>
#include <faultline/cli/commands/stored_failure.hpp>
#include <faultline/kernel/crash_guard.hpp>
#include <faultline/report/results/failure_trace.hpp>
#include <faultline/report/results/json.hpp>
#include <faultline/report/results/text.hpp>
#include <faultline/runner/runner.hpp>
#include <faultline/subprocess/worker.hpp>
#include <faultline/trace/causal_slice.hpp>

namespace faultline::cli {
namespace {

bool is_debugger_attached() { return !read_file("/proc/self/status", 1 << 20).contains("TracerPid:\t0\n"); }

[[noreturn]] void restart_in_debugger(const Arguments& arguments, uint64_t event) {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::vector<std::string> words{
      "gdb", "-q", "-ex", "run", "--args", program, "replay", "--break-at", std::to_string(event)};
  if (const auto file = arguments.get("--scenario")) words.push_back("--scenario=" + *file);
  words.insert(words.end(), {"--", *arguments.get("FILE")});
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  execvp(argv[0], argv.data());
  throw InputError("--break-at needs a debugger: install gdb, or run this command under another ({})",
                   std::strerror(errno));
}

// Counts the events by replaying: the code may have changed, and a run that exited its process recorded no count.
void require_event(const Scenario& scenario, const FailureReport& failure, uint64_t event) {
  run_in_worker([&] {
    const uint64_t event_count = replay_failure(scenario, failure, {}, {.max_run_count = 0}).result.events;
    if (event > event_count) throw InputError("--break-at: the run has only {}", format_count(event_count, "event"));
    return "";
  });
}

ExitStatus execute_replay(const Arguments& arguments, const Catalog& catalog) {
  const auto [failure, scenario, changed_files] = StoredFailure::read(arguments, catalog);
  const auto output = read_trace_options(arguments);

  Trace trace;
  Instruments instruments{.trace = &trace};
  std::optional<CrashGuard> guard;
  if (const auto event = arguments.get("--break-at")) {
    instruments.break_at =
        parse_unsigned(std::string_view(*event).substr(event->starts_with('#') ? 1 : 0), "--break-at", 1);
    require_event(scenario, failure, instruments.break_at);
    if (!scenario.has_own_debugger && !is_debugger_attached()) restart_in_debugger(arguments, instruments.break_at);
  } else {
    guard.emplace();
  }
  const ReplayResult replayed = replay_failure(scenario, failure, instruments);
  DeferredError write_error;
  const FailureReport& shown = replayed.neighbor ? *replayed.neighbor : failure;
  std::string neighbor_file;
  if (replayed.neighbor)
    write_error.run_and_capture([&] { neighbor_file = shown.save(read_output_directory(arguments)); });
  const std::string command =
      report::format_replay_command(arguments.program, neighbor_file.empty() ? *arguments.get("FILE") : neighbor_file);
  if (output)
    write_error.run_and_capture(
        [&] { output->write({report::make_traced_run(shown, trace, replayed.result, command)}); });

  if (arguments.has("--json")) {
    Json json = report::replay_to_json(shown, replayed);
    json["neighbor_file"] = report::make_string_or_null(neighbor_file);
    json["changed_files"] = changed_files;
    report::print_json(json);
  } else {
    fmt::print("{}{}\n{}\n",
               report::format_run(shown.scenario, shown.spec.seed, replayed.result, report::should_use_color()),
               report::format_causal_slice(format_failure_context(trace)), replayed.explanation);
    if (!neighbor_file.empty())
      fmt::print("\nReplay that run with:\n  {}\n", report::format_replay_command(arguments.program, neighbor_file));
  }
  write_error.rethrow_if_set();
  return to_exit_status(replayed.result.verdict);
}

}  // namespace

Command make_replay_command(const Catalog& catalog) {
  return {"replay", "Run a failure file again",
          add_trace_options(
              {{.name = "FILE", .help = "A failure file", .required = true},
               {"--out", "DIR", "Directory for the file of a neighboring run that fails; default faultline-out"},
               StoredFailure::make_scenario_option(),
               {"--break-at", "EVENT", "Stop in the debugger just before this event"}}),
          [&catalog](const Arguments& arguments) { return execute_replay(arguments, catalog); }};
}

}  // namespace faultline::cli
