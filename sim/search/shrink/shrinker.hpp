#pragma once

#include <faultline/search/shrink/oracle.hpp>

namespace faultline::shrinking {

// Holds the smallest failing trace so far, and runs the shrink passes on it. Passes may change `oracle.scenario`.
class Shrinker {
 public:
  Shrinker(ShrinkOracle& oracle, ChoiceTrace initial) : oracle_(oracle), best_(std::move(initial)) {}

  // Returns true if the result is 1-minimal: the run does not fail without any one of its faults.
  bool run_passes();
  const ChoiceTrace& get_best() const { return best_; }
  // Whether the best trace comes from another seed, because the initial one kept too many faults.
  bool has_replaced_failure() const { return has_replaced_failure_; }

 private:
  bool accept_if_failing(const ChoiceTrace& candidate);
  template <class Record>
  void remove_by_attribute(std::vector<Record> ChoiceTrace::* records, uint64_t event_limit, size_t min_chunk_size = 1);

  bool run_passes_for_costly_runs();
  void remove_choices_in_bulk();
  void remove_single_faults();
  void remove_faults();
  void search_mutants();
  void search_other_seeds();
  bool has_search_budget();
  void minimize_size_parameters();
  void minimize_world_sizes();
  void minimize_size(uint64_t size, const std::function<bool(uint64_t)>& try_size);
  void minimize_values();
  void minimize_value(const std::function<uint64_t*(ChoiceTrace&)>& find_value);
  bool remove_one_fault();

  ShrinkOracle& oracle_;
  ChoiceTrace best_;
  uint64_t max_event_count_ = 0;  // For each candidate.
  bool has_replaced_failure_ = false;
};

}  // namespace faultline::shrinking
