#include "sim/cli/small_program.hpp"

namespace faultline::test {

TEST_CASE("no command passes runs that tested nothing", "[contract-33]") {
  for (const std::string defect : {"unchecked", "vacuous"}) {
    const std::string settings = " counter --json --set defect=" + defect;
    for (const std::string command : {"run", "sweep --runs 5", "explore --depth 0"}) {
      const ProgramResult result = run_program(command + settings);
      CHECK(result.status == 3);
      CHECK(result.json().at(command == "run" ? "invariant" : "reason") == "nothing-tested");
    }
    const TemporaryDirectory directory;
    auto failure = nlohmann::json::parse(read_text_file(directory.path(save_failure(directory))));
    failure["parameters"]["defect"] = defect;
    failure["bug"] = "";
    directory.write("edited.json", failure.dump());
    CHECK(run_program(directory, "replay edited.json").status == 3);
  }
}

TEST_CASE("replay saves a neighboring run that fails") {
  const TemporaryDirectory directory;
  const ProgramResult swept = run_program(directory, "sweep counter --bug no-sync --runs 1000 --jobs 1 --json");
  auto failure = nlohmann::json::parse(read_text_file(directory.path(swept.json().at("failures").at(0).at("file"))));
  // As after a change of timing, each fault now comes too late to do harm.
  for (auto& choice : failure.at("choices"))
    if (choice.value("to", "") == "client1") choice["nth"] = 10;
  directory.write("moved.json", failure.dump());
  const ProgramResult replayed = run_program(directory, "replay moved.json --json");
  CHECK(replayed.status == 1);
  REQUIRE(replayed.json().at("replay") == "neighbor-fails");
  const std::string neighbor_file = replayed.json().at("neighbor_file");
  CHECK(run_program(directory, "replay --json " + neighbor_file).json().at("replay") == "reproduced");
}

TEST_CASE("a sweep in which only some runs are vacuous passes, and counts them", "[contract-33]") {
  const ProgramResult result = run_program("sweep counter --runs 300 --jobs 1 --set defect=rarely-vacuous --json");
  CHECK(result.status == 0);
  CHECK(result.json().at("vacuous") > 0);
  CHECK(result.json().at("vacuous") < 30);
}

TEST_CASE("a sweep in which most runs are vacuous has no verdict", "[contract-33]") {
  const ProgramResult result = run_program("sweep counter --runs 300 --jobs 1 --set defect=mostly-vacuous --json");
  CHECK(result.status == 3);
  CHECK(result.json().at("vacuous") < 300);
}

TEST_CASE("a schedule passes only if its faults met the workload", "[contract-33]") {
  const auto [line, status] = GENERATE(table<std::string, int>({
      {"at:stored#3,crash,self,1s", 0},  // The scenario does not declare this point.
      {"at:misspelled,crash,self,1s", 3},
      {"1ms,isolate,server1,1s", 0},
      {"1h,crash,server1,1s", 3},
      {"at:stored#3,crash,self,10s\n5s,isolate,server1,1ns", 3},
  }));
  const TemporaryDirectory directory;
  directory.write("faults.csv", "when,fault,target,for\n" + line + "\n");
  CHECK(run_program(directory, "run counter --faults faults.csv").status == status);
}

TEST_CASE("every report names each waived obligation with its count", "[contract-33]") {
  const TemporaryDirectory directory;
  const nlohmann::json expected{{"row-check", 14}};
  const std::string sweep = "sweep counter --runs 7 --set defect=waiver";
  CHECK_THAT(run_program(directory, sweep + " --out out --junit junit.xml").out, contains("row-check 14"));
  CHECK_THAT(read_text_file(directory.path("junit.xml")), contains("row-check 14"));
  CHECK_THAT(read_text_file(directory.path("out/report.html")), contains("<td>row-check</td><td>14 "));
  CHECK(run_program(directory, sweep + " --json").json().at("waivers") == expected);
  CHECK(run_program(directory, "merge out --json").json().at("waivers") == expected);
  CHECK(run_program("run counter --set defect=waiver --json").json().at("waivers").at("row-check") == 2);
}

TEST_CASE("a time limit ends a run that spins or is blocked, and the sweep has no verdict", "[contract-34]") {
  const std::string defect = GENERATE("spin", "block");
  const auto start = std::chrono::steady_clock::now();
  const ProgramResult result = run_program("sweep counter --for 1s --jobs 1 --json --set defect=" + defect);
  CHECK(std::chrono::steady_clock::now() - start < 5s);
  CHECK(result.status == 3);
  const auto unknown = result.json().at("unknowns").at(0);
  CHECK(unknown.at("invariant") == "time-limit");
  const auto run = run_program("run counter --json --seed " + unknown.at("seed").get<std::string>()).json();
  CHECK(run.at("configuration").at(0) == "rare=39");
}

TEST_CASE("a sweep result of release 0.4 opens whole") {
  const TemporaryDirectory directory;
  const std::string path = get_source_path("tests/fuzz/seeds/stored_files/version-1.sweep");
  const auto stored = nlohmann::json::parse(read_text_file(path));
  auto single_shard = stored;
  single_shard["shard"] = "1/1";
  directory.write("old.sweep", single_shard.dump());
  const auto merged = run_program(directory, "merge old.sweep --json").json();
  for (const char* key : {"runs", "failed", "unknown", "events", "messages", "probes", "faults", "warnings"})
    CHECK(merged.at(key) == stored.at("totals").at(key));
  CHECK(merged.at("failures").size() == stored.at("totals").at("bad_seeds").size());
}

}  // namespace faultline::test
