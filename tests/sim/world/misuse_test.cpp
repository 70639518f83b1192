// Mistakes in a test that would otherwise disable part of it silently.

#include "support/worlds.hpp"

namespace faultline::test {
namespace {

// Adds a client that appends one record to its log "wal".
NodeId add_logging_client(World& world) {
  return world.add_client("client", [](Node& node) { node.disk().open_log<int>("wal").append(1); });
}

// Runs a scenario that offers the bug "offered", has the unlisted bug "unlisted", and queries `queried_name`.
RunResult run_bug_query(const std::string& queried_name, const std::string& enabled_name) {
  Scenario with_bugs = scenario("test", [=](World& world) {
    world.add_client("client",
                     [=](Node& node) { node.count("enabled", node.bug(Label::intern(queried_name)) ? 1 : 0); });
  });
  with_bugs.bugs = {{"offered"}};
  with_bugs.unlisted_bugs = {{"unlisted"}};
  return ConfiguredScenario(std::move(with_bugs), {.bug = enabled_name}).run({});
}

}  // namespace

TEST_CASE("a second handler for a message type is misuse, but a restart may register it again") {
  const bool uses_inbox = GENERATE(false, true);
  const RunResult result = run_client([=](Node& node) {
    node.serve([](Note /*note*/) {});
    if (node.incarnation() == 1) node.exit(1s);
    uses_inbox ? void(node.inbox<Note>()) : node.serve([](Note /*note*/, NodeId /*sender*/) {});
  });
  CHECK(result.cause == VerdictCause::misuse);
  CHECK(result.time == 1s);
  CHECK_THAT(result.detail, contains("Note"));
}

TEST_CASE("every watcher of a log is called") {
  std::vector<int> calls;
  require_ok(simulate([&](World& world) {
    const NodeId client = add_logging_client(world);
    for (const int watcher : {1, 2, 3})
      world.watch_log<int>(client, "wal",
                           [&calls, watcher](int /*record*/, LogStage /*stage*/) { calls.push_back(watcher); });
  }));
  CHECK(calls == std::vector{1, 2, 3});
}

TEST_CASE("inspecting a log that is never opened is misuse") {
  const auto run = [](const std::string& name, bool is_on_writer, bool watches) {
    return simulate([&](World& world) {
             const NodeId writer = add_logging_client(world);
             const NodeId node = is_on_writer ? writer : world.add_node("other", echo_server);
             if (watches) world.watch_log<int>(node, name, [](int /*record*/, LogStage /*stage*/) {});
             world.check_at_end([=, &world] { world.log_of<int>(node, name); });
           })
        .cause;
  };
  CHECK(run("wal", true, true) == VerdictCause::none);
  CHECK(run("WAL", true, true) == VerdictCause::misuse);
  CHECK(run("wal", false, true) == VerdictCause::misuse);
  CHECK(run("WAL", true, false) == VerdictCause::misuse);
  CHECK(run("wal", false, false) == VerdictCause::none);
}

TEST_CASE("links for a zone without nodes are misuse") {
  const RunResult result = simulate([](World& world) {
    world.network().set_between_zones("East", "west", {.loss = 1});
    world.add_node("a", echo_server, {.zone = "east"});
    world.add_node("b", echo_server, {.zone = "west"});
  });
  CHECK(result.cause == VerdictCause::misuse);
  CHECK_THAT(result.detail, contains("'East'"));
}

TEST_CASE("a message without a handler is reported") {
  const auto run = [](const Node::Boot& receiver, const Node::Boot& other) {
    return simulate([&](World& world) {
      const NodeId receiver_id = world.add_node("receiver", receiver);
      world.add_node("other", other);
      world.add_client("client", [=](Node& node) {
        node.send(receiver_id, Note{});
        node.sleep(2s);
      });
    });
  };
  const auto serve_notes = [](Node& node) { node.serve([](Note /*note*/) {}); };

  const RunResult never_served = run(echo_server, echo_server);
  CHECK(never_served.cause == VerdictCause::unhandled_message);
  CHECK_THAT(never_served.detail, contains("Note"));

  const RunResult served_elsewhere = run(echo_server, serve_notes);
  require_ok(served_elsewhere);
  CHECK(served_elsewhere.warnings.size() == 1);
  CHECK_THAT(served_elsewhere.vacuous_reason, contains("Note"));

  const RunResult served_after_recovery = run(
      [=](Node& node) {
        node.sleep(1s);
        serve_notes(node);
      },
      echo_server);
  require_ok(served_after_recovery);
  CHECK(served_after_recovery.warnings.empty());
}

TEST_CASE("the state of a mutable boot function inside a std::function does not survive a restart") {
  std::vector<int> counts;
  const std::function<void(Node&)> boot = [&counts, count = 0](Node& node) mutable {
    counts.push_back(++count);
    if (node.incarnation() == 1) node.crash(1s);
  };
  require_ok(run_client(boot));
  CHECK(counts == std::vector{1, 1});
}

TEST_CASE("bug names are validated against the scenario's declarations") {
  const RunResult enabled = run_bug_query("offered", "offered");
  CHECK(enabled.metrics["enabled"] == 1);
  CHECK(enabled.enabled_bug_queries == 1);
  for (const RunResult& disabled : {run_bug_query("offered", ""), run_bug_query("unlisted", "offered")}) {
    require_ok(disabled);
    CHECK(disabled.metrics["enabled"] == 0);
  }
  CHECK(run_bug_query("ofered", "offered").cause == VerdictCause::misuse);
  CHECK(run_bug_query("ofered", "").cause == VerdictCause::misuse);
  CHECK_THROWS_AS(run_bug_query("offered", "unlisted"), InputError);
}

TEST_CASE("declared bugs that collide in the cache are told apart") {
  std::vector<std::string> names(1000);
  for (size_t index = 0; index < names.size(); ++index) names[index] = std::to_string(index);
  const PlantedBugs bugs("500", names);
  std::erase_if(names, [&](const std::string& name) { return !bugs.is_enabled(Label::intern(name)); });
  CHECK(names == std::vector<std::string>{"500"});
  CHECK_THROWS_AS(bugs.is_enabled("1000"), InputError);
}

}  // namespace faultline::test
