#include <faultline/runner/runner.hpp>
#include <faultline/world/tcp/tcp.hpp>

#include "support/processes.hpp"

namespace faultline::test {
namespace {

Setup make_server_setup(std::vector<std::string> command, std::optional<FaultKind> fault = {}) {
  return [=](World& world) {
    const NodeId server = world.add_process("server", {.command = command});
    if (fault) world.faults().at(1s, {*fault, server, 1s});
    world.run_for(5s);
  };
}

TEST_CASE("clocks, addresses and random bytes depend only on the seed, in dynamic and static programs") {
  const std::vector<std::string> command{get_guest_path(GENERATE("behaviors", "static_behaviors")), "entropy"};
  std::set<std::string> outputs;
  for (uint64_t seed = 1; seed <= 12; ++seed) {
    const GuestRun first = run_guest(command, seed);
    const GuestRun second = run_guest(command, seed);
    REQUIRE(first.result.verdict == Verdict::ok);
    CHECK(first.output == second.output);
    CHECK(first.result.digest == second.result.digest);
    CHECK_THAT(first.output, contains("rdrand-supported 0\ntime 1577836800 ") && contains("user 1000\n"));
    outputs.insert(first.output.substr(0, first.output.find('\n')));
  }
  CHECK(outputs.size() == 12);
}

TEST_CASE("a lost update between two threads is found, shrunk and replayed") {
  const std::string program = get_guest_path(GENERATE("behaviors", "static_behaviors"));
  const auto make_scenario = [&](const char* behavior) {
    return scenario("threads",
                    [=](World& world) { world.add_process_client("app", {.command = {program, behavior}}); });
  };
  const TemporaryDirectory directory;
  const auto sweep = [&](const Scenario& swept) {
    DeferredError write_error;
    return run_sweep({swept, {}}, {.runs = 60, .jobs = 1}, directory.root(), Shrinking::on, write_error);
  };
  CHECK(sweep(make_scenario("deposit")).failures.empty());

  const SweepReport report = sweep(make_scenario("lost-update"));
  REQUIRE(report.failures.size() == 1);
  const FailureReport& failure = report.failures.front().failure;
  CHECK(failure.is_shrunk());
  CHECK(failure.spec.overrides.size() <= 4);
  const RunResult replayed = replay_failure(make_scenario("lost-update"), failure).result;
  CHECK(replayed.invariant == "app");
  CHECK(replayed.digest == failure.digest);
}

TEST_CASE("the end of a server is a named violation with its last output") {
  const RunResult crashed = simulate(make_server_setup({get_guest_path("behaviors"), "crash"}));
  CHECK(crashed.invariant == "program-crashed");
  CHECK_THAT(crashed.detail, contains("SIGILL") && contains("last words"));

  const std::string child_crash = get_guest_path("behaviors") + " crash; sleep 100";
  CHECK(simulate(make_server_setup({"sh", "-c", child_crash})).invariant == "program-crashed");
  CHECK(simulate(make_server_setup({"sh", "-c", "sleep 1"})).invariant == "program-exited");
  CHECK(simulate(make_server_setup({"sh", "-c", "sleep 100 &"})).verdict == Verdict::ok);

  CHECK(simulate(make_server_setup({"sh", "-c", "sleep 100 & (sleep 1; exit 1) &"})).invariant == "program-exited");
  CHECK(simulate(make_server_setup({"sh", "-c", "echo x >/dev/full"})).invariant == "program-exited");

  // A kill keeps /tmp, and a power loss empties it.
  const std::vector<std::string> locking_server{"sh", "-c", "mkdir /tmp/lock && sleep 100"};
  CHECK(simulate(make_server_setup(locking_server, FaultKind::kill)).invariant == "restart-failed");
  CHECK(simulate(make_server_setup(locking_server, FaultKind::crash)).verdict == Verdict::ok);
}

TEST_CASE("a server that fails to start fails the run, although no client waits for it") {
  const auto run_server = [](const std::string& script) {
    return simulate([&](World& world) {
      world.add_process("server", {.command = {"sh", "-c", script}});
      world.add_process_client("app", {.command = {"true"}});
    });
  };
  CHECK(run_server("sleep 0.1; exit 1").invariant == "program-exited");
  CHECK(run_server("sleep inf").verdict == Verdict::ok);
}

TEST_CASE("an assertion counts without a newline after it") {
  const char* script = R"(exec >>$ANTITHESIS_SDK_LOCAL_OUTPUT
    printf '{"antithesis_assert": {"assert_type": "always", "message": "holds", "condition": false}}'; sleep 100)";
  CHECK(simulate(make_server_setup({"sh", "-c", script})).invariant == "holds");
}

TEST_CASE("what cannot be simulated leaves the run without a verdict") {
  const auto [command, name] = GENERATE(table<std::vector<std::string>, std::string>(
      {{{get_guest_path("behaviors"), "unsupported"}, "unsupported-operation"},
       {{get_guest_path("behaviors"), "spin"}, "spin-loop"},
       {{"no-such-program"}, "cannot-execute"}}));
  const RunResult result = simulate([&](World& world) {
    world.limits().cpu_per_event = 100ms;
    world.add_process_client("app", {.command = command});
  });
  CHECK(result.verdict == Verdict::unknown);
  CHECK(result.invariant == name);
}

TEST_CASE("checks run after the clients and the faults, and fail under their own names") {
  const auto run_check = [](const std::string& script) {
    return simulate([&](World& world) {
      const NodeId server = world.add_process("server", {.command = {"sleep", "1000"}});
      world.faults().at(1s, {FaultKind::pause, server, 20s});
      world.add_process_client("first", {.command = {"touch", "/tmp/first"}});
      world.add_process_client("second", {.command = {"sleep", "3"}});
      world.add_process_check("late", {.command = {"sh", "-c", script}});
    });
  };
  CHECK(run_check("test -e /tmp/first && test $(date +%s) -ge 1577836821").verdict == Verdict::ok);
  const RunResult failed = run_check("printf 'no newline'; exit 4");
  CHECK(failed.invariant == "late");
  CHECK_THAT(failed.detail, contains("status 4") && contains("no newline"));
}

TEST_CASE("every run starts from the disk that the setup left") {
  const auto run_with_setup = [](const std::string& script, uint64_t seed) {
    return run_guests(
        [&](World& world) {
          world.add_process_client(
              "app", {.command = {"sh", "-c", "echo run >>/data/log; cat /data/log"}, .setup = {"sh", "-c", script}});
        },
        seed);
  };
  for (uint64_t seed = 1; seed <= 3; ++seed)
    CHECK(run_with_setup("echo setup >/data/log", seed).output == "setup\nrun\n");
  CHECK_THROWS_AS(run_with_setup("exit 1", 1), InputError);
}

TEST_CASE("a fault can be tied to a line of output") {
  const GuestRun run = run_guests([](World& world) {
    const NodeId server = world.add_process("server", {.command = {"sh", "-c", "echo one; echo two; sleep 100"},
                                                       .points = {{.name = "first", .output = "one"}}});
    world.faults().at_point("first", {FaultKind::kill, server, 1s});
    world.run_for(5s);
  });
  CHECK(run.output == "one\none\ntwo\n");
}

TEST_CASE("a C++ client talks to a real server") {
  const RunResult result = simulate([](World& world) {
    const NodeId server = world.add_process("redis", {.command = {"redis-server", "--protected-mode", "no"}});
    world.add_client("app", [server](Node& node) {
      node.sleep(100ms);
      const Stream stream = node.make<Tcp>(node).connect(server, 6379);
      stream.write("INCRBY counter 42\r\n");
      node.always(stream.read_exactly(5, 1s).bytes == ":42\r\n", "reply");
    });
  });
  CAPTURE(result.detail);
  CHECK(result.verdict == Verdict::ok);
  CHECK(result.invariant_checks["reply"] == 1);
}

}  // namespace
}  // namespace faultline::test
