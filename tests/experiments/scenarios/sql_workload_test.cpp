#include <faultline/experiments/scenarios/sql/scenario.hpp>

#include "support/scenarios.hpp"

namespace faultline::test {
namespace {

Scenario load_sql_file(const std::string& path) {
  return scenario_file::load_scenario(ScenarioSource::read(path), {scenarios::make_sql_loader()});
}

Scenario load_sql_example(const std::string& path) {
  return load_sql_file(get_source_path("experiments/examples/sql/" + path));
}

// Runs `script` without faults on the table t. `invariant` is checked at the end, under the name `expected`.
RunResult run_pgbench_script(const std::string& script, const std::string& invariant, int transaction_count = 1,
                             const std::string& sql_keys = "") {
  const TemporaryDirectory directory;
  directory.write("schema.sql", "CREATE TABLE t (id bigint PRIMARY KEY, note text, CHECK (id <> 13));");
  directory.write("script.sql", script);
  const std::string path = directory.write(
      "test.toml",
      fmt::format("[sql]\nsetup = ['schema.sql']\nclients = 1\n{}\n[[transaction]]\nscript = 'script.sql'\n"
                  "[[invariant]]\nname = 'expected'\nquery = \"{}\"\nfinal_only = true\n",
                  sql_keys, invariant));
  return ConfiguredScenario(load_sql_file(path),
                            {.parameters = {{"transactions", std::to_string(transaction_count)}, {"duration", "1s"}},
                             .schedule = FaultSchedule()})
      .run({.instruments = {.explain = true}});
}

void check_script_passes(const std::string& script, const std::string& invariant, int transaction_count = 1,
                         const std::string& sql_keys = "") {
  const RunResult result = run_pgbench_script(script, invariant, transaction_count, sql_keys);
  CAPTURE(script, result.detail, result.findings);
  CHECK(result.verdict == Verdict::ok);
  CHECK(result.invariant_checks["expected"] == 1);
}

// Returns the invariant that the first failing seed violates, or an empty string.
std::string find_first_violation(const ConfiguredScenario& configured, int run_count) {
  for (int seed = 1; seed <= run_count; ++seed)
    if (const RunResult result = configured.run({.seed = static_cast<uint64_t>(seed)}); result.verdict != Verdict::ok)
      return result.invariant;
  return "";
}

}  // namespace

TEST_CASE("each SQL example fails, and its fix passes") {
  for (const auto& [example, invariant] : std::map<std::string, std::string>{{"write-skew", "no-customer-overdrawn"},
                                                                             {"retry", "posted-once"},
                                                                             {"head-office", "no-hot-tablet"},
                                                                             {"monotonic-index", "no-hot-tablet"}}) {
    CAPTURE(example);
    CHECK(find_first_violation(ConfiguredScenario(load_sql_example(example + "/failing.toml"), {}), 100) == invariant);
    CHECK(find_first_violation(ConfiguredScenario(load_sql_example(example + "/fixed.toml"), {}), scale_run_count(15))
              .empty());
  }
}

TEST_CASE("an SQL workload runs deterministically on every protocol") {
  const Scenario scenario = load_sql_example("retry/fixed.toml");
  for (const char* protocol : {"status-tablet", "percolator", "spanner", "cockroach"}) {
    CAPTURE(protocol);
    const ConfiguredScenario configured(scenario, {.parameters = {{"protocol", protocol}, {"transactions", "60"}}});
    const RunResult first = configured.run({.seed = 1});
    CHECK(first.metrics["acknowledged"] > 30);
    CHECK(first.invariant_checks["posted-once"] > 1);
    CHECK(find_first_violation(configured, scale_run_count(8)).empty());
    CHECK(configured.run({.seed = 1, .instruments = {.explain = true}}).digest == first.digest);
  }
}

// The expected values are those of pgbench 15.
TEST_CASE("script expressions have pgbench's operators and functions") {
  for (const auto& [expression, expected] : std::initializer_list<std::pair<const char*, const char*>>{
           {"1 + 2 * 3 - -7 / 2", "10"},
           {"7 % 4 << 1 | 1", "7"},
           {"~1 # 3", "-3"},
           {"int(2.5) + int(sqrt(16))", "6"},
           {"100000 * 100000", "10000000000"},
           {"greatest(1, 2.5, 2)", "2.5"},
           {"abs(-3) + mod(54, 32)", "25"},
           {"CASE WHEN 1 > 2 THEN 1 WHEN NOT false THEN 2 END", "2"},
           {"1 = 1.0 AND NULL IS NULL", "true"},
           {"true OR 1 / 0", "true"},
           {"hash(10, 5432)", "-5817877081768721676"},
           {"hash_fnv1a(10, 5432)", "-7793829335365542153"},
           {"1 + \\\n 1", "2"}})
    check_script_passes(fmt::format("\\set x {}\nINSERT INTO t VALUES (1, ':x');", expression),
                        fmt::format("SELECT note = '{}' FROM t", expected));
}

TEST_CASE("random functions have their distributions") {
  const std::string insert = "\nINSERT INTO t VALUES (100 + :transaction_number, :x);";
  for (const auto& [call, bounds] : std::map<std::string, std::string>{{"random(1, 100)", "46 AND 55"},
                                                                       {"random_gaussian(1, 100, 4)", "48 AND 53"},
                                                                       {"random_exponential(1, 100, 10)", "9 AND 12"},
                                                                       {"random_zipfian(1, 100, 2)", "2 AND 5"}})
    check_script_passes(
        fmt::format("\\set x {}{}", call, insert),
        fmt::format("SELECT avg(note::int) BETWEEN {} AND min(note::int) >= 1 AND max(note::int) <= 100 FROM t",
                    bounds),
        300);
}

TEST_CASE("scripts branch on query results and keep their variables") {
  check_script_passes(
      "\xef\xbb\xbf-- a comment; with :nothing\r\n\\set n :n + 1\r\nSELECT count(*) AS rows, 'it''s;' AS text FROM t "
      "\\gset old_\r\n"
      "\\if :old_rows = 0\r\nINSERT INTO t VALUES (:n, :old_text);\r\n\\elif :old_rows = 1\r\n\\sleep 5 ms\r\n"
      "INSERT INTO t VALUES (:n::int, $$:$$ || /* ; */ 'client :client_id');\r\n\\else\r\nINSERT INTO t VALUES "
      "(0-:n)\r\n\\endif\r\n",
      "SELECT count(*) = 3 AND sum(id) = 20 AND min(note) = ':client 0' AND max(note) = 'it''s;' FROM t", 3,
      "variables = { n = 20 }");
}

TEST_CASE("a script may be UTF-16, and a carriage return ends a comment or a command") {
  const std::string script = "INSERT INTO t VALUES (1); -- first\r\\set id 1 + \\\r\n1\rINSERT INTO t VALUES (:id);\n";
  std::string utf16 = "\xfe\xff";
  for (const char byte : script) (utf16 += '\0') += byte;
  for (const std::string& text : {script, utf16}) check_script_passes(text, "SELECT sum(id) = 3 FROM t");
}

TEST_CASE("a constraint violation fails one transaction, and any other error fails the run") {
  const RunResult violated =
      run_pgbench_script("INSERT INTO t VALUES (11 + :transaction_number);", "SELECT count(*) = 2 FROM t", 3);
  CHECK(violated.verdict == Verdict::ok);
  CHECK(violated.metrics["acknowledged"] == 2);
  CHECK(violated.metrics["unacknowledged"] == 1);
  for (const char* script :
       {"SELECT 1 / :client_id;", "SELECT id FROM t \\gset", "BEGIN; SELECT 1;", "\\set x random(2, 1)\nSELECT 1;"}) {
    CAPTURE(script);
    CHECK(run_pgbench_script(script, "SELECT true").invariant == "script-succeeds");
  }
  CHECK_FALSE(run_pgbench_script("INSERT INTO t VALUES (13);", "SELECT true").vacuous_reason.empty());
}

TEST_CASE("an invariant holds only if it returns one true value") {
  for (const char* query :
       {"SELECT false", "SELECT sum(id) = 0 FROM t", "SELECT true FROM t", "SELECT 1 / count(*) = 1 FROM t",
        "SELECT true FROM generate_series(1, 2)", "INSERT INTO t VALUES (1) RETURNING true"}) {
    CAPTURE(query);
    CHECK(run_pgbench_script("SELECT 1;", query).invariant == "expected");
  }
}

TEST_CASE("a failure lists the statements with their values") {
  const RunResult result =
      run_pgbench_script("INSERT INTO t VALUES (:transaction_number);", "SELECT count(*) = 1 FROM t", 2);
  REQUIRE(result.invariant == "expected");
  CHECK_THAT(result.findings.at(0), contains("VALUES (1)") && contains("VALUES (2)"));
}

TEST_CASE("a mistake in a script or an invariant is refused with its line before any run") {
  for (const char* line :
       {"SELECT missing FROM t;", "SELECT :undefined;", "SELEC 1;", "\\set x 1 +", "\\set x rand(1, 2)", "\\shell ls",
        "\\endif", "\\if true", "SELECT 'open", "CREATE TABLE u (a int);", "DELETE FROM t \\gset", "\\sleep 1 h"}) {
    CAPTURE(line);
    CHECK_THROWS_WITH(run_pgbench_script(fmt::format("SELECT 1;\n\n{}\n", line), "SELECT true"),
                      contains("script.sql:3: "));
  }
  CHECK_THROWS_WITH(run_pgbench_script("\\set x " + std::string(100'000, '('), "SELECT true"),
                    contains("script.sql:1: "));
  for (const char* query : {"SELECT 1", "SELECT true, true", "DELETE FROM t", "SELECT true FROM missing"})
    CHECK_THROWS_WITH(run_pgbench_script("SELECT 1;", query), contains("test.toml:9: "));
  CHECK_THROWS_WITH(run_pgbench_script("SELECT 1;", "SELECT true", 1, "retry = ['conflict']"),
                    contains("test.toml:4: "));
}

}  // namespace faultline::test
