#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "support/processes.hpp"

namespace faultline::test {
namespace {

constexpr std::string_view sleeping_scenario = R"(
[[node]]
name = "server"
command = ["sh", "-c", "sleep 1000000 & while sleep 1; do :; done"]
[[client]]
name = "app"
command = ["sleep", "200"]
)";

TEST_CASE("a guest does not reach a listener on the host's loopback interface") {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  REQUIRE(bind(listener, reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size) == 0);
  REQUIRE(listen(listener, 1) == 0);
  const std::string script = fmt::format("echo hello >/dev/tcp/127.0.0.1/{}", ntohs(address.sin_port));
  pollfd pending{listener, POLLIN};

  CHECK_THAT(run_guest({"bash", "-c", script}).output, contains("Connection refused"));
  CHECK(poll(&pending, 1, 0) == 0);
  REQUIRE(run_shell(TemporaryDirectory(), "bash -c '" + script + "'").status == 0);
  CHECK(poll(&pending, 1, 10'000) == 1);
  close(listener);
}

TEST_CASE("a guest reads the host's files but cannot change them") {
  const TemporaryDirectory directory;
  const std::string path = directory.write("file", "original\n");
  const GuestRun run = run_guests([&](World& world) {
    world.add_process_client(
        "app",
        {.command = {"sh", "-c", "exec 2>&-; echo x >file; echo x >new; rm -f file; chmod 0 file; mkdir sub; cat file"},
         .working_directory = directory.root()});
  });
  CHECK(run.output == "original\n");
  CHECK(std::distance(std::filesystem::directory_iterator(directory.root()), {}) == 1);

  for (const char* behavior : {"host-unlink", "host-truncate"}) {
    const RunResult result = run_guest({get_guest_path("behaviors"), behavior, path}).result;
    CHECK(result.verdict == Verdict::unknown);
    CHECK_THAT(result.detail, contains("seccomp"));
  }
  CHECK(read_text_file(path) == "original\n");
}

TEST_CASE("no host process outlives a simulator that is killed") {
  const TemporaryDirectory directory;
  directory.write("sleep.toml", sleeping_scenario);
  const ProgramResult result =
      run_shell(directory, "setsid '" FAULTLINE_PROGRAM R"(' sweep sleep.toml --runs 100000 --jobs 2 &
    simulator=$!
    count_running() { ps -o stat=,comm= -s $simulator | grep -v '^Z' | grep -c "$1"; }
    for attempt in $(seq 300); do [ $(count_running guest) -ge 6 ] && echo started && break; sleep 0.1; done
    kill -KILL $simulator
    for attempt in $(seq 300); do [ $(count_running .) = 0 ] && echo ended && break; sleep 0.1; done)");
  CHECK(result.out == "started\nended\n");
}

TEST_CASE("a kernel without Syscall User Dispatch gives exit status 3 and a remedy") {
  const TemporaryDirectory directory;
  directory.write("sleep.toml", sleeping_scenario);
  const ProgramResult result = run_shell(
      directory, fmt::format("'{}' '{}' run sleep.toml", get_guest_path("restrict_kernel"), FAULTLINE_PROGRAM));
  CHECK(result.status == 3);
  CHECK_THAT(result.out, contains("Syscall User Dispatch") && contains("Linux 5.11"));
}

}  // namespace
}  // namespace faultline::test
