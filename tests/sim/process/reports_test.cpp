#include <faultline/process/scenario/reports.hpp>

#include "support/processes.hpp"
#include "support/program.hpp"

namespace faultline::test {
namespace {

using process::OutputStream;

// Each element of `lines_by_client` is one client, which writes a line every `interval`. The clients take turns.
RunResult write_reports(OutputStream stream, const std::vector<std::vector<std::string>>& lines_by_client,
                        Duration interval = 1ms, Trace* trace = nullptr) {
  return simulate(
      [&](World& world) {
        process::Reports& reports = process::get_reports(world);
        if (stream == OutputStream::history) reports.check_history({.workload = "cas-register"});
        for (int index = 0; const auto& lines : lines_by_client)
          world.add_client(fmt::format("client{}", ++index), [=, &reports](Node& node) {
            node.sleep(1s * (node.id().index + 1));
            for (const std::string& line : lines) {
              reports.handle_line(node, stream, line);
              node.sleep(interval);
            }
          });
      },
      {.instruments = {.trace = trace}});
}

std::vector<std::string> format_operation(const char* function, const char* argument, const char* result) {
  return {fmt::format(R"({{"process": 0, "type": "invoke", "f": "{}", "value": {}, "index": 0}})", function, argument),
          fmt::format(R"({{"process": 0, "type": "ok", "f": "{}", "value": {}, "index": 1}})", function, result)};
}

std::string format_assertion(const char* type, const char* message, bool is_hit, bool must_hit, bool condition) {
  return fmt::format(
      R"({{"antithesis_assert": {{"assert_type": "{}", "message": "{}", "hit": {}, "must_hit": {}, "condition": {},)"
      R"( "location": {{"file": "bank.py", "begin_line": 7}}, "details": {{"total": 99}}}}}})",
      type, message, is_hit, must_hit, condition);
}

}  // namespace

TEST_CASE("the history events of several nodes are judged in the order of simulated time") {
  const auto write = format_operation("write", "1", "1");
  const RunResult valid = write_reports(OutputStream::history, {write, format_operation("read", "null", "1")});
  CHECK(valid.verdict == Verdict::ok);
  CHECK(valid.vacuous_reason.empty());
  CHECK(valid.invariant_checks["history"] == 1);

  Trace trace;
  const RunResult stale =
      write_reports(OutputStream::history, {write, format_operation("read", "null", "null")}, 1ms, &trace);
  CHECK(stale.invariant == "history");
  const Witness::Operation& read = trace.witnesses.at(0).operations.at(0);
  CHECK(read.start == 2s);
  CHECK(read.start_event < read.end_event);

  CHECK_FALSE(write_reports(OutputStream::history, {write}).vacuous_reason.empty());
  CHECK_FALSE(write_reports(OutputStream::history, {{}}).vacuous_reason.empty());
  // Buffered lines arrive at one instant.
  CHECK(write_reports(OutputStream::history, {write, format_operation("read", "null", "1")}, 0ns).invariant ==
        "malformed-report");
}

TEST_CASE("metric lines add up, keep maxima and report commits") {
  const RunResult result =
      write_reports(OutputStream::metrics, {{"retries 2", " retries\t3\r", "", "max_lag 7", "max_lag 4",
                                             "wait_seconds 0.25", "commit_latency_seconds 1e-3"}});
  CHECK(result.verdict == Verdict::ok);
  CHECK(result.metrics["retries"] == 5);
  CHECK(result.metrics["max_lag"] == 7);
  CHECK(result.metrics["wait_seconds"] == 250'000);
  CHECK(result.success_count == 1);
}

TEST_CASE("the assertions of an Antithesis SDK become invariants and probes") {
  const RunResult passed =
      write_reports(OutputStream::assertions, {{R"({"antithesis_sdk": {"protocol_version": "1.0.0"}})",
                                                format_assertion("always", "declared", false, true, false),
                                                format_assertion("always", "holds", true, true, true),
                                                format_assertion("reachability", "unreachable", false, false, false),
                                                format_assertion("reachability", "reached", true, true, true),
                                                format_assertion("reachability", "not reached", false, true, true),
                                                format_assertion("sometimes", "true", true, true, true),
                                                format_assertion("sometimes", "false", true, true, false)}});
  CHECK(passed.verdict == Verdict::ok);
  CHECK(passed.invariant_checks.sorted() ==
        std::map<std::string, int64_t>{{"declared", 0}, {"holds", 1}, {"unreachable", 1}});
  CHECK(passed.probes.sorted() ==
        std::map<std::string, int64_t>{{"false", 0}, {"not reached", 0}, {"reached", 1}, {"true", 1}});

  const RunResult failed = write_reports(OutputStream::assertions,
                                         {{GENERATE(format_assertion("always", "broken", true, true, false),
                                                    format_assertion("always", "broken", true, false, false),
                                                    format_assertion("reachability", "broken", true, false, true))}});
  CHECK(failed.verdict == Verdict::violation);
  CHECK(failed.invariant == "broken");
  CHECK_THAT(failed.detail, contains("bank.py:7") && contains("99"));
}

TEST_CASE("a sweep has no verdict if a declared invariant is never evaluated") {
  const auto [is_evaluated, expected_status] = GENERATE(table<bool, int>({{false, 3}, {true, 0}}));
  const TemporaryDirectory directory;
  directory.write("lines", format_assertion("always", "conserved", false, true, false) + "\n" +
                               format_assertion("always", is_evaluated ? "conserved" : "other", true, true, true) +
                               "\n");
  directory.write("scenario.toml", R"([[client]]
name = "app"
command = ["sh", "-c", "cat lines >>$ANTITHESIS_SDK_LOCAL_OUTPUT"]
[[check]]
name = "runs"
command = ["true"]
[[node]]
name = "db"
command = ["sleep", "1000"]
)");
  const ProgramResult result = run_faultline(directory, "sweep scenario.toml --runs 4 --json");
  INFO(result.out << result.err);
  CHECK(result.status == expected_status);
}

TEST_CASE("a malformed report leaves the run without a verdict") {
  const auto [stream, line] = GENERATE(table<OutputStream, std::string>({
      {OutputStream::history, "{\"type\": \"invoke\""},
      {OutputStream::history, "[1]"},
      {OutputStream::history, R"({"type": "done", "f": "read"})"},
      {OutputStream::history, R"({"type": "ok", "f": "dequeue", "value": 1})"},
      {OutputStream::metrics, "retries"},
      {OutputStream::metrics, "retries 1.5"},
      {OutputStream::metrics, "wait_seconds nan"},
      {OutputStream::assertions, "7"},
      {OutputStream::assertions, R"({"assert_type": "always", "message": "m", "condition": false})"},
      {OutputStream::assertions, R"({"antithesis_assert": {"assert_type": "always", "message": "m"}})"},
      {OutputStream::assertions,
       R"({"antithesis_assert": {"assert_type": "never", "message": "m", "condition": true}})"},
  }));
  const RunResult result = write_reports(stream, {{line}});
  CHECK(result.verdict == Verdict::unknown);
  CHECK(result.invariant == "malformed-report");
}

}  // namespace faultline::test
