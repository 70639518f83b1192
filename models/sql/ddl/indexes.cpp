// Keys, tablets and indexes.

#include <bitset>

#include <faultline/models/placement/presplit.hpp>
#include <faultline/models/sql/ddl/schema_editor.hpp>
#include <faultline/models/sql/expression/binder.hpp>

namespace faultline::sql {
namespace {

std::vector<std::string> parse_split_points(const Relation& relation, const std::string& values_statement) {
  const ParsedStatement parsed(values_statement);
  std::vector<std::string> keys;
  Scope scope;
  for (const PgQuery__Node* list : SQL_LIST(*parsed.get_root()->select_stmt, values_lists)) {
    if (list->list->n_items > relation.key.size())
      throw SqlError(sqlstate::invalid_table_definition, "a split point has {} values, but the key has {} columns",
                     list->list->n_items, relation.key.size());
    Tuple values;
    for (const PgQuery__Node* item : SQL_LIST(*list->list, items)) {
      const ExpressionPointer value =
          coerce_expression(bind_expression(*item, scope, "SPLIT AT"), relation.key[values.size()].expression->type,
                            CastContext::assignment);
      if (value->kind != Expression::Kind::constant) throw_unsupported("a split point that is not a constant");
      values.push_back(value->value);
    }
    keys.push_back(relation.encode_key(values).substr(relation.prefix.size()));
  }
  if (keys.empty() || std::ranges::adjacent_find(keys, std::greater_equal()) != keys.end())
    throw SqlError(sqlstate::invalid_table_definition, "split points must be distinct, and in the order of the key");
  return keys;
}

void sort_unique_rows(const Relation& relation, store::Rows& rows) {
  std::ranges::sort(rows, {}, &store::KeyedRow::key);
  if (const auto duplicate = std::ranges::adjacent_find(rows, {}, &store::KeyedRow::key); duplicate != rows.end())
    throw SqlError(sqlstate::unique_violation, "could not create unique index \"{}\": {} is duplicated", relation.name,
                   format_key_values(relation, relation.decode_key(duplicate->key.str())));
}

// The pattern classes order as the C collation does.
void require_default_order(const PgQuery__IndexElem& element) {
  if (element.n_collation > 0) require_c_collation(SQL_LIST(element, collation), -1);
  if (element.n_opclass == 0) return;
  const std::string_view name = get_strings(SQL_LIST(element, opclass)).back();
  if (!name.ends_with("_pattern_ops")) throw_unsupported(fmt::format("the operator class {}", name));
}

}  // namespace

// As in YSQL, the first part defaults to HASH unless the table is colocated, and the others to ASC.
void SchemaEditor::set_key(const Table& table, Relation& relation, const std::vector<ExpressionPointer>& parts,
                           const KeyOrders& orders) {
  using enum placement::KeyOrder;
  if (orders.size() != parts.size()) throw SqlError(sqlstate::syntax_error, "syntax error in the column list of a key");
  for (size_t index = 0; index < parts.size(); ++index) {
    const placement::KeyOrder order = orders[index].value_or(index == 0 && !table.is_colocated ? hash : ascending);
    if (order == hash && table.is_colocated)
      throw SqlError(sqlstate::invalid_table_definition,
                     "table \"{}\" is colocated, so its keys cannot use HASH; create it WITH (COLOCATION = false)",
                     table.name);
    if (order == hash && index > 0 && relation.key.back().order != hash)
      throw SqlError(sqlstate::invalid_table_definition, "a HASH column cannot follow an ASC or DESC column");
    relation.key.push_back({parts[index], order});
  }
  relation.is_hashed = relation.key.front().order == hash;
}

void SchemaEditor::assign_tablets(const Table& table, Relation& relation, bool takes_split_clause) {
  std::bitset<store::Table::max_table_count> is_used;
  for (const Relation* other : contents.get_relations())
    if (other != &relation && !other->prefix.empty()) is_used.set(other->store_table);
  int store_table = 0;
  while (store_table < colocated_store_table && is_used[store_table]) ++store_table;
  if (store_table == colocated_store_table) store_table = shared_store_table;
  relation.assign_store_table(table.is_colocated ? colocated_store_table : store_table);

  const bool has_count = takes_split_clause && clauses_.tablet_count;
  const bool has_points = takes_split_clause && !clauses_.split_points.empty();
  if (table.is_colocated && (has_count || has_points))
    throw SqlError(sqlstate::invalid_table_definition, "table \"{}\" is colocated, so it cannot be split", table.name);
  if (relation.is_hashed ? has_points : has_count)
    throw SqlError(sqlstate::invalid_table_definition, "SPLIT INTO needs a HASH key, and SPLIT AT an ASC or DESC key");
  if (has_points) relation.split_keys = parse_split_points(relation, clauses_.split_points);
  if (!relation.is_hashed) return;
  const int tablet_count = has_count ? *clauses_.tablet_count : default_tablet_count;
  if (tablet_count < 1 || tablet_count > max_tablet_count)
    throw SqlError(sqlstate::invalid_parameter_value, "SPLIT INTO takes 1 to {} tablets, not {}", max_tablet_count,
                   tablet_count);
  for (const placement::KeyRange& range : placement::presplit_into(tablet_count))
    if (!range.end.empty()) relation.split_keys.push_back(range.end);
}

void SchemaEditor::add_index(Table& table, Relation index, NodeList included_names, bool takes_split_clause) {
  index.id = ++last_object_id;
  for (const KeyPart& part : index.key)
    if (part.get_column() >= 0) index.stored_columns.push_back(part.get_column());
  for (const PgQuery__Node* node : included_names) {
    const auto* element = SQL_AS(*node, INDEX_ELEM, index_elem);
    if (element != nullptr && element->expr != nullptr) throw_unsupported("an expression in INCLUDE");
    index.stored_columns.push_back(table.get_column(element != nullptr ? element->name : node->string->sval));
  }
  assign_tablets(table, index, takes_split_clause);
  build_index(table, index);
  table.relations.push_back(std::move(index));
}

void SchemaEditor::build_index(const Table& table, const Relation& index) {
  store::Rows entries;
  for_each_row(table, [&](const store::Key& key, const Tuple& row) {
    if (auto entry = index.make_entry(row, key)) entries.push_back(std::move(entry->stored));
  });
  sort_unique_rows(index, entries);
  contents.set_rows(index.id, std::move(entries));
}

void SchemaEditor::rekey_rows(Table& table) {
  const Relation& primary = table.get_primary();
  store::Rows rows = contents.get_rows(table.id);
  Tuple row(table.columns.size());
  for (store::KeyedRow& stored : rows) {
    decode_row(stored.row, row);
    stored.key = table.has_primary_key() ? primary.encode_row_key(row) : environment.make_row_id(primary);
  }
  sort_unique_rows(primary, rows);
  contents.set_rows(table.id, std::move(rows));
  for (const Relation& index : table.get_indexes()) build_index(table, index);
}

void SchemaEditor::create_index(const PgQuery__IndexStmt& statement) {
  Table& table = get_table(*statement.relation);
  if (const std::string_view method = statement.access_method; method != "btree" && method != "lsm" && method != "hash")
    throw_unsupported(fmt::format("the index method {}", method));
  if (*statement.table_space != 0) throw_unsupported("TABLESPACE");
  Relation index{.name = statement.idxname,
                 .is_unique = statement.unique != 0,
                 .has_distinct_nulls = statement.nulls_not_distinct == 0};
  std::vector<ExpressionPointer> parts;
  KeyOrders orders = clauses_.keys.empty() ? KeyOrders() : clauses_.keys.front().orders;
  std::string part_names;
  for (const PgQuery__Node* node : SQL_LIST(statement, index_params)) {
    const PgQuery__IndexElem& element = *node->index_elem;
    require_default_order(element);
    if (parts.size() < orders.size() && element.ordering != PG_QUERY__SORT_BY_DIR__SORTBY_DEFAULT)
      orders[parts.size()] = element.ordering == PG_QUERY__SORT_BY_DIR__SORTBY_DESC ? placement::KeyOrder::descending
                                                                                    : placement::KeyOrder::ascending;
    const int column = element.expr == nullptr ? table.get_column(element.name) : -1;
    parts.push_back(column >= 0
                        ? make_column(column, table.columns[column].type, element.name)
                        : resolve_unknown_type(bind_table_expression(&table, *element.expr, "an index expression")));
    const std::string name = column >= 0 ? element.name : get_default_column_name(*element.expr);
    part_names += (part_names.empty() ? "" : "_") + (name == "?column?" ? "expr" : name);
  }
  if (statement.where_clause != nullptr)
    index.predicate = bind_table_expression(&table, *statement.where_clause, "WHERE", true);
  const auto is_mutable = [](const ExpressionPointer& part) {
    return part && part->volatility != Volatility::immutable;
  };
  if (std::ranges::any_of(parts, is_mutable) || is_mutable(index.predicate))
    throw SqlError(sqlstate::invalid_object_definition,
                   "functions in an index expression or predicate must be marked IMMUTABLE");
  if (index.name.empty()) index.name = choose_name(table, part_names, "idx");
  if (statement.if_not_exists != 0 && catalog_.find_object({table.schema, index.name}, {})) return;
  require_unused_name(table.schema, index.name);
  set_key(table, index, parts, orders);
  add_index(table, std::move(index), SQL_LIST(statement, index_including_params), true);
}

}  // namespace faultline::sql
