// Dispatch, names, schemas and views.

#include <faultline/models/sql/ddl/schema_editor.hpp>
#include <faultline/models/sql/expression/binder.hpp>
#include <faultline/models/sql/planner/planner.hpp>

namespace faultline::sql {
namespace {

class TableScope final : public Scope {
 public:
  TableScope(const Table* table, std::string_view clause) : table_(table), clause_(clause) {}

  ExpressionPointer bind_column(std::span<const std::string_view> names) override {
    if (table_ == nullptr) throw_unsupported(fmt::format("a column reference in {}", clause_));
    if (names.size() > 1 && names.end()[-2] != table_->name)
      throw SqlError(sqlstate::undefined_table, "missing FROM-clause entry for table \"{}\"", names.end()[-2]);
    const int index = table_->get_column(names.back());
    return make_column(index, table_->columns[index].type, table_->columns[index].name);
  }

 private:
  const Table* table_;
  std::string_view clause_;
};

// The model has one user and no statistics, so these change nothing. Returns the command tag, or "" for any other.
std::string_view get_ignored_command(const PgQuery__Node& statement) {
  if (const auto* grant = SQL_AS(statement, GRANT_STMT, grant_stmt)) return grant->is_grant != 0 ? "GRANT" : "REVOKE";
  if (const auto* vacuum = SQL_AS(statement, VACUUM_STMT, vacuum_stmt))
    return vacuum->is_vacuumcmd != 0 ? "VACUUM" : "ANALYZE";
  if (const auto* extension = SQL_AS(statement, CREATE_EXTENSION_STMT, create_extension_stmt)) {
    // Their functions are refused when they are called.
    const std::string_view name = extension->extname;
    return name == "plpgsql" || name == "pgcrypto" || name == "uuid-ossp" || name == "pg_stat_statements"
               ? "CREATE EXTENSION"
               : "";
  }
  if (statement.node_case == PG_QUERY__NODE__NODE_COMMENT_STMT) return "COMMENT";
  if (statement.node_case == PG_QUERY__NODE__NODE_ALTER_OWNER_STMT) return "ALTER OWNER";
  return statement.node_case == PG_QUERY__NODE__NODE_ALTER_DEFAULT_PRIVILEGES_STMT ? "ALTER DEFAULT PRIVILEGES" : "";
}

std::string_view dispatch_ddl(const std::shared_ptr<const ParsedStatement>& statement, SchemaEditor& editor) {
  const PgQuery__Node& root = *statement->get_root();
  switch (root.node_case) {
    case PG_QUERY__NODE__NODE_CREATE_STMT:
      editor.create_table(*root.create_stmt);
      return "CREATE TABLE";
    case PG_QUERY__NODE__NODE_ALTER_TABLE_STMT:
      editor.alter_table(*root.alter_table_stmt);
      return "ALTER TABLE";
    case PG_QUERY__NODE__NODE_INDEX_STMT:
      editor.create_index(*root.index_stmt);
      return "CREATE INDEX";
    case PG_QUERY__NODE__NODE_CREATE_SEQ_STMT:
      editor.create_sequence(*root.create_seq_stmt);
      return "CREATE SEQUENCE";
    case PG_QUERY__NODE__NODE_ALTER_SEQ_STMT:
      editor.alter_sequence(*root.alter_seq_stmt);
      return "ALTER SEQUENCE";
    case PG_QUERY__NODE__NODE_CREATE_SCHEMA_STMT:
      editor.create_schema(*root.create_schema_stmt);
      return "CREATE SCHEMA";
    case PG_QUERY__NODE__NODE_VIEW_STMT:
      editor.create_view(statement);
      return "CREATE VIEW";
    case PG_QUERY__NODE__NODE_TRUNCATE_STMT:
      editor.truncate_tables(*root.truncate_stmt);
      return "TRUNCATE TABLE";
    case PG_QUERY__NODE__NODE_DROP_STMT:
      return editor.drop_objects(*root.drop_stmt);
    default:
      return get_ignored_command(root);
  }
}

}  // namespace

bool is_ddl(const PgQuery__Node& statement) {
  constexpr std::array kinds{PG_QUERY__NODE__NODE_CREATE_STMT,    PG_QUERY__NODE__NODE_ALTER_TABLE_STMT,
                             PG_QUERY__NODE__NODE_INDEX_STMT,     PG_QUERY__NODE__NODE_CREATE_SEQ_STMT,
                             PG_QUERY__NODE__NODE_ALTER_SEQ_STMT, PG_QUERY__NODE__NODE_CREATE_SCHEMA_STMT,
                             PG_QUERY__NODE__NODE_VIEW_STMT,      PG_QUERY__NODE__NODE_TRUNCATE_STMT,
                             PG_QUERY__NODE__NODE_DROP_STMT};
  return std::ranges::contains(kinds, statement.node_case) || !get_ignored_command(statement).empty();
}

std::string_view execute_ddl(const std::shared_ptr<const ParsedStatement>& statement, const DdlContext& context) {
  const LiftedStatement& clauses = statement->get_clauses();
  const PgQuery__Node__NodeCase kind = statement->get_root()->node_case;
  if (clauses.has_split_clause() && kind != PG_QUERY__NODE__NODE_CREATE_STMT && kind != PG_QUERY__NODE__NODE_INDEX_STMT)
    throw SqlError(sqlstate::syntax_error, "SPLIT is valid only in CREATE TABLE and CREATE INDEX");
  SchemaEditor editor(context, clauses);
  const std::string_view command = dispatch_ddl(statement, editor);
  context.contents.catalog.link_tables();
  return command;
}

std::optional<SchemaObject> SchemaEditor::make_object(const PgQuery__RangeVar& relation, bool if_not_exists) {
  if (*relation.relpersistence == 't') throw_unsupported("TEMPORARY", relation.location);
  QualifiedName name = QualifiedName::from_tree(relation);
  for (const std::string& schema : settings.search_path)
    if (name.schema.empty() && catalog_.schemas.contains(schema)) name.schema = schema;
  if (name.schema.empty()) throw SqlError(sqlstate::invalid_schema_name, "no schema has been selected to create in");
  if (!catalog_.schemas.contains(name.schema))
    throw_at(name.location, SqlError(sqlstate::invalid_schema_name, "schema \"{}\" does not exist", name.schema));
  if (if_not_exists && catalog_.find_object(name, {})) return std::nullopt;
  require_unused_name(name.schema, name.name);
  return SchemaObject{++last_object_id, name.schema, name.name};
}

void SchemaEditor::require_unused_name(const std::string& schema, const std::string& name) const {
  if (catalog_.find_object({schema, name}, {}))
    throw SqlError(sqlstate::duplicate_table, "relation \"{}\" already exists", name);
}

std::string SchemaEditor::choose_name(const Table& table, const std::string& middle, std::string_view suffix) const {
  constexpr size_t max_name_size = 63;
  for (int number = 0;; ++number) {
    const std::string label = fmt::format("_{}{}", suffix, number > 0 ? std::to_string(number) : "");
    // PostgreSQL shortens the longer part first.
    std::string first = table.name;
    std::string second = middle;
    while (first.size() + second.size() + (middle.empty() ? 0 : 1) + label.size() > max_name_size) {
      std::string& longer = first.size() > second.size() ? first : second;
      longer = get_prefix(longer, count_characters(longer) - 1);
    }
    std::string name = fmt::format("{}{}{}{}", first, middle.empty() ? "" : "_", second, label);
    if (!catalog_.find_object({table.schema, name}, {}) && !table.has_constraint(name)) return name;
  }
}

Table& SchemaEditor::get_table(const PgQuery__RangeVar& name) {
  return catalog_.tables.at(catalog_.get_table(QualifiedName::from_tree(name), settings.search_path).id);
}

ExpressionPointer SchemaEditor::bind_table_expression(const Table* table, const PgQuery__Node& node,
                                                      std::string_view clause, bool is_condition) {
  TableScope scope(table, clause);
  return is_condition ? bind_condition(node, scope, clause) : bind_expression(node, scope, clause);
}

void SchemaEditor::for_each_row(const Table& table,
                                const std::function<void(const store::Key&, const Tuple&)>& visit) const {
  Tuple row(table.columns.size());
  for (const store::KeyedRow& stored : contents.get_rows(table.id)) {
    decode_row(stored.row, row);
    visit(stored.key, row);
  }
}

void SchemaEditor::create_schema(const PgQuery__CreateSchemaStmt& statement) {
  if (statement.n_schema_elts > 0) throw_unsupported("CREATE SCHEMA with schema elements");
  const std::string name = *statement.schemaname != 0 ? statement.schemaname : statement.authrole->rolename;
  if (!catalog_.schemas.insert(name).second && statement.if_not_exists == 0)
    throw SqlError(sqlstate::duplicate_schema, "schema \"{}\" already exists", name);
}

void SchemaEditor::create_view(const std::shared_ptr<const ParsedStatement>& statement) {
  const PgQuery__ViewStmt& definition = *statement->get_root()->view_stmt;
  std::set<ObjectId> dependencies = find_view_dependencies(*statement->get_root(), catalog_, settings);
  const std::optional<SchemaObject> object = make_object(*definition.view, definition.replace != 0);
  if (!object) throw_unsupported("replacing a view");
  catalog_.views[object->id] = {*object, statement, settings.search_path, std::move(dependencies)};
}

}  // namespace faultline::sql
