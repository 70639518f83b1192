#pragma once

// The one place that decides whether a result is a pass, for every command and for faultline::check.

#include <faultline/kernel/result.hpp>

namespace faultline {

struct ExplorationResult;
struct SweepResult;
namespace history {
struct Result;
}

struct Evaluation {
  Verdict verdict = Verdict::ok;
  std::string reason;  // Unless the verdict is ok: the violated invariant, or why there is no verdict.
  std::string detail;
};

// Returns `observed`, unless that is a pass which tested nothing: `check_count` is 0, or `vacuous_reason` is not empty.
// Every other overload ends here.
inline Evaluation evaluate_verdict(Evaluation observed, uint64_t check_count, const std::string& vacuous_reason) {
  if (observed.verdict != Verdict::ok || (check_count > 0 && vacuous_reason.empty())) return observed;
  return {Verdict::unknown, "nothing-tested", check_count == 0 ? "no invariant was evaluated" : vacuous_reason};
}

inline Evaluation evaluate_verdict(const RunResult& run) {
  return evaluate_verdict({run.verdict, run.invariant, run.detail}, run.checks, run.vacuous_reason);
}

// A sweep passes if it is complete, every run has a verdict, at most half of its runs are vacuous, and some run
// evaluated each declared invariant. An exploration is exhaustive, so one run that is not vacuous suffices.
Evaluation evaluate_verdict(const SweepResult& sweep);
Evaluation evaluate_verdict(const ExplorationResult& exploration);
Evaluation evaluate_verdict(const history::Result& result);

// The verdict of two results together: a violation outranks a missing verdict, which outranks a pass.
inline Verdict combine_verdicts(Verdict first, Verdict second) {
  return first == Verdict::violation || second == Verdict::ok ? first : second;
}

}  // namespace faultline
