#pragma once

#include <faultline/world/scenario.hpp>
#include <faultline/world/scenario_source.hpp>

namespace faultline::cli {

// The scenarios of a program: those compiled into it, and scenario files if it sets `load_file`.
struct Catalog : std::vector<Scenario> {
  Catalog() = default;
  Catalog(std::vector<Scenario> scenarios) : std::vector<Scenario>(std::move(scenarios)) {}

  // `name` is a scenario's name, or the path of a scenario file. Both functions throw an InputError.
  Scenario find_scenario(const std::string& name) const;
  Scenario load_scenario(ScenarioSource source) const;

  std::function<Scenario(ScenarioSource)> load_file;  // See scenario_file::load_scenario.
};

}  // namespace faultline::cli
