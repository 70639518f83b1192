#pragma once

#include <faultline/cli/options.hpp>
#include <faultline/replay/failure_report.hpp>

namespace faultline::cli {

// The failure file in the argument FILE, with the scenario to run it on.
struct StoredFailure {
  // Prints a note to standard error for each file that has changed. Throws an InputError.
  static StoredFailure read(const Arguments& arguments, const Catalog& catalog);
  // The option --scenario, which `read` uses.
  static Option make_scenario_option();

  FailureReport failure;
  Scenario scenario;
  std::vector<std::string> changed_files;  // Those that the failing run read, and that differ now.
};

}  // namespace faultline::cli
