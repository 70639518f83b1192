#include <set>

#include <fmt/ranges.h>

#include <faultline/base/cpu_time.hpp>
#include <faultline/replay/replay.hpp>
#include <faultline/search/shrink/shrink.hpp>
#include <faultline/subprocess/interrupt.hpp>
#include <faultline/sweep/triage.hpp>

namespace faultline {
namespace {

void reclassify_as_nondeterministic(UnsuccessfulRun& run, SweepTotals& totals) {
  --totals.failed;
  ++totals.unknown;
  if (--totals.runs_by_invariant[run.invariant] == 0) totals.runs_by_invariant.erase(run.invariant);
  run.detail = fmt::format(
      "it failed {} ({}), but ran differently in a fresh process; look for state that outlives a run, such as a static",
      run.invariant, run.detail);
  run.invariant = "nondeterminism";
  run.verdict = Verdict::unknown;
  ++totals.runs_by_invariant[run.invariant];
}

// For a run that exits its process, and therefore leaves no record of its choices.
FailureReport make_seed_only_report(const ConfiguredScenario& scenario, const UnsuccessfulRun& run) {
  return {.program_version = FAULTLINE_VERSION,
          .scenario = scenario.scenario().name,
          .settings = scenario.settings(),
          .spec = run.spec,
          .invariant = run.invariant,
          .detail = run.detail,
          .digest = run.digest,
          .inputs = StoredInputs::capture(scenario.scenario())};
}

}  // namespace

std::vector<SavedFailure> triage_failures(const ConfiguredScenario& scenario, SweepTotals& totals,
                                          const std::string& directory, Shrinking shrinking) {
  constexpr int max_files_per_invariant = 20;
  std::vector<SavedFailure> failures;
  std::map<std::string, int> counts_by_invariant;
  // Repeating a run that hangs takes seconds, so after this time only the first run of each invariant is saved.
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  for (UnsuccessfulRun& run : totals.unsuccessful_runs) {
    if (run.verdict != Verdict::violation) continue;
    const int number = ++counts_by_invariant[run.invariant];
    if (number > (std::chrono::steady_clock::now() < deadline ? max_files_per_invariant : 1)) continue;
    FailureReport failure = run_report_in_worker([&] {
                              return capture_failure(scenario, run.spec);
                            }).value_or(make_seed_only_report(scenario, run));
    if (failure.invariant != run.invariant || failure.digest != run.digest) {
      reclassify_as_nondeterministic(run, totals);
      continue;
    }
    std::string file = failure.save(directory);
    failures.push_back({std::move(failure), std::move(file)});
  }
  if (shrinking == Shrinking::on) shrink_failures(scenario, failures, directory);
  return failures;
}

void shrink_failures(const ConfiguredScenario& scenario, std::vector<SavedFailure>& failures,
                     const std::string& directory) {
  // The first failure of each invariant gets the full budget. Later ones usually have the same cause.
  constexpr uint64_t later_failure_budget_divisor = 16;
  const Duration deadline = saturating_add(get_cpu_time(), 60s);
  for (const bool is_first_pass : {true, false}) {
    std::set<std::string> invariants;
    for (SavedFailure& saved : failures) {
      if (invariants.insert(saved.failure.invariant).second != is_first_pass) continue;
      ShrinkBudget budget;
      budget.event_count /= is_first_pass ? 1 : later_failure_budget_divisor;
      budget.cpu_time = std::min(budget.cpu_time, deadline - get_cpu_time());
      if (budget.cpu_time <= 0ns || is_interrupted()) return;
      auto shrunk = shrink(scenario, saved.failure, budget);
      if (!shrunk) continue;
      saved.original_file = std::exchange(saved.file, shrunk->save(directory));
      saved.failure = std::move(*shrunk);
    }
  }
}

std::vector<FailureGroup> group_failures(const std::vector<SavedFailure>& failures, const std::string& invariant) {
  std::vector<FailureGroup> groups;
  for (const SavedFailure& saved : failures) {
    if (saved.failure.invariant != invariant || !saved.failure.is_shrunk()) continue;
    std::vector<std::string> faults;
    for (const RecordedChoice& choice : saved.failure.spec.overrides)
      if (choice.kind == ChoiceKind::fault) faults.push_back(choice.get_fault_pattern());
    std::ranges::sort(faults);
    const std::string pattern = faults.empty() ? "no fault" : fmt::to_string(fmt::join(faults, ", "));
    const auto group = std::ranges::find(groups, pattern, &FailureGroup::pattern);
    (group == groups.end() ? groups.emplace_back(FailureGroup{pattern}) : *group).members.push_back(&saved);
  }
  std::ranges::sort(groups, {}, [](const auto& group) {
    return std::pair(group.members.front()->failure.spec.get_fault_count(), group.members.front());
  });
  return groups;
}

}  // namespace faultline
