#pragma once

#include <set>

#include <faultline/history/check.hpp>
#include <faultline/process/kernel/output.hpp>
#include <faultline/world/world.hpp>

namespace faultline::process {

// Interprets what the programs of one run report: Jepsen's JSON events, metrics, and assertions in the format of
// Antithesis's SDKs. A malformed line leaves the run without a verdict. See docs/programs.md.
class Reports {
 public:
  explicit Reports(World& world) : world_(world) {}

  // `line` has no line terminator. Ignores OutputStream::console. Does not return if an assertion fails.
  void handle_line(Node& node, OutputStream stream, std::string_view line);

  // Checks the history at the end of the run, as the invariant "history". Throws an InputError for invalid `options`.
  // Without this call, a run that writes a history has no verdict.
  void check_history(history::CheckOptions options);

 private:
  struct Session {
    int64_t process;  // Unique among all nodes.
    std::optional<Duration> invocation_time;
  };

  void handle_history_event(Node& node, std::string_view line);
  Session& get_session(const Node& node, const std::string& process);
  void evaluate_history();

  World& world_;
  std::optional<history::CheckOptions> history_options_;
  std::string history_text_;
  std::vector<history::SimulationEvent> history_events_;        // One for each line of `history_text_`.
  std::map<std::pair<NodeId, std::string>, Session> sessions_;  // By node, and the process that the events name.
  std::set<int64_t> process_numbers_;
  size_t completion_count_ = 0;
  size_t instant_completion_count_ = 0;  // Of those: written at the same simulated time as their invocation.
};

// Creates it on first use. It outlives the nodes.
Reports& get_reports(World& world);

}  // namespace faultline::process
