#include <faultline/replay/replay.hpp>
#include <faultline/report/results/failure_trace.hpp>
#include <faultline/report/results/text.hpp>
#include <faultline/report/text.hpp>
#include <faultline/subprocess/worker.hpp>

namespace faultline::report {

TracedRun make_traced_run(const FailureReport& failure, const Trace& trace, const RunResult& result,
                          std::string replay_command) {
  return {format_run_title(failure.scenario, failure.settings.bug, failure.spec.seed) +
              (failure.is_shrunk() ? ", shrunk" : ""),
          trace, result, result.digest == failure.digest ? failure.critical_event : 0, std::move(replay_command)};
}

void write_replay_trace(const Scenario& scenario, const SavedFailure& saved, const std::string& program,
                        const TraceOutput& output, const std::vector<TracedRun>& others) {
  const auto work = [&] {
    const FailureReport& failure = saved.failure;
    Trace trace;
    const RunResult result = replay(ConfiguredScenario(scenario, failure.settings), failure, {.trace = &trace}).result;
    std::vector<TracedRun> runs{make_traced_run(failure, trace, result, format_replay_command(program, saved.file))};
    for (const TracedRun& other : others) runs.push_back(other);
    output.write(runs);
    return std::string();
  };
  run_in_worker(work);
}

}  // namespace faultline::report
