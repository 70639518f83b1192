#include <faultline/base/error.hpp>
#include <faultline/experiments/compare/runs/runs.hpp>
#include <faultline/experiments/demo/comparison.hpp>
#include <faultline/report/latency.hpp>

namespace faultline::demo {
namespace {

using Values = Parameters::Values;

// Both sides move money between few accounts, and queue for locks for as long as it takes.
Values get_two_phase_settings() { return {{"accounts", "2"}, {"lock_timeout", "90s"}}; }

Values get_store_settings() {
  return {{"workload", "transfers"}, {"tuning", "real"},    {"isolation", "snapshot"},
          {"conflicts", "wait"},     {"sharding", "range"}, {"keys", "6"},
          {"status_tablets", "1"},   {"clients", "3"},      {"transactions", "20"}};
}

// The coordinator does the work of both the gateway and the status tablet's leader.
FaultSchedule map_points_to_coordinator(FaultSchedule schedule) {
  constexpr std::string_view prefix = "status-";
  for (ScheduleLine& line : schedule.lines)
    if (line.point.starts_with(prefix)) line.point.erase(0, prefix.size());
  return schedule;
}

Duration measure_commit_latency(compare::Subject subject) {
  Values parameters = std::exchange(subject.parameters, {});
  parameters.erase("rate");
  subject.add_parameters({{"clients", "1"}, {"transactions", "100"}, {"width", "2"}});
  if (!subject.has_parameter("tuning")) parameters.erase("duration");
  subject.add_parameters(parameters);
  const compare::SubjectRuns runs = compare::run_subject(subject, {}, 1);
  return runs.commits.empty() ? 0ns : report::LatencySummary(runs.commits).p50;
}

void run_protocol(ProtocolRun& run, const compare::Subject& subject, const FaultSchedule& schedule) {
  run.commit_latency = measure_commit_latency(subject);
  try {
    run.result = std::move(compare::run_subject(subject, schedule, 1, &run.trace).results.front());
  } catch (const InputError& error) {
    run.input_error = error.what();
  }
}

}  // namespace

std::vector<ProtocolRun> compare_protocols(const cli::Catalog& catalog, const FaultSchedule& schedule,
                                           const Values& settings) {
  std::vector<ProtocolRun> protocol_runs{{"2pc", "Two-phase commit", "one coordinator keeps the decision"},
                                         {"status-tablet", "Status tablet", "a Raft group keeps the decision"}};
  std::array subjects{compare::Subject("2pc", catalog.find_scenario("2pc")),
                      compare::Subject("status-tablet", catalog.find_scenario("status-tablet"))};
  compare::distribute_settings(subjects, settings);
  subjects[0].add_parameters(get_two_phase_settings());
  subjects[1].add_parameters(get_store_settings());
  run_protocol(protocol_runs[0], subjects[0], map_points_to_coordinator(schedule));
  run_protocol(protocol_runs[1], subjects[1], schedule);
  if (!protocol_runs[0].input_error.empty() && !protocol_runs[1].input_error.empty())
    throw InputError("neither protocol can run this schedule\n2pc: {}\nstatus-tablet: {}", protocol_runs[0].input_error,
                     protocol_runs[1].input_error);
  return protocol_runs;
}

Duration measure_wait_without_majority(const cli::Catalog& catalog) {
  compare::Subject subject("status-tablet", catalog.find_scenario("status-tablet"));
  subject.add_parameters({{"transactions", "1"}});
  subject.add_parameters(get_store_settings());
  // Crashes these nodes as the one transaction is about to be decided, and returns who decides it and how much later.
  const auto measure_decision_after_crash = [&](const std::vector<std::string>& nodes) {
    std::string csv = "when,fault,target,for\n";
    for (const std::string& node : nodes)
      csv += fmt::format("at:status-before-decision,crash,{},{}\n", node, format_exact_duration(outage_duration));
    Trace trace;
    compare::run_subject(subject, FaultSchedule::parse(csv, "the demo"), 1, &trace);
    const auto decision = std::ranges::find_if(trace.records, [](const TraceRecord& record) {
      return record.kind == TraceKind::note &&
             (record.text.starts_with("txn=1 is committed") || record.text.starts_with("txn=1 is aborted"));
    });
    if (decision == trace.records.end()) throw std::logic_error("the status tablet never decided");
    return std::pair(trace.name_of(decision->node), decision->time - trace.outages.at(0).start);
  };
  // The leader and its successor are two of the three replicas.
  return measure_decision_after_crash({"self", measure_decision_after_crash({"self"}).first}).second;
}

}  // namespace faultline::demo
