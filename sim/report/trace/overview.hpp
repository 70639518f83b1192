#pragma once

#include <faultline/trace/filter.hpp>
#include <faultline/trace/hazards.hpp>
#include <faultline/trace/replies.hpp>

namespace faultline::report {

// The interval during which a node's state variable (Node::show) had one value.
struct Span {
  enum class Kind : uint8_t { state, leader, doubt, queued, range };
  // Why the span ended; `none` if it lasted until the end of the run.
  enum class Ending : uint8_t { none, changed, died };

  Duration get_duration() const { return end - get_start(); }
  Duration get_start() const { return record->time; }
  // Returns the name up to its first field: "in doubt txn=7" for "in doubt txn=7 tablet=2".
  std::string_view get_short_name() const;
  // "leads group 7, term 3" or "in doubt txn=1: locks account 2".
  std::string format_label() const;

  Kind kind;
  const TraceRecord* record;
  size_t record_index;  // The index of `record` in the trace.
  Duration end;
  uint64_t end_event;
  size_t end_record_index = SIZE_MAX;  // The record that ended it, if any.
  Ending ending = Ending::none;
  std::string_view about;  // For a leader of "group 7", what its node showed as "about group 7".
};

const char* to_string(Span::Kind kind);

// The interval during which an outage affected one of its targets. Events share times, so each end also has the number
// of its event, or 0 if that left no record.
struct OutageSpan {
  const Trace::Outage* outage;
  NodeId node;
  uint64_t start_event = 0;
  Duration end;  // At most the end of the run.
  uint64_t end_event = 0;
};

// Data derived from a trace that all diagram formats need. It points into the trace, which must outlive it.
struct TraceOverview {
  TraceOverview(const Trace& trace, Duration run_end);

  Duration end;
  std::vector<Span> spans;  // Sorted by start time.
  std::vector<OutageSpan> outages;
  RequestsByReply replies;
  RecordSet heartbeats;
  RecordSet causal_slice;
  Hazards hazards;
  const TraceRecord* verdict = nullptr;
  // The initial view: the violation, or else the longest in-doubt transaction, or else the first outage.
  std::string subject;  // Such as "txn=7"; may be empty.
  std::string filter;   // The subject, or else path=failure if the run has too many records to read.
  Duration focus_start{};
  Duration focus_end{};
};

}  // namespace faultline::report
