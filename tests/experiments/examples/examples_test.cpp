#include <set>

#include <faultline/base/format.hpp>

#include "support/program.hpp"

namespace faultline::test {
namespace {

std::string get_example_path(const std::string& name) {
  return std::filesystem::path(FAULTLINE_PROGRAM).replace_filename("examples") / name;
}

bool is_built(const std::string& name) {
  if (std::filesystem::exists(get_example_path(name))) return true;
  test::report_skipped("the library that example " + name + " needs is not installed");
  return false;
}

nlohmann::json sweep_example(const std::string& name, const std::string& arguments) {
  const auto result = run_shell(TemporaryDirectory(),
                                fmt::format("'{}' sweep {} --no-shrink --json", get_example_path(name), arguments));
  INFO(result.err);
  return result.json();
}

// Also runs some seeds outside a worker, where a sanitized build looks for leaks.
// Only `known_bug_seeds` may fail: their cause is a bug in the third-party library, which a later version may not have.
void require_passes_repeatably(const std::string& name, const std::string& scenario, int runs,
                               const std::set<std::string>& known_bug_seeds = {}) {
  const std::string arguments = fmt::format("{} --runs {} --keep-going", scenario, scale_run_count(runs));
  const auto first = sweep_example(name, arguments + " --jobs 1");
  INFO(first.dump(1));
  REQUIRE(first.at("verdict") == (first.at("failures").empty() ? "ok" : "violation"));
  REQUIRE(first.at("unknowns").empty());
  for (const auto& failure : first.at("failures"))
    REQUIRE(known_bug_seeds.contains(failure.at("seed").get<std::string>()));
  CHECK(first.at("warnings").empty());
  CHECK(first.at("faults").at("crash") > 0);
  CHECK(sweep_example(name, arguments + " --jobs 2").at("digest") == first.at("digest"));
  const auto single_runs =
      run_shell(TemporaryDirectory(), fmt::format("for seed in $(seq 10); do '{}' run {} --seed $seed || exit; done",
                                                  get_example_path(name), scenario));
  INFO(single_runs.err);
  CHECK(single_runs.status == 0);
}

std::string get_first_violation(const std::string& name, const std::string& arguments) {
  return sweep_example(name, arguments).at("failures").at(0).at("invariant");
}

}  // namespace

TEST_CASE("the quick start passes") {
  CHECK(run_shell(TemporaryDirectory(), "'" + get_example_path("quickstart") + "'").status == 0);
}

TEST_CASE("Canonical's Raft library fails only by its known bug, unless its adapter skips a sync") {
  if (!is_built("libraft")) return;
  // In this seed a leader takes a follower's last index for its match index. See docs/porting.md.
  require_passes_repeatably("libraft", "libraft", 1500, {"1203"});
  const auto report = sweep_example("libraft", "libraft --bug append-without-sync --runs 60 --keep-going");
  CHECK(std::ranges::any_of(report.at("failures"), [](const nlohmann::json& failure) {
    return failure.at("invariant") == "replicas agree" || failure.at("invariant") == "linearizable";
  }));
}

TEST_CASE("SQLite survives power loss exactly where its manual says so") {
  if (!is_built("sqlite")) return;
  require_passes_repeatably("sqlite", "sqlite", 500);
  require_passes_repeatably("sqlite", "sqlite --set kills=true --set errors=true --set commits=8", 500);
  const auto get_violations = [](const std::string& level, const std::string& mode) {
    const auto report = sweep_example(
        "sqlite",
        fmt::format("sqlite --runs 40 --keep-going --set commits=6 --set synchronous={} --set journal_mode={}", level,
                    mode));
    std::set<std::string> invariants;
    for (const auto& failure : report.at("failures")) invariants.insert(failure.at("invariant").get<std::string>());
    return invariants;
  };
  const std::set<std::string> only_durability{"an acknowledged commit survives"};
  CHECK(get_violations("off", "delete").contains("the database is intact"));
  CHECK(get_violations("full", "delete") == only_durability);
  CHECK(get_violations("normal", "wal") == only_durability);
  CHECK(get_violations("full", "wal").empty());
}

TEST_CASE("the ported service runs simulated") {
  require_passes_repeatably("tickets_simulated", "tickets", 1500);
  CHECK(get_first_violation("tickets_simulated", "tickets --bug skip-file-sync") == "no ticket is given twice");
  CHECK(get_first_violation("tickets_simulated", "tickets --bug skip-directory-sync") == "no ticket is given twice");
}

TEST_CASE("the ported service runs for real, and continues after a restart") {
  const auto result = run_shell(TemporaryDirectory(), fmt::format(R"(
      for boot in 1 2; do
        mkfifo port$boot
        '{0}' serve 0 >port$boot &
        read port <port$boot
        '{0}' take $port && '{0}' take $port
        kill $! && wait $!
      done)",
                                                                  get_example_path("tickets_real")));
  CHECK(result.out == "1\n2\n3\n4\n");
}

TEST_CASE("a user's program has the standard commands") {
  const TemporaryDirectory directory;
  const auto run = [&](const std::string& arguments) {
    return run_shell(directory, fmt::format("'{}' {}", get_example_path("tickets_simulated"), arguments));
  };
  const auto found = run("sweep tickets --bug skip-file-sync --no-shrink --json");
  const std::string file = found.json().at("failures").at(0).at("file");
  CHECK_THAT(run("replay " + file).out, contains("reproduced exactly"));
  CHECK(run("shrink " + file).status <= 1);
  CHECK(run("explore tickets --depth 0 --json").json().at("runs") >= 1);
}

}  // namespace faultline::test
