#include <fmt/format.h>
#include <fmt/ranges.h>

#include <faultline/base/text.hpp>
#include <faultline/report/results/text.hpp>
#include <faultline/runner/verdict.hpp>

namespace faultline::report {
namespace {

std::string format_completeness(const ExplorationResult& result) {
  if (!result.is_complete) return "Not complete: " + result.incomplete_reason + ".";
  if (result.is_exhausted) return "Complete: there is no other run, at any depth.";
  return fmt::format("Complete: every run with at most {} was made.",
                     format_count(result.run_counts_by_depth.size() - 1, "deviation"));
}

std::string format_blocking_window(const std::vector<OutagePoint>& points) {
  constexpr size_t max_listed_count = 40;
  if (points.empty()) return "";
  std::vector<const OutagePoint*> blocking;
  std::map<std::string, uint64_t> nonblocking_counts;
  size_t width = 0;
  for (const OutagePoint& point : points) {
    point.blocked_nodes.empty() ? void(++nonblocking_counts[point.node]) : blocking.push_back(&point);
    if (!point.blocked_nodes.empty() && blocking.size() <= max_listed_count)
      width = std::max(width, point.description.size());
  }
  std::string text =
      fmt::format("\nBlocking window: {} of {} leave others in doubt for the whole {}.\n", blocking.size(),
                  format_count(points.size(), "outage point"), format_duration(points.front().duration));
  for (size_t i = 0; i < std::min(blocking.size(), max_listed_count); ++i)
    text += indent_lines(
        fmt::format("{:<{}}  blocks {}", blocking[i]->description, width, fmt::join(blocking[i]->blocked_nodes, ", ")));
  if (blocking.size() > max_listed_count)
    text += indent_lines(fmt::format("and {} more, which --json lists", blocking.size() - max_listed_count));
  std::vector<std::string> others;
  others.reserve(nonblocking_counts.size());
  for (const auto& [node, count] : nonblocking_counts) others.push_back(fmt::format("{} of {}", count, node));
  if (!others.empty()) text += indent_lines(fmt::format("The other points block nobody: {}.", fmt::join(others, ", ")));
  return text;
}

}  // namespace

std::string format_exploration(const std::string& scenario, const ExplorationResult& result,
                               const std::vector<SavedFailure>& failures, const std::string& program, bool color) {
  const Evaluation evaluation = evaluate_verdict(result);
  std::string text;
  for (const SavedFailure& saved : failures) text += format_failure(saved.failure, color) + "\n";
  text += fmt::format("{}, {} explored: {}\n", scenario, format_count(result.run_count, "run"),
                      format_verdict(evaluation.verdict, color));
  text += indent_lines(fmt::format("by depth {}", fmt::join(result.run_counts_by_depth, ", ")));
  text += indent_lines(result.transition_count == 0
                           ? fmt::format("states   {}, each a different run", format_thousands(result.state_count))
                           : fmt::format("states   {} distinct, {} generated, diameter {}",
                                         format_thousands(result.state_count),
                                         format_thousands(result.transition_count), result.diameter));
  text += format_labeled_list("waived", format_counters(result.waivers));
  text += indent_lines(format_completeness(result));
  if (result.untried_outages.bits != 0)
    text += indent_lines(fmt::format("Allowed, but tried only with --outages: {}.", result.untried_outages.describe()));
  if (evaluation.verdict == Verdict::unknown && result.is_complete)
    text += format_paragraph(fmt::format("No verdict ({}): {}.", evaluation.reason, evaluation.detail));
  for (const std::string& warning : result.warnings) text += format_paragraph("Warning: " + warning);
  text += format_blocking_window(result.outage_points);
  for (const SavedFailure& saved : failures)
    text += fmt::format("\nReplay the failure of {} with:\n  {}\n", saved.failure.invariant,
                        format_replay_command(program, saved.file));
  return text;
}

}  // namespace faultline::report
