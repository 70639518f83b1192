#include <faultline/models/sql/executor/nodes.hpp>

namespace faultline::sql {
namespace {

// Returns the cached result of `subquery` if that is uncorrelated, and otherwise caches and returns `compute`'s.
template <class Result>
const Result& get_subquery_result(const Subquery& subquery, const EvaluationContext& outer, const auto& compute) {
  Execution& execution = *static_cast<StatementEnvironment*>(outer.environment)->execution;
  std::any& result = execution.cached_results[&subquery];
  if (!result.has_value() || !subquery.outer_columns.empty()) result = compute(execution);
  return std::any_cast<const Result&>(result);
}

}  // namespace

std::span<const Tuple> PlannedSubquery::run(const EvaluationContext& outer, size_t max_row_count) const {
  return get_subquery_result<std::vector<Tuple>>(*this, outer, [&](Execution& execution) {
    std::vector<Tuple> rows;
    const auto append_row = [&] {
      Tuple& row = rows.emplace_back();
      for (const ExpressionPointer& column : columns) row.push_back(column->evaluate(execution.context));
      return rows.size() < max_row_count;
    };
    root->run(execution, append_row, max_row_count);
    return rows;
  });
}

std::span<const Value> PlannedSubquery::get_sorted_values(const EvaluationContext& outer, TypeId type) const {
  return get_subquery_result<Tuple>(*this, outer, [&](Execution& execution) {
    Tuple values;
    root->run(execution, [&] {
      values.push_back(
          cast_value(columns[0]->evaluate(execution.context), column_types[0].id, type, CastContext::implicit));
      return true;
    });
    sort_values(values);
    return values;
  });
}

}  // namespace faultline::sql
