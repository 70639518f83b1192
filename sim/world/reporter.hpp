#pragma once

#include <faultline/base/format.hpp>
#include <faultline/kernel/planted_bugs.hpp>
#include <faultline/kernel/scheduler.hpp>

namespace faultline {

// The assertions, metrics and trace output that World and Node share. They do not influence the run, and calls by a
// node that is down are ignored.
class Instrumentation {
 public:
  // An invariant: if it is ever false, the run fails at once under `name`. The detail is formatted only then.
  void always(bool condition, Label name) { always(condition, name, ""); }
  template <class... Args>
  [[gnu::always_inline]] void always(bool condition, Label name, fmt::format_string<Args...> detail, Args&&... args) {
    if (!scheduler_.are_assertions_enabled(actor_)) return;
    scheduler_.count_check(name);
    if (!condition) [[unlikely]]
      report_violation(name, format_text(detail), fmt::make_format_args(args...));
  }

  // The same, for a detail that is costly to compute: `get_detail()` is called only if `condition` is false.
  template <std::invocable GetDetail>
  void always(bool condition, Label name, GetDetail get_detail) {
    if (condition) [[likely]]
      return always(true, name, "");
    [&] [[gnu::cold, gnu::noinline]] () { always(false, name, "{}", get_detail()); }();
  }

  // Reports that an operation of the workload succeeded. The run is then not vacuous for lack of replies to clients.
  void count_success() {
    if (is_actor_up()) ++scheduler_.result.success_count;
  }

  // Reports that a client has just received the acknowledgement of a commit, `latency` after its first attempt. This
  // calls count_success, and counts the metrics `acknowledged` and `max_latency_seconds`. `faultline run` reports the
  // percentiles of these latencies, and `faultline compare` plots them.
  void count_commit(Duration latency);

  // A probe: a state that some run of a sweep should reach.
  void sometimes(bool condition, Label name) {
    if (!is_actor_up()) return;
    scheduler_.result.probes.add(name, condition ? 1 : 0);
    if (scheduler_.collects_coverage() && condition) scheduler_.record_coverage(CoverageEventKind::probe, name, actor_);
  }

  // A metric. Amounts add up, unless the name starts with "max_". A name for durations ends in "_seconds".
  void count(Label name, int64_t amount = 1) {
    if (is_actor_up()) scheduler_.result.metrics.add(name, amount);
  }
  void count(Label name, Duration amount) {
    if (is_actor_up()) scheduler_.result.metrics.add(name, amount);
  }

  // Adds a line to the trace.
  template <class... Args>
  void note(fmt::format_string<Args...> text, Args&&... args) {
    if (tracing()) [[unlikely]]
      record(TraceKind::note, "", fmt::vformat(format_text(text), fmt::make_format_args(args...)));
  }

  // Part of this node's state, for the trace: show("role", Role::leader). It holds until it changes or the node dies.
  // The viewer draws a value that starts with "leader", and a name that starts with "in doubt" or "queued", as a bar.
  template <class Value>
  void show(std::string_view name, const Value& value) {
    if (!tracing()) [[likely]]
      return;
    if constexpr (reflect::Text<Value>)
      record(TraceKind::state, name, std::string(value));
    else
      record(TraceKind::state, name, format_value(value));
  }
  void hide(std::string_view name) { show(name, ""); }

  // Adds a key range to the trace viewer's key map. Its leader is the node whose state `name` starts with "leader".
  void show_range(std::string_view name, TraceKeyRange range);
  void hide_range(std::string_view name);
  // Attaches a counterexample from a history checker to the trace. For the history checkers' results, see witness.hpp.
  void show_witness(Witness witness);

  // Check this before costly preparation for `note` or `show`.
  bool tracing() const { return scheduler_.tracing(); }

  // Formats a message or value as the trace does.
  template <class Value>
  std::string format_value(const Value& value) const {
    return scheduler_.printer().print(value);
  }

  // Whether the planted bug `name` is enabled. If the scenario declares bugs, an undeclared name fails the run.
  bool bug(Label name) const { return planted_bugs_.is_enabled(name); }
  // For code that has no Node. The result outlives the run.
  const PlantedBugs& get_planted_bugs() const { return planted_bugs_; }

 protected:
  Instrumentation(Scheduler& scheduler, Actor& actor, const PlantedBugs& planted_bugs)
      : scheduler_(scheduler), actor_(actor), planted_bugs_(planted_bugs) {}

  Scheduler& scheduler_;
  const Actor& actor_;
  const PlantedBugs& planted_bugs_;

 private:
  bool is_actor_up() const { return actor_.state != Actor::State::down; }
  [[gnu::cold]] void report_violation(Label name, fmt::string_view detail, fmt::format_args args);
  [[gnu::cold]] void record(TraceKind kind, std::string_view name, std::string text);
};

}  // namespace faultline
