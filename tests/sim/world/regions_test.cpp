#include <faultline/devices/network_interface.hpp>
#include <faultline/world/round_trips.hpp>

#include "support/scenarios.hpp"

namespace faultline::test {
namespace {

struct RegionPing {
  using Reply = bool;
};

void serve_region_pings(Node& node) {
  node.serve([&node](RegionPing) {
    node.schedule_point("pinged");
    return true;
  });
}

// A client in `client_zone` calls a server in the zone "US-East" once a second, and reports each reply as a commit.
Scenario make_ping_scenario(const std::string& client_zone) {
  return scenario("ping", [=](World& world) {
    const NodeId server = world.add_node("server", serve_region_pings, {.zone = "US-East"});
    world.add_client("client",
                     [=](Node& node) {
                       for (int count = 0; count < 10; ++count, node.sleep(1s))
                         if (const Duration start = node.now(); node.call(server, RegionPing{}, 500ms))
                           node.count_commit(node.now() - start);
                     },
                     {.zone = client_zone});
  });
}

}  // namespace

TEST_CASE("any scenario takes round trips between the zones of its nodes") {
  const TemporaryDirectory directory;
  const std::string path =
      directory.write("trips.csv", "From;To;Round trip ms\r\nUS East;eu;80\r\nasia;eu;200\r\nasia;us east;150\r\n");
  const auto run = [&](const std::string& client_zone) {
    return ConfiguredScenario(make_ping_scenario(client_zone), {{{"round_trips", path}}})
        .run({.instruments = {.explain = true}});
  };
  const RunResult result = run("EU");
  REQUIRE(result.commits.size() == 10);
  for (const CommitRecord& commit : result.commits) CHECK((commit.latency >= 80ms && commit.latency <= 84ms));
  CHECK(result.input_files.size() == 1);
  CHECK_THROWS_AS(run("mars"), InputError);
  CHECK_THROWS_AS(run(""), InputError);
}

TEST_CASE("a list of round trips names its regions z1, z2 and so on") {
  const RoundTrips trips = RoundTrips::read("30, 70ms,0.14s");
  CHECK(trips.regions == std::vector<std::string>{"z1", "z2", "z3"});
  CHECK((trips.between[0][1] == 30ms && trips.between[2][0] == 70ms && trips.between[1][2] == 140ms));
  CHECK_THROWS_AS(RoundTrips::read("30,70"), InputError);
  CHECK_THROWS_AS(RoundTrips::read("400"), InputError);
}

TEST_CASE("a point with a time counts its visits from that time") {
  const ConfiguredScenario configured = scheduled(make_ping_scenario(""), {}, "at:pinged#2 After 3.5s,crash,self,1s");
  const RunResult result = configured.run({.instruments = {.explain = true}});
  REQUIRE(result.outages.size() == 1);
  CHECK(result.outages[0].start / 1s == 5);
  CHECK(result.outages[0].end - result.outages[0].start == 1s);
  const ScheduleLine stored = FaultSchedule::parse(configured.settings().schedule->to_csv(), "stored").lines.at(0);
  CHECK((stored.point == "pinged" && stored.visit == 2 && stored.time == 3500ms));
  CHECK(scheduled(make_ping_scenario(""), {}, "at:pinged after 1m,crash,self,1s").run({}).cause ==
        VerdictCause::unused_fault);
}

TEST_CASE("bulk transfers queue at a shared interface, delay messages, and end when their sender dies") {
  constexpr uint64_t mebibyte = NetworkInterface::chunk_bytes;
  std::vector<NetworkInterface::TransferTimes> times;
  std::vector<Duration> latencies;
  require_ok(simulate([&](World& world) {
    world.network().set_default({.latency = {1ms}});
    const NodeId receiver = world.add_node("receiver", serve_region_pings);
    // Each chunk takes 100 ms, followed by a pause of 100 ms.
    const auto send_bulk = [&times, receiver](Node& node) {
      if (node.incarnation() > 1) return;
      node.sleep(1ms * node.id().index);
      times.push_back(node.get_device<NetworkInterface>().start_transfer(receiver, 50 * mebibyte, 0ns, 5 * mebibyte,
                                                                         10 * mebibyte));
    };
    world.add_node("first", send_bulk);
    world.faults().at(13s, {FaultKind::kill, world.add_node("second", send_bulk), 1ms});
    world.add_client("client", [&latencies, receiver](Node& node) {
      for (const Duration time : {1020ms, 1150ms, 12020ms, 14020ms}) {
        node.sleep(time - node.now());
        node.always(node.call(receiver, RegionPing{}, 1s).has_value(), "answered");
        latencies.push_back(node.now() - time);
      }
    });
  }));
  CHECK((times.at(0).delay == 0s && times.at(0).duration == 10s));
  CHECK(times.at(1).delay == 10s - 1ms);
  CHECK(latencies == std::vector<Duration>{82ms, 2ms, 82ms, 2ms});
}

}  // namespace faultline::test
