#include <faultline/experiments/compare/timeline.hpp>

#include "support/worlds.hpp"

namespace faultline::test {
namespace {

// A client that commits once a second for 100 s, with latencies of 1 to 100 ms, but not from `pause_start` to
// `pause_end`.
compare::Measurement measure_ticking_client(Duration pause_start, Duration pause_end, const std::string& rows) {
  const Scenario ticking = scenario("ticking", [=](World& world) {
    world.add_node("server", [](Node& /*node*/) {});
    world.add_client("client", [=, &world](Node& node) {
      for (int second = 1; second <= 100; ++second) {
        node.sleep(1s);
        if (world.now() < pause_start || world.now() >= pause_end) node.count_commit(1ms * second);
        node.always(true, "evaluated");
      }
    });
  });
  const FaultSchedule schedule =
      rows.empty() ? FaultSchedule{} : FaultSchedule::parse("when,fault,target,for\n" + rows, "test");
  return compare::measure_subject({"ticking", ticking}, schedule, 2);
}

}  // namespace

TEST_CASE("a comparison pools its runs into percentiles by nearest rank") {
  const compare::Measurement measured = measure_ticking_client(0s, 0s, "");
  CHECK(measured.runs.commits.size() == 200);
  CHECK(measured.latency->p50 == 50ms);
  CHECK(measured.latency->p99 == 99ms);
  CHECK(measured.latency->max == 100ms);
  CHECK(measured.max_commit_gap == 1s);
  CHECK(!measured.max_blocked);
  CHECK(!measured.outage_commits_per_second);
}

TEST_CASE("the longest commit gap includes the start and the end of the load") {
  CHECK(measure_ticking_client(20500ms, 50500ms, "").max_commit_gap == 31s);
  CHECK(measure_ticking_client(60500ms, forever, "60500ms,crash,server,5s").max_commit_gap == 40s);
  CHECK(measure_ticking_client(0s, 45s, "5s,crash,server,40s").max_commit_gap == 40s);
}

TEST_CASE("overlapping outages count once in the commit rate, and the timeline shows the gap") {
  const std::vector measurements{measure_ticking_client(20s, 40s, "20s,crash,server,30s\n40s,pause,server,20s")};
  CHECK(measurements[0].outage_commits_per_second == 0.5);
  const compare::Timelines timelines(measurements);
  REQUIRE(timelines.bin_width == 5s);
  for (const compare::TimelineBin& bin : timelines.bins[0]) {
    const bool is_paused = bin.range.start >= 20s && bin.range.start < 40s;
    CHECK(std::abs(bin.commits_per_second - (is_paused ? 0 : 1)) < 0.01);
    CHECK(bin.latency.has_value() == !is_paused);
  }
}

}  // namespace faultline::test
