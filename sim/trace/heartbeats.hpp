#pragma once

#include <faultline/trace/filter.hpp>
#include <faultline/trace/replies.hpp>

namespace faultline {

// Returns the records of heartbeats, which are detected by behavior and not by name: a server's timer starts the
// exchange with another server, neither side has another traced effect, and the link carries at least 4 such exchanges
// at even intervals. A type of message that mainly carries clients' work is excluded, since its timers are retries. The
// first of consecutive lost heartbeats is excluded, so that an outage stays visible.
// `replies` is find_replies(trace).
RecordSet find_heartbeats(const Trace& trace, const RequestsByReply& replies);

}  // namespace faultline
