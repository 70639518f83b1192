#include <faultline/catch2.hpp>

struct Add { using Reply = bool; int id; };
struct List { using Reply = std::set<int>; };

void set_server(faultline::Node& node) {  // Runs at boot and after every restart.
  auto& log = node.disk().open_log<int>("ids");
  auto& ids = node.make<std::set<int>>(log.begin(), log.end());
  node.serve([&](List) { return ids; });
  node.serve([&](Add add) {
    log.append(add.id);
    log.sync();  // Without this line the test below fails.
    return ids.insert(add.id).second;
  });
}

TEST_CASE("an acknowledged add survives crashes") {
  faultline::check({.runs = 10'000}, [](faultline::World& world) {
    auto server = world.add_node("server", set_server);
    world.faults().crash_at_random(server);
    world.add_client("client", [=](faultline::Node& node) {
      std::set<int> acknowledged;
      for (int id = 0; id < 20; ++id)
        if (node.call(server, Add{id}, 100ms)) acknowledged.insert(id);
      node.sometimes(!acknowledged.empty(), "an add is acknowledged");
      node.always(std::ranges::includes(node.call_until_answered(server, List{}), acknowledged), "no add is lost");
    });
  });
}
