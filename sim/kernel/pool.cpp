// Large runs wait mostly for page faults and TLB misses, so their memory uses transparent huge pages.

#include <algorithm>
#include <memory>
#include <sys/mman.h>
#include <utility>

#include <faultline/kernel/pool.hpp>
#include <faultline/kernel/sanitizer.hpp>

namespace faultline {
namespace {

constexpr size_t huge_page_size = size_t{2} << 20;

void request_huge_pages(void* memory, size_t bytes) {
  if (std::align(huge_page_size, huge_page_size, memory, bytes) != nullptr)
    madvise(memory, bytes - bytes % huge_page_size, MADV_HUGEPAGE);
}

}  // namespace

// The first chunk is too small for a huge page, so a short run does not pay for clearing one. No chunk is ever freed.
void* Pool::allocate_block(size_t bytes) {
  static constinit thread_local char* next = nullptr;
  static constinit thread_local size_t remaining_bytes = 0;
  if (sanitizer::active()) return ::operator new(bytes);
  bytes = std::max(bytes, size_step);
  if (bytes > remaining_bytes) {
    const size_t chunk_size = next == nullptr ? huge_page_size / 2 : 16 * huge_page_size;
    next = static_cast<char*>(allocate_large(chunk_size));
    remaining_bytes = chunk_size;
  }
  remaining_bytes -= bytes;
  return std::exchange(next, next + bytes);
}

void* Pool::allocate_large(size_t bytes) {
  void* memory = ::operator new(bytes);
  request_huge_pages(memory, bytes);
  return memory;
}

}  // namespace faultline
