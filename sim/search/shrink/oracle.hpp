#pragma once

#include <faultline/base/cpu_time.hpp>
#include <faultline/replay/trace_choice_provider.hpp>
#include <faultline/search/shrink/shrink.hpp>

namespace faultline::shrinking {

// Tests whether candidate runs violate one invariant, and charges their cost to the budget.
class ShrinkOracle {
 public:
  // If `is_isolated`, each run is forked. Otherwise a run that dies of a signal exits this process.
  ShrinkOracle(ConfiguredScenario initial_scenario, std::string invariant, ShrinkBudget budget, bool is_isolated)
      : scenario(std::move(initial_scenario)),
        invariant_(std::move(invariant)),
        budget_(budget),
        is_isolated_(is_isolated) {}

  // Returns the trace of the run if it violates the invariant within `max_event_count` events, or else nullptr.
  // The trace is valid until the next call.
  const ChoiceTrace* test(const ChoiceTrace& candidate, uint64_t max_event_count, const Resampling& resampling = {});
  const ChoiceTrace* test(const RunSpec& spec, uint64_t max_event_count);
  // If `is_isolated`, only its cause is set.
  const RunResult& get_last_result() const { return last_result_; }

  uint64_t get_run_count() const { return run_count_; }
  // Whether the runs execute programs. The default budget then pays for tens or hundreds of runs, not for 100,000.
  bool has_costly_runs() const { return last_result_.syscall_count > 0; }
  uint64_t get_event_count() const { return event_count_; }
  // Returns `fraction` of the event budget, or of the default one if that is smaller.
  uint64_t get_event_allowance(double fraction) const {
    const uint64_t total = std::min(budget_.event_count, ShrinkBudget().event_count);
    return static_cast<uint64_t>(fraction * static_cast<double>(total));
  }
  Duration get_used_time() const { return get_cpu_time() - start_cpu_time_ + blocked_time_; }
  bool is_isolated() const { return is_isolated_; }
  bool is_exhaustive() const { return budget_.is_exhaustive; }
  // Whether `fraction` of the event budget or of the CPU time is used.
  bool is_budget_exhausted(double fraction = 1) const;
  bool is_out_of_time() const;
  // Raises the event budget by half, at most four times.
  void extend_budget();

  ConfiguredScenario scenario;
  Duration max_liveness_timeout = forever;  // See Limits.

 private:
  const ChoiceTrace* run_candidate(const RunSpec& spec, ChoiceProvider& provider, uint64_t max_event_count);

  std::string invariant_;
  ShrinkBudget budget_;
  bool is_isolated_;
  Duration start_cpu_time_ = get_cpu_time();
  Duration blocked_time_{};  // In real waits, which use no CPU time.
  uint64_t run_count_ = 0;
  uint64_t event_count_ = 0;
  int extension_count_ = 0;
  ChoiceTrace trace_;
  RunResult last_result_;
};

}  // namespace faultline::shrinking
