#include <filesystem>

#include <faultline/base/files.hpp>
#include <faultline/base/progress_line.hpp>
#include <faultline/base/text.hpp>
#include <faultline/base/text_table.hpp>
#include <faultline/experiments/compare/command.hpp>
#include <faultline/experiments/compare/output_files.hpp>
#include <faultline/experiments/compare/picture.hpp>
#include <faultline/experiments/compare/table.hpp>
#include <faultline/report/json.hpp>
#include <faultline/report/text.hpp>
#include <faultline/runner/verdict.hpp>

namespace faultline::compare {
namespace {

// An argument NAME or FILE.toml, with any number of :KEY=VALUE after it.
struct SubjectArgument {
  explicit SubjectArgument(const std::string& text) : name(text) {
    std::vector<std::string> assignments;
    for (size_t colon = name.rfind(':'); colon != std::string::npos && name.find('=', colon) != std::string::npos;
         colon = name.rfind(':')) {
      assignments.insert(assignments.begin(), name.substr(colon + 1));
      name.resize(colon);
    }
    settings = Parameters::parse(assignments);
  }

  std::string name;
  Parameters::Values settings;
};

std::vector<Subject> read_subjects(const cli::Arguments& arguments, const cli::Catalog& catalog) {
  constexpr size_t max_subject_count = 32;
  const std::vector<std::string> labels = arguments.get_all("SCENARIO");
  if (labels.size() > max_subject_count) throw InputError("compare takes at most {} scenarios", max_subject_count);
  std::vector<Subject> subjects;
  for (const std::string& label : labels) {
    if (std::ranges::contains(subjects, label, &Subject::label))
      throw InputError("'{0}' is given twice; to compare two settings, write {0}:KEY=VALUE", label);
    const SubjectArgument argument(label);
    Subject& subject = subjects.emplace_back(label, catalog.find_scenario(argument.name));
    if (!subject.scenario.source && !subject.has_parameter("rate"))
      throw InputError("'{}' has no transactions to compare; name a commit or store scenario, or a scenario file",
                       argument.name);
    distribute_settings({&subject, 1}, argument.settings);
  }
  distribute_settings(subjects, Parameters::parse(arguments.get_all("--set")));
  return subjects;
}

std::vector<Measurement> measure_subjects(std::vector<Subject> subjects, const FaultSchedule& schedule, int run_count) {
  ProgressLine progress;
  std::vector<Measurement> measurements;
  for (Subject& subject : subjects) {
    progress.step(subjects.size(), escape_control_characters(subject.label));
    measurements.push_back(measure_subject(std::move(subject), schedule, run_count));
    if (measurements.back().runs.results.back().fatal) break;
  }
  return measurements;
}

// The command that repeats the first failed run of `measurement`, or else its first run.
std::string format_run_command(const cli::Arguments& arguments, const Measurement& measurement) {
  std::string command = fmt::format("{} run {} --seed {} --faults {}", report::quote_shell_argument(arguments.program),
                                    report::quote_shell_argument(SubjectArgument(measurement.subject.label).name),
                                    measurement.find_failed_run().value_or(0) + 1,
                                    report::quote_shell_argument(arguments.get("--faults").value_or("none")));
  for (const auto& [name, value] : measurement.subject.parameters)
    command += " --set " + report::quote_shell_argument(fmt::format("{}={}", name, value));
  return command;
}

// A subject that passes without reporting any transaction has nothing to compare.
bool is_unmeasured(const Measurement& measurement) {
  return measurement.passed_run_count > 0 && measurement.runs.commits.empty() &&
         measurement.unacknowledged_count.value_or(0) == 0;
}

std::string format_warnings(const cli::Arguments& arguments, std::span<const Measurement> measurements) {
  std::string text;
  for (const Measurement& measurement : measurements) {
    const std::string& label = measurement.subject.label;
    for (const auto& [name, value] : Parameters::parse(arguments.get_all("--set")))
      if (!measurement.subject.has_parameter(to_lowercase(name)))
        text +=
            escape_control_characters(fmt::format("{} has no parameter '{}', and ran without it.", label, name)) + "\n";
    if (is_unmeasured(measurement))
      text +=
          escape_control_characters(label) +
          " reported no commit. A program writes 'commit_latency_seconds SECONDS' to $FAULTLINE_METRICS for each.\n";
    if (measurement.find_failed_run())
      text += report::format_paragraph(fmt::format("{}: {}\n{}", label, format_failed_runs(measurement),
                                                   format_run_command(arguments, measurement)));
  }
  return text;
}

cli::ExitStatus run_compare(const cli::Arguments& arguments, const cli::Catalog& catalog) {
  constexpr uint64_t max_run_count = 1000;
  const auto run_count =
      static_cast<int>(parse_unsigned(arguments.get("--runs").value_or("5"), "--runs", 1, max_run_count));
  const FaultSchedule schedule = cli::read_schedule_option(arguments).value_or(FaultSchedule{});
  const std::filesystem::path output_directory = arguments.get("--out").value_or("");
  require_writable_directory(output_directory);
  const std::vector<Measurement> measurements =
      measure_subjects(read_subjects(arguments, catalog), schedule, run_count);

  Verdict verdict = Verdict::ok;
  Json json = Json::make_array();
  for (const Measurement& measurement : measurements) {
    verdict = combine_verdicts(verdict, measurement.runs.verdict);
    if (is_unmeasured(measurement)) verdict = combine_verdicts(verdict, Verdict::unknown);
    json.push_back(measurement_to_json(measurement)).append("run_command", format_run_command(arguments, measurement));
  }
  // The figures are printed first, so that a full disk does not lose them.
  const std::vector<std::string> conditions = describe_conditions(measurements, schedule);
  const std::vector<std::string> notes = describe_figures(measurements);
  const bool as_json = arguments.has("--json");
  if (as_json) {
    report::print_json(json);
  } else {
    for (const std::string& condition : conditions) fmt::print("{}\n", escape_control_characters(condition));
    fmt::print("\n{}\n", format_comparison_table(measurements));
    for (const std::string& note : notes) fmt::print("{}\n", note);
  }
  std::FILE* const messages = as_json ? stderr : stdout;
  fmt::print(messages, "{}", format_warnings(arguments, measurements));

  const Timelines timelines(measurements);
  const std::string stem = write_output_files(
      output_directory / "compare", {{".svg", render_comparison_svg(measurements, timelines, conditions, notes)},
                                     {".csv", format_comparison_csv(measurements)},
                                     {".json", json.dump(2) + "\n"},
                                     {".timeline.csv", format_timeline_csv(measurements, timelines)}});
  fmt::print(messages, "{1}Wrote {0}.svg, {0}.csv, {0}.json and {0}.timeline.csv\n", stem, as_json ? "" : "\n");
  return cli::to_exit_status(verdict);
}

}  // namespace

cli::Command make_compare_command(const cli::Catalog& catalog) {
  return {"compare",
          "Run commit scenarios under one schedule, topology and load: print a table, and draw both over time",
          {{.name = "SCENARIO",
            .help = "Scenarios or scenario files; NAME:KEY=VALUE sets a parameter of one",
            .repeats = true,
            .required = true},
           {"--faults", "FILE.csv", "The fault schedule (default: none)"},
           {"--set", "KEY=VALUE", "Set a parameter of every scenario that has it, such as round_trips", true},
           {"--runs", "N", "Runs of each scenario, with the seeds 1 to N (default: 5)"},
           {"--out", "DIR", "Where to write the picture and the tables (default: here)"}},
          [&catalog](const cli::Arguments& arguments) { return run_compare(arguments, catalog); }};
}

}  // namespace faultline::compare
