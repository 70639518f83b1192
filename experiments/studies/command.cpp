#include <filesystem>

#include <faultline/base/error.hpp>
#include <faultline/base/files.hpp>
#include <faultline/base/text_table.hpp>
#include <faultline/experiments/compare/output_files.hpp>
#include <faultline/experiments/studies/command.hpp>
#include <faultline/experiments/studies/experiment.hpp>
#include <faultline/experiments/studies/plot.hpp>
#include <faultline/report/json.hpp>

namespace faultline::studies {
namespace {

Json rows_to_json(const Results& results) {
  Json rows = Json::make_array();
  for (const auto& row : results.rows) {
    Json& object = rows.push_back({});
    for (size_t i = 0; i < row.size(); ++i)
      object[results.columns[i].name] =
          row[i] == Cell("") ? Json() : std::visit([](const auto& value) { return Json(value); }, row[i].value);
  }
  return rows;
}

void print_parameters(const Experiment& experiment, bool as_json) {
  Parameters parameters;
  experiment.prepare(parameters);
  Json list = Json::make_array();
  std::vector<std::vector<std::string>> rows{{"parameter", "default", "allowed", "meaning"}};
  for (const auto& [name, default_value, allowed, help] : parameters.declarations()) {
    list.push_back({{"name", name}, {"default", default_value}, {"allowed", allowed}, {"help", help}});
    rows.push_back({name, default_value, allowed, help});
  }
  if (as_json)
    report::print_json(list);
  else
    fmt::print("{}\n\n{}", experiment.summary, format_table(rows));
}

cli::ExitStatus run_experiment_command(const cli::Arguments& arguments) {
  const auto& experiment = find_by_name(get_experiments(), "experiment", *arguments.get("NAME"));
  const bool as_json = arguments.has("--json");
  if (arguments.has("--parameters")) {
    print_parameters(experiment, as_json);
    return cli::ExitStatus::passed;
  }
  require_writable_directory(arguments.get("--out").value_or(""));
  const Results results = run_experiment(experiment.name, Parameters::parse(arguments.get_all("--set")));
  // The table comes first, so that a full disk does not lose it.
  if (!as_json) fmt::print("{}\n\n{}\n", experiment.summary, results.to_text());
  Json json{{"experiment", experiment.name}, {"rows", rows_to_json(results)}, {"notes", results.notes}};
  if (results.was_interrupted) {
    if (as_json) report::print_json(json);
    fmt::print(stderr, "Interrupted. These are the finished rows; no table or plot was written.\n");
    return cli::ExitStatus::no_verdict;
  }

  const auto svg = draw_svg(results);
  const std::string stem =
      compare::write_output_files(std::filesystem::path(arguments.get("--out").value_or("")) / experiment.name,
                                  {{".csv", results.to_csv()}, {".svg", svg}});
  if (!svg) fmt::print(stderr, "For the plot, install gnuplot (on Debian, the package gnuplot-nox).\n");

  json["csv"] = stem + ".csv";
  json["svg"] = svg ? Json(stem + ".svg") : Json();
  if (as_json)
    report::print_json(json);
  else
    fmt::print("Wrote {}.csv{}\n", stem, svg ? " and " + stem + ".svg" : "");
  return cli::ExitStatus::passed;
}

}  // namespace

cli::Command make_experiment_command() {
  return {"experiment",
          "Measure a claim about sharding: print a table, write NAME.csv and NAME.svg",
          {{.name = "NAME", .help = "One of `faultline list experiments`", .required = true},
           {.name = "--set", .value_name = "KEY=VALUE", .help = "Set a parameter", .repeats = true},
           {"--out", "DIR", "Where to write the files (default: here)"},
           {"--parameters", "", "List the experiment's parameters instead of running it"}},
          run_experiment_command};
}

}  // namespace faultline::studies
