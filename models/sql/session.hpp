#pragma once

#include <faultline/models/sql/result.hpp>
#include <faultline/models/transactions/protocol.hpp>

namespace faultline::sql {

class Connection;
class Database;
// A parsed and planned statement. It is immutable, so all sessions and runs can share it. See Database::prepare.
struct PreparedStatement;
// Returns null if `statement` returns no rows.
const std::vector<ResultColumn>* get_result_columns(const PreparedStatement& statement);

// Values that nextval has reserved in the store and not yet returned. Sessions on one gateway may share it.
struct SequenceCache {
  struct Range {
    int64_t next_value = 0;
    int64_t count = 0;
  };
  std::map<uint32_t, Range> ranges;  // By sequence.
};

// What a session has sent to the store, in total.
struct SessionStats {
  store::RequestStats tablets;     // `tablets.requests` has an entry for each tablet that was contacted.
  int64_t statement_retries = 0;   // Transparent retries of a transaction's first statement.
  int64_t read_request_count = 0;  // As EXPLAIN counts Storage Read Requests.
};

// One client's connection, for one fiber. It throws SqlError; the SQLSTATE is 40001 after a conflict or a timeout that
// had no effect, and 08007 if the transaction may have committed. As in PostgreSQL, an error inside BEGIN makes all
// statements fail until ROLLBACK.
class Session {
 public:
  // `gateway` must belong to a cluster from `database.make_cluster_plan()`. The arguments must outlive the session.
  // Without `sequence_cache`, it has its own.
  Session(store::Server& gateway, const Database& database, SequenceCache* sequence_cache = nullptr);
  ~Session();

  // Blocks. `parameters` must have the types that `statement` was prepared with.
  Result execute(const PreparedStatement& statement, std::span<const Value> parameters = {});

  // True between BEGIN and the end of the block, even if it has failed.
  bool is_in_transaction_block() const;
  // Like ROLLBACK. It does not block or throw.
  void roll_back();

  // The caller may reset the counters between statements.
  SessionStats& get_stats();

 private:
  std::unique_ptr<Connection> connection_;
};

}  // namespace faultline::sql
