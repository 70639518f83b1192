// The plan nodes that need no buffer.

#include <faultline/models/sql/executor/nodes.hpp>
#include <faultline/models/sql/parser/errors.hpp>

namespace faultline::sql {
namespace {

class ValuesNode final : public PlanNode {
 public:
  ValuesNode(std::vector<Expressions> rows, std::vector<int> slots) : rows_(std::move(rows)) {
    output_slots = std::move(slots);
  }
  NodeDescription describe() const override { return {rows_.size() == 1 ? "Result" : "Values Scan on \"*VALUES*\""}; }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t /*expected_row_count*/) const override {
    for (const Expressions& row : rows_) {
      for (size_t index = 0; index < row.size(); ++index)
        execution.slots[output_slots[index]] = row[index]->evaluate(execution.context);
      if (!consume()) return false;
    }
    return true;
  }

  std::vector<Expressions> rows_;
};

class SeriesNode final : public PlanNode {
 public:
  SeriesNode(PlanPointer child, Series series) : child_(std::move(child)), series_(std::move(series)) {
    if (child_) output_slots = child_->output_slots;
    output_slots.push_back(series_.slot);
  }
  NodeDescription describe() const override {
    return child_ ? NodeDescription{"ProjectSet", {}, {child_.get()}}
                  : NodeDescription{"Function Scan on generate_series"};
  }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t /*expected_row_count*/) const override {
    const auto generate = [&] { return generate_values(execution, consume); };
    return child_ ? child_->run(execution, generate) : generate();
  }

  bool generate_values(Execution& execution, RowConsumer consume) const {
    constexpr int64_t max_row_count = 100'000'000;
    Value current = series_.start->evaluate(execution.context);
    const Value stop = series_.stop->evaluate(execution.context);
    const Value step = series_.step->evaluate(execution.context);
    if (current.is_null() || stop.is_null() || step.is_null()) return true;
    const int direction = compare_values(step, series_.zero);
    if (direction == 0) throw SqlError(sqlstate::invalid_parameter_value, "step size cannot equal zero");
    const bool is_integral = is_integer(series_.start->type.id);
    const auto throw_too_long = [&] {
      throw SqlError(sqlstate::program_limit_exceeded, "generate_series has more than {} values", max_row_count);
    };
    if (is_integral && (static_cast<double>(stop.get_integer()) - static_cast<double>(current.get_integer())) /
                               static_cast<double>(step.get_integer()) >=
                           max_row_count)
      throw_too_long();
    for (int64_t row_count = 0;
         direction > 0 ? compare_values(current, stop) <= 0 : compare_values(current, stop) >= 0;) {
      if (++row_count > max_row_count) throw_too_long();
      execution.slots[series_.slot] = current;
      if (!consume()) return false;
      if (int64_t next = 0; is_integral) {
        if (__builtin_add_overflow(current.get_integer(), step.get_integer(), &next)) break;
        current = Value::from_integer(next);
      } else {
        execution.slots[series_.slot] = current;
        execution.slots[series_.slot + 1] = step;
        current = series_.next->evaluate(execution.context);
      }
    }
    return true;
  }

  PlanPointer child_;
  Series series_;
};

// Base class of a node with one child, whose slots it passes on.
class UnaryNode : public PlanNode {
 protected:
  explicit UnaryNode(PlanPointer child) : child_(std::move(child)) { output_slots = child_->output_slots; }
  PlanPointer child_;
};

class FilterNode final : public UnaryNode {
 public:
  FilterNode(PlanPointer child, Expressions conditions)
      : UnaryNode(std::move(child)), conditions_(std::move(conditions)) {}
  NodeDescription describe() const override {
    NodeDescription description{.children = {child_.get()}};
    description.add_conditions("Filter", conditions_);
    return description;
  }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t expected_row_count) const override {
    return child_->run(
        execution, [&] { return !execution.satisfies_all(conditions_) || consume(); }, expected_row_count);
  }

  Expressions conditions_;
};

class ProjectionNode final : public UnaryNode {
 public:
  ProjectionNode(PlanPointer child, Assignments assignments, bool keeps_input)
      : UnaryNode(std::move(child)), assignments_(std::move(assignments)) {
    if (!keeps_input) output_slots.clear();
    for (const Assignment& assignment : assignments_) output_slots.push_back(assignment.slot);
  }
  NodeDescription describe() const override { return {.children = {child_.get()}}; }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t expected_row_count) const override {
    const auto project = [&] {
      for (const auto& [slot, value] : assignments_) execution.slots[slot] = value->evaluate(execution.context);
      return consume();
    };
    return child_->run(execution, project, expected_row_count);
  }

  Assignments assignments_;
};

class LimitNode final : public UnaryNode {
 public:
  LimitNode(PlanPointer child, ExpressionPointer count, ExpressionPointer offset)
      : UnaryNode(std::move(child)), count_(std::move(count)), offset_(std::move(offset)) {}
  NodeDescription describe() const override { return {"Limit", {}, {child_.get()}}; }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t expected_row_count) const override {
    const Value offset = offset_ ? offset_->evaluate(execution.context) : Value();
    if (!offset.is_null() && offset.get_integer() < 0)
      throw SqlError(sqlstate::invalid_row_count_in_result_offset_clause, "OFFSET must not be negative");
    const Value count = count_ ? count_->evaluate(execution.context) : Value();
    if (!count.is_null() && count.get_integer() < 0)
      throw SqlError(sqlstate::invalid_row_count_in_limit_clause, "LIMIT must not be negative");
    if (!count.is_null() && count.get_integer() == 0) return true;

    const size_t first = offset.is_null() ? 0 : offset.get_integer();
    const size_t end = count.is_null() ? SIZE_MAX : first + count.get_integer();
    size_t position = 0;
    bool should_continue = true;
    const auto consume_in_window = [&] {
      if (position++ >= first) should_continue = consume();
      return should_continue && position < end;
    };
    child_->run(execution, consume_in_window, std::min(end, std::max(expected_row_count, expected_row_count + first)));
    return should_continue;
  }

  ExpressionPointer count_;
  ExpressionPointer offset_;
};

class AppendNode final : public PlanNode {
 public:
  explicit AppendNode(std::vector<PlanPointer> children) : children_(std::move(children)) {
    output_slots = children_.front()->output_slots;
  }
  NodeDescription describe() const override {
    NodeDescription description{"Append"};
    for (const PlanPointer& child : children_) description.children.push_back(child.get());
    return description;
  }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t expected_row_count) const override {
    return std::ranges::all_of(
        children_, [&](const PlanPointer& child) { return child->run(execution, consume, expected_row_count); });
  }

  std::vector<PlanPointer> children_;
};

class LockNode final : public UnaryNode {
 public:
  LockNode(PlanPointer child, std::vector<TableSource> sources, store::Lock lock)
      : UnaryNode(std::move(child)), sources_(std::move(sources)), lock_(lock) {}
  NodeDescription describe() const override { return {"LockRows", {}, {child_.get()}}; }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t expected_row_count) const override {
    const auto request_locks = [&] {
      for (const TableSource& source : sources_) execution.request_lock(source.get_stored_row(execution), lock_);
      return consume();
    };
    return child_->run(execution, request_locks, expected_row_count);
  }

  std::vector<TableSource> sources_;
  store::Lock lock_;
};

}  // namespace

PlanPointer make_values_node(std::vector<Expressions> rows, std::vector<int> slots) {
  return std::make_shared<ValuesNode>(std::move(rows), std::move(slots));
}

PlanPointer make_series_node(PlanPointer child, Series series) {
  return std::make_shared<SeriesNode>(std::move(child), std::move(series));
}

PlanPointer make_filter_node(PlanPointer child, Expressions conditions) {
  if (conditions.empty()) return child;
  return std::make_shared<FilterNode>(std::move(child), std::move(conditions));
}

PlanPointer make_projection_node(PlanPointer child, Assignments assignments, bool keeps_input) {
  if (assignments.empty() && keeps_input) return child;
  return std::make_shared<ProjectionNode>(std::move(child), std::move(assignments), keeps_input);
}

PlanPointer make_limit_node(PlanPointer child, ExpressionPointer count, ExpressionPointer offset) {
  return std::make_shared<LimitNode>(std::move(child), std::move(count), std::move(offset));
}

PlanPointer make_append_node(std::vector<PlanPointer> children) {
  return std::make_shared<AppendNode>(std::move(children));
}

PlanPointer make_lock_node(PlanPointer child, std::vector<TableSource> sources, store::Lock lock) {
  return std::make_shared<LockNode>(std::move(child), std::move(sources), lock);
}

}  // namespace faultline::sql
