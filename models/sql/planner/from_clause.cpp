// Resolves the tables, subqueries and joins of a FROM clause.

#include <faultline/models/sql/expression/nodes.hpp>
#include <faultline/models/sql/planner/query.hpp>

namespace faultline::sql {
namespace {

void rename_columns(OutputColumns& columns, NodeList names, std::string_view range_name) {
  if (names.size() > columns.size())
    throw SqlError(sqlstate::invalid_column_reference, "table \"{}\" has {} columns available but {} columns specified",
                   range_name, columns.size(), names.size());
  for (size_t index = 0; index < names.size(); ++index) columns[index].name = names[index]->string->sval;
}

// While it binds one item, the scope has no names, so that the item sees those of enclosing queries only.
class FromBinder {
 public:
  explicit FromBinder(QueryScope& scope) : scope_(scope), planner_(scope.planner) {}

  // Adds the item's names to `names`.
  FromItem bind_item(const PgQuery__Node& node, Namespace& names) {
    constexpr int max_item_count = 64;  // Of tables and joins; the executor recurses once for each.
    if (++item_count_ > max_item_count)
      throw SqlError(sqlstate::statement_too_complex, "FROM has more than {} tables and joins", max_item_count);
    const int first_slot = planner_.get_slot_count();
    FromItem item;
    if (const auto* relation = SQL_AS(node, RANGE_VAR, range_var)) {
      item = bind_relation(*relation, names);
    } else if (const auto* join = SQL_AS(node, JOIN_EXPR, join_expr)) {
      item = bind_join(*join, names);
    } else if (const auto* subquery = SQL_AS(node, RANGE_SUBSELECT, range_subselect)) {
      if (subquery->lateral != 0) throw_unsupported("LATERAL");
      item = bind_query(plan_select(planner_, *subquery->subquery->select_stmt, &scope_), "", subquery->alias, names);
    } else if (const auto* function = SQL_AS(node, RANGE_FUNCTION, range_function)) {
      item = bind_function(*function, names);
    } else {
      throw_unsupported("TABLESAMPLE or XMLTABLE");
    }
    item.first_slot = first_slot;
    item.end_slot = planner_.get_slot_count();
    return item;
  }

 private:
  FromItem bind_query(QueryPlan query, std::string name, const PgQuery__Alias* alias, Namespace& names) {
    if (alias != nullptr) name = alias->aliasname;
    if (alias != nullptr) rename_columns(query.columns, SQL_LIST(*alias, colnames), name);
    Assignments assignments;
    for (OutputColumn& column : query.columns) {
      const int slot = planner_.allocate_slots(1);
      assignments.push_back({slot, column.value});
      column.value = make_column(slot, column.value->type, name + "." + column.name);
    }
    names.add_range({"", std::move(name), std::move(query.columns)});
    return {.kind = FromItem::Kind::plan, .plan = make_projection_node(query.root, std::move(assignments), false)};
  }

  FromItem bind_relation(const PgQuery__RangeVar& relation, Namespace& names) {
    const QualifiedName name = QualifiedName::from_tree(relation);
    for (QueryScope* scope = &scope_; scope != nullptr && name.schema.empty(); scope = scope->outer)
      for (size_t index = 0; index < scope->visible_common_table_count; ++index)
        if (scope->common_tables[index].definition->ctename == name.name)
          return bind_query(plan_common_table(*scope, index), name.name, relation.alias, names);
    const NamedObject found = planner_.catalog.find_object(name, *planner_.search_path);
    if (found.view != nullptr) return bind_query(plan_view(*found.view), name.name, relation.alias, names);
    if (found.sequence != nullptr) throw_unsupported("a sequence in FROM", name.location);
    planner_.plan.reads_tables = true;
    return bind_table(scope_, planner_.catalog.get_table(name, *planner_.search_path), relation.alias, names);
  }

  // A WITH query is expanded at each reference, which is wrong for a volatile one that would then run twice.
  QueryPlan plan_common_table(QueryScope& owner, size_t index) {
    CommonTable& table = owner.common_tables[index];
    const PgQuery__CommonTableExpr& definition = *table.definition;
    const size_t visible_count = std::exchange(owner.visible_common_table_count, index);
    Namespace owner_names = std::exchange(owner.names, {});
    const int volatile_count = planner_.volatile_count;
    QueryPlan query = plan_select(planner_, *definition.ctequery->select_stmt, &owner);
    owner.names = std::move(owner_names);
    owner.visible_common_table_count = visible_count;
    if (planner_.volatile_count != volatile_count &&
        (++table.reference_count > 1 || table.subquery_depth != planner_.subquery_depth))
      throw_unsupported("a volatile WITH query that is read twice or in a subquery", definition.location);
    rename_columns(query.columns, SQL_LIST(definition, aliascolnames), definition.ctename);
    return query;
  }

  QueryPlan plan_view(const View& view) {
    const PgQuery__ViewStmt& definition = *view.definition->get_root()->view_stmt;
    const SearchPath* search_path = std::exchange(planner_.search_path, &view.search_path);
    QueryPlan query = plan_select(planner_, *definition.query->select_stmt, nullptr);
    planner_.search_path = search_path;
    planner_.dependencies.insert(view.id);
    rename_columns(query.columns, SQL_LIST(definition, aliases), view.name);
    return query;
  }

  FromItem bind_function(const PgQuery__RangeFunction& function, Namespace& names) {
    const PgQuery__FuncCall* call = find_series_call(*function.functions[0]->list->items[0]);
    if (call == nullptr || function.n_functions > 1) throw_unsupported("a function in FROM other than generate_series");
    if (function.ordinality != 0 || function.n_coldeflist > 0)
      throw_unsupported("WITH ORDINALITY or a column definition list");
    Series series;
    try {
      series = bind_series(scope_, *call);
    } catch (const SqlError& error) {
      const bool is_missing_name =
          error.sqlstate == sqlstate::undefined_column || error.sqlstate == sqlstate::undefined_table;
      if (is_missing_name && item_count_ > 1)
        throw_unsupported("a function in FROM that reads an earlier table (LATERAL)");
      throw;
    }
    const std::string name = function.alias != nullptr ? function.alias->aliasname : "generate_series";
    const ExpressionPointer value = make_column(series.slot, series.start->type.id, name);
    return bind_query({make_series_node(nullptr, std::move(series)), {{name, value}}}, name, function.alias, names);
  }

  FromItem bind_join(const PgQuery__JoinExpr& join, Namespace& names) {
    if (join.jointype == PG_QUERY__JOIN_TYPE__JOIN_FULL) throw_unsupported("FULL JOIN");
    if (join.alias != nullptr || join.join_using_alias != nullptr) throw_unsupported("an alias for a join");
    const bool is_inner = join.jointype == PG_QUERY__JOIN_TYPE__JOIN_INNER;
    const bool is_right = join.jointype == PG_QUERY__JOIN_TYPE__JOIN_RIGHT;
    FromItem item{is_inner ? FromItem::Kind::inner_join : FromItem::Kind::left_join};
    Namespace left;
    Namespace right;
    item.children.push_back(bind_item(*join.larg, left));
    item.children.push_back(bind_item(*join.rarg, right));
    if (is_right) std::swap(item.children[0], item.children[1]);

    std::vector<std::string> merged_names;
    for (const std::string_view name : get_strings(SQL_LIST(join, using_clause))) merged_names.emplace_back(name);
    for (const OutputColumn& column : left.columns)
      if (join.is_natural != 0 && std::ranges::contains(right.columns, column.name, &OutputColumn::name))
        merged_names.push_back(column.name);
    Namespace joined;
    for (const std::string& name : merged_names) {
      if (std::ranges::contains(joined.columns, name, &OutputColumn::name))
        throw SqlError(sqlstate::duplicate_column, "column name \"{}\" appears more than once in USING clause", name);
      Expressions sides{take_using_column(left, name), take_using_column(right, name)};
      const Expressions original = sides;
      const Type type = coerce_to_common_type(sides, "JOIN/USING");
      item.conditions.push_back(make_comparison(Comparison::equal, original[0], original[1]));
      // For an inner join, PostgreSQL prefers the side that needs no cast.
      const bool uses_right = is_right || (is_inner && original[0]->type != type && original[1]->type == type);
      joined.columns.push_back({name, sides[uses_right ? 1 : 0]});
    }
    joined.append(std::move(left));
    joined.append(std::move(right));
    scope_.names = std::move(joined);
    item.conditions.append_range(scope_.bind_conjuncts(join.quals, "JOIN/ON"));
    names.append(std::exchange(scope_.names, {}));
    return item;
  }

  ExpressionPointer take_using_column(Namespace& names, const std::string& name) {
    const auto count = std::ranges::count(names.columns, name, &OutputColumn::name);
    if (count != 1)
      throw SqlError(count == 0 ? sqlstate::undefined_column : sqlstate::ambiguous_column,
                     "column \"{}\" of USING must occur once on each side of the join, not {} times", name, count);
    const auto column = std::ranges::find(names.columns, name, &OutputColumn::name);
    ExpressionPointer value = column->value;
    names.columns.erase(column);
    planner_.mark_used(*value);
    return value;
  }

  QueryScope& scope_;
  Planner& planner_;
  int item_count_ = 0;
};

}  // namespace

FromItem bind_table(QueryScope& scope, const Table& table, const PgQuery__Alias* alias, Namespace& names) {
  TableSource source =
      scope.planner.make_table_source(table, alias != nullptr ? alias->aliasname : table.name, scope.qualifies_names);
  Namespace::Range range{alias != nullptr ? "" : table.schema, source.alias};
  for (size_t index = 0; index < table.columns.size(); ++index)
    range.columns.push_back({table.columns[index].name, source.columns[index]});
  if (alias != nullptr) rename_columns(range.columns, SQL_LIST(*alias, colnames), source.alias);
  names.add_range(std::move(range));
  return {FromItem::Kind::table, source.first_slot, source.get_end_slot(), std::move(source)};
}

std::vector<FromItem> bind_from_clause(QueryScope& scope, NodeList items) {
  scope.qualifies_names |= scope.outer != nullptr || items.size() > 1 ||
                           (items.size() == 1 && items[0]->node_case == PG_QUERY__NODE__NODE_JOIN_EXPR);
  Namespace names = std::exchange(scope.names, {});
  FromBinder binder(scope);
  std::vector<FromItem> bound;
  for (const PgQuery__Node* item : items) bound.push_back(binder.bind_item(*item, names));
  scope.names = std::move(names);
  return bound;
}

const PgQuery__FuncCall* find_series_call(const PgQuery__Node& node) {
  const auto* call = SQL_AS(node, FUNC_CALL, func_call);
  return call != nullptr && get_strings(SQL_LIST(*call, funcname)).back() == "generate_series" ? call : nullptr;
}

Series bind_series(QueryScope& scope, const PgQuery__FuncCall& call) {
  if (call.over != nullptr || call.agg_filter != nullptr || call.agg_distinct != 0 || call.n_agg_order > 0)
    throw SqlError(sqlstate::wrong_object_type, "generate_series is not an aggregate function");
  Expressions arguments;
  for (const PgQuery__Node* argument : SQL_LIST(call, args))
    arguments.push_back(scope.bind(*argument, "generate_series"));
  const auto throw_undefined = [] {
    throw SqlError(sqlstate::undefined_function,
                   "generate_series takes integers or numerics with an optional step, or timestamps and an interval");
  };
  if (arguments.size() != 2 && arguments.size() != 3) throw_undefined();
  const bool is_temporal = is_datetime(arguments[0]->type.id) || is_datetime(arguments[1]->type.id);
  if (is_temporal && arguments.size() == 2) throw_undefined();
  if (arguments.size() == 2) arguments.push_back(make_constant(Value::from_integer(1), TypeId::int4));
  TypeId type = is_temporal ? TypeId::unknown : TypeId::int4;
  for (const ExpressionPointer& value : std::span(arguments).first(is_temporal ? 2 : 3))
    type = std::max(type, value->type.id);
  if (type == TypeId::date) type = TypeId::timestamptz;
  const TypeId step_type = is_temporal ? TypeId::interval : type;
  if (is_temporal ? !is_datetime(type) : type > TypeId::numeric) throw_undefined();
  for (size_t index = 0; index < arguments.size(); ++index) {
    const TypeId target = index == 2 ? step_type : type;
    if (!can_cast(arguments[index]->type.id, target, CastContext::implicit)) throw_undefined();
    arguments[index] = coerce_expression(arguments[index], target, CastContext::implicit);
  }
  const int slot = scope.planner.allocate_slots(2);
  return {slot,
          arguments[0],
          arguments[1],
          arguments[2],
          bind_operator("+", make_column(slot, type, "value"), make_column(slot + 1, step_type, "step")),
          parse_value("0", step_type)};
}

}  // namespace faultline::sql
