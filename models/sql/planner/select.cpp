#include <faultline/models/sql/planner/query.hpp>

namespace faultline::sql {
namespace {

// Binds the clauses of one SELECT in the order in which PostgreSQL reports their errors, then stacks the plan nodes.
class SelectPlanner {
 public:
  SelectPlanner(Planner& planner, const PgQuery__SelectStmt& select, QueryScope* outer)
      : planner_(planner), select_(select), scope_(planner, outer, select.with_clause) {}

  QueryPlan plan(SelectUse use) {
    if (select_.into_clause != nullptr) throw_unsupported("SELECT INTO");
    if (select_.n_window_clause > 0) throw_unsupported("WINDOW");
    if (select_.limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES) throw_unsupported("WITH TIES");
    bind_input();
    for (OutputColumn& column : columns_)
      if (use != SelectUse::untyped_rows || select_.n_distinct_clause > 0)
        column.value = resolve_unknown_type(column.value);
    conditions_ = scope_.bind_conjuncts(select_.where_clause, "WHERE");
    having_ = scope_.bind_conjuncts(select_.having_clause, "HAVING", true);
    bind_order();
    for (const PgQuery__Node* key : SQL_LIST(select_, group_clause)) bind_group_key(*key);
    bind_distinct();
    const ExpressionPointer offset = bind_limit(select_.limit_offset, "OFFSET");
    const ExpressionPointer count = bind_limit(select_.limit_count, "LIMIT");
    const bool is_grouped = !group_keys_.empty() || select_.having_clause != nullptr || has_aggregates();
    bind_locking_clauses(is_grouped);

    JoinPlan input;
    if (use == SelectUse::existence_test && has_constant_input_)
      input.root = plan_hashed_existence_test(scope_, items_, conditions_);
    if (!input.root)
      input = plan_joins(scope_, items_, conditions_, is_grouped || series_ ? std::span<const SortKey>() : order_,
                         count != nullptr);
    root_ = input.root;
    if (is_grouped) add_grouping();
    if (series_) root_ = make_series_node(root_, *series_);
    add_projection();
    if (!distinct_keys_.empty() && !is_distinct_on_) root_ = make_distinct_node(root_, distinct_keys_);
    if (!order_.empty() && !input.is_ordered) root_ = make_sort_node(root_, order_);
    if (is_distinct_on_) root_ = make_distinct_node(root_, distinct_keys_);
    for (auto& [lock, sources] : locks_) root_ = make_lock_node(root_, std::move(sources), lock);
    if (count || offset) root_ = make_limit_node(root_, count, offset);
    return {root_, columns_};
  }

 private:
  void bind_input() {
    if (select_.op != PG_QUERY__SET_OPERATION__SETOP_NONE) return adopt_input(plan_union());
    if (select_.n_values_lists > 0) return adopt_input(plan_values());
    const size_t first_reference = planner_.referenced_slots.size();
    const int earlier_volatile_count = planner_.volatile_count;
    items_ = bind_from_clause(scope_, SQL_LIST(select_, from_clause));
    has_constant_input_ = planner_.volatile_count == earlier_volatile_count &&
                          std::ranges::all_of(std::span(planner_.referenced_slots).subspan(first_reference),
                                              [this](int slot) { return scope_.is_local(slot); });
    for (const PgQuery__Node* node : SQL_LIST(select_, target_list)) {
      const PgQuery__ResTarget& target = *node->res_target;
      const PgQuery__FuncCall* call = find_series_call(*target.val);
      if (call == nullptr) {
        scope_.bind_target(target, "SELECT", columns_);
        continue;
      }
      if (series_) throw_unsupported("a second generate_series in a select list", call->location);
      series_ = bind_series(scope_, *call);
      columns_.push_back({*target.name != 0 ? target.name : "generate_series",
                          make_column(series_->slot, series_->start->type.id, "generate_series")});
    }
  }

  void adopt_input(QueryPlan input) {
    items_.push_back({FromItem::Kind::plan, scope_.first_slot, planner_.get_slot_count(), {}, std::move(input.root)});
    scope_.names.columns = columns_ = std::move(input.columns);
  }

  // Gives each column of `rows` one type and one slot, which it appends to `slots`.
  OutputColumns unify_columns(std::vector<Expressions>& rows, std::string_view construct, std::vector<int>& slots) {
    const size_t column_count = rows.front().size();
    for (const Expressions& row : rows)
      if (row.size() != column_count)
        throw SqlError(sqlstate::syntax_error, "all parts of {} must have the same number of columns", construct);
    OutputColumns columns;
    for (size_t column = 0; column < column_count; ++column) {
      Expressions values;
      for (const Expressions& row : rows) values.push_back(row[column]);
      const Type type = coerce_to_common_type(values, construct);
      for (size_t row = 0; row < rows.size(); ++row) rows[row][column] = values[row];
      const std::string name = fmt::format("column{}", column + 1);
      columns.push_back({name, make_column(slots.emplace_back(planner_.allocate_slots(1)), type, name)});
    }
    return columns;
  }

  QueryPlan plan_values() {
    std::vector<Expressions> rows;
    for (const PgQuery__Node* list : SQL_LIST(select_, values_lists)) {
      Expressions& row = rows.emplace_back();
      for (const PgQuery__Node* item : SQL_LIST(*list->list, items)) row.push_back(scope_.bind(*item, "VALUES"));
    }
    std::vector<int> slots;
    OutputColumns columns = unify_columns(rows, "VALUES", slots);
    return {make_values_node(std::move(rows), std::move(slots)), std::move(columns)};
  }

  QueryPlan plan_union() {
    if (select_.op != PG_QUERY__SET_OPERATION__SETOP_UNION) throw_unsupported("INTERSECT or EXCEPT");
    const std::array sides{plan_select(planner_, *select_.larg, &scope_, SelectUse::untyped_rows),
                           plan_select(planner_, *select_.rarg, &scope_, SelectUse::untyped_rows)};
    std::vector<Expressions> rows{get_values(sides[0].columns), get_values(sides[1].columns)};
    std::vector<int> slots;
    OutputColumns columns = unify_columns(rows, "UNION", slots);
    std::vector<PlanPointer> children;
    for (size_t side = 0; side < sides.size(); ++side) {
      Assignments assignments;
      for (size_t column = 0; column < slots.size(); ++column)
        assignments.push_back({slots[column], rows[side][column]});
      children.push_back(make_projection_node(sides[side].root, std::move(assignments), false));
    }
    for (size_t column = 0; column < columns.size(); ++column) columns[column].name = sides[0].columns[column].name;
    const PlanPointer root = make_append_node(std::move(children));
    return {select_.all != 0 ? root : make_distinct_node(root, get_values(columns)), columns};
  }

  static Expressions get_values(const OutputColumns& columns) {
    Expressions values;
    for (const OutputColumn& column : columns) values.push_back(column.value);
    return values;
  }

  static bool contains_equivalent(const Expressions& expressions, const Expression& expression) {
    return std::ranges::any_of(expressions, [&](const auto& other) { return are_equivalent(*other, expression); });
  }

  // Resolves an output column's position or name, or else an expression. In GROUP BY, an input column's name wins.
  ExpressionPointer bind_key(const PgQuery__Node& node, std::string_view clause) {
    if (const auto* constant = SQL_AS(node, A_CONST, a_const)) {
      if (constant->val_case != PG_QUERY__A__CONST__VAL_IVAL)
        throw_at(constant->location, SqlError(sqlstate::syntax_error, "non-integer constant in {}", clause));
      const int position = constant->ival->ival;
      if (position >= 1 && position <= std::ssize(columns_)) return columns_[position - 1].value;
      throw_at(constant->location,
               SqlError(sqlstate::invalid_column_reference, "{} position {} is not in select list", clause, position));
    }
    ExpressionPointer found;
    if (const auto* reference = SQL_AS(node, COLUMN_REF, column_ref);
        reference != nullptr && reference->n_fields == 1) {
      const std::string_view name = get_strings(SQL_LIST(*reference, fields)).front();
      const bool is_input =
          clause == "GROUP BY" && std::ranges::contains(scope_.names.columns, name, &OutputColumn::name);
      for (const OutputColumn& column : columns_) {
        if (is_input || column.name != name) continue;
        if (found && !are_equivalent(*found, *column.value))
          throw SqlError(sqlstate::ambiguous_column, "{} \"{}\" is ambiguous", clause, name);
        found = column.value;
      }
    }
    if (found) return found;
    found = resolve_unknown_type(scope_.bind(node, clause, clause != "GROUP BY"));
    if (select_.op != PG_QUERY__SET_OPERATION__SETOP_NONE)
      throw_unsupported("an expression in the ORDER BY of a UNION");
    return found;
  }

  void bind_order() {
    for (const PgQuery__Node* node : SQL_LIST(select_, sort_clause)) {
      const PgQuery__SortBy& sort = *node->sort_by;
      if (sort.sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_USING)
        throw_unsupported("ORDER BY ... USING", sort.location);
      const bool is_descending = sort.sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
      const bool has_nulls_first = sort.sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                                       ? is_descending
                                       : sort.sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
      order_.push_back({bind_key(*sort.node, "ORDER BY"), is_descending, has_nulls_first});
    }
  }

  void bind_group_key(const PgQuery__Node& node) {
    if (node.node_case == PG_QUERY__NODE__NODE_GROUPING_SET) throw_unsupported("ROLLUP, CUBE or GROUPING SETS");
    if (const auto* row = SQL_AS(node, ROW_EXPR, row_expr)) {
      for (const PgQuery__Node* key : SQL_LIST(*row, args)) bind_group_key(*key);
      return;
    }
    group_keys_.push_back(bind_key(node, "GROUP BY"));
    if (contains_kind(*group_keys_.back(), Expression::Kind::aggregate))
      throw SqlError(sqlstate::grouping_error, "aggregate functions are not allowed in GROUP BY");
  }

  void bind_distinct() {
    if (select_.n_distinct_clause == 0) return;
    is_distinct_on_ = select_.distinct_clause[0]->node_case != PG_QUERY__NODE__NODE__NOT_SET;
    if (!is_distinct_on_) distinct_keys_ = get_values(columns_);
    for (const PgQuery__Node* key : is_distinct_on_ ? SQL_LIST(select_, distinct_clause) : NodeList())
      distinct_keys_.push_back(bind_key(*key, "DISTINCT ON"));
    Expressions sorted;
    for (const SortKey& key : order_) {
      const auto is_sorted = [&](const auto& distinct_key) { return contains_equivalent(sorted, *distinct_key); };
      if (contains_equivalent(distinct_keys_, *key.expression))
        sorted.push_back(key.expression);
      else if (!is_distinct_on_)
        throw SqlError(sqlstate::invalid_column_reference,
                       "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
      else if (!std::ranges::all_of(distinct_keys_, is_sorted))
        throw SqlError(sqlstate::invalid_column_reference,
                       "SELECT DISTINCT ON expressions must match initial ORDER BY expressions");
    }
  }

  ExpressionPointer bind_limit(const PgQuery__Node* node, std::string_view clause) {
    if (node == nullptr) return nullptr;
    ExpressionPointer value = coerce_expression(scope_.bind(*node, clause), TypeId::int8, CastContext::assignment,
                                                fmt::format("argument of {}", clause));
    std::vector<int> slots;
    collect_columns(*value, slots);
    if (std::ranges::any_of(slots, [this](int slot) { return scope_.is_local(slot); }))
      throw SqlError(sqlstate::invalid_column_reference, "argument of {} must not contain variables", clause);
    return value;
  }

  // Calls `visit` with each expression that is evaluated after grouping.
  void visit_outputs(const std::function<void(ExpressionPointer&)>& visit) {
    for (OutputColumn& column : columns_) visit(column.value);
    for (SortKey& key : order_) visit(key.expression);
    for (ExpressionPointer& key : distinct_keys_) visit(key);
  }

  bool has_aggregates() {
    bool found = false;
    visit_outputs([&](const ExpressionPointer& value) { found |= contains_kind(*value, Expression::Kind::aggregate); });
    return found;
  }

  void bind_locking_clauses(bool is_grouped) {
    using enum store::Lock;
    for (const PgQuery__Node* node : SQL_LIST(select_, locking_clause)) {
      const PgQuery__LockingClause& clause = *node->locking_clause;
      if (is_grouped || series_ || select_.n_distinct_clause > 0)
        throw_unsupported("a row lock with aggregates, GROUP BY, DISTINCT or generate_series");
      if (clause.wait_policy != PG_QUERY__LOCK_WAIT_POLICY__LockWaitBlock) throw_unsupported("NOWAIT or SKIP LOCKED");
      std::vector<std::string_view> names;
      for (const PgQuery__Node* relation : SQL_LIST(clause, locked_rels)) {
        names.emplace_back(relation->range_var->relname);
        if (!std::ranges::contains(scope_.names.ranges, names.back(), &Namespace::Range::name))
          throw SqlError(sqlstate::undefined_table, "relation \"{}\" in the locking clause not found in FROM clause",
                         names.back());
      }
      std::vector<TableSource> sources;
      for (FromItem& item : items_) collect_locked_tables(item, names, false, sources);
      for (const std::string_view name : names)
        if (!std::ranges::contains(sources, name, &TableSource::alias))
          throw_unsupported("a row lock on a subquery or view");
      const std::array locks{key_share, share, no_key_update, update};
      locks_.emplace_back(locks.at(clause.strength - PG_QUERY__LOCK_CLAUSE_STRENGTH__LCS_FORKEYSHARE),
                          std::move(sources));
      planner_.plan.takes_locks = true;
    }
  }

  static void collect_locked_tables(FromItem& item, std::span<const std::string_view> names, bool is_nullable,
                                    std::vector<TableSource>& sources) {
    for (FromItem& child : item.children)
      collect_locked_tables(child, names,
                            is_nullable || (item.kind == FromItem::Kind::left_join && &child == &item.children[1]),
                            sources);
    if (item.kind == FromItem::Kind::plan && names.empty()) throw_unsupported("a row lock on a subquery or view");
    if (!item.source || (!names.empty() && !std::ranges::contains(names, item.source->alias))) return;
    if (is_nullable) throw_unsupported("a row lock on the nullable side of an outer join");
    item.source->needs_stored_row = true;
    sources.push_back(*item.source);
  }

  void add_grouping() {
    if (series_) throw_unsupported("generate_series in the select list of a grouped query");
    GroupingBuilder builder(scope_, items_, group_keys_);
    visit_outputs([&](ExpressionPointer& value) { value = builder.rewrite(value); });
    for (ExpressionPointer& condition : having_) condition = builder.rewrite(condition);
    root_ = make_filter_node(make_aggregate_node(root_, std::move(builder.grouping)), having_);
  }

  // Computes each output once, so that a volatile one is sorted by the value that is returned.
  void add_projection() {
    Assignments assignments;
    const auto refer_to = [](const Assignment& computed) {
      return make_column(computed.slot, computed.value->type, format_expression(*computed.value));
    };
    for (OutputColumn& column : columns_) {
      const Expression& value = *column.value;
      if (value.type.id == TypeId::unknown || (value.kind == Expression::Kind::column && scope_.is_local(value.index)))
        continue;
      column.value = refer_to(assignments.emplace_back(planner_.allocate_slots(1), column.value));
    }
    visit_outputs([&](ExpressionPointer& key) {
      for (const Assignment& computed : assignments)
        if (are_equivalent(*computed.value, *key)) key = refer_to(computed);
    });
    if (!is_distinct_on_ && !distinct_keys_.empty()) distinct_keys_ = get_values(columns_);
    root_ = make_projection_node(root_, std::move(assignments));
  }

  Planner& planner_;
  const PgQuery__SelectStmt& select_;
  QueryScope scope_;
  std::vector<FromItem> items_;
  bool has_constant_input_ = false;  // `items_` give the same rows throughout the statement.
  OutputColumns columns_;
  std::optional<Series> series_;
  Expressions conditions_;
  Expressions group_keys_;
  Expressions having_;
  Expressions distinct_keys_;
  bool is_distinct_on_ = false;
  std::vector<SortKey> order_;
  std::vector<std::pair<store::Lock, std::vector<TableSource>>> locks_;
  PlanPointer root_;
};

}  // namespace

QueryPlan plan_select(Planner& planner, const PgQuery__SelectStmt& select, QueryScope* outer, SelectUse use) {
  return std::make_unique<SelectPlanner>(planner, select, outer)->plan(use);
}

void set_outputs(StatementPlan& plan, const OutputColumns& columns) {
  std::vector<ResultColumn> result_columns;
  for (const OutputColumn& column : columns) {
    plan.outputs.push_back(resolve_unknown_type(column.value));
    result_columns.push_back({column.name, plan.outputs.back()->type});
  }
  plan.columns = std::make_shared<std::vector<ResultColumn>>(std::move(result_columns));
}

std::set<ObjectId> find_view_dependencies(const PgQuery__Node& view, const Catalog& catalog, const Settings& settings) {
  ParameterTypes parameters;
  Planner planner(catalog, settings, parameters);
  const QueryPlan query = plan_select(planner, *view.view_stmt->query->select_stmt, nullptr);
  std::vector<std::string_view> names = get_strings(SQL_LIST(*view.view_stmt, aliases));
  if (names.size() > query.columns.size())
    throw SqlError(sqlstate::syntax_error, "CREATE VIEW specifies more column names than columns");
  for (const OutputColumn& column : std::span(query.columns).subspan(names.size())) names.emplace_back(column.name);
  for (const std::string_view name : names)
    if (std::ranges::count(names, name) > 1)
      throw SqlError(sqlstate::duplicate_column, "column \"{}\" specified more than once", name);
  return std::move(planner.dependencies);
}

}  // namespace faultline::sql
