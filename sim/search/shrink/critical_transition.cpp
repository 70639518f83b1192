#include <faultline/search/shrink/critical_transition.hpp>

namespace faultline::shrinking {
namespace {

constexpr int min_percent_increase = 30;
constexpr double max_budget_fraction = 1.25;  // Shrinking may have used the whole budget.
constexpr int continuation_count = 50;

// Counts the continuations from `event` that do not fail, up to `limit`.
int count_passing_continuations(ShrinkOracle& oracle, const ChoiceTrace& failing, uint64_t event, int limit) {
  ChoiceTrace prefix = failing.copy_choices();
  std::erase_if(prefix.faults, [&](const FaultRecord& fault) { return fault.location.event > event; });
  int count = 0;
  for (uint64_t seed = 0; std::cmp_less(seed, continuation_count) && count < limit; ++seed) {
    if (oracle.is_budget_exhausted(max_budget_fraction)) break;
    const Resampling resampling{.seed = seed, .after_event = event, .timing_one_in = 1, .workload_one_in = 1};
    if (oracle.test(prefix, failing.event_count * 20 + 100'000, resampling) == nullptr) ++count;
  }
  return count;
}

}  // namespace

std::optional<CriticalTransition> find_critical_transition(ShrinkOracle& oracle, const ChoiceTrace& failing) {
  if (oracle.has_costly_runs()) return std::nullopt;
  const int max_passing_count = continuation_count / 25;
  uint64_t low = 0;
  for (uint64_t high = failing.event_count; low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    if (count_passing_continuations(oracle, failing, middle, max_passing_count + 1) <= max_passing_count)
      high = middle;
    else
      low = middle + 1;
  }
  const auto get_failing_percent = [&](uint64_t event) {
    return 100 - 100 * count_passing_continuations(oracle, failing, event, continuation_count) / continuation_count;
  };
  const CriticalTransition transition{low, low == 0 ? 0 : get_failing_percent(low - 1), get_failing_percent(low)};
  const bool is_decisive = transition.failing_percent_after - transition.failing_percent_before >= min_percent_increase;
  return is_decisive && !oracle.is_budget_exhausted(max_budget_fraction) ? std::optional(transition) : std::nullopt;
}

}  // namespace faultline::shrinking
