#include <faultline/models/sql/parser/tree.hpp>
#include <faultline/models/sql/prepared_statement.hpp>

namespace faultline::sql {
namespace {

std::shared_ptr<const std::vector<ResultColumn>> make_text_column(std::string name) {
  return std::make_shared<std::vector<ResultColumn>>(1, ResultColumn{std::move(name), TypeId::text});
}

// DEFERRABLE changes nothing, since a read-only transaction never causes a serialization anomaly here.
void read_transaction_modes(NodeList options, PreparedStatement& statement) {
  for (const PgQuery__Node* node : options) {
    const std::string_view name = node->def_elem->defname;
    if (name == "transaction_isolation") statement.isolation = parse_isolation(get_constant_text(*node->def_elem->arg));
    if (name == "transaction_read_only") statement.is_read_only = get_boolean_option(*node->def_elem);
  }
}

PreparedStatement prepare_transaction_statement(const PgQuery__TransactionStmt& tree) {
  using enum PreparedStatement::Kind;
  if (tree.chain != 0) throw_unsupported("AND CHAIN");
  if (tree.kind == PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_COMMIT) return {commit, "COMMIT"};
  if (tree.kind == PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_ROLLBACK) return {rollback, "ROLLBACK"};
  if (tree.kind >= PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_PREPARE) throw_unsupported("PREPARE TRANSACTION");
  if (tree.kind >= PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_SAVEPOINT) throw_unsupported("SAVEPOINT");
  PreparedStatement statement{
      begin, tree.kind == PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_BEGIN ? "BEGIN" : "START TRANSACTION"};
  read_transaction_modes(SQL_LIST(tree, options), statement);
  return statement;
}

PreparedStatement prepare_set(const PgQuery__VariableSetStmt& tree) {
  using enum PreparedStatement::Kind;
  PreparedStatement statement{set, tree.kind >= PG_QUERY__VARIABLE_SET_KIND__VAR_RESET ? "RESET" : "SET"};
  statement.name = tree.name;
  if (statement.name == "TRANSACTION" || statement.name == "SESSION CHARACTERISTICS") {
    statement.kind = statement.name == "TRANSACTION" ? set_transaction : set_default_mode;
    read_transaction_modes(SQL_LIST(tree, args), statement);
    return statement;
  }
  if (tree.is_local != 0) throw_unsupported("SET LOCAL");
  if (tree.kind == PG_QUERY__VARIABLE_SET_KIND__VAR_SET_CURRENT) throw_unsupported("SET ... FROM CURRENT");
  for (const PgQuery__Node* argument : SQL_LIST(tree, args)) {
    const std::string text = get_constant_text(*argument);
    statement.value = (statement.value ? *statement.value + ", " : "") +
                      (statement.name == "search_path" ? "\"" + text + "\"" : text);
  }
  if (statement.name == "transaction_isolation" && statement.value) {
    statement.kind = set_transaction;
    statement.isolation = parse_isolation(to_lower_case(*statement.value));
  }
  return statement;
}

void read_explain_options(NodeList options, PreparedStatement& statement) {
  for (const PgQuery__Node* node : options) {
    const PgQuery__DefElem& option = *node->def_elem;
    const std::string_view name = option.defname;
    if (name == "analyze") {
      statement.is_analyze = get_boolean_option(option);
    } else if (name == "dist") {
      statement.shows_requests = get_boolean_option(option);
    } else if (name == "format") {
      if (option.arg == nullptr || get_constant_text(*option.arg) != "text")
        throw_unsupported("an EXPLAIN format other than text", option.location);
    } else if (name != "costs" && name != "timing" && name != "summary" && name != "verbose" && name != "buffers") {
      throw_unsupported(fmt::format("the EXPLAIN option {}", to_upper_case(name)), option.location);
    }
  }
  if (statement.shows_requests && !statement.is_analyze)
    throw SqlError(sqlstate::invalid_parameter_value, "EXPLAIN option DIST requires ANALYZE");
}

}  // namespace

PreparedStatement make_planned_statement(std::shared_ptr<const StatementPlan> plan, size_t parameter_count) {
  return {PreparedStatement::Kind::plan, {}, plan, plan->columns, parameter_count};
}

PreparedStatement prepare_statement(const ParsedStatement& parsed, const Catalog& catalog, const Settings& settings,
                                    ParameterTypes parameters, const PgQuery__Node* replacement) {
  const PgQuery__Node* root = parsed.get_root();
  if (root == nullptr) return {};
  switch (root->node_case) {
    case PG_QUERY__NODE__NODE_SELECT_STMT:
    case PG_QUERY__NODE__NODE_INSERT_STMT:
    case PG_QUERY__NODE__NODE_UPDATE_STMT:
    case PG_QUERY__NODE__NODE_DELETE_STMT:
      return make_planned_statement(plan_statement(*root, catalog, settings, parameters), parameters.types.size());
    case PG_QUERY__NODE__NODE_EXPLAIN_STMT: {
      PreparedStatement statement{PreparedStatement::Kind::explain, "EXPLAIN", nullptr, make_text_column("QUERY PLAN"),
                                  parameters.types.size()};
      read_explain_options(SQL_LIST(*root->explain_stmt, options), statement);
      parameters.is_extensible = !statement.is_analyze;  // A plan does not depend on the parameters' values.
      statement.plan = plan_statement(replacement != nullptr ? *replacement : *root->explain_stmt->query, catalog,
                                      settings, parameters);
      return statement;
    }
    case PG_QUERY__NODE__NODE_TRANSACTION_STMT:
      return prepare_transaction_statement(*root->transaction_stmt);
    case PG_QUERY__NODE__NODE_VARIABLE_SET_STMT:
      return prepare_set(*root->variable_set_stmt);
    case PG_QUERY__NODE__NODE_VARIABLE_SHOW_STMT:
      return {.kind = PreparedStatement::Kind::show,
              .command = "SHOW",
              .columns = make_text_column(root->variable_show_stmt->name),
              .name = root->variable_show_stmt->name};
    default:
      throw_unsupported(get_statement_name(*root, parsed.get_clauses().text));
  }
}

}  // namespace faultline::sql
