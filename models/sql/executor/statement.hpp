#pragma once

#include <faultline/models/sql/executor/nodes.hpp>
#include <faultline/models/sql/result.hpp>

namespace faultline::sql {

struct OnConflict {
  std::vector<const Relation*> arbiters;
  bool is_update = false;
  int excluded_slot = 0;  // The first slot of the proposed row.
  Assignments assignments;
  Expressions conditions;
};

// The plan of a SELECT, INSERT, UPDATE, DELETE or COPY.
struct StatementPlan {
  enum class Kind : uint8_t { select, insert, update, erase, copy };

  Kind kind = Kind::select;
  size_t slot_count = 0;
  PlanPointer root;
  Expressions outputs;  // The select list or RETURNING.
  std::shared_ptr<const std::vector<ResultColumn>> columns;
  std::vector<std::shared_ptr<const PlannedSubquery>> subqueries;  // For EXPLAIN.
  bool reads_tables = false;
  bool takes_locks = false;

  // The remaining fields are for writes. For each row of `root`, `assignments` give the new values of columns of
  // `target`, by their position in the table.
  std::optional<TableSource> target;
  Assignments assignments;
  std::optional<OnConflict> on_conflict;
  bool may_repeat_rows = false;  // `root` is a join, which may produce a row of `target` several times.
  // `root` is a lookup of one primary key, and that row's tablet can evaluate the whole UPDATE or DELETE.
  bool is_pushed_down = false;
};

// Throws SqlError, after which the transaction must be aborted. If the statement `is_autocommit` and writes one row of
// a table without indexes, it needs no distributed transaction. `stats` may be null.
Result execute_plan(const std::shared_ptr<const StatementPlan>& plan, const SessionContext& session,
                    std::span<const Value> parameters, bool is_autocommit, StatementStats* stats);

}  // namespace faultline::sql
