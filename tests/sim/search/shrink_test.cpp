#include <faultline/replay/replay.hpp>
#include <faultline/search/shrink/shrink.hpp>
#include <faultline/subprocess/shared_memory.hpp>
#include <faultline/subprocess/worker.hpp>
#include <faultline/sweep/triage.hpp>

#include "id_set.hpp"

namespace faultline::test {
namespace {

FailureReport find_first_failure(const ConfiguredScenario& configured) {
  const RunSpec spec = sweep(configured, {.jobs = 1}).totals.unsuccessful_runs.at(0).spec;
  return FailureReport::parse(run_in_worker([&] { return capture_failure(configured, spec).to_json(); }).value(),
                              "captured");
}

// Calls `at_boot` with the server's incarnation, under every kind of fault.
ConfiguredScenario make_restart_scenario(const std::function<void(Node&)>& at_boot) {
  return configure_scenario([=](World& world) {
    const NodeId server = world.add_node("server", [=](Node& node) {
      at_boot(node);
      echo_server(node);
    });
    world.faults().random({.until = 1s, .longest_outage = 100ms});
    world.add_client("client", [=](Node& node) {
      for (int call = 0; call < 30; ++call) {
        node.call(server, Echo{call}, 10ms);
        node.sleep(30ms);
      }
    });
  });
}

}  // namespace

TEST_CASE("a shrunk failure has just the faults that it needs, and is a regression test") {
  const ConfiguredScenario buggy = IdSet{.syncs = false}.configure();
  const FailureReport shrunk = shrink(buggy, find_first_failure(buggy)).value();
  REQUIRE(shrunk.fault_descriptions.size() == 2);
  CHECK_THAT(shrunk.fault_descriptions[0], contains("server loses power") && contains("for 1ms"));
  CHECK_THAT(shrunk.fault_descriptions[1], contains("unsynced record"));
  CHECK(replay(buggy, shrunk).outcome == ReplayOutcome::reproduced);
  CHECK(replay(IdSet{.syncs = false, .chatty = true}.configure(), shrunk).outcome == ReplayOutcome::other_path);
  CHECK(replay(IdSet{}.configure(), shrunk).outcome == ReplayOutcome::passes);

  CHECK(shrink(buggy, find_first_failure(buggy)).value().to_json() == shrunk.to_json());
  CHECK_FALSE(shrink(IdSet{}.configure(), shrunk));
}

TEST_CASE("shrinking preserves the invariant that failed") {
  const ConfiguredScenario configured = make_restart_scenario([](Node& node) {
    node.always(node.incarnation() < 4, "three restarts");
    node.always(node.incarnation() < 2 || node.random_below("luck", 20) != 7, "bad luck");
  });
  const TemporaryDirectory directory;
  SweepResult result = sweep(configured, {.runs = 500, .jobs = 1, .keep_going = true});
  std::map<std::string, int> counts_by_invariant;
  std::erase_if(result.totals.unsuccessful_runs,
                [&](const UnsuccessfulRun& run) { return ++counts_by_invariant[run.invariant] > 2; });
  const auto saved = triage_failures(configured, result.totals, directory.root());
  REQUIRE(saved.size() == 4);
  for (const auto& [failure, file, original_file] : saved)
    CHECK(failure.spec.get_fault_count() == (failure.invariant == "bad luck" ? 1 : 3));
  CHECK(std::distance(std::filesystem::directory_iterator(directory.root()), {}) == 8);
}

TEST_CASE("equal failures are grouped") {
  const ConfiguredScenario configured = configure_scenario([](World& world) {
    const NodeId server = world.add_node("server", echo_server);
    world.faults().random({.kinds = {FaultKind::loss}});
    world.add_client("client", [=](Node& node) {
      for (int call = 0; call < 20; ++call) node.always(node.call(server, Echo{call}, 1s).has_value(), "answered");
    });
  });
  const TemporaryDirectory directory;
  SweepResult result = sweep(configured, {.runs = 100, .jobs = 1, .keep_going = true});
  const auto saved = triage_failures(configured, result.totals, directory.root());
  std::set<std::string> patterns;
  for (const FailureGroup& group : group_failures(saved, "answered")) patterns.insert(group.pattern);
  CHECK(saved.size() > 2);
  CHECK(patterns == std::set<std::string>{"loss of Echo", "loss of Echo.reply"});
}

TEST_CASE("a failure that keeps many faults is replaced by a short one of the same invariant, if there is one") {
  const bool has_short_failure = GENERATE(true, false);
  const ConfiguredScenario configured = configure_scenario([=](World& world) {
    const bool misconfigured = world.draw("setting", 0, 7) == 7 && has_short_failure;
    const NodeId server = world.add_node("server", echo_server);
    world.faults().random({.kinds = {FaultKind::loss}});
    world.add_client("client", [=](Node& node) {
      int unanswered = 0;
      for (int call = 0; call < 20; ++call) unanswered += node.call(server, Echo{call}, 100ms) ? 0 : 1;
      node.always(unanswered < 8 && !misconfigured, "works");
    });
  });
  const auto unsuccessful_runs =
      sweep(configured, {.runs = 300, .jobs = 1, .keep_going = true}).totals.unsuccessful_runs;
  const auto lossy = std::ranges::find_if(unsuccessful_runs, [&](const UnsuccessfulRun& run) {
    return capture_failure(configured, run.spec).configuration.at(0) != "setting=7" || !has_short_failure;
  });
  REQUIRE(lossy != unsuccessful_runs.end());
  const FailureReport shrunk =
      shrink(configured, capture_failure(configured, lossy->spec), {.event_count = 100'000}).value();
  CHECK(shrunk.spec.get_fault_count() == (has_short_failure ? 0 : 8));
  CHECK(shrunk.to_json().contains("another run that fails") == has_short_failure);
  CHECK(replay(configured, shrunk).outcome == ReplayOutcome::reproduced);
  if (!has_short_failure) return;

  // The two have different causes, so a sweep must keep both.
  const TemporaryDirectory directory;
  SweepTotals totals{.unsuccessful_runs = {*lossy}};
  const FailureReport saved = triage_failures(configured, totals, directory.root()).at(0).failure;
  CHECK(FailureReport::read(directory.path(saved.replaces_file)).spec.get_fault_count() >= 8);
}

TEST_CASE("a run that dies of a signal shrinks too") {
  const ConfiguredScenario configured = make_restart_scenario([](Node& node) {
    if (node.incarnation() == 2) std::abort();
  });
  const FailureReport shrunk = shrink(configured, find_first_failure(configured)).value();
  CHECK(shrunk.invariant == "abort");
  CHECK(shrunk.spec.get_fault_count() == 1);
}

TEST_CASE("shrinking lowers the workload's size and draws, and no other parameter") {
  const auto prepare = [](Parameters& parameters) -> Setup {
    parameters.count("replicas", 3, 1, 5, "");
    return [operations = parameters.count("operations", 50, 2, 100, "")](World& world) {
      world.draw("noise", 0, 1000);
      const int64_t size = world.draw("size", 0, 1000);
      world.check_at_end([&world, operations, size] { world.always(operations < 7 || size < 300, "small"); });
    };
  };
  const ConfiguredScenario configured({.name = "sized", .prepare = prepare}, {});
  const FailureReport shrunk = shrink(configured, find_first_failure(configured)).value();
  CHECK(shrunk.settings.parameters == Parameters::Values{{"operations", "7"}});
  REQUIRE(shrunk.spec.overrides.size() == 1);
  CHECK(shrunk.spec.overrides[0].value < 600);
}

TEST_CASE("shrinking does not turn a retry at random into a livelock") {
  const auto make_retry_scenario = [](bool forbids_retry) {
    return configure_scenario([=](World& world) {
      world.add_client("client", [=](Node& node) {
        while (node.random_below("server", 3) != 2 || !node.chance("luck", 0.5)) {
          node.always(!forbids_retry, "persists");
          node.sleep(1s);
        }
        node.always(true, "served");
      });
    });
  };
  const FailureReport shrunk = shrink(make_retry_scenario(true), find_first_failure(make_retry_scenario(true))).value();
  CHECK(shrunk.spec.overrides.empty());
  CHECK(replay(make_retry_scenario(false), shrunk).outcome == ReplayOutcome::passes);
}

TEST_CASE("the critical transition is the deciding event, not the failing one") {
  const ConfiguredScenario configured = configure_scenario([](World& world) {
    world.add_client("client", [](Node& node) {
      bool will_fail = false;
      for (int step = 1; step <= 30; ++step) {
        node.sleep(1ms);
        if (step == 9) will_fail = node.random_below("die", 10) == 6;
      }
      node.always(!will_fail, "survives");
    });
  });
  // The boot is event 1.
  CHECK(shrink(configured, find_first_failure(configured)).value().critical_event == 10);
}

TEST_CASE("a failure whose probability rises gradually has no critical transition") {
  const ConfiguredScenario configured = configure_scenario([](World& world) {
    world.add_client("client", [](Node& node) {
      bool has_recovered = false;
      for (int step = 0; step < 15; ++step) {
        node.sleep(1ms);
        has_recovered |= node.chance("recover", 0.03);
      }
      node.always(has_recovered, "recovers");
    });
  });
  CHECK(shrink(configured, find_first_failure(configured)).value().critical_event == 0);
}

TEST_CASE("shrinking lowers the sizes that a scenario or a setup declares") {
  const auto prepare = [](Parameters& parameters) -> Setup {
    return [batch_count = parameters.size("batches", 40, 2, 100, "")](World& world) {
      const int row_count = world.size("rows", 45, 3);
      const int key_count = world.size("keys", 20, 2);
      world.check_at_end([=, &world] {
        world.always(batch_count < 5 || row_count < 11 || key_count != world.size("keys", 20, 2), "small");
      });
    };
  };
  const ConfiguredScenario configured({.name = "sized", .prepare = prepare}, {});
  const FailureReport shrunk = shrink(configured, find_first_failure(configured)).value();
  CHECK(shrunk.settings.parameters == Parameters::Values{{"batches", "5"}});
  CHECK(shrunk.configuration == std::vector<std::string>{"rows=11", "keys=2"});
  CHECK(replay({configured.scenario(), shrunk.settings}, shrunk).outcome == ReplayOutcome::reproduced);
}

TEST_CASE("shrinking drops clients and trailing operations, but never stops a client within an operation") {
  int operation_count = 0;
  const auto make_scenario = [&](bool deduplicates) {
    return configure_scenario([=, &operation_count](World& world) {
      auto& applied = world.make<std::multiset<int>>();
      operation_count = 0;
      const NodeId server = world.add_node("server", [=, &applied](Node& node) {
        node.serve([=, &applied](Echo request) {
          if (!deduplicates || !applied.contains(request.value)) applied.insert(request.value);
          return 0;
        });
      });
      for (int client = 0; client < 3; ++client)
        world.add_client(fmt::format("c{}", client), [=, &operation_count](Node& node) {
          for (int index = 0; index < 15; ++index, ++operation_count)
            while (!node.call(server, Echo{client * 100 + index}, 100ms)) {
            }
        });
      world.faults().random({.kinds = {FaultKind::loss}});
      world.check_at_end([&] {
        world.always(std::ssize(applied) == operation_count, "exactly once", "{} applied, {} acknowledged",
                     applied.size(), operation_count);
      });
    });
  };
  const FailureReport shrunk = shrink(make_scenario(false), find_first_failure(make_scenario(false))).value();
  CHECK(shrunk.spec.run(make_scenario(false)).verdict == Verdict::violation);
  CHECK((operation_count >= 1 && operation_count <= 3));
  CHECK(shrunk.spec.run(make_scenario(true)).verdict == Verdict::ok);
  CHECK(replay(make_scenario(false), shrunk).outcome == ReplayOutcome::reproduced);
  CHECK(replay(make_scenario(true), shrunk).outcome == ReplayOutcome::passes);
}

TEST_CASE("no client is stopped if an invariant needs all of its operations") {
  const auto make_scenario = [](int expected_count) {
    return configure_scenario([=](World& world) {
      auto& reply_count = world.make<int>(0);
      const NodeId server = world.add_node("server", echo_server);
      world.add_client("client", [=, &reply_count](Node& node) {
        for (int index = 0; index < 20; ++index) reply_count += node.call(server, Echo{index}, 100ms) ? 1 : 0;
      });
      if (expected_count == 20) world.faults().random({.kinds = {FaultKind::loss}});
      world.check_at_end([=, &world, &reply_count] {
        world.always(reply_count >= expected_count, "answered", "{} replies", reply_count);
      });
    });
  };
  FailureReport shrunk = shrink(make_scenario(20), find_first_failure(make_scenario(20))).value();
  CHECK(shrunk.spec.get_fault_count() == 1);
  CHECK_FALSE(shrunk.spec.remove_client_stops());

  // If a file does stop the client, the verdict is still that of the complete run.
  shrunk.spec.overrides = {{{"client", "", "client-step", "stop", 5}, ChoiceKind::workload, 1}};
  CHECK(shrunk.spec.run(make_scenario(10)).verdict == Verdict::violation);
  CHECK(replay(make_scenario(10), shrunk).outcome == ReplayOutcome::passes);
}

TEST_CASE("a liveness failure shrinks without running each candidate to the liveness timeout") {
  // The second case is also live for two minutes, so a short timeout alone would accept a run without faults.
  const Duration startup_time = GENERATE(as<Duration>{}, 0s, 2min);
  const auto poll_count = make_fork_shared<uint64_t>();
  const ConfiguredScenario configured = configure_scenario([&](World& world) {
    const NodeId server = world.add_node("server", [](Node& node) {
      if (node.incarnation() == 1) echo_server(node);
    });
    world.add_client("client", [&, server](Node& node) {
      node.sleep(11s + startup_time);
      while (!node.call(server, Echo{1}, 1s)) ++*poll_count;
      node.always(true, "answered");
    });
    world.faults().random({.kinds = {FaultKind::crash, FaultKind::pause}});
  });
  const FailureReport failure = find_first_failure(configured);
  *poll_count = 0;
  const FailureReport shrunk = shrink(configured, failure).value();
  CHECK(shrunk.spec.get_fault_count() == 1);
  CHECK(shrunk.time > 1h);
  constexpr uint64_t polls_per_full_run = 3600;
  CHECK(*poll_count < (startup_time == 0s ? 10 : 40) * polls_per_full_run);
}

}  // namespace faultline::test
