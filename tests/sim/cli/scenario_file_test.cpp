#include <faultline/cli/commands/scenario_commands.hpp>
#include <faultline/scenario_file/scenario_file.hpp>

#include "sim/cli/small_program.hpp"

namespace faultline::test {
namespace {

// The counter scenario. The loader reads the file `script`, and each run reports the file `library`.
Scenario load_counter(scenario_file::ScenarioFile& file) {
  const scenario_file::Table table = *file.get_root().find_table("counter");
  file.read_input_file(table.get_string("script"));
  table.find_integer("count", 1, 10);
  Scenario scenario = make_counter_scenario();
  scenario.has_own_debugger = true;
  scenario.prepare = [library = file.get_directory() + "/library.so",
                      is_broken = table.find_bool("broken").value_or(false)](Parameters& parameters) -> Setup {
    return [=, setup = prepare_counter(parameters)](World& world) {
      setup(world);
      world.add_input_file(library);
      world.set_break_handler([] { fmt::print(stderr, "break handler\n"); });
      world.check_at_end([&world, is_broken] { world.always(!is_broken, "is-not-broken"); });
    };
  };
  return scenario;
}

int run_main_with_loader(int argc, const char* const* argv) {
  cli::Catalog catalog;
  catalog.load_file = [](ScenarioSource source) {
    return scenario_file::load_scenario(std::move(source), {{"counter", load_counter}, {"other", load_counter}});
  };
  return cli::dispatch(argc, argv, cli::make_scenario_commands(catalog));
}

// A Git checkout with the scenario file tests/count.toml.
struct Checkout : TemporaryDirectory {
  explicit Checkout(const std::string& further_text = "") {
    write(".git/HEAD", "");
    write("tests/script.sh", "true");
    write("tests/library.so", "1");
    write_scenario(further_text);
  }
  void write_scenario(const std::string& further_text) const {
    write("tests/count.toml", "[counter]\nscript = \"script.sh\"\n" + further_text);
  }
  ProgramResult run(const std::string& command_line) const {
    return run_program(*this, command_line, run_main_with_loader);
  }
  std::string save_failure() const {
    return run("sweep tests/count.toml --jobs 1 --no-shrink --json").json().at("failures").at(0).at("file");
  }
};

}  // namespace

TEST_CASE("an error in a scenario file names its file, line and key") {
  const auto [text, line, word] = GENERATE(table<std::string, int, std::string>({
      {"brokn = true", 3, "'broken'"},
      {"broken = \"yes\"", 3, "'broken'"},
      {"\ncount = 11", 4, "'count'"},
      {"count = ", 3, ""},
      {"[fault]", 3, "'faults'"},
      {"[other]", 3, "'other'"},
      {"[[faults]]", 3, "'faults'"},
      {"[faults]\nuntil = 30", 4, "'until'"},
      {"[faults]\nuntil = \"soon\"", 4, "'until'"},
      {"[faults]\n\nkinds = [\"crash\", \"partiton\"]", 5, "'partition'"},
      {"[faults]\nkinds = [1]", 4, "'kinds'"},
      {"[faults]\ntargets = [\"server2\"]", 4, "'server1'"},
      {"[faults]\nshortest_outage = \"1h\"", 3, "shortest_outage"},
      {"[faults]\nmost_outage = 1", 4, "'most_outages'"},
      {"[parameters]\ndefekt = \"none\"", 4, "'defect'"},
      {"[parameters]\natomic_sectors = 7", 4, "atomic_sectors"},
      {"[parameters]\ndefect = [1]", 4, "'defect'"},
  }));
  const ProgramResult result = Checkout(text).run("run tests/count.toml");
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains(fmt::format("tests/count.toml:{}: ", line)) && contains(word));
}

TEST_CASE("a scenario file without a required key, an input file or a loader is refused") {
  const Checkout checkout;
  checkout.write("a.toml", "\n[counter]\nscirpt = \"script.sh\"\n");
  CHECK_THAT(checkout.run("run a.toml").err, contains("a.toml:2: ") && contains("'script'"));
  checkout.write("b.toml", "[counter]\nscript = \"absent.sh\"\n");
  checkout.write("empty.toml", "");
  for (const std::string name : {"b", "empty", "absent"}) CHECK(checkout.run("run " + name + ".toml").status == 2);
  CHECK(run_program(checkout, "run tests/count.toml").status == 2);
}

TEST_CASE("a scenario file may have a byte order mark, CRLF line ends and UTF-16") {
  const Checkout checkout;
  const std::string text = "[counter]\r\nscript = \"script.sh\"\r\n";
  std::string utf16 = "\xff\xfe";
  for (const char byte : text) (utf16 += byte) += '\0';
  for (const std::string& bytes : {"\xef\xbb\xbf" + text, utf16}) {
    checkout.write("tests/windows.toml", bytes);
    CHECK(checkout.run("run tests/windows.toml --json").json().at("digest") ==
          checkout.run("run tests/count.toml --json").json().at("digest"));
  }
}

TEST_CASE("a scenario file sets parameters that --set overrides, and the bounds of random faults") {
  const Checkout checkout(
      "[parameters]\ndefect = \"vacuous\"\n[faults]\nkinds = [\"kill\", \"loss\"]\nremove = [\"loss\"]\n");
  CHECK(checkout.run("run tests/count.toml").status == 3);
  const auto sweep = checkout.run("sweep tests/count.toml --jobs 1 --set defect=none --json").json();
  CHECK(sweep.at("verdict") == "ok");
  CHECK(sweep.at("faults").size() == 1);
  CHECK(sweep.at("faults").at("kill") > 0);
  const auto description = checkout.run("describe tests/count.toml --json").json();
  CHECK(description.at("name") == "count");
  CHECK(description.at("random_faults") == nlohmann::json::array({"kill"}));
  CHECK(description.at("parameters").at(0).at("default") == "vacuous");
  CHECK(checkout.run("explore tests/count.toml --depth 1 --set defect=none").status == 0);
  checkout.write_scenario("[faults]\nkinds = []\n");
  CHECK(checkout.run("sweep tests/count.toml --jobs 1 --json").json().at("faults").empty());
}

TEST_CASE("a failure replays from its saved text, and lists the files that have changed") {
  const Checkout checkout("broken = true\n");
  const std::string file = checkout.save_failure();
  const auto replay = [&](const std::string& options) {
    return checkout.run("replay --json " + options + file).json();
  };
  CHECK(replay("").at("changed_files").empty());
  CHECK_THAT(checkout.run("replay --break-at 3 " + file).err, contains("break handler"));

  checkout.write_scenario("");
  checkout.write("tests/script.sh", "false");
  checkout.write("tests/library.so", "2");
  const auto saved = replay("");
  CHECK(saved.at("replay") == "reproduced");
  CHECK(saved.at("changed_files").size() == 3);
  CHECK(replay("--scenario tests/count.toml ").at("verdict") == "ok");
  const ProgramResult shrunk = checkout.run("shrink --json " + file);
  CHECK_THAT(shrunk.err, contains("script.sh"));
  CHECK(checkout.run("replay " + shrunk.json().at("file").get<std::string>()).status == 1);
}

TEST_CASE("a checked-in failure uses the files of its own checkout, from any working directory") {
  const Checkout original("broken = true\n");
  const Checkout clone("broken = true\n");
  const std::string file = clone.write("regressions/one.json", read_text_file(original.path(original.save_failure())));
  original.write("tests/script.sh", "false");
  const TemporaryDirectory elsewhere;
  const auto replay = [&] { return run_program(elsewhere, "replay --json " + file, run_main_with_loader); };
  CHECK(replay().json().at("replay") == "reproduced");
  CHECK(replay().json().at("changed_files").empty());
  // Without that checkout's files, the original directory is used.
  std::filesystem::remove_all(clone.path("tests"));
  CHECK(replay().json().at("changed_files").size() == 1);
  std::filesystem::remove_all(original.path("tests"));
  CHECK(replay().status == 2);
}

TEST_CASE("shards of a scenario file merge and resume only if they read the same files") {
  const std::string changed_file = GENERATE("", "count.toml", "script.sh", "library.so");
  const Checkout first;
  const Checkout second;
  const std::string sweep = "sweep tests/count.toml --runs 20 --jobs 1 --json --out out ";
  const auto whole = first.run("sweep tests/count.toml --runs 20 --jobs 1 --json").json();
  REQUIRE(first.run(sweep + "--shard 1/2").status == 0);
  if (!changed_file.empty())
    for (const Checkout* checkout : {&first, &second})
      checkout->write("tests/" + changed_file, read_text_file(checkout->path("tests/" + changed_file)) + "\n");
  REQUIRE(second.run(sweep + "--shard 2/2").status == 0);
  const ProgramResult merged = first.run("merge --json out " + second.path("out"));
  const int expected_status = changed_file.empty() ? 0 : 2;
  CHECK(merged.status == expected_status);
  CHECK(first.run(sweep + "--shard 1/2 --resume").status == expected_status);
  if (changed_file.empty()) CHECK(merged.json().at("digest") == whole.at("digest"));
}

}  // namespace faultline::test
