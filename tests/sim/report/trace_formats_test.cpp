#include <set>

#include <nlohmann/json.hpp>

#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/report/markup.hpp>
#include <faultline/report/trace/timeline_summary.hpp>
#include <faultline/report/trace_output.hpp>
#include <faultline/trace/causal_slice.hpp>
#include <faultline/trace/heartbeats.hpp>

#include "support/test.hpp"
#include "support/traced_worlds.hpp"

namespace faultline::test {
namespace {

using nlohmann::json;

struct Traced {
  explicit Traced(const Setup& setup) : result(simulate(setup, {.instruments = {.trace = &trace}})) {}

  std::string render(const std::string& extension, const std::string& only = "") const {
    const TemporaryDirectory directory;
    const std::string path = directory.path("trace" + extension);
    report::TraceOutput(path, only).write({{"a run", trace, result}});
    return read_text_file(path);
  }

  // "node kind name" for each record that passes the filter.
  std::vector<std::string> get_matches(const std::string& filter) const {
    std::vector<std::string> lines;
    const RecordSet matches = TraceFilter(filter).matches(trace);
    for (size_t i = 0; const TraceRecord& record : trace.records)
      if (matches[i++])
        lines.push_back(fmt::format("{} {} {}", trace.name_of(record.node), to_string(record.kind), record.name));
    return lines;
  }

  std::vector<std::string> summary() const {
    std::vector<std::string> lines;
    const report::TimelineSummary summary =
        report::summarize_timeline(trace, report::TraceOverview(trace, result.time));
    lines.reserve(summary.key_events.size());
    for (const report::KeyEvent& key_event : summary.key_events) lines.push_back(key_event.text);
    return lines;
  }

  Trace trace;
  RunResult result;
};

size_t count_occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

using Lines = std::vector<std::string>;

TEST_CASE("tracing does not change a run") {
  CHECK(Traced(storing_world).result.digest == simulate(storing_world).digest);
}

TEST_CASE("a field filter follows one transaction through its sync and its reply") {
  CHECK(Traced(storing_world).get_matches("txn=7") ==
        Lines{"client send Store", "a receive Store", "a state in doubt txn=7", "a write stored", "a sync stored",
              "a state in doubt txn=7", "a send Store.reply", "client receive Store.reply"});
}

TEST_CASE("terms with one key are alternatives, and all keys must match") {
  const Traced run(storing_world);
  CHECK(run.get_matches("txn=7,txn=70").size() == 16);
  CHECK(run.get_matches("txn=70 kind=sync") == Lines{"a sync stored"});
  CHECK(run.get_matches("kind=store node=b").empty());
  CHECK(run.get_matches("tablet=1 kind=state") == Lines{"a state group 1"});
  CHECK(run.get_matches("follower") == Lines(2, "b state role"));
  CHECK(run.get_matches("kind=drop time=2s..2.25s") == Lines(3, "b drop Beat"));
}

TEST_CASE("path=failure selects a small part of a long run, with the messages that led to the verdict") {
  const Traced run([](World& world) { busy_world(world, 500); });
  CHECK(run.get_matches("path=failure").size() < run.trace.records.size() / 10);
  CHECK(run.get_matches("path=failure txn=499") == run.get_matches("txn=499"));
}

TEST_CASE("a bad filter or extension is rejected with its cause") {
  const Traced run(storing_world);
  CHECK_THROWS_WITH(run.render(".txt", "node=clint"), contains("did you mean 'client'"));
  CHECK_THROWS_WITH(run.render(".txt", "txn=8"), contains("no event matches"));
  CHECK_THROWS_WITH(run.render(".txt", "txn = 7"), contains("as in txn=7"));
  CHECK_THROWS_WITH(run.render(".txt", "time=2s"), contains("takes a period"));
  CHECK_THROWS_WITH(run.render(".htm"), contains("did you mean '.html'"));
}

TEST_CASE("heartbeats are detected, except for the first one that is lost") {
  const Traced run(storing_world);
  const report::TraceOverview overview(run.trace, run.result.time);
  Lines remaining;
  for (size_t i = 0; const TraceRecord& record : run.trace.records)
    if (!overview.heartbeats[i++] && record.message != 0 && record.kind != TraceKind::send)
      remaining.push_back(fmt::format("{} {}", to_string(record.kind), record.name));
  CHECK(remaining ==
        Lines{"receive Store", "receive Store.reply", "receive Store", "receive Store.reply", "drop Beat"});
}

struct Query {
  int call_id;
};
struct Rows {
  int call_id;
};

// The gateway forwards each request of the client from a task, and the server answers each with a one-way message,
// later and in reverse order. Nobody writes anything.
void querying_world(World& world) {
  const NodeId server = world.add_node("server", [](Node& node) {
    node.serve([&node](Query query) {
      node.sleep(100ms - query.call_id * 10ms);
      node.send(NodeId{1}, Rows{query.call_id});
    });
  });
  world.add_node("gateway", [server](Node& node) {
    node.serve([](Rows /*rows*/) {});
    for (int call_id = 1; call_id <= 6; ++call_id) {
      node.sleep(call_id * call_id * 100us);
      node.send(server, Query{call_id});
    }
  });
  world.run_for(1s);
}

TEST_CASE("messages at uneven intervals are no heartbeats") {
  const Traced run(querying_world);
  const RecordSet heartbeats = report::TraceOverview(run.trace, run.result.time).heartbeats;
  CHECK(std::count(heartbeats.begin(), heartbeats.end(), true) == 0);
}

TEST_CASE("a one-way reply is joined to its request by an id, in any order") {
  const Traced run(querying_world);
  CHECK(run.get_matches("kind=Query call_id=2") ==
        Lines{"gateway send Query", "server receive Query", "server send Rows", "gateway receive Rows"});
  CHECK(run.get_matches("kind=Rows").size() == 12);
}

TEST_CASE("a program's replies and replicated writes are no heartbeats, and its pings are") {
  Trace trace{.nodes = {{.name = "app", .is_client = true}, {.name = "primary"}, {.name = "replica"}}};
  const auto add_record = [&](TraceRecord record, Duration time) {
    record.event = trace.records.size() + 1;
    record.time = time;
    trace.records.push_back(std::move(record));
  };
  const auto add_segment = [&](uint32_t from, uint32_t to, const char* label, const char* text, Duration time) {
    const uint64_t message = trace.records.size() + 1;
    add_record({TraceKind::send, NodeId{from}, label, text, NodeId{to}, message, message}, time);
    add_record({TraceKind::receive, NodeId{to}, label, text, NodeId{from}, message, message}, time + 10us);
  };
  for (Duration time = 1s; time < 9s; time += 1s) {
    add_segment(0, 1, "tcp1.SET", R"(bytes="SET\r\nkey" to=2 from=1)", time);
    add_segment(0, 1, "tcp1.GET", "to=4 from=3", time + 1ms);
    add_record({TraceKind::sync, NodeId{1}, "log"}, time + 5ms);
    add_segment(1, 2, "tcp2.SET", "to=6 from=5", time + 5100us);
    add_segment(1, 0, "tcp1.OK.reply", "to=1 from=2", time + 7ms);
    add_segment(2, 1, "tcp1.PING", "to=8 from=7", time + 500ms);
    add_segment(1, 2, "tcp1.PONG.reply", "to=7 from=8", time + 502ms);
  }
  const auto get_names = [&](const RecordSet& records) {
    std::set<std::string> names;
    for (size_t index = 0; index < records.size(); ++index)
      if (records[index]) names.insert(trace.records[index].name);
    return names;
  };
  CHECK(get_names(find_heartbeats(trace, find_replies(trace))) ==
        std::set<std::string>{"tcp1.PING", "tcp1.PONG.reply"});
  CHECK(get_names(TraceFilter("key").matches(trace)) == std::set<std::string>{"tcp1.SET", "tcp1.OK.reply"});
}

TEST_CASE("a field matches only with its whole value") {
  for (const char* value : {"t0", "t0:(1", "t0:(1)", "63"})
    CHECK_FALSE(contains_field("key=t0:(14) key=63.5s", "key", value));
  for (const char* text : {"{key=t0:(14)}", "key t0:(14).", "key=t0:(14): locked"})
    CHECK(contains_field(text, "key", "t0:(14)"));
}

TEST_CASE("an addition and the next removal are one replica move, and omitted key events are counted") {
  const Traced run([](World& world) {
    world.add_node("a", [](Node& node) {
      for (const char* replicas : {"a, b", "a, b, c d", "a, c d", "a, c d, e", "a, c d"}) {
        node.show("replicas of group 1", replicas);
        node.sleep(1s);
      }
    });
    world.run_for(10s);
  });
  CHECK(run.summary() == Lines{"group 1 moves a replica from b to c d", "group 1 adds a replica on e",
                               "group 1 removes its replica on e"});
  const auto summary = report::summarize_timeline(run.trace, report::TraceOverview(run.trace, run.result.time), 0, 1);
  CHECK(summary.key_events.size() == 1);
  CHECK(summary.omitted.at(0).events.size() == 2);
}

TEST_CASE("an SVG trace of this version or of 0.4.1 may be replaced, and another picture may not") {
  const Traced run(storing_world);
  const TemporaryDirectory directory;
  const std::string path = directory.path("trace.svg");
  for (const std::string& trace : {run.render(".svg"), std::string("<svg >\n<style>\n:root {\n  --paper: #ffffff;")}) {
    write_file(path, trace);
    CHECK_NOTHROW(report::TraceOutput(path));
  }
  write_file(path, "<svg ></svg>");
  CHECK_THROWS_AS(report::TraceOutput(path), InputError);
}

TEST_CASE("a node's state ends when it dies") {
  const Traced run(storing_world);
  const report::TraceOverview overview(run.trace, run.result.time);
  std::vector<std::pair<Duration, Duration>> following;
  for (const report::Span& span : overview.spans)
    if (span.record->name == "role") following.emplace_back(span.get_start(), span.end);
  CHECK(following == decltype(following){{0s, 2s}, {3s, run.result.time}});
  CHECK(overview.subject == "txn=7");
}

TEST_CASE("the timeline summary lists splits, and a holder's crash does not release its locks") {
  CHECK(Traced(splitting_world).summary() == Lines{"tablet 1 splits into tablet 2 and tablet 3", "serializable fails"});
  const Traced run([](World& world) {
    const NodeId holder = world.add_node("a", [](Node& node) { node.show("in doubt txn=1", "locks x"); });
    world.faults().at(1s, {FaultKind::crash, holder, forever});
    world.run_for(3s);
  });
  CHECK_THAT(run.summary().back(), contains("STILL BLOCKED: the locks of txn=1 are not free"));
}

TEST_CASE("an invalid history reaches the trace as a cycle") {
  const Traced run(splitting_world);
  REQUIRE(run.trace.witnesses.size() == 1);
  const auto& cycle = run.trace.witnesses[0].cycle;
  REQUIRE(cycle.size() == 2);
  CHECK((cycle[0].kind == "rw" && cycle[0].to == cycle[1].from && cycle[1].to == cycle[0].from));
}

TEST_CASE("each format shows a message, a loss and the verdict") {
  const Traced run(storing_world);
  CHECK_THAT(run.render(".txt", "txn=7"),
             contains("<- client  Store txn=7") && !contains("txn=70") && contains("FAILS kept"));
  CHECK_THAT(run.render(".MMD", "node=a"),
             contains("r0n3->>r0n1: Store txn=7") && contains("r0n1--xr0n2: Beat, receiver down"));
  CHECK_THAT(run.render(".svg", "node=a"),
             contains(">Store</text>") && contains(R"(stroke="#cc2b37" stroke-width="1.6")") && contains("kept fails"));
  const std::string lines = run.render(".jsonl");
  CHECK(count_occurrences(lines, "\n") == run.trace.records.size());
  CHECK(json::parse(split(lines, "\n").back())["kind"] == "verdict");

  std::map<std::string, size_t> phases;
  const json chrome = json::parse(run.render(".json"));
  for (const json& event : chrome["traceEvents"]) ++phases[event["ph"]];
  CHECK(phases["X"] == run.trace.records.size());
  CHECK((phases["s"] == run.get_matches("kind=receive").size() && phases["f"] == phases["s"]));
  // A leader, two doubts and an outage.
  CHECK((phases["b"] == 4 && phases["e"] == 4));
}

TEST_CASE("awkward names and payloads stay text in every format") {
  const Traced run(awkward_world);
  const std::string valid = report::to_valid_utf8(awkward_text);
  for (const char* extension : {".txt", ".jsonl", ".json", ".mmd", ".svg", ".html"}) {
    INFO(extension);
    const std::string text = run.render(extension);
    CHECK(text == report::to_valid_utf8(text));
  }
  CHECK(count_occurrences(run.render(".txt"), "\n") == run.trace.records.size());
  CHECK(json::parse(split(run.render(".jsonl"), "\n").back())["text"] == valid);
  CHECK(json::parse(run.render(".json"))["traceEvents"][1]["args"]["name"] == "s" + valid);
  CHECK_THAT(run.render(".mmd"), contains("#60;/script#62;") && !contains("<") && !contains("%%") && !contains("\""));
  CHECK_THAT(run.render(".svg"), contains("&#60;/script&#62;") && !contains("<img") && !contains("\xef\xbf\xbf"));
  const std::string page = run.render(".html");
  CHECK(count_occurrences(page, "</script>") == 2);
  CHECK_THAT(page, !contains("<img") && !contains("<!--"));
}

TEST_CASE("a trace past a format's limit is cut to the failure, and says so") {
  const Traced run([](World& world) { busy_world(world, 500); });
  const report::TracedRun traced{"a run", run.trace, run.result};
  const report::Excerpt excerpt(traced, TraceFilter(), {.records = 100});
  CHECK(excerpt.record_indexes.size() == 100);
  CHECK(run.trace.records[excerpt.record_indexes.back()].kind == TraceKind::verdict);
  CHECK_THAT(report::render_trace_html({&excerpt, 1}), contains("Cut to the 100 of 3,007 records"));
  CHECK_THAT(run.render(".svg", "time=0.."), contains("around the failure"));
  CHECK_THAT(run.render(".mmd", "time=0.."), contains("around the failure"));
  CHECK_THAT(run.render(".html"), !contains("Cut to the"));
}

TEST_CASE("a run without nodes can be written in every format") {
  const Traced run([](World& /*world*/) {});
  for (const char* extension : {".json", ".mmd", ".svg", ".html"}) CHECK_FALSE(run.render(extension).empty());
}

}  // namespace
}  // namespace faultline::test
