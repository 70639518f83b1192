// Plans INSERT, UPDATE, DELETE and COPY.

#include <numeric>

#include <faultline/models/sql/parser/script_reader.hpp>
#include <faultline/models/sql/planner/query.hpp>

namespace faultline::sql {
namespace {

// Returns null for DEFAULT.
ExpressionPointer bind_value(QueryScope& scope, const PgQuery__Node& node, std::string_view clause) {
  return node.node_case == PG_QUERY__NODE__NODE_SET_TO_DEFAULT ? nullptr : scope.bind(node, clause);
}

// `value` is null for DEFAULT.
ExpressionPointer assign_to_column(const Column& column, ExpressionPointer value, bool overrides_identity = false) {
  if (!value) return column.default_value ? column.default_value : make_constant({}, column.type);
  if (column.generated_value || (column.identity == Column::Identity::always && !overrides_identity))
    throw SqlError(sqlstate::generated_always, "column \"{}\" is GENERATED ALWAYS, and can only be set to DEFAULT",
                   column.name);
  return coerce_expression(std::move(value), column.type, CastContext::assignment,
                           fmt::format("column \"{}\"", column.name));
}

class WritePlanner {
 public:
  WritePlanner(Planner& planner, StatementPlan::Kind kind, const PgQuery__RangeVar& relation,
               const PgQuery__WithClause* with_clause, bool has_joins = false)
      : planner_(planner), plan_(planner.plan), scope_(planner, nullptr, with_clause), table_(find_table(relation)) {
    scope_.qualifies_names = has_joins;
    items_.push_back(bind_table(scope_, table_, relation.alias, target_names_));
    items_[0].source->needs_stored_row = true;
    plan_.kind = kind;
    plan_.target = items_[0].source;
    plan_.takes_locks = true;
    plan_.may_repeat_rows = has_joins;
  }

  void plan_insert(const PgQuery__InsertStmt& insert) {
    if (insert.override == PG_QUERY__OVERRIDING_KIND__OVERRIDING_USER_VALUE) throw_unsupported("OVERRIDING USER VALUE");
    overrides_identity_ = insert.override == PG_QUERY__OVERRIDING_KIND__OVERRIDING_SYSTEM_VALUE;
    for (const PgQuery__Node* node : SQL_LIST(insert, cols)) add_listed_column(get_assigned_column(*node->res_target));
    const PgQuery__SelectStmt* select = insert.select_stmt != nullptr ? insert.select_stmt->select_stmt : nullptr;
    Expressions values;
    if (select == nullptr) {
      plan_.root = make_values_node(std::vector<Expressions>(1), {});
    } else if (select->n_values_lists > 0 && select->n_sort_clause == 0 && select->limit_count == nullptr &&
               select->limit_offset == nullptr && select->with_clause == nullptr && select->n_locking_clause == 0) {
      values = plan_inserted_values(SQL_LIST(*select, values_lists));
    } else {
      const QueryPlan query = plan_select(planner_, *select, &scope_, SelectUse::untyped_rows);
      plan_.root = query.root;
      for (const OutputColumn& column : query.columns) values.push_back(column.value);
      assign_row(values);
    }
    add_inserted_columns(values);
    scope_.names = target_names_;
    if (insert.on_conflict_clause != nullptr) bind_on_conflict(*insert.on_conflict_clause);
    bind_returning(SQL_LIST(insert, returning_list));
  }

  // `assignments` is empty for a DELETE.
  void plan_change(NodeList from, const PgQuery__Node* where, NodeList returning, NodeList assignments) {
    plan_.reads_tables = true;
    scope_.names = target_names_;
    for (FromItem& item : bind_from_clause(scope_, from)) items_.push_back(std::move(item));
    const Expressions conditions = scope_.bind_conjuncts(where, "WHERE");
    bind_returning(returning);
    plan_.assignments = bind_assignments(assignments);
    for (const ExpressionPointer& column : plan_.target->columns) planner_.mark_used(*column);
    plan_.root = plan_joins(scope_, items_, conditions).root;
    plan_.is_pushed_down = can_push_down();
  }

  void plan_copy(const PgQuery__CopyStmt& copy, CopyInput input) {
    for (const std::string_view name : get_strings(SQL_LIST(copy, attlist))) add_listed_column(table_.get_column(name));
    for (int column = 0; copy.n_attlist == 0 && column < std::ssize(table_.columns); ++column)
      if (!table_.columns[column].generated_value) add_listed_column(column);
    Expressions values;
    for (const int index : listed_columns_) {
      const Column& column = table_.columns[index];
      if (column.generated_value)
        throw SqlError(sqlstate::invalid_column_reference, "column \"{}\" is a generated column", column.name);
      values.push_back(make_column(planner_.allocate_slots(1), column.type, column.name));
    }
    add_inserted_columns(values);
    input.table_name = table_.name;
    plan_.root = make_copy_node(std::move(input), std::move(values));
  }

 private:
  const Table& find_table(const PgQuery__RangeVar& relation) const {
    const QualifiedName name = QualifiedName::from_tree(relation);
    if (planner_.catalog.find_object(name, *planner_.search_path).view != nullptr)
      throw_unsupported("writing to a view", name.location);
    return planner_.catalog.get_table(name, *planner_.search_path);
  }

  int get_assigned_column(const PgQuery__ResTarget& target) const {
    const int column = table_.get_column(target.name, target.location);
    if (target.n_indirection > 0) throw_unsupported("assigning to a field or element of a column", target.location);
    return column;
  }

  void add_listed_column(int column) {
    if (std::ranges::contains(listed_columns_, column))
      throw SqlError(sqlstate::duplicate_column, "column \"{}\" specified more than once", table_.columns[column].name);
    listed_columns_.push_back(column);
  }

  // Converts each of `values` to the type of its column. Without a column list, they are for the first columns.
  void assign_row(Expressions& values) {
    if (listed_columns_.empty()) {
      listed_columns_.resize(std::min(values.size(), table_.columns.size()));
      std::iota(listed_columns_.begin(), listed_columns_.end(), 0);
    }
    if (values.size() != listed_columns_.size())
      throw SqlError(sqlstate::syntax_error, "INSERT has {} expressions for {} target columns", values.size(),
                     listed_columns_.size());
    for (size_t index = 0; index < values.size(); ++index)
      values[index] = assign_to_column(table_.columns[listed_columns_[index]], values[index], overrides_identity_);
  }

  Expressions plan_inserted_values(NodeList lists) {
    std::vector<Expressions> rows;
    for (const PgQuery__Node* list : lists) {
      Expressions& row = rows.emplace_back();
      for (const PgQuery__Node* item : SQL_LIST(*list->list, items)) row.push_back(bind_value(scope_, *item, "VALUES"));
      assign_row(row);
    }
    std::vector<int> slots;
    Expressions values;
    for (const int column : listed_columns_)
      values.push_back(make_column(slots.emplace_back(planner_.allocate_slots(1)), table_.columns[column].type, ""));
    plan_.root = make_values_node(std::move(rows), std::move(slots));
    return values;
  }

  void add_inserted_columns(const Expressions& values) {
    for (int column = 0; column < std::ssize(table_.columns); ++column) {
      const size_t index = std::ranges::find(listed_columns_, column) - listed_columns_.begin();
      if (const ExpressionPointer& value = index < values.size() ? values[index] : table_.columns[column].default_value)
        plan_.assignments.push_back({column, value});
    }
  }

  Assignments bind_assignments(NodeList targets) {
    Assignments assignments;
    for (const PgQuery__Node* node : targets) {
      const PgQuery__Node* value = node->res_target->val;
      if (const auto* multiple = SQL_AS(*value, MULTI_ASSIGN_REF, multi_assign_ref)) {
        const auto* row = SQL_AS(*multiple->source, ROW_EXPR, row_expr);
        if (row == nullptr) throw_unsupported("assigning a subquery to several columns", node->res_target->location);
        if (std::cmp_not_equal(row->n_args, multiple->ncolumns))
          throw SqlError(sqlstate::syntax_error, "number of columns does not match number of values");
        value = row->args[multiple->colno - 1];
      }
      assignments.push_back({0, bind_value(scope_, *value, "UPDATE")});
    }
    for (size_t index = 0; index < targets.size(); ++index) {
      const int column = get_assigned_column(*targets[index]->res_target);
      assignments[index] = {column, assign_to_column(table_.columns[column], assignments[index].value)};
    }
    for (const Assignment& assignment : assignments)
      if (std::ranges::count(assignments, assignment.slot, &Assignment::slot) > 1)
        throw SqlError(sqlstate::syntax_error, "multiple assignments to same column \"{}\"",
                       table_.columns[assignment.slot].name);
    std::ranges::sort(assignments, {}, &Assignment::slot);  // The order in which PostgreSQL evaluates them.
    return assignments;
  }

  void bind_returning(NodeList targets) {
    OutputColumns columns;
    for (const PgQuery__Node* target : targets) scope_.bind_target(*target->res_target, "RETURNING", columns);
    if (!targets.empty()) set_outputs(plan_, columns);
  }

  void bind_on_conflict(const PgQuery__OnConflictClause& clause) {
    OnConflict& on_conflict = plan_.on_conflict.emplace();
    plan_.reads_tables = true;
    on_conflict.is_update = clause.action == PG_QUERY__ON_CONFLICT_ACTION__ONCONFLICT_UPDATE;
    if (on_conflict.is_update && clause.infer == nullptr)
      throw_at(clause.location, SqlError(sqlstate::syntax_error,
                                         "ON CONFLICT DO UPDATE requires inference specification or constraint name"));
    on_conflict.arbiters = find_arbiters(clause.infer);
    if (on_conflict.is_update) {
      std::string name = "excluded";
      const PgQuery__Alias alias{.aliasname = name.data()};
      on_conflict.excluded_slot = bind_table(scope_, table_, &alias, scope_.names).first_slot;
      on_conflict.assignments = bind_assignments(SQL_LIST(clause, target_list));
      on_conflict.conditions = scope_.bind_conjuncts(clause.where_clause, "WHERE");
      scope_.names = target_names_;
    }
    if (clause.infer != nullptr && on_conflict.arbiters.empty())
      throw SqlError(sqlstate::invalid_column_reference,
                     "there is no unique or exclusion constraint matching the ON CONFLICT specification");
  }

  std::vector<const Relation*> find_arbiters(const PgQuery__InferClause* infer) {
    if (infer != nullptr && *infer->conname != 0) {
      for (const Relation& relation : table_.relations)
        if (relation.is_constraint && relation.name == infer->conname) return {&relation};
      throw SqlError(sqlstate::undefined_object, "unique constraint \"{}\" for table \"{}\" does not exist",
                     infer->conname, table_.name);
    }
    Expressions elements;
    for (const PgQuery__Node* node : infer != nullptr ? SQL_LIST(*infer, index_elems) : NodeList()) {
      const PgQuery__IndexElem& element = *node->index_elem;
      if (element.n_collation > 0 || element.n_opclass > 0)
        throw_unsupported("a collation or operator class in ON CONFLICT");
      elements.push_back(element.expr != nullptr ? scope_.bind(*element.expr, "ON CONFLICT")
                                                 : plan_.target->columns[table_.get_column(element.name)]);
    }
    const Expressions predicate =
        scope_.bind_conjuncts(infer != nullptr ? infer->where_clause : nullptr, "ON CONFLICT");
    const auto is_subset = [](const Expressions& first, const Expressions& second) {
      return std::ranges::all_of(first, [&](const ExpressionPointer& left) {
        return std::ranges::any_of(second,
                                   [&](const ExpressionPointer& right) { return is_same_value(*left, *right); });
      });
    };
    std::vector<const Relation*> arbiters;
    for (const Relation& relation : table_.relations) {
      Expressions parts;
      for (const KeyPart& part : relation.key) parts.push_back(plan_.target->bind_to_slots(part.expression));
      const bool matches = infer == nullptr || (is_subset(parts, elements) && is_subset(elements, parts) &&
                                                is_predicate_implied(*plan_.target, relation, predicate));
      if (relation.is_unique && matches) arbiters.push_back(&relation);
    }
    return arbiters;
  }

  // Returns the columns whose change affects a key, an index entry or a foreign key.
  std::vector<int> get_indexed_columns() const {
    std::vector<int> columns;
    for (const Relation& relation : table_.relations) {
      for (const KeyPart& part : relation.key) collect_columns(*part.expression, columns);
      if (relation.predicate) collect_columns(*relation.predicate, columns);
      columns.append_range(relation.stored_columns);
    }
    for (const ForeignKey& key : table_.foreign_keys) columns.append_range(key.child_columns);
    return columns;
  }

  bool can_push_down() const {
    const auto* scan = dynamic_cast<const ScanNode*>(plan_.root.get());
    if (scan == nullptr || plan_.columns || !scan->path.is_point_lookup || scan->path.relation->id != table_.id ||
        scan->pushed_conditions.size() != scan->filter.size())
      return false;
    if (std::ranges::any_of(scan->path.alternatives, [](const Expressions& values) { return values.size() != 1; }))
      return false;
    if (plan_.kind == StatementPlan::Kind::erase)
      return table_.get_indexes().empty() && table_.referencing_keys.empty();
    const std::vector<int> indexed = get_indexed_columns();
    const auto is_generated = [this](int column) { return table_.columns[column].generated_value != nullptr; };
    return std::ranges::none_of(indexed, is_generated) &&
           std::ranges::all_of(plan_.assignments, [&](const Assignment& assignment) {
             return DetachedContext::can_evaluate(*assignment.value) &&
                    !std::ranges::contains(indexed, assignment.slot);
           });
  }

  Planner& planner_;
  StatementPlan& plan_;
  QueryScope scope_;
  const Table& table_;
  Namespace target_names_;
  std::vector<FromItem> items_;
  std::vector<int> listed_columns_;
  bool overrides_identity_ = false;
};

std::string get_copy_value(const PgQuery__DefElem& option) {
  return option.arg != nullptr ? get_constant_text(*option.arg) : "";
}

char get_copy_character(const PgQuery__DefElem& option) {
  const std::string value = get_copy_value(option);
  if (value.size() != 1 || value == "\n" || value == "\r")
    throw_unsupported(fmt::format("a COPY {} other than a single one-byte character", option.defname));
  return value[0];
}

// ENCODING overrides that of `settings`.
CopyInput make_copy_input(NodeList options, std::string data, Settings settings) {
  CopyInput input;
  for (const PgQuery__Node* node : options) {
    if (std::string_view(node->def_elem->defname) != "format") continue;
    const std::string format = get_copy_value(*node->def_elem);
    if (format != "csv" && format != "text") throw_unsupported(fmt::format("the COPY format {}", format));
    if (format == "csv") input = {.is_csv = true, .delimiter = ',', .null_text = ""};
  }
  std::optional<char> escape;
  for (const PgQuery__Node* node : options) {
    const PgQuery__DefElem& option = *node->def_elem;
    const std::string_view name = option.defname;
    if (name == "header")
      input.has_header = get_boolean_option(option);
    else if (name == "delimiter")
      input.delimiter = get_copy_character(option);
    else if (name == "null")
      input.null_text = get_copy_value(option);
    else if (name == "quote" && input.is_csv)
      input.quote = get_copy_character(option);
    else if (name == "escape" && input.is_csv)
      escape = get_copy_character(option);
    else if (name == "encoding")
      settings.set_parameter("client_encoding", get_copy_value(option), settings);
    else if (name != "format" && name != "freeze")
      throw_unsupported(fmt::format("the COPY option {}", to_upper_case(name)), option.location);
  }
  input.escape = escape.value_or(input.quote);
  if (input.delimiter == (input.is_csv ? input.quote : '\\'))
    throw SqlError(sqlstate::invalid_parameter_value, "COPY delimiter cannot be \"{}\"", input.delimiter);
  input.data = settings.is_latin1 ? convert_latin1_to_utf8(data) : std::move(data);
  return input;
}

std::shared_ptr<const StatementPlan> finish_plan(Planner& planner) {
  planner.plan.slot_count = planner.get_slot_count();
  return std::make_shared<StatementPlan>(std::move(planner.plan));
}

}  // namespace

std::shared_ptr<const StatementPlan> plan_statement(const PgQuery__Node& statement, const Catalog& catalog,
                                                    const Settings& settings, ParameterTypes& parameters) {
  using Kind = StatementPlan::Kind;
  Planner planner(catalog, settings, parameters);
  if (const auto* select = SQL_AS(statement, SELECT_STMT, select_stmt)) {
    const QueryPlan query = plan_select(planner, *select, nullptr);
    planner.plan.root = query.root;
    set_outputs(planner.plan, query.columns);
  } else if (const auto* insert = SQL_AS(statement, INSERT_STMT, insert_stmt)) {
    WritePlanner(planner, Kind::insert, *insert->relation, insert->with_clause).plan_insert(*insert);
  } else if (const auto* update = SQL_AS(statement, UPDATE_STMT, update_stmt)) {
    WritePlanner(planner, Kind::update, *update->relation, update->with_clause, update->n_from_clause > 0)
        .plan_change(SQL_LIST(*update, from_clause), update->where_clause, SQL_LIST(*update, returning_list),
                     SQL_LIST(*update, target_list));
  } else if (const auto* erase = SQL_AS(statement, DELETE_STMT, delete_stmt)) {
    WritePlanner(planner, Kind::erase, *erase->relation, erase->with_clause, erase->n_using_clause > 0)
        .plan_change(SQL_LIST(*erase, using_clause), erase->where_clause, SQL_LIST(*erase, returning_list), {});
  } else {
    throw_unsupported("EXPLAIN or PREPARE of a statement other than SELECT, INSERT, UPDATE or DELETE");
  }
  return finish_plan(planner);
}

std::shared_ptr<const StatementPlan> plan_copy(const PgQuery__CopyStmt& statement, std::string data,
                                               const Catalog& catalog, const Settings& settings) {
  if (statement.where_clause != nullptr) throw_unsupported("COPY with WHERE");
  ParameterTypes parameters;
  Planner planner(catalog, settings, parameters);
  WritePlanner(planner, StatementPlan::Kind::copy, *statement.relation, nullptr)
      .plan_copy(statement, make_copy_input(SQL_LIST(statement, options), std::move(data), settings));
  return finish_plan(planner);
}

}  // namespace faultline::sql
