#pragma once

#include <set>

#include <faultline/base/json.hpp>
#include <faultline/world/scenario.hpp>
#include <faultline/world/scenario_source.hpp>

namespace faultline {

// What a failure file or a sweep result stores about the host's files: the scenario file, if there is one, and a
// fingerprint of each file that was read. Paths in the scenario file's project are relative, so that they hold in
// another checkout.
struct StoredInputs {
  // The scenario file of `scenario`, and the files that its loader found.
  static StoredInputs capture(const Scenario& scenario);
  // Reads the member "inputs" of `object`, which may be absent.
  static StoredInputs read_from(const Json& object);
  // Adds that member unless there is nothing to store.
  void write_to(Json& object) const;

  // Fingerprints each of the absolute `paths` that has no fingerprint yet. Ignores all but regular files.
  void add_files(const std::set<std::string>& paths);

  bool has_scenario_file() const { return !scenario_path.empty(); }
  // The stored text, with the path that the scenario file has now. That is looked for from each parent directory of
  // `stored_file`, then from each of the working directory, then in `directory`. Throws an InputError if none has it.
  ScenarioSource locate_scenario_file(const std::string& stored_file) const;
  // The files whose fingerprint differs now, for a scenario file at `current_path`, which is included if its text does.
  std::vector<std::string> find_changed_files(const std::string& current_path) const;

  // Relative to the root of its Git checkout, or else to the working directory if it is below that, or else to
  // `directory`.
  std::string scenario_path;
  std::string directory;  // The absolute directory of the scenario file.
  std::string scenario_text;
  std::map<std::string, std::string> fingerprints;  // By path, which is absolute or relative to `directory`.
};

}  // namespace faultline
