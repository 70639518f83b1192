#include <fmt/format.h>
#include <fmt/ranges.h>

#include <faultline/base/text.hpp>
#include <faultline/replay/replay.hpp>
#include <faultline/search/shrink/client_stops.hpp>
#include <faultline/search/shrink/critical_transition.hpp>
#include <faultline/search/shrink/shrinker.hpp>
#include <faultline/trace/causal_slice.hpp>

namespace faultline {
namespace shrinking {
namespace {

std::string format_shrink_summary(const FailureReport& original, const FailureReport& shrunk, uint64_t run_count,
                                  bool is_minimal) {
  std::vector<std::string> reductions;
  for (const auto& [name, value] : shrunk.settings.parameters)
    if (const auto& previous = original.settings.parameters; !previous.contains(name) || previous.at(name) != value)
      reductions.push_back(fmt::format("{}={}", name, value));
  std::string text =
      fmt::format("Shrunk in {} from {} and {}{}{}.", format_count(run_count, "run"),
                  format_count(original.spec.get_fault_count(), "fault"), format_count(original.event_count, "event"),
                  reductions.empty() ? "" : ", down to ", fmt::join(reductions, " "));
  if (!is_minimal) text += " It reached its time limit, so `shrink` may reduce it further.";
  if (shrunk.replaces_file.empty()) return text;
  return text + fmt::format(
                    " This is another run that fails the same invariant, since seed {} kept too many faults. The two "
                    "may have different causes, so after a fix also replay {}.",
                    original.spec.seed, shrunk.replaces_file);
}

std::string format_critical_transition(const CriticalTransition& transition) {
  if (transition.event == 0)
    return fmt::format("There is no point of no return: {}% of runs that start like this one fail.",
                       transition.failing_percent_after);
  return fmt::format(
      "Point of no return: with no more faults, {}% of continuations fail before event {}, and {}% after it:",
      transition.failing_percent_before, transition.event, transition.failing_percent_after);
}

// Lists the delays that the failure needs in addition to its faults.
std::string format_required_delays(const RunSpec& spec) {
  constexpr size_t max_line_count = 5;
  std::vector<std::string> lines;
  for (const auto& [name, kind, value] : spec.overrides) {
    if (kind != ChoiceKind::timing || name.attribute == "order") continue;
    if (name.attribute == "preempt-at") {
      lines.push_back(fmt::format("a thread on {} is preempted just before it locks a mutex", name.node));
      continue;
    }
    const std::string subject = name.peer.empty() ? fmt::format("{}'s {} #{}", name.node, name.label, name.occurrence)
                                                  : fmt::format("message {} #{} from {} to {}", name.label,
                                                                name.occurrence, name.node, name.peer);
    lines.push_back(fmt::format("{} takes {} more than its minimum", subject, format_duration(Duration(value))));
  }
  if (lines.size() > max_line_count)
    return fmt::format("It also needs {}, listed in its file.", format_count(lines.size(), "delay"));
  return lines.empty() ? "" : fmt::format("It also needs this timing:\n{}", fmt::join(lines, "\n"));
}

std::string format_client_stops(const RunSpec& spec) {
  std::vector<std::string> stops;
  for (const RecordedChoice& choice : spec.overrides)
    if (const ChoiceName& name = choice.name; choice.is_client_stop())
      stops.push_back(name.occurrence == 1
                          ? fmt::format("{} does not run", name.node)
                          : fmt::format("{} stops after {}", name.node, format_count(name.occurrence - 2, "request")));
  return stops.empty() ? "" : fmt::format("The workload is reduced: {}.", fmt::join(stops, ", "));
}

// Returns a report with only the settings, the spec and the shrinker's findings. Returns nullopt unless `spec` fails
// under `oracle`, and the result also fails with the scenario's own liveness timeout.
std::optional<FailureReport> run_shrinker(ShrinkOracle& oracle, const FailureReport& original, const RunSpec& spec) {
  const ChoiceTrace* initial = oracle.test(spec, UINT64_MAX);
  if (initial != nullptr) initial = oracle.test(initial->copy_choices(), UINT64_MAX);
  if (initial == nullptr) return std::nullopt;
  // The other causes crash the process, or depend on which clients finish.
  const VerdictCause cause = oracle.get_last_result().cause;
  const bool may_stop_clients =
      !oracle.is_isolated() && (cause == VerdictCause::invariant || cause == VerdictCause::uncaught_exception);
  Shrinker shrinker(oracle, *initial);
  const bool is_minimal = shrinker.run_passes();
  const ChoiceTrace best = may_stop_clients ? stop_clients_early(oracle, shrinker.get_best()) : shrinker.get_best();

  FailureReport shrunk{.settings = oracle.scenario.settings()};
  shrunk.replaces_file = shrinker.has_replaced_failure() ? original.get_path_in("") : original.replaces_file;
  shrunk.findings.push_back(format_shrink_summary(original, shrunk, oracle.get_run_count(), is_minimal));
  if (const auto transition = find_critical_transition(oracle, best)) {
    shrunk.critical_event = transition->event;
    shrunk.findings.insert(shrunk.findings.begin(), format_critical_transition(*transition));
  }
  RunResult result;
  const auto record_spec = [&](const ChoiceTrace& trace) {
    TraceChoiceProvider provider(trace);
    return record_run_spec(oracle.scenario, {.seed = spec.seed, .unlisted_choices = UnlistedChoicePolicy::benign},
                           provider, &result);
  };
  shrunk.spec = record_spec(best);
  if (result.verdict != Verdict::violation || result.invariant != original.invariant) return std::nullopt;
  shrunk.event_count = result.events;
  for (std::string finding : {format_required_delays(shrunk.spec), format_client_stops(shrunk.spec)})
    if (!finding.empty()) shrunk.findings.insert(shrunk.findings.end() - 1, std::move(finding));
  if (std::ranges::any_of(shrunk.spec.overrides, &RecordedChoice::is_client_stop)) {
    // The file must also determine the complete run, which makes more choices.
    RunSpec complete = record_spec(shrinker.get_best());
    std::ranges::copy_if(shrunk.spec.overrides, std::back_inserter(complete.overrides),
                         &RecordedChoice::is_client_stop);
    shrunk.spec = std::move(complete);
  }
  return shrunk;
}

// A run that fails a liveness property continues for the whole liveness timeout, an hour by default. So this tries
// short timeouts first. Returns an unshrunk report if `spec` does not fail.
FailureReport shrink_with_timeouts(const ConfiguredScenario& scenario, const FailureReport& original,
                                   const RunSpec& spec, ShrinkBudget budget, bool is_isolated) {
  for (const Duration timeout : std::to_array<Duration>({30s, 5min, forever})) {
    ShrinkOracle oracle(scenario, original.invariant, budget, is_isolated);
    oracle.max_liveness_timeout = timeout;
    if (auto shrunk = run_shrinker(oracle, original, spec)) return std::move(*shrunk);
    budget.cpu_time -= oracle.get_used_time();
  }
  return {};
}

std::optional<FailureReport> shrink_in_worker(const ConfiguredScenario& scenario, const FailureReport& original,
                                              const RunSpec& spec, ShrinkBudget budget) {
  // Candidates share one process, which is many times faster, unless one of them dies of a signal.
  for (const bool is_isolated : {false, true}) {
    const Duration start_cpu_time = get_cpu_time();
    auto shrunk =
        run_report_in_worker([&] { return shrink_with_timeouts(scenario, original, spec, budget, is_isolated); });
    if (shrunk) return shrunk->is_shrunk() ? shrunk : std::nullopt;
    budget.cpu_time -= get_cpu_time() - start_cpu_time;
  }
  return std::nullopt;
}

FailureReport describe_shrunk_failure(const Scenario& scenario, FailureReport failure) {
  std::vector<std::string> shrinker_findings = std::move(failure.findings);
  const Trace trace = describe_failure(ConfiguredScenario(scenario, failure.settings), failure);
  if (failure.critical_event != 0) shrinker_findings.front() += format_event(trace, failure.critical_event);
  failure.findings.append_range(shrinker_findings);
  return failure;
}

}  // namespace
}  // namespace shrinking

std::optional<FailureReport> shrink(const ConfiguredScenario& scenario, const FailureReport& failure,
                                    ShrinkBudget budget) {
  FailureReport complete = failure;
  complete.spec.remove_client_stops();
  auto shrunk = shrinking::shrink_in_worker(scenario, failure, complete.spec, budget);
  if (!shrunk) {
    const auto neighbor = search_neighbors(scenario, complete).failing_spec;
    if (neighbor) shrunk = shrinking::shrink_in_worker(scenario, failure, *neighbor, budget);
  }
  if (!shrunk) return std::nullopt;
  shrunk = run_report_in_worker([&] { return shrinking::describe_shrunk_failure(scenario.scenario(), *shrunk); });
  return shrunk && shrunk->invariant == failure.invariant ? shrunk : std::nullopt;
}

}  // namespace faultline
