#include <faultline/base/text.hpp>
#include <faultline/faults/random_faults.hpp>
#include <faultline/replay/choice_providers.hpp>
#include <faultline/replay/rename_detection.hpp>
#include <faultline/replay/replay.hpp>
#include <faultline/subprocess/worker.hpp>
#include <faultline/trace/causal_slice.hpp>

namespace faultline {
namespace {

struct DigestedRun {
  DigestedRun(const ConfiguredScenario& scenario, const RunSpec& spec, Instruments instruments = {}) {
    instruments.event_digests = &digests;
    result = spec.run(scenario, instruments);
  }

  // Returns an event number, or 0 if the runs are equal.
  uint64_t find_first_difference(const DigestedRun& other) const {
    if (digests == other.digests) return result.verdict == other.result.verdict ? 0 : std::max(digests.size(), 1UZ);
    return static_cast<uint64_t>(std::ranges::mismatch(digests, other.digests).in1 - digests.begin()) + 1;
  }

  std::vector<uint64_t> digests;
  RunResult result;
};

// One run of a failure file.
struct ReplayRun {
  ReplayRun(const ConfiguredScenario& scenario, const RunSpec& spec, Instruments instruments) : provider(spec) {
    if (instruments.trace != nullptr) *instruments.trace = {.limit = instruments.trace->limit};
    instruments.event_digests = &digests;
    result = spec.run(scenario, provider, instruments);
    // The seed's fault rates do not affect such a run.
    if (spec.unlisted_choices == UnlistedChoicePolicy::benign) result.fault_profile.clear();
  }

  bool fails() const { return result.verdict == Verdict::violation; }

  ReplayChoiceProvider provider;
  std::vector<uint64_t> digests;
  RunResult result;
};

ReplayResult classify_failing_run(const FailureReport& failure, RunResult result, const std::string& divergence) {
  if (result.invariant != failure.invariant)
    return {ReplayOutcome::other_failure, std::move(result),
            fmt::format("The file records a failure of {}, and now another invariant fails.{}", failure.invariant,
                        divergence)};
  if (result.digest != failure.digest)
    return {ReplayOutcome::other_path, std::move(result), "The same invariant failed by another path." + divergence};
  return {ReplayOutcome::reproduced, std::move(result), "The failure was reproduced exactly."};
}

ReplayResult make_stale_result(RunResult result, const std::string& reason, const std::string& divergence) {
  if (result.verdict == Verdict::ok) {
    result.verdict = Verdict::unknown;
    result.invariant = "stale";
    result.detail = "the run that the file records could not be repeated";
  }
  return {ReplayOutcome::stale, std::move(result), fmt::format("The file is stale: {}.{}", reason, divergence)};
}

// `description` names the run of `spec`, which a search has found to fail.
ReplayResult replay_neighbor(const ConfiguredScenario& scenario, const RunSpec& spec, const Instruments& instruments,
                             const std::string& description, const std::string& divergence) {
  FailureReport neighbor{.spec = spec};
  describe_failure(scenario, neighbor);
  ReplayRun run(scenario, neighbor.spec, instruments);
  if (!run.fails())
    return make_stale_result(std::move(run.result), description + " failed once and then did not", divergence);
  std::string explanation =
      fmt::format("The recorded run no longer fails, but {} fails {}.{}", description, neighbor.invariant, divergence);
  return {ReplayOutcome::neighbor_fails, std::move(run.result), std::move(explanation), std::move(neighbor)};
}

// Ends a run some events after its last fault.
class TailTruncator final : public ChoiceProviderDecorator {
 public:
  TailTruncator(ChoiceProvider& inner, size_t fault_count)
      : ChoiceProviderDecorator(inner), fault_count_(fault_count) {}
  void attach(Scheduler& scheduler) override {
    scheduler_ = &scheduler;
    ChoiceProviderDecorator::attach(scheduler);
  }
  uint64_t choose(const Choice& choice) override {
    constexpr uint64_t tail_event_count = 30'000;
    if (scheduler_->result.story.size() >= fault_count_)
      scheduler_->limits.events = std::min(scheduler_->limits.events, scheduler_->result.events + tail_event_count);
    return ChoiceProviderDecorator::choose(choice);
  }

 private:
  size_t fault_count_;
  Scheduler* scheduler_ = nullptr;
};

// Such a run mostly repeats a steady state until its liveness timeout. Tracing all of it is slow, and would push the
// faults out of `trace`. So this traces a prefix, and appends the verdict of the complete run, `result`.
void trace_liveness_failure(const ConfiguredScenario& scenario, const RunSpec& spec, const RunResult& result,
                            Trace& trace) {
  ReplayChoiceProvider provider(spec);
  TailTruncator truncator(provider, result.story.size());
  if (spec.run(scenario, truncator, {.trace = &trace}).cause != VerdictCause::event_budget) return;
  std::erase_if(trace.records, [](const TraceRecord& record) { return record.kind == TraceKind::verdict; });
  trace.undecided = false;
  TraceRecord verdict{TraceKind::verdict, {}, result.invariant, result.detail};
  verdict.event = result.events;
  verdict.time = result.time;
  trace.records.push_back(std::move(verdict));
}

bool refers_to_outage_targets(const RecordedChoice& choice) {
  return choice.name.label == timed_fault_label.text ||
         choice.name.attribute == additional_targets_choice.attribute.text;
}

}  // namespace

Trace describe_failure(const ConfiguredScenario& scenario, FailureReport& failure) {
  constexpr size_t max_trace_record_count = 300'000;
  constexpr uint64_t long_run_event_count = 100'000;
  Trace trace{.limit = max_trace_record_count};
  const bool is_long = failure.event_count > long_run_event_count;
  const auto [provider, digests, result] =
      ReplayRun(scenario, failure.spec, {.explain = true, .trace = is_long ? nullptr : &trace});
  if (is_long && result.cause == VerdictCause::liveness)
    trace_liveness_failure(scenario, failure.spec, result, trace);
  else if (is_long)
    failure.spec.run(scenario, {.trace = &trace});
  failure.program_version = FAULTLINE_VERSION;
  failure.scenario = scenario.scenario().name;
  failure.settings = scenario.settings();
  failure.inputs = StoredInputs::capture(scenario.scenario());
  failure.inputs.add_files({result.input_files.begin(), result.input_files.end()});
  if (std::ranges::any_of(failure.spec.overrides, refers_to_outage_targets))
    failure.spec.outage_targets = provider.get_outage_targets();
  failure.invariant = result.invariant;
  failure.detail = result.detail;
  failure.digest = result.digest;
  failure.event_count = result.events;
  failure.time = result.time;
  failure.checkpoints = DigestCheckpoints::sample(digests);
  failure.configuration = result.configuration;
  if (!result.fault_profile.empty()) failure.configuration.push_back(result.fault_profile);
  failure.fault_descriptions = result.story;
  failure.findings = result.findings;
  failure.causal_slice = format_failure_context(trace);
  return trace;
}

FailureReport capture_failure(const ConfiguredScenario& scenario, const RunSpec& spec) {
  ReplayChoiceProvider provider(spec);
  FailureReport failure{.spec = spec};
  UnlistedChoicePolicy& policy = failure.spec.unlisted_choices;
  if (policy == UnlistedChoicePolicy::seed) policy = UnlistedChoicePolicy::seed_without_faults;
  if (policy == UnlistedChoicePolicy::pct) policy = UnlistedChoicePolicy::pct_without_faults;
  RunResult result;
  failure.spec = record_run_spec(scenario, failure.spec, provider, &result);
  failure.event_count = result.events;
  describe_failure(scenario, failure);
  return failure;
}

std::optional<FailureReport> run_report_in_worker(const std::function<FailureReport()>& work) {
  const auto json = run_in_worker([&] { return work().to_json(); });
  if (!json) return std::nullopt;
  return FailureReport::parse(*json, "a worker's report");
}

ReplayResult replay(const ConfiguredScenario& scenario, const FailureReport& failure, Instruments instruments,
                    const NeighborBudget& budget) {
  ReplayRun run(scenario, failure.spec, instruments);
  const std::string divergence =
      fmt::format(" The run first differed {}.",
                  failure.checkpoints.find_first_difference(run.digests)
                      .value_or(fmt::format("where it used to fail, in or just before event {}", failure.event_count)));
  instruments.break_at = 0;
  // Stopped clients only shorten the trace. The verdict is that of the run in which they finish.
  FailureReport complete = failure;
  if (!run.result.fatal && complete.spec.remove_client_stops() &&
      !(run.fails() && complete.spec.run(scenario).invariant == run.result.invariant))
    run = ReplayRun(scenario, complete.spec, instruments);
  if (run.fails()) return classify_failing_run(failure, std::move(run.result), divergence);

  const NeighborSearchResult neighbors = search_neighbors(scenario, complete, budget);
  if (neighbors.failing_spec)
    return replay_neighbor(scenario, *neighbors.failing_spec, instruments,
                           fmt::format("neighboring run {} with the same faults", neighbors.run_count), divergence);
  auto stale_reason = run.provider.get_stale_reason();
  if (neighbors.has_crashed) stale_reason = "a neighboring run with the same faults exited its process";
  if (!stale_reason && (run.result.verdict != Verdict::ok || run.result.checks == 0))
    stale_reason = "the run now ends without a verdict";
  if (!stale_reason && !run.provider.has_applied_all()) stale_reason = detect_rename(scenario, complete);
  if (stale_reason) return make_stale_result(std::move(run.result), *stale_reason, divergence);
  const NeighborSearchResult fresh = search_fresh_seeds(scenario, complete, budget);
  if (fresh.has_crashed)
    return make_stale_result(std::move(run.result), "a run with another seed exited its process", divergence);
  if (fresh.failing_spec)
    return replay_neighbor(scenario, *fresh.failing_spec, instruments, fmt::format("seed {}", fresh.failing_spec->seed),
                           divergence);
  // Shrinking removes the operations that other invariants need, so such a run can be vacuous in a sound scenario.
  if (run.result.invariant_checks[failure.invariant] > 0 && fresh.vacuous_count * 2 < fresh.run_count)
    run.result.vacuous_reason.clear();
  return {ReplayOutcome::passes, std::move(run.result),
          fmt::format("All recorded faults applied, and the run passes{}.{}",
                      neighbors.run_count == 0 ? ""
                                               : fmt::format("; none of {} and {} fails",
                                                             format_count(neighbors.run_count, "neighboring run"),
                                                             format_count(fresh.run_count, "other seed")),
                      divergence)};
}

RunResult run_twice(const ConfiguredScenario& scenario, const RunSpec& spec, const Instruments& instruments) {
  DigestedRun first(scenario, spec, instruments);
  if (first.result.fatal || first.result.cause == VerdictCause::time_limit) return std::move(first.result);
  DigestedRun second(scenario, spec);
  if (second.result.cause == VerdictCause::time_limit) return std::move(second.result);
  uint64_t event = first.find_first_difference(second);
  if (event == 0) return std::move(first.result);

  // Two more runs may be equal although the first two were not, as when a static variable is set only once.
  std::array<Trace, 2> traces;
  const DigestedRun third(scenario, spec, {.trace = &traces[0]});
  const uint64_t traced_event = third.find_first_difference(DigestedRun(scenario, spec, {.trace = &traces[1]}));
  if (traced_event != 0) event = traced_event;
  first.result.verdict = Verdict::unknown;
  first.result.cause = VerdictCause::nondeterminism;
  first.result.invariant = "nondeterminism";
  first.result.detail =
      fmt::format("two runs of this seed first differ at event {}:{}{}", event, format_event(traces[0], event),
                  traced_event != 0 ? "\nagainst" + format_event(traces[1], event) : "");
  return std::move(first.result);
}

}  // namespace faultline
