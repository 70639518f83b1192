#include <faultline/base/text.hpp>

#include "support/processes.hpp"

namespace faultline::test {
namespace {

// Runs `program` on Linux, with an empty directory as its argument, and in the simulator with `directory`.
void check_conformance(const std::string& program, const std::string& directory) {
  const TemporaryDirectory native_directory;
  const ProgramResult native =
      run_shell(native_directory, fmt::format("mkdir empty && '{}' \"$PWD/empty\"", get_guest_path(program)));
  REQUIRE(native.status == 0);
  REQUIRE(std::ranges::count(native.out, '\n') > 50);
  // The seeds differ in the order of threads, and in whether they start from the snapshot.
  for (uint64_t seed = 1; seed <= 4; ++seed) {
    const GuestRun simulated = run_guest({get_guest_path(program), directory}, seed);
    CAPTURE(seed, simulated.result.detail);
    CHECK(simulated.result.verdict == Verdict::ok);
    REQUIRE(split(simulated.output, "\n") == split(native.out, "\n"));
  }
}

TEST_CASE("processes, threads, signals, memory and timers behave as on Linux") {
  check_conformance("process_conformance", "/data");
}

TEST_CASE("sockets behave as on Linux") { check_conformance("socket_conformance", "/data"); }

TEST_CASE("pipes, event files and polling behave as on Linux") { check_conformance("polling_conformance", "/data"); }

TEST_CASE("files on the disk and in memory behave as on Linux") {
  check_conformance("file_conformance", GENERATE("/data", "/dev/shm"));
}

}  // namespace
}  // namespace faultline::test
