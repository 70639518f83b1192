#include <algorithm>
#include <array>

#include <faultline/base/format.hpp>
#include <faultline/base/text.hpp>
#include <faultline/report/trace/excerpt.hpp>

namespace faultline::report {
namespace {

// A stalled run repeats the same retries until its deadline, so most of its trace has no information.
bool is_stalled(const RunResult& result) {
  using enum VerdictCause;
  return std::ranges::contains(std::array{liveness, livelock, deadlock, event_budget, unfinished_client}, result.cause);
}

// Returns `slice` plus the records next to each of its own, the outages and restarts, and the last records of `trace`.
RecordSet add_context(const Trace& trace, const RecordSet& slice) {
  constexpr size_t context_size = 20;
  constexpr size_t tail_size = 1000;
  RecordSet selected(slice.size());
  const auto select = [&](size_t first, size_t end) {
    for (; first < std::min(end, slice.size()); ++first) selected[first] = true;
  };
  for (size_t index = 0; index < slice.size(); ++index) {
    if (slice[index]) select(index - std::min(index, context_size), index + context_size + 1);
    if (is_fault_or_verdict(trace.records[index])) selected[index] = true;
  }
  select(slice.size() - std::min(slice.size(), tail_size), slice.size());
  return selected;
}

}  // namespace

std::optional<size_t> Excerpt::find_record(size_t trace_index) const {
  const auto found = std::ranges::lower_bound(record_indexes, trace_index);
  if (found == record_indexes.end() || *found != trace_index) return std::nullopt;
  return found - record_indexes.begin();
}

bool Excerpt::includes(const Span& span) const {
  if (!is_condensed) return covers(span.get_start(), span.end);
  const auto next = std::ranges::lower_bound(record_indexes, span.record_index);
  return next != record_indexes.end() && trace.records[*next].event <= span.end_event;
}

Excerpt::Excerpt(const TracedRun& traced, const TraceFilter& only, Limits limits)
    : run(traced),
      trace(traced.trace),
      overview(trace, traced.result.time),
      filter(limits.is_static && only.empty() ? overview.filter : only.get_text()),
      end(std::min(overview.end, only.get_end_time())) {
  is_condensed = filter.empty() && is_stalled(traced.result) && trace.records.size() > limits.stalled_records;
  const RecordSet selected =
      is_condensed ? add_context(trace, overview.causal_slice) : TraceFilter(filter).select(trace);
  const bool omits_heartbeats = limits.is_static && !only.selects_kind();
  for (size_t i = 0; i < selected.size(); ++i)
    if (selected[i] && !(omits_heartbeats && overview.heartbeats[i])) record_indexes.push_back(i);

  const auto get_time = [&](size_t index) { return trace.records[index].time; };
  const size_t total = record_indexes.size();
  if (total > limits.records) {
    // Mostly what led to the focus, and a little of what followed.
    const size_t focus =
        std::ranges::upper_bound(record_indexes, overview.focus_end, {}, get_time) - record_indexes.begin();
    const size_t last = std::clamp(focus + limits.records / 10, limits.records, total);
    record_indexes = {record_indexes.begin() + static_cast<ptrdiff_t>(last - limits.records),
                      record_indexes.begin() + static_cast<ptrdiff_t>(last)};
    if (last < total) end = get_time(record_indexes.back());
  }
  if (!record_indexes.empty()) start = get_time(record_indexes.front());
  if (is_condensed)
    truncation_note = fmt::format(
        "The run stalled, so this has only {} of {}: the causal slice and the end. --only time=0.. keeps all.",
        format_thousands(record_indexes.size()), format_count(trace.records.size() + trace.dropped, "record"));
  else if (record_indexes.size() < total || trace.dropped > 0)
    truncation_note = fmt::format("Cut to the {} of {} from {} to {}{}. --only picks another part.",
                                  format_thousands(record_indexes.size()),
                                  format_count(total + trace.dropped, "record"), format_duration(start),
                                  format_duration(end), overview.verdict != nullptr ? ", around the failure" : "");
}

}  // namespace faultline::report
