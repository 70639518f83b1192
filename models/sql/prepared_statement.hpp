#pragma once

#include <faultline/models/sql/planner/planner.hpp>

namespace faultline::sql {

struct PreparedStatement {
  enum class Kind : uint8_t {
    empty,
    plan,
    explain,
    begin,
    commit,
    rollback,
    set_transaction,
    set_default_mode,
    set,
    show
  };

  Kind kind = Kind::empty;
  std::string_view command;
  std::shared_ptr<const StatementPlan> plan;
  std::shared_ptr<const std::vector<ResultColumn>> columns;
  size_t parameter_count = 0;

  // For EXPLAIN.
  bool is_analyze = false;
  bool shows_requests = false;  // DIST.

  // For BEGIN and the SET of a transaction mode.
  std::optional<store::Isolation> isolation;
  std::optional<bool> is_read_only;

  // For SET and SHOW. RESET has no value, and RESET ALL no name.
  std::string name;
  std::optional<std::string> value;
};

// Throws 0A000 with the name of a statement that is of no PreparedStatement::Kind. If `replacement` is set, it is
// planned instead of the query of an EXPLAIN.
PreparedStatement prepare_statement(const ParsedStatement& parsed, const Catalog& catalog, const Settings& settings,
                                    ParameterTypes parameters, const PgQuery__Node* replacement = nullptr);
PreparedStatement make_planned_statement(std::shared_ptr<const StatementPlan> plan, size_t parameter_count = 0);

}  // namespace faultline::sql
