#pragma once

#include <faultline/report/trace/overview.hpp>

namespace faultline::report {

struct KeyEvent {
  enum class Kind : uint8_t { step, fault, blocked, unblocked, verdict };

  static constexpr size_t no_record = SIZE_MAX;

  Duration time;
  Kind kind;
  std::string text;
  size_t record_index = no_record;  // The record that `text` names. The end of the run has none.
};

const char* to_string(KeyEvent::Kind kind);

// The events of one category that TimelineSummary::key_events leaves out, in trace order.
struct OmittedEvents {
  std::string description;  // "413 message faults", or "20 more outages" if some are listed.
  std::vector<KeyEvent> events;
};

struct TimelineSummary {
  std::string headline;  // The failed invariant or the blocking duration; empty if there is neither.
  std::vector<KeyEvent> key_events;
  std::vector<OmittedEvents> omitted;
};

// Returns the key events of `trace` in trace order: faults, restarts, leader changes, splits, replica moves, the notes
// and locks of `overview.subject` and their waiters, `critical_event` if it is not 0, and the verdict. Outages, splits
// and moves are each listed up to `max_category_size`, and the other categories up to a small fixed number.
TimelineSummary summarize_timeline(const Trace& trace, const TraceOverview& overview, uint64_t critical_event = 0,
                                   size_t max_category_size = 12);

// "Not listed: 413 message faults, 26 restarts." Empty if `summary` omits nothing.
std::string format_omitted_events(const TimelineSummary& summary);

}  // namespace faultline::report
