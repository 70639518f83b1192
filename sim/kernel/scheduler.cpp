// The event loop: selects the next event and the fiber that runs it.

#include <atomic>
#include <csignal>
#include <cxxabi.h>

#include <faultline/base/error.hpp>
#include <faultline/base/text.hpp>
#include <faultline/kernel/crash_guard.hpp>
#include <faultline/kernel/forced_unwind.hpp>
#include <faultline/kernel/sanitizer.hpp>
#include <faultline/kernel/scheduler.hpp>

#ifdef _LIBCPP_VERSION
// libc++abi exports this without declaring it.
namespace __cxxabiv1 {                 // NOLINT(bugprone-reserved-identifier)
extern "C" void* __cxa_get_globals();  // NOLINT(bugprone-reserved-identifier)
}
#endif

namespace faultline {
namespace {

// The sanitizer frees a fiber's fake stack only on its last switch, which idle fibers never make. This simulates that
// switch.
void release_fake_stack(const Fiber& fiber) {
  void* own_fake_stack = nullptr;
  static const void* own_bottom = nullptr;
  static size_t own_size = 0;
  __sanitizer_start_switch_fiber(&own_fake_stack, fiber.stack.bottom(), Stack::size);
  __sanitizer_finish_switch_fiber(fiber.fake_stack, &own_bottom, &own_size);
  __sanitizer_start_switch_fiber(nullptr, own_bottom, own_size);
  __sanitizer_finish_switch_fiber(own_fake_stack, nullptr, nullptr);
}

// AddressSanitizer maps a fake stack for each fiber, which would cost a short run several times its own time. So they
// are reused. Frames that never returned stay allocated in them, so each is released after some reuse.
class FakeStackPool {
 public:
  void* take() { return count_ == 0 ? nullptr : stacks_[--count_]; }

  void put(const Fiber& fiber) {
    constexpr uint64_t mean_use_count = 64;
    if (count_ == stacks_.size() || mix64(++put_count_) % mean_use_count == 0) return release_fake_stack(fiber);
    stacks_[count_++] = fiber.fake_stack;
  }

 private:
  std::array<void*, 128> stacks_{};
  size_t count_ = 0;
  uint64_t put_count_ = 0;
};
constinit FakeStackPool fake_stack_pool;

}  // namespace

void claim_simulation_thread() {
  static std::atomic_flag claimed;
  static constinit thread_local bool claimed_here = false;
  if (claimed_here) [[likely]]
    return;
  if (claimed.test_and_set())
    throw InputError("the simulator was used from a second thread; it runs on one, and sweeps use processes");
  claimed_here = true;
}

Scheduler::Scheduler(uint64_t seed, ChoiceProvider* choice_provider, const Instruments& instruments)
    : choices(seed, choice_provider),
      exceptions_(reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals())),
      sanitized_(sanitizer::active()),
      instruments_(instruments),
      outer_(std::exchange(active_, this)) {
  world.state = Actor::State::up;
  thread_fiber_.owner = &world;
  actors.reserve(8);
  fibers_.reserve(8);
}

Scheduler::~Scheduler() {
  // Newest first, so that the next run gets the same stacks in the same order.
  for (; !fibers_.empty(); fibers_.pop_back()) {
    if (fibers_.back()->fake_stack != nullptr) fake_stack_pool.put(*fibers_.back());
    fibers_.back()->stack.release();
    delete fibers_.back();
  }
  active_ = outer_;
}

void Scheduler::deactivate_after_signal() {
  if (sanitized_) {
    // The dead fiber's fake stack must stay mapped: the frames since the jump are on it.
    __sanitizer_start_switch_fiber(&running_->fake_stack, thread_stack_bottom_, thread_stack_size_);
    __sanitizer_finish_switch_fiber(thread_fiber_.fake_stack, nullptr, nullptr);
  }
  *exceptions_ = {};
  active_ = outer_;
}

void Scheduler::schedule_next(Event& event) {
  event.cancel();
  event.cause_event = static_cast<uint32_t>(result.events);
  immediate_events_.push_front(event);
}

Event* Scheduler::break_tie() {
  static constexpr ChoiceDescriptor order{"order", ChoiceKind::timing, 0b110};
  static constexpr Label label = "tie";
  constexpr uint64_t max_candidate_count = 16;
  IntrusiveList<Event>& tied = queue_.current;
  if (!has_multiple_elements(tied)) return &take_front(tied);

  std::array<Event*, max_candidate_count> candidates;
  uint64_t count = 0;
  for (auto event = tied.begin(); event != tied.end() && count < max_candidate_count; ++event)
    candidates[count++] = &*event;
  // The occurrence number derives from the time, so that adding a tie at another time does not renumber this one.
  if (std::exchange(tie_instant_, now()) != now()) ties_at_instant_ = 0;
  const uint64_t occurrence = static_cast<uint64_t>(now().count()) * 1000 + ++ties_at_instant_;
  Event* chosen =
      candidates[choices.choose_uniform(Choices::make_choice_point(world, label, occurrence), order, count - 1)];
  chosen->cancel();
  return chosen;
}

[[gnu::always_inline]] inline Event* Scheduler::take_next_event() {
  for (;;) {
    if (stop_requested_ || (result.events >= next_periodic_check_ && !run_periodic_checks())) [[unlikely]]
      return nullptr;
    Event* event = nullptr;
    if (!immediate_events_.empty()) [[unlikely]]
      event = &take_front(immediate_events_);
    else if (queue_.current.empty())
      event = queue_.advance();
    if (event == nullptr) {
      if (queue_.current.empty()) return nullptr;
      event = break_tie();
    }
    if (event->owner->state == Actor::State::paused) [[unlikely]] {
      event->owner->deferred_events.push_back(*event);
      continue;
    }
    ++result.events;
    current_cause_event_ = event->cause_event;
    digest.add_word(static_cast<uint64_t>(now().count()) ^ event->owner->name_hash);
    return event;
  }
}

// Groups the work that is not needed at every event, so that the event loop tests a single counter.
[[gnu::noinline]] bool Scheduler::run_periodic_checks() {
  constexpr uint64_t interval = 4096;
  const uint64_t events = result.events;
  if (instruments_.event_digests != nullptr && instruments_.event_digests->size() < events)
    instruments_.event_digests->push_back(digest.state);
  if (instruments_.break_at == events + 1) {
    instruments_.break_at = 0;
    // The debugger stops here, just before the requested event.
    break_handler ? break_handler() : void(std::raise(SIGTRAP));
  }
  if (events % interval == 0 && std::exchange(last_checked_instant_, now()) != now()) instant_first_event_ = events;
  if (events % interval == 0 && events - instant_first_event_ >= limits.events_at_one_instant) {
    set_verdict(Verdict::violation, VerdictCause::livelock, "livelock",
                fmt::format("{} ran at {} without simulated time advancing{}",
                            format_count(events - instant_first_event_, "event"), format_duration(now()),
                            describe_blocked_fibers()));
  } else if (events >= limits.events) {
    set_verdict(Verdict::unknown, VerdictCause::event_budget, "event-budget",
                fmt::format("the run reached Limits::events ({}){}", format_count(limits.events, "event"),
                            describe_blocked_fibers()));
  } else if (events > 0 && CrashGuard::has_deadline_passed()) {
    set_verdict(Verdict::unknown, VerdictCause::time_limit, "time-limit", "the wall-time limit ended the run");
  }
  const bool checks_every_event = instruments_.event_digests != nullptr || instruments_.break_at != 0;
  next_periodic_check_ = checks_every_event ? events + 1 : std::min((events / interval + 1) * interval, limits.events);
  for (; !reseed_points.empty() && reseed_points.front().event <= events; reseed_points = reseed_points.subspan(1)) {
    choices.reseed(reseed_points.front().seed);
    if (step_hook != nullptr) step_hook->on_reseed();
  }
  if (!reseed_points.empty()) next_periodic_check_ = std::min(next_periodic_check_, reseed_points.front().event);
  return !stop_requested_;
}

inline Fiber& Scheduler::prepare_to_resume(Fiber& fiber) {
  fiber.cancel();
  if (!fiber.stack.was_overrun()) [[likely]]
    return fiber;
  set_verdict(Verdict::violation, VerdictCause::signal, "stack-overflow",
              "a fiber overflowed its stack into another's");
  fiber.IntrusiveListHook<Fiber>::unlink();
  return thread_fiber_;
}

inline Fiber& Scheduler::acquire_idle_fiber() {
  if (idle_fibers_.empty()) return create_fiber();
  Fiber& fiber = idle_fibers_.back();
  fiber.IntrusiveListHook<Fiber>::unlink();
  return fiber;
}

Fiber& Scheduler::create_fiber() {
  const Stack stack = Stack::acquire();
  Fiber& fiber = *fibers_.emplace_back(new Fiber());
  fiber.stack = stack;
  fiber.stack_pointer = boost::context::detail::make_fcontext(stack.top(), Stack::size, enter_fiber);
  return fiber;
}

Fiber& Scheduler::choose_successor(Fiber& self, Duration deadline) {
  if (self.interrupted) [[unlikely]]
    return self;
  if (!self.IntrusiveListHook<Fiber>::is_linked()) self.owner->fibers.push_back(self);
  schedule(self, deadline);
  while (Event* event = take_next_event()) {
    if (event->runs_code) {
      handoff_event_ = event;
      return acquire_idle_fiber();
    }
    if (Fiber* woken = event->fire()) return prepare_to_resume(*woken);
  }
  return thread_fiber_;
}

void Scheduler::run_event_loop(Fiber& self) {
  for (;;) {
    Event* event = handoff_event_ != nullptr ? std::exchange(handoff_event_, nullptr) : take_next_event();
    Fiber* next = event == nullptr ? &thread_fiber_ : nullptr;
    try {
      if (event != nullptr) {
        self.owner = event->owner;
        self.is_daemon = event->is_daemon;
        if (Fiber* woken = event->fire()) next = &prepare_to_resume(*woken);
      }
    } catch (ForcedUnwind& unwind) {
      unwind.was_caught_by_scheduler = true;
    } catch (...) {
      report_escaped_exception(self);
    }
    if (self.IntrusiveListHook<Fiber>::is_linked() || self.interrupted) {
      self.IntrusiveListHook<Fiber>::unlink();
      self.cancel();
      if (self.stack.has_overflowed())
        set_verdict(Verdict::violation, VerdictCause::signal, "stack-overflow", "a fiber overflowed its stack");
      if (self.interrupted) next = finish_interrupted(self);
    }
    if (next == nullptr) continue;
    idle_fibers_.push_back(self);
    switch_to(self, *next);
  }
}

void Scheduler::enter_fiber(boost::context::detail::transfer_t from) {
  Scheduler& scheduler = *active_;
  static_cast<Fiber*>(from.data)->stack_pointer = from.fctx;
  if (scheduler.sanitized_) {
    const bool from_thread = from.data == &scheduler.thread_fiber_;
    __sanitizer_finish_switch_fiber(fake_stack_pool.take(), from_thread ? &scheduler.thread_stack_bottom_ : nullptr,
                                    from_thread ? &scheduler.thread_stack_size_ : nullptr);
  }
  scheduler.run_event_loop(*scheduler.running_);
}

void Scheduler::switch_saving_runtime_state(Fiber& self, Fiber& next) {
  const ExceptionState saved_exceptions = std::exchange(*exceptions_, {});
  if (sanitized_ && &next == &thread_fiber_)
    __sanitizer_start_switch_fiber(&self.fake_stack, thread_stack_bottom_, thread_stack_size_);
  else if (sanitized_)
    __sanitizer_start_switch_fiber(&self.fake_stack, next.stack.bottom(), Stack::size);
  jump(self, next);
  if (sanitized_) __sanitizer_finish_switch_fiber(std::exchange(self.fake_stack, nullptr), nullptr, nullptr);
  *exceptions_ = saved_exceptions;
}

void Scheduler::run() {
  switch_to(thread_fiber_, acquire_idle_fiber());
  stop_requested_ = true;
  if (instruments_.event_digests != nullptr && instruments_.event_digests->size() < result.events)
    instruments_.event_digests->push_back(digest.state);
}

}  // namespace faultline
