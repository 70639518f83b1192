#pragma once

#include <unordered_map>

#include <faultline/trace/records.hpp>

namespace faultline {

// The top-level fields of a message that tie it to others, each empty if it has none.
struct CorrelationFields {
  std::string_view request_id;  // Named `id`, `*_id` or `sequence`.
  std::string_view txn;
  // The values of `from` and `to`, which identify the two ends of a TCP connection.
  std::string_view from;
  std::string_view to;
};

// The result points into `text`.
CorrelationFields find_correlation_fields(std::string_view text);

// Maps the number of each reply to the number of the message that it answers.
using RequestsByReply = std::unordered_map<uint64_t, uint64_t>;

// Returns the replies to calls, a program's segments from a server port, which answer the last segment to that port on
// their connection, and the one-way messages that act as replies. Such a message goes to the sender of an
// earlier message of another type, which is no reply itself, and one of these holds for most messages of its type:
// - Both have the same value in CorrelationFields::request_id.
// - It is sent to that node alone, in the event that received the earlier message or after a sync that began there.
// - It is the first message in the opposite direction with the same top-level field `txn`.
RequestsByReply find_replies(const Trace& trace);

}  // namespace faultline
