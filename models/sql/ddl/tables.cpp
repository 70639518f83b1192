// CREATE TABLE and ALTER TABLE, and their columns.

#include <faultline/models/sql/ddl/schema_editor.hpp>
#include <faultline/models/sql/expression/binder.hpp>

namespace faultline::sql {
namespace {

// Returns `unknown` unless `name` is a serial type.
TypeId get_serial_type(const PgQuery__TypeName& name) {
  if (name.n_names != 1 || name.n_array_bounds > 0) return TypeId::unknown;
  const std::string_view word = name.names[0]->string->sval;
  if (word == "smallserial" || word == "serial2") return TypeId::int2;
  if (word == "serial" || word == "serial4") return TypeId::int4;
  return word == "bigserial" || word == "serial8" ? TypeId::int8 : TypeId::unknown;
}

Type bind_column_type(const PgQuery__TypeName& name) {
  try {
    return bind_type_name(name);
  } catch (const SqlError& error) {
    throw_at(name.location, error);
  }
}

bool read_is_colocated(NodeList options, bool is_database_colocated) {
  bool is_colocated = is_database_colocated;
  for (const PgQuery__Node* node : options) {
    const std::string_view name = node->def_elem->defname;
    if (name == "colocation" || name == "colocated")
      is_colocated = get_boolean_option(*node->def_elem);
    else if (name != "fillfactor" && name != "colocation_id" && !name.starts_with("autovacuum_") &&
             !(name == "oids" && !get_boolean_option(*node->def_elem)))
      throw_unsupported(fmt::format("the table option {}", name), node->def_elem->location);
  }
  return is_colocated;
}

// These change nothing in a model with one user, no statistics and one row format.
bool is_ignored_command(PgQuery__AlterTableType type) {
  constexpr std::array types{PG_QUERY__ALTER_TABLE_TYPE__AT_ChangeOwner,     PG_QUERY__ALTER_TABLE_TYPE__AT_ClusterOn,
                             PG_QUERY__ALTER_TABLE_TYPE__AT_SetStatistics,   PG_QUERY__ALTER_TABLE_TYPE__AT_SetStorage,
                             PG_QUERY__ALTER_TABLE_TYPE__AT_ReplicaIdentity, PG_QUERY__ALTER_TABLE_TYPE__AT_SetOptions};
  return std::ranges::contains(types, type);
}

// Turns "AT_DropColumn" into "ALTER TABLE ... DROP COLUMN".
std::string get_command_name(PgQuery__AlterTableType type) {
  std::string name = "ALTER TABLE ...";
  const ProtobufCEnumValue* value = protobuf_c_enum_descriptor_get_value(&pg_query__alter_table_type__descriptor, type);
  for (const char letter : std::string_view(value->name).substr(3)) {
    if (letter <= 'Z') name += ' ';
    name += letter;
  }
  return to_upper_case(name);
}

}  // namespace

void SchemaEditor::create_table(const PgQuery__CreateStmt& statement) {
  if (statement.partspec != nullptr || statement.partbound != nullptr) throw_unsupported("table partitioning");
  if (statement.n_inh_relations > 0) throw_unsupported("INHERITS");
  if (statement.of_typename != nullptr) throw_unsupported("a typed table");
  if (const std::string_view name = statement.tablespacename; !name.empty() && name != "pg_default")
    throw_unsupported("TABLESPACE");
  const std::optional<SchemaObject> object = make_object(*statement.relation, statement.if_not_exists != 0);
  if (!object) return;
  is_new_table_ = true;
  Table& table = catalog_.tables[object->id] = {*object};
  table.is_colocated = read_is_colocated(SQL_LIST(statement, options), catalog_.is_colocated);
  table.relations.push_back({.id = table.id, .is_hashed = !table.is_colocated});

  ConstraintDefinitions constraints;
  for (const PgQuery__Node* element : SQL_LIST(statement, table_elts)) {
    if (const auto* column = SQL_AS(*element, COLUMN_DEF, column_def))
      add_column(table, *column, constraints);
    else if (const auto* constraint = SQL_AS(*element, CONSTRAINT, constraint))
      constraints.push_back({constraint, -1, constraint->deferrable != 0, constraint->initdeferred != 0});
    else
      throw_unsupported("CREATE TABLE ... LIKE");
  }
  if (table.columns.empty()) throw_unsupported("a table without columns");
  add_constraints(table, constraints);
  if (!table.has_primary_key()) assign_tablets(table, table.relations.front(), true);
}

void SchemaEditor::add_column(Table& table, const PgQuery__ColumnDef& definition, ConstraintDefinitions& constraints) {
  constexpr size_t max_column_count = 1600;
  if (table.columns.size() == max_column_count)
    throw SqlError(sqlstate::too_many_columns, "tables can have at most {} columns", max_column_count);
  if (table.find_column(definition.colname) >= 0)
    throw_at(definition.location,
             SqlError(sqlstate::duplicate_column, "column \"{}\" specified more than once", definition.colname));
  if (definition.coll_clause != nullptr)
    require_c_collation(SQL_LIST(*definition.coll_clause, collname), definition.location);
  const TypeId serial_type = get_serial_type(*definition.type_name);
  const int column = static_cast<int>(table.columns.size());
  table.columns.push_back(
      {definition.colname, serial_type != TypeId::unknown ? serial_type : bind_column_type(*definition.type_name)});
  if (serial_type != TypeId::unknown) add_owned_sequence(table, column, {});

  const size_t first = constraints.size();
  for (const PgQuery__Node* node : SQL_LIST(definition, constraints)) {
    const PgQuery__ConstrType type = node->constraint->contype;
    if (type < PG_QUERY__CONSTR_TYPE__CONSTR_ATTR_DEFERRABLE) {
      constraints.push_back({node->constraint, column});
      continue;
    }
    if (constraints.size() == first)
      throw_at(node->constraint->location, SqlError(sqlstate::syntax_error, "misplaced DEFERRABLE clause"));
    constraints.back().is_deferred |= type == PG_QUERY__CONSTR_TYPE__CONSTR_ATTR_DEFERRED;
    constraints.back().is_deferrable |=
        constraints.back().is_deferred || type == PG_QUERY__CONSTR_TYPE__CONSTR_ATTR_DEFERRABLE;
  }
}

// NOT NULL, DEFAULT and GENERATED.
void SchemaEditor::add_column_constraint(Table& table, const ConstraintDefinition& constraint) {
  const PgQuery__Constraint& tree = *constraint.tree;
  Column& column = table.columns[constraint.column];
  if (tree.contype == PG_QUERY__CONSTR_TYPE__CONSTR_NULL) return;
  if (tree.contype == PG_QUERY__CONSTR_TYPE__CONSTR_NOTNULL) {
    column.is_not_null = true;
    return;
  }
  if (column.default_value || column.generated_value)
    throw_at(tree.location,
             SqlError(sqlstate::syntax_error, "multiple default values specified for column \"{}\"", column.name));
  if (tree.contype == PG_QUERY__CONSTR_TYPE__CONSTR_DEFAULT) return set_default(column, tree.raw_expr);
  if (tree.contype == PG_QUERY__CONSTR_TYPE__CONSTR_IDENTITY) {
    add_owned_sequence(table, constraint.column, SQL_LIST(tree, options));
    column.identity = *tree.generated_when == 'a' ? Column::Identity::always : Column::Identity::by_default;
    return;
  }
  column.generated_value = coerce_expression(bind_table_expression(&table, *tree.raw_expr, "GENERATED"), column.type,
                                             CastContext::assignment, fmt::format("column \"{}\"", column.name));
  std::vector<int> inputs;
  for (const Column& other : table.columns)
    if (other.generated_value) collect_columns(*other.generated_value, inputs);
  const auto is_generated = [&](int input) { return table.columns[input].generated_value != nullptr; };
  if (column.generated_value->volatility != Volatility::immutable || std::ranges::any_of(inputs, is_generated))
    throw_at(tree.location, SqlError(sqlstate::invalid_object_definition,
                                     "a generation expression must be immutable, and cannot use a generated column"));
}

// The name in nextval is resolved now, so that the default does not depend on a later search path.
void SchemaEditor::set_default(Column& column, const PgQuery__Node* expression) const {
  column.default_value = nullptr;
  column.default_sequence = 0;
  if (expression == nullptr) return;
  const auto qualify_sequence = [&](const ExpressionPointer& call) -> ExpressionPointer {
    if (call->kind != Expression::Kind::call || call->name != "nextval" || call->operands[0]->value.is_null())
      return nullptr;
    const Sequence& sequence =
        catalog_.get_sequence(QualifiedName::parse(call->operands[0]->value.get_bytes()), settings.search_path);
    column.default_sequence = sequence.id;
    return make_nextval_call(sequence);
  };
  column.default_value =
      coerce_expression(replace_subtrees(bind_table_expression(nullptr, *expression, "DEFAULT"), qualify_sequence),
                        column.type, CastContext::assignment, fmt::format("column \"{}\"", column.name));
}

void SchemaEditor::alter_table(const PgQuery__AlterTableStmt& statement) {
  const NamedObject found = catalog_.find_object(QualifiedName::from_tree(*statement.relation), settings.search_path);
  if (!found && statement.missing_ok != 0) return;
  for (const PgQuery__Node* node : SQL_LIST(statement, cmds)) {
    const auto* command = SQL_AS(*node, ALTER_TABLE_CMD, alter_table_cmd);
    if (!found || !is_ignored_command(command->subtype)) apply_command(get_table(*statement.relation), *command);
  }
}

void SchemaEditor::apply_command(Table& table, const PgQuery__AlterTableCmd& command) {
  switch (command.subtype) {
    case PG_QUERY__ALTER_TABLE_TYPE__AT_AddColumn:
      if (command.missing_ok != 0 && table.find_column(command.def->column_def->colname) >= 0) return;
      return append_column(table, *command.def->column_def);
    case PG_QUERY__ALTER_TABLE_TYPE__AT_AddConstraint: {
      const PgQuery__Constraint* constraint = command.def->constraint;
      return add_constraints(table, {{constraint, -1, constraint->deferrable != 0, constraint->initdeferred != 0}});
    }
    case PG_QUERY__ALTER_TABLE_TYPE__AT_DropConstraint:
      return drop_constraint(table, command);
    case PG_QUERY__ALTER_TABLE_TYPE__AT_ValidateConstraint:  // NOT VALID constraints are checked when they are added.
      if (table.has_constraint(command.name)) return;
      throw SqlError(sqlstate::undefined_object, "constraint \"{}\" of relation \"{}\" does not exist", command.name,
                     table.name);
    case PG_QUERY__ALTER_TABLE_TYPE__AT_ColumnDefault: {
      Column& column = table.columns[table.get_column(command.name)];
      if (column.generated_value || column.identity != Column::Identity::none)
        throw SqlError(sqlstate::syntax_error, "column \"{}\" is an identity or generated column", column.name);
      return set_default(column, command.def);
    }
    case PG_QUERY__ALTER_TABLE_TYPE__AT_SetNotNull:
      return set_not_null(table, table.get_column(command.name));
    case PG_QUERY__ALTER_TABLE_TYPE__AT_DropNotNull: {
      const int column = table.get_column(command.name);
      if (std::ranges::contains(table.get_primary().key, column, &KeyPart::get_column))
        throw SqlError(sqlstate::invalid_table_definition, "column \"{}\" is in a primary key", command.name);
      table.columns[column].is_not_null = false;
      return;
    }
    case PG_QUERY__ALTER_TABLE_TYPE__AT_AddIdentity: {
      const int column = table.get_column(command.name);
      if (!table.columns[column].is_not_null)
        throw SqlError(sqlstate::object_not_in_prerequisite_state,
                       "column \"{}\" must be declared NOT NULL before identity can be added", command.name);
      return add_column_constraint(table, {command.def->constraint, column});
    }
    default:
      throw_unsupported(get_command_name(command.subtype));
  }
}

void SchemaEditor::append_column(Table& table, const PgQuery__ColumnDef& definition) {
  // A view is expanded from its text, in which `*` would gain the column.
  for (const auto& [id, view] : catalog_.views)
    if (view.dependencies.contains(table.id))
      throw_unsupported(fmt::format("ADD COLUMN on a table that the view {} reads", view.name));
  ConstraintDefinitions constraints;
  add_column(table, definition, constraints);
  const auto gives_value = [](const ConstraintDefinition& constraint) {
    return constraint.tree->contype < PG_QUERY__CONSTR_TYPE__CONSTR_CHECK;
  };
  for (const ConstraintDefinition& constraint : constraints)
    if (gives_value(constraint)) add_column_constraint(table, constraint);
  std::erase_if(constraints, gives_value);

  const Column& column = table.columns.back();
  store::Rows rows = contents.get_rows(table.id);
  Tuple row(table.columns.size());
  for (store::KeyedRow& stored : rows) {
    decode_row(stored.row, std::span(row).first(row.size() - 1));
    row.back() = column.default_value ? column.default_value->evaluate({.environment = &environment}) : Value();
    compute_generated_columns(table, row);
    stored.row = encode_row(row);
  }
  contents.set_rows(table.id, std::move(rows));
  if (column.is_not_null) set_not_null(table, static_cast<int>(row.size()) - 1);
  add_constraints(table, constraints);
}

void SchemaEditor::set_not_null(Table& table, int column) {
  table.columns[column].is_not_null = true;
  for_each_row(table, [&](const store::Key& /*key*/, const Tuple& row) {
    if (row[column].is_null())
      throw SqlError(sqlstate::not_null_violation, "column \"{}\" of relation \"{}\" contains null values",
                     table.columns[column].name, table.name);
  });
}

}  // namespace faultline::sql
