// The Trace Event Format, which Perfetto reads. A node is a process; its records are slices on one thread, messages are
// flows between them, and outages and spans are asynchronous slices.

#include <faultline/base/json.hpp>
#include <faultline/report/trace/formats.hpp>

namespace faultline::report {
namespace {

class ChromeTrace {
 public:
  void add(const Excerpt& excerpt, bool with_title) {
    const Trace& trace = excerpt.trace;
    for (uint32_t index = 0; index <= trace.nodes.size(); ++index) {
      const NodeId node = index == 0 ? NodeId() : NodeId{index - 1};
      const std::string name = (with_title ? excerpt.run.title + ": " : "") + trace.name_of(node);
      emit("M", "process_name", node, 0ns, {{"args", {{"name", name}}}});
    }
    if (!excerpt.truncation_note.empty()) emit("i", excerpt.truncation_note, {}, excerpt.start, {{"s", "g"}});
    add_records(excerpt);
    for (const Span& span : excerpt.overview.spans)
      if (span.kind != Span::Kind::state && excerpt.covers(span.get_start(), span.end))
        add_span(to_string(span.kind), span.format_label(), span.record->node, span.get_start(), span.end);
    for (const Trace::Outage& outage : trace.outages)
      for (const NodeId node : outage.targets)
        add_span("outage", outage.sentence, node, outage.start, std::min(outage.end, excerpt.overview.end));
    world_pid_ += trace.nodes.size() + 1;
  }

  std::string finish() const { return R"({"displayTimeUnit":"ms","traceEvents":[)" + events_ + "\n]}\n"; }

 private:
  void add_records(const Excerpt& excerpt) {
    std::map<uint64_t, std::pair<NodeId, Duration>> sends;
    std::map<NodeId, Duration> free_from;
    for (const size_t index : excerpt.record_indexes) {
      const TraceRecord& record = excerpt.trace.records[index];
      // A flow binds to the slice at its time, so the records of one instant get a nanosecond each.
      const Duration time = std::max(record.time, free_from[record.node]);
      free_from[record.node] = time + 1ns;
      const std::string kind = to_string(record.kind);
      emit("X", record.name.empty() ? kind : kind + " " + record.name, record.node, time,
           {{"cat", kind},
            {"dur", 0.001},
            {"args", {{"event", record.event}, {"what", format_record_action(record, excerpt.trace)}}}});
      if (record.kind == TraceKind::send) sends[record.message] = {record.node, time};
      const auto send = sends.find(record.message);
      if (record.kind != TraceKind::receive || send == sends.end()) continue;
      emit("s", record.name, send->second.first, send->second.second, {{"cat", "message"}, {"id", ++ids_}});
      emit("f", record.name, record.node, time, {{"cat", "message"}, {"id", ids_}, {"bp", "e"}});
    }
  }

  void add_span(const char* category, const std::string& name, NodeId node, Duration start, Duration end) {
    const Json identity{{"cat", category}, {"id", ++ids_}};
    emit("b", name, node, start, identity);
    emit("e", name, node, end, identity);
  }

  void emit(const char* phase, const std::string& name, NodeId node, Duration time, Json event) {
    event["ph"] = phase;
    event["name"] = name;
    // Adding a member invalidates references to the others, so the assignments cannot be chained.
    const auto process_id = world_pid_ + (node ? node.index + 1 : 0);
    event["tid"] = process_id;
    event["pid"] = process_id;
    event["ts"] = static_cast<double>(time.count()) / 1e3;
    (events_ += events_.empty() ? "\n" : ",\n") += event.dump();
  }

  std::string events_;
  size_t world_pid_ = 1;
  uint64_t ids_ = 0;
};

}  // namespace

std::string render_trace_chrome_json(Excerpts excerpts) {
  ChromeTrace chrome;
  for (const Excerpt& excerpt : excerpts) chrome.add(excerpt, excerpts.size() > 1);
  return chrome.finish();
}

}  // namespace faultline::report
