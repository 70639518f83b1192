// The statements that only scripts have: DDL, COPY, PREPARE, databases and backslash commands.

#include <sstream>

#include <faultline/base/error.hpp>
#include <faultline/base/text_encoding.hpp>
#include <faultline/models/sql/ddl/ddl.hpp>
#include <faultline/models/sql/expression/binder.hpp>
#include <faultline/models/sql/parser/tree.hpp>
#include <faultline/models/sql/script_runner.hpp>

namespace faultline::sql {

Result ScriptRunner::execute_statement(PendingStatement& statement) {
  if (statement.error) throw SqlError(*statement.error);
  if (!statement.parsed) return execute_backslash_command(statement.item.text);
  const PgQuery__Node* root = statement.parsed->get_root();
  if (root == nullptr) return {};
  if (root->node_case != PG_QUERY__NODE__NODE_TRANSACTION_STMT) connection_.require_usable_block();
  if (is_ddl(*root)) return execute_ddl_atomically(statement.parsed);
  switch (root->node_case) {
    case PG_QUERY__NODE__NODE_COPY_STMT:
      return execute_copy(statement);
    case PG_QUERY__NODE__NODE_PREPARE_STMT:
      return define_named(statement.parsed);
    case PG_QUERY__NODE__NODE_EXECUTE_STMT:
      return execute_named(*statement.parsed, *root);
    case PG_QUERY__NODE__NODE_DEALLOCATE_STMT:
      if (*root->deallocate_stmt->name == 0)
        named_statements_.clear();
      else if (named_statements_.erase(root->deallocate_stmt->name) == 0)
        throw SqlError(sqlstate::invalid_sql_statement_name, "prepared statement \"{}\" does not exist",
                       root->deallocate_stmt->name);
      return {"DEALLOCATE"};
    case PG_QUERY__NODE__NODE_CREATEDB_STMT:
    case PG_QUERY__NODE__NODE_DROPDB_STMT:
      return change_databases(*root);
    case PG_QUERY__NODE__NODE_EXPLAIN_STMT:
      if (root->explain_stmt->query->node_case == PG_QUERY__NODE__NODE_EXECUTE_STMT)
        return execute_named(*statement.parsed, *root->explain_stmt->query);
      [[fallthrough]];
    default:
      return connection_.execute(
          prepare_statement(*statement.parsed, state_.contents.catalog, connection_.settings, {}));
  }
}

Result ScriptRunner::execute_ddl_atomically(const std::shared_ptr<const ParsedStatement>& parsed) {
  connection_.require_writable("DDL");
  if (connection_.has_deferred_checks())
    throw_unsupported("DDL in a transaction with pending deferred constraint checks");
  Contents before = state_.contents;
  if (connection_.is_in_block() && !rollback_contents_) rollback_contents_ = before;
  state_.table_plans.reset();
  try {
    const Result result{execute_ddl(parsed, {state_.contents, state_.last_object_id, connection_.settings, connection_,
                                             state_.options.tablet_count})};
    connection_.release_sequences();
    return result;
  } catch (const SqlError&) {
    state_.contents = std::move(before);
    connection_.release_sequences();
    throw;
  }
}

Result ScriptRunner::execute_copy(PendingStatement& statement) {
  const PgQuery__CopyStmt& copy = *statement.parsed->get_root()->copy_stmt;
  if (copy.is_from == 0) throw_unsupported("COPY TO");
  if (copy.is_program != 0) throw_unsupported("COPY FROM PROGRAM");
  try {
    if (*copy.filename != 0) statement.copy_data = decode_text_file(database_.read_file(copy.filename));
  } catch (const InputError& error) {
    throw SqlError(sqlstate::undefined_file, "{}", error.what());
  }
  return connection_.execute(make_planned_statement(
      plan_copy(copy, std::move(statement.copy_data), state_.contents.catalog, connection_.settings)));
}

// The statement is planned at each execution, so it follows changes of the schema.
Result ScriptRunner::define_named(const std::shared_ptr<const ParsedStatement>& parsed) {
  const PgQuery__PrepareStmt& tree = *parsed->get_root()->prepare_stmt;
  ParameterTypes parameters{.is_extensible = true};
  for (const PgQuery__Node* type : SQL_LIST(tree, argtypes))
    parameters.types.push_back(bind_type_name(*type->type_name));
  plan_statement(*tree.query, state_.contents.catalog, connection_.settings, parameters);
  if (!named_statements_.try_emplace(tree.name, parsed, parameters.types).second)
    throw SqlError(sqlstate::duplicate_prepared_statement, "prepared statement \"{}\" already exists", tree.name);
  return {"PREPARE"};
}

// `parsed` is `execute`, or an EXPLAIN of it.
Result ScriptRunner::execute_named(const ParsedStatement& parsed, const PgQuery__Node& execute) {
  const PgQuery__ExecuteStmt& tree = *execute.execute_stmt;
  const auto found = named_statements_.find(tree.name);
  if (found == named_statements_.end())
    throw SqlError(sqlstate::invalid_sql_statement_name, "prepared statement \"{}\" does not exist", tree.name);
  ParameterTypes parameters{found->second.parameter_types};
  if (tree.n_params != parameters.types.size())
    throw SqlError(sqlstate::syntax_error, "prepared statement \"{}\" has {} parameters, not {}", tree.name,
                   parameters.types.size(), tree.n_params);
  Tuple values;
  Scope scope;
  for (const PgQuery__Node* argument : SQL_LIST(tree, params)) {
    // A parameter without a declared type holds text, which its context parses.
    const Type type = parameters.types[values.size()];
    values.push_back(coerce_expression(bind_expression(*argument, scope, "EXECUTE"),
                                       type.id == TypeId::unknown ? TypeId::text : type, CastContext::assignment)
                         ->evaluate({.environment = &connection_}));
  }
  const PgQuery__Node& query = *found->second.definition->get_root()->prepare_stmt->query;
  const Catalog& catalog = state_.contents.catalog;
  if (parsed.get_root() != &execute)
    return connection_.execute(prepare_statement(parsed, catalog, connection_.settings, parameters, &query), values);
  return connection_.execute(make_planned_statement(plan_statement(query, catalog, connection_.settings, parameters)),
                             values);
}

Result ScriptRunner::change_databases(const PgQuery__Node& statement) {
  if (connection_.is_in_block())
    throw SqlError(sqlstate::active_sql_transaction,
                   "CREATE DATABASE and DROP DATABASE cannot run inside a transaction block");
  if (const auto* drop = SQL_AS(statement, DROPDB_STMT, dropdb_stmt)) {
    if (drop->dbname == state_.database_name)
      throw SqlError(sqlstate::object_in_use, "cannot drop the currently open database");
    if (state_.other_databases.erase(drop->dbname) == 0 && drop->missing_ok == 0)
      throw SqlError(sqlstate::invalid_catalog_name, "database \"{}\" does not exist", drop->dbname);
    return {"DROP DATABASE"};
  }
  const PgQuery__CreatedbStmt& create = *statement.createdb_stmt;
  Contents contents;
  contents.catalog.is_colocated = state_.options.is_colocated;
  for (const PgQuery__Node* node : SQL_LIST(create, options)) {
    const PgQuery__DefElem& option = *node->def_elem;
    const std::string_view name = option.defname;
    if (name == "colocation" || name == "colocated") contents.catalog.is_colocated = get_boolean_option(option);
    if (name == "template" && option.arg != nullptr && !get_constant_text(*option.arg).starts_with("template"))
      throw_unsupported("copying a database with TEMPLATE", option.location);
  }
  if (create.dbname == state_.database_name ||
      !state_.other_databases.try_emplace(create.dbname, std::move(contents)).second)
    throw SqlError(sqlstate::duplicate_database, "database \"{}\" already exists", create.dbname);
  return {"CREATE DATABASE"};
}

Result ScriptRunner::execute_backslash_command(const std::string& text) {
  std::string command;
  std::string argument;
  std::istringstream(text) >> command >> argument;
  if (command == "\\q" || command == "\\quit") {
    is_stopped_ = true;
  } else if (command == "\\c" || command == "\\connect") {
    if (connection_.is_in_block())
      throw SqlError(sqlstate::active_sql_transaction, "{} cannot run inside a transaction block", command);
    std::erase_if(argument, [](char byte) { return byte == '"' || byte == ';'; });
    if (!argument.empty() && argument != state_.database_name) {
      auto target = state_.other_databases.extract(argument);
      if (!target) throw SqlError(sqlstate::invalid_catalog_name, "database \"{}\" does not exist", argument);
      state_.other_databases[std::exchange(state_.database_name, argument)] =
          std::exchange(state_.contents, target.mapped());
      state_.table_plans.reset();
    }
    connection_.reset_settings();
    named_statements_.clear();
  } else if (command != "\\restrict" && command != "\\unrestrict" && command != "\\echo" && command != "\\timing" &&
             !(command == "\\set" && (argument == "ON_ERROR_STOP" || argument == "QUIET"))) {
    throw_unsupported(fmt::format("the psql command {}", command));
  }
  return {};
}

}  // namespace faultline::sql
