// Cancellation of fibers and destruction of actors' state.

#include <cstdlib>
#include <cxxabi.h>
#include <exception>

#include <boost/core/demangle.hpp>

#include <faultline/base/error.hpp>
#include <faultline/kernel/forced_unwind.hpp>
#include <faultline/kernel/scheduler.hpp>

namespace faultline {
namespace {

std::terminate_handler outer_terminate_handler = nullptr;

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): abandoning throws only for a fiber that was not interrupted.
ForcedUnwind::~ForcedUnwind() {
  Scheduler* scheduler = Scheduler::active();
  if (was_caught_by_scheduler || scheduler == nullptr || &scheduler->running() != fiber || !fiber->interrupted ||
      std::uncaught_exceptions() != 0)
    return;
  if (!scheduler->stopping() && scheduler->swallowed_unwind.empty())
    scheduler->swallowed_unwind = fmt::format(
        "a catch (...) on node '{}' caught the exception that ends a crashed or cancelled fiber and did not rethrow "
        "it, so its handler ran as if the fiber were alive; end that handler with `throw;`",
        fiber->owner->name);
  scheduler->abandon_running_fiber("caught ForcedUnwind in a catch (...) without rethrowing it");
}

void Scheduler::on_terminate() {
  if (Scheduler* scheduler = active(); scheduler != nullptr && scheduler->running_->is_unwinding)
    scheduler->abandon_running_fiber("was killed where it cannot unwind, such as in a destructor");
  if (outer_terminate_handler != nullptr) outer_terminate_handler();
  std::abort();
}

bool Scheduler::unwind_if_interrupted(Fiber& self) {
  // High enough for any clean-up code, and low enough to end a retry loop quickly.
  constexpr uint16_t max_refused_block_count = 10'000;
  if (!self.interrupted) return false;
  if (self.no_unwind_depth == 0 && !self.is_unwinding && std::uncaught_exceptions() == 0) {
    if (std::get_terminate() != on_terminate) outer_terminate_handler = std::set_terminate(on_terminate);
    self.is_unwinding = true;
    throw ForcedUnwind(self);
  }
  if (++self.refused_block_count > max_refused_block_count)
    abandon_running_fiber("kept trying to block after it was killed");
  return false;
}

void Scheduler::abandon_running_fiber(const char* reason) {
  Fiber& self = *running_;
  if (!self.interrupted) throw std::logic_error("a destructor of a dead node's state tried to wait for a value");
  result.warnings.push_back(fmt::format("a fiber of {} {}, and was abandoned", self.owner->name, reason));
  self.IntrusiveListHook<Fiber>::unlink();
  self.cancel();
  switch_saving_runtime_state(self, self.canceller != nullptr ? *self.canceller : create_fiber());
  std::abort();
}

Fiber* Scheduler::finish_interrupted(Fiber& self) {
  self.interrupted = self.is_unwinding = false;
  self.refused_block_count = 0;
  return std::exchange(self.canceller, nullptr);
}

void Scheduler::kill(Fiber& fiber) {
  Fiber& self = *running_;
  if (std::exchange(fiber.interrupted, true) || fiber.is_cancelling_another) return;
  if (&fiber == &self) return void(unwind_if_interrupted(self));
  fiber.cancel();
  if (fiber.stack.was_overrun()) {
    set_verdict(Verdict::violation, VerdictCause::signal, "stack-overflow",
                "a fiber overflowed its stack into another's");
    return fiber.IntrusiveListHook<Fiber>::unlink();
  }
  fiber.canceller = &self;
  self.is_cancelling_another = true;
  switch_saving_runtime_state(self, fiber);
  self.is_cancelling_another = false;
}

bool Actor::has_pending_work() const {
  return !std::ranges::all_of(fibers, &Fiber::is_daemon) ||
         std::ranges::any_of(callbacks, &NodeOwnedObject::is_pending_work);
}

void Scheduler::destroy_actor_state(Actor& actor) {
  if (!stop_requested_ && actor.has_pending_work()) actor.died_with_pending_work = true;
  destroy_fibers_and_callbacks(actor);
  // The destructors are the dead actor's code, whichever fiber runs them, so their test assertions do not count.
  Actor* const fiber_owner = std::exchange(running_->owner, &actor);
  destroy_memory(actor);
  running_->owner = fiber_owner;
}

void Scheduler::destroy_fibers_and_callbacks(Actor& actor) {
  ++destruction_depth_;
  while (!actor.fibers.empty()) {
    Fiber& fiber = actor.fibers.back();
    fiber.IntrusiveListHook<Fiber>::unlink();
    kill(fiber);
  }
  while (!actor.deferred_events.empty()) take_front(actor.deferred_events).discard();
  while (!actor.callbacks.empty()) delete &actor.callbacks.back();
  --destruction_depth_;
}

void Scheduler::destroy_memory(Actor& actor) {
  ++destruction_depth_;
  while (!actor.callbacks.empty() || !actor.memory.empty())
    delete &(actor.callbacks.empty() ? actor.memory : actor.callbacks).back();
  --destruction_depth_;
}

void Scheduler::tear_down(bool is_run_complete) {
  stop_requested_ = true;
  instruments_.trace = nullptr;
  world.state = Actor::State::down;
  for (Actor* actor : actors) actor->state = Actor::State::down;
  for (size_t index = actors.size(); index-- > 0;) {
    destroy_fibers_and_callbacks(*actors[index]);
    is_checking_destructors_ = is_run_complete;
    destroy_memory(*actors[index]);
    is_checking_destructors_ = false;
  }
  queue_.discard_all();
  if (is_run_complete) world.state = Actor::State::up;
  destroy_actor_state(world);
}

bool Scheduler::reject_action(const Actor& actor) {
  if (active_ != this) {
    set_verdict(Verdict::violation, VerdictCause::misuse, "second-thread",
                actor.name + " was used from a second thread; use Node::spawn");
    return false;
  }
  if (actor.state == Actor::State::down) return running_->owner == &actor && unwind_if_interrupted(*running_);
  if (!running_->interrupted)
    report_misuse(fmt::format("code running on {} used the Node of {}; nodes may only exchange messages",
                              running_->owner->name, actor.name));
  return false;
}

void Scheduler::report_escaped_exception(Fiber& self) {
  if (self.interrupted) return;
  std::string description = boost::core::demangle(abi::__cxa_current_exception_type()->name());
  try {
    throw;
  } catch (const std::exception& error) {
    description += fmt::format(": {}", error.what());
  } catch (...) {
    description += ", which does not derive from std::exception";
  }
  set_verdict(Verdict::violation, VerdictCause::uncaught_exception, "uncaught-exception",
              fmt::format("{} threw {}", self.owner->name, description));
}

}  // namespace faultline
