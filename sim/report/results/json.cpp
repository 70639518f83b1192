#include <faultline/base/text.hpp>
#include <faultline/report/results/json.hpp>
#include <faultline/runner/verdict.hpp>

namespace faultline::report {
namespace {

Json descriptions_to_json(const std::vector<NamedDescription>& items) {
  Json json = Json::make_array();
  for (const auto& [name, summary] : items) json.push_back({{"name", name}, {"summary", summary}});
  return json;
}

Json coverage_to_json(const SweepTotals& totals) {
  Json steps = Json::make_array();
  for (const auto& [role, name, fault_count] : totals.coverage.list_steps())
    steps.push_back({{"role", make_string_or_null(role)}, {"step", name}, {"faults", fault_count}});
  const CoverageGrowth growth = totals.coverage.get_growth(totals.runs);
  return {{"invariants", totals.coverage.invariants},
          {"faults", totals.coverage.faults},
          {"steps", steps},
          {"behaviors", growth.behavior_count},
          {"last_new_run", growth.last_new_run},
          {"still_growing", growth.recent_count > 0}};
}

Json unsuccessful_runs_to_json(const SweepReport& sweep, Verdict verdict) {
  Json json = Json::make_array();
  for (const UnsuccessfulRun& run : sweep.result.totals.unsuccessful_runs) {
    if (run.verdict != verdict) continue;
    Json& entry =
        json.push_back({{"seed", std::to_string(run.seed)}, {"invariant", run.invariant}, {"detail", run.detail}});
    if (verdict != Verdict::violation) continue;
    entry["file"] = nullptr;
    entry["original_file"] = nullptr;
    entry["faults"] = nullptr;
    for (const SavedFailure& saved : sweep.failures) {
      if (saved.failure.spec.seed != run.seed) continue;
      entry["detail"] = saved.failure.detail;
      entry["file"] = saved.file;
      entry["original_file"] = make_string_or_null(saved.original_file);
      entry["faults"] = saved.failure.spec.get_fault_count();
    }
  }
  return json;
}

}  // namespace

Json failure_to_json(const SavedFailure& saved) {
  const FailureReport& failure = saved.failure;
  return {{"scenario", failure.scenario},
          {"seed", std::to_string(failure.spec.seed)},
          {"verdict", to_string(Verdict::violation)},
          {"invariant", failure.invariant},
          {"detail", failure.detail},
          {"file", saved.file},
          {"original_file", make_string_or_null(saved.original_file)},
          {"faults", failure.spec.get_fault_count()},
          {"events", failure.event_count},
          {"no_return", failure.critical_event},
          {"story", failure.fault_descriptions},
          {"findings", failure.findings}};
}

Json replay_to_json(const FailureReport& failure, const ReplayResult& replay) {
  static constexpr std::array outcomes{"reproduced", "other-path", "other-failure",
                                       "passes",     "stale",      "neighbor-fails"};
  Json json = run_to_json(failure.scenario, failure.spec.seed, replay.result);
  json["replay"] = outcomes.at(static_cast<size_t>(replay.outcome));
  json["explanation"] = replay.explanation;
  return json;
}

Json sweep_to_json(const SweepReport& sweep) {
  const SweepTotals& totals = sweep.result.totals;
  const Evaluation evaluation = evaluate_verdict(sweep.result);
  return {{"scenario", sweep.scenario},
          {"seed", std::to_string(sweep.first_seed)},
          {"verdict", to_string(evaluation.verdict)},
          {"reason", make_string_or_null(evaluation.reason)},
          {"runs", totals.runs},
          {"failed", totals.failed},
          {"unknown", totals.unknown},
          {"vacuous", totals.vacuous_runs},
          {"interrupted", sweep.result.interrupted},
          {"events", totals.events},
          {"messages", totals.messages},
          {"sim_seconds", static_cast<double>(totals.simulated_microseconds) / 1e6},
          {"wall_seconds", to_seconds(sweep.result.elapsed)},
          {"digest", format_digest(totals.digest)},
          {"metrics", counters_to_json(totals.metrics)},
          {"probes", totals.probes.sorted()},
          {"faults", totals.faults.sorted()},
          {"waivers", totals.waivers},
          {"coverage", coverage_to_json(totals)},
          {"warnings", totals.warnings},
          {"failures", unsuccessful_runs_to_json(sweep, Verdict::violation)},
          {"unknowns", unsuccessful_runs_to_json(sweep, Verdict::unknown)}};
}

Json exploration_to_json(const std::string& scenario, const ExplorationResult& result,
                         const std::vector<SavedFailure>& failures) {
  Json outages = Json::make_array();
  for (const auto& [node, description, duration, blocked] : result.outage_points)
    outages.push_back(
        {{"node", node}, {"moment", description}, {"seconds", to_seconds(duration)}, {"blocked", blocked}});
  const Evaluation evaluation = evaluate_verdict(result);
  return {{"scenario", scenario},
          {"verdict", to_string(evaluation.verdict)},
          {"reason", make_string_or_null(evaluation.reason)},
          {"runs", result.run_count},
          {"runs_by_depth", result.run_counts_by_depth},
          {"states", result.state_count},
          {"waivers", result.waivers.sorted()},
          {"warnings", result.warnings},
          {"states_generated", result.transition_count},
          {"diameter", result.diameter},
          {"complete", result.is_complete},
          {"exhausted", result.is_exhausted},
          {"obstacle", make_string_or_null(result.incomplete_reason)},
          {"failed", result.failed_run_count},
          {"failures", std::views::transform(failures, failure_to_json)},
          {"blocking_window", outages}};
}

Json scenario_to_json(const ConfiguredScenario& configured, const FaultSurface& surface) {
  const Scenario& scenario = configured.scenario();
  Json random_kinds = Json::make_array();
  for (const FaultDescriptor& descriptor : get_fault_descriptors())
    if (surface.random_kinds.has(descriptor.kind)) random_kinds.push_back(descriptor.name);
  Json parameters = Json::make_array();
  for (const auto& [name, default_value, allowed, help] : configured.parameters())
    parameters.push_back({{"name", name}, {"default", default_value}, {"allowed", allowed}, {"summary", help}});
  return {{"name", scenario.name},
          {"summary", scenario.summary},
          {"parameters", parameters},
          {"points", descriptions_to_json(scenario.get_all_points())},
          {"targets", surface.targets},
          {"random_faults", random_kinds},
          {"bugs", descriptions_to_json(scenario.bugs)},
          {"probes", scenario.probes},
          {"faults_left_out", make_string_or_null(scenario.faults_left_out)},
          {"default_runs", scenario.default_runs}};
}

}  // namespace faultline::report
