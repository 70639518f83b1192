#include <algorithm>
#include <array>
#include <utility>

#include <faultline/base/format.hpp>
#include <faultline/report/trace/overview.hpp>
#include <faultline/trace/causal_slice.hpp>
#include <faultline/trace/fields.hpp>
#include <faultline/trace/heartbeats.hpp>

namespace faultline::report {
namespace {

constexpr std::string_view leader_prefix = "leader";

Span::Kind classify_span(const TraceRecord& state) {
  if (state.range) return Span::Kind::range;
  if (state.tag == TraceTag::in_doubt) return Span::Kind::doubt;
  if (state.tag == TraceTag::queued) return Span::Kind::queued;
  return state.tag == TraceTag::leader ? Span::Kind::leader : Span::Kind::state;
}

std::vector<Span> build_spans(const Trace& trace, Duration end) {
  std::vector<Span> spans;
  std::map<NodeId, std::map<std::string_view, size_t>> open_spans;
  for (size_t index = 0; index < trace.records.size(); ++index) {
    const TraceRecord& record = trace.records[index];
    const auto close = [&](size_t span) {
      spans[span].end = record.time;
      spans[span].end_event = record.event;
      spans[span].end_record_index = index;
      spans[span].ending = record.kind == TraceKind::fault ? Span::Ending::died : Span::Ending::changed;
    };
    if (const Trace::Outage* outage = find_outage(trace, record); outage != nullptr && outage->kills)
      for (const NodeId target : outage->targets)
        for (const auto& [name, span] : std::exchange(open_spans[target], {})) close(span);
    if (record.kind != TraceKind::state) continue;
    auto& shown = open_spans[record.node];
    if (const auto earlier = shown.find(record.name); earlier != shown.end()) {
      if (spans[earlier->second].record->text == record.text) continue;
      close(earlier->second);
      shown.erase(earlier);
    }
    if (record.text.empty()) continue;
    shown[record.name] = spans.size();
    spans.push_back({classify_span(record), &record, index, end, UINT32_MAX});
    if (spans.back().kind != Span::Kind::leader) continue;
    if (const auto about = shown.find("about " + record.name); about != shown.end())
      spans.back().about = spans[about->second].record->text;
  }
  return spans;
}

std::vector<OutageSpan> build_outage_spans(const Trace& trace, Duration end) {
  std::map<const Trace::Outage*, uint64_t> start_events;
  std::map<std::tuple<Duration, NodeId, std::string_view>, uint64_t> heal_events;
  for (const TraceRecord& record : trace.records) {
    if (const Trace::Outage* outage = find_outage(trace, record)) start_events.try_emplace(outage, record.event);
    if (record.kind == TraceKind::heal) heal_events[{record.time, record.node, record.name}] = record.event;
  }
  std::vector<OutageSpan> spans;
  for (const Trace::Outage& outage : trace.outages) {
    for (const NodeId node : outage.targets) {
      const uint64_t heal_event = heal_events[{outage.end, node, outage.kind}];
      spans.push_back({&outage, node, start_events[&outage], std::min(outage.end, end),
                       heal_event == 0 && outage.end >= end ? UINT32_MAX : heal_event});
    }
  }
  return spans;
}

// Returns the name of the in-doubt state with the largest total duration, ignoring spans shorter than `min_duration`.
std::string_view find_longest_in_doubt(const std::vector<Span>& spans) {
  constexpr Duration min_duration = 250ms;
  std::map<std::string_view, double> waited;
  for (const Span& span : spans)
    if (span.kind == Span::Kind::doubt && span.get_duration() >= min_duration)
      waited[span.get_short_name()] += to_seconds(span.get_duration());
  const auto worst = std::ranges::max_element(waited, {}, [](const auto& entry) { return entry.second; });
  return worst == waited.end() ? "" : worst->first;
}

}  // namespace

std::string_view Span::get_short_name() const {
  const std::string_view name = record->name;
  return name.substr(0, name.find(' ', name.find('=')));
}

std::string Span::format_label() const {
  if (kind != Kind::leader) return fmt::format("{}: {}", record->name, record->text);
  return fmt::format("leads{}{}{}", record->name == "role" ? "" : " " + record->name,
                     about.empty() ? "" : fmt::format(" ({})", about), record->text.substr(leader_prefix.size()));
}

const char* to_string(Span::Kind kind) {
  static constexpr std::array names{"state", "leader", "doubt", "queued", "range"};
  return names.at(static_cast<size_t>(kind));
}

TraceOverview::TraceOverview(const Trace& trace, Duration run_end)
    : end(std::max(run_end, trace.records.empty() ? 0ns : trace.records.back().time)),
      spans(build_spans(trace, end)),
      outages(build_outage_spans(trace, end)),
      replies(find_replies(trace)),
      heartbeats(find_heartbeats(trace, replies)),
      causal_slice(find_causal_slice(trace, heartbeats)),
      hazards(find_hazards(trace)),
      verdict(find_verdict(trace)) {
  if (verdict != nullptr && !trace.witnesses.empty() && !trace.witnesses.front().operations.empty()) {
    const auto& operations = trace.witnesses.front().operations;
    focus_start = std::ranges::min(operations, {}, &Witness::Operation::start).start;
    focus_end = std::min(operations.front().end, end);
  } else if (verdict != nullptr) {
    subject = find_subject(verdict->text, trace);
    focus_end = verdict->time;
  } else if (const std::string_view doubt = find_longest_in_doubt(spans); !doubt.empty()) {
    subject = find_subject(doubt, trace);
    focus_start = forever;
    for (const Span& span : spans) {
      if (span.get_short_name() != doubt) continue;
      focus_start = std::min(focus_start, span.get_start());
      focus_end = std::max(focus_end, span.end);
    }
  } else if (!trace.outages.empty()) {
    focus_start = focus_end = trace.outages.front().start;
  }
  constexpr ptrdiff_t max_unfiltered_records = 400;
  const bool opens_at_slice = subject.empty() && verdict != nullptr &&
                              std::count(heartbeats.begin(), heartbeats.end(), false) > max_unfiltered_records;
  filter = opens_at_slice ? "path=failure" : subject;
  // The slice starts at the faults, which may be long before the offending operations.
  if (opens_at_slice) focus_start = 0ns;
}

}  // namespace faultline::report
