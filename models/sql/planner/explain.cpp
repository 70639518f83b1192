// Formats a plan tree as YugabyteDB does.

#include <faultline/models/sql/planner/planner.hpp>

namespace faultline::sql {
namespace {

class PlanFormatter {
 public:
  PlanFormatter(const StatementStats* stats, bool shows_requests) : stats_(stats), shows_requests_(shows_requests) {}

  void add_statement(const StatementPlan& plan) {
    if (plan.target) {
      using enum StatementPlan::Kind;
      const std::string& name = plan.target->table->name;
      add_line(0, fmt::format("{} on {}",
                              plan.kind == update  ? "Update"
                              : plan.kind == erase ? "Delete"
                                                   : "Insert",
                              placement::quote_name(name)));
      if (plan.on_conflict)
        add_line(2, fmt::format("Conflict Resolution: {}", plan.on_conflict->is_update ? "UPDATE" : "NOTHING"));
      if (stats_ != nullptr) add_requests(2, stats_->writes, 1);
    }
    add_node(*plan.root, plan.target ? 2 : 0);
    for (size_t index = 0; index < plan.subqueries.size(); ++index) {
      const PlannedSubquery& subquery = *plan.subqueries[index];
      add_line(2, fmt::format("{} {}", subquery.outer_columns.empty() ? "InitPlan" : "SubPlan", index + 1));
      add_node(*subquery.root, 4);
    }
  }

  std::vector<std::string> lines;

 private:
  void add_line(size_t indent, const std::string& text) { lines.push_back(std::string(indent, ' ') + text); }

  NodeStats get_stats(const PlanNode& node) const {
    const auto found = stats_->nodes.find(&node);
    return found != stats_->nodes.end() ? found->second : NodeStats();
  }

  // As in PostgreSQL, a node's counts are averages over its loops.
  static std::string format_average(int64_t total, int64_t loop_count) {
    if (total % loop_count == 0) return std::to_string(total / loop_count);
    return fmt::format("{:.2f}", static_cast<double>(total) / static_cast<double>(loop_count));
  }

  void add_requests(size_t indent, const NodeStats& stats, int64_t loop_count) {
    const auto add_counter = [&](std::string_view kind, std::string_view name, int64_t count) {
      if (shows_requests_ && count != 0)
        add_line(indent, fmt::format("Storage {} {}: {}", kind, name, format_average(count, loop_count)));
    };
    for (const auto& [kind, requests] : {std::pair("Table", stats.table), std::pair("Index", stats.index)}) {
      add_counter(kind, "Read Requests", requests.read_count);
      add_counter(kind, "Rows Scanned", requests.scanned_row_count);
      add_counter(kind, "Write Requests", requests.write_count);
    }
  }

  void add_node(const PlanNode& top, size_t indent) {
    const PlanNode* node = &top;
    NodeDescription description = node->describe();
    while (description.title.empty()) {
      node = description.children.front();
      const std::vector<std::string> outer_details = std::move(description.details);
      description = node->describe();
      description.details.append_range(outer_details);
    }
    std::string title = (indent > 0 ? "->  " : "") + description.title;
    const NodeStats output = stats_ != nullptr ? get_stats(top) : NodeStats();
    if (output.loop_count > 0)
      title += fmt::format(" (actual rows={} loops={})", (output.row_count + output.loop_count / 2) / output.loop_count,
                           output.loop_count);
    else if (stats_ != nullptr)
      title += " (never executed)";
    add_line(indent, title);
    const size_t child_indent = indent > 0 ? indent + 6 : 2;
    for (const std::string& detail : description.details) add_line(child_indent, detail);
    if (output.loop_count > 0) add_requests(child_indent, get_stats(*node), output.loop_count);
    for (const PlanNode* child : description.children) add_node(*child, child_indent);
  }

  const StatementStats* stats_;
  bool shows_requests_;
};

}  // namespace

std::vector<std::string> explain_plan(const StatementPlan& plan, const StatementStats* stats, bool shows_requests) {
  PlanFormatter formatter(stats, shows_requests);
  formatter.add_statement(plan);
  return std::move(formatter.lines);
}

}  // namespace faultline::sql
