// The examples that run Debian's programs. See docs/real-programs.md.

#include <set>

#include <faultline/base/format.hpp>

#include "support/program.hpp"

namespace faultline::test {
namespace {

constexpr const char* postgres_program = "/usr/lib/postgresql/15/bin/postgres";

std::string get_postgres_xa_path() { return get_source_path("experiments/examples/postgres_xa/scenario.toml"); }

// Whether every system file that the saved failure at `path` read is installed.
bool are_programs_installed(const std::string& path) {
  const auto failure = nlohmann::json::parse(read_text_file(path));
  return std::ranges::all_of(failure.at("inputs").at("fingerprints").items(), [](const auto& entry) {
    return !entry.key().starts_with("/usr/") || std::filesystem::exists(entry.key());
  });
}

}  // namespace

TEST_CASE("the saved failures of Debian's programs violate the same invariant when replayed") {
  if (!is_optimized_build) SKIP_TEST("it needs an optimised build");
  const std::set<std::filesystem::path> paths(
      std::filesystem::directory_iterator(get_source_path("tests/data/program_failures")), {});
  REQUIRE_FALSE(paths.empty());
  for (const std::string path : paths) {
    if (!are_programs_installed(path)) {
      report_skipped(path + " needs a package that is not installed");
      continue;
    }
    const ProgramResult result = run_faultline(fmt::format("replay '{}' --json", path));
    INFO(path << "\n" << result.err);
    const auto replay = result.json();
    const bool has_other_package = std::ranges::any_of(
        replay.at("changed_files"), [](const auto& file) { return std::string(file).starts_with("/usr/"); });
    // The digest also depends on the listings of the host's directories, which no fingerprint covers.
    const bool has_same_violation = replay.at("replay") == "reproduced" || replay.at("replay") == "other-path";
    if (has_other_package && !has_same_violation)
      report_skipped(path + " was saved with another version of a package");
    else
      CHECK(has_same_violation);
  }
}

TEST_CASE("the real-programs experiment finds, shrinks and replays a failure, and sweeps its control") {
  if (!is_optimized_build || !std::filesystem::exists("/usr/bin/redis-server"))
    SKIP_TEST("it needs an optimised build and redis-server");
  const TemporaryDirectory directory;
  const ProgramResult result = run_faultline(
      directory, fmt::format("experiment real-programs --json --set cases=redis-everysec-loss --set control_limit=1ms "
                             "--set save=failures --set 'examples={}'",
                             get_source_path("experiments/examples")));
  INFO(result.out << result.err);
  REQUIRE(result.status == 0);
  const auto row = result.json().at("rows").at(0);
  CHECK(row.at("violation") == "history");
  CHECK(row.at("shrunk_faults") <= row.at("found_faults"));
  CHECK(row.at("shrunk_faults") <= 4);
  CHECK(row.at("replay") == "exact");
  CHECK(row.at("control") == "ok");
  CHECK(run_faultline(directory, "replay --json failures/redis-everysec-loss.json").json().at("replay") ==
        "reproduced");
}

TEST_CASE("PostgreSQL blocks for as long as the 2pc model does when its coordinator crashes") {
  if (!is_optimized_build || !std::filesystem::exists(postgres_program))
    SKIP_TEST("it needs an optimised build and postgresql-15");
  const auto run_schedule = [](const std::string& scenario) {
    const std::string schedule = get_source_path("experiments/examples/postgres_xa/crash-60s.csv");
    const ProgramResult result = run_faultline(fmt::format("run '{}' --faults '{}' --json", scenario, schedule));
    INFO(result.out << result.err);
    REQUIRE(result.status == 0);
    return result.json();
  };
  const auto real = run_schedule(get_postgres_xa_path());
  const double real_seconds = real.at("metrics").at("max_blocked_seconds");
  const double model_seconds = run_schedule("2pc").at("metrics").at("max_blocked_seconds");
  CHECK(real_seconds >= 60);
  CHECK(std::abs(real_seconds - model_seconds) < 1);
  REQUIRE(real.at("findings").size() == 1);
  const std::string finding = real.at("findings").at(0);
  for (const char* name : {"transfer-0", "account 0", "local-transfer"}) CHECK(finding.contains(name));
}

TEST_CASE("two-phase commit on PostgreSQL is atomic under random faults") {
  if (!is_optimized_build || !std::filesystem::exists(postgres_program))
    SKIP_TEST("it needs an optimised build and postgresql-15");
  const ProgramResult result = run_faultline(fmt::format("sweep '{}' --runs 16 --json", get_postgres_xa_path()));
  INFO(result.out << result.err);
  REQUIRE(result.status == 0);
  CHECK(result.json().at("faults").at("crash") > 0);
  CHECK(result.json().at("metrics").at("acknowledged") > 0);
}

}  // namespace faultline::test
