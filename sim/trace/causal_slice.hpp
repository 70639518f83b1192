#pragma once

#include <faultline/trace/records.hpp>

// The causal slice of a failure: the events that connect its faults to its verdict or to the operations of its witness.
// It is computed from the trace alone.
namespace faultline {

// Returns the records of the highest-ranked events, with both ends of their messages. Empty if `trace` has no verdict.
// `path=failure` selects it. `heartbeats` is the result of find_heartbeats.
RecordSet find_causal_slice(const Trace& trace, const RecordSet& heartbeats);

struct SliceLine {
  size_t record_index;
  std::string text;
};

// Formats the top of the slice in about 60 lines, in trace order.
std::vector<SliceLine> format_causal_slice_lines(const Trace& trace, const RecordSet& heartbeats);

// The texts of those lines, which reports and failure files show.
std::vector<std::string> format_failure_context(const Trace& trace);

}  // namespace faultline
