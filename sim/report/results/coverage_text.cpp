#include <fmt/ranges.h>

#include <faultline/base/text.hpp>
#include <faultline/report/results/text.hpp>

namespace faultline::report {
namespace {

std::string format_counts(const CountsByName& counts) {
  std::string text;
  for (const auto& [name, count] : counts)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, format_thousands(count));
  return text;
}

std::string format_steps_without_faults(const SweepCoverage& coverage) {
  const std::vector<StepCoverage> steps = coverage.list_steps();
  std::map<std::string, std::vector<std::string>> names_by_role;
  size_t hit_count = 0;
  for (const auto& [role, name, fault_count] : steps)
    fault_count > 0 ? void(++hit_count) : names_by_role[role.empty() ? "never reached" : role].push_back(name);
  if (steps.empty()) return "";
  const bool lists_steps = hit_count < steps.size() && !coverage.faults.empty();
  std::string text =
      format_labeled_list("steps", fmt::format("{} of {} sends, syncs and points were hit by a fault{}", hit_count,
                                               steps.size(), lists_steps ? ". Never hit:" : ""));
  if (!lists_steps) return text;
  for (const auto& [role, names] : names_by_role)
    text += format_labeled_list("", fmt::format("{}: {}", role, fmt::join(names, ", ")));
  return text;
}

}  // namespace

std::string format_waivers(const CountsByName& waivers) {
  return format_labeled_list("waived", format_counts(waivers));
}

std::string format_coverage_growth(const SweepTotals& totals) {
  const auto [behavior_count, last_new_run, recent_count] = totals.coverage.get_growth(totals.runs);
  const std::string total = format_count(behavior_count, "behavior");
  if (recent_count == 0) return fmt::format("{}, and no new one after run {}", total, format_thousands(last_new_run));
  return fmt::format("{}, and still growing: {} new in the last fifth of the runs", total,
                     format_thousands(recent_count));
}

std::string format_coverage(const SweepTotals& totals) {
  const SweepCoverage& coverage = totals.coverage;
  if (coverage.invariants.empty() && coverage.first_runs.empty()) return "";
  std::string text = "\nCoverage:\n" + format_labeled_list("checked", format_counts(coverage.invariants));
  std::vector<std::string> faults;
  for (const auto& [kind, counts_by_role] : coverage.faults)
    faults.push_back(fmt::format("{} ({})", kind, format_counts(counts_by_role)));
  text += format_labeled_list("faults", faults.empty() ? "none was injected" : fmt::to_string(fmt::join(faults, ", ")));
  return text + format_steps_without_faults(coverage) + format_labeled_list("novelty", format_coverage_growth(totals));
}

}  // namespace faultline::report
