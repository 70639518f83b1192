#pragma once

#include <faultline/base/parameters.hpp>
#include <faultline/world/world.hpp>

namespace faultline {

struct ScenarioSource;

struct NamedDescription {
  std::string name;
  std::string summary;
};

// A model with its workload, faults and invariants, under the name by which commands select it.
struct Scenario {
  std::string name;
  std::string summary;
  // Called once. Reads the parameters and returns the setup function of each run.
  std::function<Setup(Parameters&)> prepare;
  std::vector<NamedDescription> points;  // Describes Node::point names. Schedules may use others too.
  std::vector<NamedDescription> bugs;    // The planted bugs that --bug can enable.
  std::vector<std::string> probes;       // Lets a sweep report probes that no run evaluated.
  std::string faults_left_out;           // Which default fault kinds are disabled, and why.
  uint64_t default_runs = 1000;
  // Bugs that are planted in a model which this scenario uses, but that --bug does not offer.
  std::vector<NamedDescription> unlisted_bugs;
  bool accepts_undeclared_bugs = false;    // Disables the validation of bug names.
  bool rejects_undeclared_points = false;  // A schedule that names a point outside `points` is an InputError.
  // `replay --break-at` does not start a debugger, because the run calls World::set_break_handler.
  bool has_own_debugger = false;
  std::shared_ptr<const ScenarioSource> source;   // Null unless it was loaded from a scenario file.
  std::vector<NamedDescription> schedule_points;  // The Node::schedule_point names.

  std::vector<NamedDescription> get_all_points() const;  // `points`, then `schedule_points`.
};

// A scenario without parameters, points or planted bugs.
Scenario scenario(std::string name, Setup setup, std::string summary = "");

// A scenario with the user's parameters, bug and schedule, checked and ready to run.
class ConfiguredScenario {
 public:
  struct Settings {
    Parameters::Values parameters;
    std::string bug;
    std::optional<FaultSchedule> schedule;
  };

  // Throws an InputError for an unknown or impossible setting.
  ConfiguredScenario(Scenario scenario, Settings settings);

  // The bug and schedule of `options` are replaced by those of the settings.
  RunResult run(RunOptions options) const;

  const Scenario& scenario() const { return scenario_; }
  const Settings& settings() const { return settings_; }
  const std::vector<Parameters::Declaration>& parameters() const { return parameters_; }
  const std::vector<std::string>& get_size_names() const { return size_names_; }  // See Parameters::size.
  const Setup& setup() const { return setup_; }

 private:
  Scenario scenario_;
  Settings settings_;
  std::vector<Parameters::Declaration> parameters_;
  std::vector<std::string> size_names_;
  Setup setup_;
  std::shared_ptr<const PlantedBugs> planted_bugs_;
};

}  // namespace faultline
