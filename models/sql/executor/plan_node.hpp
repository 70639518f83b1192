#pragma once

#include <faultline/models/sql/executor/execution.hpp>

namespace faultline::sql {

using Expressions = std::vector<ExpressionPointer>;
using PlanPointer = std::shared_ptr<const PlanNode>;

// A reference to a function that is called for each row, and returns false to stop.
class RowConsumer {
 public:
  template <class Function>
  RowConsumer(const Function& function)
      : function_(&function), call_([](const void* called) { return (*static_cast<const Function*>(called))(); }) {}
  bool operator()() const { return call_(function_); }

 private:
  const void* function_;
  bool (*call_)(const void*);
};

// A node's lines in EXPLAIN.
struct NodeDescription {
  // Adds "`label`: a AND b", unless `conditions` is empty.
  void add_conditions(std::string_view label, const Expressions& conditions);
  // Adds "`label`: a, b".
  void add_list(std::string_view label, const Expressions& expressions);

  std::string title;  // If it is empty, `details` are added to those of the only child.
  std::vector<std::string> details;
  std::vector<const PlanNode*> children;
};

// An immutable operator.
class PlanNode : public std::enable_shared_from_this<PlanNode> {
 public:
  virtual ~PlanNode() = default;

  // Writes each row to `output_slots` and calls `consume`. Returns false if that did. `expected_row_count` is how many
  // rows the caller will probably consume.
  bool run(Execution& execution, RowConsumer consume, size_t expected_row_count = SIZE_MAX) const;
  virtual NodeDescription describe() const = 0;

  std::vector<int> output_slots;

 protected:
  virtual bool produce_rows(Execution& execution, RowConsumer consume, size_t expected_row_count) const = 0;
};

// Copies of some slots of many rows.
class RowBuffer {
 public:
  // `slots` must outlive it.
  explicit RowBuffer(const std::vector<int>& slots) : slots_(slots) {}

  size_t size() const { return row_count_; }
  void append(const Execution& execution) {
    for (const int slot : slots_) values_.push_back(execution.slots[slot]);
    ++row_count_;
  }
  void restore(size_t row, Execution& execution) const {
    const Value* value = values_.data() + row * slots_.size();
    for (const int slot : slots_) execution.slots[slot] = *value++;
  }
  void clear() {
    values_.clear();
    row_count_ = 0;
  }

 private:
  const std::vector<int>& slots_;
  Tuple values_;
  size_t row_count_ = 0;
};

// Replaces `key` with an encoding that is equal for equal values of `expressions`. Returns false if one is NULL.
bool encode_values(const Expressions& expressions, const EvaluationContext& context, std::string& key);

}  // namespace faultline::sql
