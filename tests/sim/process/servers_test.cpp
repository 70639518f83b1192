#include "support/processes.hpp"

namespace faultline::test {
namespace {

ProgramResult sweep_file(const TemporaryDirectory& directory, const std::string& path, const std::string& options) {
  return run_faultline(directory, fmt::format("sweep '{}' --json {}", get_source_path(path), options));
}

// Sweeps until a seed fails, and checks that the shrunk file has one fault and replays exactly.
void check_shrunk_failure(const std::string& path, const std::string& options, const std::string& invariant) {
  const TemporaryDirectory directory;
  const ProgramResult sweep = sweep_file(directory, path, options);
  REQUIRE(sweep.status == 1);
  const std::string file = sweep.json()["failures"][0]["file"];
  const auto saved = nlohmann::json::parse(read_text_file(directory.path(file)));
  CHECK(saved["unlisted_choices"] == "benign");
  const ProgramResult replay = run_faultline(directory, "replay --json " + file);
  CHECK(replay.status == 1);
  CHECK(replay.json()["invariant"] == invariant);
  CHECK(replay.json()["digest"] == saved["digest"]);
}

TEST_CASE("packaged servers pass under the default faults, with one digest for any number of jobs") {
  const std::string name = GENERATE("python", "rocksdb", "memcached", "nginx", "nats");
  const TemporaryDirectory directory;
  const std::string path = "tests/data/programs/" + name + ".toml";
  const std::string options = fmt::format("--runs {} {}", is_optimized_build ? 4 : 2,
                                          name == "rocksdb" ? "--set program=" + get_guest_path("rocksdb_server") : "");
  const ProgramResult serial = sweep_file(directory, path, options + " --jobs 1");
  CAPTURE(name, serial.out, serial.err);
  REQUIRE(serial.status == 0);
  CHECK(sweep_file(directory, path, options + " --jobs 2").json()["digest"] == serial.json()["digest"]);
}

TEST_CASE("replay stops in gdb with the symbols of the guest") {
  const TemporaryDirectory directory;
  directory.write("crash.toml",
                  fmt::format("run_for = '1s'\n[[node]]\nname = 'server'\ncommand = ['{}', 'lost-update']",
                              get_guest_path("behaviors")));
  REQUIRE(run_faultline(directory, "run crash.toml --faults none").status == 1);
  directory.write("commands", "break deposit\ncontinue\nbacktrace\ndelete\ncontinue\n");
  const ProgramResult result = run_faultline(directory, "replay faultline-out/crash-*.json --break-at 4 <commands");
  CAPTURE(result.err);
  CHECK_THAT(result.out, contains("behaviors.cpp:") && contains("start_thread"));
  CHECK(result.status == 1);
}

TEST_CASE("a missing fsync is found, shrunk and replayed") {
  if (!is_optimized_build) SKIP_TEST("shrinking is too slow in this build");
  check_shrunk_failure("tests/data/programs/python.toml", "--set fsync=false", "values-are-unique");
}

TEST_CASE("the tutorial's scenario loses an acknowledged write, until Redis syncs each one") {
  const std::string path = "experiments/examples/counter/counter.toml";
  CHECK_THAT(read_text_file(get_source_path("docs/programs.md")), contains(read_text_file(get_source_path(path))));
  if (!is_optimized_build) SKIP_TEST("shrinking is too slow in this build");
  check_shrunk_failure(path, "--set file_system=ext4", "app");
  CHECK(sweep_file(TemporaryDirectory(), path, "--set file_system=ext4 --set fsync=always --runs 10").status == 0);
}

}  // namespace
}  // namespace faultline::test
