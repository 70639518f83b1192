#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <new>
#include <vector>

namespace faultline {

// Recycles small blocks from run to run: a short run would otherwise spend most of its time in malloc.
// In a program with AddressSanitizer every block comes from operator new, so that sanitized code can free blocks and
// mix with code that recycles them.
class Pool {
 public:
  static void* allocate(size_t bytes) {
    if (bytes > max_pooled_size) return allocate_large(bytes);
    Block*& head = free_blocks[get_size_class(bytes)];
    if (head == nullptr) [[unlikely]]
      return allocate_block(get_size_class(bytes) * size_step);
    Block* block = head;
    head = block->next;
    return block;
  }

  static void release(void* memory, size_t bytes) {
    if (bytes > max_pooled_size || sanitized) return ::operator delete(memory);
    Block*& head = free_blocks[get_size_class(bytes)];
    head = new (memory) Block{head};
  }

 private:
  struct Block {
    Block* next;
  };
  static constexpr size_t size_step = 16;
  static constexpr size_t max_pooled_size = 4096;
  static constexpr bool sanitized = __has_feature(address_sanitizer);

  [[gnu::malloc, gnu::returns_nonnull]] static void* allocate_block(size_t bytes);
  [[gnu::malloc, gnu::returns_nonnull]] static void* allocate_large(size_t bytes);

  static constexpr size_t get_size_class(size_t bytes) { return (bytes + size_step - 1) / size_step; }
  static inline constinit thread_local std::array<Block*, max_pooled_size / size_step + 1> free_blocks{};
};

// Derive from this to make `new` and `delete` use the pool.
struct Pooled {
  static void* operator new(size_t bytes) { return Pool::allocate(bytes); }
  static void operator delete(void* memory, size_t bytes) { Pool::release(memory, bytes); }
};

template <class T>
struct PoolAllocator {
  using value_type = T;
  PoolAllocator() = default;
  template <class Other>
  PoolAllocator(const PoolAllocator<Other>& /*other*/) {}
  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  T* allocate(size_t count) { return static_cast<T*>(Pool::allocate(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) { Pool::release(static_cast<void*>(memory), count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression)
  bool operator==(const PoolAllocator&) const = default;
};

template <class T>
using PoolVector = std::vector<T, PoolAllocator<T>>;
template <class Key, class Value>
using PoolMap = std::map<Key, Value, std::less<Key>, PoolAllocator<std::pair<const Key, Value>>>;

}  // namespace faultline
