#include <faultline/base/format.hpp>
#include <faultline/base/text.hpp>
#include <faultline/report/results/text.hpp>
#include <faultline/runner/verdict.hpp>

namespace faultline::report {
namespace {

std::string format_probes(const SweepTotals& totals) {
  std::string unreached;
  size_t reached_count = 0;
  const auto probes = totals.probes.sorted();
  for (const auto& [name, runs] : probes) runs > 0 ? void(++reached_count) : void(unreached += "\n" + name);
  if (probes.empty()) return "";
  return format_labeled_list("probes", fmt::format("{} of {} reached", reached_count, probes.size())) +
         (unreached.empty() || totals.failed > 0 ? "" : format_paragraph("Probes that no run reached:" + unreached));
}

std::string format_failure_groups(const std::vector<FailureGroup>& groups) {
  if (groups.empty() || (groups.size() == 1 && groups.front().members.size() == 1)) return "";
  std::string text = "The shrunk failures have these patterns of faults:";
  for (const auto& [pattern, members] : groups)
    text += fmt::format("\n{} ({}): {}", pattern, format_count(members.size(), "run"), members.front()->file);
  return format_paragraph(text);
}

std::string format_sweep_figures(const SweepResult& result) {
  const SweepTotals& totals = result.totals;
  const double rate = static_cast<double>(totals.runs) / std::max(to_seconds(result.elapsed), 1e-6);
  std::string text = format_labeled_list(
      "speed", fmt::format("{} in {}, {} a second", format_count(totals.runs, "run"), format_duration(result.elapsed),
                           format_thousands(static_cast<uint64_t>(rate))));
  text +=
      format_labeled_list("total", fmt::format("{}s simulated, {}, {}, digest {}",
                                               format_thousands(totals.simulated_microseconds / 1'000'000),
                                               format_count(totals.events, "event"),
                                               format_count(totals.messages, "message"), format_digest(totals.digest)));
  text += format_labeled_list("metrics", format_counters(totals.metrics));
  const std::string coverage = totals.failed == 0 ? format_coverage(totals) : "";
  if (coverage.empty()) text += format_labeled_list("faults", format_counters(totals.faults));
  text += format_waivers(totals.waivers);
  if (totals.vacuous_runs > 0)
    text +=
        format_labeled_list("vacuous", fmt::format("{} tested nothing{}{}", format_count(totals.vacuous_runs, "run"),
                                                   totals.vacuous_reason.empty() ? "" : ": ", totals.vacuous_reason));
  return text + coverage + format_probes(totals);
}

}  // namespace

std::string format_failure(const FailureReport& failure, bool color) {
  return fmt::format("{}, seed {}: {}\n", failure.scenario, failure.spec.seed,
                     format_verdict(Verdict::violation, color)) +
         format_violation(failure.invariant, failure.detail, failure.time) +
         format_explanation(failure.configuration, failure.fault_descriptions,
                            std::max(failure.fault_descriptions.size(), failure.spec.get_fault_count()),
                            failure.findings) +
         format_causal_slice(failure.causal_slice);
}

std::string format_replay_command(const std::string& program, const std::string& file) {
  return fmt::format("{} replay {}", quote_shell_argument(program),
                     quote_shell_argument(file.starts_with('-') ? "./" + file : file));
}

std::string format_warnings(const SweepTotals& totals) {
  std::string text;
  for (const auto& [warning, seed] : totals.warnings)
    text += format_paragraph(fmt::format("Warning, first for seed {}: {}", seed, warning));
  return text;
}

std::string format_sweep(const SweepReport& sweep, const std::string& program, bool color) {
  const SweepTotals& totals = sweep.result.totals;
  std::string failures;
  std::string footer;
  for (const UnsuccessfulRun* run : totals.get_first_runs_by_invariant()) {
    const std::string run_count = format_count(totals.runs_by_invariant.at(run->invariant), "run");
    const auto saved = std::ranges::find(sweep.failures, run->invariant,
                                         [](const SavedFailure& file) { return file.failure.invariant; });
    if (saved != sweep.failures.end()) {
      failures += format_failure(saved->failure, color) + "\n";
      footer += format_paragraph(fmt::format("{} failed {}. Replay the first with:\n{}", run_count, run->invariant,
                                             format_replay_command(program, saved->file)));
      footer += format_failure_groups(group_failures(sweep.failures, run->invariant));
    } else if (run->verdict == Verdict::violation) {
      footer += format_paragraph(fmt::format("{} failed {}, with no file saved. The first is seed {}:\n{}", run_count,
                                             run->invariant, run->seed, run->detail));
    } else {
      footer += format_paragraph(fmt::format("No verdict for {} ({}), first for seed {}:\n{}", run_count,
                                             run->invariant, run->seed, run->detail));
    }
  }
  const Evaluation evaluation = evaluate_verdict(sweep.result);
  if (evaluation.verdict == Verdict::unknown && totals.unknown == 0)
    footer += format_paragraph(fmt::format("No verdict ({}): {}.", evaluation.reason, evaluation.detail));
  return fmt::format("{}{}, {} from seed {}: {}\n", failures, sweep.scenario, format_count(totals.runs, "run"),
                     sweep.first_seed, format_verdict(evaluation.verdict, color)) +
         format_sweep_figures(sweep.result) + format_warnings(totals) + footer;
}

}  // namespace faultline::report
