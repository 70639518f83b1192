#include <unordered_map>

#include <faultline/models/sql/executor/nodes.hpp>
#include <faultline/models/sql/expression/aggregate.hpp>
#include <faultline/models/sql/expression/binder.hpp>
#include <faultline/models/sql/types/encoding.hpp>

namespace faultline::sql {
namespace {

class AggregateNode final : public PlanNode {
 public:
  AggregateNode(PlanPointer child, Grouping grouping) : child_(std::move(child)), grouping_(std::move(grouping)) {
    group_slots_ = grouping_.carried_slots;
    for (const Assignment& key : grouping_.keys) group_slots_.push_back(key.slot);
    output_slots = group_slots_;
    for (const Assignment& aggregate : grouping_.aggregates) output_slots.push_back(aggregate.slot);
  }

  NodeDescription describe() const override {
    NodeDescription description{grouping_.keys.empty() ? "Aggregate" : "HashAggregate", {}, {child_.get()}};
    Expressions keys;
    for (const Assignment& key : grouping_.keys) keys.push_back(key.value);
    description.add_list("Group Key", keys);
    return description;
  }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t /*expected_row_count*/) const override {
    const size_t aggregate_count = grouping_.aggregates.size();
    RowBuffer groups(group_slots_);
    std::vector<Accumulator> accumulators;
    std::unordered_map<std::string, size_t> group_indexes;
    std::string key;
    const auto find_group = [&] {
      const auto [entry, is_new] = group_indexes.try_emplace(key, groups.size());
      if (!is_new) return entry->second;
      groups.append(execution);
      for (const Assignment& aggregate : grouping_.aggregates) accumulators.emplace_back(*aggregate.value);
      return entry->second;
    };
    if (grouping_.keys.empty()) find_group();
    child_->run(execution, [&] {
      key.clear();
      for (const auto& [slot, value] : grouping_.keys)
        append_key(key, execution.slots[slot] = value->evaluate(execution.context));
      const size_t first = key.empty() ? 0 : find_group() * aggregate_count;
      for (size_t index = 0; index < aggregate_count; ++index) accumulators[first + index].add_row(execution.context);
      return true;
    });
    for (size_t group = 0; group < groups.size(); ++group) {
      groups.restore(group, execution);
      for (size_t index = 0; index < aggregate_count; ++index)
        execution.slots[grouping_.aggregates[index].slot] = accumulators[group * aggregate_count + index].get_result();
      if (!consume()) return false;
    }
    return true;
  }

  PlanPointer child_;
  Grouping grouping_;
  std::vector<int> group_slots_;
};

// A count, sum, min or max, whose state is its result so far.
class PartialAggregate {
 public:
  static bool can_compute(const Expression& aggregate) {
    const std::string& name = aggregate.name;
    // A sum of floats depends on the order of its terms, which would then depend on the tablets.
    const bool is_supported =
        name == "count" || name == "min" || name == "max" || (name == "sum" && !is_float(aggregate.type.id));
    return is_supported && !aggregate.is_distinct && std::ranges::all_of(aggregate.operands, [](const auto& operand) {
             return DetachedContext::can_evaluate(*operand);
           });
  }

  explicit PartialAggregate(const Expression& aggregate)
      : is_count_(aggregate.name == "count"), is_max_(aggregate.name == "max") {
    if (!aggregate.operands.empty()) input_ = aggregate.operands.front();
    if (aggregate.name == "sum" || is_count_)
      add_ = bind_operator("+", make_column(0, aggregate.type, "state"), make_column(1, aggregate.type, "input"));
  }

  Value get_initial_state() const { return is_count_ ? Value::from_integer(0) : Value(); }
  // Returns the state for the current row alone.
  Value get_row_state(const EvaluationContext& context) const {
    if (!is_count_) return input_->evaluate(context);
    return Value::from_integer(!input_ || !input_->evaluate(context).is_null() ? 1 : 0);
  }
  void merge_state(Value& state, const Value& other) const {
    if (other.is_null()) return;
    if (!state.is_null() && add_)
      state = add_->evaluate({std::array{state, other}});
    else if (state.is_null() || (is_max_ ? compare_values(other, state) >= 0 : compare_values(other, state) <= 0))
      state = other;
  }

 private:
  bool is_count_;
  bool is_max_;
  ExpressionPointer input_;
  ExpressionPointer add_;
};

// Merges the partial aggregates of the tablets that `scan` would read.
class FinalizeAggregateNode final : public PlanNode {
 public:
  FinalizeAggregateNode(std::shared_ptr<const ScanNode> scan, const Assignments& aggregates) : scan_(std::move(scan)) {
    for (const auto& [slot, aggregate] : aggregates) {
      output_slots.push_back(slot);
      aggregates_.emplace_back(*aggregate);
    }
  }
  NodeDescription describe() const override {
    return {"Finalize Aggregate", {"Partial Aggregate: true"}, {scan_.get()}};
  }

 private:
  // No stored value starts with this byte. It marks the row of a reply that holds the states.
  static constexpr char state_marker = '\xff';

  // A reply also has the rows that raised an error, which the gateway evaluates again.
  class AggregatePushdown final : public store::Pushdown {
   public:
    AggregatePushdown(const FinalizeAggregateNode& node, const Execution& execution,
                      std::vector<store::KeyRange> ranges)
        : Pushdown(std::move(ranges)),
          node_(std::static_pointer_cast<const FinalizeAggregateNode>(node.shared_from_this())),
          detached_(execution) {}

    bool collect(store::KeyedRow row, store::Rows& page) const override {
      node_->scan_->decode_scanned_row(row, detached_.slots);
      try {
        if (!satisfies_all(node_->scan_->filter, detached_.context)) return true;
        const std::string last = page.empty() ? "" : page.back().row.str();
        std::string_view states = last.starts_with(state_marker) ? std::string_view(last).substr(1) : "";
        const bool has_states = !states.empty();
        std::string merged(1, state_marker);
        for (const PartialAggregate& aggregate : node_->aggregates_) {
          Value state = has_states ? consume_value(states) : Value();
          aggregate.merge_state(state, aggregate.get_row_state(detached_.context));
          append_value(merged, state);
        }
        (has_states ? page.back() : page.emplace_back(std::move(row))).row = store::Row(merged);
      } catch (const SqlError&) {
        page.push_back(std::move(row));
      }
      return true;
    }

   private:
    std::shared_ptr<const FinalizeAggregateNode> node_;
    mutable DetachedContext detached_;
  };

  store::Rows fetch_replies(Execution& execution) const {
    std::vector<store::KeyRange> ranges;
    scan_->path.append_ranges(execution.context, ranges);
    sort_ranges(ranges);
    NodeStats& stats = execution.get_stats(*scan_);
    ++stats.loop_count;
    if (ranges.empty()) return {};
    const int64_t scanned_before = execution.storage.get_scanned_row_count();
    store::Rows replies = execution.storage.scan(new AggregatePushdown(*this, execution, std::move(ranges)), {},
                                                 SIZE_MAX, store::Lock::none);
    NodeStats::Requests& requests = scan_->path.relation->id == scan_->source.table->id ? stats.table : stats.index;
    ++requests.read_count;
    requests.scanned_row_count += execution.storage.get_scanned_row_count() - scanned_before;
    stats.row_count += std::ssize(replies);
    return replies;
  }

  bool produce_rows(Execution& execution, RowConsumer consume, size_t /*expected_row_count*/) const override {
    const store::Rows replies = fetch_replies(execution);
    for (size_t index = 0; index < aggregates_.size(); ++index)
      execution.slots[output_slots[index]] = aggregates_[index].get_initial_state();
    for (const store::KeyedRow& reply : replies) {
      const std::string bytes = reply.row.str();
      const bool has_states = bytes.starts_with(state_marker);
      std::string_view states = std::string_view(bytes).substr(1);
      if (!has_states) scan_->decode_scanned_row(reply, execution.slots);
      if (!has_states && !execution.satisfies_all(scan_->filter)) continue;
      for (size_t index = 0; index < aggregates_.size(); ++index)
        aggregates_[index].merge_state(
            execution.slots[output_slots[index]],
            has_states ? consume_value(states) : aggregates_[index].get_row_state(execution.context));
    }
    return consume();
  }

  std::shared_ptr<const ScanNode> scan_;
  std::vector<PartialAggregate> aggregates_;
};

}  // namespace

PlanPointer make_aggregate_node(PlanPointer child, Grouping grouping) {
  const auto can_push = [](const Assignment& aggregate) { return PartialAggregate::can_compute(*aggregate.value); };
  if (auto scan = std::dynamic_pointer_cast<const ScanNode>(child);
      scan && scan->is_fully_pushed() && !scan->path.needs_table_fetch && grouping.keys.empty() &&
      !grouping.aggregates.empty() && std::ranges::all_of(grouping.aggregates, can_push))
    return std::make_shared<FinalizeAggregateNode>(std::move(scan), grouping.aggregates);
  return std::make_shared<AggregateNode>(std::move(child), std::move(grouping));
}

}  // namespace faultline::sql
