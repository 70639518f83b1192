#include <charconv>
#include <set>

#include <faultline/base/error.hpp>
#include <faultline/search/shrink/mutate.hpp>
#include <faultline/search/shrink/shrinker.hpp>

namespace faultline::shrinking {
namespace {

// These are sizes without being declared as such. Lowering any other parameter, such as the replica count, could make a
// correct protocol fail.
constexpr std::array<std::string_view, 5> conventional_size_names{"transactions", "operations", "requests", "changes",
                                                                  "clients"};

// The fractions of the budget at which fault deletion and the mutation search end.
constexpr double deletion_budget_fraction = 0.1;
constexpr double search_budget_fraction = 0.7;

// Above target_fault_count, the mutation search and the search of other seeds alternate in rounds.
constexpr uint64_t round_run_count = 500;
constexpr uint64_t max_total_round_run_count = 100'000;

// How many mutants to test without progress. With more faults, it is likelier that one is unnecessary.
uint64_t get_stall_limit(size_t fault_count, bool has_costly_runs) {
  if (has_costly_runs) return 4 * fault_count;
  if (fault_count > target_fault_count) return round_run_count;
  return fault_count < 2 ? 100 : 250 << fault_count;
}

uint64_t get_parameter_value(const ConfiguredScenario& scenario, const Parameters::Declaration& parameter) {
  const auto given = scenario.settings().parameters.find(parameter.name);
  const std::string& text = given == scenario.settings().parameters.end() ? parameter.default_value : given->second;
  uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace

bool Shrinker::run_passes() {
  if (oracle_.has_costly_runs() && !oracle_.is_exhaustive()) return run_passes_for_costly_runs();
  remove_faults();
  search_mutants();
  while (best_.faults.size() > target_fault_count && has_search_budget()) {
    search_other_seeds();
    if (!has_replaced_failure_) search_mutants();
  }
  accept_if_failing(best_.copy_choices());  // Records it again without relaxed anchors and resampling.
  for (;;) {
    max_event_count_ = best_.event_count + best_.event_count / 4 + 50;
    for (size_t count = SIZE_MAX; std::exchange(count, best_.choices.size()) > best_.choices.size();) {
      minimize_size_parameters();
      minimize_world_sizes();
      remove_by_attribute(&ChoiceTrace::choices, UINT64_MAX);
      minimize_values();
    }
    if (!remove_one_fault()) return !oracle_.is_out_of_time();
  }
}

// Orders the passes by their gain per run. The optional ones leave enough budget to establish 1-minimality.
bool Shrinker::run_passes_for_costly_runs() {
  constexpr size_t max_choice_chunk_count = 8;
  max_event_count_ = best_.event_count * 2 + 500;
  // With benign timing, removing a fault changes fewer of the later events.
  remove_choices_in_bulk();
  ChoiceTrace candidate = best_.copy_choices();
  if (std::erase_if(candidate.faults, std::mem_fn(&FaultRecord::is_message_fault)) > 0) accept_if_failing(candidate);
  remove_faults();
  remove_single_faults();
  if (oracle_.is_out_of_time()) return false;
  const ChoiceTrace minimal = best_;

  if (best_.faults.size() > 2) {
    search_mutants();
    accept_if_failing(best_.copy_choices());
  }
  if (has_search_budget()) remove_choices_in_bulk();
  if (has_search_budget())
    remove_by_attribute(&ChoiceTrace::choices, UINT64_MAX, best_.choices.size() / max_choice_chunk_count + 1);
  if (has_search_budget()) minimize_size_parameters();
  if (has_search_budget()) minimize_world_sizes();
  if (has_search_budget()) minimize_values();
  remove_single_faults();
  if (!oracle_.is_out_of_time()) return true;
  if (best_.faults.size() < minimal.faults.size()) return false;
  best_ = minimal;
  return true;
}

// Tries to remove all choices that are not faults, and else all those of each attribute.
void Shrinker::remove_choices_in_bulk() {
  if (best_.choices.empty() || accept_if_failing({best_.faults, {}, best_.reductions})) return;
  std::set<uint64_t> attributes;
  for (const ChoiceRecord& choice : best_.choices) attributes.insert(choice.attribute);
  for (const uint64_t attribute : attributes) {
    ChoiceTrace candidate = best_.copy_choices();
    if (std::erase_if(candidate.choices, [&](const ChoiceRecord& choice) { return choice.attribute == attribute; }) > 0)
      accept_if_failing(candidate);
  }
}

// Tries the faults in rotation, until each one has been necessary since the last removal.
void Shrinker::remove_single_faults() {
  size_t index = 0;
  for (size_t kept_count = 0; kept_count < best_.faults.size() && !oracle_.is_out_of_time();) {
    index = (index == 0 ? best_.faults.size() : std::min(index, best_.faults.size())) - 1;
    ChoiceTrace candidate = best_.copy_choices();
    candidate.faults.erase(candidate.faults.begin() + static_cast<ptrdiff_t>(index));
    kept_count = accept_if_failing(candidate) ? 0 : kept_count + 1;
  }
}

bool Shrinker::accept_if_failing(const ChoiceTrace& candidate) {
  const ChoiceTrace* failing = oracle_.test(candidate, max_event_count_);
  if (failing != nullptr) best_ = *failing;
  return failing != nullptr;
}

// Delta debugging on the records of each attribute, until the oracle has used `event_limit` events. It starts from the
// end, since removing a record does not affect earlier ones.
template <class Record>
void Shrinker::remove_by_attribute(std::vector<Record> ChoiceTrace::* records, uint64_t event_limit,
                                   size_t min_chunk_size) {
  std::set<uint64_t> attributes;
  for (const Record& record : best_.*records) attributes.insert(record.attribute);
  for (const uint64_t attribute : attributes) {
    const auto count_records = [&] {
      return static_cast<size_t>(std::ranges::count(best_.*records, attribute, &Record::attribute));
    };
    for (size_t chunk_size = count_records(); chunk_size >= min_chunk_size;
         chunk_size = std::min(chunk_size / 2, count_records())) {
      for (size_t end = count_records(); end > 0;) {
        if (oracle_.get_event_count() >= event_limit || oracle_.is_budget_exhausted()) return;
        const size_t begin = end - std::min(chunk_size, end);
        ChoiceTrace candidate = best_.copy_choices();
        size_t count = 0;
        std::erase_if(candidate.*records, [&](const Record& record) {
          if (record.attribute != attribute) return false;
          ++count;
          return count > begin && count <= end;
        });
        end = accept_if_failing(candidate) ? std::min(begin, count_records()) : begin;
      }
    }
  }
}

void Shrinker::remove_faults() {
  max_event_count_ = best_.event_count * 2 + 500;
  const uint64_t event_limit = oracle_.get_event_count() + oracle_.get_event_allowance(deletion_budget_fraction);
  // Faults after the last necessary one do not affect it, so binary search removes them all.
  for (size_t min_count = 0; min_count < best_.faults.size();) {
    if (oracle_.get_event_count() >= event_limit || oracle_.is_budget_exhausted()) return;
    ChoiceTrace candidate = best_.copy_choices();
    candidate.faults.resize((min_count + best_.faults.size()) / 2);
    if (!accept_if_failing(candidate)) min_count = candidate.faults.size() + 1;
  }
  // For costly runs, remove_single_faults follows at once.
  remove_by_attribute(&ChoiceTrace::faults, event_limit, oracle_.has_costly_runs() ? 2 : 1);
}

// A random walk over failing runs that never adds a fault. Steps that remove none still help: they tend toward short
// runs that fail under many timings, from which a fault is easier to remove.
void Shrinker::search_mutants() {
  SplitMix64 random(hash_pair(best_.event_count, oracle_.get_run_count()));
  ChoiceTrace current = best_;
  uint64_t last_progress_run = oracle_.get_run_count();
  for (size_t fault_count = best_.faults.size(); has_search_budget();) {
    const bool ignores_stall = oracle_.is_exhaustive() && fault_count > 0 && fault_count <= target_fault_count;
    if (oracle_.get_run_count() - last_progress_run >= get_stall_limit(fault_count, oracle_.has_costly_runs()) &&
        !ignores_stall)
      break;
    const Mutant mutant = mutate(current, random);
    const ChoiceTrace* failing = oracle_.test(mutant.trace, current.event_count * 3 / 2 + 300, mutant.resampling);
    if (failing == nullptr) continue;
    const bool has_fewer_faults = failing->faults.size() < best_.faults.size();
    if (!has_fewer_faults && failing->event_count > best_.event_count * 3 / 2 + 50) continue;
    current = *failing;
    if (has_fewer_faults || current.event_count < best_.event_count) best_ = current;
    // Reset the stall counter only if the fault count fell by more than 1/8.
    if (best_.faults.size() >= fault_count - fault_count / 8) continue;
    fault_count = best_.faults.size();
    last_progress_run = oracle_.get_run_count();
  }
}

// Some failures depend on a coincidence that no mutant repeats, while other failures of the same bug shrink easily.
void Shrinker::search_other_seeds() {
  const uint64_t end_run = oracle_.get_run_count() + round_run_count;
  while (oracle_.get_run_count() < end_run && has_search_budget()) {
    const ChoiceTrace* failing = oracle_.test(RunSpec{.seed = hash_pair(best_.event_count, oracle_.get_run_count())},
                                              best_.event_count * 20 + 1'000'000);
    if (failing == nullptr) continue;
    Shrinker other(oracle_, *failing);
    other.remove_faults();
    other.search_mutants();
    // The original failure is preferred unless the other one reaches the target.
    if (other.best_.faults.size() > target_fault_count) continue;
    best_ = std::move(other.best_);
    has_replaced_failure_ = true;
    return;
  }
}

bool Shrinker::has_search_budget() {
  if (best_.faults.size() > target_fault_count) {
    if (oracle_.get_run_count() >= max_total_round_run_count && !oracle_.is_exhaustive()) return false;
    if (oracle_.is_budget_exhausted(search_budget_fraction)) oracle_.extend_budget();
  }
  return !oracle_.is_budget_exhausted(search_budget_fraction);
}

void Shrinker::minimize_size_parameters() {
  for (const Parameters::Declaration& parameter : std::vector(oracle_.scenario.parameters())) {
    if (!std::ranges::contains(conventional_size_names, parameter.name) &&
        !std::ranges::contains(oracle_.scenario.get_size_names(), parameter.name))
      continue;
    minimize_size(get_parameter_value(oracle_.scenario, parameter), [&](uint64_t size) {
      const ConfiguredScenario previous = oracle_.scenario;
      ConfiguredScenario::Settings settings = previous.settings();
      settings.parameters[parameter.name] = std::to_string(size);
      try {
        oracle_.scenario = ConfiguredScenario(previous.scenario(), settings);
        if (accept_if_failing(best_.copy_choices())) return true;
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the scenario rejects a value that is too small.
      }
      oracle_.scenario = previous;
      return false;
    });
  }
}

void Shrinker::minimize_world_sizes() {
  for (size_t index = 0; index < best_.reductions.size(); ++index)
    minimize_size(best_.reductions[index].value, [&](uint64_t value) {
      ChoiceTrace candidate = best_.copy_choices();
      if (index >= candidate.reductions.size()) return false;
      candidate.reductions[index].value = value;
      return accept_if_failing(candidate);
    });
}

// Binary search below the failing `size`, after trying 1.
void Shrinker::minimize_size(uint64_t size, const std::function<bool(uint64_t)>& try_size) {
  for (uint64_t passing_size = 0; passing_size + 1 < size && !oracle_.is_budget_exhausted();) {
    const uint64_t candidate = passing_size == 0 ? 1 : (passing_size + size) / 2;
    (try_size(candidate) ? size : passing_size) = candidate;
  }
}

void Shrinker::minimize_values() {
  const size_t max_choice_count = oracle_.has_costly_runs() ? 0 : 30;
  for (size_t index = 0; index < best_.faults.size(); ++index)
    for (size_t detail = 0; detail < FaultRecord::max_detail_count; ++detail)
      minimize_value([=](ChoiceTrace& trace) {
        return index < trace.faults.size() ? &trace.faults[index].details[detail].value : nullptr;
      });
  for (size_t index = 0; index < std::min(best_.choices.size(), max_choice_count); ++index)
    minimize_value(
        [=](ChoiceTrace& trace) { return index < trace.choices.size() ? &trace.choices[index].value : nullptr; });
}

// Tries 0, halves the value, then clears its bits from the highest. That suits both durations and node masks.
void Shrinker::minimize_value(const std::function<uint64_t*(ChoiceTrace&)>& find_value) {
  const uint64_t max_bit_count = oracle_.has_costly_runs() ? 0 : 12;
  const size_t choice_count = best_.choices.size();
  if (find_value(best_) == nullptr) return;
  uint64_t value = *find_value(best_);
  const auto try_value = [&](uint64_t smaller_value) {
    ChoiceTrace candidate = best_.copy_choices();
    uint64_t* target = find_value(candidate);
    if (target == nullptr || *target != value || best_.choices.size() != choice_count || oracle_.is_budget_exhausted())
      return false;
    *target = smaller_value;
    if (!accept_if_failing(candidate)) return false;
    value = smaller_value;
    return true;
  };
  if (value == 0 || try_value(0)) return;
  while (value > 1 && try_value(value / 2)) {
  }
  uint64_t bit = std::bit_floor(value);
  for (uint64_t bit_count = 0; bit_count < max_bit_count && bit > 0; ++bit_count, bit /= 2)
    if (value > bit && (value & bit) != 0) try_value(value - bit);
}

// Unlike the other passes, this lets a run continue long past the previous failure, and ignores the event budget.
bool Shrinker::remove_one_fault() {
  max_event_count_ = best_.event_count * 100 + 1'000'000;
  for (size_t index = best_.faults.size(); index-- > 0 && !oracle_.is_out_of_time();) {
    ChoiceTrace candidate = best_.copy_choices();
    candidate.faults.erase(candidate.faults.begin() + static_cast<ptrdiff_t>(index));
    if (accept_if_failing(candidate)) return true;
  }
  return false;
}

}  // namespace faultline::shrinking
