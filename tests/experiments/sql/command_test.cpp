#include "support/program.hpp"

namespace faultline::test {

TEST_CASE("sql prints one JSON object for each statement, and stops at the first error with status 2") {
  const TemporaryDirectory directory;
  directory.write("rows.csv", "\xef\xbb\xbfid,name\r\n1,\"a\nb\"\r\n2,\r\n");
  directory.write("script.sql",
                  "CREATE TABLE t (id int PRIMARY KEY, name text);\n\\copy t FROM 'rows.csv' CSV HEADER\n"
                  "SELECT * FROM t ORDER BY id;\nINSERT INTO t VALUES (1);\nSELECT 1;");
  const ProgramResult result = run_faultline(directory, "sql script.sql --json --set protocol=spanner");
  CHECK(result.status == 2);
  const nlohmann::json outcomes = result.json();
  REQUIRE(outcomes.size() == 4);
  CHECK(outcomes[2] ==
        nlohmann::json::parse(
            R"({"command": "SELECT 2", "columns": ["id", "name"], "rows": [["1", "a\nb"], ["2", null]]})"));
  CHECK(outcomes[3]["sqlstate"] == "23505");
  CHECK(outcomes[3]["line"] == 4);
  CHECK(run_faultline(directory, "sql missing.sql").status == 2);
  CHECK(run_faultline(directory, "sql - < /dev/null").status == 0);
}

TEST_CASE("sql reads a script as editors save it") {
  const TemporaryDirectory directory;
  const auto run_script = [&](const std::string& script) {
    directory.write("script.sql", script);
    return run_faultline(directory, "sql script.sql --json");
  };
  const std::string script =
      "-- A comment\nCREATE TABLE t (id int, name text);\nCOPY t FROM stdin CSV;\n1,a\n\n2,b\n  \n\\. \n"
      "SELECT * FROM t ORDER BY id;\n";
  std::string carriage_returns = script;
  std::ranges::replace(carriage_returns, '\n', '\r');
  std::string utf16 = "\xff\xfe";
  for (const char byte : script) (utf16 += byte) += '\0';
  for (const std::string& text : {script, carriage_returns, utf16})
    CHECK(run_script(text).json().back()["rows"] == nlohmann::json::parse(R"([["1", "a"], ["2", "b"]])"));
  CHECK_THAT(run_script("CREATE TABLE t (id int, name text);\nCOPY t FROM stdin CSV;\n1;a\n").err,
             contains("DELIMITER E';'"));
  CHECK_THAT(run_script("SELECT\u00a0id FROM t").err, contains("U+00A0"));
}

TEST_CASE("sql loads Northwind") {
  const auto data = find_public_data("sql");
  if (!data) return;
  const TemporaryDirectory directory;
  directory.write("query.sql", "SELECT count(*), sum(quantity) FROM order_details JOIN orders USING (order_id)");
  const ProgramResult result = run_faultline(
      directory, fmt::format("sql '{0}/northwind_ddl.sql' '{0}/northwind_data.sql' query.sql --json", *data));
  REQUIRE(result.status == 0);
  CHECK(result.json().back()["rows"] == nlohmann::json::parse(R"([["2155", "51317"]])"));
}

}  // namespace faultline::test
