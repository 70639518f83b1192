// The data that the page's script reads; page/types.js describes it.

#include <charconv>
#include <deque>
#include <unordered_map>

#include <faultline/base/format.hpp>
#include <faultline/base/json.hpp>
#include <faultline/report/markup.hpp>
#include <faultline/report/page.hpp>
#include <faultline/report/trace/formats.hpp>
#include <faultline/report/trace/timeline_summary.hpp>
#include <faultline/trace/causal_slice.hpp>

namespace faultline::report {
namespace {

// Interns strings; most occur at least twice, in a send and its receive.
class StringTable {
 public:
  int64_t get_index(std::string_view text) {
    if (text.empty()) return 0;
    if (const auto entry = indexes_.find(text); entry != indexes_.end()) return entry->second;
    const auto index = std::ssize(texts_);
    return indexes_[texts_.emplace_back(text)] = index;
  }

  Json to_json() const {
    Json json = Json::make_array();
    for (const std::string& text : texts_) json.push_back(text);
    return json;
  }

 private:
  std::deque<std::string> texts_{""};
  std::unordered_map<std::string_view, int64_t> indexes_;
};

int64_t get_lane(NodeId node) { return node ? int64_t{node.index} : -1; }

std::string to_hex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

// Returns the index of record `trace_index` in the page, or -1 if the page does not have it.
int64_t get_page_index(const Excerpt& excerpt, size_t trace_index) {
  const auto index = excerpt.find_record(trace_index);
  return index ? static_cast<int64_t>(*index) : -1;
}

int64_t get_text_index(StringTable& strings, const std::string& text) {
  constexpr size_t max_size = 64 << 10;
  if (text.size() <= max_size) return strings.get_index(text);
  return strings.get_index(fmt::format("{} ({} in all; a .txt trace has the rest)", truncate_utf8(text, max_size),
                                       format_count(text.size(), "byte")));
}

// Appends one comma-separated list of integers, which parses several times faster than as many objects.
void append_records(std::string& cells, const Excerpt& excerpt, StringTable& strings) {
  const RequestsByReply& replies = excerpt.overview.replies;
  for (const size_t index : excerpt.record_indexes) {
    const TraceRecord& record = excerpt.trace.records[index];
    const auto reply = replies.find(record.message);
    const int flags = (excerpt.overview.heartbeats[index] ? 1 : 0) + (excerpt.overview.causal_slice[index] ? 2 : 0) +
                      (is_fault_or_verdict(record) ? 4 : 0) + (record.tag == TraceTag::reply ? 8 : 0);
    const std::array<int64_t, 12> numbers{
        static_cast<int64_t>(record.event),
        record.time.count(),
        get_lane(record.node),
        get_lane(record.peer),
        static_cast<int64_t>(record.message),
        reply == replies.end() ? 0 : static_cast<int64_t>(reply->second),
        flags,
        strings.get_index(to_string(record.kind)),
        strings.get_index(record.name),
        get_text_index(strings, record.text),
        record.kind == TraceKind::send ? strings.get_index(get_message_label(record)) : 0,
        strings.get_index(format_hazard(excerpt.overview.hazards, index, excerpt.trace))};
    std::array<char, 21 * numbers.size()> buffer;
    char* end = buffer.data();
    for (const int64_t number : numbers) {
      end = std::to_chars(end, end + 20, number).ptr;
      *end++ = ',';
    }
    cells.append(buffer.data(), end);
  }
  if (!excerpt.record_indexes.empty()) cells.pop_back();
}

Json spans_to_json(const Excerpt& excerpt) {
  Json spans = Json::make_array();
  for (const Span& span : excerpt.overview.spans) {
    if (!excerpt.includes(span)) continue;
    const TraceRecord& record = *span.record;
    Json json{{"kind", to_string(span.kind)}, {"node", get_lane(record.node)},
              {"name", record.name},          {"value", record.text},
              {"label", span.format_label()}, {"start", span.get_start().count()},
              {"end", span.end.count()},      {"startEvent", record.event},
              {"endEvent", span.end_event},   {"open", span.ending == Span::Ending::none}};
    if (record.range) {
      const TraceKeyRange& range = excerpt.trace.ranges[*record.range];
      json["range"] = {
          {"space", range.space}, {"from", to_hex(range.from)}, {"to", to_hex(range.to)}, {"label", range.label}};
    }
    spans.push_back(std::move(json));
  }
  return spans;
}

Json outages_to_json(const Excerpt& excerpt) {
  Json outages = Json::make_array();
  for (const auto& [outage, node, start_event, end, end_event] : excerpt.overview.outages)
    if (excerpt.covers(outage->start, end))
      outages.push_back({{"node", get_lane(node)},
                         {"kind", outage->kind},
                         {"description", outage->sentence},
                         {"kills", outage->kills},
                         {"start", outage->start.count()},
                         {"startEvent", start_event},
                         {"end", end.count()},
                         {"endEvent", end_event}});
  return outages;
}

Json key_events_to_json(const Excerpt& excerpt, const std::vector<KeyEvent>& key_events) {
  Json list = Json::make_array();
  for (const auto& [time, kind, text, index] : key_events)
    list.push_back({{"time", time.count()},
                    {"event", index == KeyEvent::no_record ? UINT32_MAX : excerpt.trace.records[index].event},
                    {"record", get_page_index(excerpt, index)},
                    {"isEndOfRun", index == KeyEvent::no_record},
                    {"kind", to_string(kind)},
                    {"text", text}});
  return list;
}

// Returns the first record of the event that completed `operation`, or else of the one that invoked it. If that event
// has no record, it is a wake-up, and this returns the preceding record at the same time, such as the reply's receipt.
size_t find_operation_record(const Trace& trace, const Witness::Operation& operation) {
  const bool is_complete = operation.end != forever && operation.end_event != 0;
  const uint64_t event = is_complete ? operation.end_event : operation.start_event;
  const auto next = std::ranges::lower_bound(trace.records, event, {}, &TraceRecord::event);
  const auto index = static_cast<size_t>(next - trace.records.begin());
  if (event != 0 && next != trace.records.end() && next->event == event) return index;
  const Duration time = is_complete ? operation.end : operation.start;
  return index > 0 && trace.records[index - 1].time == time ? index - 1 : KeyEvent::no_record;
}

Json witness_to_json(const Excerpt& excerpt, const Witness& witness) {
  Json operations = Json::make_array();
  for (const Witness::Operation& operation : witness.operations)
    operations.push_back({{"number", operation.number},
                          {"text", operation.text},
                          {"start", operation.start.count()},
                          {"startEvent", operation.start_event},
                          {"end", std::min(operation.end, excerpt.overview.end).count()},
                          {"endEvent", operation.end == forever ? UINT32_MAX : operation.end_event},
                          {"record", get_page_index(excerpt, find_operation_record(excerpt.trace, operation))}});
  Json cycle = Json::make_array();
  for (const auto& [from, to, kind, reason] : witness.cycle)
    cycle.push_back({{"from", from}, {"to", to}, {"kind", kind}, {"reason", reason}});
  return {{"name", witness.name}, {"explanation", witness.explanation}, {"operations", operations}, {"cycle", cycle}};
}

Json run_to_json(const Excerpt& excerpt) {
  const RunResult& result = excerpt.run.result;
  const TraceOverview& overview = excerpt.overview;
  Json run{{"title", excerpt.run.title},
           {"replayCommand", excerpt.run.replay_command},
           {"verdict", to_string(result.verdict)},
           {"invariant", result.invariant},
           {"detail", result.detail},
           {"configuration", result.configuration},
           {"findings", result.findings},
           {"truncationNote", excerpt.truncation_note},
           {"only", excerpt.filter},
           {"subject", excerpt.filter.empty() ? overview.filter : ""},
           {"start", excerpt.start.count()},
           {"end", excerpt.end.count()},
           {"focusStart", overview.focus_start.count()},
           {"focusEnd", overview.focus_end.count()}};
  for (const char* list : {"nodes", "omitted", "witnesses", "slice"}) run[list] = Json::make_array();
  for (const Trace::NodeInfo& node : excerpt.trace.nodes)
    run["nodes"].push_back({{"name", node.name}, {"role", node.role}, {"zone", node.zone}});
  constexpr size_t max_category_size = 50;
  const TimelineSummary summary =
      summarize_timeline(excerpt.trace, overview, excerpt.run.critical_event, max_category_size);
  run["headline"] = summary.headline;
  run["keyEvents"] = key_events_to_json(excerpt, summary.key_events);
  for (const auto& [description, events] : summary.omitted)
    run["omitted"].push_back({{"description", description}, {"events", key_events_to_json(excerpt, events)}});
  for (const Witness& witness : excerpt.trace.witnesses) run["witnesses"].push_back(witness_to_json(excerpt, witness));
  for (const SliceLine& line : format_causal_slice_lines(excerpt.trace, overview.heartbeats)) {
    const TraceRecord& record = excerpt.trace.records[line.record_index];
    run["slice"].push_back({{"event", record.event},
                            {"node", get_lane(record.node)},
                            {"record", get_page_index(excerpt, line.record_index)},
                            {"text", truncate_utf8(format_record_action(record, excerpt.trace), 240) +
                                         format_hazard(overview.hazards, line.record_index, excerpt.trace)}});
  }
  run["outages"] = outages_to_json(excerpt);
  run["spans"] = spans_to_json(excerpt);
  return run;
}

// Without a "<", nothing in the data can end its script element.
void append_escaped(std::string& body, std::string_view json) {
  size_t start = 0;
  for (size_t end = 0; (end = json.find('<', start)) != std::string::npos; start = end + 1)
    body.append(json.substr(start, end - start)).append("\\u003c");
  body.append(json.substr(start));
}

// The cells are most of a page and need no escapes, so they bypass Json.
void append_run(std::string& body, const Excerpt& excerpt) {
  StringTable strings;
  body += R"({"cells":[)";
  append_records(body, excerpt, strings);
  body += "],";
  Json run = run_to_json(excerpt);
  run["strings"] = strings.to_json();
  append_escaped(body, std::string_view(run.dump()).substr(1));
}

}  // namespace

std::string render_trace_html(Excerpts excerpts) {
  std::string body(get_page_asset("viewer.html"));
  body += R"(<script type="application/json" id="runs">[)";
  for (const Excerpt& excerpt : excerpts) {
    if (&excerpt != &excerpts.front()) body += ',';
    append_run(body, excerpt);
  }
  body += fmt::format("]</script>\n<script type=\"module\">\n{}</script>\n", get_page_asset("viewer.js"));
  return format_html_page(excerpts.front().run.title, "viewer.css", body);
}

}  // namespace faultline::report
