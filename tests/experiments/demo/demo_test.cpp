#include <faultline/base/format.hpp>
#include <faultline/base/text.hpp>

#include "support/program.hpp"

namespace faultline::test {
namespace {

ProgramResult run_demo_with_schedule(const std::string& rows, const std::string& options = "") {
  const TemporaryDirectory directory;
  directory.write("faults.csv", "when,fault,target,for\n" + rows + "\n");
  return run_faultline(directory, "demo --faults faults.csv " + options);
}

void check_fits_one_screen(const std::string& text) {
  CHECK(std::ranges::count(text, '\n') <= 40);
  for (const std::string_view line : split(text, "\n")) CHECK(line.size() <= 100);
}

TEST_CASE("the demo tells the crash, the locks, the queue and the release on one screen") {
  const ProgramResult demo = run_faultline("demo");
  REQUIRE(demo.status == 0);
  check_fits_one_screen(demo.out);
  CHECK_THAT(demo.out, contains("p1, p2, p3 hold locks") && contains("coordinator loses power") &&
                           contains("queue behind") && contains("are free, after 60s") &&
                           contains("without a majority"));
}

TEST_CASE("the demo's figures show the gain, the price and the limit") {
  const auto demo = run_faultline("demo --json").json();
  const auto& runs = demo["runs"];
  CHECK(runs[0]["metrics"]["max_blocked_seconds"] >= 60);
  CHECK(runs[1]["metrics"]["max_blocked_seconds"] >= 15);
  CHECK(runs[1]["metrics"]["max_blocked_seconds"] < 20);
  CHECK(run_faultline("demo --set transaction_timeout=5s --json").json()["runs"][1]["metrics"]["max_blocked_seconds"] <
        7);
  CHECK(runs[0]["commit_latency_seconds"] > 0);
  CHECK(runs[1]["commit_latency_seconds"] > runs[0]["commit_latency_seconds"]);
  CHECK(demo["without_majority_seconds"] >= 60);
}

TEST_CASE("with the deciding node down permanently, only two-phase commit stays blocked") {
  const std::string point =
      GENERATE("before-decision", "after-decision", "status-before-decision", "status-after-decision");
  INFO(point);
  const ProgramResult demo =
      run_demo_with_schedule("at:" + point + ",crash,self,forever", "--set transactions=1 --json");
  REQUIRE(demo.status == 0);
  const auto runs = demo.json()["runs"];
  CHECK(runs[0]["metrics"]["unresolved"] == 1);
  CHECK_THAT(runs[0]["moments"].back()["text"].get<std::string>(), contains("STILL BLOCKED"));
  CHECK(runs[1]["metrics"]["unresolved"] == 0);
  CHECK(runs[1]["metrics"]["max_blocked_seconds"] < 20);
  if (point == "before-decision") CHECK(runs[1]["metrics"]["aborted"] == 1);
  if (point.ends_with("after-decision")) CHECK(runs[1]["metrics"]["committed"] == 1);
}

TEST_CASE("the demo runs what it can of another schedule, and refuses what neither side can") {
  std::string many;
  for (int second = 1; second < 30; ++second) many += fmt::format("{}ms,pause,all,1ms\n", second);
  check_fits_one_screen(run_demo_with_schedule(many).out);
  const ProgramResult one_sided = run_demo_with_schedule("2ms,crash,coordinator,5s");
  CHECK(one_sided.status == 0);
  CHECK_THAT(one_sided.out, contains("Not run") && contains("coordinator loses power"));
  check_fits_one_screen(one_sided.out);
  CHECK(run_demo_with_schedule("1s,crash,nobody,5s").status == 2);
  CHECK_THAT(run_faultline("demo --set nodse=3").err, contains("did you mean 'nodes'"));
  CHECK(run_faultline("demo --only txn=1").status == 2);
  CHECK(run_faultline("demo --trace - --json").status == 2);
}

}  // namespace
}  // namespace faultline::test
