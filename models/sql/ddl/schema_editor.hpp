#pragma once

#include <faultline/models/sql/ddl/ddl.hpp>
#include <faultline/models/sql/parser/tree.hpp>

namespace faultline::sql {

// Executes one DDL statement. Each change checks the existing rows.
class SchemaEditor : private DdlContext {
 public:
  SchemaEditor(const DdlContext& context, const LiftedStatement& clauses)
      : DdlContext(context), catalog_(contents.catalog), clauses_(clauses) {}

  // ddl.cpp
  void create_schema(const PgQuery__CreateSchemaStmt& statement);
  void create_view(const std::shared_ptr<const ParsedStatement>& statement);
  // tables.cpp
  void create_table(const PgQuery__CreateStmt& statement);
  void alter_table(const PgQuery__AlterTableStmt& statement);
  // indexes.cpp
  void create_index(const PgQuery__IndexStmt& statement);
  // sequences.cpp
  void create_sequence(const PgQuery__CreateSeqStmt& statement);
  void alter_sequence(const PgQuery__AlterSeqStmt& statement);
  // drop.cpp
  std::string_view drop_objects(const PgQuery__DropStmt& statement);
  void truncate_tables(const PgQuery__TruncateStmt& statement);

 private:
  // A constraint of a table, or of its column `column`.
  struct ConstraintDefinition {
    const PgQuery__Constraint* tree;
    int column = -1;
    bool is_deferrable = false;
    bool is_deferred = false;
  };
  using ConstraintDefinitions = std::vector<ConstraintDefinition>;
  using KeyOrders = std::vector<std::optional<placement::KeyOrder>>;

  // ddl.cpp
  // Returns nothing if the name is taken and `if_not_exists`.
  std::optional<SchemaObject> make_object(const PgQuery__RangeVar& name, bool if_not_exists);
  void require_unused_name(const std::string& schema, const std::string& name) const;
  // Returns `table`_`middle`_`suffix`, with a number if that is taken.
  std::string choose_name(const Table& table, const std::string& middle, std::string_view suffix) const;
  Table& get_table(const PgQuery__RangeVar& name);
  // Binds an expression over the columns of `table`, or over none if that is null.
  static ExpressionPointer bind_table_expression(const Table* table, const PgQuery__Node& node, std::string_view clause,
                                                 bool is_condition = false);
  void for_each_row(const Table& table, const std::function<void(const store::Key&, const Tuple&)>& visit) const;

  // tables.cpp
  void add_column(Table& table, const PgQuery__ColumnDef& definition, ConstraintDefinitions& constraints);
  void add_column_constraint(Table& table, const ConstraintDefinition& constraint);
  void set_default(Column& column, const PgQuery__Node* expression) const;
  void apply_command(Table& table, const PgQuery__AlterTableCmd& command);
  void append_column(Table& table, const PgQuery__ColumnDef& definition);
  void set_not_null(Table& table, int column);

  // constraints.cpp
  void add_constraints(Table& table, const ConstraintDefinitions& constraints);
  std::string name_constraint(const Table& table, const PgQuery__Constraint& constraint, const std::string& middle,
                              std::string_view suffix) const;
  void add_key_constraint(Table& table, const ConstraintDefinition& constraint);
  void add_check(Table& table, const PgQuery__Constraint& constraint);
  void add_foreign_key(Table& table, const ConstraintDefinition& constraint);
  void drop_constraint(Table& table, const PgQuery__AlterTableCmd& command);

  // indexes.cpp
  static void set_key(const Table& table, Relation& relation, const std::vector<ExpressionPointer>& parts,
                      const KeyOrders& orders);
  // Gives `relation` its prefix and tablets. If it `takes_split_clause`, the statement's SPLIT applies to it.
  void assign_tablets(const Table& table, Relation& relation, bool takes_split_clause);
  void add_index(Table& table, Relation index, NodeList included_names, bool takes_split_clause);
  void build_index(const Table& table, const Relation& index);
  // Stores the rows again under the table's current primary key, and rebuilds its indexes.
  void rekey_rows(Table& table);

  // sequences.cpp
  void apply_sequence_options(Sequence& sequence, NodeList options, bool is_new);
  // Makes `column` take its default from a new sequence that `table` owns.
  void add_owned_sequence(Table& table, int column, NodeList options);
  static ExpressionPointer make_nextval_call(const Sequence& sequence);

  // drop.cpp. `ids` are of tables, indexes, sequences and views.
  void drop_with_dependents(std::set<ObjectId> ids, bool cascades);
  void drop_foreign_keys(const std::set<ObjectId>& relations, bool cascades);

  Catalog& catalog_;
  const LiftedStatement& clauses_;
  bool is_new_table_ = false;
};

}  // namespace faultline::sql
