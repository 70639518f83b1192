// What conformance_test.cpp cannot compare with Linux: crashes, and the view of the host's files.

#include <filesystem>
#include <fstream>
#include <set>
#include <sys/stat.h>

#include "support/processes.hpp"

namespace faultline::test {
namespace {

using FileOutcomes = std::set<std::string>;

// The outputs of the guest `durability` after `fault`, over several seeds.
FileOutcomes collect_file_outcomes(const std::string& method, FaultKind fault = FaultKind::crash) {
  FileOutcomes outcomes;
  const auto setup = [&](World& world) {
    const NodeId node = world.add_process(
        "db", {.command = {get_guest_path("durability"), method}, .node = {.disk = {.atomic_sectors = true}}});
    world.faults().at(1s, {fault, node, 1s});
    world.run_for(3s);
  };
  for (uint64_t seed = 1; seed <= 12; ++seed) outcomes.insert(run_guests(setup, seed).output);
  return outcomes;
}

std::string run_script_in(const std::string& working_directory, const std::string& script) {
  const GuestRun run = run_guests([&](World& world) {
    world.add_process_client("app", {.command = {"sh", "-c", script}, .working_directory = working_directory});
  });
  CAPTURE(run.result.detail);
  CHECK(run.result.verdict == Verdict::ok);
  return run.output;
}

TEST_CASE("a power loss can undo a program's write that no call made durable") {
  const std::string method = GENERATE("write", "sync_file_range", "mmap", "rename");
  CAPTURE(method);
  CHECK(collect_file_outcomes(method) == FileOutcomes{"old\n", "new\n"});
}

TEST_CASE("a power loss keeps a program's synced write, and empties /tmp") {
  const std::string method =
      GENERATE("fdatasync", "O_DSYNC", "syncfs", "mmap-and-msync", "mmap-and-fsync", "rename-and-sync-directory");
  CAPTURE(method);
  CHECK(collect_file_outcomes(method) == FileOutcomes{"new\n"});
}

TEST_CASE("a kill keeps a program's unsynced writes, its stores to mapped files, and /tmp") {
  CHECK(collect_file_outcomes(GENERATE("write", "mmap"), FaultKind::kill) == FileOutcomes{"new with /tmp\n"});
}

TEST_CASE("a wipe returns the disk to the result of the setup") {
  const GuestRun run = run_guests([](World& world) {
    const NodeId node = world.add_process(
        "db", {.command = {"sh", "-c", "cd /data; echo *; mv a b; sync; sleep 9"}, .setup = {"touch", "/data/a"}});
    world.faults().at(1s, {FaultKind::wipe, node, 1s});
    world.run_for(3s);
  });
  CHECK(run.output == "a\na\n");
}

TEST_CASE("a program reads the host's files and cannot change them") {
  const TemporaryDirectory directory;
  std::ofstream(directory.path("file")) << "original\n";
  REQUIRE(mkfifo(directory.path("fifo").c_str(), 0600) == 0);
  const std::string script = R"(
      exec 2>/dev/null
      ln -s "$PWD/file" /data/link
      for change in 'echo x > file' 'echo x >> /data/link' 'echo x > new' 'rm -f file' 'mv file new' 'mkdir new' \
          'chmod 0 file' 'touch file' 'truncate -s 0 file' 'ln file /data/hard' 'ln -s file new' 'cat fifo'; do
        if sh -c "$change"; then echo "succeeded: $change"; fi
      done
      cat /data/link; echo *)";
  CHECK(run_script_in(directory.root(), script) == "original\nfifo file\n");
  CHECK(read_text_file(directory.path("file")) == "original\n");
  CHECK(std::ranges::distance(std::filesystem::directory_iterator(directory.root())) == 2);
}

TEST_CASE("the status of a file in the working directory does not depend on its location or age") {
  const TemporaryDirectory first;
  const TemporaryDirectory second;
  std::ofstream(first.path("file")) << "text";
  std::ofstream(second.path("file")) << "text";
  std::filesystem::last_write_time(second.path("file"), std::filesystem::file_time_type::clock::now() - 1000h);
  const std::string script = "stat -c '%d %i %U %X %Y %Z %h %b' . file";
  CHECK(run_script_in(first.root(), script) == run_script_in(second.root(), script));
}

TEST_CASE("a run in a Git checkout does not depend on the path of that checkout") {
  const TemporaryDirectory directory;
  directory.write("outside", "outside\n");
  const auto run_in_checkout = [&](const std::string& name) {
    for (const char* child : {"/.git", "/example", "/common"})
      std::filesystem::create_directories(directory.path(name + child));
    directory.write(name + "/common/file", "inside\n");
    return run_guests([&](World& world) {
      world.add_process_client("app", {.command = {"sh", "-c", "pwd; cat ../common/file ../../outside"},
                                       .working_directory = directory.path(name + "/example")});
    });
  };
  const GuestRun run = run_in_checkout("short");
  CHECK(run.output == "/git-checkout/example\ninside\noutside\n");
  CHECK(run_in_checkout("a-longer-name").result.digest == run.result.digest);
}

TEST_CASE("a program sees its own node in /etc and /proc") {
  CHECK(run_script_in("/", "cat /etc/hostname /proc/self/comm; id -un; grep -c ^processor /proc/cpuinfo") ==
        "app\ncat\nfaultline\n1\n");
}

}  // namespace
}  // namespace faultline::test
