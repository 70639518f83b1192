#include <algorithm>
#include <unordered_set>

#include <faultline/base/format.hpp>
#include <faultline/trace/causal_slice.hpp>
#include <faultline/trace/event_ranking.hpp>
#include <faultline/trace/heartbeats.hpp>

namespace faultline {
namespace {

constexpr size_t max_slice_events = 80;
constexpr size_t max_slice_lines = 60;

std::string format_operation_note(const Trace& trace, uint64_t event) {
  if (trace.witnesses.empty()) return "";
  for (const Witness::Operation& operation : trace.witnesses.front().operations)
    if (event != 0 && (operation.end_event == event || operation.start_event == event))
      return fmt::format("  [operation {} {}]", operation.number, operation.end_event == event ? "ends" : "begins");
  return "";
}

// The copies of a broadcast may differ in fields such as timestamps, so only their types are compared.
bool is_same_broadcast(const TraceRecord& first, const TraceRecord& second) {
  return first.kind == TraceKind::send && second.kind == TraceKind::send && first.name == second.name &&
         first.peer != second.peer;
}

// A broadcast takes one line. Past `max_lines`, only faults and the verdict are added.
std::vector<SliceLine> format_event_lines(const Trace& trace, const EventGraph::Event& event, const Hazards& hazards) {
  constexpr size_t max_lines = 4;
  constexpr size_t max_width = 160;
  std::vector<SliceLine> lines;
  for (size_t index = event.first_record, next = 0; index < event.end_record; index = next) {
    const TraceRecord& record = trace.records[index];
    std::string receivers;
    for (next = index + 1; next < event.end_record && is_same_broadcast(record, trace.records[next]); ++next)
      receivers += (receivers.empty() ? "  (same type to " : ", ") + trace.name_of(trace.records[next].peer);
    if (lines.size() >= max_lines && record.kind != TraceKind::fault && record.kind != TraceKind::verdict) continue;
    std::string text = format_record(record, trace);
    if (text.size() > max_width) text.replace(text.rfind(' ', max_width), std::string::npos, " ...");
    if (!receivers.empty()) text += receivers + ")";
    text += format_hazard(hazards, index, trace) + (lines.empty() ? format_operation_note(trace, event.number) : "");
    lines.push_back({index, std::move(text)});
  }
  return lines;
}

}  // namespace

RecordSet find_causal_slice(const Trace& trace, const RecordSet& heartbeats) {
  RecordSet slice(trace.records.size());
  if (find_verdict(trace) == nullptr) return slice;
  const EventGraph graph(trace, heartbeats);
  std::unordered_set<uint64_t> messages;
  for (const size_t event : rank_events(trace, graph, find_hazards(trace)) | std::views::take(max_slice_events)) {
    for (size_t index = graph[event].first_record; index < graph[event].end_record; ++index) {
      slice[index] = true;
      if (trace.records[index].message != 0) messages.insert(trace.records[index].message);
    }
  }
  for (size_t index = 0; const TraceRecord& record : trace.records) {
    if (messages.contains(record.message)) slice[index] = true;
    ++index;
  }
  return slice;
}

std::vector<SliceLine> format_causal_slice_lines(const Trace& trace, const RecordSet& heartbeats) {
  if (find_verdict(trace) == nullptr) return {};
  const EventGraph graph(trace, heartbeats);
  const Hazards hazards = find_hazards(trace);
  std::vector<SliceLine> lines;
  for (const size_t event : rank_events(trace, graph, hazards)) {
    std::vector<SliceLine> event_lines = format_event_lines(trace, graph[event], hazards);
    if (!lines.empty() && lines.size() + event_lines.size() > max_slice_lines) break;
    lines.append_range(event_lines);
  }
  std::ranges::sort(lines, {}, &SliceLine::record_index);
  return lines;
}

std::vector<std::string> format_failure_context(const Trace& trace) {
  std::vector<std::string> lines;
  for (SliceLine& line : format_causal_slice_lines(trace, find_heartbeats(trace, find_replies(trace))))
    lines.push_back(std::move(line.text));
  return lines;
}

}  // namespace faultline
