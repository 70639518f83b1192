#include <faultline/models/sql/connection.hpp>

namespace faultline::sql {
namespace {

NodeStats::Requests sum_requests(const StatementStats& stats) {
  NodeStats::Requests total = stats.constraints;
  const auto add = [&](const NodeStats& node) {
    total.read_count += node.table.read_count + node.index.read_count;
    total.scanned_row_count += node.table.scanned_row_count + node.index.scanned_row_count;
    total.write_count += node.table.write_count + node.index.write_count;
  };
  add(stats.writes);
  for (const auto& [node, node_stats] : stats.nodes) add(node_stats);
  return total;
}

// One line for each table or index: "  account: 1 of 3".
std::vector<std::string> format_contacted_tablets(const Contents& contents, const master::TabletMap& map,
                                                  const std::map<store::TabletId, int64_t>& requests) {
  std::map<std::string, int> contacted_counts;
  for (const auto& [tablet, request_count] : requests)
    ++contacted_counts[get_tablet_owner(contents, map[tablet].range)];
  std::map<std::string, int> tablet_counts;
  for (const store::TabletId tablet : map.get_tablets_in_key_order())
    ++tablet_counts[get_tablet_owner(contents, map[tablet].range)];
  std::vector<std::string> lines{fmt::format("Tablets Contacted: {}", requests.size())};
  for (const auto& [owner, count] : contacted_counts)
    lines.push_back(fmt::format("  {}: {} of {}", owner, count, tablet_counts[owner]));
  return lines;
}

}  // namespace

std::vector<std::string> Connection::explain_analyze(const PreparedStatement& statement,
                                                     std::span<const Value> parameters) {
  constexpr Duration settling_time = 2s;  // In which the work that earlier statements left behind is finished.
  if (!count_log_entries) throw_unsupported("EXPLAIN ANALYZE in a workload");
  store::Server& gateway = *storage.get_gateway();
  gateway.node.sleep(settling_time);
  stats.tablets.requests.clear();
  const int64_t first_log_entry = count_log_entries();
  const int64_t first_flush = storage.flush_count;
  const Duration start_time = gateway.node.now();
  StatementStats plan_stats;
  run_plan(statement, parameters, &plan_stats);

  std::vector<std::string> lines = explain_plan(*statement.plan, &plan_stats, statement.shows_requests);
  const auto add_counter = [&](std::string_view name, int64_t count) {
    lines.push_back(fmt::format("{}: {}", name, count));
  };
  if (statement.shows_requests) {
    const NodeStats::Requests total = sum_requests(plan_stats);
    add_counter("Storage Read Requests", total.read_count);
    add_counter("Storage Rows Scanned", total.scanned_row_count);
    add_counter("Storage Write Requests", total.write_count);
    add_counter("Storage Flush Requests", storage.flush_count - first_flush);
    if (plan_stats.lock_request_count > 0) add_counter("Row Lock Requests", plan_stats.lock_request_count);
    lines.append_range(format_contacted_tablets(database_.contents, gateway.router.map(), stats.tablets.requests));
    add_counter("Raft Rounds", count_log_entries() - first_log_entry);
  }
  lines.push_back(
      fmt::format("Simulated Latency: {:.3f} ms", static_cast<double>((gateway.node.now() - start_time) / 1us) / 1000));
  return lines;
}

}  // namespace faultline::sql
