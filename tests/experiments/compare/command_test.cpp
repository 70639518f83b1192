#include <faultline/base/csv.hpp>

#include "support/program.hpp"

namespace faultline::test {
namespace {

ProgramResult run_compare(const TemporaryDirectory& directory, const std::string& rows, const std::string& arguments) {
  directory.write("faults.csv", "when,fault,target,for\n" + rows + "\n");
  return run_faultline(directory, "compare --faults faults.csv " + arguments);
}

}  // namespace

TEST_CASE("compare shows that a replicated decision outlasts a coordinator's outage, and its price") {
  const TemporaryDirectory directory;
  const std::string example = get_source_path("experiments/examples/incident/");
  const ProgramResult result =
      run_faultline(directory, "compare 2pc status-tablet --runs 1 --json --out results --faults '" + example +
                                   "outage.csv' --set 'round_trips=" + example + "regions.csv'");
  REQUIRE(result.status == 0);
  const auto two_phase = result.json().at(0);
  const auto replicated = result.json().at(1);
  CHECK(two_phase["scenario"] == "2pc");
  CHECK(two_phase["max_blocked_seconds"] >= 240);
  CHECK(two_phase["max_commit_gap_seconds"] >= 240);
  CHECK(two_phase["outage_commits_per_second"] < 0.1);
  CHECK(replicated["max_blocked_seconds"] < 20);
  CHECK(replicated["max_commit_gap_seconds"] < 10);
  CHECK(replicated["outage_commits_per_second"] > 18);
  CHECK(replicated["committed"] > 2 * two_phase["committed"].get<int>());
  CHECK(replicated["latency_p50_ms"] > 1.5 * two_phase["latency_p50_ms"].get<double>());

  CHECK(nlohmann::json::parse(read_text_file(directory.path("results/compare.json"))) == result.json());
  const CsvTable table = parse_csv(read_text_file(directory.path("results/compare.csv")), "compare.csv",
                                   {{"scenario"}, {"committed"}, {"latency_p99_ms"}});
  REQUIRE(table.rows.size() == 2);
  CHECK(std::stoi(table.rows[1].cells[1]) == replicated["committed"]);
  CHECK(std::stod(table.rows[1].cells[2]) == replicated["latency_p99_ms"]);

  // The command in the JSON repeats the first run exactly.
  const auto repeated = run_shell(directory, two_phase["run_command"].get<std::string>() + " --json").json();
  CHECK(repeated["metrics"]["acknowledged"] == two_phase["committed"]);
  for (const char* figure : {"latency_p50_ms", "latency_p99_ms", "latency_max_ms"})
    CHECK(repeated[figure] == two_phase[figure]);
}

TEST_CASE("the picture of a comparison renders without a browser, with the outage where it happened") {
  const TemporaryDirectory directory;
  if (run_shell(directory, "command -v rsvg-convert && command -v convert").status != 0)
    SKIP_TEST("it needs rsvg-convert and ImageMagick");
  directory.write("regions.csv", "from,to,round_trip_ms\n<a> & b,</svg>,20\n");
  REQUIRE(run_compare(directory, "30s,crash,coordinator,30s", "2pc --runs 1 --set round_trips=regions.csv").status ==
          0);
  // The left panel spans 91 s from x = 76 to x = 546. The outage is shaded red, and the rest is white.
  for (const char* render : {"rsvg-convert compare.svg -o picture.png", "convert msvg:compare.svg picture.png"}) {
    INFO(render);
    const ProgramResult pixels =
        run_shell(directory, std::string(render) +
                                 " && convert picture.png -format "
                                 "'%[fx:p{200,300}.g > 0.99] %[fx:p{260,300}.r > p{260,300}.g + 0.05] "
                                 "%[fx:p{420,300}.g > 0.99]' info:");
    CHECK(pixels.out == "1 1 1");
  }
}

TEST_CASE("compare leaves out runs that break an invariant, and fails") {
  const TemporaryDirectory directory;
  const ProgramResult heuristic = run_compare(directory, "at:coordinator-after-decision after 2s,crash,self,20s",
                                              "2pc 2pc:heuristic=abort --runs 2 --json");
  CHECK(heuristic.status == 1);
  CHECK(heuristic.json()[0]["passed_runs"] == 2);
  CHECK(heuristic.json()[1]["verdict"] == "violation");
  CHECK(heuristic.json()[1]["committed"] == 0);
  CHECK(heuristic.json()[1]["latency_p50_ms"].is_null());
  CHECK(run_shell(directory, heuristic.json()[1]["run_command"].get<std::string>()).status == 1);
}

TEST_CASE("compare takes scenario files of programs, and has no verdict for one that reports no commit") {
  if (!is_optimized_build) SKIP_TEST("it runs programs, which needs an optimized build");
  const TemporaryDirectory directory;
  const auto write_program = [&](const std::string& name, const std::string& script) {
    directory.write(name,
                    "[[node]]\nname = 'db'\nzone = 'z2'\ncommand = ['sleep', '1000']\n"
                    "[[client]]\nname = 'app'\nzone = 'z1'\ncommand = ['sh', '-c', '" +
                        script + "']\n");
  };
  write_program("reporting.toml",
                "for pause in 1 7 1; do sleep $pause; echo commit_latency_seconds 0.25 >> $FAULTLINE_METRICS; done");
  write_program("silent.toml", "sleep 1");
  const ProgramResult result =
      run_faultline(directory, "compare reporting.toml 2pc --runs 2 --set round_trips=30 --json");
  REQUIRE(result.status == 0);
  const auto program = result.json().at(0);
  CHECK(program["committed"] == 6);
  CHECK(program["latency_p99_ms"] == 250);
  CHECK(std::abs(program["max_commit_gap_seconds"].get<double>() - 7) < 0.1);
  CHECK(program["max_blocked_seconds"].is_null());
  CHECK(program["unacknowledged"].is_null());
  CHECK(run_faultline(directory, "compare silent.toml --runs 1").status == 3);
}

TEST_CASE("compare has no verdict if a fault comes after the load") {
  const TemporaryDirectory directory;
  CHECK(run_compare(directory, "50s,crash,coordinator,5s", "2pc --runs 1 --set duration=10s").status == 3);
}

TEST_CASE("compare refuses bad input, and replaces no other file") {
  const TemporaryDirectory directory;
  for (const char* arguments :
       {"", "raft", "2cp", "2pc 2pc", "2pc --runs 0", "2pc --set nodes=3", "2pc:nodes=3 spanner", "missing.toml",
        "2pc --set round_trips=30,70", "2pc --set round_trips=missing.csv", "2pc --set leader_region=z1",
        "2pc --set round_trips=30 --set client_region=z3", "spanner --set round_trips=30 --set zones=3"}) {
    INFO(arguments);
    CHECK(run_faultline(directory, std::string("compare ") + arguments).status == 2);
  }
  directory.write("compare.csv", "when,fault,target,for\n1s,crash,p1,1s\n");
  REQUIRE(run_faultline(directory, "compare 2pc --runs 1 --faults compare.csv").status == 0);
  CHECK(read_text_file(directory.path("compare.csv")) == "when,fault,target,for\n1s,crash,p1,1s\n");
  CHECK(parse_csv(read_text_file(directory.path("compare.2.csv")), "compare.2.csv", {{"committed"}}).rows.size() == 1);
}

}  // namespace faultline::test
