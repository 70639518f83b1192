#pragma once

#include <span>

#include <boost/context/detail/fcontext.hpp>

#include <faultline/kernel/choices.hpp>
#include <faultline/kernel/event_queue.hpp>
#include <faultline/kernel/fiber.hpp>
#include <faultline/kernel/instruments.hpp>
#include <faultline/kernel/result.hpp>
#include <faultline/values/digest.hpp>
#include <faultline/values/printer.hpp>

namespace faultline {

struct Limits {
  uint64_t events = 500'000'000;
  uint64_t events_at_one_instant = 2'000'000;
  // The CPU time that one event may take before the run fails as `never-yields`.
  Duration cpu_per_event = 10s;
  // The wall time that one event may be blocked in the operating system before the run fails as `real-wait`.
  Duration real_wait_per_event = 5s;
  Duration max_liveness_timeout = forever;  // Caps World::set_patience while a liveness failure is being shrunk.
};

// Stacks and labels are shared by all runs, so only the first thread that calls this may simulate. On any other thread
// it throws an InputError.
void claim_simulation_thread();

// The event loop of one run, with its fibers, choices and result.
class Scheduler : public Pooled {
 public:
  Scheduler(uint64_t seed, ChoiceProvider* choice_provider, const Instruments& instruments);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  // Runs events until `stop` is called or none are left.
  void run();
  void stop() { stop_requested_ = true; }
  bool stopping() const { return stop_requested_; }
  // Destroys the state of every actor. Assertions in destructors count only if `is_run_complete`.
  void tear_down(bool is_run_complete);

  Duration now() const { return queue_.now(); }
  bool idle() const { return queue_.empty() && immediate_events_.empty(); }

  bool has_queued_event(const std::function<bool(const Event&)>& predicate) const { return queue_.any_of(predicate); }

  // Reschedules `event` if it is pending. An event due `forever` never fires.
  void schedule(Event& event, Duration due) {
    event.cancel();
    if (due == forever)
      event.due = due;
    else
      schedule_new(event, due);
  }
  // For an event that is not pending. It stays queued even if due `forever`, so that the run's end discards it.
  void schedule_new(Event& event, Duration due) {
    event.due = due;
    event.cause_event = static_cast<uint32_t>(result.events);
    queue_.add(event);
  }
  // Makes `event` the next one to fire.
  void schedule_next(Event& event);

  template <class Function>
  void run_at(Actor& actor, Duration due, Function function) {
    auto& event = *new CallbackEvent<Function>(actor, std::move(function));
    event.is_daemon = running_->is_daemon;
    event.is_pending_work = !event.is_daemon;
    schedule(event, due);
  }

  // Whether the running code may perform an action as `actor`. Returns false once `actor` is down. Acting as another
  // node, or from another thread, fails the run.
  [[gnu::always_inline]] bool may_act(const Actor& actor) {
    if (running_->owner == &actor && actor.state == Actor::State::up && active_ == this) [[likely]]
      return true;
    return reject_action(actor);
  }

  Fiber& running() const { return *running_; }
  void wake(Fiber& fiber) { schedule(fiber, now()); }

  // Blocks the running fiber until `deadline` or a wake-up. If it is killed meanwhile, this throws; where it cannot
  // (in a destructor or Node::without_unwinding), it returns false.
  // Inlined, since the CPU mispredicts every return that follows a context switch.
  [[gnu::always_inline]] bool park(Duration deadline, const char* wait_reason, const Actor* awaited_actor = nullptr) {
    Fiber& self = *running_;
    self.wait_reason = wait_reason;
    self.awaited_actor = awaited_actor;
    if (Fiber& next = choose_successor(self, deadline); &next != &self) switch_to(self, next);
    return !self.interrupted || unwind_if_interrupted(self);
  }

  // Unwinds one fiber, or all fibers and memory of a dead actor, before returning.
  void kill(Fiber& fiber);
  void destroy_actor_state(Actor& actor);
  // Throws if the running fiber was killed and can unwind here; otherwise returns false.
  bool unwind_if_interrupted(Fiber& self);
  // Suspends the killed, running fiber permanently, for calls that can neither block nor return without a value.
  [[noreturn]] void abandon_running_fiber(const char* reason);
  // Schedules the events that came due while `actor` was paused.
  void resume_deferred_events(Actor& actor);

  // Stops the run after the current event. The first violation is kept, and it replaces Verdict::unknown.
  void set_verdict(Verdict verdict, VerdictCause cause, std::string_view name, std::string detail);
  // Sets a violation. Does not return if the caller is on a fiber that can be unwound.
  void fail(VerdictCause cause, std::string_view name, std::string detail);
  void fail(std::string_view name, std::string detail) { fail(VerdictCause::invariant, name, std::move(detail)); }
  void report_misuse(std::string detail) { fail(VerdictCause::misuse, "misuse", std::move(detail)); }
  // Whether assertions of `actor` count. They do not once it is down, except in the destructors of its `make` objects
  // at the end of a complete run.
  bool are_assertions_enabled(const Actor& actor) const {
    return actor.state != Actor::State::down || is_checking_destructors_;
  }
  bool are_assertions_enabled() const { return are_assertions_enabled(*running_->owner); }
  [[gnu::always_inline]] void count_check(Label invariant) {
    ++result.checks;
    result.invariant_checks.increment(invariant);
  }
  void record_unhandled_message(const Actor& receiver, Label type);
  std::string describe_blocked_fibers() const;
  RunResult take_result();

  bool tracing() const { return instruments_.trace != nullptr; }
  bool explaining() const { return instruments_.explain || tracing(); }
  Trace* trace() const { return instruments_.trace; }
  [[gnu::cold]] void record(TraceRecord record);
  Printer printer() const;
  bool collects_coverage() const { return instruments_.observer != nullptr; }
  void record_coverage(CoverageEventKind kind, Label label, const Actor& actor) const {
    if (collects_coverage()) [[unlikely]]
      instruments_.observer->on_coverage_event(kind, label, actor, result.events);
  }

  // Whether `reach_step` has any effect.
  bool observes_steps() const { return step_hook != nullptr || instruments_.coverage != nullptr; }
  // Reports a send, sync or point of `actor`. A fault may kill or pause `actor` inside this call.
  void reach_step(ProtocolStep step, Actor& actor, const ChoicePoint& choice_point) const {
    if (choice_point.occurrence == 1 && instruments_.coverage != nullptr) [[unlikely]]
      instruments_.coverage->on_step_reached(step, choice_point);
    if (step_hook != nullptr) step_hook->on_step(step, actor, choice_point);
  }

  // Counts a fault. `describe()` returns its description and is called only if `explaining()`.
  // `step` is the send, sync or point that triggered the fault, if any.
  template <class Describe>
  void count_fault(Label kind, const Actor& target, Describe describe, const ChoicePoint* step = nullptr) {
    add_fault_count(kind, target, step);
    if (explaining()) record_fault_description({TraceKind::fault, target.id, kind.text, describe()});
  }
  // The same for a fault that affects only the message with number `message`, which was sent at `send`.
  template <class Describe>
  void count_message_fault(Label kind, const ChoicePoint& send, uint64_t message, Describe describe) {
    add_fault_count(kind, *send.actor, &send);
    if (!explaining()) return;
    record_fault_description({.kind = TraceKind::fault,
                              .node = send.actor->id,
                              .name = kind.text,
                              .text = describe(),
                              .peer = send.peer->id,
                              .message = message,
                              .tag = TraceTag::message_fault});
  }

  // The scheduler whose run is in progress on this thread, for signal and terminate handlers.
  static Scheduler* active() { return active_; }
  void deactivate_after_signal();

  Choices choices;
  Digest digest;
  RunResult result;
  Limits limits;
  ProtocolStepHook* step_hook = nullptr;
  std::function<void()> break_handler;  // See World::set_break_handler.
  // Describes the first fiber that caught ForcedUnwind without rethrowing it while the run was in progress.
  std::string swallowed_unwind;
  std::span<const ReseedPoint> reseed_points;  // Those not yet reached, in order.
  static constexpr const char* world_name = "world";
  Actor world{world_name, {}};  // Owns the events and memory of checkers and faults.
  PoolVector<Actor*> actors;

  struct UnhandledMessage {
    NodeId receiver;
    Label type = "";
  };
  PrehashedMap<UnhandledMessage> unhandled_messages;  // The key is hash_pair(receiver's name_hash, type.hash).

 private:
  // The C++ runtime's record of exceptions in flight, which must not leak from one fiber to the next.
  struct ExceptionState {
    void* caught;
    unsigned uncaught;
  };

  [[gnu::always_inline]] void switch_to(Fiber& self, Fiber& next) {
    if (exceptions_->caught != nullptr || exceptions_->uncaught != 0 || sanitized_) [[unlikely]]
      return switch_saving_runtime_state(self, next);
    jump(self, next);
  }

  [[gnu::always_inline]] void jump(Fiber& self, Fiber& next) {
    running_ = &next;
    const auto from = boost::context::detail::jump_fcontext(next.stack_pointer, &self);
    static_cast<Fiber*>(from.data)->stack_pointer = from.fctx;
  }

  void switch_saving_runtime_state(Fiber& self, Fiber& next);
  static void enter_fiber(boost::context::detail::transfer_t from);
  [[noreturn]] void run_event_loop(Fiber& self);
  Fiber& choose_successor(Fiber& self, Duration deadline);
  Fiber& prepare_to_resume(Fiber& fiber);
  Fiber& acquire_idle_fiber();
  Fiber& create_fiber();
  Fiber* finish_interrupted(Fiber& self);
  void destroy_fibers_and_callbacks(Actor& actor);
  void destroy_memory(Actor& actor);
  void report_escaped_exception(Fiber& self);
  static void on_terminate();

  Event* take_next_event();
  Event* break_tie();
  bool run_periodic_checks();
  void add_fault_count(Label kind, const Actor& target, const ChoicePoint* step);
  void record_fault_description(TraceRecord fault);
  [[gnu::cold]] bool reject_action(const Actor& actor);

  static inline constinit thread_local Scheduler* active_ = nullptr;
  EventQueue queue_;
  IntrusiveList<Event> immediate_events_;
  Event* handoff_event_ = nullptr;  // Dequeued by a blocking fiber, to be fired by the next fiber's loop.
  Fiber thread_fiber_;
  Fiber* running_ = &thread_fiber_;
  IntrusiveList<Fiber> idle_fibers_;
  PoolVector<Fiber*> fibers_;
  ExceptionState* exceptions_;
  bool sanitized_;
  bool stop_requested_ = false;
  bool is_checking_destructors_ = false;
  int destruction_depth_ = 0;
  uint32_t current_cause_event_ = 0;

  Instruments instruments_;
  uint64_t next_periodic_check_ = 0;
  Duration last_checked_instant_{};
  uint64_t instant_first_event_ = 0;
  Duration tie_instant_{};
  uint64_t ties_at_instant_ = 0;
  const void* thread_stack_bottom_ = nullptr;
  size_t thread_stack_size_ = 0;
  Scheduler* outer_;
};

}  // namespace faultline
