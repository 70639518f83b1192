#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <memory>
#include <vector>

#include <faultline/kernel/actor.hpp>

namespace faultline {

// A hierarchical timing wheel over integer nanoseconds. An event sits at the level of the highest six-bit digit in
// which its time differs from now. Adding and cancelling take constant time, and idle time costs nothing.
class EventQueue {
 public:
  EventQueue();
  ~EventQueue();

  Duration now() const { return now_; }

  // The event must be unlinked, and due no earlier than now.
  [[gnu::always_inline]] void add(Event& event) {
    const auto due = static_cast<uint64_t>(event.due.count());
    const uint64_t difference = due ^ static_cast<uint64_t>(now_.count());
    if (difference == 0) return current.push_back(event);
    const unsigned level = (63U - static_cast<unsigned>(std::countl_zero(difference))) / digit_bits;
    const auto digit = static_cast<unsigned>(due >> (level * digit_bits)) % digits;
    Slot& slot = (*slots_)[level * digits + digit];
    slot.events.push_back(event);
    if (uses_prefetch_hints()) [[unlikely]]
      add_prefetch_hint(slot, event);
    slot.earliest = std::min(slot.earliest, event.due);
    used_digits_[level] |= uint64_t{1} << digit;
    used_levels_ |= 1U << level;
  }

  // Call when `current` is empty. Moves to the next instant that has events. If it has just one, returns it unlinked;
  // otherwise they are in `current`, which stays empty only if there are none left.
  Event* advance() {
    while (used_levels_ != 0) {
      const auto level = static_cast<unsigned>(std::countr_zero(used_levels_));
      uint64_t& used = used_digits_[level];
      Slot& slot = (*slots_)[level * digits + static_cast<unsigned>(std::countr_zero(used))];
      used &= used - 1;
      used_levels_ ^= static_cast<unsigned>(used == 0) << level;
      const Duration earliest = std::exchange(slot.earliest, forever);
      if (has_multiple_elements(slot.events)) {
        now_ = earliest;
        cascade(slot);
        if (has_multiple_elements(current)) break;
        if (!current.empty()) return &take_front(current);
      } else if (!slot.events.empty()) {
        now_ = slot.events.front().due;
        return &take_front(slot.events);
      }
    }
    return nullptr;
  }

  // Whether `predicate` holds for any queued event.
  bool any_of(const std::function<bool(const Event&)>& predicate) const;
  bool empty() const;
  void discard_all();

  IntrusiveList<Event> current;  // Due now, in the order they were added.

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned digits = 1U << digit_bits;
  static constexpr unsigned levels = 11;

  struct Slot {
    IntrusiveList<Event> events;
    Duration earliest = forever;  // A lower bound: cancelling does not raise it.
  };
  using Slots = std::array<Slot, size_t{levels} * digits>;

  void cascade(Slot& slot) {
    constexpr size_t prefetch_threshold = 1024;
    if (uses_prefetch_hints()) [[unlikely]]
      return cascade_with_prefetch(slot);
    size_t count = 0;
    slot.events.clear_and_dispose([&](Event* event) {
      __builtin_prefetch(event->stack_pointer);
      add(*event);
      ++count;
    });
    if (count >= prefetch_threshold) hints_.resize(slots_->size());
  }

  bool uses_prefetch_hints() const { return !hints_.empty(); }
  void add_prefetch_hint(const Slot& slot, const Event& event);
  void cascade_with_prefetch(Slot& slot);

  static std::unique_ptr<Slots>& get_cached_slots();

  Duration now_{};
  unsigned used_levels_ = 0;
  std::array<uint64_t, levels> used_digits_{};
  std::unique_ptr<Slots> slots_;
  // When the events exceed the CPU caches, traversing a list misses the cache at every element. Each slot then also
  // records the addresses of its events. They are used only for prefetching, so they may be stale.
  std::vector<std::vector<const char*>> hints_;
  uint32_t small_cascade_count_ = 0;  // Since the last large one. Many of them end the use of hints.
};

}  // namespace faultline
