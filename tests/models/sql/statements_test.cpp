#include "models/sql/statements.hpp"

#include <faultline/models/sql/parser/parser.hpp>

namespace faultline::test::sql_engine {

TEST_CASE("SQL queries return the same rows on every protocol") {
  check_on_all_protocols({
      {"CREATE TABLE a (k int, n int, v text, PRIMARY KEY (k ASC, n DESC)) SPLIT AT VALUES ((2), (3, 500))"},
      {"CREATE TABLE b (k bigint PRIMARY KEY, w text)"},
      {"INSERT INTO a SELECT g % 4, g, nullif('v' || g % 3, 'v0') FROM generate_series(1, 3000) g", "INSERT 0 3000"},
      {"INSERT INTO b VALUES (1, 'one'), (2, 'two'), (9, NULL)"},
      {"SELECT n FROM a WHERE k = 3 ORDER BY n LIMIT 2", "3;7"},
      {"SELECT n FROM a ORDER BY k DESC, n LIMIT 2 OFFSET 1500", "1;5"},
      {"SELECT n FROM a WHERE v IS NULL ORDER BY k, n DESC LIMIT 1 OFFSET 250", "2997"},
      {"SELECT count(*), count(v), sum(n), min(v) FROM a WHERE k IN (0, 3) AND n <= 12", "6,4,45,v1"},
      {"SELECT sum(10 / (n - 5)) FROM a", "22012"},
      {"SELECT w, count(n) FROM b LEFT JOIN a USING (k) GROUP BY w HAVING count(*) > 0 ORDER BY 1",
       "one,750;two,750;NULL,0"},
      {"SELECT k FROM b WHERE NOT EXISTS (SELECT FROM a WHERE a.k = b.k)", "9"},
      {"WITH c AS (SELECT DISTINCT k FROM a) SELECT k FROM c UNION SELECT k FROM b ORDER BY 1", "0;1;2;3;9"},
      {"SELECT k FROM b WHERE yb_hash_code(k) = 60841", "1"},
      {"SELECT v FROM a GROUP BY k", "42803"},
      {"UPDATE b SET w = w || '!' WHERE k = 1", "UPDATE 1"},
      {"UPDATE b SET w = 'x' WHERE k = 7", "UPDATE 0"},
      {"UPDATE b SET k = b.k + 1 FROM a WHERE a.k = b.k", "UPDATE 2"},
      {"DELETE FROM b WHERE k = 9", "DELETE 1"},
      {"SELECT * FROM b ORDER BY k FOR UPDATE", "2,one!;3,two"},
  });
}

TEST_CASE("sorted lists and hashed subqueries keep the semantics of NULL and of correlation") {
  sql::Database database;
  check_steps(
      database,
      {{"CREATE TABLE t (n int)"},
       {"INSERT INTO t VALUES (1), (3), (5), (NULL)"},
       {"SELECT n IN (9, 8, 7, 6, 5, 4, 2, 1), n IN (9, 8, 7, NULL, 5, 4, 2, 0) FROM t ORDER BY n",
        "t,NULL;f,NULL;t,t;NULL,NULL"},
       {"SELECT 3 IN (SELECT n FROM t), 4 IN (SELECT n FROM t), 3.0 IN (SELECT n FROM t WHERE n > 0)", "t,NULL,t"},
       {"SELECT NULL::int IN (SELECT n FROM t WHERE n > 9), 1 <> ANY (SELECT n FROM t WHERE n IS NULL)", "f,NULL"},
       {"SELECT n < ANY (SELECT n FROM t), n >= ALL (SELECT n FROM t WHERE n > 0) FROM t ORDER BY n",
        "t,f;t,f;NULL,t;NULL,NULL"},
       {"SELECT n FROM t a WHERE n IN (SELECT n FROM t b WHERE b.n >= 2 * a.n - 3) ORDER BY n", "1;3"},
       {"SELECT n FROM t a WHERE NOT EXISTS (SELECT FROM t b WHERE b.n = a.n + 2) ORDER BY n", "5;NULL"},
       {"SELECT n FROM t a WHERE EXISTS (SELECT FROM t b WHERE a.n = b.n AND b.n + a.n > 6)", "5"},
       {"SELECT n FROM t a WHERE EXISTS (SELECT FROM t b WHERE b.n - a.n = a.n + 3)", "1"},
       {"SELECT n FROM t a WHERE EXISTS (SELECT FROM (SELECT a.n * 2 AS m) b WHERE m = a.n + 3)", "3"}});
}

TEST_CASE("SQL constraints hold on every protocol") {
  check_on_all_protocols({
      {"CREATE TABLE p (id serial PRIMARY KEY, code text UNIQUE, amount int NOT NULL DEFAULT 1 CHECK (amount > 0))"},
      {"CREATE TABLE c (p int REFERENCES p ON DELETE CASCADE ON UPDATE SET NULL, code text REFERENCES p (code))"},
      {"INSERT INTO p (code) VALUES ('a'), ('b'), (NULL), (NULL) RETURNING id", "1;2;3;4"},
      {"INSERT INTO p (code) VALUES ('c'), ('a')", "23505"},
      {"UPDATE p SET amount = 0 WHERE id = 1", "23514"},
      {"UPDATE p SET amount = NULL WHERE id = 1", "23502"},
      {"INSERT INTO c VALUES (8, NULL)", "23503"},
      {"INSERT INTO c VALUES (2, 'a'), (3, NULL), (4, NULL)"},
      {"DELETE FROM p WHERE id = 1", "23503"},
      {"DELETE FROM p WHERE id = 3"},
      {"UPDATE p SET id = 40 WHERE id = 4"},
      {"SELECT p FROM c ORDER BY p", "2;NULL"},
      {"INSERT INTO p (code) VALUES ('a'), ('z') ON CONFLICT (code) DO UPDATE SET amount = p.amount + 5 RETURNING "
       "amount",
       "6;1"},
      {"INSERT INTO p (code) VALUES ('y'), ('y') ON CONFLICT (code) DO UPDATE SET amount = 2", "21000"},
      {"INSERT INTO p (code) VALUES ('y'), ('y'), ('a') ON CONFLICT DO NOTHING", "INSERT 0 1"},
      {"CREATE UNIQUE INDEX ON p (amount)", "23505"},
      {"ALTER TABLE c ADD PRIMARY KEY (p)", "23502"},
      {"ALTER TABLE p ADD CHECK (amount < 3)", "23514"},
      {"DROP TABLE p", "2BP01"},
      {"CREATE TABLE d (p int REFERENCES p DEFERRABLE INITIALLY DEFERRED)"},
      {"BEGIN"},
      {"INSERT INTO d VALUES (77)"},
      {"COMMIT", "23503"},
      {"SELECT count(*) FROM d", "0"},
  });
}

TEST_CASE("a SQL transaction block is atomic, also with DDL and many rows") {
  check_on_all_protocols({
      {"CREATE TABLE t (id int PRIMARY KEY)"},
      {"INSERT INTO t VALUES (0)"},
      {"BEGIN"},
      {"INSERT INTO t SELECT generate_series(1, 9000)"},
      {"INSERT INTO t VALUES (-1)"},
      {"CREATE TABLE u (id int)"},
      {"SELECT count(*) FROM t", "9002"},
      {"INSERT INTO t VALUES (5)", "23505"},
      {"SELECT 1", "25P02"},
      {"COMMIT", "ROLLBACK"},
      {"SELECT * FROM t", "0"},
      {"SELECT * FROM u", "42P01"},
      {"BEGIN READ ONLY"},
      {"DELETE FROM t", "25006"},
      {"ROLLBACK"},
  });
}

TEST_CASE("the statements of a dump load, with their constraints and sequences") {
  sql::Database database;
  check_steps(database,
              {{"SELECT pg_catalog.set_config('search_path', '', false)"},
               {"CREATE SCHEMA s"},
               {"CREATE TABLE s.t (id integer NOT NULL, note text)"},
               {"ALTER TABLE s.t OWNER TO postgres"},
               {"CREATE SEQUENCE s.t_id_seq AS integer START WITH 1 NO MINVALUE CACHE 1"},
               {"ALTER TABLE ONLY s.t ALTER COLUMN id SET DEFAULT nextval('s.t_id_seq'::regclass)"},
               {"COPY s.t (id, note) FROM stdin;\n1\tit's\\t;\n2\t\\N\n\\.\n", "COPY 2"},
               {"COPY s.t FROM stdin CSV HEADER;\r\nid,note\r\n3,\"\"\r\n4,\r\n5,\"a,\"\"b\"\r\n\\.\r\n", "COPY 3"},
               {"COPY s.t FROM stdin CSV;\n6,a,b\n\\.\n", "22P04"},
               {"SELECT pg_catalog.setval('s.t_id_seq', 5, true)"},
               {"ALTER TABLE ONLY s.t ADD CONSTRAINT t_pkey PRIMARY KEY (id)"},
               {"INSERT INTO s.t DEFAULT VALUES RETURNING id", "6"},
               {"SELECT note FROM s.t WHERE id < 6 ORDER BY id", "it's\t;;NULL;;NULL;a,\"b"}});
}

TEST_CASE("a database holds more relations than the store has tables") {
  std::vector<Step> steps;
  steps.reserve(133);
  for (int table = 0; table < 130; ++table)
    steps.push_back(
        {fmt::format("CREATE TABLE t{} (id serial PRIMARY KEY) SPLIT INTO {} TABLETS", table, table < 120 ? 1 : 2)});
  steps.push_back({"INSERT INTO t128 SELECT generate_series(1, 20)"});
  steps.push_back({"INSERT INTO t129 DEFAULT VALUES"});
  steps.push_back({"SELECT count(*) FROM t128 LEFT JOIN t129 USING (id) WHERE t129.id IS NULL", "19"});
  sql::Database database;
  check_steps(database, steps);
}

TEST_CASE("an unsupported statement is refused with its line") {
  sql::Database database;
  const std::vector<sql::Outcome> outcomes = database.run_script(
      "CREATE TABLE t (a int);\n/* ; */ CREATE FUNCTION f() RETURNS int AS $$ SELECT 1; $$ LANGUAGE sql;\n"
      "CREATE TABLE u (\n  a jsonb);\nSAVEPOINT s;\nSET timezone = 'Asia/Tokyo';\nSELECT * FROM t FOR UPDATE NOWAIT");
  std::vector<int> lines;
  for (const sql::Outcome& outcome : outcomes)
    if (outcome.error && outcome.error->sqlstate == "0A000") lines.push_back(outcome.line);
  CHECK(lines == std::vector{2, 4, 5, 6, 7});
}

TEST_CASE("the token pass lifts key orders and splits, and leaves names alone") {
  using enum placement::KeyOrder;
  const sql::LiftedStatement lifted =
      sql::lift_clauses("CREATE TABLE split (PRIMARY KEY ((a, hash) HASH, \"desc\" DESC, hash)) SPLIT INTO 7 TABLETS");
  REQUIRE(lifted.keys.size() == 1);
  CHECK(
      (lifted.keys[0].orders == std::vector<std::optional<placement::KeyOrder>>{hash, hash, descending, std::nullopt}));
  CHECK(lifted.tablet_count.value_or(0) == 7);
}

TEST_CASE("deep nesting is refused, and what the limit allows fits a fiber's stack") {
  if (!is_optimized_build) SKIP_TEST("the limit is for the stack frames of an optimized build");
  const auto repeat_text = [](std::string_view text, int count) {
    std::string repeated;
    while (count-- > 0) repeated += text;
    return repeated;
  };
  std::vector<Step> steps{{"SELECT 1"},
                          {"SELECT " + repeat_text("a+", 90) + "a FROM (SELECT 1 a) s", "91"},
                          {"SELECT " + repeat_text("abs(", 90) + "1" + repeat_text(")", 90), "1"},
                          {"SELECT " + repeat_text("(SELECT ", 30) + "1" + repeat_text(")", 30), "1"},
                          {"SELECT 1 WHERE " + repeat_text("1 = 2 OR ", 500) + "true", "1"}};
  for (const char* chain :
       {"1+", "NOT ", "1, 2 UNION SELECT ", "NOT 1 BETWEEN 1 AND ", "CASE WHEN true THEN ", "ARRAY["})
    steps.push_back({"SELECT " + repeat_text(chain, 5000) + "1", "54001"});
  steps.push_back({"SELECT " + repeat_text("(", 5000) + "1" + repeat_text(")", 5000), "54001"});
  sql::Database database;
  check_steps(database, steps);
}

}  // namespace faultline::test::sql_engine
