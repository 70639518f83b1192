#include <faultline/models/sql/planner/query.hpp>

namespace faultline::sql {

GroupingBuilder::GroupingBuilder(QueryScope& scope, const std::vector<FromItem>& items, const Expressions& keys)
    : scope_(scope) {
  for (const ExpressionPointer& key : keys) {
    grouping.keys.push_back({scope.planner.allocate_slots(1), key});
    if (key->kind == Expression::Kind::column) grouped_slots_.insert(key->index);
  }
  for (const FromItem& item : items) add_dependent_slots(item);
}

void GroupingBuilder::add_dependent_slots(const FromItem& item) {
  for (const FromItem& child : item.children) add_dependent_slots(child);
  if (!item.source || !item.source->table->has_primary_key()) return;
  const auto is_grouped = [&](const KeyPart& part) {
    return grouped_slots_.contains(item.source->first_slot + part.get_column());
  };
  if (std::ranges::all_of(item.source->table->get_primary().key, is_grouped))
    for (const ExpressionPointer& column : item.source->columns) grouped_slots_.insert(column->index);
}

ExpressionPointer GroupingBuilder::rewrite(const ExpressionPointer& expression) {
  return replace_subtrees(expression, [this](const ExpressionPointer& subtree) { return replace_subtree(subtree); });
}

ExpressionPointer GroupingBuilder::replace_subtree(const ExpressionPointer& subtree) {
  if (subtree->kind == Expression::Kind::constant) return subtree;
  if (subtree->kind == Expression::Kind::column) {
    carry_slot(subtree->index, subtree->name);
    return subtree;
  }
  const auto refer_to = [&](int slot) { return make_column(slot, subtree->type, format_expression(*subtree)); };
  for (const Assignments* computed : {&grouping.keys, &grouping.aggregates})
    for (const auto& [slot, value] : *computed)
      if (are_equivalent(*value, *subtree)) return refer_to(slot);
  if (subtree->subquery)
    for (const int slot : subtree->subquery->outer_columns) carry_slot(slot, "of a subquery's outer query");
  if (subtree->kind != Expression::Kind::aggregate) return nullptr;

  std::vector<int> slots;
  collect_columns(*subtree, slots);
  if (!slots.empty() && std::ranges::none_of(slots, [this](int slot) { return scope_.is_local(slot); }))
    throw_unsupported("an aggregate of an outer query's columns inside a subquery");
  return refer_to(grouping.aggregates.emplace_back(scope_.planner.allocate_slots(1), subtree).slot);
}

void GroupingBuilder::carry_slot(int slot, std::string_view name) {
  if (!scope_.is_local(slot) || std::ranges::contains(grouping.carried_slots, slot)) return;
  if (!grouped_slots_.contains(slot))
    throw SqlError(sqlstate::grouping_error,
                   "column \"{}\" must appear in the GROUP BY clause or be used in an aggregate function", name);
  grouping.carried_slots.push_back(slot);
}

}  // namespace faultline::sql
