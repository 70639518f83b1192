#pragma once

// Runs several scenarios under one schedule and one set of parameters. `faultline compare`, the demo and the experiment
// `commit-protocols` are built on it.

#include <faultline/world/scenario.hpp>

namespace faultline::compare {

// One scenario in a comparison.
struct Subject {
  // Throws an InputError if `scenario` is invalid with its default parameters.
  Subject(std::string name, Scenario compared_scenario);

  bool has_parameter(const std::string& name) const { return std::ranges::contains(parameter_names, name); }
  // Adds each of `values` that the scenario declares, unless `parameters` has a value for it already.
  void add_parameters(const Parameters::Values& values);

  std::string label;
  Scenario scenario;
  std::vector<std::string> parameter_names;
  Parameters::Values parameters;
};

// Calls add_parameters(settings) on each subject. Throws an InputError for a setting that no subject declares.
void distribute_settings(std::span<Subject> subjects, const Parameters::Values& settings);

struct SubjectRuns {
  std::vector<RunResult> results;     // For the seeds 1, 2, ... A run that tested nothing has Verdict::unknown.
  std::vector<CommitRecord> commits;  // Of the runs that passed.
  Verdict verdict = Verdict::ok;
};

// Runs `subject` with the seeds 1 to `run_count`, or until a run is fatal. `schedule` replaces the random faults.
// `trace`, if not null, receives the first run. Throws an InputError for an invalid parameter or schedule.
SubjectRuns run_subject(const Subject& subject, const FaultSchedule& schedule, int run_count, Trace* trace = nullptr);

}  // namespace faultline::compare
