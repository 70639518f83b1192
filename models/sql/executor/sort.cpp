#include <numeric>
#include <unordered_set>

#include <faultline/models/sql/executor/nodes.hpp>

namespace faultline::sql {
namespace {

class SortNode final : public PlanNode {
 public:
  SortNode(PlanPointer child, std::vector<SortKey> keys) : child_(std::move(child)), keys_(std::move(keys)) {
    output_slots = child_->output_slots;
  }

  NodeDescription describe() const override {
    std::string text;
    for (const SortKey& key : keys_) {
      text += (text.empty() ? "" : ", ") + format_expression(*key.expression) + (key.is_descending ? " DESC" : "");
      if (key.has_nulls_first != key.is_descending) text += key.has_nulls_first ? " NULLS FIRST" : " NULLS LAST";
    }
    return {"Sort", {"Sort Key: " + text}, {child_.get()}};
  }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t expected_row_count) const override {
    RowBuffer rows(output_slots);
    Tuple key_values;
    child_->run(execution, [&] {
      rows.append(execution);
      for (const SortKey& key : keys_) key_values.push_back(key.expression->evaluate(execution.context));
      return true;
    });
    // Ties keep the input order, so that the result does not depend on the standard library.
    const auto sorts_before = [&](size_t first, size_t second) {
      const int order = compare_keys(&key_values[first * keys_.size()], &key_values[second * keys_.size()]);
      return order != 0 ? order < 0 : first < second;
    };
    std::vector<size_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    auto sorted_end = order.begin() + static_cast<ptrdiff_t>(std::min(expected_row_count, order.size()));
    std::nth_element(order.begin(), sorted_end, order.end(), sorts_before);
    std::sort(order.begin(), sorted_end, sorts_before);
    for (auto row = order.begin(); row != order.end(); ++row) {
      if (row == sorted_end) std::sort(row, order.end(), sorts_before);
      rows.restore(*row, execution);
      if (!consume()) return false;
    }
    return true;
  }

  int compare_keys(const Value* first, const Value* second) const {
    for (const SortKey& key : keys_) {
      const bool is_reversed = first->is_null() || second->is_null() ? key.has_nulls_first : key.is_descending;
      if (const int order = compare_values(*first++, *second++); order != 0) return (order < 0) != is_reversed ? -1 : 1;
    }
    return 0;
  }

  PlanPointer child_;
  std::vector<SortKey> keys_;
};

class DistinctNode final : public PlanNode {
 public:
  DistinctNode(PlanPointer child, Expressions keys) : child_(std::move(child)), keys_(std::move(keys)) {
    output_slots = child_->output_slots;
  }
  NodeDescription describe() const override { return {"Unique", {}, {child_.get()}}; }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t expected_row_count) const override {
    std::unordered_set<std::string> seen_keys;
    std::string key;
    const auto consume_if_new = [&] {
      encode_values(keys_, execution.context, key);
      return !seen_keys.insert(key).second || consume();
    };
    return child_->run(execution, consume_if_new, expected_row_count);
  }

  PlanPointer child_;
  Expressions keys_;
};

}  // namespace

PlanPointer make_sort_node(PlanPointer child, std::vector<SortKey> keys) {
  return std::make_shared<SortNode>(std::move(child), std::move(keys));
}

PlanPointer make_distinct_node(PlanPointer child, Expressions keys) {
  return std::make_shared<DistinctNode>(std::move(child), std::move(keys));
}

}  // namespace faultline::sql
