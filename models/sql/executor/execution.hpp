#pragma once

#include <any>

#include <faultline/models/sql/executor/storage.hpp>

// A statement has one row of slots. Each column of each table, subquery and computed value has a slot of its own, and
// the index of a column expression is that slot. A plan node produces a row by writing its slots, so a join copies
// nothing, and a correlated subquery reads the outer row where it is.
namespace faultline::sql {

class Execution;
class PlanNode;

// The totals of one plan node, for EXPLAIN ANALYZE.
struct NodeStats {
  struct Requests {
    int64_t read_count = 0;
    int64_t scanned_row_count = 0;
    int64_t write_count = 0;
  };

  int64_t loop_count = 0;
  int64_t row_count = 0;
  Requests table;
  Requests index;
};

// Lets a subquery find its Execution through an EvaluationContext.
class StatementEnvironment : public Environment {
 public:
  // Returns a key for a new row of `relation`, which has no primary key.
  virtual store::Key make_row_id(const Relation& relation) = 0;

  Execution* execution = nullptr;
};

// The values of a foreign key that must exist in the parent if any child has them, by their key in the parent.
using ReferencedValues = std::map<store::Key, Tuple>;
// By the child table and the constraint's name.
using DeferredChecks = std::map<std::pair<ObjectId, std::string>, ReferencedValues>;

// What a statement uses of its session.
struct SessionContext {
  const Catalog& catalog;
  const Settings& settings;
  Storage& storage;
  StatementEnvironment& environment;
  DeferredChecks& deferred_checks;
  int64_t& read_request_count;  // Of the statements that have no StatementStats.
};

struct StatementStats {
  std::map<const PlanNode*, NodeStats> nodes;
  NodeStats writes;
  NodeStats::Requests constraints;  // The reads for foreign keys and ON CONFLICT.
  int64_t lock_request_count = 0;
};

// The state of one attempt to execute a statement.
class Execution : public SessionContext {
 public:
  // `statement_stats` may be null. The arguments must outlive it.
  Execution(const SessionContext& session, size_t slot_count, std::span<const Value> parameters,
            StatementStats* statement_stats);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  NodeStats& get_stats(const PlanNode& node) { return stats != nullptr ? stats->nodes[&node] : total_stats_; }
  NodeStats::Requests& get_constraint_stats() { return stats != nullptr ? stats->constraints : total_stats_.table; }
  bool satisfies_all(std::span<const ExpressionPointer> conditions) const;

  // Makes `read_rows` lock `row`, as it was read, before it returns.
  void request_lock(store::KeyedRow row, store::Lock lock) { requested_locks_[lock].push_back(std::move(row)); }
  // Calls `read`, which must not write to the store, until one call has seen a single snapshot and the rows whose locks
  // it requested were still current when they were locked.
  void read_rows(const std::function<void()>& read);

  Tuple slots;
  EvaluationContext context;
  StatementStats* stats;
  // What a subquery or a plan node keeps between its runs, by its address. A restart of the reads clears it.
  std::map<const void*, std::any> cached_results;

 private:
  bool acquire_locks();

  Execution* outer_execution_;
  NodeStats total_stats_;  // Of all nodes, if `stats` is null.
  std::map<store::Lock, store::Rows> requested_locks_;
};

// Evaluates expressions on a tablet: it owns its inputs, since a request can outlive its statement.
class DetachedContext final : public Environment {
 public:
  explicit DetachedContext(const Execution& execution);
  DetachedContext(const DetachedContext&) = delete;
  DetachedContext& operator=(const DetachedContext&) = delete;
  ~DetachedContext() override = default;

  // True if a tablet can evaluate `expression`.
  static bool can_evaluate(const Expression& expression) {
    return expression.volatility != Volatility::volatile_call && !contains_kind(expression, Expression::Kind::subquery);
  }

  int64_t get_transaction_timestamp() override { return transaction_timestamp_; }
  // These throw SqlError, after which the gateway evaluates the expression.
  int64_t get_clock_timestamp() override { throw_unavailable(); }
  uint64_t draw_random_bits() override { throw_unavailable(); }
  int64_t advance_sequence(std::string_view /*name*/) override { throw_unavailable(); }
  int64_t get_sequence_value(std::string_view /*name*/) override { throw_unavailable(); }
  void set_sequence_value(std::string_view /*name*/, int64_t /*value*/, bool /*is_called*/) override {
    throw_unavailable();
  }
  void set_setting(std::string_view /*name*/, std::string_view /*value*/) override { throw_unavailable(); }

  Tuple slots;
  Tuple parameters;
  EvaluationContext context;

 private:
  [[noreturn]] static void throw_unavailable() { throw_unsupported("a volatile function on a tablet"); }

  int64_t transaction_timestamp_;
};

bool satisfies_all(std::span<const ExpressionPointer> conditions, const EvaluationContext& context);

}  // namespace faultline::sql
