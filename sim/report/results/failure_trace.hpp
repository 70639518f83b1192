#pragma once

#include <faultline/report/trace_output.hpp>
#include <faultline/sweep/triage.hpp>

namespace faultline::report {

// Attaches the title and the critical event of `failure` to the `trace` and `result` of its replay.
TracedRun make_traced_run(const FailureReport& failure, const Trace& trace, const RunResult& result,
                          std::string replay_command);

// Replays `saved` in a forked process and writes its trace, above `others`. Writes nothing if that process dies.
// `program` is the executable that the replay command names.
void write_replay_trace(const Scenario& scenario, const SavedFailure& saved, const std::string& program,
                        const TraceOutput& output, const std::vector<TracedRun>& others = {});

}  // namespace faultline::report
