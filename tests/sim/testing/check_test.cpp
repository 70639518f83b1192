// The hidden test cases are a user's tests. The others run them in a child process and read the result.

#include <thread>

#include <fmt/ranges.h>

#include <faultline/base/text.hpp>
#include <faultline/catch2.hpp>

#include "sim/cli/small_program.hpp"
#include "sim/search/id_set.hpp"
#include "support/program.hpp"

namespace faultline::test {
namespace {

bool has_variant(std::string_view name) {
  const char* variant = std::getenv("VARIANT");
  return variant != nullptr && std::string_view(variant).contains(name);
}

// As in a file that includes only Catch2.
#pragma push_macro("AssertionHandler")
#undef AssertionHandler
void check_without_bridge(bool condition) { CHECK(condition); }
#pragma pop_macro("AssertionHandler")

ProgramResult run_tests(const TemporaryDirectory& directory, const std::string& environment,
                        const std::string& filter) {
  auto result = run_shell(directory, fmt::format("{} '{}' '{}'", environment,
                                                 std::filesystem::read_symlink("/proc/self/exe").string(), filter));
  UNSCOPED_INFO(result.out << result.err);
  return result;
}

ProgramResult run_variant(const std::string& variant, const std::string& test, const std::string& environment = "") {
  return run_tests(TemporaryDirectory(), "VARIANT=" + variant + " " + environment, test);
}

// Catch2 wraps long lines.
std::string unwrap_lines(const std::string& text) { return fmt::to_string(fmt::join(split(text, " \n"), " ")); }

void require_failure(const ProgramResult& result, const std::string& cause) {
  REQUIRE_THAT(unwrap_lines(result.out + result.err), contains(cause));
  REQUIRE(result.status != 0);
}

}  // namespace

TEST_CASE("user: ids, [kept]", "[.][ids]") {
  const IdSet version{has_variant("fixed"), has_variant("chatty"), has_variant("renamed") ? "renamed" : "server"};
  check({.runs = 300, .regressions = has_variant("saved") ? "saved" : ""}, version.configure().setup());
}

TEST_CASE("user: assertions", "[.]") {
  check({.runs = 60}, [](World& world) {
    const NodeId server = world.add_node("server", echo_server);
    const NodeId caller = world.add_node("asker", [=](Node& node) {
      for (;;) {
        REQUIRE(node.call(server, Echo{1}, 1s) == 1);
        REQUIRE_NOTHROW(node.sleep(1s));
        REQUIRE_THROWS([&] {
          node.sleep(1s);
          throw std::runtime_error("expected");
        }());
      }
    });
    world.faults().crash_at_random(caller);
    if (has_variant("setup")) REQUIRE(world.node_count() == 0);
    world.add_client("client", [](Node& node) {
      const uint64_t value = node.random_below("value", 10);
      INFO("context from INFO");
      node.sleep(10s);
      if (has_variant("require")) REQUIRE(value < 9);
      if (has_variant("check")) CHECK(value < 9);
      if (has_variant("plain")) check_without_bridge(value < 9);
    });
    world.on_finish([] { REQUIRE(Scheduler::active()->result.warnings.empty()); });
  });
}

TEST_CASE("user: probes", "[.]") {
  check({.runs = 20, .require_probes = !has_variant("lenient")}, [](World& world) {
    world.add_client("client", [](Node& node) {
      node.sometimes(false, "unreachable probe");
      if (!has_variant("idle")) node.always(true, "always true");
    });
  });
}

TEST_CASE("user: threads", "[.]") {
  const auto setup = [](World& world) {
    world.add_client("client", [](Node& node) {
      if (has_variant("inside")) std::thread([&] { node.sleep(1s); }).join();
      node.always(true, "always true");
    });
  };
  check({.runs = 2}, setup);
  simulate(setup);
  std::string error;
  std::thread([&] { error = run_check({"second"}, {}, setup).headline; }).join();
  CHECK_THAT(error, contains("second thread"));
}

TEST_CASE("a failing check gives the faults, the file and a line that replays it", "[contract-36]") {
  const TemporaryDirectory directory;
  const auto failed = run_tests(directory, "", "[ids]");
  require_failure(failed, "no add is lost");
  require_failure(failed, "server loses power");
  const size_t line = failed.out.find("FAULTLINE_REPLAY=");
  REQUIRE(line != std::string::npos);
  const std::string rerun = failed.out.substr(line, failed.out.find('\n', line) - line);

  require_failure(run_shell(directory, "FAULTLINE_TRACE=trace.txt " + rerun), "reproduced exactly");
  CHECK_THAT(read_text_file(directory.path("trace.txt")), contains("Add"));
  CHECK(run_shell(directory, "VARIANT=fixed " + rerun).status == 0);

  const std::string replay_variable = rerun.substr(0, rerun.find(' '));
  CHECK(run_tests(directory, replay_variable, "user: probes").status == 0);
  run_shell(directory, "sed -i 's/user: ids/user: gone/' faultline-out/*.json");
  require_failure(run_shell(directory, rerun), "reproduced exactly");
  require_failure(run_shell(directory, "VARIANT=fixed,renamed " + rerun), "Nothing was replayed");

  const std::string file = replay_variable.substr(replay_variable.find('=') + 1);
  const std::string contents = read_text_file(file);
  require_failure(run_shell(directory, "FAULTLINE_TRACE=" + file + " " + rerun), "will not replace");
  CHECK(read_text_file(file) == contents);
}

TEST_CASE("saved failures run first, and survive a fix and an added message but not a renamed node") {
  const TemporaryDirectory directory;
  require_failure(run_tests(directory, "VARIANT=saved", "[ids]"), "does not exist");
  run_tests(directory, "", "[ids]");
  std::filesystem::rename(directory.path("faultline-out"), directory.path("saved"));
  require_failure(run_tests(directory, "VARIANT=saved", "[ids]"), "reproduced exactly");
  require_failure(run_tests(directory, "VARIANT=saved,chatty", "[ids]"), "same invariant failed by another path");
  CHECK(run_tests(directory, "VARIANT=saved,fixed", "[ids]").status == 0);
  CHECK(run_tests(directory, "VARIANT=saved,fixed,chatty", "[ids]").status == 0);
  require_failure(run_tests(directory, "VARIANT=saved,fixed,renamed", "[ids]"), "The file is stale");
  CHECK(run_tests(directory, "VARIANT=saved,fixed", "[ids]").err.empty());
  run_shell(directory, "sed -i 's/kept]/& \\/ old section/' saved/*.json");
  CHECK_THAT(run_tests(directory, "VARIANT=saved,fixed", "[ids]").err,
             contains("named 'user: ids, [kept] / old section"));
  run_shell(directory, "sed -i 's/user: ids/user: gone/' saved/*.json");
  require_failure(run_tests(directory, "VARIANT=saved", "[ids]"), "reproduced exactly");
  CHECK(run_tests(directory, "VARIANT=saved,fixed", "[ids]").err.empty());
  CHECK_THAT(run_tests(directory, "VARIANT=saved,fixed,renamed", "[ids]").err, contains("named 'user: gone"));
}

TEST_CASE("-user: numbered", "[.][numbered]") {
  const CheckOptions options{.runs = has_variant("saved") ? 1U : 300U,
                             .regressions = has_variant("saved") ? "saved" : ""};
  if (has_variant("inserted")) check(options, IdSet{}.configure().setup());
  check(options, IdSet{.syncs = false}.configure().setup());
}

TEST_CASE("a saved failure is found in a subdirectory, and after a new check has taken its number") {
  const TemporaryDirectory directory;
  const std::string failed = run_tests(directory, "", "[numbered]").out;
  const size_t line = failed.find("FAULTLINE_REPLAY=");
  require_failure(run_shell(directory, failed.substr(line, failed.find('\n', line) - line)), "reproduced exactly");
  run_shell(directory, "mkdir saved && mv faultline-out saved/old");
  require_failure(run_tests(directory, "VARIANT=saved,inserted", "[numbered]"), "reproduced exactly");
}

TEST_CASE("a check fails if it cannot find its regressions") {
  const TemporaryDirectory directory;
  const auto check_at = [](const std::string& source_file, const std::string& regressions) {
    return run_check({"moved", source_file}, {.runs = 3, .jobs = 1, .regressions = regressions},
                     make_counter_scenario())
        .kind;
  };
  CHECK(check_at("gone/test.cpp", "") == CheckOutcome::Kind::failed);
  CHECK(check_at("gone/test.cpp", directory.path("missing")) == CheckOutcome::Kind::failed);
  CHECK(check_at("gone/test.cpp", "none") == CheckOutcome::Kind::passed);
  const std::string source_file = directory.write("test.cpp", "");
  CHECK(check_at(source_file, "") == CheckOutcome::Kind::passed);
  std::filesystem::create_symlink("missing", directory.path("regressions"));
  CHECK(check_at(source_file, "") == CheckOutcome::Kind::failed);
}

TEST_CASE("a failure file from the command line is a regression, and one from a check replays there") {
  const TemporaryDirectory directory;
  const std::string file = directory.path(save_failure(directory));
  const Scenario counter = make_counter_scenario();
  Parameters defaults;
  const CheckOptions options{.runs = 1, .regressions = directory.path("out")};
  for (const CheckOutcome& outcome :
       {run_check({"test"}, options, counter), run_check({"test"}, options, counter.prepare(defaults))}) {
    CHECK(outcome.kind == CheckOutcome::Kind::failed);
    CHECK_THAT(outcome.headline, contains(file));
  }
  const CheckOutcome unrelated = run_check({"test"}, options, IdSet{}.configure().setup());
  CHECK(unrelated.regressions.contains(file));
  CHECK(unrelated.replayed_regressions.empty());

  REQUIRE(run_check({"test"}, {.jobs = 1, .out = directory.path("new"), .bug = "no-sync"}, counter).kind ==
          CheckOutcome::Kind::failed);
  for (const auto& entry : std::filesystem::directory_iterator(directory.path("new")))
    CHECK(run_program(directory, "replay " + entry.path().string()).status == 1);
}

TEST_CASE("a check takes a strategy, a bug and parameters, and can print its coverage") {
  const TemporaryDirectory directory;
  const Scenario counter = make_counter_scenario();
  const auto run = [&](CheckOptions options, const auto& subject) {
    options.runs = 20;
    options.out = directory.root();
    return run_check({"test"}, options, subject);
  };
  const std::string digest = run_program("sweep counter --runs 20 --strategy pct --json").json().at("digest");
  CHECK_THAT(run({.strategy = "pct", .print_coverage = true}, counter).report,
             contains(digest) && contains("max_count matches 200"));
  CHECK(run({}, counter).report.empty());
  CHECK_THAT(run({.parameters = {{"defect", "waiver"}}}, counter).report, contains("row-check 40"));
  Parameters defaults;
  for (const CheckOutcome& outcome :
       {run({.strategy = "typo"}, counter), run({.bug = "typo"}, counter),
        run({.bug = "typo"}, counter.prepare(defaults)), run({.parameters = {{"typo", "1"}}}, counter),
        run({.parameters = {{"defect", "vacuous"}}}, counter)})
    CHECK(outcome.kind == CheckOutcome::Kind::failed);
}

TEST_CASE("an assertion inside a run fails its seed, once, and lets a cancelled fiber unwind") {
  CHECK(run_variant("none", "user: assertions").status == 0);
  const auto [variant, name] =
      GENERATE(table<const char*, const char*>({{"require", "REQUIRE( value < 9 ): at check_test.cpp"},
                                                {"check", "with 9 < 9 context from INFO"},
                                                {"plain", "CHECK( condition )"},
                                                {"setup", "node_count() == 0"}}));
  const auto result = run_variant(variant, "user: assertions");
  require_failure(result, name);
  require_failure(result, "FAULTLINE_REPLAY=");
  CHECK(result.out.find(": FAILED:") == result.out.rfind(": FAILED:"));
}

TEST_CASE("user: misplaced", "[.]") {
  check({.runs = 5}, [](World& world) {
    world.add_client("client", [](Node& node) {
      if (has_variant("generate")) return node.always(GENERATE(1, 2) == 1, "one");
      SECTION("first") { CHECK(node.incarnation() == 1); }
      SECTION("second") { CHECK(node.incarnation() == 2); }
    });
  });
}

TEST_CASE("a section or generator inside a run is refused") {
  require_failure(run_variant("none", "user: misplaced"), "move SECTION 'first' outside");
  require_failure(run_variant("generate", "user: misplaced"), "move GENERATE outside");
}

TEST_CASE("a check that passes shows its warnings") {
  const CheckOutcome outcome = run_check({"test"}, {.runs = 2}, [](World& world) {
    const NodeId server = world.add_node("server", echo_server);
    const NodeId other = world.add_node("other", [](Node& node) { node.sleep(1h); });  // It is still booting.
    world.add_client("client", [=](Node& node) {
      node.send(other, Echo{1});
      node.always(node.call(server, Echo{1}, 1s) == 1, "echoed");
    });
  });
  CHECK(outcome.kind == CheckOutcome::Kind::passed);
  CHECK_THAT(outcome.report, contains("node 'other' dropped"));
}

TEST_CASE("a check fails if it tested nothing, or if a full sweep missed a probe") {
  require_failure(run_variant("none", "user: probes"), "reached these probes: unreachable probe");
  require_failure(run_variant("idle,lenient", "user: probes"), "nothing-tested");
  CHECK(run_variant("lenient", "user: probes").status == 0);
  CHECK(run_variant("none", "user: probes", "FAULTLINE_RUNS=5").status == 0);
}

TEST_CASE("the environment overrides seeds and runs") {
  require_failure(run_variant("none", "user: probes", "FAULTLINE_RUNS=33"), "none of 33 runs");
  require_failure(run_variant("none", "user: probes", "FAULTLINE_SEED=77"), "FAULTLINE_SEED=77 ");
  require_failure(run_variant("none", "user: probes", "FAULTLINE_SEED=soon"), "FAULTLINE_SEED, unless");
  CHECK(run_variant("none", "user: probes", "FAULTLINE_SEED=random").out !=
        run_variant("none", "user: probes", "FAULTLINE_SEED=random").out);
}

TEST_CASE("a second thread is a named error") {
  CHECK(run_variant("none", "user: threads").status == 0);
  require_failure(run_variant("inside", "user: threads"), "second-thread");
}

}  // namespace faultline::test
