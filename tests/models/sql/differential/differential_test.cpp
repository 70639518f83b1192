// Sends generated scripts to the simulated database and to a real PostgreSQL 15, and compares the replies.
// FAULTLINE_SQL_STATEMENTS sets the number of statements, and FAULTLINE_SQL_SEED the first seed.
#include <iostream>

#include <fmt/ranges.h>

#include <faultline/models/sql/database.hpp>

#include "models/sql/differential/script_generator.hpp"
#include "support/postgres_server.hpp"
#include "support/test.hpp"

namespace faultline::test {
namespace {

// A reply in a form that both databases can fill in.
struct ComparableReply {
  bool operator==(const ComparableReply& other) const {
    return std::tie(sqlstate, command_tag, columns, rows) ==
           std::tie(other.sqlstate, other.command_tag, other.columns, other.rows);
  }
  std::string describe() const {
    if (!sqlstate.empty()) return fmt::format("ERROR {}: {}", sqlstate, message);
    return fmt::format("{} ({})\n    {}", command_tag, fmt::join(columns, ", "), fmt::join(rows, "\n    "));
  }

  std::string sqlstate;
  std::string message;
  std::string command_tag;
  std::vector<std::string> columns;  // Each name with its type.
  std::vector<std::string> rows;
};

class PostgresClient {
 public:
  explicit PostgresClient(const PostgresServer& server)
      : connection_(PQconnectdb(server.get_connection_string().c_str()), PQfinish) {
    REQUIRE(PQserverVersion(connection_.get()) / 10'000 == 15);
    PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
    const ResultPointer types = send("SELECT oid, typname FROM pg_type");
    for (int row = 0; row < PQntuples(types.get()); ++row)
      type_names_[std::stoul(PQgetvalue(types.get(), row, 0))] = PQgetvalue(types.get(), row, 1);
  }

  ComparableReply execute(const std::string& statement) {
    const ResultPointer owner = send(statement);
    PGresult* result = owner.get();
    if (const char* sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE))
      return {sqlstate, PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY)};
    ComparableReply reply{.command_tag = PQcmdStatus(result), .rows = std::vector<std::string>(PQntuples(result))};
    for (int column = 0; column < PQnfields(result); ++column) {
      reply.columns.push_back(fmt::format("{} {}", PQfname(result, column), type_names_.at(PQftype(result, column))));
      for (int row = 0; row < PQntuples(result); ++row)
        reply.rows[row] +=
            PQgetisnull(result, row, column) != 0 ? "NULL " : fmt::format("[{}] ", PQgetvalue(result, row, column));
    }
    return reply;
  }

 private:
  using ResultPointer = std::unique_ptr<PGresult, decltype(&PQclear)>;

  ResultPointer send(const std::string& statement) { return {PQexec(connection_.get(), statement.c_str()), PQclear}; }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
  std::map<uint64_t, std::string> type_names_;
};

ComparableReply make_comparable(const sql::Outcome& outcome) {
  if (outcome.error) return {outcome.error->sqlstate, outcome.error->what()};
  const sql::Result& result = outcome.result;
  ComparableReply reply{.command_tag = result.format_command_tag(),
                        .rows = std::vector<std::string>(result.rows.size())};
  for (size_t column = 0; result.columns && column < result.columns->size(); ++column) {
    const auto& [name, type] = (*result.columns)[column];
    reply.columns.push_back(fmt::format("{} {}", name, get_internal_name(type.id)));
    for (size_t row = 0; row < result.rows.size(); ++row) {
      const sql::Value& value = result.rows[row][column];
      reply.rows[row] += value.is_null() ? "NULL " : fmt::format("[{}] ", format_value(value, type));
    }
  }
  return reply;
}

bool is_data_error(const ComparableReply& reply) {
  return reply.sqlstate.starts_with("2") && !reply.sqlstate.starts_with("25");
}

// Each seed also varies the protocol and the sharding.
sql::DatabaseOptions make_differential_options(uint64_t seed) {
  const std::array protocols{"status-tablet", "percolator", "status-tablet", "spanner", "status-tablet", "cockroach"};
  Parameters parameters({{"protocol", protocols[seed % protocols.size()]}, {"tablets", std::to_string(1 + seed % 5)}});
  sql::DatabaseOptions options = sql::DatabaseOptions::read(parameters);
  if (seed % 4 == 0) options.cluster.options.page_row_count = 3;
  return options;
}

void compare_script(PostgresClient& postgres, uint64_t seed, std::map<std::string, int64_t>& counts) {
  constexpr size_t script_size = 500;
  std::vector<GeneratedStatement> statements = generate_script(seed, script_size);
  const sql::DatabaseOptions options = make_differential_options(seed);
  std::string script;
  for (GeneratedStatement& statement : statements) {
    if (statement.ysql.ends_with("SERIALIZABLE") &&
        options.cluster.protocol->max_isolation != store::Isolation::serializable)
      statement.ysql = "BEGIN";
    script += statement.ysql + ";\n";
  }
  const std::vector<sql::Outcome> outcomes = sql::Database(options).run_script(script);
  REQUIRE(outcomes.size() == statements.size());
  REQUIRE(postgres.execute("ROLLBACK; DROP TABLE IF EXISTS t0, t1, t2").sqlstate.empty());
  for (size_t index = 0; index < statements.size(); ++index) {
    const GeneratedStatement& statement = statements[index];
    ComparableReply expected = postgres.execute(statement.postgres);
    ComparableReply actual = make_comparable(outcomes[index]);
    if (!statement.is_ordered) {
      std::ranges::sort(expected.rows);
      std::ranges::sort(actual.rows);
    }
    ++counts["statements"];
    if (actual == expected) {
      ++counts[!expected.sqlstate.empty() ? "equal errors"
               : expected.rows.empty()    ? "equal, without rows"
                                          : "equal, with rows"];
    } else if (statement.is_ill_typed
                   ? !actual.sqlstate.empty() && !expected.sqlstate.empty()
                   : statement.has_unordered_errors && is_data_error(actual) && is_data_error(expected)) {
      ++counts["another of several errors"];
    } else if (statement.is_ill_typed && actual.sqlstate == sql::sqlstate::feature_not_supported) {
      ++counts["unsupported"];
    } else {
      const bool reads_tables = statement.ysql.contains(" FROM t") || !statement.ysql.starts_with("SELECT");
      std::string schema;
      for (size_t earlier = 0; reads_tables && earlier < index; ++earlier)
        if (statements[earlier].ysql.starts_with("CREATE")) schema += "\n  " + statements[earlier].ysql;
      FAIL_CHECK(fmt::format("seed {}, statement {}: {}\nexpected {}\nactual   {}{}", seed, index + 1, statement.ysql,
                             expected.describe(), actual.describe(), schema));
      if (reads_tables) return;  // The tables may differ from now on.
    }
  }
}

uint64_t read_environment_number(const char* name, uint64_t default_value) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : default_value;
}

}  // namespace

TEST_CASE("generated statements return the rows and SQLSTATEs of PostgreSQL") {
  if (!PostgresServer::is_installed()) SKIP_TEST("PostgreSQL 15 is not installed");
  const PostgresServer server;
  PostgresClient postgres(server);
  const uint64_t statement_count = read_environment_number("FAULTLINE_SQL_STATEMENTS", is_optimized_build ? 3000 : 500);
  const uint64_t first_seed = read_environment_number("FAULTLINE_SQL_SEED", 1);
  std::map<std::string, int64_t> counts;
  for (uint64_t script = 0; script * 500 < statement_count; ++script)
    compare_script(postgres, first_seed + script, counts);
  for (const auto& [name, count] : counts) std::cout << fmt::format("{:>8} {}\n", count, name);
  // The comparison would say little if most statements failed or were waived.
  CHECK(counts["equal, with rows"] > counts["statements"] / 3);
  CHECK(counts["another of several errors"] + counts["unsupported"] < counts["statements"] / 50);
}

}  // namespace faultline::test
