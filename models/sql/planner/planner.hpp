#pragma once

#include <faultline/models/sql/executor/statement.hpp>

struct PgQuery__CopyStmt;

// Turns parse trees into plans, by rules. The plans refer to the catalog, but not to the parse trees.
namespace faultline::sql {

struct ParameterTypes {
  std::vector<Type> types;
  bool is_extensible = false;  // A further parameter is added with the type `unknown`, instead of raising 42P02.
};

// `statement` is a SELECT, INSERT, UPDATE or DELETE. Throws SqlError.
std::shared_ptr<const StatementPlan> plan_statement(const PgQuery__Node& statement, const Catalog& catalog,
                                                    const Settings& settings, ParameterTypes& parameters);
// Plans COPY ... FROM for the text `data`.
std::shared_ptr<const StatementPlan> plan_copy(const PgQuery__CopyStmt& statement, std::string data,
                                               const Catalog& catalog, const Settings& settings);
// Checks the query of `view`, a ViewStmt, and returns the tables and views that it reads.
std::set<ObjectId> find_view_dependencies(const PgQuery__Node& view, const Catalog& catalog, const Settings& settings);

// Returns the lines of EXPLAIN's plan tree. `stats` is null without ANALYZE.
std::vector<std::string> explain_plan(const StatementPlan& plan, const StatementStats* stats, bool shows_requests);

}  // namespace faultline::sql
