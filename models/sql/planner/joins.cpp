// Chooses the order and the methods of joins, and pushes conditions down to scans.

#include <faultline/models/sql/planner/query.hpp>

namespace faultline::sql {
namespace {

class JoinPlanner {
 public:
  JoinPlanner(QueryScope& scope, bool has_limit)
      : scope_(scope), settings_(scope.planner.settings), has_limit_(has_limit) {}

  // Plans the inner join of `roots`. It starts with the item that has the best access path, and continues with one
  // that an index connects to the joined rows, else one that any condition does.
  JoinPlan plan_group(std::span<FromItem> roots, Expressions conditions, std::span<const SortKey> order) {
    std::vector<FromItem*> items;
    for (FromItem& root : roots) flatten(root, items, conditions);
    Expressions volatile_conditions;
    if (items.size() > 1) volatile_conditions = take_if(conditions, is_volatile);

    std::vector<FromItem*> joined{
        take_best(items, [&](FromItem& item) { return rank_start(item, conditions, order); })};
    JoinPlan plan = plan_item(*joined[0], take_evaluable(conditions, joined), restrict_order(order, *joined[0]));
    while (!items.empty()) {
      FromItem* next = take_best(items, [&](FromItem& item) {
        std::vector<FromItem*> candidates = joined;
        candidates.push_back(&item);
        Expressions remaining = conditions;
        return rank_next(item, take_evaluable(remaining, candidates));
      });
      joined.push_back(next);
      plan.root = plan_join(plan.root, *next, take_evaluable(conditions, joined), false);
    }
    plan.root = make_filter_node(plan.root, std::move(volatile_conditions));
    return plan;
  }

  PlanPointer plan_existence_test(std::span<FromItem> items, Expressions conditions) {
    const auto can_look_up = [&](const FromItem& item) { return has_correlated_path(item, conditions); };
    if (!settings_.enables_hash_join || std::ranges::any_of(items, can_look_up)) return nullptr;
    Join join{.method = Join::Method::cached_hash, .outer = make_values_node(std::vector<Expressions>(1), {})};
    const Expressions correlated_conditions = take_if(conditions, [this](const Expression& condition) {
      return is_volatile(condition) || reads_slot(condition, Level::outer);
    });
    for (const ExpressionPointer& condition : correlated_conditions) {
      const Expressions& operands = condition->operands;
      const size_t side = is_hashable(*condition) && reads_slot(*operands[0], Level::local) ? 0 : 1;
      if (is_hashable(*condition) && reads_slot(*operands[side], Level::local) &&
          !reads_slot(*operands[side], Level::outer) && !reads_slot(*operands[1 - side], Level::local))
        add_key(join, condition, side);
      else
        join.filter.push_back(condition);
    }
    if (join.inner_keys.empty()) return nullptr;
    join.inner = plan_group(items, std::move(conditions), {}).root;
    return make_join_node(std::move(join));
  }

 private:
  enum class Level : uint8_t { local, outer };  // This query, or an enclosing one.
  using Rank = std::array<size_t, 6>;

  static bool is_volatile(const Expression& expression) { return expression.volatility == Volatility::volatile_call; }
  static bool has_slot(const FromItem& item, int slot) { return slot >= item.first_slot && slot < item.end_slot; }

  static bool reads(const Expression& expression, const FromItem& item) {
    std::vector<int> slots;
    collect_columns(expression, slots);
    return std::ranges::any_of(slots, [&](int slot) { return has_slot(item, slot); });
  }

  bool reads_slot(const Expression& expression, Level level) const {
    std::vector<int> slots;
    collect_columns(expression, slots);
    return std::ranges::any_of(slots, [&](int slot) { return scope_.is_local(slot) == (level == Level::local); });
  }

  // True if an index of a table in `item` can look up a value of an enclosing query.
  bool has_correlated_path(const FromItem& item, const Expressions& conditions) const {
    if (!item.source)
      return std::ranges::any_of(item.children,
                                 [&](const FromItem& child) { return has_correlated_path(child, conditions); });
    const AccessPath path = choose_access_path(*item.source, conditions, settings_);
    return std::ranges::any_of(std::span(path.conditions).first(path.alternatives.size()),
                               [this](const auto& condition) { return reads_slot(*condition, Level::outer); });
  }

  static bool is_hashable(const Expression& condition) {
    return condition.kind == Expression::Kind::comparison && condition.comparison == Comparison::equal &&
           DetachedContext::can_evaluate(condition);
  }

  static void add_key(Join& join, const ExpressionPointer& equality, size_t inner_side) {
    join.inner_keys.push_back(equality->operands[inner_side]);
    join.outer_keys.push_back(equality->operands[1 - inner_side]);
    join.key_conditions.push_back(equality);
  }

  // The slots of enclosing queries are constants here.
  bool reads_only(const Expression& expression, const std::vector<FromItem*>& items) const {
    std::vector<int> slots;
    collect_columns(expression, slots);
    return std::ranges::all_of(slots, [&](int slot) {
      return !scope_.is_local(slot) ||
             std::ranges::any_of(items, [&](const FromItem* item) { return has_slot(*item, slot); });
    });
  }

  static Expressions take_if(Expressions& conditions, const std::function<bool(const Expression&)>& predicate) {
    Expressions taken;
    Expressions kept;
    for (const ExpressionPointer& condition : conditions) (predicate(*condition) ? taken : kept).push_back(condition);
    conditions = std::move(kept);
    return taken;
  }

  Expressions take_evaluable(Expressions& conditions, const std::vector<FromItem*>& items) const {
    return take_if(conditions, [&](const Expression& condition) { return reads_only(condition, items); });
  }

  // Removes and returns the first of `items` with the greatest rank.
  static FromItem* take_best(std::vector<FromItem*>& items, const std::function<Rank(FromItem&)>& get_rank) {
    std::vector<Rank> ranks;
    ranks.reserve(items.size());
    for (FromItem* item : items) ranks.push_back(items.size() > 1 ? get_rank(*item) : Rank());
    const auto best = items.begin() + (std::ranges::max_element(ranks) - ranks.begin());
    FromItem* item = *best;
    items.erase(best);
    return item;
  }

  std::span<const SortKey> restrict_order(std::span<const SortKey> order, FromItem& item) const {
    const auto is_local = [&](const SortKey& key) {
      return !is_volatile(*key.expression) && reads_only(*key.expression, {&item});
    };
    return std::ranges::all_of(order, is_local) ? order : std::span<const SortKey>();
  }

  static void flatten(FromItem& item, std::vector<FromItem*>& items, Expressions& conditions) {
    if (item.kind != FromItem::Kind::inner_join) return items.push_back(&item);
    for (FromItem& child : item.children) flatten(child, items, conditions);
    conditions.append_range(item.conditions);
  }

  // An item that is no table cannot be looked up, so among equals it comes first.
  Rank rank_start(FromItem& item, Expressions conditions, std::span<const SortKey> order) const {
    const Expressions local = take_if(conditions, [&](const Expression& condition) {
      return reads(condition, item) && reads_only(condition, {&item});
    });
    if (!item.source) {
      Rank rank = item.children.empty() ? Rank() : rank_start(item.children[0], local, {});
      rank[3] = 1;
      return rank;
    }
    const AccessPath path = choose_access_path(*item.source, local, settings_, restrict_order(order, item), has_limit_);
    return {path.is_point_lookup, path.alternatives.size(), path.has_conditions(), 0, !local.empty(), path.is_ordered};
  }

  Rank rank_next(FromItem& item, Expressions conditions) const {
    const Expressions local = take_evaluable(conditions, {&item});
    const Join join = find_keys(item, conditions);
    return {find_lookup_path(item, local, join).has_value(), !join.inner_keys.empty(), !conditions.empty()};
  }

  Join find_keys(FromItem& inner, const Expressions& conditions) const {
    Join join;
    for (const ExpressionPointer& condition : conditions) {
      const bool is_equality = is_hashable(*condition);
      const size_t side = is_equality && reads(*condition->operands[0], inner) ? 0 : 1;
      if (is_equality && reads(*condition->operands[side], inner) && reads_only(*condition->operands[side], {&inner}) &&
          !reads(*condition->operands[1 - side], inner))
        add_key(join, condition, side);
      else
        join.filter.push_back(condition);
    }
    return join;
  }

  // Returns a path to `inner` whose ranges depend on the outer row, if there is one.
  std::optional<AccessPath> find_lookup_path(const FromItem& inner, Expressions local, const Join& join) const {
    if (!inner.source || !settings_.enables_nested_loop) return std::nullopt;
    local.append_range(join.key_conditions);
    AccessPath path = choose_access_path(*inner.source, local, settings_);
    const auto equalities = std::span(path.conditions).first(path.alternatives.size());
    if (std::ranges::find_first_of(equalities, join.key_conditions) == equalities.end()) return std::nullopt;
    return path;
  }

  PlanPointer plan_join(PlanPointer outer, FromItem& inner, Expressions conditions, bool is_left) {
    Expressions local = take_if(conditions, [&](const Expression& condition) {
      return !is_volatile(condition) && reads_only(condition, {&inner});
    });
    Join join = find_keys(inner, conditions);
    join.outer = std::move(outer);
    join.is_left = is_left;
    if (std::optional<AccessPath> path = find_lookup_path(inner, local, join)) {
      const bool is_batched = settings_.enables_batched_nested_loop && settings_.join_batch_size > 1;
      join.method = is_batched ? Join::Method::batched_nested_loop : Join::Method::nested_loop;
      if (!is_batched) local.append_range(std::exchange(join.key_conditions, {}));
      join.inner = std::make_shared<ScanNode>(*inner.source, std::move(*path), std::move(local));
      return make_join_node(std::move(join));
    }
    if (!settings_.enables_hash_join) join = {.is_left = is_left, .outer = join.outer, .filter = conditions};
    join.inner = plan_group({&inner, 1}, std::move(local), {}).root;
    return make_join_node(std::move(join));
  }

  JoinPlan plan_item(FromItem& item, Expressions conditions, std::span<const SortKey> order) {
    if (item.kind == FromItem::Kind::plan) return {make_filter_node(item.plan, std::move(conditions))};
    if (item.source) {
      AccessPath path = choose_access_path(*item.source, conditions, settings_, order, has_limit_);
      const bool is_ordered = path.is_ordered;
      return {std::make_shared<ScanNode>(*item.source, std::move(path), std::move(conditions)), is_ordered};
    }
    // A condition on the nullable side of a left join must see the rows without a match.
    FromItem& nullable = item.children[1];
    Expressions late_conditions = take_if(
        conditions, [&](const Expression& condition) { return is_volatile(condition) || reads(condition, nullable); });
    JoinPlan plan =
        plan_group({item.children.data(), 1}, std::move(conditions), restrict_order(order, item.children[0]));
    plan.root = make_filter_node(plan_join(plan.root, nullable, item.conditions, true), std::move(late_conditions));
    return plan;
  }

  QueryScope& scope_;
  const Settings& settings_;
  bool has_limit_;
};

void mark_used_columns(const Planner& planner, FromItem& item) {
  for (FromItem& child : item.children) mark_used_columns(planner, child);
  if (!item.source) return;
  for (size_t column = 0; column < item.source->columns.size(); ++column)
    item.source->is_column_used[column] = planner.is_slot_used[item.source->first_slot + column];
}

}  // namespace

JoinPlan plan_joins(QueryScope& scope, std::vector<FromItem>& items, const Expressions& conditions,
                    std::span<const SortKey> order, bool has_limit) {
  if (items.empty()) return {make_filter_node(make_values_node(std::vector<Expressions>(1), {}), conditions)};
  for (FromItem& item : items) mark_used_columns(scope.planner, item);
  return JoinPlanner(scope, has_limit).plan_group(items, conditions, order);
}

PlanPointer plan_hashed_existence_test(QueryScope& scope, std::vector<FromItem>& items, const Expressions& conditions) {
  for (FromItem& item : items) mark_used_columns(scope.planner, item);
  return JoinPlanner(scope, false).plan_existence_test(items, conditions);
}

}  // namespace faultline::sql
