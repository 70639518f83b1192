#pragma once

#include <faultline/models/query/plans.hpp>
#include <faultline/models/query/schema.hpp>
#include <faultline/models/transactions/transaction.hpp>

namespace faultline::query {

// The counters of EXPLAIN (ANALYZE, DIST). A request is a round trip to the gateway, however many tablets it reaches.
struct Cost {
  int64_t count_tablet_requests() const;

  int64_t read_requests = 0;
  int64_t write_requests = 0;
  int64_t retries = 0;  // Of whole transactions, after SQLSTATE 40001.
  store::RequestStats usage;
};

// The transaction has ended. It had no effect, unless `failure` is `unknown`.
class StatementFailed : public std::runtime_error {
 public:
  explicit StatementFailed(store::Failure reason, std::vector<Record> rows = {})
      : std::runtime_error("a statement failed: " + to_text(reason)),
        failure(reason),
        duplicate_rows(std::move(rows)) {}
  store::Failure failure;
  std::vector<Record> duplicate_rows;  // From Session::build_index: two rows of one snapshot with equal unique values.
};

// One connection, for one fiber. Every call blocks. A statement outside `transact` is a transaction of its own.
// Failures throw StatementFailed, and mistakes in a statement an InputError.
//
//   session.transact([&] {
//     session.insert("voucher", {{number, branch}});
//     vouchers = session.select({.from = "voucher_by_branch", .where = {equals("branch", branch)}});
//   });
class Session {
 public:
  // `gateway`, `schema` and `cost` must outlive it. Sessions may share one Cost.
  Session(store::Server& gateway, const Schema& schema, Cost& cost) : server_(gateway), schema_(schema), cost_(cost) {}

  // Runs `body` and commits. After a conflict it backs off and runs `body` again. Inside another call, it joins that
  // one's transaction. Returns false if `body` rolled back.
  bool transact(const std::function<void()>& body, store::Isolation isolation = store::Isolation::snapshot);
  // It must be the last call in the `body` of `transact`.
  void roll_back();

  Rowset select(const Select& plan, const std::vector<Join>& joins = {});

  // A write changes the table's indexes in the same transaction. Outside `transact`, an insert or add of one row of a
  // table without indexes takes the store's fast path.
  void insert(std::string_view table, const std::vector<Record>& records);
  // `change` must not modify the primary key. If the row exists, `update` returns its new value and `erase` its old.
  std::optional<Record> update(std::string_view table, const Record& key, const std::function<void(Record&)>& change);
  std::optional<Record> erase(std::string_view table, const Record& key);
  // Adds to the first column after the key without reading it, in a table without indexes. A missing row counts as 0.
  void add(std::string_view table, const Record& key, int64_t amount);

  // CREATE INDEX CONCURRENTLY, outside any transaction. After a failure, call it again. If a unique index meets
  // duplicates, the failure is `duplicate_key` with `duplicate_rows`, and the index stays writable but unreadable.
  void build_index(std::string_view name, size_t chunk_row_count = 1024);
  bool can_read(std::string_view index);

  int max_retry_count = 20;

 private:
  // session.cpp
  store::Failure try_transaction(const std::function<void()>& body, store::Isolation isolation, bool& committed);
  store::Rows unwrap_rows(std::optional<store::Rows> rows);
  store::Rows read(PoolVector<store::Key> keys, store::Lock lock = store::Lock::none);
  void write(store::RowOperations operations);

  // reads.cpp
  Rowset select_one(const Select& plan);
  std::vector<Record> fetch(const Relation& relation, const Select& plan);
  std::vector<Record> fetch_via_index(const Relation& index, const Select& plan);
  Rowset join(const Rowset& outer, const Join& plan);

  // writes.cpp
  void write_one(store::RowOperation operation);
  std::optional<Record> lock_row(const Relation& table, const Record& key);
  std::vector<const Relation*> get_writable_indexes(const Relation& table);

  // backfill.cpp
  bool has_reached_state(const Relation& index, IndexState state, store::Lock lock);
  void advance_index_state(const Relation& index, IndexState state);
  void backfill_at_snapshots(const Relation& index, size_t chunk_row_count);
  bool backfill_from(const Relation& index, store::Key& cursor, size_t chunk_row_count);
  void backfill_transactionally(const Relation& index, store::Key cursor, size_t chunk_row_count);
  void require_no_duplicates(const Relation& index);

  bool has_direct_writes() const { return get_transaction_manager(server_).protocol.has_direct_writes; }

  store::Server& server_;
  const Schema& schema_;
  Cost& cost_;
  store::Transaction* transaction_ = nullptr;
  std::map<std::string, IndexState> seen_states_;
};

}  // namespace faultline::query
