#include "support/processes.hpp"

namespace faultline::test {

TEST_CASE("an error in the tables of a program names its line") {
  const auto [text, line] = GENERATE(table<std::string, int>({
      {"[[node]]\nname = \"db\"", 4},
      {"[[node]]\nname = \"db\"\ncommand = \"sleep 1\"", 6},
      {"[[node]]\nname = \"db\"\ncommand = []", 6},
      {"[[node]]\nname = \"d b\"\ncommand = [\"sleep\"]", 5},
      {"[[client]]\nname = \"APP\"\ncommand = [\"true\"]", 5},
      {"enviroment = { A = 1 }", 4},
      {"[[check]]\nname = \"c\"\ncommand = [\"true\"]\nsetup = [\"true\"]", 7},
      {"[[point]]\nname = \"p\"\nnode = \"db\"\noutput = \"x\"", 6},
      {"[[point]]\nname = \"p\"\nnode = \"app\"", 4},
      {"[history]\nworkload = \"register\"", 5},
      {"[parameters]\nunused = 1", 5},
  }));
  const TemporaryDirectory directory;
  directory.write("s.toml", "[[client]]\nname = \"app\"\ncommand = [\"true\"]\n" + text);
  const ProgramResult result = run_faultline(directory, "run s.toml");
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains(fmt::format("s.toml:{}: ", line)));
}

TEST_CASE("a scenario file runs its setup, node, point, client and check with its parameters") {
  const TemporaryDirectory directory;
  directory.write("client.sh", "sleep 3; echo \"$1\" >/data/value; echo \"calls $COUNT\" >>$FAULTLINE_METRICS");
  directory.write("s.toml", R"(
[[node]]
name = "db"
role = "server"
setup = ["sh", "-c", "echo ready >/data/greeting"]
command = ["sh", "-c", "cat /data/greeting; exec sleep 1000"]

[[client]]
name = "app"
command = ["sh", "client.sh", "{{value}}"]
environment = { COUNT = 2 }

[[check]]
name = "value-is-good"
command = ["grep", "-q", "good", "/data/value"]

[[point]]
name = "started"
node = "server"
output = "ready"

[parameters]
value = "good"
)");
  directory.write("kill.csv", "when,fault,target,for\nat:started,kill,self,1s\n");
  const ProgramResult passed = run_faultline(directory, "run s.toml --faults kill.csv --json");
  INFO(passed.out << passed.err);
  REQUIRE(passed.status == 0);
  CHECK(passed.json().at("metrics").at("calls") == 2);
  CHECK(passed.json().at("faults").at("kill") == 1);

  const auto failed = run_faultline(directory, "run s.toml --faults none --set value=bad --json").json();
  CHECK(failed.at("invariant") == "value-is-good");
  const std::string replay = "replay --json " + failed.at("file").get<std::string>();
  CHECK(run_faultline(directory, replay).json().at("replay") == "reproduced");
  const auto inputs =
      nlohmann::json::parse(read_text_file(directory.path(failed.at("file")))).at("inputs").at("fingerprints");
  CHECK(inputs.contains("client.sh"));
  CHECK_THAT(inputs.dump(), contains("/grep\"") && contains("libc.so"));
}

}  // namespace faultline::test
