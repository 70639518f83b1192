// DROP and TRUNCATE.

#include <faultline/models/sql/ddl/schema_editor.hpp>

namespace faultline::sql {
namespace {

void require_cascade(bool cascades, std::string_view kind, std::string_view name) {
  if (!cascades)
    throw SqlError(sqlstate::dependent_objects_still_exist,
                   "cannot drop the object because {} \"{}\" depends on it; use CASCADE", kind, name);
}

// Returns 0 if `found` is not of the kind `type`.
ObjectId get_dropped_id(const NamedObject& found, PgQuery__ObjectType type) {
  if (found.index != nullptr && type == PG_QUERY__OBJECT_TYPE__OBJECT_INDEX && found.index->is_constraint)
    throw SqlError(sqlstate::dependent_objects_still_exist, "cannot drop index \"{}\" because a constraint requires it",
                   found.index->name);
  if (found.index != nullptr) return type == PG_QUERY__OBJECT_TYPE__OBJECT_INDEX ? found.index->id : 0;
  if (found.table != nullptr) return type == PG_QUERY__OBJECT_TYPE__OBJECT_TABLE ? found.table->id : 0;
  if (found.view != nullptr) return type == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW ? found.view->id : 0;
  return type == PG_QUERY__OBJECT_TYPE__OBJECT_SEQUENCE ? found.sequence->id : 0;
}

void drop_schema(Catalog& catalog, const std::string& name, const PgQuery__DropStmt& statement,
                 std::set<ObjectId>& ids) {
  if (catalog.schemas.erase(name) == 0 && statement.missing_ok == 0)
    throw SqlError(sqlstate::invalid_schema_name, "schema \"{}\" does not exist", name);
  const auto add_members = [&](const auto& objects, std::string_view kind) {
    for (const auto& [id, object] : objects) {
      if (object.schema != name) continue;
      require_cascade(statement.behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE, kind, object.name);
      ids.insert(id);
    }
  };
  add_members(catalog.tables, "table");
  add_members(catalog.views, "view");
  add_members(catalog.sequences, "sequence");
}

std::string_view get_drop_command(PgQuery__ObjectType type) {
  switch (type) {
    case PG_QUERY__OBJECT_TYPE__OBJECT_TABLE:
      return "DROP TABLE";
    case PG_QUERY__OBJECT_TYPE__OBJECT_INDEX:
      return "DROP INDEX";
    case PG_QUERY__OBJECT_TYPE__OBJECT_VIEW:
      return "DROP VIEW";
    case PG_QUERY__OBJECT_TYPE__OBJECT_SEQUENCE:
      return "DROP SEQUENCE";
    case PG_QUERY__OBJECT_TYPE__OBJECT_SCHEMA:
      return "DROP SCHEMA";
    default:
      const std::string_view name =
          protobuf_c_enum_descriptor_get_value(&pg_query__object_type__descriptor, type)->name;
      throw_unsupported(fmt::format("DROP {}", name.substr(name.find('_') + 1)));
  }
}

}  // namespace

std::string_view SchemaEditor::drop_objects(const PgQuery__DropStmt& statement) {
  const std::string_view command = get_drop_command(statement.remove_type);
  std::set<ObjectId> ids;
  for (const PgQuery__Node* object : SQL_LIST(statement, objects)) {
    if (statement.remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_SCHEMA) {
      drop_schema(catalog_, object->string->sval, statement, ids);
      continue;
    }
    const std::string kind = to_lower_case(command.substr(command.find(' ') + 1));
    const QualifiedName name = QualifiedName::from_parts(get_strings(SQL_LIST(*object->list, items)));
    const NamedObject found = catalog_.find_object(name, settings.search_path);
    if (!found && statement.missing_ok != 0) continue;
    if (!found)
      throw SqlError(kind == "index" ? sqlstate::undefined_object : sqlstate::undefined_table,
                     "{} \"{}\" does not exist", kind, name.format());
    const ObjectId id = get_dropped_id(found, statement.remove_type);
    if (id == 0) throw SqlError(sqlstate::wrong_object_type, "\"{}\" is no {}", name.name, kind);
    ids.insert(id);
  }
  drop_with_dependents(std::move(ids), statement.behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE);
  return command;
}

void SchemaEditor::drop_with_dependents(std::set<ObjectId> ids, bool cascades) {
  for (const auto& [id, table] : catalog_.tables)
    for (const Relation& index : table.get_indexes())
      if (ids.contains(id)) ids.insert(index.id);
  for (const auto& [id, sequence] : catalog_.sequences)
    if (ids.contains(sequence.owner_table)) ids.insert(id);
  // A view's id is greater than those that it depends on.
  for (const auto& [id, view] : catalog_.views) {
    if (ids.contains(id) || std::ranges::find_first_of(view.dependencies, ids) == view.dependencies.end()) continue;
    require_cascade(cascades, "view", view.name);
    ids.insert(id);
  }
  for (const ObjectId id : ids) {
    catalog_.tables.erase(id);
    catalog_.sequences.erase(id);
    catalog_.views.erase(id);
    contents.rows.erase(id);
  }
  drop_foreign_keys(ids, cascades);
  for (auto& [id, table] : catalog_.tables) {
    std::erase_if(table.relations, [&](const Relation& index) { return ids.contains(index.id); });
    for (Column& column : table.columns) {
      if (!ids.contains(column.default_sequence)) continue;
      require_cascade(cascades && column.identity == Column::Identity::none, "the default of column", column.name);
      set_default(column, nullptr);
    }
  }
}

void SchemaEditor::drop_foreign_keys(const std::set<ObjectId>& relations, bool cascades) {
  for (auto& [id, table] : catalog_.tables) {
    std::erase_if(table.foreign_keys, [&](const ForeignKey& key) {
      if (relations.contains(key.parent_relation)) require_cascade(cascades, "constraint", key.name);
      return relations.contains(key.parent_relation);
    });
  }
}

void SchemaEditor::truncate_tables(const PgQuery__TruncateStmt& statement) {
  std::vector<ObjectId> ids;
  for (const PgQuery__Node* relation : SQL_LIST(statement, relations))
    ids.push_back(get_table(*relation->range_var).id);
  for (size_t index = 0; index < ids.size(); ++index) {
    const Table& table = catalog_.tables.at(ids[index]);
    for (const ForeignKey& key : table.referencing_keys) {
      if (std::ranges::contains(ids, key.child_table)) continue;
      if (statement.behavior != PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE)
        throw SqlError(sqlstate::feature_not_supported,
                       "cannot truncate table \"{}\", which constraint \"{}\" references", table.name, key.name);
      ids.push_back(key.child_table);
    }
    for (const Relation& relation : table.relations) contents.rows.erase(relation.id);
  }
  for (const auto& [id, sequence] : catalog_.sequences)
    if (statement.restart_seqs != 0 && std::ranges::contains(ids, sequence.owner_table))
      set_sequence_state(contents, sequence, {sequence.start});
}

}  // namespace faultline::sql
