// The worlds that the browser tests open, as a user's own program would offer them.

#include <faultline/cli/main.hpp>

#include "support/traced_worlds.hpp"

namespace faultline::test {
namespace {

// 200 nodes each note something at 1s. The last then crashes in a later event at the same time, and the first at 3s.
void wide_world(World& world) {
  constexpr uint32_t node_count = 200;
  for (uint32_t index = 0; index < node_count; ++index) {
    world.add_node(fmt::format("n{}", index), [index](Node& node) {
      if (node.now() > 0ns) return;
      node.sleep(1s);
      node.note("is awake");
      if (index + 1 < node_count) return;
      node.sleep(0ns);
      node.point("last");
    });
  }
  world.faults().at_point("last", {FaultKind::crash, NodeId{node_count - 1}, 1s});
  world.faults().at(3s, {FaultKind::crash, NodeId{0}, 1s});
  world.run_for(5s);
  world.check_at_end([&world] { world.always(false, "finished"); });
}

struct Segment {
  std::string data;
};

// Output as real programs and SQL sessions produce it: many lines, a burst in one event, and long and multi-line text.
void logging_world(World& world) {
  const NodeId server = world.add_node("server", [](Node& node) { node.serve([](const Segment& /*segment*/) {}); });
  world.add_client("client", [server](Node& node) {
    for (int line = 0; line < 3000; ++line) {
      node.note("LOG: checkpoint {} complete: txn={} wrote 3 buffers", line, line);
      node.sleep(1ms);
    }
    for (int line = 0; line < 1000; ++line) node.note("burst line {}", line);
    node.sleep(1ms);
    node.note("SELECT '<b>x</b>'\n  FROM account\n WHERE id=7");
    node.sleep(1ms);
    node.note("long {} needle {}", std::string(20'000, 'x'), std::string(200'000, 'y'));
    node.sleep(1ms);
    node.send(server, Segment{"SET a=1 Json{\"k\": (1}\r\nGET"});
    node.sleep(1s);
    node.always(false, "finished");
  });
}

}  // namespace
}  // namespace faultline::test

int main(int argc, char** argv) {
  using namespace faultline;
  return faultline::main(argc, argv,
                         {scenario("storing", test::storing_world), scenario("awkward", test::awkward_world),
                          scenario("splitting", test::splitting_world), scenario("wide", test::wide_world),
                          scenario("logging", test::logging_world),
                          scenario("busy", [](World& world) { test::busy_world(world, 66'667); })});
}
