#include <faultline/models/sql/planner/query.hpp>

namespace faultline::sql {
namespace {

const OutputColumn* find_output_column(const OutputColumns& columns, std::string_view name) {
  const auto found = std::ranges::find(columns, name, &OutputColumn::name);
  if (found == columns.end()) return nullptr;
  if (std::ranges::contains(found + 1, columns.end(), name, &OutputColumn::name))
    throw SqlError(sqlstate::ambiguous_column, "column reference \"{}\" is ambiguous", name);
  return &*found;
}

}  // namespace

int Planner::allocate_slots(size_t count) {
  constexpr size_t max_slot_count = 100'000;  // Views and WITH queries are expanded at each reference.
  const int first = get_slot_count();
  if (first + count > max_slot_count)
    throw SqlError(sqlstate::statement_too_complex, "the statement has more than {} columns in all", max_slot_count);
  is_slot_used.resize(first + count);
  return first;
}

void Planner::mark_used(const Expression& expression) {
  const size_t first = referenced_slots.size();
  collect_columns(expression, referenced_slots);
  for (const int slot : std::span(referenced_slots).subspan(first)) is_slot_used[slot] = true;
}

TableSource Planner::make_table_source(const Table& table, std::string alias, bool qualifies_names) {
  TableSource source(table, std::move(alias), get_slot_count(), qualifies_names);
  allocate_slots(source.get_end_slot() - source.first_slot);
  dependencies.insert(table.id);
  return source;
}

void Namespace::add_range(Range range) {
  OutputColumns range_columns = range.columns;
  append({{std::move(range)}, std::move(range_columns)});
}

void Namespace::append(Namespace other) {
  for (Range& range : other.ranges) {
    const auto conflicts = [&](const Range& earlier) {
      return earlier.name == range.name &&
             (earlier.schema == range.schema || earlier.schema.empty() || range.schema.empty());
    };
    if (std::ranges::any_of(ranges, conflicts))
      throw SqlError(sqlstate::duplicate_alias, "table name \"{}\" specified more than once", range.name);
    ranges.push_back(std::move(range));
  }
  columns.append_range(other.columns);
}

// Each level takes a slot, so that the limit on slots also bounds the number of queries.
QueryScope::QueryScope(Planner& statement_planner, QueryScope* outer_scope, const PgQuery__WithClause* with_clause)
    : planner(statement_planner), outer(outer_scope), first_slot(planner.allocate_slots(1)) {
  constexpr int max_query_depth = 32;
  if (planner.query_depth == max_query_depth)
    throw SqlError(sqlstate::statement_too_complex, "queries and views are nested more than {} levels deep",
                   max_query_depth);
  if (with_clause != nullptr && with_clause->recursive != 0) throw_unsupported("WITH RECURSIVE", with_clause->location);
  for (const PgQuery__Node* node : with_clause != nullptr ? SQL_LIST(*with_clause, ctes) : NodeList()) {
    const PgQuery__CommonTableExpr& definition = *node->common_table_expr;
    if (definition.ctequery->node_case != PG_QUERY__NODE__NODE_SELECT_STMT)
      throw_unsupported("INSERT, UPDATE or DELETE in WITH", definition.location);
    for (const CommonTable& earlier : common_tables)
      if (std::string_view(earlier.definition->ctename) == definition.ctename)
        throw SqlError(sqlstate::duplicate_alias, "WITH query name \"{}\" specified more than once",
                       definition.ctename);
    common_tables.push_back({&definition, planner.subquery_depth});
  }
  visible_common_table_count = common_tables.size();
  ++planner.query_depth;
}

const Namespace::Range* QueryScope::find_range(std::span<const std::string_view> qualifier) const {
  for (const QueryScope* scope = this; scope != nullptr; scope = scope->outer) {
    const Namespace::Range* found = nullptr;
    for (const Namespace::Range& range : scope->names.ranges) {
      if (range.name != qualifier.back() || (qualifier.size() > 1 && range.schema != qualifier.end()[-2])) continue;
      if (found != nullptr)
        throw SqlError(sqlstate::ambiguous_alias, "table reference \"{}\" is ambiguous", range.name);
      found = &range;
    }
    if (found != nullptr) return found;
  }
  return nullptr;
}

void QueryScope::throw_missing_range(std::string_view name) {
  throw SqlError(sqlstate::undefined_table, "missing FROM-clause entry for table \"{}\"", name);
}

ExpressionPointer QueryScope::bind_column(std::span<const std::string_view> parts) {
  const std::string_view name = parts.back();
  const OutputColumn* column = nullptr;
  if (parts.size() > 1) {
    const Namespace::Range* range = find_range(parts.first(parts.size() - 1));
    if (range == nullptr) throw_missing_range(parts.end()[-2]);
    column = find_output_column(range->columns, name);
  }
  for (const QueryScope* scope = this; parts.size() == 1 && column == nullptr && scope != nullptr; scope = scope->outer)
    column = find_output_column(scope->names.columns, name);
  if (column == nullptr) {
    if (parts.size() == 1 && find_range(parts) != nullptr) throw_unsupported("a reference to a whole row");
    if (name == "ctid" || name == "xmin" || name == "xmax" || name == "tableoid" || name == "ybctid")
      throw_unsupported(fmt::format("the system column {}", name));
    throw SqlError(sqlstate::undefined_column, "column \"{}\" does not exist", name);
  }
  planner.mark_used(*column->value);
  return column->value;
}

ExpressionPointer QueryScope::bind_parameter(int number) {
  constexpr int max_parameter_count = 65'535;
  std::vector<Type>& types = planner.parameters.types;
  if (planner.parameters.is_extensible && number > std::ssize(types) && number <= max_parameter_count)
    types.resize(number);
  if (number < 1 || number > std::ssize(types))
    throw SqlError(sqlstate::undefined_parameter, "there is no parameter ${}", number);
  return make_parameter(number - 1, types[number - 1]);
}

std::shared_ptr<const Subquery> QueryScope::bind_subquery(const PgQuery__Node& select, bool is_existence_test) {
  const int first_inner_slot = planner.get_slot_count();
  const size_t first_reference = planner.referenced_slots.size();
  ++planner.subquery_depth;
  const QueryPlan query =
      plan_select(planner, *select.select_stmt, this, is_existence_test ? SelectUse::existence_test : SelectUse::rows);
  --planner.subquery_depth;

  const auto subquery = std::make_shared<PlannedSubquery>();
  subquery->root = query.root;
  for (const OutputColumn& column : query.columns) {
    subquery->columns.push_back(column.value);
    subquery->column_types.push_back(column.value->type);
  }
  for (const int slot : std::span(planner.referenced_slots).subspan(first_reference))
    if (slot < first_inner_slot) subquery->outer_columns.push_back(slot);
  planner.plan.subqueries.push_back(subquery);
  return subquery;
}

ExpressionPointer QueryScope::bind(const PgQuery__Node& node, std::string_view clause, bool allows_aggregates) {
  ExpressionPointer expression = bind_expression(node, *this, clause, allows_aggregates);
  if (expression->volatility == Volatility::volatile_call) ++planner.volatile_count;
  return expression;
}

Expressions QueryScope::bind_conjuncts(const PgQuery__Node* condition, std::string_view clause,
                                       bool allows_aggregates) {
  if (condition == nullptr) return {};
  const ExpressionPointer expression = bind_condition(*condition, *this, clause, allows_aggregates);
  if (expression->volatility == Volatility::volatile_call) ++planner.volatile_count;
  return split_conjuncts(expression);
}

void QueryScope::bind_target(const PgQuery__ResTarget& target, std::string_view clause, OutputColumns& columns) {
  const auto* reference = SQL_AS(*target.val, COLUMN_REF, column_ref);
  if (reference == nullptr || reference->fields[reference->n_fields - 1]->node_case != PG_QUERY__NODE__NODE_A_STAR) {
    ExpressionPointer value = bind(*target.val, clause, clause == "SELECT");
    columns.push_back({*target.name != 0 ? target.name : get_default_column_name(*target.val), std::move(value)});
    return;
  }
  std::vector<std::string_view> qualifier = get_strings(SQL_LIST(*reference, fields));
  qualifier.pop_back();
  const Namespace::Range* range = qualifier.empty() ? nullptr : find_range(qualifier);
  if (!qualifier.empty() && range == nullptr) throw_missing_range(qualifier.back());
  if (qualifier.empty() && names.ranges.empty())
    throw SqlError(sqlstate::syntax_error, "SELECT * with no tables specified is not valid");
  for (const OutputColumn& column : range != nullptr ? range->columns : names.columns) {
    planner.mark_used(*column.value);
    columns.push_back(column);
  }
}

}  // namespace faultline::sql
