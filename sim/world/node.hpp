#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <faultline/devices/file.hpp>
#include <faultline/devices/log.hpp>
#include <faultline/devices/packets.hpp>
#include <faultline/kernel/signal.hpp>
#include <faultline/world/reporter.hpp>

namespace faultline {

class Node;
class World;
template <class Value>
class Task;
template <class Value>
class Channel;

// A node's boot function. It survives crashes, so it must hold no mutable state.
class BootFunction : public std::function<void(Node&)> {
 public:
  BootFunction() = default;
  template <class Function>
    requires std::is_invocable_v<Function&, Node&>
  BootFunction(Function boot) : function(std::move(boot)) {
    static_assert(std::is_invocable_v<const Function&, Node&>,
                  "a boot function must not be `mutable`, since its captures would survive crashes: keep the node's "
                  "state in node.make or on node.disk(), and the test's state in world.make");
  }
  // A std::function may hide a mutable closure, so each incarnation runs its own copy.
  BootFunction(std::function<void(Node&)> boot);
};

// The interface between a node's code and the simulator. Only that node's own code may use it.
//
// Code runs without interruption until it blocks. Any code may block: the boot function, handlers, timers and tasks.
// Code that does not block costs no more than a callback. When the node dies, blocked code unwinds, newest first, and
// then its handlers, timers and `make` objects are destroyed; from then on every action here does nothing.
// A fault can kill or pause the node inside any send, sync or `point`.
class Node final : public Instrumentation, public Pooled {
 public:
  using Boot = BootFunction;

  NodeId id() const { return machine_.id; }
  const std::string& name() const { return machine_.name; }
  const std::string& zone() const { return machine_.zone; }
  // 1 at the first boot. Like a boot id, it differs after every restart, even one that lost the disk.
  uint32_t incarnation() const { return machine_.incarnation; }
  Disk& disk() { return machine_.disk(); }
  // For the blocking interface of a device, such as Tcp.
  template <class DeviceType>
  DeviceType& get_device() {
    return machine_.get_device<DeviceType>();
  }

  // State that lives until the node dies. Handlers and timers may refer to it.
  template <class T, class... Args>
  T& make(Args&&... args) {
    return machine_.make<T>(std::forward<Args>(args)...);
  }

  // Time. Delays and timeouts are measured on this node's monotonic clock.

  Duration now() const { return machine_.clock.monotonic(scheduler_.now()); }
  Duration wall_time() const { return machine_.clock.wall(scheduler_.now()); }

  [[gnu::always_inline]] void sleep(Duration delay) {
    if (may_act()) scheduler_.park(deadline(delay), "a sleep to end");
  }
  // Waits for a free core and occupies it.
  void work(Duration cpu_time);
  // Like `work`, but does not block. Returns the time until the work is done.
  Duration occupy(Duration cpu_time) { return cpu_time <= 0ns ? 0ns : occupy_core(cpu_time); }

  // `after` and `every` cannot be cancelled; a Timer can. `every` is a daemon: see `spawn_daemon`.
  template <class Function>
  void after(Duration delay, Function function) {
    if (may_act()) scheduler_.run_at(machine_, deadline(delay), std::move(function));
  }
  // The next period starts when `function` returns.
  void every(Duration period, std::function<void()> function);

  // Messages are plain structs; see values/digest.hpp. The definitions are in calls.hpp.

  // Registers `handler` for the type of its first parameter, at most once for each type and incarnation.
  // A second parameter may take the sender's NodeId.
  // For a request the handler returns the reply, or takes a Responder as its second parameter and answers later.
  template <class Function>
  void serve(Function handler);
  // An alternative to `serve`: returns a channel that receives every message of this type.
  template <class Message>
  Channel<Message>& inbox();

  template <class Message>
    requires std::same_as<Message, std::remove_cvref_t<Message>>
  void send(NodeId to, Message&& message) {
    reach_stop_point();
    send_message<Message>(machine_, to, std::forward<Message>(message));
  }
  template <class Message>
  void send(NodeId to, const Message& message) {
    send(to, std::decay_t<const Message>(message));
  }

  // Returns the reply, or nullopt after `timeout`. Even then the request may have been handled, possibly twice.
  template <Request Message>
  std::optional<typename Message::Reply> call(NodeId to, Message request, Duration timeout);
  // Sends again after `first_retry`, and then at growing intervals.
  template <Request Message>
  typename Message::Reply call_until_answered(NodeId to, const Message& request, Duration first_retry = 100ms);
  // Does not block: `done` gets the optional reply.
  template <Request Message, class Done>
  void call(NodeId to, Message request, Duration timeout, Done done);
  // Sends `request` to all `nodes` and waits for `needed` replies (by default all). See Round for more control.
  template <Request Message>
  PoolVector<std::optional<typename Message::Reply>> gather(std::span<const NodeId> nodes, const Message& request,
                                                            Duration timeout, size_t needed = SIZE_MAX);

  // Concurrency. The definitions are in tasks.hpp.

  // Starts when the caller next blocks. Dropping the Task does not stop it.
  template <class Function>
  auto spawn(Function function) -> Task<decltype(function())>;
  // Like `spawn`, but the run does not wait for the task, nor for the tasks, calls and timers that it starts.
  template <class Function>
  auto spawn_daemon(Function function) -> Task<decltype(function())>;
  // Cancels `function` after `timeout`. Returns its optional result, or for void whether it finished.
  template <class Function>
  auto with_timeout(Duration timeout, Function function);
  // Returns whether `needed` of `tasks` ended within `timeout`. `wait_any` returns the index of an ended task.
  template <class Tasks>
  bool wait_quorum(Tasks& tasks, size_t needed, Duration timeout = forever);
  template <class Tasks>
  bool wait_all(Tasks& tasks, Duration timeout = forever);
  template <class Tasks>
  std::optional<size_t> wait_any(Tasks& tasks, Duration timeout = forever);

  // Tests `condition` now and after each notification. Returns whether it held in time.
  template <class Condition>
  bool wait_until(Signal& signal, Condition condition, Duration timeout = forever, Label wait_reason = "a signal") {
    const Duration until = deadline(timeout);
    Signal::Waiter waiter;
    while (!condition()) {
      if (scheduler_.now() >= until || !may_act()) return false;
      waiter.subscribe(signal, scheduler_);
      if (!scheduler_.park(until, wait_reason.text)) return false;
    }
    return true;
  }

  // For code called from C, which no exception may cross. If the node dies inside, blocking calls fail at once
  // (IoStatus::dead, no reply), and the unwinding starts when `function` has returned.
  template <class Function>
  auto without_unwinding(Function function);

  // Randomness. Each name has its own sequence, and shrinking moves toward 0 and false.

  uint64_t random_below(Label name, uint64_t bound);
  bool chance(Label name, double probability);
  // For timeouts and backoff. Shrinking moves toward a fixed value that differs between nodes, since equal ones
  // livelock.
  Duration random_duration(Label name, Duration min, Duration max);

  // Faults.

  // Marks a protocol step at which fault schedules and random faults can inject a fault.
  void point(Label name);
  // The same for schedules and Faults::at_point only. It makes no choice, so adding one changes no random run.
  void schedule_point(Label name);
  // Returns true with `probability` in some runs, until faults heal. Use it to take a rare but legal code path.
  bool buggify(Label site, double probability = 0.25);
  // End this incarnation, and restart after `down_for`. `crash` is a power loss; `exit` ends only the process.
  void crash(Duration down_for = forever);
  void exit(Duration down_for = forever);
  // If `status` is an error, ends the process and restarts it one second later, after Disk::drop_caches: recovery then
  // cannot read writes that a failed sync discarded. `exit` leaves them in the page cache.
  void exit_unless_ok(IoStatus status) {
    if (status != IoStatus::ok) [[unlikely]]
      disk().exit_after_error();
  }

  // Reports that a unit of work has completed, which restarts the liveness timeout (World::set_patience). After the
  // node's own `exit` or `crash`, calls count only once they outnumber those of each earlier attempt.
  void progress();
  // For work that can be retried from the start. See World::progress.
  void progress(Label activity, uint64_t instance, uint64_t position);

 private:
  friend World;
  friend class Tcp;
  friend class Timer;
  template <Request>
  friend class Round;
  template <class>
  friend class Task;
  template <class>
  friend class Channel;

  Node(World& world, std::string node_name, NodeId node_id, Boot boot, const NodeOptions& options);
  void run_boot();
  Duration occupy_core(Duration cpu_time);
  bool prepare_self_restart(Duration down_for);
  bool register_message_type(const void* type, Label label);
  void record_call(Duration timeout) {
    machine_.last_timeout = timeout;
    has_called_ = true;
  }
  // Lets the shrinker end a client here. See stop_client_choice.
  void reach_stop_point() {
    if (is_stoppable_) [[unlikely]]
      choose_whether_to_stop();
  }
  [[gnu::cold]] void choose_whether_to_stop();

  bool may_act() { return scheduler_.may_act(machine_); }
  Duration deadline(Duration delay) const { return machine_.clock.deadline(scheduler_.now(), delay); }

  World& world_;
  Machine machine_;
  MemberEvent<Node, &Node::run_boot> boot_event_;
  Boot boot_;
  bool has_boot_returned_ = false;
  bool has_called_ = false;
  bool is_stoppable_ = false;  // A client in a run that has a ChoiceProvider.
  bool is_stopped_ = false;
  bool is_restarting_ = false;  // Down after its own `exit` or `crash`, and due to boot again.
  uint32_t self_restart_count_ = 0;
  Duration last_self_restart_time_{};
  uint64_t progress_count_ = 0;           // Calls of `progress()` by this incarnation.
  uint64_t repeated_progress_count_ = 0;  // The maximum among the consecutive incarnations that restarted themselves.
};

// A timer that can be restarted and stopped, and allocates nothing when it is. Destroying it stops it.
class Timer final : private Event {
 public:
  using Event::operator new;
  using Event::operator delete;

  Timer(Node& node, std::function<void()> on_expiry)
      : Event(&node.machine_, true), node_(node), on_expiry_(std::move(on_expiry)) {}

  void start(Duration delay) {
    if (!node_.may_act()) return;
    incarnation_ = owner->incarnation;
    is_daemon = node_.scheduler_.running().is_daemon;
    owner->last_timeout = delay;
    node_.scheduler_.schedule(*this, node_.deadline(delay));
  }
  void stop() { cancel(); }
  bool running() const { return pending(); }

 private:
  Fiber* fire() override;

  Node& node_;
  std::function<void()> on_expiry_;
  uint32_t incarnation_ = 0;
};

}  // namespace faultline
