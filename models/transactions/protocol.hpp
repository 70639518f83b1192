#pragma once

// The interfaces that a commit protocol implements. Clients use Transaction instead.

#include <faultline/models/cluster/server.hpp>
#include <faultline/models/transactions/observer.hpp>
#include <faultline/models/transactions/options.hpp>

namespace faultline::store {

enum class Failure : uint8_t {
  none,
  conflict,       // SQLSTATE 40001. The transaction had no effect, and may be retried.
  duplicate_key,  // The transaction had no effect.
  unavailable,    // A request timed out, and the transaction had no effect.
  unknown,        // The transaction may have committed, or may still commit.
};

// Counts the requests that statements send to tablets, including further pages and retries.
struct RequestStats {
  std::map<TabletId, int64_t> requests;
  int64_t rows_scanned = 0;
  int64_t rows_shipped = 0;
};

struct TransactionOptions {
  bool is_read_only = false;         // It takes no locks and writes nothing.
  bool is_direct_write = false;      // Its only statement is a write that may take effect before the commit.
  std::optional<uint64_t> priority;  // For Conflicts::fail. The default is random.
  RequestStats* stats = nullptr;     // Must outlive the transaction.
};

// A protocol's side of one Transaction. No method is called after a failure, `commit` or `abort`.
class ProtocolTransaction : public Pooled {
 public:
  virtual ~ProtocolTransaction() = default;

  // May modify `statement`. On an error it aborts the transaction, sets `failure` and returns nothing.
  virtual std::optional<Rows> execute(Statement& statement, size_t max_row_count) = 0;
  // Sets `failure` unless the transaction is known to have committed.
  virtual void commit() = 0;
  virtual void abort() = 0;
  virtual void read_consistently(const std::function<void()>& reads) { reads(); }
  virtual HybridTime get_read_time() const { return 0; }

  Failure failure = Failure::none;
  bool was_update_rejected = false;  // By the tablet of the last statement.
  Key first_written_key;  // In the client's order. A protocol may keep the transaction's record on its tablet.
};

class TransactionManager;
struct Protocol;

// What a protocol's objects on one node refer to. All of it outlives them.
struct ProtocolContext {
  Server& server;
  const Protocol& protocol;
  const Options& options;
  TransactionObserver& observer;
};

// Describes a commit protocol. Each defines one constant of this type, for ClusterPlan::protocol.
struct Protocol {
  const char* name;
  std::unique_ptr<TransactionManager> (*make_manager)(const ProtocolContext&);
  Isolation max_isolation = Isolation::serializable;
  bool uses_status_tablets = false;
  bool supports_splits = false;
  bool has_direct_writes = false;     // It applies single-row and backdated writes without a transaction.
  Duration transaction_timeout = 5s;  // The default of Options::transaction_timeout.
};

// A protocol's state on one node: it makes the node's tablet replicas and begins its clients' transactions.
class TransactionManager : public TabletService, public ProtocolContext {
 public:
  explicit TransactionManager(const ProtocolContext& context) : ProtocolContext(context) {}

  // May block.
  virtual std::unique_ptr<ProtocolTransaction> begin(Isolation isolation, const TransactionOptions& settings) = 0;

  GatewayId get_gateway_id() const { return make_gateway_id(server.node.id(), server.node.incarnation()); }
  TxnId make_txn_id() const { return {server.host.now(), get_gateway_id()}; }
};

// For Protocol::make_manager.
template <class Manager>
std::unique_ptr<TransactionManager> make_manager(const ProtocolContext& context) {
  return std::make_unique<Manager>(context);
}

inline TransactionManager& get_transaction_manager(const Server& server) {
  return static_cast<TransactionManager&>(server.service());
}

// Base class of a protocol's tablet replicas.
class ProtocolTablet : public Tablet {
 public:
  ProtocolTablet(const ProtocolContext& context, raft::Group& group)
      : Tablet(context.server, group), options_(context.options), observer_(context.observer) {}

  // The replicated locks of each unresolved transaction, for checkers.
  virtual std::vector<const Locks*> get_locks() const { return {}; }
  // A follower read. Returns nothing unless this replica alone can determine the row of `key` at `time`.
  virtual std::optional<Row> read_at(const Key& /*key*/, HybridTime /*time*/) { return std::nullopt; }

 protected:
  const Options& options_;
  TransactionObserver& observer_;
};

}  // namespace faultline::store
