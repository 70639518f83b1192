#include <filesystem>

#include <faultline/cli/commands/stored_failure.hpp>

namespace faultline::cli {

StoredFailure StoredFailure::read(const Arguments& arguments, const Catalog& catalog) {
  const std::string file = *arguments.get("FILE");
  const auto replacement = arguments.get("--scenario");
  StoredFailure stored{FailureReport::read(file)};
  const StoredInputs& inputs = stored.failure.inputs;
  ScenarioSource source;
  if (inputs.has_scenario_file()) {
    source = replacement ? ScenarioSource::read(*replacement) : inputs.locate_scenario_file(file);
  } else if (replacement) {
    throw InputError("--scenario needs a failure of a scenario file, and {} is one of '{}'", file,
                     stored.failure.scenario);
  }
  stored.changed_files = inputs.find_changed_files(source.path);
  for (const std::string& path : stored.changed_files)
    fmt::print(stderr, "{} has {} since the failure was saved.{}\n", path,
               std::filesystem::exists(path) ? "changed" : "been removed",
               path == source.path && !replacement
                   ? " This run uses the saved text; to use the current text, name the file with --scenario."
                   : "");
  stored.scenario = inputs.has_scenario_file() ? catalog.load_scenario(source)
                                               : find_by_name(catalog, "scenario", stored.failure.scenario);
  return stored;
}

Option StoredFailure::make_scenario_option() {
  return {"--scenario", "FILE.toml", "Use this scenario file instead of the text that the failure file holds"};
}

}  // namespace faultline::cli
