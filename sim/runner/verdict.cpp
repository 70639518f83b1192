#include <faultline/base/text.hpp>
#include <faultline/history/result.hpp>
#include <faultline/runner/verdict.hpp>
#include <faultline/search/explore/explore.hpp>
#include <faultline/sweep/sweep.hpp>

namespace faultline {
namespace {

std::string describe_unevaluated_invariant(const SweepCoverage& coverage) {
  for (const auto& [name, count] : coverage.invariants)
    if (count == 0) return fmt::format("the invariant '{}' is declared, but no run evaluated it", name);
  return "";
}

}  // namespace

Evaluation evaluate_verdict(const SweepResult& sweep) {
  const SweepTotals& totals = sweep.totals;
  Evaluation observed;
  if (totals.failed > 0 || totals.unknown > 0) {
    observed.verdict = totals.failed > 0 ? Verdict::violation : Verdict::unknown;
    const auto first = std::ranges::find(totals.unsuccessful_runs, observed.verdict, &UnsuccessfulRun::verdict);
    if (first != totals.unsuccessful_runs.end()) observed = {first->verdict, first->invariant, first->detail};
  } else if (sweep.interrupted) {
    observed = {Verdict::unknown, "interrupted", "the figures cover the seeds that finished"};
  }
  if (totals.vacuous_runs * 2 <= totals.runs)
    return evaluate_verdict(observed, totals.checks, describe_unevaluated_invariant(totals.coverage));
  const std::string reason = totals.vacuous_reason.empty() ? "no invariant was evaluated" : totals.vacuous_reason;
  return evaluate_verdict(observed, totals.checks,
                          totals.vacuous_runs == totals.runs
                              ? reason
                              : fmt::format("{} of {} tested nothing: {}", format_thousands(totals.vacuous_runs),
                                            format_count(totals.runs, "run"), reason));
}

Evaluation evaluate_verdict(const ExplorationResult& exploration) {
  Evaluation observed;
  if (exploration.failed_run_count > 0)
    observed = {Verdict::violation, exploration.failures.empty() ? "" : exploration.failures.front().invariant};
  else if (!exploration.is_complete)
    observed = {Verdict::unknown, "incomplete", exploration.incomplete_reason};
  return evaluate_verdict(observed, exploration.check_count,
                          exploration.vacuous_run_count == exploration.run_count ? exploration.vacuous_reason : "");
}

Evaluation evaluate_verdict(const history::Result& result) {
  Evaluation observed;
  if (result.verdict == history::Verdict::invalid)
    observed = {Verdict::violation, result.model};
  else if (result.verdict == history::Verdict::unknown && !result.vacuous)
    observed = {Verdict::unknown, "checker-limit", result.limit};
  return evaluate_verdict(observed, 1, result.vacuous ? "the history has nothing that could be compared" : "");
}

}  // namespace faultline
