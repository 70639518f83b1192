#include <faultline/devices/delay.hpp>
#include <faultline/faults/portfolio.hpp>
#include <faultline/faults/random_faults.hpp>
#include <faultline/replay/neighbors.hpp>
#include <faultline/replay/replay.hpp>
#include <faultline/replay/trace_choice_provider.hpp>

namespace faultline {
namespace {

// Adds the overrides that the run of `trace` did not apply, since a neighbor may reach them. Overrides are in the order
// of the recorded run, so each gets the time of the last applied fault before it.
void add_unapplied_overrides(ChoiceTrace& trace, const RunSpec& spec) {
  PrehashedMap<ChoiceLocation> applied;  // By choice key.
  for (const FaultRecord& fault : trace.faults) applied[fault.location.get_key() ^ fault.attribute] = fault.location;
  for (const ChoiceRecord& choice : trace.choices) applied[choice.location.get_key() ^ choice.attribute] = {};
  const size_t applied_fault_count = trace.faults.size();
  ChoiceLocation location{.event = 1};
  size_t detail_count = 0;
  Duration outage_time{};
  for (const auto& [name, kind, value] : spec.overrides) {
    const ChoiceValue recorded{hash_text(name.attribute), value};
    location.occurrence = name.occurrence;
    location.stream = (name.key() ^ recorded.attribute) - Choices::choice_point_key(0, name.occurrence);
    if (const ChoiceLocation* found = applied.find(name.key())) {
      if (kind == ChoiceKind::fault) location = *found;
    } else if (kind == ChoiceKind::fault) {
      const bool is_timed = name.node == Scheduler::world_name && name.label == timed_fault_label.text;
      if (is_timed) location.time = outage_time;
      trace.faults.push_back({recorded, location, hash_text(name.label),
                              is_timed ? FaultRecord::Anchor::time : FaultRecord::Anchor::choice_point});
      detail_count = 0;
    } else if (kind != ChoiceKind::fault_detail) {
      trace.choices.push_back({recorded, location});
    } else if (name.attribute == fault_time_choice.attribute.text) {
      outage_time = Duration(std::min<uint64_t>(value, INT64_MAX / 4));
    } else if (trace.faults.size() > applied_fault_count &&
               trace.faults.back().location.get_key() == location.get_key() &&
               detail_count < FaultRecord::max_detail_count) {
      trace.faults.back().details[detail_count++] = recorded;
    }
  }
  std::ranges::stable_sort(trace.faults, {}, [](const FaultRecord& fault) { return fault.location.time; });
}

class NeighborGenerator {
 public:
  explicit NeighborGenerator(const ChoiceTrace& origin) : origin_(origin) {}

  // Replaces `trace` with the next neighbor, and returns how to run it.
  Resampling generate_next(ChoiceTrace& trace) {
    trace = origin_.copy_choices();
    Resampling resampling{.seed = random_.next(), .after_event = 0, .samples_data_loss = !is_one_in(4)};
    if (!trace.faults.empty())
      for (uint64_t count = random_.below(3) + (is_one_in(8) ? 0 : 1); count > 0; --count)
        vary_faults(trace.faults, resampling);
    if (is_one_in(3))
      for (uint64_t count = trace.choices.empty() ? 0 : sample_count(std::ssize(trace.choices)); count > 0; --count)
        vary_duration(trace.choices[random_.below(trace.choices.size())].value);
    const bool has_no_faults = trace.faults.empty();
    if (is_one_in(2) || has_no_faults) resampling.timing_one_in = is_one_in(2) ? 1 : sample_count(32);
    if (is_one_in(has_no_faults ? 2 : 4)) resampling.workload_one_in = is_one_in(2) ? 1 : sample_count(32);
    return resampling;
  }

 private:
  bool is_one_in(uint64_t count) { return random_.below(count) == 0; }
  // Log-uniform from 1 to `max`.
  uint64_t sample_count(int64_t max) { return sample_log_uniform(random_.next(), 1ns, Duration(max)).count(); }

  // Varies one fault, or equally one fault and all later ones, since a change of timing shifts all that follows it.
  void vary_faults(std::vector<FaultRecord>& faults, Resampling& resampling) {
    const size_t first = is_one_in(4) ? 0 : random_.below(faults.size());
    const auto selected = std::span(faults).subspan(first, is_one_in(2) ? 1 : faults.size() - first);
    const int64_t sign = is_one_in(2) ? 1 : -1;
    const uint64_t kind = random_.below(8);
    if (kind < 3) {
      const Duration shift = sample_time_shift(selected.front().location.time, sign);
      const auto anchor = static_cast<FaultRecord::Anchor>(random_.below(3));
      for (FaultRecord& fault : selected) {
        fault.location.time = std::max(fault.location.time + shift, 0ns);
        if (fault.anchor != FaultRecord::Anchor::time && fault.location.event != 0) fault.anchor = anchor;
      }
    } else if (kind < 5) {
      const auto shift = sign * static_cast<int64_t>(sample_count(is_one_in(2) ? 2 : 16));
      for (FaultRecord& fault : selected)
        fault.location.occurrence = std::max<int64_t>(static_cast<int64_t>(fault.location.occurrence) + shift, 1);
    } else if (kind < 7) {
      vary_details(selected.front());
    } else {
      // Another node may now have the role of the recorded one, such as the leader.
      for (FaultRecord& fault : selected)
        if (fault.anchor == FaultRecord::Anchor::choice_point) fault.anchor = FaultRecord::Anchor::same_label;
      resampling.max_earliness = sample_log_uniform(random_.next(), 10us, selected.front().location.time + 10ms);
    }
  }

  Duration sample_time_shift(Duration time, int64_t sign) {
    const auto& locations = origin_.locations;
    if (locations.empty() || is_one_in(2)) return sign * sample_log_uniform(random_.next(), 20us, time * 2 + 10ms);
    // To the time of a nearby choice point, so that faults move to where the system is active.
    const int64_t index = std::ranges::lower_bound(locations, time, {}, &ChoiceLocation::time) - locations.begin();
    const int64_t offset = sign * static_cast<int64_t>(sample_count(std::ssize(locations)));
    return locations[std::clamp<int64_t>(index + offset, 0, std::ssize(locations) - 1)].time + 1us - time;
  }

  void vary_details(FaultRecord& fault) {
    if (is_one_in(3)) return void(fault.resampled_details |= static_cast<uint8_t>(1U << random_.below(3)));
    for (ChoiceValue& detail : fault.details) vary_duration(detail.value);
  }

  // Shrinking has reduced each duration to the minimum that failed, so most changes are increases.
  void vary_duration(uint64_t& nanoseconds) {
    constexpr uint64_t min_value = 10'000;  // Smaller values are probably counts, indexes or masks.
    if (nanoseconds < min_value || nanoseconds > INT64_MAX / 8) return;
    const Duration max_change(nanoseconds * 2 + 1'000'000);
    const auto change = static_cast<uint64_t>(sample_log_uniform(random_.next(), 50us, max_change).count());
    nanoseconds = is_one_in(3) ? nanoseconds - std::min(change, nanoseconds) : nanoseconds + change;
  }

  const ChoiceTrace& origin_;
  SplitMix64 random_{1};
};

// Passes its result out of the worker as a report: `event_count` is the number of runs, and it is shrunk if one failed.
FailureReport run_neighbors(const ConfiguredScenario& scenario, const FailureReport& failure,
                            const NeighborBudget& budget) {
  ChoiceTrace origin;
  ReplayChoiceProvider replay_provider(failure.spec);
  ChoiceTraceRecorder origin_recorder(replay_provider, UINT64_MAX, origin);
  const RunResult origin_result = failure.spec.run(scenario, origin_recorder);
  add_unapplied_overrides(origin, failure.spec);
  const uint64_t max_run_event_count =
      std::min(std::max(origin_result.events, failure.event_count), UINT64_MAX / 4) * 3 + 2000;

  NeighborGenerator generator(origin);
  FailureReport report;
  ChoiceTrace neighbor;
  ChoiceTrace recorded;
  for (uint64_t event_count = 0; report.event_count < budget.max_run_count && event_count < budget.max_event_count;) {
    const Resampling resampling = generator.generate_next(neighbor);
    TraceChoiceProvider provider(neighbor, resampling);
    ChoiceTraceRecorder recorder(provider, max_run_event_count, recorded);
    const RunResult result = scenario.run({.choice_provider = &recorder});
    ++report.event_count;
    event_count += result.events;
    if (result.verdict != Verdict::violation) continue;
    TraceChoiceProvider failing_provider(neighbor, resampling);
    report.spec = record_run_spec(
        scenario, {.seed = failure.spec.seed, .unlisted_choices = UnlistedChoicePolicy::benign}, failing_provider);
    break;
  }
  return report;
}

// Returns its result as `run_neighbors` does, with the number of vacuous runs in `critical_event`.
FailureReport run_fresh_seeds(const ConfiguredScenario& scenario, const FailureReport& failure,
                              const NeighborBudget& budget) {
  const auto get_profile = [](uint64_t seed) { return select_fault_profile(Choices(seed, nullptr)); };
  FailureReport report;
  RunSpec spec{.seed = failure.spec.seed};
  for (uint64_t event_count = 0; report.event_count < budget.max_run_count && event_count < budget.max_event_count;) {
    const bool keeps_profile = report.event_count++ % 2 == 0;
    do ++spec.seed;
    while (keeps_profile && get_profile(spec.seed) != get_profile(failure.spec.seed));
    const RunResult result = spec.run(scenario);
    event_count += result.events;
    if (result.checks == 0 || !result.vacuous_reason.empty()) ++report.critical_event;
    if (result.verdict != Verdict::violation || result.invariant != failure.invariant) continue;
    ReplayChoiceProvider provider(spec);
    report.spec =
        record_run_spec(scenario, {.seed = spec.seed, .unlisted_choices = UnlistedChoicePolicy::benign}, provider);
    break;
  }
  return report;
}

NeighborSearchResult search_in_worker(const NeighborBudget& budget, const std::function<FailureReport()>& search) {
  if (budget.max_run_count == 0) return {};
  const auto report = run_report_in_worker(search);
  if (!report) return {.has_crashed = true};
  return {report->event_count, report->is_shrunk() ? std::optional(report->spec) : std::nullopt,
          report->critical_event};
}

}  // namespace

NeighborSearchResult search_neighbors(const ConfiguredScenario& scenario, const FailureReport& failure,
                                      const NeighborBudget& budget) {
  return search_in_worker(budget, [&] { return run_neighbors(scenario, failure, budget); });
}

NeighborSearchResult search_fresh_seeds(const ConfiguredScenario& scenario, const FailureReport& failure,
                                        const NeighborBudget& budget) {
  return search_in_worker(budget, [&] { return run_fresh_seeds(scenario, failure, budget); });
}

}  // namespace faultline
