#include <faultline/kernel/event_queue.hpp>
#include <faultline/kernel/fiber.hpp>
#include <faultline/kernel/prefetch.hpp>

namespace faultline {
namespace {

// Prefetches what a fiber touches when it resumes: its canary, its newest frames, and room for the calls that it makes.
[[gnu::always_inline]] inline void prefetch_stack(const Fiber& fiber) {
  constexpr size_t prefetch_radius = 192;
  prefetch(static_cast<const char*>(fiber.stack_pointer) - prefetch_radius, 2 * prefetch_radius);
  __builtin_prefetch(fiber.stack.top());
}

}  // namespace

// An empty wheel is reused by the next run, since constructing one costs as much as a short run.
std::unique_ptr<EventQueue::Slots>& EventQueue::get_cached_slots() {
  static thread_local std::unique_ptr<Slots> cached_slots;
  return cached_slots;
}

EventQueue::EventQueue() : slots_(std::move(get_cached_slots())) {
  if (!slots_) slots_ = std::make_unique<Slots>();
}

EventQueue::~EventQueue() {
  discard_all();
  get_cached_slots() = std::move(slots_);
}

[[gnu::noinline]] void EventQueue::add_prefetch_hint(const Slot& slot, const Event& event) {
  constexpr size_t max_hint_count = size_t{1} << 17;
  auto& hints = hints_[&slot - slots_->data()];
  if (hints.size() < max_hint_count) hints.push_back(reinterpret_cast<const char*>(&event));
}

[[gnu::noinline]] void EventQueue::cascade_with_prefetch(Slot& slot) {
  constexpr size_t prefetch_distance = 16;
  auto& hints = hints_[&slot - slots_->data()];
  // Each stack is a page of its own, so one that is fetched too early has left the TLB again before it runs.
  const bool run_soon = hints.size() <= 128;
  size_t fetched = 0;
  const auto fetch_event = [&] {
    if (fetched < hints.size()) prefetch(hints[fetched++], run_soon ? sizeof(Fiber) : sizeof(Event));
  };
  for (size_t i = 0; i < prefetch_distance; ++i) fetch_event();
  slot.events.clear_and_dispose([&](Event* event) {
    fetch_event();
    if (run_soon && event->stack_pointer != nullptr) prefetch_stack(static_cast<const Fiber&>(*event));
    add(*event);
  });
  constexpr uint32_t max_small_cascade_count = 1 << 13;
  small_cascade_count_ = hints.size() < 256 ? small_cascade_count_ + 1 : 0;
  hints.clear();
  if (small_cascade_count_ < max_small_cascade_count) return;
  small_cascade_count_ = 0;
  hints_.clear();
}

bool EventQueue::any_of(const std::function<bool(const Event&)>& predicate) const {
  for (unsigned level = 0; level < levels; ++level)
    for (uint64_t used = used_digits_[level]; used != 0; used &= used - 1)
      for (const Event& event : (*slots_)[level * digits + static_cast<unsigned>(std::countr_zero(used))].events)
        if (predicate(event)) return true;
  return std::ranges::any_of(current, std::cref(predicate));
}

bool EventQueue::empty() const {
  return !any_of([](const Event& /*event*/) { return true; });
}

void EventQueue::discard_all() {
  while (!current.empty()) take_front(current).discard();
  for (; used_levels_ != 0; used_levels_ &= used_levels_ - 1) {
    const auto level = static_cast<unsigned>(std::countr_zero(used_levels_));
    for (uint64_t& used = used_digits_[level]; used != 0; used &= used - 1) {
      Slot& slot = (*slots_)[level * digits + static_cast<unsigned>(std::countr_zero(used))];
      slot.earliest = forever;
      while (!slot.events.empty()) take_front(slot.events).discard();
    }
  }
}

}  // namespace faultline
