#include <faultline/models/placement/yb_hash.hpp>
#include <faultline/models/sql/executor/access_path.hpp>
#include <faultline/models/sql/types/encoding.hpp>

namespace faultline::sql {
namespace {

// Matches conditions against the key of one relation.
class PathBuilder {
 public:
  PathBuilder(const TableSource& source, const Relation& relation, const Expressions& conditions)
      : source_(source), relation_(relation), conditions_(conditions), path_{&relation} {
    for (const KeyPart& part : relation.key) parts_.push_back(source.bind_to_slots(part.expression));
  }

  AccessPath build(std::span<const SortKey> order) {
    while (path_.alternatives.size() < parts_.size() && match_equality(*parts_[path_.alternatives.size()])) continue;
    const size_t equality_count = path_.alternatives.size();
    if (equality_count < relation_.count_hash_columns()) {
      path_ = {&relation_};
      match_bounds([this](const Expression& operand) { return is_hash_code(operand); }, path_.hash_code_bounds);
    } else if (equality_count < parts_.size()) {
      match_bounds([&](const Expression& operand) { return is_same_value(operand, *parts_[equality_count]); },
                   path_.bounds);
    } else {
      path_.is_point_lookup = relation_.is_unique && !has_null_test_;
    }
    if (!order.empty()) path_.is_ordered = match_order(order);
    path_.is_backward &= path_.is_ordered;
    path_.needs_table_fetch = &relation_ != &source_.table->get_primary() && !is_covering();
    return std::move(path_);
  }

 private:
  using Matcher = std::function<bool(const Expression&)>;

  // The scan evaluates such a value twice, and a correlated subquery may call a volatile function.
  bool is_fixed(const ExpressionPointer& value) const {
    if (value->volatility == Volatility::volatile_call || source_.is_read_by(*value)) return false;
    if (value->subquery && !value->subquery->outer_columns.empty()) return false;
    return std::ranges::all_of(value->operands, [this](const ExpressionPointer& operand) { return is_fixed(operand); });
  }

  std::optional<AccessPath::Bound> match_comparison(const Expression& condition, const Matcher& is_key) const {
    if (condition.kind != Expression::Kind::comparison) return std::nullopt;
    const Expressions& operands = condition.operands;
    if (is_key(*operands[0]) && is_fixed(operands[1])) return {{condition.comparison, operands[1]}};
    if (is_key(*operands[1]) && is_fixed(operands[0])) return {{commute(condition.comparison), operands[0]}};
    return std::nullopt;
  }

  // Returns the values that `condition` allows for `part`, or none if it is of another form.
  Expressions get_alternatives(const Expression& condition, const Expression& part) const {
    const auto is_part = [&](const Expression& operand) { return is_same_value(operand, part); };
    if (const auto bound = match_comparison(condition, is_part); bound && bound->comparison == Comparison::equal)
      return {bound->value};
    if (condition.kind == Expression::Kind::is_null && is_part(*condition.operands[0])) return {nullptr};
    Expressions values;
    if (condition.kind == Expression::Kind::in_list && is_part(*condition.operands[0])) {
      values.assign(condition.operands.begin() + 1, condition.operands.end());
      if (std::ranges::all_of(values, [this](const ExpressionPointer& value) { return is_fixed(value); }))
        return values;
    } else if (condition.kind == Expression::Kind::logical_or) {
      for (const ExpressionPointer& operand : condition.operands) {
        const Expressions operand_values = get_alternatives(*operand, part);
        if (operand_values.empty()) return {};
        values.append_range(operand_values);
      }
      return values;
    }
    return {};
  }

  bool match_equality(const Expression& part) {
    constexpr size_t max_range_count = 1 << 16;
    Expressions best;
    ExpressionPointer best_condition;
    for (const ExpressionPointer& condition : conditions_) {
      Expressions values = get_alternatives(*condition, part);
      if (values.empty() || (best_condition && values.size() >= best.size())) continue;
      best = std::move(values);
      best_condition = condition;
    }
    if (!best_condition || (range_count_ > 1 && range_count_ * best.size() > max_range_count)) return false;
    range_count_ *= best.size();
    has_null_test_ |= std::ranges::contains(best, nullptr);
    path_.alternatives.push_back(std::move(best));
    path_.conditions.push_back(best_condition);
    return true;
  }

  void match_bounds(const Matcher& is_key, std::vector<AccessPath::Bound>& bounds) {
    for (const ExpressionPointer& condition : conditions_) {
      const auto bound = match_comparison(*condition, is_key);
      if (!bound || bound->comparison == Comparison::not_equal) continue;
      bounds.push_back(*bound);
      path_.conditions.push_back(condition);
    }
  }

  bool is_hash_code(const Expression& call) const {
    const auto is_same_input = [](const ExpressionPointer& argument, const ExpressionPointer& part) {
      return argument->type.id == part->type.id && is_same_value(*argument, *part);
    };
    return call.kind == Expression::Kind::call && call.name == "yb_hash_code" &&
           std::ranges::equal(call.operands, std::span(parts_).first(relation_.count_hash_columns()), is_same_input);
  }

  bool has_one_value(size_t part) const {
    return part < path_.alternatives.size() && path_.alternatives[part].size() == 1;
  }

  bool match_order(std::span<const SortKey> order) {
    if (path_.is_point_lookup && range_count_ == 1) return true;
    size_t next = 0;
    std::optional<bool> is_backward;
    for (const SortKey& key : order) {
      bool is_redundant = false;
      for (size_t part = 0; part < parts_.size(); ++part)
        is_redundant |= (part < next || has_one_value(part)) && is_same_value(*key.expression, *parts_[part]);
      if (is_redundant) continue;
      while (has_one_value(next)) ++next;
      if (next == parts_.size() || relation_.key[next].order == placement::KeyOrder::hash ||
          !is_same_value(*key.expression, *parts_[next]))
        return false;
      const KeyPart& part = relation_.key[next++];
      const bool is_reversed = key.is_descending != part.is_descending();
      const bool is_nullable = part.get_column() < 0 || !source_.table->columns[part.get_column()].is_not_null;
      if (is_backward.value_or(is_reversed) != is_reversed || (is_nullable && key.has_nulls_first != key.is_descending))
        return false;
      is_backward = is_reversed;
    }
    path_.is_backward = is_backward.value_or(false);
    return true;
  }

  bool is_covering() const {
    for (int column = 0; std::cmp_less(column, source_.columns.size()); ++column)
      if (source_.is_column_used[column] && !std::ranges::contains(relation_.stored_columns, column)) return false;
    return !source_.needs_stored_row;
  }

  const TableSource& source_;
  const Relation& relation_;
  const Expressions& conditions_;
  Expressions parts_;
  AccessPath path_;
  size_t range_count_ = 1;
  bool has_null_test_ = false;
};

// Narrows `range` to the keys whose bytes satisfy `comparison` with the keys that start with `encoded`.
void apply_bound(store::KeyRange& range, Comparison comparison, const std::string& encoded) {
  using enum Comparison;
  const store::KeyRange equal_keys = store::get_prefix_range(encoded);
  if (comparison != less && comparison != less_equal)
    range.start = std::max(range.start, comparison == greater ? equal_keys.end : equal_keys.start);
  if (comparison != greater && comparison != greater_equal)
    range.end = std::min(range.end, comparison == less ? equal_keys.start : equal_keys.end);
}

store::KeyRange get_hash_code_range(const AccessPath& path, const EvaluationContext& context) {
  store::KeyRange range = path.relation->get_range();
  for (const AccessPath::Bound& bound : path.hash_code_bounds) {
    const Value code = bound.value->evaluate(context);
    // The scan's filter applies a bound that is no hash code.
    if (code.is_null() || code.get_integer() < 0 || code.get_integer() >= placement::hash_code_count) continue;
    std::string encoded = path.relation->prefix;
    placement::append_big_endian(encoded, static_cast<uint16_t>(code.get_integer()));
    apply_bound(range, bound.comparison, encoded);
  }
  return range;
}

store::KeyRange get_bounded_range(const AccessPath& path, const std::string& prefix, const EvaluationContext& context) {
  store::KeyRange range = store::get_prefix_range(prefix);
  const auto apply = [&](Comparison comparison, const Value& value) {
    const bool is_descending = path.relation->key[path.alternatives.size()].is_descending();
    std::string encoded = prefix;
    append_key(encoded, value, is_descending);
    apply_bound(range, is_descending ? commute(comparison) : comparison, encoded);
  };
  for (const AccessPath::Bound& bound : path.bounds) {
    const Value value = bound.value->evaluate(context);
    if (value.is_null()) return {};
    apply(bound.comparison, value);
  }
  if (!path.bounds.empty()) apply(Comparison::less, {});  // NULL sorts last.
  return range;
}

// `values` holds one alternative for each key part before the next.
void append_combinations(const AccessPath& path, Tuple& values, const EvaluationContext& context,
                         std::vector<store::KeyRange>& ranges) {
  if (values.size() == path.alternatives.size()) {
    const std::string prefix = path.relation->encode_key(values);
    if (path.is_point_lookup)
      ranges.push_back({store::Key(prefix)});
    else if (store::KeyRange range = get_bounded_range(path, prefix, context); !range.empty())
      ranges.push_back(std::move(range));
    return;
  }
  for (const ExpressionPointer& alternative : path.alternatives[values.size()]) {
    values.push_back(alternative ? alternative->evaluate(context) : Value());
    if (!alternative || !values.back().is_null()) append_combinations(path, values, context, ranges);
    values.pop_back();
  }
}

}  // namespace

TableSource::TableSource(const Table& source_table, std::string source_alias, int slot, bool qualifies_names)
    : table(&source_table), alias(std::move(source_alias)), first_slot(slot), is_column_used(table->columns.size()) {
  for (const Column& column : table->columns)
    columns.push_back(make_column(slot++, column.type, qualifies_names ? alias + "." + column.name : column.name));
}

bool TableSource::is_read_by(const Expression& expression) const {
  std::vector<int> slots;
  collect_columns(expression, slots);
  return std::ranges::any_of(slots, [this](int slot) { return has_slot(slot); });
}

ExpressionPointer TableSource::bind_to_slots(const ExpressionPointer& expression) const {
  return replace_subtrees(expression, [this](const ExpressionPointer& subtree) -> ExpressionPointer {
    if (subtree->kind != Expression::Kind::column) return nullptr;
    const ExpressionPointer& column = columns[subtree->index];
    return column->type == subtree->type ? column : make_column(column->index, subtree->type, column->name);
  });
}

store::Key TableSource::get_row_key(const Execution& execution) const {
  return store::Key(execution.slots[get_key_slot()].get_bytes());
}

store::KeyedRow TableSource::get_stored_row(const Execution& execution) const {
  return {get_row_key(execution), store::Row(execution.slots[get_key_slot() + 1].get_bytes())};
}

void AccessPath::append_ranges(const EvaluationContext& context, std::vector<store::KeyRange>& ranges) const {
  if (relation->is_hashed && alternatives.empty()) {
    if (store::KeyRange range = get_hash_code_range(*this, context); !range.empty()) ranges.push_back(std::move(range));
    return;
  }
  Tuple values;
  values.reserve(alternatives.size());
  append_combinations(*this, values, context, ranges);
}

AccessPath choose_access_path(const TableSource& source, const Expressions& conditions, const Settings& settings,
                              std::span<const SortKey> order, bool has_limit) {
  if (!settings.enables_index_scan) return {&source.table->get_primary()};
  AccessPath best = PathBuilder(source, source.table->get_primary(), conditions).build(order);
  for (const Relation& index : source.table->get_indexes()) {
    if (!is_predicate_implied(source, index, conditions)) continue;
    AccessPath path = PathBuilder(source, index, conditions).build(order);
    const bool is_useful = path.has_conditions() || (path.is_ordered && (has_limit || !path.needs_table_fetch));
    const bool replaces_full_scan = index.predicate && !best.has_conditions() && !best.is_ordered;
    if ((is_useful && path.get_rank() > best.get_rank()) || replaces_full_scan) best = std::move(path);
  }
  return best;
}

bool is_predicate_implied(const TableSource& source, const Relation& index, const Expressions& conditions) {
  if (!index.predicate) return true;
  return std::ranges::all_of(split_conjuncts(source.bind_to_slots(index.predicate)), [&](const auto& required) {
    return std::ranges::any_of(conditions,
                               [&](const auto& condition) { return are_equivalent(*required, *condition); });
  });
}

bool is_same_value(const Expression& left, const Expression& right) {
  if (left.kind == Expression::Kind::column) return right.kind == Expression::Kind::column && left.index == right.index;
  return are_equivalent(left, right);
}

}  // namespace faultline::sql
