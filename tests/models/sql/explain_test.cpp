#include "models/sql/statements.hpp"

namespace faultline::test::sql_engine {
namespace {

struct ExpectedCounters {
  std::string statement;
  std::map<std::string, int> counters;  // "Sort" is 1 if the plan has that node.
};

void check_counters(sql::Database& database, const std::string& setup, const std::vector<ExpectedCounters>& cases) {
  std::string script = setup;
  for (const ExpectedCounters& expected : cases) script += "EXPLAIN (ANALYZE, DIST) " + expected.statement + ";";
  const std::vector<sql::Outcome> outcomes = database.run_script(script);
  for (const sql::Outcome& outcome : outcomes)
    if (outcome.error) FAIL(outcome.format_error());
  for (size_t index = 0; index < cases.size(); ++index) {
    const std::string plan = format_rows(outcomes[outcomes.size() - cases.size() + index].result, '\n');
    INFO(cases[index].statement << "\n" << plan);
    for (const auto& [name, count] : cases[index].counters)
      CHECK((name == "Sort" ? plan.contains("Sort Key") == (count == 1)
                            : plan.contains(fmt::format("\n{}: {}\n", name, count))));
  }
}

const std::string reads = "Storage Read Requests";
const std::string scanned = "Storage Rows Scanned";
const std::string writes = "Storage Write Requests";

}  // namespace

// The expected counts of the first four statements and of the joins are those in YugabyteDB's documentation.
TEST_CASE("EXPLAIN (ANALYZE, DIST) counts requests as YugabyteDB does") {
  sql::Database database;
  const std::string join = "SELECT * FROM kv a JOIN kv b ON ";
  check_counters(database,
                 "CREATE TABLE kv (k int PRIMARY KEY, plain int, indexed int, covered int, eighth int);"
                 "INSERT INTO kv SELECT g, g, g, g, g / 8 FROM generate_series(1, 10000) g;"
                 "CREATE INDEX ON kv (indexed); CREATE INDEX ON kv (covered) INCLUDE (k); CREATE INDEX ON kv (eighth);",
                 {{"SELECT * FROM kv WHERE k = 7", {{reads, 1}, {scanned, 1}, {"Tablets Contacted", 1}}},
                  {"SELECT * FROM kv WHERE plain = 7", {{reads, 1}, {scanned, 10'000}, {"Tablets Contacted", 3}}},
                  {"SELECT * FROM kv WHERE indexed = 7", {{reads, 2}, {scanned, 2}}},
                  {"SELECT k FROM kv WHERE covered = 7", {{reads, 1}, {scanned, 1}}},
                  {join + "b.indexed = a.plain WHERE a.eighth = 5", {{reads, 4}}},
                  {"SELECT * FROM kv", {{reads, 10}}},
                  {"SELECT count(*) FROM kv", {{reads, 1}, {scanned, 10'000}}},
                  {"INSERT INTO kv VALUES (0, 0, 0, 0, 0)", {{reads, 0}, {writes, 4}}},
                  {"UPDATE kv SET indexed = -1 WHERE k = 7", {{reads, 1}, {writes, 3}}}});
  check_counters(database, "SET yb_bnl_batch_size = 1;",
                 {{join + "b.k = a.indexed WHERE a.plain BETWEEN 11 AND 18", {{reads, 9}}}});
}

TEST_CASE("IN and EXISTS read their subquery's table once, unless an index can look up each row") {
  sql::Database database;
  const std::string from = "SELECT * FROM parent WHERE ";
  check_counters(database,
                 "CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (id int PRIMARY KEY, parent_id int);"
                 "INSERT INTO parent SELECT generate_series(1, 20);"
                 "INSERT INTO child SELECT g, g % 10 FROM generate_series(1, 300) g;",
                 {{from + "id IN (SELECT parent_id FROM child)", {{reads, 2}, {scanned, 320}}},
                  {from + "NOT EXISTS (SELECT FROM child WHERE parent_id = parent.id)", {{reads, 2}, {scanned, 320}}},
                  {from + "EXISTS (SELECT FROM child WHERE child.id = parent.id)", {{reads, 21}, {scanned, 40}}}});
}

TEST_CASE("a key that matches the query needs one tablet and no sort, and one row is written in one Raft round") {
  sql::Database database;
  const std::string query = " WHERE account = 7 ORDER BY posted";
  check_counters(
      database,
      "CREATE TABLE by_account (account int, posted int, id int, PRIMARY KEY (account HASH, posted DESC));"
      "CREATE TABLE by_id (account int, posted int, id int PRIMARY KEY);"
      "INSERT INTO by_account SELECT g % 20, g, g FROM generate_series(1, 2000) g;"
      "INSERT INTO by_id SELECT * FROM by_account;",
      {{"SELECT * FROM by_account" + query + " DESC LIMIT 20", {{scanned, 20}, {"Sort", 0}, {"Tablets Contacted", 1}}},
       {"SELECT * FROM by_account" + query + " LIMIT 20", {{scanned, 20}, {"Sort", 0}}},
       {"SELECT * FROM by_id" + query + " DESC LIMIT 20", {{scanned, 2000}, {"Sort", 1}, {"Tablets Contacted", 3}}},
       {"INSERT INTO by_id VALUES (0, 0, 0)", {{"Raft Rounds", 1}}},
       {"UPDATE by_id SET posted = posted + 1 WHERE id = 0", {{reads, 0}, {"Raft Rounds", 1}}}});
}

}  // namespace faultline::test::sql_engine
