#pragma once

#include <set>

#include <faultline/models/sql/expression/expression.hpp>

namespace faultline::sql {

// The state of one aggregate for one group. It handles DISTINCT and FILTER.
class Accumulator {
 public:
  // `aggregate` has the kind `aggregate`, and must outlive this object.
  explicit Accumulator(const Expression& aggregate) : aggregate_(&aggregate) {}

  // Adds the input row `context.row`.
  void add_row(const EvaluationContext& context);
  Value get_result() const;

 private:
  void add_value(const Value& value, const EvaluationContext& context);

  const Expression* aggregate_;
  Value state_;
  std::string suffix_;  // What string_agg appends to its first value.
  int64_t count_ = 0;
  std::set<std::string> distinct_keys_;
};

}  // namespace faultline::sql
