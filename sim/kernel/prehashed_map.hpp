#pragma once

#include <cstdint>
#include <utility>

#include <faultline/base/hash.hpp>
#include <faultline/kernel/pool.hpp>

namespace faultline {

// An open-addressing hash map whose keys are already well-mixed, nonzero hashes. It allocates nothing while empty.
template <class Value>
class PrehashedMap {
 public:
  [[gnu::always_inline]] Value& operator[](uint64_t key) {
    Value* value = find_at_first_probe(key);
    return value != nullptr ? *value : find_or_insert(key);
  }

  // The inlined part of a lookup. Returns null if `key` is absent, or collided with another key when it was inserted.
  [[gnu::always_inline]] Value* find_at_first_probe(uint64_t key) {
    if (slots_.empty() || slots_[key & mask_].key != key) [[unlikely]]
      return nullptr;
    return &slots_[key & mask_].value;
  }

  const Value* find(uint64_t key) const {
    if (slots_.empty()) return nullptr;
    const Slot& slot = slots_[find_index(key)];
    return slot.key == key ? &slot.value : nullptr;
  }

  Value* find(uint64_t key) { return const_cast<Value*>(std::as_const(*this).find(key)); }

  bool empty() const { return size_ == 0; }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Slot& slot : slots_)
      if (slot.key != 0) visit(slot.key, slot.value);
  }

 private:
  struct Slot {
    uint64_t key = 0;
    Value value{};
  };
  static constexpr size_t initial_capacity = 1024 / sizeof(Slot) >= 64 ? 64 : 16;

  size_t find_index(uint64_t key) const {
    size_t index = key & mask_;
    while (slots_[index].key != key && slots_[index].key != 0) index = (index + 1) & mask_;
    return index;
  }

  [[gnu::noinline]] Value& find_or_insert(uint64_t key) {
    Value* value = find(key);
    return value != nullptr ? *value : insert(key);
  }

  [[gnu::noinline]] Value& insert(uint64_t key) {
    if (++size_ * 2 > slots_.size()) {
      auto old = std::exchange(slots_, PoolVector<Slot>(slots_.empty() ? initial_capacity : slots_.size() * 4));
      mask_ = slots_.size() - 1;
      for (Slot& slot : old)
        if (slot.key != 0) slots_[find_index(slot.key)] = std::move(slot);
    }
    Slot& slot = slots_[find_index(key)];
    slot.key = key;
    return slot.value;
  }

  PoolVector<Slot> slots_;
  size_t mask_ = 0;
  size_t size_ = 0;
};

// The PrehashedMap key of an integer id. Consecutive ids do not collide.
constexpr uint64_t hash_id(uint32_t id) { return (uint64_t{id} + 1) * golden_gamma; }

}  // namespace faultline
