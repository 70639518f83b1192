#pragma once

#include <faultline/sweep/triage.hpp>

namespace faultline::report {

// Replays the first failure of each invariant, and writes its trace as an HTML page beside its failure file.
void write_failure_pages(const Scenario& scenario, const std::vector<SavedFailure>& failures,
                         const std::string& program);

// Writes `directory`/report.html, which links to those pages. An existing report with other results is renamed.
// Returns a line that names both files.
std::string write_sweep_page(const std::string& directory, const SweepReport& sweep, const std::string& program);

}  // namespace faultline::report
