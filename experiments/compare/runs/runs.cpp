#include <faultline/base/text.hpp>
#include <faultline/experiments/compare/runs/runs.hpp>
#include <faultline/kernel/crash_guard.hpp>
#include <faultline/runner/verdict.hpp>

namespace faultline::compare {

Subject::Subject(std::string name, Scenario compared_scenario)
    : label(std::move(name)), scenario(std::move(compared_scenario)) {
  const ConfiguredScenario configured(scenario, {});
  for (const auto& parameter : configured.parameters()) parameter_names.push_back(parameter.name);
  for (const char* built_in : {"round_trips", "file_system", "atomic_sectors"})
    if (!has_parameter(built_in)) parameter_names.emplace_back(built_in);
}

void Subject::add_parameters(const Parameters::Values& values) {
  for (const auto& [name, value] : values)
    if (has_parameter(to_lowercase(name))) parameters.emplace(to_lowercase(name), value);
}

void distribute_settings(std::span<Subject> subjects, const Parameters::Values& settings) {
  std::vector<std::string> names;
  for (Subject& subject : subjects) {
    subject.add_parameters(settings);
    for (const std::string& name : subject.parameter_names)
      if (!std::ranges::contains(names, name)) names.push_back(name);
  }
  for (const auto& [name, value] : settings)
    if (!std::ranges::contains(names, to_lowercase(name)))
      throw InputError("{}", format_unknown_name("parameter", name, names));
}

SubjectRuns run_subject(const Subject& subject, const FaultSchedule& schedule, int run_count, Trace* trace) {
  const ConfiguredScenario configured(subject.scenario, {subject.parameters, "", schedule});
  const CrashGuard guard;
  SubjectRuns runs;
  for (uint64_t seed = 1; std::cmp_less_equal(seed, run_count); ++seed) {
    RunResult& result = runs.results.emplace_back(
        configured.run({.seed = seed, .instruments = {.explain = true, .trace = std::exchange(trace, nullptr)}}));
    Evaluation evaluation = evaluate_verdict(result);
    result.verdict = evaluation.verdict;
    result.invariant = std::move(evaluation.reason);
    result.detail = std::move(evaluation.detail);
    runs.verdict = combine_verdicts(runs.verdict, result.verdict);
    if (result.verdict == Verdict::ok) runs.commits.append_range(result.commits);
    if (result.fatal) break;
  }
  return runs;
}

}  // namespace faultline::compare
