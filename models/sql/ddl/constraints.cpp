#include <faultline/models/sql/ddl/schema_editor.hpp>

namespace faultline::sql {
namespace {

std::vector<int> get_columns(const Table& table, NodeList names, int location) {
  std::vector<int> columns;
  for (const std::string_view name : get_strings(names)) columns.push_back(table.get_column(name, location));
  return columns;
}

std::string join_column_names(const Table& table, const std::vector<int>& columns) {
  std::string names;
  for (const int column : columns) names += (names.empty() ? "" : "_") + table.columns[column].name;
  return names;
}

// Returns the primary key or unique index on exactly `columns`.
const Relation& find_referenced_relation(const Table& parent, const std::vector<int>& columns) {
  for (const Relation& relation : parent.relations)
    if (relation.is_unique && !relation.predicate &&
        std::ranges::is_permutation(relation.key, columns, {}, &KeyPart::get_column))
      return relation;
  throw SqlError(sqlstate::invalid_foreign_key,
                 "there is no unique constraint matching given keys for referenced table \"{}\"", parent.name);
}

}  // namespace

// In the order in which each kind can depend on the earlier ones.
void SchemaEditor::add_constraints(Table& table, const ConstraintDefinitions& constraints) {
  for (const ConstraintDefinition& constraint : constraints) {
    const PgQuery__Constraint& tree = *constraint.tree;
    if (tree.contype == PG_QUERY__CONSTR_TYPE__CONSTR_EXCLUSION) throw_unsupported("EXCLUDE", tree.location);
    if (constraint.is_deferrable && tree.contype != PG_QUERY__CONSTR_TYPE__CONSTR_FOREIGN)
      throw_unsupported("DEFERRABLE on a constraint other than a foreign key", tree.location);
    if (tree.contype < PG_QUERY__CONSTR_TYPE__CONSTR_CHECK) add_column_constraint(table, constraint);
  }
  for (const PgQuery__ConstrType type : {PG_QUERY__CONSTR_TYPE__CONSTR_CHECK, PG_QUERY__CONSTR_TYPE__CONSTR_PRIMARY,
                                         PG_QUERY__CONSTR_TYPE__CONSTR_UNIQUE, PG_QUERY__CONSTR_TYPE__CONSTR_FOREIGN}) {
    for (const ConstraintDefinition& constraint : constraints) {
      if (constraint.tree->contype != type) continue;
      if (type == PG_QUERY__CONSTR_TYPE__CONSTR_CHECK)
        add_check(table, *constraint.tree);
      else if (type == PG_QUERY__CONSTR_TYPE__CONSTR_FOREIGN)
        add_foreign_key(table, constraint);
      else
        add_key_constraint(table, constraint);
    }
  }
}

std::string SchemaEditor::name_constraint(const Table& table, const PgQuery__Constraint& constraint,
                                          const std::string& middle, std::string_view suffix) const {
  if (*constraint.conname == 0) return choose_name(table, middle, suffix);
  if (suffix == "pkey" || suffix == "key") require_unused_name(table.schema, constraint.conname);
  if (table.has_constraint(constraint.conname))
    throw_at(constraint.location,
             SqlError(sqlstate::duplicate_object, "constraint \"{}\" for relation \"{}\" already exists",
                      constraint.conname, table.name));
  return constraint.conname;
}

void SchemaEditor::add_key_constraint(Table& table, const ConstraintDefinition& constraint) {
  const PgQuery__Constraint& tree = *constraint.tree;
  const bool is_primary = tree.contype == PG_QUERY__CONSTR_TYPE__CONSTR_PRIMARY;
  if (*tree.indexname != 0) throw_unsupported("ADD CONSTRAINT ... USING INDEX", tree.location);
  if (is_primary && table.has_primary_key())
    throw_at(tree.location, SqlError(sqlstate::invalid_table_definition,
                                     "multiple primary keys for table \"{}\" are not allowed", table.name));
  std::vector<int> columns{constraint.column};
  KeyOrders orders(1);
  if (constraint.column < 0) {
    columns = get_columns(table, SQL_LIST(tree, keys), tree.location);
    const auto clause = std::ranges::upper_bound(clauses_.keys, tree.location, {}, &KeyClause::location);
    orders = clause != clauses_.keys.end() ? clause->orders : KeyOrders();
  }
  std::vector<ExpressionPointer> parts;
  for (const int column : columns) {
    if (std::ranges::count(columns, column) > 1)
      throw_at(tree.location, SqlError(sqlstate::duplicate_column, "column \"{}\" appears twice in a key",
                                       table.columns[column].name));
    parts.push_back(make_column(column, table.columns[column].type, table.columns[column].name));
  }
  Relation relation{.name = is_primary ? name_constraint(table, tree, "", "pkey")
                                       : name_constraint(table, tree, join_column_names(table, columns), "key"),
                    .is_unique = true,
                    .is_constraint = true,
                    .has_distinct_nulls = tree.nulls_not_distinct == 0};
  set_key(table, relation, parts, orders);
  if (!is_primary) return add_index(table, std::move(relation), SQL_LIST(tree, including), false);

  const Relation old_primary = std::exchange(table.relations.front(), std::move(relation));
  Relation& primary = table.relations.front();
  primary.id = table.id;
  assign_tablets(table, primary, is_new_table_);
  if (!is_new_table_ && primary.is_hashed && old_primary.is_hashed) primary.split_keys = old_primary.split_keys;
  for (const int column : columns)
    if (!table.columns[column].is_not_null) set_not_null(table, column);
  rekey_rows(table);
}

void SchemaEditor::add_check(Table& table, const PgQuery__Constraint& constraint) {
  const ExpressionPointer condition = bind_table_expression(&table, *constraint.raw_expr, "CHECK", true);
  std::vector<int> columns;
  collect_columns(*condition, columns);
  const bool has_one_column = !columns.empty() && std::ranges::count(columns, columns[0]) == std::ssize(columns);
  std::string name = name_constraint(table, constraint, has_one_column ? table.columns[columns[0]].name : "", "check");
  for_each_row(table, [&](const store::Key& /*key*/, const Tuple& row) {
    if (condition->evaluate({row, {}, &environment}).is_false())
      throw SqlError(sqlstate::check_violation, "check constraint \"{}\" of relation \"{}\" is violated by some row",
                     name, table.name);
  });
  const auto position = std::ranges::upper_bound(table.checks, name, {}, &CheckConstraint::name);
  table.checks.insert(position, {std::move(name), condition});
}

void SchemaEditor::add_foreign_key(Table& table, const ConstraintDefinition& constraint) {
  const PgQuery__Constraint& tree = *constraint.tree;
  if (tree.n_fk_del_set_cols > 0) throw_unsupported("a column list in ON DELETE SET", tree.location);
  const Table& parent = get_table(*tree.pktable);
  const std::vector<int> columns = constraint.column >= 0 ? std::vector{constraint.column}
                                                          : get_columns(table, SQL_LIST(tree, fk_attrs), tree.location);
  std::vector<int> referenced = get_columns(parent, SQL_LIST(tree, pk_attrs), tree.location);
  if (tree.n_pk_attrs == 0) {
    if (!parent.has_primary_key())
      throw SqlError(sqlstate::undefined_object, "there is no primary key for referenced table \"{}\"", parent.name);
    for (const KeyPart& part : parent.get_primary().key) referenced.push_back(part.get_column());
  }
  const Relation& relation = find_referenced_relation(parent, referenced);
  if (columns.size() != referenced.size())
    throw SqlError(sqlstate::invalid_foreign_key,
                   "number of referencing and referenced columns for foreign key disagree");
  ForeignKey key{.name = name_constraint(table, tree, join_column_names(table, columns), "fkey"),
                 .child_table = table.id,
                 .parent_table = parent.id,
                 .parent_relation = relation.id,
                 .on_delete = static_cast<ReferentialAction>(*tree.fk_del_action),
                 .on_update = static_cast<ReferentialAction>(*tree.fk_upd_action),
                 .is_deferred = constraint.is_deferred,
                 .is_match_full = *tree.fk_matchtype == 'f'};
  for (const KeyPart& part : relation.key) {
    key.parent_columns.push_back(part.get_column());
    key.child_columns.push_back(columns[std::ranges::find(referenced, part.get_column()) - referenced.begin()]);
    const Column& child = table.columns[key.child_columns.back()];
    const TypeId parent_type = part.expression->type.id;
    if (child.generated_value) throw_unsupported("a foreign key on a generated column", tree.location);
    if (!(is_integer(child.type.id) && is_integer(parent_type)) &&
        !can_cast(child.type.id, parent_type, CastContext::implicit))
      throw SqlError(sqlstate::datatype_mismatch,
                     "foreign key constraint \"{}\" cannot be implemented: {} does not match {}", key.name,
                     format_type(child.type), format_type(parent_type));
  }
  const store::Rows& parents = contents.get_rows(relation.id);
  for_each_row(table, [&](const store::Key& /*key*/, const Tuple& row) {
    const std::optional<Tuple> values = get_referenced_values(catalog_, key, row);
    if (values && find_row(parents, store::Key(relation.encode_key(*values))).empty())
      throw_foreign_key_violation(catalog_, key, *values);
  });
  table.foreign_keys.push_back(std::move(key));
}

void SchemaEditor::drop_constraint(Table& table, const PgQuery__AlterTableCmd& command) {
  const std::string_view name = command.name;
  if (!table.has_constraint(name)) {
    if (command.missing_ok != 0) return;
    throw SqlError(sqlstate::undefined_object, "constraint \"{}\" of relation \"{}\" does not exist", name, table.name);
  }
  const auto has_name = [&](const auto& constraint) { return constraint.name == name; };
  if (std::erase_if(table.checks, has_name) + std::erase_if(table.foreign_keys, has_name) > 0) return;
  const bool cascades = command.behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE;
  Relation& relation = *std::ranges::find_if(table.relations, has_name);
  if (relation.id != table.id) return drop_with_dependents({relation.id}, cascades);
  drop_foreign_keys({table.id}, cascades);
  relation = {.id = table.id, .is_hashed = !table.is_colocated};
  assign_tablets(table, relation, false);
  rekey_rows(table);
}

}  // namespace faultline::sql
