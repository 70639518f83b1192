// Unwritable output, signals, damaged files and runs that test nothing.

#include "support/program.hpp"

namespace faultline::test {
namespace {

constexpr const char* failing_scenario = "2pc --bug vote-before-prepare-is-durable";

std::string save_failure_file(const TemporaryDirectory& directory) {
  return run_faultline(directory, std::string("sweep --json ") + failing_scenario)
      .json()
      .at("failures")
      .at(0)
      .at("file");
}

ProgramResult run_and_interrupt(const TemporaryDirectory& directory, const std::string& arguments) {
  return run_shell(directory, "timeout --preserve-status -s INT 2 '" FAULTLINE_PROGRAM "' " + arguments + " --json");
}

ProgramResult run_with_schedule(const std::string& arguments, const std::string& rows) {
  const TemporaryDirectory directory;
  directory.write("f.csv", "when,fault,target,for\n" + rows + "\n");
  return run_faultline(directory, arguments + " --faults f.csv");
}

}  // namespace

TEST_CASE("output that cannot be written gives exit 2") {
  const TemporaryDirectory directory;
  for (const char* command : {"sweep 2pc --runs 5 --out k", "merge k --json", "run 2pc", "list", "--version"}) {
    INFO(command);
    CHECK(run_faultline(directory, command + std::string(" >/dev/full")).status == 2);
  }
  CHECK(run_faultline(directory, "run 2pc --bug none 2>/dev/full").status == 2);
  CHECK(run_faultline(directory, "sweep 2pc --runs 5 --junit /dev/full").status == 2);
}

TEST_CASE("a failure is shown even if its file cannot be saved") {
  const TemporaryDirectory directory;
  directory.write("taken", "");
  directory.write("f.csv", "when,fault,target,for\nat:before-decision,crash,self,60s\n");
  const ProgramResult result =
      run_faultline(directory, "run 2pc --faults f.csv --set max_blocked=1s --out taken/below");
  CHECK(result.status == 2);
  CHECK_THAT(result.out, contains("non-blocking"));
  CHECK_THAT(result.err, contains("Not a directory"));
}

TEST_CASE("a link is written through") {
  const TemporaryDirectory directory;
  std::filesystem::create_symlink(directory.write("real.xml", ""), directory.path("link.xml"));
  run_faultline(directory, "sweep 2pc --runs 5 --junit link.xml");
  CHECK_THAT(read_text_file(directory.path("real.xml")), contains("<testsuite"));
}

TEST_CASE("a failure file that lacks any one field is refused") {
  const TemporaryDirectory directory;
  const auto complete =
      nlohmann::json::parse(read_text_file(get_source_path("tests/fuzz/seeds/stored_files/version-1.json")));
  for (const auto& field : complete.items()) {
    INFO(field.key());
    auto damaged = complete;
    damaged.erase(field.key());
    directory.write("damaged.json", damaged.dump());
    CHECK(run_faultline(directory, "replay damaged.json").status == 2);
  }
}

TEST_CASE("a stale file's replay has no verdict") {
  const TemporaryDirectory directory;
  auto file = nlohmann::json::parse(read_text_file(get_source_path("tests/fuzz/seeds/stored_files/version-1.json")));
  file["choices"][0]["node"] = "renamed";
  directory.write("stale.json", file.dump());
  const ProgramResult result = run_faultline(directory, "replay stale.json --json");
  CHECK(result.status == 3);
  CHECK(result.json().at("verdict") == "unknown");
}

TEST_CASE("Ctrl-C ends explore and shrink with their results so far") {
  const TemporaryDirectory directory;
  const ProgramResult explored = run_and_interrupt(directory, "explore 2pc --depth 4");
  CHECK(explored.status == 3);
  CHECK(explored.json().at("complete") == false);
  const ProgramResult shrunk = run_and_interrupt(directory, "shrink --for 1h " + save_failure_file(directory));
  CHECK(shrunk.status == 1);
  CHECK(run_faultline(directory, "replay " + shrunk.json().at("file").get<std::string>()).status == 1);
}

TEST_CASE("Ctrl-C ends a bug hunt with its finished rows, and keeps an earlier table") {
  const TemporaryDirectory directory;
  directory.write("bug-hunt.csv", "earlier");
  const ProgramResult result =
      run_and_interrupt(directory,
                        "experiment bug-hunt --set strategies=random --set shrinks=0 --set seeds=25 "
                        "--set bugs=recovery-aborts-live-prepare,cleanup-after-unknown-commit");
  CHECK(result.status == 3);
  CHECK(result.json().at("rows").size() <= 1);
  CHECK(read_text_file(directory.path("bug-hunt.csv")) == "earlier");
  if (!is_optimized_build) SKIP_TEST("an unoptimized build finishes no row before the signal");
  CHECK(result.json().at("rows").at(0).at("found") == "25 of 25");
}

TEST_CASE("an event that the run does not have is refused before a debugger is looked for") {
  const TemporaryDirectory directory;
  const ProgramResult result =
      run_shell(directory, "PATH=. '" FAULTLINE_PROGRAM "' replay --break-at 1000000 " + save_failure_file(directory));
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains("the run has only"));
}

TEST_CASE("a command that tests nothing does not pass") {
  CHECK(run_faultline("explore 3pc --depth 1 --set transactions=1 --outages isolate").status == 3);
  CHECK(run_faultline("explore 2pc --outages ''").status == 2);
  CHECK(run_faultline("sweep 2pc --bug ''").status == 2);
  CHECK(run_faultline("sweep 2pc --out --json").status == 2);
  CHECK(run_with_schedule("run 2pc", "0s,crash,client,forever").status == 3);
  CHECK(run_with_schedule("run status-tablet", "0s,crash,all,forever").status == 3);
  CHECK_THAT(run_with_schedule("run 2pc", "1s,partition,all,5s").err, contains("nobody on the other side"));
  CHECK_THAT(run_with_schedule("run 2pc", "1s,partition,p1 | p1,5s").err, contains("nobody on the other side"));

  const TemporaryDirectory directory;
  directory.write("late-header.csv", "1s,crash,p1,1s\nwhen,fault,target,for\n2s,crash,p2,1s\n");
  CHECK_THAT(run_faultline(directory, "run 2pc --faults late-header.csv").err, contains("above the header"));
  directory.write("h.json",
                  R"({"process":0,"type":"invoke","f":"write","val":1} {"process":0,"type":"ok","f":"write"})");
  CHECK(run_faultline(directory, "check h.json --workload cas-register").status == 2);
}

TEST_CASE("a schedule may have a column of notes, but no other that could be meant for `by`") {
  const TemporaryDirectory directory;
  directory.write("notes.csv", "when,fault,target,for,Remarks\n1ms,slow,p1,1s,as last week\n");
  directory.write("factor.csv", "when,fault,target,for,factor\n1ms,slow,p1,1s,3\n");
  CHECK(run_faultline(directory, "run 2pc --faults notes.csv").status == 0);
  CHECK_THAT(run_faultline(directory, "run 2pc --faults factor.csv").err, contains("did you mean 'by'"));
}

TEST_CASE("a timed fault meets transfers in flight") {
  CHECK(run_with_schedule("sweep 2pc --runs 20 --no-shrink --set max_blocked=1s", "1.5s,crash,coordinator,5s").status ==
        1);
  CHECK_THAT(run_with_schedule("run buckets", "10min,crash,all,1s").out, contains("after every client has finished"));
}

TEST_CASE("the models stop and recover when their disks are full") {
  for (const char* scenario : {"2pc", "saga", "raft", "buckets", "status-tablet"}) {
    INFO(scenario);
    const std::string sweep = "sweep --no-shrink --runs " + std::to_string(scale_run_count(10)) + " " + scenario;
    CHECK(run_with_schedule(sweep, "5ms,disk-full,all,10s").status == 0);
  }
}

TEST_CASE("a permanently failed node waives only the obligations that need it") {
  CHECK(run_with_schedule("run buckets --bug resize-starts-nothing", "100ms,crash,c1,forever").status == 1);
  CHECK(run_with_schedule("run buckets --bug resize-starts-nothing", "100ms,crash,router2,forever").status == 1);
  CHECK(run_with_schedule("sweep raft --runs 20 --no-shrink --bug plan-dropped", "100ms,crash,c1,forever").status == 1);
}

TEST_CASE("a trace that cannot be made does not hide the verdict") {
  const ProgramResult result =
      run_faultline("run buckets --bug resize-starts-nothing --faults none --trace t.txt --only txn=none");
  CHECK(result.status == 2);
  CHECK_THAT(result.out, contains("balanced"));
  CHECK_THAT(result.err, contains("no event matches"));
}

TEST_CASE("merge reports a failure whose file was lost") {
  const TemporaryDirectory directory;
  run_faultline(directory, std::string("sweep --no-shrink --out kept ") + failing_scenario);
  const ProgramResult merged = run_shell(directory, "rm kept/*.json && '" FAULTLINE_PROGRAM "' merge kept --json");
  CHECK(merged.status == 1);
  CHECK(merged.json().at("failed") == 1);
  CHECK_THAT(merged.err, contains("missing a failure file"));
}

TEST_CASE("a sweep that was killed after it reserved its file name can be resumed") {
  const TemporaryDirectory directory;
  directory.write("kept/2pc-1-of-1.sweep", "");
  CHECK(run_faultline(directory, "sweep 2pc --runs 5 --out kept --resume").status == 0);
  CHECK(run_faultline(directory, "merge kept").status == 0);
}

}  // namespace faultline::test
