#pragma once

#include <faultline/kernel/result.hpp>
#include <faultline/report/trace/overview.hpp>

namespace faultline::report {

struct TracedRun {
  std::string title;
  const Trace& trace;
  const RunResult& result;
  uint64_t critical_event = 0;  // The event after which nearly all continuations fail; 0 if unknown.
  std::string replay_command;   // A shell command that repeats the run; may be empty.
};

// The part of a run that one format shows.
struct Excerpt {
  struct Limits {
    size_t records = SIZE_MAX;
    // For SVG and Mermaid: omits heartbeats unless the filter has a `kind` term and, if the user gave no filter,
    // applies the overview's filter.
    bool is_static = false;
    // Without a filter, a stalled run with more records keeps only its causal slice, with context, and its end.
    size_t stalled_records = SIZE_MAX;
  };

  // If more than `limits.records` records match `only`, keeps those around the overview's focus interval.
  Excerpt(const TracedRun& traced, const TraceFilter& only, Limits limits);

  // True if [from, to] overlaps the excerpt's time range.
  bool covers(Duration from, Duration to) const { return from <= end && to >= start; }
  // True if `span` overlaps the excerpt's time range or, if the excerpt is condensed, one of its records.
  bool includes(const Span& span) const;
  // Returns the position of `trace_index` in `record_indexes`, if it is there.
  std::optional<size_t> find_record(size_t trace_index) const;

  const TracedRun& run;
  const Trace& trace;
  TraceOverview overview;
  std::string filter;
  std::vector<size_t> record_indexes;  // Ascending indexes into `trace.records`.
  Duration start{};
  Duration end{};
  bool is_condensed = false;    // Limits::stalled_records applied.
  std::string truncation_note;  // Describes what was omitted for size; empty if nothing was.
};

}  // namespace faultline::report
