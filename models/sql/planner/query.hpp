#pragma once

// What the parts of the planner share.

#include <faultline/models/sql/expression/binder.hpp>
#include <faultline/models/sql/parser/tree.hpp>
#include <faultline/models/sql/planner/planner.hpp>

namespace faultline::sql {

struct OutputColumn {
  std::string name;
  ExpressionPointer value;
};
using OutputColumns = std::vector<OutputColumn>;

struct QueryPlan {
  PlanPointer root;
  OutputColumns columns;  // Each is a slot of `root`, or a literal of the type `unknown`.
};

// The state of planning one statement.
struct Planner {
  Planner(const Catalog& statement_catalog, const Settings& session_settings, ParameterTypes& parameter_types)
      : catalog(statement_catalog),
        settings(session_settings),
        parameters(parameter_types),
        search_path(&settings.search_path) {}

  // Returns the first of `count` new slots.
  int allocate_slots(size_t count);
  int get_slot_count() const { return static_cast<int>(is_slot_used.size()); }
  // Records that the statement reads the slots of `expression`.
  void mark_used(const Expression& expression);
  TableSource make_table_source(const Table& table, std::string alias, bool qualifies_names);

  const Catalog& catalog;
  const Settings& settings;
  ParameterTypes& parameters;
  const SearchPath* search_path;
  StatementPlan plan;
  std::vector<bool> is_slot_used;
  std::vector<int> referenced_slots;  // In the order of the references.
  std::set<ObjectId> dependencies;
  int query_depth = 0;
  int subquery_depth = 0;  // Of the subqueries inside expressions only.
  int volatile_count = 0;  // Of the bound expressions.
};

// The names that the items of a FROM clause define.
struct Namespace {
  struct Range {
    std::string schema;  // Empty if it has an alias.
    std::string name;
    OutputColumns columns;
  };

  // Adds a table or subquery.
  void add_range(Range range);
  // Throws 42712 if both have a range of one name.
  void append(Namespace other);

  std::vector<Range> ranges;
  OutputColumns columns;  // For `*` and unqualified names. A USING column occurs once.
};

struct CommonTable {
  const PgQuery__CommonTableExpr* definition;
  int subquery_depth;
  int reference_count = 0;
};

// One level of a query.
class QueryScope final : public Scope {
 public:
  // `outer_scope` is that of the enclosing query, or null. Throws 54001 if queries are nested too deeply.
  QueryScope(Planner& statement_planner, QueryScope* outer_scope, const PgQuery__WithClause* with_clause = nullptr);
  QueryScope(const QueryScope&) = delete;
  QueryScope& operator=(const QueryScope&) = delete;
  ~QueryScope() override { --planner.query_depth; }

  ExpressionPointer bind_column(std::span<const std::string_view> parts) override;
  ExpressionPointer bind_parameter(int number) override;
  std::shared_ptr<const Subquery> bind_subquery(const PgQuery__Node& select, bool is_existence_test) override;

  ExpressionPointer bind(const PgQuery__Node& node, std::string_view clause, bool allows_aggregates = false);
  // Returns the conjuncts of `condition`, which may be null.
  Expressions bind_conjuncts(const PgQuery__Node* condition, std::string_view clause, bool allows_aggregates = false);
  // Appends the columns of `target`, an item of a select list or of RETURNING, which may be `*`.
  void bind_target(const PgQuery__ResTarget& target, std::string_view clause, OutputColumns& columns);
  bool is_local(int slot) const { return slot >= first_slot; }

  Planner& planner;
  QueryScope* const outer;
  const int first_slot;
  Namespace names;
  std::vector<CommonTable> common_tables;
  size_t visible_common_table_count = 0;  // A definition sees only the earlier ones.
  bool qualifies_names = false;           // In EXPLAIN.

 private:
  const Namespace::Range* find_range(std::span<const std::string_view> qualifier) const;
  [[noreturn]] static void throw_missing_range(std::string_view name);
};

// A table, a planned subquery or function, or a join of two items.
struct FromItem {
  enum class Kind : uint8_t { table, plan, inner_join, left_join };

  Kind kind = Kind::table;
  int first_slot = 0;
  int end_slot = 0;
  std::optional<TableSource> source;
  PlanPointer plan;
  std::vector<FromItem> children;
  Expressions conditions;  // Of a join.
};

// from_clause.cpp

// Adds the names of `items` to `scope`.
std::vector<FromItem> bind_from_clause(QueryScope& scope, NodeList items);
FromItem bind_table(QueryScope& scope, const Table& table, const PgQuery__Alias* alias, Namespace& names);
// Returns null unless `node` is a call of generate_series.
const PgQuery__FuncCall* find_series_call(const PgQuery__Node& node);
Series bind_series(QueryScope& scope, const PgQuery__FuncCall& call);

// joins.cpp

struct JoinPlan {
  PlanPointer root;
  bool is_ordered = false;
};
// Call it after binding all expressions that read `items`.
JoinPlan plan_joins(QueryScope& scope, std::vector<FromItem>& items, const Expressions& conditions,
                    std::span<const SortKey> order = {}, bool has_limit = false);
// Plans the rows of an EXISTS subquery as a lookup in a hash table that is built once in a statement, as PostgreSQL's
// hash semi join does. Returns null unless `conditions` compare a value of `items` with one of an enclosing query,
// which no index could look up. `items` must neither read an enclosing query nor call a volatile function.
PlanPointer plan_hashed_existence_test(QueryScope& scope, std::vector<FromItem>& items, const Expressions& conditions);

// grouping.cpp

class GroupingBuilder {
 public:
  GroupingBuilder(QueryScope& scope, const std::vector<FromItem>& items, const Expressions& keys);
  // Rewrites `expression` to read a group's slots. Throws 42803 if it reads a column that varies within a group.
  ExpressionPointer rewrite(const ExpressionPointer& expression);

  Grouping grouping;

 private:
  ExpressionPointer replace_subtree(const ExpressionPointer& subtree);
  void add_dependent_slots(const FromItem& item);
  void carry_slot(int slot, std::string_view name);

  QueryScope& scope_;
  std::set<int> grouped_slots_;  // The plain keys, and the columns of each table whose primary key is among those.
};

// select.cpp

enum class SelectUse : uint8_t {
  rows,
  untyped_rows,    // The caller gives literals their types.
  existence_test,  // The subquery of EXISTS.
};
QueryPlan plan_select(Planner& planner, const PgQuery__SelectStmt& select, QueryScope* outer,
                      SelectUse use = SelectUse::rows);
void set_outputs(StatementPlan& plan, const OutputColumns& columns);

}  // namespace faultline::sql
