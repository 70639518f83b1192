#include <faultline/report/trace/formats.hpp>
#include <faultline/report/trace/timeline_summary.hpp>
#include <faultline/trace/causal_slice.hpp>
#include <faultline/trace/heartbeats.hpp>

#include "support/test.hpp"
#include "support/traced_worlds.hpp"

namespace faultline::test {
namespace {

struct PutValue {
  using Reply = bool;
  int key;
  int value;
};
struct GetValue {
  using Reply = int;
  int key;
};

// The records of the lines that a report prints.
std::vector<TraceRecord> get_printed_records(const Trace& trace) {
  std::vector<TraceRecord> records;
  for (const SliceLine& line : format_causal_slice_lines(trace, find_heartbeats(trace, find_replies(trace))))
    records.push_back(trace.records[line.record_index]);
  return records;
}

bool has_record(const std::vector<TraceRecord>& records, TraceKind kind, std::string_view text) {
  return std::ranges::any_of(records, [&](const TraceRecord& one) { return one.kind == kind && one.text == text; });
}

// The server does not sync key 77, loses it in a crash, and serves hundreds of requests before and after it is read.
void build_lost_write_world(World& world) {
  const NodeId server = world.add_node("server", [](Node& node) {
    auto& log = node.disk().open_log<PutValue>("values");
    node.serve([&](PutValue put) {
      log.append(put);
      if (put.key != 77) node.exit_unless_ok(log.sync());
      return true;
    });
    node.serve([&](GetValue get) {
      int value = 0;
      for (const PutValue& put : log) value = put.key == get.key ? put.value : value;
      return value;
    });
  });
  world.faults().at(2s, {FaultKind::wipe, server, 100ms});
  auto& record = world.make<history::History>();
  world.add_client("client", [&record, server](Node& node) {
    // The history has no timestamps, as is common.
    const auto put = [&](int key, int value) {
      const history::OpId id = record.invoke(0, history::call::write(value, key));
      node.call_until_answered(server, PutValue{key, value});
      record.ok(id);
    };
    const auto put_other_keys = [&](int first) {
      for (int key = first; key < first + 100; ++key) put(key, 1);
    };
    put_other_keys(100);
    put(77, 5);
    node.sleep(3s);
    put_other_keys(200);
    const history::OpId id = record.invoke(0, history::call::read(77));
    record.ok(id, node.call_until_answered(server, GetValue{77}));
    put_other_keys(300);
  });
  world.check_at_end([&] {
    always_valid(world, "linearizable", record, history::check(record, {.workload = "cas-register", .initial = 0}));
  });
}

TEST_CASE("the slice of a failed history has its fault, the lost write and the offending read, and no later traffic") {
  Trace trace;
  REQUIRE(simulate(build_lost_write_world, {.instruments = {.trace = &trace}}).verdict == Verdict::violation);
  const Witness::Operation& read = trace.witnesses.at(0).operations.at(0);
  CHECK(read.start > 3s);
  const std::vector<TraceRecord> records = get_printed_records(trace);
  CHECK(records.size() <= 60);
  CHECK(std::ranges::contains(records, TraceKind::fault, &TraceRecord::kind));
  CHECK(has_record(records, TraceKind::write, "key=77 value=5"));
  CHECK(has_record(records, TraceKind::receive, "key=77"));
  for (const TraceRecord& record : records)
    CHECK((record.event <= read.end_event || record.kind == TraceKind::verdict));

  std::vector<std::string> unsynced_writes;
  for (const auto& [index, hazard] : find_hazards(trace))
    if (hazard.kind == Hazard::Kind::unsynced_write) unsynced_writes.push_back(trace.records[index].text);
  CHECK(unsynced_writes == std::vector<std::string>{"key=77 value=5"});
}

TEST_CASE("the slice of a final check has the events of the transaction that it names") {
  Trace trace;
  simulate(
      [](World& world) {
        const NodeId server = world.add_node("server", [](Node& node) { node.serve([](Store) { return true; }); });
        world.add_client("client", [server](Node& node) {
          for (int txn = 0; txn < 300; ++txn) node.call(server, Store{txn}, 1s);
        });
        world.check_at_end([&] { world.always(false, "durable", "txn 42 is lost"); });
      },
      {.instruments = {.trace = &trace}});
  CHECK(has_record(get_printed_records(trace), TraceKind::receive, "txn=42"));
}

TEST_CASE("a reordering by latency jitter is marked in the slice and is a key event") {
  const auto setup = [](World& world) {
    const NodeId server = world.add_node("server", [](Node& node) {
      auto& last = node.make<int>(0);
      node.serve([&](Store store) {
        node.always(std::exchange(last, store.txn) < store.txn, "in-order");
        return true;
      });
    });
    world.add_client("client", [server](Node& node) {
      for (int txn = 1; txn <= 20; ++txn) node.call(server, Store{txn}, 1s, [](const auto& /*reply*/) {});
    });
  };
  Trace trace;
  const RunResult result = simulate(setup, {.instruments = {.trace = &trace}});
  REQUIRE(result.invariant == "in-order");
  CHECK(
      std::ranges::any_of(format_failure_context(trace), [](const auto& line) { return line.contains("[reordered"); }));
  const auto summary = report::summarize_timeline(trace, report::TraceOverview(trace, result.time));
  CHECK(summary.key_events.size() == 2);
}

TEST_CASE("the page of a liveness failure keeps its fault and omits the retries") {
  Trace trace;
  const RunResult result = simulate(
      [](World& world) {
        const NodeId server = world.add_node("server", [](Node& node) { node.serve([](Store) { return false; }); });
        world.faults().at(1s, {FaultKind::pause, server, 10ms});
        world.set_patience(2min);
        world.add_client("client", [server](Node& node) {
          for (int txn = 0; !node.call(server, Store{txn}, 1s).value_or(false); ++txn) node.sleep(10ms);
        });
      },
      {.instruments = {.trace = &trace}});
  REQUIRE(result.cause == VerdictCause::liveness);
  const report::TracedRun run{"a run", trace, result};
  const report::Excerpt excerpt(run, TraceFilter(), {.stalled_records = 5000});
  CHECK(excerpt.is_condensed);
  CHECK(excerpt.record_indexes.size() < 3000);
  for (const TraceKind kind : {TraceKind::fault, TraceKind::verdict})
    CHECK(std::ranges::any_of(excerpt.record_indexes, [&](size_t index) { return trace.records[index].kind == kind; }));
  CHECK_FALSE(report::Excerpt(run, TraceFilter("time=0.."), {.stalled_records = 5000}).is_condensed);
}

}  // namespace
}  // namespace faultline::test
