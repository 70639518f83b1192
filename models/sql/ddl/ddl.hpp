#pragma once

#include <faultline/models/sql/catalog/contents.hpp>
#include <faultline/models/sql/executor/execution.hpp>

// Schema changes. They work on a database's contents directly, while no cluster runs.
namespace faultline::sql {

struct DdlContext {
  Contents& contents;
  ObjectId& last_object_id;
  const Settings& settings;
  StatementEnvironment& environment;
  int default_tablet_count;
};

// True if `execute_ddl` has a case for `statement`.
bool is_ddl(const PgQuery__Node& statement);
// Returns the command tag. Throws SqlError, and may then leave `context.contents` partly changed.
std::string_view execute_ddl(const std::shared_ptr<const ParsedStatement>& statement, const DdlContext& context);

}  // namespace faultline::sql
