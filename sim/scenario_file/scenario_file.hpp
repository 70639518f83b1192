#pragma once

// Scenario files. See docs/commands.md.

#include <faultline/scenario_file/table.hpp>
#include <faultline/world/scenario.hpp>
#include <faultline/world/scenario_source.hpp>

namespace faultline::scenario_file {

// A parsed scenario file, as a Loader sees it.
class ScenarioFile {
 public:
  explicit ScenarioFile(ScenarioSource source);

  const Table& get_root() const { return root_; }
  // Absolute. Relative paths in the file start here.
  std::string get_directory() const;
  // Returns the absolute form of `path`, and adds it to the files whose fingerprints are stored with results.
  std::string add_input_file(const std::string& path);
  // The same, but returns the file's contents. Throws an InputError if it cannot be read.
  std::string read_input_file(const std::string& path);
  const ScenarioSource& get_source() const { return source_; }

 private:
  ScenarioSource source_;
  Table root_;
};

// Makes scenarios from one kind of scenario file.
struct Loader {
  std::string key;  // The top-level key that identifies this kind: "node" or "sql".
  // Must read all of its keys and input files before it returns, since the remaining keys are then refused.
  //
  // It leaves Scenario::name and Scenario::source, [parameters] and [faults] to `load_scenario`. Those parameters reach
  // Scenario::prepare as if from --set. After the setup function has returned, [faults] overrides the bounds that it
  // passed to Faults::random.
  std::function<Scenario(ScenarioFile&)> load;
  std::string other_key;  // If not empty, it also identifies this kind, in a file without the key of any loader.
};

// Loads `source` with the element of `loaders` whose key it has. Throws an InputError that names the file and line.
Scenario load_scenario(ScenarioSource source, const std::vector<Loader>& loaders);

}  // namespace faultline::scenario_file
