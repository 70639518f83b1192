#pragma once

#include <faultline/experiments/compare/runs/runs.hpp>

namespace faultline::compare {

// Completes the parameters of `subject` so that it runs the workload that all subjects share: transfers between two
// shards at a steady rate, which start before the faults of `schedule` and outlast them. A scenario file keeps its own
// transactions, and gets only the rate, the duration and `tuning=real`. Parameters that are set already stay.
void add_standard_workload(Subject& subject, const FaultSchedule& schedule);

// The integer value of the parameter `name`, or `default_value` if `subject.parameters` has none.
int get_integer_parameter(const Subject& subject, const std::string& name, int default_value);

}  // namespace faultline::compare
