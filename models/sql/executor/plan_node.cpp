#include <faultline/models/sql/executor/plan_node.hpp>
#include <faultline/models/sql/types/encoding.hpp>

namespace faultline::sql {

void NodeDescription::add_conditions(std::string_view label, const Expressions& conditions) {
  if (conditions.empty()) return;
  std::string text;
  for (const ExpressionPointer& condition : conditions)
    text += (text.empty() ? "" : " AND ") + format_expression(*condition);
  details.push_back(fmt::format("{}: {}", label, conditions.size() > 1 ? "(" + text + ")" : text));
}

void NodeDescription::add_list(std::string_view label, const Expressions& expressions) {
  std::string text;
  for (const ExpressionPointer& expression : expressions)
    text += (text.empty() ? "" : ", ") + format_expression(*expression);
  if (!text.empty()) details.push_back(fmt::format("{}: {}", label, text));
}

bool PlanNode::run(Execution& execution, RowConsumer consume, size_t expected_row_count) const {
  if (execution.stats == nullptr) return produce_rows(execution, consume, expected_row_count);
  NodeStats& stats = execution.get_stats(*this);
  ++stats.loop_count;
  const auto count_row = [&] {
    ++stats.row_count;
    return consume();
  };
  return produce_rows(execution, count_row, expected_row_count);
}

bool encode_values(const Expressions& expressions, const EvaluationContext& context, std::string& key) {
  key.clear();
  bool has_null = false;
  for (const ExpressionPointer& expression : expressions) {
    const Value value = expression->evaluate(context);
    has_null |= value.is_null();
    append_key(key, value);
  }
  return !has_null;
}

}  // namespace faultline::sql
