#include <set>

#include <faultline/subprocess/worker.hpp>

#include "support/worlds.hpp"

namespace faultline::test {
namespace {

// The target is down from 1s to 2s, and the run lasts 10s.
RunResult run_with_fault(const Node::Boot& target, FaultKind kind = FaultKind::crash, uint64_t seed = 1) {
  return simulate(
      [&](World& world) {
        world.add_node("peer", echo_server);
        world.faults().at(1s, {kind, world.add_node("target", target), 1s});
        world.run_for(10s);
      },
      {.seed = seed});
}

constexpr NodeId peer_node{0};

// An abandoned fiber may leak, so it runs in a subprocess, which has no leak check.
std::string run_abandoning_fiber(const std::function<void(Node&)>& first_incarnation) {
  return run_in_worker([&] {
           int boot_count = 0;
           const RunResult result = run_with_fault([&](Node& node) {
             if (++boot_count == 1) first_incarnation(node);
           });
           return fmt::format("{}, {} boots, {} messages: {}", to_string(result.verdict), boot_count, result.messages,
                              result.warnings.empty() ? "no warning" : result.warnings.front());
         })
      .value_or("the process died");
}

}  // namespace

TEST_CASE("a dead node's destructors cannot act, and run before the state they use", "[contract-9]") {
  std::vector<std::string> order;
  size_t record_count_after_restart = 99;
  const RunResult result = run_with_fault(
      [&](Node& node) {
        auto& log = node.disk().open_log<int>("log");
        if (node.incarnation() > 1) return void(record_count_after_restart = log.size() + node.disk().list().size());
        const auto attempt_actions = [&](const char* name) {
          order.emplace_back(name);
          node.send(peer_node, Note{});
          node.call(peer_node, Echo{}, 1s);
          log.append(1);
          log.sync();
          node.disk().open("file").append("x");
          node.spawn([&] { order.emplace_back("spawned"); });
          node.after(0s, [&] { order.emplace_back("timer"); });
          node.sleep(1s);
          node.always(false, "assertions of a crashed node are ignored");
        };
        node.make<OnExit>([=] { attempt_actions("older state"); });
        node.make<OnExit>([=] { attempt_actions("newer state"); });
        node.after(1h, [held = std::make_shared<OnExit>([=] { attempt_actions("closure"); })] {});
        const OnExit outer([=] { attempt_actions("parent"); });
        node.spawn([&] {
          const OnExit inner([=] { attempt_actions("child"); });
          node.sleep(1h);
        });
        node.sleep(1h);
      },
      FaultKind::kill);
  require_ok(result);
  CHECK(order == std::vector<std::string>{"child", "parent", "closure", "newer state", "older state"});
  CHECK(result.messages == 0);
  CHECK(record_count_after_restart == 0);
  CHECK(result.warnings.empty());
}

TEST_CASE("timers, replies and syncs of an old incarnation never reach the new one", "[contract-10]") {
  int stale_callback_count = 0;
  std::optional<int> reply;
  require_ok(simulate([&](World& world) {
    const NodeId slow = world.add_node("slow", [](Node& node) {
      node.serve([&](Echo echo) {
        node.sleep(3s);
        return echo.value;
      });
    });
    const NodeId target = world.add_client("target",
                                           [&, slow](Node& node) {
                                             if (node.incarnation() == 1) {
                                               node.after(3s, [&] { ++stale_callback_count; });
                                               node.make<Timer>(node, [&] { ++stale_callback_count; }).start(3s);
                                               node.call(slow, Echo{}, 1h, [&](auto) { ++stale_callback_count; });
                                               node.disk().open_log<int>("log").sync([&] { ++stale_callback_count; });
                                             }
                                             reply = node.call(slow, Echo{static_cast<int>(node.incarnation())}, 1h);
                                           },
                                           {.disk = {.sync = {3s}}});
    world.faults().at(1s, {FaultKind::kill, target, 1s});
  }));
  CHECK(stale_callback_count == 0);
  CHECK(reply == 2);
}

TEST_CASE("a fiber that cannot be unwound is abandoned and reported", "[contract-11]") {
  CHECK(
      run_abandoning_fiber([](Node& node) {
        for (;;) {
          try {
            node.sleep(1h);
          } catch (...) {  // NOLINT(bugprone-empty-catch)
          }
          std::abort();
        }
      }) ==
      "unknown, 2 boots, 0 messages: a fiber of target caught ForcedUnwind in a catch (...) without rethrowing it, and "
      "was abandoned");
  CHECK_THAT(run_abandoning_fiber([](Node& node) { const OnExit parked([&] { node.sleep(1h); }); }),
             contains("ok, 2 boots, 0 messages: a fiber of target was killed where it cannot unwind"));
  CHECK_THAT(run_abandoning_fiber([](Node& node) {
               const OnExit retrying([&] {
                 while (!node.call(peer_node, Echo{}, 1s)) {
                 }
               });
               node.sleep(1h);
             }),
             contains("ok, 2 boots, 0 messages: a fiber of target kept trying to block"));
}

TEST_CASE("code called from C gets errors, and the kill waits until it has returned", "[contract-11]") {
  std::vector<IoStatus> statuses;
  bool has_continued = false;
  const RunResult result = run_with_fault([&](Node& node) {
    if (node.incarnation() > 1) return;
    File file = node.disk().open("db");
    node.without_unwinding([&]() noexcept {
      node.sleep(1s - 1ns);
      statuses = {file.append("a"), file.sync(), file.append("b")};
    });
    has_continued = true;
  });
  CHECK(statuses == std::vector{IoStatus::ok, IoStatus::dead, IoStatus::dead});
  CHECK_FALSE(has_continued);
  CHECK(result.warnings.empty());
}

TEST_CASE("a node can crash itself, and be crashed in boot, in recovery and in a sync", "[contract-12]") {
  std::string steps;
  require_ok(simulate([&](World& world) {
    const NodeId target = world.add_client("target",
                                           [&](Node& node) {
                                             auto& log = node.disk().open_log<int>("log");
                                             steps += std::to_string(node.incarnation());
                                             node.point("boot");
                                             if (node.incarnation() == 2) node.crash(1s);
                                             steps += "r";
                                             node.point("recovery");
                                             log.append(1);
                                             steps += "s";
                                             log.sync();
                                             steps += "!";
                                           },
                                           {.disk = {.sync = {10s}}});
    world.faults().at_point("boot", {FaultKind::crash, {}, 1s});
    world.faults().at_point("recovery", {FaultKind::crash, {}, 1s});
    world.faults().at(5s, {FaultKind::crash, target, 1s});
  }));
  CHECK(steps == "123r4rs5rs!");
}

TEST_CASE("a paused node does nothing, then continues with an advanced clock", "[contract-14]") {
  std::vector<Duration> ticks;
  require_ok(
      run_with_fault([&](Node& node) { node.every(400ms, [&] { ticks.push_back(node.now()); }); }, FaultKind::pause));
  ticks.resize(4);
  CHECK(ticks == std::vector<Duration>{400ms, 800ms, 2s, 2400ms});
}

TEST_CASE("code paused between two statements finishes before the node's other code", "[contract-14]") {
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    std::string order;
    require_ok(simulate(
        [&](World& world) {
          world.add_client("target", [&](Node& node) {
            for (int i = 0; i < 3; ++i) node.after(1ms, [&] { order += "t"; });
            const Duration lease_end = node.now() + 1s;
            node.point("checked");
            order += node.now() > lease_end ? "stale" : "fresh";
            node.sleep(1ms);
          });
          world.faults().at_point("checked", {FaultKind::pause, {}, 5s});
        },
        {.seed = seed}));
    REQUIRE(order == "stalettt");
  }
}

TEST_CASE("a resumed node handles each sender's messages in arrival order, and reports a reordering of senders",
          "[contract-14]") {
  std::set<std::vector<int>> orders;
  for (uint64_t seed = 1; seed <= 60; ++seed) {
    std::vector<int> order;
    const RunResult result = simulate(
        [&](World& world) {
          world.network().set_default({.latency = {1ms}});
          const NodeId receiver = world.add_node(
              "receiver", [&](Node& node) { node.serve([&](Note note) { order.push_back(note.value); }); });
          world.faults().at(1s, {FaultKind::pause, receiver, 10s});
          for (const int first_value : {1, 3})
            world.add_client(std::to_string(first_value), [=](Node& node) {
              node.sleep(1s * first_value);
              node.send(receiver, Note{first_value});
              node.sleep(1s);
              node.send(receiver, Note{first_value + 1});
            });
        },
        {.seed = seed, .instruments = {.explain = true}});
    require_ok(result);
    REQUIRE(order.size() == 4);
    CHECK(std::ranges::find(order, 1) < std::ranges::find(order, 2));
    CHECK(std::ranges::find(order, 3) < std::ranges::find(order, 4));
    // The first entry describes the pause.
    CHECK(result.story.size() == (std::ranges::is_sorted(order) ? 1 : 2));
    orders.insert(order);
  }
  CHECK(orders.size() == 6);
}

TEST_CASE("each incarnation draws a different, repeatable stream", "[contract-7]") {
  const auto collect_draws = [] {
    std::vector<uint64_t> values;
    run_with_fault([&](Node& node) { values.push_back(node.random_below("id", UINT64_MAX)); });
    return values;
  };
  REQUIRE(collect_draws().size() == 2);
  CHECK(collect_draws()[0] != collect_draws()[1]);
  CHECK(collect_draws() == collect_draws());
}

}  // namespace faultline::test
