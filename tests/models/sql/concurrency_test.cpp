#include "models/sql/statements.hpp"

namespace faultline::test::sql_engine {
namespace {

using Execute = std::function<sql::Result(const std::string&)>;

// Runs `transaction` 10 times on each of 4 gateways, whatever errors it meets, and then returns the rows of `query`.
std::string run_clients(const sql::Database& database, uint64_t seed, bool has_faults,
                        const std::function<void(const Execute&, int client, int round)>& transaction,
                        const std::string& query) {
  constexpr int client_count = 4;
  int finished_count = 0;
  std::string rows;
  const auto run_client = [&](store::Server& gateway, int client) {
    sql::Session session(gateway, database);
    const Execute execute = [&](const std::string& text) { return session.execute(*database.prepare(text)); };
    const auto try_running = [&](const std::function<void()>& body) {
      try {
        body();
        return true;
      } catch (const sql::SqlError& error) {
        if (!error.sqlstate.starts_with("23") && error.sqlstate != "40001" && error.sqlstate != "08007") throw;
        session.roll_back();
        return false;
      }
    };
    for (int round = 0; round < 10; ++round) {
      gateway.node.sleep(1s - gateway.node.now() % 1s + gateway.node.random_duration("start", 0ms, 4ms));
      try_running([&] { transaction(execute, client, round); });
    }
    if (++finished_count < client_count) return;
    while (!try_running([&] { rows = format_rows(execute(query)); })) gateway.node.sleep(1s);
  };
  const RunResult result = simulate(
      [&](World& world) {
        auto& cluster = world.make<store::Cluster>(world, database.make_cluster_plan());
        for (int client = 0; client < client_count; ++client)
          cluster.add_gateway(fmt::format("c{}", client),
                              [&, client](store::Server& gateway) { run_client(gateway, client); });
        if (has_faults) world.faults().random({.until = 10s});
      },
      {.seed = seed});
  INFO("seed " << seed << ": " << result.invariant << ": " << result.detail);
  CHECK(result.verdict == Verdict::ok);
  return rows;
}

}  // namespace

TEST_CASE("concurrent SQL transactions lose no update, orphan no row and duplicate no key") {
  const auto transaction = [](const Execute& execute, int client, int round) {
    execute("BEGIN");
    if (client == 0) execute(fmt::format("DELETE FROM parent WHERE id = {}", round));
    if (client == 1) execute(fmt::format("INSERT INTO child VALUES ({})", round));
    if (client >= 2) {
      execute(fmt::format("INSERT INTO tag VALUES ({}, {}) ON CONFLICT DO NOTHING", round * 4 + client, round / 2));
      execute(fmt::format("UPDATE account SET balance = balance - 3 WHERE id = {}", client));
      execute(fmt::format("UPDATE account SET balance = balance + 3, moves = moves + 1 WHERE id + 0 = {}", 5 - client));
    }
    execute("COMMIT");
    execute("UPDATE account SET balance = balance + id * 2 - 5, moves = moves + 1 WHERE moves >= 0");
  };
  for (const std::string& protocol : protocol_names) {
    for (const std::string isolation : {"read-committed", "snapshot", "serializable"}) {
      if (protocol == "percolator" && isolation == "serializable") continue;
      INFO(protocol << " " << isolation);
      sql::Database database(make_options({{"protocol", protocol}, {"isolation", isolation}, {"tablets", "2"}}));
      database.load(
          "CREATE TABLE account (id int PRIMARY KEY, balance int, moves int); CREATE INDEX ON account (moves ASC);"
          "CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (id int REFERENCES parent);"
          "CREATE TABLE tag (id int PRIMARY KEY, name int UNIQUE);"
          "INSERT INTO account VALUES (2, 50, 0), (3, 50, 0); INSERT INTO parent SELECT generate_series(0, 9);",
          "setup");
      for (int seed = 1; seed <= scale_run_count(6); ++seed)
        CHECK(run_clients(
                  database, seed, seed % 2 == 0, transaction,
                  "SELECT count(*), sum(balance), sum(moves) > 0, (SELECT count(*) = count(DISTINCT name) FROM tag),"
                  " (SELECT count(*) FROM child WHERE id NOT IN (SELECT id FROM parent))"
                  " FROM account WHERE moves >= 0") == "2,100,t,t,0");
    }
  }
}

TEST_CASE("write skew occurs at snapshot isolation, and neither when serializable nor with row locks") {
  const auto has_write_skew = [](const std::string& isolation, const std::string& lock_clause) {
    sql::Database database(make_options({{"isolation", isolation}}));
    database.load(
        "CREATE TABLE duty (shift int, doctor int, is_on bool, PRIMARY KEY (shift, doctor));"
        "INSERT INTO duty SELECT g / 4, g % 4, true FROM generate_series(0, 39) g;",
        "setup");
    const auto transaction = [&](const Execute& execute, int client, int round) {
      execute("BEGIN");
      if (execute(fmt::format("SELECT FROM duty WHERE shift = {} AND is_on {}", round, lock_clause)).rows.size() > 1)
        execute(fmt::format("UPDATE duty SET is_on = false WHERE shift = {} AND doctor = {}", round, client));
      execute("COMMIT");
    };
    return run_clients(database, 1, false, transaction, "SELECT count(DISTINCT shift) FROM duty WHERE is_on") != "10";
  };
  CHECK(has_write_skew("snapshot", ""));
  CHECK_FALSE(has_write_skew("serializable", ""));
  CHECK_FALSE(has_write_skew("snapshot", "FOR UPDATE"));
  CHECK_FALSE(has_write_skew("read-committed", "FOR UPDATE"));
}

}  // namespace faultline::test::sql_engine
