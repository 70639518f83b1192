#pragma once

#include <map>
#include <set>

#include <faultline/models/sql/catalog/relation.hpp>
#include <faultline/models/sql/parser/parser.hpp>

struct PgQuery__RangeVar;

namespace faultline::sql {

// In the expressions of a table and its indexes, a column's index is its position in the table.
struct Column {
  enum class Identity : uint8_t { none, by_default, always };

  std::string name;
  Type type;
  bool is_not_null = false;
  Identity identity = Identity::none;
  ExpressionPointer default_value;    // Null for NULL.
  ExpressionPointer generated_value;  // GENERATED ALWAYS AS (...) STORED.
  ObjectId default_sequence = 0;      // The sequence that `default_value` advances, if any.
};

struct CheckConstraint {
  std::string name;
  ExpressionPointer condition;
};

// The values are the letters in PostgreSQL's parse trees.
enum class ReferentialAction : char {
  no_action = 'a',
  restrict = 'r',
  cascade = 'c',
  set_null = 'n',
  set_default = 'd'
};

struct ForeignKey {
  std::string name;
  ObjectId child_table = 0;
  ObjectId parent_table = 0;
  ObjectId parent_relation = 0;     // The primary key or unique index that it references.
  std::vector<int> child_columns;   // In the order of that relation's key.
  std::vector<int> parent_columns;  // Likewise.
  ReferentialAction on_delete = ReferentialAction::no_action;
  ReferentialAction on_update = ReferentialAction::no_action;
  bool is_deferred = false;
  bool is_match_full = false;
};

struct SchemaObject {
  ObjectId id = 0;
  std::string schema;
  std::string name;
};

struct Table : SchemaObject {
  // Returns -1 if there is no such column.
  int find_column(std::string_view column_name) const;
  // Throws 42703.
  int get_column(std::string_view column_name, int location = -1) const;
  const Relation& get_relation(ObjectId relation_id) const;
  bool has_constraint(std::string_view constraint_name) const;
  bool has_primary_key() const { return !get_primary().key.empty(); }
  const Relation& get_primary() const { return relations.front(); }
  std::span<const Relation> get_indexes() const { return std::span(relations).subspan(1); }

  std::vector<Column> columns;
  std::vector<Relation> relations;      // The rows, under the table's id, and then the secondary indexes.
  std::vector<CheckConstraint> checks;  // In the order of their names, in which PostgreSQL evaluates them.
  std::vector<ForeignKey> foreign_keys;
  std::vector<ForeignKey> referencing_keys;  // Copies of those that reference this table; see Catalog::link_tables.
  bool is_colocated = false;
};

struct Sequence : SchemaObject {
  TypeId type = TypeId::int8;
  int64_t start = 1;
  int64_t increment = 1;
  int64_t min = 1;
  int64_t max = INT64_MAX;
  int64_t cache_size = 1;
  bool is_cyclic = false;
  ObjectId owner_table = 0;
};

using SearchPath = std::vector<std::string>;

struct View : SchemaObject {
  std::shared_ptr<const ParsedStatement> definition;  // A ViewStmt.
  SearchPath search_path;
  std::set<ObjectId> dependencies;
};

struct QualifiedName {
  static QualifiedName from_tree(const PgQuery__RangeVar& relation);
  // Accepts `name`, `schema.name` and `database.schema.name`.
  static QualifiedName from_parts(std::span<const std::string_view> parts, int location = -1);
  // Parses the argument of nextval, such as public."Order_id_seq".
  static QualifiedName parse(std::string_view text);
  std::string format() const { return schema.empty() ? name : schema + "." + name; }

  std::string schema;  // Empty if the search path decides.
  std::string name;
  int location = -1;
};

// What a name refers to: a table, an index with its table, a sequence, a view, or nothing.
struct NamedObject {
  explicit operator bool() const { return table != nullptr || sequence != nullptr || view != nullptr; }

  const Table* table = nullptr;
  const Relation* index = nullptr;
  const Sequence* sequence = nullptr;
  const View* view = nullptr;
};

// One database's definitions.
struct Catalog {
  NamedObject find_object(const QualifiedName& name, const SearchPath& search_path) const;
  // These throw 42P01 if nothing has `name`, and 42809 if another kind of object has.
  const Table& get_table(const QualifiedName& name, const SearchPath& search_path) const;
  const Sequence& get_sequence(const QualifiedName& name, const SearchPath& search_path) const;
  // Recomputes each table's `referencing_keys`.
  void link_tables();

  std::set<std::string> schemas{"public"};
  std::map<ObjectId, Table> tables;
  std::map<ObjectId, Sequence> sequences;
  std::map<ObjectId, View> views;
  bool is_colocated = false;
};

// Splits `text` at each `separator` outside double quotes, and converts unquoted letters to lowercase.
std::vector<std::string> split_identifiers(std::string_view text, char separator);

// Throws 23502 or 23514 unless `row` satisfies the NOT NULL and CHECK constraints of `table`.
void check_row(const Table& table, std::span<const Value> row, Environment* environment);
// Evaluates the generated columns of `row`.
void compute_generated_columns(const Table& table, std::span<Value> row);
// Returns the values that `child_row` references, in the parent's types, or nothing if one is NULL. Throws 23503 if
// that violates MATCH FULL.
std::optional<Tuple> get_referenced_values(const Catalog& catalog, const ForeignKey& key,
                                           std::span<const Value> child_row);
// Throws 23503 for the referenced `values`.
[[noreturn]] void throw_foreign_key_violation(const Catalog& catalog, const ForeignKey& key, const Tuple& values);
// Formats "Key (a, b)=(1, 2)" for a message. `values` correspond to the key of `relation`.
std::string format_key_values(const Relation& relation, std::span<const Value> values);

}  // namespace faultline::sql
