#pragma once

#include <list>

#include <faultline/base/error.hpp>
#include <faultline/faults/faults.hpp>
#include <faultline/world/requirements.hpp>
#include <faultline/world/tasks.hpp>

namespace faultline {

struct ProcessOptions;
namespace process {
class Runtime;
}

// Builds one run: adds nodes, faults and invariants. It is called once for each run, with a new World.
using Setup = std::function<void(World&)>;

struct RunOptions {
  uint64_t seed = 1;
  std::string_view bug;                     // The planted bug to enable, unless `planted_bugs` is set.
  const FaultSchedule* schedule = nullptr;  // Replaces the random faults. An empty schedule disables them.
  std::span<const ReseedPoint> reseed_points;
  ChoiceProvider* choice_provider = nullptr;
  Instruments instruments;
  const PlantedBugs* planted_bugs = nullptr;
};

// Executes one run, whose result depends only on `setup` and `options`. An InputError from `setup` propagates.
RunResult simulate(const Setup& setup, const RunOptions& options = {});

// One run, as the test and its checkers see it. It exposes global state, so the nodes' own code must not read it.
//
// The run ends when every client has finished, no outage is in progress and every `eventually` holds. A client has
// finished when its function has returned, its tasks, calls, callbacks and timers have ended, and its one-way messages
// have arrived. If that does not happen within the liveness timeout, the run does not pass. A world without clients
// runs for the duration given to `run_for`, or else until no event is left.
class World final : public Instrumentation {
 public:
  // `boot` runs at the start and after each restart. Its captures survive crashes, so capture only settings.
  NodeId add_node(std::string name, Node::Boot boot, const NodeOptions& options = {});
  // Adds a node that the run waits for, and that random outages do not target.
  NodeId add_client(std::string name, Node::Boot workload, const NodeOptions& options = {});
  // The same for unmodified programs; include <faultline/process/process.hpp> and link faultline::process. A node's
  // program must not end, and a client's must exit with status 0.
  NodeId add_process(std::string name, const ProcessOptions& options);
  NodeId add_process_client(std::string name, const ProcessOptions& options);
  // Runs a program on the node of the first process client, after faults have healed and those clients have exited.
  // A nonzero exit status violates `name`.
  void add_process_check(std::string name, const ProcessOptions& options);
  // The ids that the next `count` nodes will get, for nodes that must know each other.
  std::vector<NodeId> next_ids(size_t count) const;

  Network& network() { return network_; }
  // Applies `configure` to the DiskOptions of every node that is added after this call. Earlier calls take
  // precedence over later ones.
  void configure_disks(std::function<void(DiskOptions&)> configure) {
    disk_configurators_.push_back(std::move(configure));
  }
  Faults& faults() { return faults_; }
  Limits& limits() { return scheduler_.limits; }
  void run_for(Duration at_least) { min_duration_ = at_least; }
  // Sets the liveness timeout, which is measured from the last fault or progress. The default is one hour.
  void set_patience(Duration timeout) { liveness_timeout_ = timeout; }
  // Restarts the liveness timeout. Called from a node's code, it is the same as Node::progress.
  void progress();
  // Restarts the liveness timeout only if `position` exceeds every position reported before for this `instance` of
  // `activity`, by any node or incarnation. A transfer that restarts from its beginning is thus no progress.
  void progress(Label activity, uint64_t instance, uint64_t position);

  // State for checkers. It outlives the nodes.
  template <class T, class... Args>
  T& make(Args&&... args) {
    return scheduler_.world.make<T>(std::forward<Args>(args)...);
  }

  // Adds a liveness property. `detail` may describe what is outstanding when it fails. If `condition` is false and
  // `requirements` are unavailable, the property is waived.
  void eventually(Label name, std::function<bool()> condition, std::function<std::string()> detail = {},
                  Requirements requirements = {});
  // Adds a check that runs at the end of a run that has not failed, while the nodes still exist. A check that is added
  // after that time runs immediately.
  void check_at_end(std::function<void()> check);
  // The same, but the check is waived under `name` if `requirements` are unavailable.
  void check_at_end(Label name, std::function<void()> check, Requirements requirements);
  // Adds a function that runs after every run, failed or not, to record final metrics and findings.
  void on_finish(std::function<void()> report);

  // Declares what every client, or one `client`, needs in order to finish. The completion of a client is then waived
  // if the client has failed permanently or `requirements` are unavailable. Without a declaration, a client that a
  // permanent fault prevents from finishing leaves the run without a verdict.
  void set_client_requirements(Requirements requirements) { client_requirements_ = std::move(requirements); }
  void set_client_requirements(NodeId client, Requirements requirements);
  bool is_available(const Requirements& requirements) const;
  // Records in RunResult::waivers that `obligation` was not checked. Inside the condition of an `eventually`, only the
  // last evaluation counts.
  void waive(Label obligation, int64_t count = 1);
  // Waives `obligation` and returns true if `requirements` are unavailable.
  bool waive_if_unavailable(Label obligation, const Requirements& requirements);

  // Records in RunResult::vacuous_reason that this run tested nothing. The run continues and can still fail.
  void mark_vacuous(std::string reason);
  // Declares that a run in which no operation succeeds is an expected outcome.
  void allow_vacuous_runs();
  // Ends the run without a verdict, for example when a checker reaches its limit.
  void give_up(Label name, std::string detail) {
    scheduler_.set_verdict(Verdict::unknown, VerdictCause::checker_limit, name.text, std::move(detail));
  }
  // Adds a paragraph to the run's report. Check `explaining` before building an expensive one.
  void add_finding(std::string text) { scheduler_.result.findings.push_back(std::move(text)); }
  // Declares that the run read the host's file at the absolute `path`. Failure files and sweep results store its
  // fingerprint.
  void add_input_file(std::string path) { scheduler_.result.input_files.push_back(std::move(path)); }
  // `handler` is called instead of raising SIGTRAP just before the event Instruments::break_at.
  void set_break_handler(std::function<void()> handler) { scheduler_.break_handler = std::move(handler); }
  const CounterMap& metrics() const { return scheduler_.result.metrics; }  // The values so far.
  bool explaining() const { return scheduler_.explaining(); }

  // The global simulated time, which no node can observe.
  Duration now() const { return scheduler_.now(); }
  // Calls `function` after `delay`. The run lasts until then if this is called by the setup function.
  template <class Function>
  void after(Duration delay, Function function) {
    const Duration due = saturating_add(now(), delay);
    if (stage_ == Stage::setting_up && due != forever)
      last_setup_callback_time_ = std::max(last_setup_callback_time_, due + 1ns);
    scheduler_.run_at(scheduler_.world, due, std::move(function));
  }

  // Returns `value`, and declares it a workload size, such as a number of operations, that shrinking may lower to
  // `min`. Every invariant must hold for each smaller size too.
  int size(Label name, int value, int min = 1);

  // Draws this run's configuration, which is printed with the seed. Shrinking moves toward `min` and the first option.
  int64_t draw(Label name, int64_t min, int64_t max);
  template <class T>
  T pick(Label name, std::initializer_list<T> options) {
    if (options.size() == 0) throw InputError("pick('{}') needs at least one option", name.text);
    const T& chosen = options.begin()[choose_setting(name, options.size() - 1)];
    if (explaining()) scheduler_.result.configuration.push_back(fmt::format("{}={}", name.text, format_value(chosen)));
    return chosen;
  }

  // Chooses one of `count` alternatives, at most 64. `explore` tries all of them.
  uint64_t choose(Label name, uint64_t count);
  // Reports the current state to `explore`. `fingerprint` must cover everything that determines the rest of the run;
  // `digest_of` computes one from any value. Returns false and ends the run if that state was explored already.
  bool visit(uint64_t fingerprint);

  size_t node_count() const { return nodes_.size(); }
  // The node's name, role, zone, state, clock and processors.
  const Machine& machine(NodeId node) const { return network_.machine(node); }
  const std::string& name_of(NodeId node) const { return machine(node).name; }
  bool is_up(NodeId node) const { return machine(node).state == Actor::State::up; }
  // Whether the node has failed permanently: it is down, paused, disconnected or without a usable disk `forever`.
  bool is_gone(NodeId node) const { return machine(node).gone; }
  bool any_gone(std::span<const NodeId> nodes) const {
    return std::ranges::any_of(nodes, [this](NodeId node) { return is_gone(node); });
  }

  // The log `name` on the disk of `node`. If no node ever opens such a log, the run fails as `misuse`.
  template <class Record>
  const Log<Record>& log_of(NodeId node, std::string_view name) {
    return view_log<Record>(node, name, false);
  }
  // Calls `watcher` for each record when it is written and when it becomes durable. A log can have several watchers.
  // If `node` never opens the log, the run fails as `misuse`.
  template <class Record>
  const Log<Record>& watch_log(NodeId node, std::string_view name,
                               std::function<void(const Record&, LogStage)> watcher) {
    Log<Record>& log = view_log<Record>(node, name, true);
    if (log.watcher_)
      watcher = [first = std::move(log.watcher_), second = std::move(watcher)](const Record& record, LogStage stage) {
        first(record, stage);
        second(record, stage);
      };
    log.watcher_ = std::move(watcher);
    return log;
  }

 private:
  friend Node;
  friend process::Runtime;
  friend RunResult simulate_unguarded(const Setup& setup, const RunOptions& options);

  enum class Stage : uint8_t { setting_up, running, pruned, checking, checked };

  struct LivenessProperty {
    Label name;
    std::function<bool()> condition;
    std::function<std::string()> detail;
    Requirements requirements;
  };

  struct LogView {
    NodeId node;
    std::string name;
    const LogBase* log;
    bool is_watched;
  };

  // Elements may be appended while an earlier one is executing.
  template <class T>
  using StableList = std::list<T, PoolAllocator<T>>;

  World(Scheduler& scheduler, const RunOptions& options, const PlantedBugs& planted_bugs);
  ~World();

  template <class Record>
  Log<Record>& view_log(NodeId node, std::string_view name, bool is_watched) {
    Disk& disk = network_.machine(node).disk();
    const bool is_new = disk.find_log(name) == nullptr;
    Log<Record>& log = disk.get_log<Record>(name);
    if (is_new || is_watched) log_views_.push_back({node, std::string(name), &log, is_watched});
    return log;
  }

  void run(const Setup& setup);
  uint64_t choose_setting(Label name, uint64_t max_value);

  // Defined in termination.cpp.
  void on_self_restart(Node& node, Duration down_for);
  void on_client_returned();
  bool is_satisfied_or_waived(const LivenessProperty& property);
  const LivenessProperty* find_unsatisfied_property();
  void fail_property(const LivenessProperty& property, std::string_view when);
  std::vector<const Node*> find_unfinished_clients() const;
  bool poll_workload_end();
  Duration get_liveness_deadline() const;
  void check_termination();
  void check_restart_loops();
  std::string check_unfinished_client(const Node& client, std::string_view when);
  void check_liveness_at_deadline();

  // Defined in final_checks.cpp.
  void finish_run();
  void check_unused_settings();
  void check_unhandled_messages();
  void check_vacuity();

  Network network_;
  MemberEvent<World, &World::check_termination> termination_event_;
  Faults faults_;
  PoolVector<std::unique_ptr<Node>> nodes_;
  PrehashedMap<NodeId> nodes_by_name_;
  PrehashedMap<bool> served_message_types_;  // Has the same keys as Scheduler::unhandled_messages.
  PoolVector<LogView> log_views_;
  PoolVector<std::function<void(DiskOptions&)>> disk_configurators_;
  StableList<LivenessProperty> liveness_properties_;
  StableList<std::function<void()>> final_checks_;
  StableList<std::function<void()>> finish_callbacks_;
  std::optional<Requirements> client_requirements_;
  std::map<NodeId, Requirements> requirements_by_client_;
  CounterMap polled_waivers_;  // From the latest evaluation of the liveness properties.
  PrehashedMap<std::optional<uint64_t>> max_progress_positions_;
  process::Runtime* process_runtime_ = nullptr;
  size_t client_count_ = 0;
  size_t running_client_count_ = 0;  // Clients whose function has not returned.

  uint64_t checks_when_clients_returned_ = 0;
  Duration min_duration_{};
  Duration liveness_timeout_ = 1h;
  Duration last_progress_time_{};
  Duration last_setup_callback_time_{};  // Just after the last `after` callback that the setup function added.
  Duration self_restart_grace_end_{};
  std::optional<Duration> workload_end_time_;
  Duration poll_interval_ = 1ms;
  Stage stage_ = Stage::setting_up;
  bool is_polling_ = false;
  bool has_late_fault_ = false;  // A fault was scheduled for after the last client returned.
  bool has_reached_point_ = false;
  bool allows_vacuous_runs_ = false;
};

}  // namespace faultline
