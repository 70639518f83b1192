#pragma once

#include <faultline/base/json.hpp>
#include <faultline/kernel/instruments.hpp>
#include <faultline/kernel/result.hpp>

namespace faultline {

using CountsByName = std::map<std::string, uint64_t>;
using CountTable = std::map<std::string, CountsByName>;

void add_counts(CountsByName& counts, const CountsByName& other);
// Throws a JsonError.
CountsByName counts_from_json(const Json& json);

// A kind of send, sync or point of one role, with the number of faults that were injected at it.
struct StepCoverage {
  std::string role;  // Empty for a declared point that no run reached.
  std::string name;  // "send Prepare", "start of sync", "end of sync" or "point before-decision"
  uint64_t fault_count;
};

// A behavior is a step of a role, a probe, or a fault kind at a role or at a step.
struct CoverageGrowth {
  uint64_t behavior_count = 0;
  uint64_t last_new_run = 0;  // The number, from 1, of the last run that had a new behavior.
  uint64_t recent_count = 0;  // Behaviors that first appeared in the last fifth of the runs.
};

// What the runs of a sweep exercised. The role of a node without one is its name without trailing digits.
struct SweepCoverage {
  // `run_count` is the number of runs that this object covers so far.
  void add(const SweepCoverage& later_runs, uint64_t run_count);
  std::vector<StepCoverage> list_steps() const;
  CoverageGrowth get_growth(uint64_t run_count) const;

  Json to_json() const;
  // Throws a JsonError.
  static SweepCoverage from_json(const Json& json);

  CountsByName invariants;  // Evaluations by invariant; 0 for one that a program only declared.
  CountTable faults;        // By kind and role.
  // The steps that were reached, and the faults that were injected at steps, by role and label.
  CountTable sends;
  CountTable syncs;
  CountTable points;
  CountTable step_faults;
  CountsByName first_runs;  // The number of the first run with each behavior, by the behavior's hash.
};

// Collects the coverage of one worker's batches. A name that it has seen before costs one hash lookup.
class SweepCoverageRecorder final : public CoverageRecorder {
 public:
  // `offset` is the position of the run's seed in the sweep.
  void begin_run(uint64_t offset) { offset_ = offset; }
  void end_run(const RunResult& result);
  // Returns the coverage of the runs since the last call, of which the first was at `first_offset`. Omits from
  // `first_runs` the behaviors that it has already returned for a lower offset.
  SweepCoverage take_batch(uint64_t first_offset);

  void on_step_reached(ProtocolStep step, const ChoicePoint& choice_point) override;
  void on_fault(Label kind, const Actor& target, const ChoicePoint* step) override;

 private:
  struct Item {
    uint64_t* count = nullptr;  // In `batch_`.
    uint64_t first_offset = UINT64_MAX;
  };

  void count_in_table(CountTable& table, uint64_t key, std::string_view row, std::string_view column);
  void record_behavior(Item& item, uint64_t hash);

  PrehashedMap<Item> items_;
  SweepCoverage batch_;  // Entries are never erased, so that `items_` can point to them.
  uint64_t offset_ = 0;
};

}  // namespace faultline
