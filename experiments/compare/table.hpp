#pragma once

// The figures of a comparison as text, CSV and JSON.

#include <faultline/base/json.hpp>
#include <faultline/experiments/compare/timeline.hpp>

namespace faultline::compare {

// Sentences that state the faults, the regions and the load. `measurements` must not be empty.
std::vector<std::string> describe_conditions(std::span<const Measurement> measurements, const FaultSchedule& schedule);
// Sentences that define the figures.
std::vector<std::string> describe_figures(std::span<const Measurement> measurements);

std::string format_comparison_table(std::span<const Measurement> measurements);
std::string format_figures_sentence(const Measurement& measurement);
// `measurement` must have a failed run.
std::string format_failed_runs(const Measurement& measurement);

// A figure that was not measured is null in JSON, and an empty cell in CSV.
Json measurement_to_json(const Measurement& measurement);
std::string format_comparison_csv(std::span<const Measurement> measurements);
std::string format_timeline_csv(std::span<const Measurement> measurements, const Timelines& timelines);

}  // namespace faultline::compare
