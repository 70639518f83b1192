#pragma once

#include <cstddef>

// AddressSanitizer must be told of every stack switch. The symbols are weak, so that one build of the library serves
// programs with and without it.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, size_t* old_size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, size_t size);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace faultline::sanitizer {

inline bool active() { return __sanitizer_start_switch_fiber != nullptr; }

}  // namespace faultline::sanitizer
