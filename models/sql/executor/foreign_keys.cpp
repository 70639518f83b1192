// Foreign keys. A child's writer locks the parent's key, and a parent's writer holds that key when it looks for
// children, so one of two concurrent writers always sees the other.

#include <faultline/models/sql/executor/scan.hpp>
#include <faultline/models/sql/executor/write_batch.hpp>
#include <faultline/models/sql/expression/binder.hpp>
#include <faultline/models/sql/expression/nodes.hpp>

namespace faultline::sql {
namespace {

struct ChildRow {
  store::Key parent_key;
  store::Key key;
  Tuple values;
};

const Relation& get_parent_relation(const Catalog& catalog, const ForeignKey& key) {
  return catalog.tables.at(key.parent_table).get_relation(key.parent_relation);
}

// Returns a scan of the child table for the values in the slots after its own.
std::shared_ptr<const ScanNode> plan_child_scan(const Execution& outer, const ForeignKey& key) {
  const Table& child = outer.catalog.tables.at(key.child_table);
  TableSource source(child, child.name, 0);
  source.is_column_used.assign(child.columns.size(), true);
  source.needs_stored_row = true;
  Expressions conditions;
  for (size_t index = 0; index < key.child_columns.size(); ++index) {
    const TypeId type = outer.catalog.tables.at(key.parent_table).columns[key.parent_columns[index]].type.id;
    ExpressionPointer column = source.columns[key.child_columns[index]];
    if (!is_integer(type)) column = coerce_expression(column, type, CastContext::implicit);
    conditions.push_back(make_comparison(Comparison::equal, column,
                                         make_column(source.get_end_slot() + static_cast<int>(index), type, "")));
  }
  AccessPath path = choose_access_path(source, conditions, outer.settings);
  // A child that committed after the snapshot no longer locks its parent. A locking scan conflicts with it.
  const bool needs_lock =
      outer.storage.has_pessimistic_locks() && outer.storage.get_isolation() == store::Isolation::snapshot;
  return std::make_shared<ScanNode>(std::move(source), std::move(path), Expressions(),
                                    needs_lock ? store::Lock::share : store::Lock::none);
}

// Returns the rows that reference one of `parents`. If they `will_be_written`, they are current.
std::vector<ChildRow> find_children(Execution& outer, const ForeignKey& key, const ReferencedValues& parents,
                                    bool will_be_written) {
  const std::shared_ptr<const ScanNode> scan = plan_child_scan(outer, key);
  const TableSource& source = scan->source;
  const Relation& parent_relation = get_parent_relation(outer.catalog, key);
  StatementStats stats;
  Execution execution(outer, source.get_end_slot() + key.child_columns.size(), {}, &stats);
  std::vector<store::KeyRange> ranges;
  for (const auto& [parent_key, values] : parents) {
    std::ranges::copy(values, execution.slots.begin() + source.get_end_slot());
    scan->path.append_ranges(execution.context, ranges);
    if (!scan->path.has_conditions()) break;
  }
  std::vector<ChildRow> children;
  const auto add_if_child = [&] {
    const auto row = std::span<const Value>(execution.slots).first(source.columns.size());
    const std::optional<Tuple> values = get_referenced_values(outer.catalog, key, row);
    const store::Key parent_key(values ? parent_relation.encode_key(*values) : "");
    if (!parents.contains(parent_key)) return true;
    children.push_back({parent_key, source.get_row_key(execution), {row.begin(), row.end()}});
    if (will_be_written && execution.storage.is_read_committed())
      execution.request_lock(source.get_stored_row(execution), store::Lock::update);
    return will_be_written;
  };
  execution.read_rows([&] {
    children.clear();
    scan->scan_ranges(execution, ranges, add_if_child);
  });
  const NodeStats& scan_stats = execution.get_stats(*scan);
  NodeStats::Requests& total = outer.get_constraint_stats();
  total.read_count += scan_stats.table.read_count + scan_stats.index.read_count;
  total.scanned_row_count += scan_stats.table.scanned_row_count + scan_stats.index.scanned_row_count;
  return children;
}

void require_no_children(Execution& execution, const ForeignKey& key, const ReferencedValues& parents) {
  if (parents.empty()) return;
  const std::vector<ChildRow> children = find_children(execution, key, parents, false);
  if (!children.empty()) throw_foreign_key_violation(execution.catalog, key, parents.at(children.front().parent_key));
}

// The child that needed a value may have changed since, so a missing parent is an error only if a child remains.
void require_parents(Execution& execution, const ForeignKey& key, ReferencedValues required) {
  if (required.empty()) return;
  PoolVector<store::Key> keys;
  keys.reserve(required.size());
  for (const auto& [parent_key, values] : required) keys.push_back(parent_key);
  const store::Rows found = execution.storage.read(
      std::move(keys), execution.storage.is_always_serializable() ? store::Lock::none : store::Lock::key_share);
  NodeStats::Requests& stats = execution.get_constraint_stats();
  ++stats.read_count;
  stats.scanned_row_count += std::ssize(found);
  for (const store::KeyedRow& parent : found) required.erase(parent.key);
  require_no_children(execution, key, required);
}

Tuple get_parent_values(const ForeignKey& key, std::span<const Value> row) {
  Tuple values;
  for (const int column : key.parent_columns) values.push_back(row[column]);
  return values;
}

}  // namespace

ReferencedValues& WriteBatch::get_required_values(const ForeignKey& key) {
  for (auto& [constraint, values] : required_values_)
    if (constraint == &key) return values;
  return required_values_.emplace_back(&key, ReferencedValues()).second;
}

void WriteBatch::record_references(const Table& table, std::span<const Value> old_row, std::span<const Value> new_row) {
  for (const ForeignKey& key : table.foreign_keys) {
    const auto is_unchanged = [&](int column) { return compare_values(old_row[column], new_row[column]) == 0; };
    if (new_row.empty() || (!old_row.empty() && std::ranges::all_of(key.child_columns, is_unchanged))) continue;
    if (std::optional<Tuple> values = get_referenced_values(execution_.catalog, key, new_row)) {
      store::Key parent_key(get_parent_relation(execution_.catalog, key).encode_key(*values));
      get_required_values(key).try_emplace(std::move(parent_key), std::move(*values));
    }
  }
  if (!old_row.empty())
    for (const ForeignKey& key : table.referencing_keys) record_parent_change(key, old_row, new_row);
}

void WriteBatch::record_parent_change(const ForeignKey& key, std::span<const Value> old_row,
                                      std::span<const Value> new_row) {
  const auto is_unchanged = [&](int column) { return compare_values(old_row[column], new_row[column]) == 0; };
  if (!new_row.empty() && std::ranges::all_of(key.parent_columns, is_unchanged)) return;
  ParentChange change{get_parent_values(key, old_row)};
  if (std::ranges::any_of(change.old_values, &Value::is_null)) return;
  if (!new_row.empty()) change.new_values = get_parent_values(key, new_row);
  auto parent = std::ranges::find_if(parent_changes_, [&](const ParentChanges& other) {
    return other.key == &key && other.is_deletion == new_row.empty();
  });
  if (parent == parent_changes_.end()) parent = parent_changes_.insert(parent, {&key, new_row.empty()});
  store::Key old_key(get_parent_relation(execution_.catalog, key).encode_key(change.old_values));
  parent->changes.try_emplace(std::move(old_key), std::move(change));
}

void WriteBatch::apply_action(const ParentChanges& parent) {
  using enum ReferentialAction;
  const ForeignKey& key = *parent.key;
  const ReferentialAction action = parent.is_deletion ? key.on_delete : key.on_update;
  ReferencedValues old_values;
  for (const auto& [old_key, change] : parent.changes) old_values.try_emplace(old_key, change.old_values);
  // A default may be the very value that was removed.
  if (action == no_action || action == set_default) get_required_values(key).insert_range(old_values);
  if (action == no_action) return;
  if (action == restrict) return require_no_children(execution_, key, old_values);

  const Table& child = execution_.catalog.tables.at(key.child_table);
  const Table& parent_table = execution_.catalog.tables.at(key.parent_table);
  for (const ChildRow& row : find_children(execution_, key, old_values, true)) {
    if (action == cascade && parent.is_deletion) {
      delete_row(child, row.key, row.values);
      continue;
    }
    Tuple new_row = row.values;
    for (size_t index = 0; index < key.child_columns.size(); ++index) {
      const Column& column = child.columns[key.child_columns[index]];
      Value& value = new_row[key.child_columns[index]] = Value();
      if (action == cascade)
        value =
            cast_value((*parent.changes.at(row.parent_key).new_values)[index],
                       parent_table.columns[key.parent_columns[index]].type.id, column.type, CastContext::assignment);
      else if (action == set_default && column.default_value)
        value = column.default_value->evaluate(execution_.context);
    }
    compute_generated_columns(child, new_row);
    check_row(child, new_row, &execution_.environment);
    update_row(child, row.key, row.values, new_row);
  }
  flush();
}

void WriteBatch::finish() {
  flush();
  while (!parent_changes_.empty())
    for (const ParentChanges& parent : std::exchange(parent_changes_, {})) apply_action(parent);
  for (auto& [key, values] : required_values_) {
    if (key->is_deferred)
      execution_.deferred_checks[{key->child_table, key->name}].merge(values);
    else
      require_parents(execution_, *key, std::move(values));
  }
}

void check_deferred_constraints(const SessionContext& session) {
  if (session.deferred_checks.empty()) return;
  Execution execution(session, 0, {}, nullptr);
  for (auto& [constraint, values] : std::exchange(session.deferred_checks, {})) {
    const std::vector<ForeignKey>& keys = session.catalog.tables.at(constraint.first).foreign_keys;
    require_parents(execution, *std::ranges::find(keys, constraint.second, &ForeignKey::name), std::move(values));
  }
}

}  // namespace faultline::sql
