#pragma once

#include <faultline/replay/digest_checkpoints.hpp>
#include <faultline/replay/run_spec.hpp>
#include <faultline/replay/stored_inputs.hpp>

namespace faultline {

// The contents of a failure file: a failing run and its description. See docs/failures.md.
struct FailureReport {
  static constexpr int format_version = 1;

  // Both throw an InputError. `name` identifies the text in its message.
  static FailureReport parse(std::string_view json, const std::string& name);
  static FailureReport read(const std::string& path);
  std::string to_json() const;
  // A path in `directory` that is free or already holds this report. `save` writes the report there and returns it.
  std::string get_path_in(const std::string& directory) const;
  std::string save(const std::string& directory) const;

  // Also true for a failure that `explore` found.
  bool is_shrunk() const { return spec.unlisted_choices == UnlistedChoicePolicy::benign; }

  std::string program_version;
  std::string scenario;
  ConfiguredScenario::Settings settings;
  RunSpec spec;

  std::string invariant;
  std::string detail;
  uint64_t digest = 0;
  uint64_t event_count = 0;
  Duration time{};
  DigestCheckpoints checkpoints;
  uint64_t critical_event = 0;  // See CriticalTransition. 0 if there is none or it is unknown.
  std::string replaces_file;    // The file of a failure that did not shrink, if this run was found instead.
  std::vector<std::string> configuration;
  std::vector<std::string> fault_descriptions;
  std::vector<std::string> findings;
  std::vector<std::string> causal_slice;  // Trace lines of the events that led to the violation.
  StoredInputs inputs;
};

}  // namespace faultline
