#pragma once

// What the token pass and the parser share in calling libpg_query.

#include <memory_resource>
#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>

#include <faultline/models/sql/types/error.hpp>

namespace faultline::sql {

// Unpacked messages then need no recursive destruction. `arena` must outlive them.
inline ProtobufCAllocator make_protobuf_allocator(std::pmr::memory_resource& arena) {
  return {[](void* resource, size_t size) { return static_cast<std::pmr::memory_resource*>(resource)->allocate(size); },
          [](void*, void*) {}, &arena};
}

// libpg_query reports a 1-based position in characters, and SqlError an offset in bytes.
inline SqlError make_syntax_error(const PgQueryError& reported, std::string_view text) {
  const std::string_view message = reported.message;
  constexpr size_t max_message_size = 200;  // It quotes an unterminated string in full.
  SqlError error(
      message.contains("not implemented") || message.contains("not yet implemented") ? sqlstate::feature_not_supported
                                                                                     : sqlstate::syntax_error,
      "{}{}", message.substr(0, std::min(message.find('\n'), max_message_size)),
      message.contains("\u00a0") ? "; it contains a no-break space (U+00A0), which is no white space in SQL" : "");
  int character_count = 0;
  for (size_t offset = 0; offset < text.size() && character_count < reported.cursorpos; ++offset) {
    if ((text[offset] & 0xc0) == 0x80) continue;
    ++character_count;
    error.location = static_cast<int>(offset);
  }
  return error;
}

}  // namespace faultline::sql
