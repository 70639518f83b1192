#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <faultline/base/time.hpp>
#include <faultline/kernel/prehashed_map.hpp>
#include <faultline/values/label.hpp>

namespace faultline {

enum class Verdict : uint8_t { ok, violation, unknown };

const char* to_string(Verdict verdict);

// Why a run did not pass. Programs branch on this; RunResult::invariant and RunResult::detail are for people.
enum class VerdictCause : uint8_t {
  none,
  // Causes of Verdict::violation.
  invariant,  // An `always` or a test assertion was false.
  liveness,   // A client, an `eventually` or a restarting node missed the liveness deadline.
  deadlock,
  livelock,
  misuse,
  uncaught_exception,
  signal,  // A segmentation fault, abort, stack overflow or similar.
  never_yields,
  real_wait,
  process_died,
  // Causes of Verdict::unknown.
  event_budget,
  checker_limit,  // World::give_up.
  unused_fault,
  unfinished_client,
  unhandled_message,
  nothing_tested,
  nondeterminism,
  time_limit,
  unsupported_program,  // A program did something that sim/process cannot simulate.
  swallowed_unwind,
};

// Named integer counters. Integers keep totals independent of the order of addition.
// A counter whose name starts with "max_" keeps its maximum; one whose name ends in "_seconds" holds microseconds.
class CounterMap {
 public:
  void add(Label name, int64_t amount) {
    Entry& entry = find_or_insert(name);
    entry.value = entry.keeps_maximum ? std::max(entry.value, amount) : entry.value + amount;
  }
  void add(Label name, Duration time) { add(name, std::chrono::round<std::chrono::microseconds>(time).count()); }
  void add(const CounterMap& other);
  // Adds 1 to each counter that is positive in `other`, for example to count the runs that reached a probe.
  void add_nonzero_counts(const CounterMap& other);
  [[gnu::always_inline]] void increment(Label name) { ++find_or_insert(name).value; }

  // Returns 0 if there is no such counter.
  int64_t operator[](std::string_view name) const;
  double seconds(std::string_view name) const { return static_cast<double>((*this)[name]) / 1e6; }
  bool empty() const { return entries_.empty(); }
  std::map<std::string, int64_t> sorted() const;

  // Calls `visit(const char* name, int64_t value)` for each counter, in an unspecified but deterministic order.
  template <class Visit>
  void for_each(Visit visit) const {
    entries_.for_each([&](uint64_t /*hash*/, const Entry& entry) { visit(entry.name, entry.value); });
  }

 private:
  struct Entry {
    const char* name = nullptr;
    int64_t value = 0;
    bool keeps_maximum = false;
  };

  [[gnu::always_inline]] Entry& find_or_insert(Label name) {
    Entry* entry = entries_.find_at_first_probe(name.hash);
    return entry != nullptr ? *entry : probe_or_insert(name);
  }
  Entry& probe_or_insert(Label name);

  PrehashedMap<Entry> entries_;
};

// See Instrumentation::count_commit.
struct CommitRecord {
  Duration time;  // When the client received the acknowledgement.
  Duration latency;
};

struct OutageRecord {
  std::string description;
  Duration start;
  Duration end;  // `forever` for a permanent fault.
};

struct RunResult {
  Verdict verdict = Verdict::ok;
  VerdictCause cause = VerdictCause::none;
  std::string invariant;  // The name of the violated invariant, or of the reason why there is no verdict.
  std::string detail;
  uint64_t digest = 0;
  uint64_t events = 0;
  uint64_t messages = 0;
  uint64_t checks = 0;  // The total number of invariant evaluations.
  uint64_t enabled_bug_queries = 0;
  uint64_t success_count = 0;  // See Instrumentation::count_success.
  uint64_t syscall_count = 0;  // Of unmodified programs.
  Duration time{};
  Duration workload_end_time{};  // When the last client returned, or `time` if one never did.
  CounterMap metrics;
  CounterMap probes;
  CounterMap faults;            // Injected faults by kind.
  CounterMap invariant_checks;  // Evaluations by invariant name.
  CounterMap waivers;           // Waived obligations by name.
  // Nonempty if the run violated nothing but also tested nothing. Such a run must not be counted as a pass.
  std::string vacuous_reason;
  std::vector<std::string> warnings;
  std::vector<std::string> input_files;  // See World::add_input_file. It may hold duplicates.
  // The next six are filled in only if Instruments::explain or Instruments::trace is set.
  std::vector<std::string> configuration;  // "name=value" for each World::draw and World::pick.
  std::string fault_profile;               // The kinds and rates of this run's random faults.
  std::vector<std::string> story;          // A description of each of the first 1,000 faults.
  std::vector<std::string> findings;
  std::vector<CommitRecord> commits;  // In order of time.
  std::vector<OutageRecord> outages;  // In order of start.
  // The run was ended from a signal handler. Its memory is leaked, and the process must not execute further runs.
  bool fatal = false;
};

}  // namespace faultline
