#include <faultline/models/sql/catalog/catalog.hpp>
#include <faultline/models/sql/parser/tree.hpp>

namespace faultline::sql {
namespace {

NamedObject find_in_schema(const Catalog& catalog, const std::string& schema, const std::string& name) {
  for (const auto& [id, table] : catalog.tables) {
    if (table.schema != schema) continue;
    if (table.name == name) return {&table};
    for (const Relation& relation : table.relations)
      if (relation.name == name) return {&table, &relation};
  }
  for (const auto& [id, sequence] : catalog.sequences)
    if (sequence.name == name && sequence.schema == schema) return {.sequence = &sequence};
  for (const auto& [id, view] : catalog.views)
    if (view.name == name && view.schema == schema) return {.view = &view};
  return {};
}

[[noreturn]] void throw_lookup_error(const NamedObject& found, const QualifiedName& name, std::string_view kind) {
  if (found) throw_at(name.location, SqlError(sqlstate::wrong_object_type, "\"{}\" is not a {}", name.name, kind));
  if (name.schema == "pg_catalog" || name.schema == "information_schema" || name.name.starts_with("pg_"))
    throw_unsupported(fmt::format("the system catalog {}", name.format()), name.location);
  throw_at(name.location, SqlError(sqlstate::undefined_table, "relation \"{}\" does not exist", name.format()));
}

}  // namespace

int Table::find_column(std::string_view column_name) const {
  const auto found = std::ranges::find(columns, column_name, &Column::name);
  return found == columns.end() ? -1 : static_cast<int>(found - columns.begin());
}

int Table::get_column(std::string_view column_name, int location) const {
  const int index = find_column(column_name);
  if (index >= 0) return index;
  throw_at(location,
           SqlError(sqlstate::undefined_column, "column \"{}\" of relation \"{}\" does not exist", column_name, name));
}

bool Table::has_constraint(std::string_view constraint_name) const {
  const auto is_key = [&](const Relation& relation) {
    return relation.is_constraint && relation.name == constraint_name;
  };
  return std::ranges::any_of(relations, is_key) ||
         std::ranges::contains(checks, constraint_name, &CheckConstraint::name) ||
         std::ranges::contains(foreign_keys, constraint_name, &ForeignKey::name);
}

const Relation& Table::get_relation(ObjectId relation_id) const {
  return *std::ranges::find(relations, relation_id, &Relation::id);
}

QualifiedName QualifiedName::from_tree(const PgQuery__RangeVar& relation) {
  return {relation.schemaname, relation.relname, relation.location};
}

QualifiedName QualifiedName::from_parts(std::span<const std::string_view> parts, int location) {
  if (parts.empty() || parts.size() > 3)
    throw_at(location, SqlError(sqlstate::syntax_error, "a qualified name has 1 to 3 parts, not {}", parts.size()));
  return {std::string(parts.size() > 1 ? parts[parts.size() - 2] : ""), std::string(parts.back()), location};
}

QualifiedName QualifiedName::parse(std::string_view text) {
  const std::vector<std::string> parts = split_identifiers(text, '.');
  return from_parts(std::vector<std::string_view>(parts.begin(), parts.end()));
}

NamedObject Catalog::find_object(const QualifiedName& name, const SearchPath& search_path) const {
  if (!name.schema.empty()) return find_in_schema(*this, name.schema, name.name);
  for (const std::string& schema : search_path)
    if (const NamedObject found = find_in_schema(*this, schema, name.name)) return found;
  return {};
}

const Table& Catalog::get_table(const QualifiedName& name, const SearchPath& search_path) const {
  const NamedObject found = find_object(name, search_path);
  if (found.table == nullptr || found.index != nullptr) throw_lookup_error(found, name, "table");
  return *found.table;
}

const Sequence& Catalog::get_sequence(const QualifiedName& name, const SearchPath& search_path) const {
  const NamedObject found = find_object(name, search_path);
  if (found.sequence == nullptr) throw_lookup_error(found, name, "sequence");
  return *found.sequence;
}

void Catalog::link_tables() {
  for (auto& [id, table] : tables) table.referencing_keys.clear();
  for (const auto& [id, table] : tables)
    for (const ForeignKey& key : table.foreign_keys) tables.at(key.parent_table).referencing_keys.push_back(key);
}

std::vector<std::string> split_identifiers(std::string_view text, char separator) {
  std::vector<std::string> names(1);
  bool is_quoted = false;
  for (size_t offset = 0; offset < text.size(); ++offset) {
    const char byte = text[offset];
    if (is_quoted && text.substr(offset).starts_with("\"\""))
      names.back() += text[offset++];
    else if (byte == '"')
      is_quoted = !is_quoted;
    else if (!is_quoted && byte == separator)
      names.emplace_back();
    else if (is_quoted || byte != ' ')
      names.back() += !is_quoted && byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  }
  return names;
}

void check_row(const Table& table, std::span<const Value> row, Environment* environment) {
  for (size_t index = 0; index < table.columns.size(); ++index)
    if (row[index].is_null() && table.columns[index].is_not_null)
      throw SqlError(sqlstate::not_null_violation,
                     "null value in column \"{}\" of relation \"{}\" violates not-null constraint",
                     table.columns[index].name, table.name);
  for (const CheckConstraint& check : table.checks)
    if (check.condition->evaluate({row, {}, environment}).is_false())
      throw SqlError(sqlstate::check_violation, "new row for relation \"{}\" violates check constraint \"{}\"",
                     table.name, check.name);
}

void compute_generated_columns(const Table& table, std::span<Value> row) {
  for (size_t index = 0; index < table.columns.size(); ++index)
    if (const ExpressionPointer& value = table.columns[index].generated_value) row[index] = value->evaluate({row});
}

std::optional<Tuple> get_referenced_values(const Catalog& catalog, const ForeignKey& key,
                                           std::span<const Value> child_row) {
  const Table& child = catalog.tables.at(key.child_table);
  const Table& parent = catalog.tables.at(key.parent_table);
  Tuple values;
  for (size_t index = 0; index < key.child_columns.size(); ++index) {
    const Value& value = child_row[key.child_columns[index]];
    const TypeId child_type = child.columns[key.child_columns[index]].type.id;
    const TypeId parent_type = parent.columns[key.parent_columns[index]].type.id;
    const bool needs_cast = child_type != parent_type && !(is_integer(child_type) && is_integer(parent_type));
    if (!value.is_null())
      values.push_back(needs_cast ? cast_value(value, child_type, parent_type, CastContext::implicit) : value);
  }
  if (values.size() == key.child_columns.size()) return values;
  if (!key.is_match_full || values.empty()) return std::nullopt;
  throw SqlError(sqlstate::foreign_key_violation,
                 "insert or update on table \"{}\" violates foreign key constraint \"{}\": MATCH FULL does not allow "
                 "mixing of null and nonnull key values",
                 child.name, key.name);
}

void throw_foreign_key_violation(const Catalog& catalog, const ForeignKey& key, const Tuple& values) {
  const Table& parent = catalog.tables.at(key.parent_table);
  throw SqlError(sqlstate::foreign_key_violation,
                 "the change violates foreign key constraint \"{}\": {} would be referenced from table \"{}\" but not "
                 "present in table \"{}\"",
                 key.name, format_key_values(parent.get_relation(key.parent_relation), values),
                 catalog.tables.at(key.child_table).name, parent.name);
}

std::string format_key_values(const Relation& relation, std::span<const Value> values) {
  std::string names;
  std::string texts;
  for (size_t index = 0; index < values.size(); ++index) {
    const Expression& part = *relation.key[index].expression;
    names += (index > 0 ? ", " : "") + format_expression(part);
    texts += (index > 0 ? ", " : "") + (values[index].is_null() ? "null" : format_value(values[index], part.type));
  }
  return fmt::format("Key ({})=({})", names, texts);
}

}  // namespace faultline::sql
