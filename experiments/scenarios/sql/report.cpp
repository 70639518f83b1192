#include <ranges>

#include <fmt/ranges.h>

#include <faultline/experiments/scenarios/sql/report.hpp>

namespace faultline::scenarios {
namespace {

// By nearest rank.
std::string format_percentile(std::span<const Duration> sorted, size_t percent) {
  return sorted.empty() ? "-" : format_duration(sorted[(sorted.size() * percent + 99) / 100 - 1]);
}

}  // namespace

void SqlRunReport::record_execution(const Execution& execution) {
  ScriptTotals& totals = scripts_[execution.script];
  totals.retry_count += execution.retry_count;
  if (!execution.sqlstate.empty()) {
    ++totals.failure_counts[execution.sqlstate];
    return;
  }
  ++success_count_;
  if (world_.explaining()) totals.latencies.push_back(execution.latency);
  totals.tablet_count += std::ssize(execution.tablets);
  for (const store::TabletId tablet : execution.tablets) ++contact_counts_[tablet];
}

void SqlRunReport::record_statement(std::string_view client_name, std::string_view text) {
  constexpr size_t max_line_count = 60;
  ++statement_count_;
  recent_statements_.push_back(fmt::format("{:>11.6f} s  {:<8} {}", to_seconds(world_.now()), client_name, text));
  if (recent_statements_.size() > max_line_count) recent_statements_.pop_front();
}

void SqlRunReport::check_invariant(bool condition, Label name, const std::function<std::string()>& get_detail) {
  if (!condition && !recent_statements_.empty()) {
    const std::string count =
        statement_count_ > std::ssize(recent_statements_)
            ? fmt::format("The last {} of {} statements", recent_statements_.size(), statement_count_)
            : "The statements";
    world_.add_finding(
        fmt::format("{}, in the order in which they ended:\n{}", count, fmt::join(recent_statements_, "\n")));
  }
  world_.always(condition, name, get_detail);
}

std::vector<std::pair<int64_t, store::KeyRange>> SqlRunReport::rank_tablets(
    const store::ClusterInspector& inspector) const {
  std::vector<std::pair<int64_t, store::KeyRange>> ranking;
  for (const auto& [id, count] : contact_counts_)
    if (const auto& tablet = inspector.map()[id]; tablet.kind == master::TabletKind::rows)
      ranking.emplace_back(count, tablet.range);
  std::ranges::stable_sort(ranking, std::greater<>(), [](const auto& entry) { return entry.first; });
  return ranking;
}

void SqlRunReport::check_tablet_share(const store::ClusterInspector& inspector, double max_share) {
  constexpr int64_t min_sample_size = 100;
  if (success_count_ < min_sample_size)
    return world_.mark_vacuous(fmt::format("max_tablet_share needs {} successful transactions", min_sample_size));
  for (const auto& [count, range] : rank_tablets(inspector))
    world_.always(get_share(count) <= max_share, "no-hot-tablet", [&] {
      return fmt::format("{:.0f}% of {} transactions contacted the tablet {}, but max_tablet_share is {}",
                         100 * get_share(count), success_count_, workload_.database.describe_tablet(range), max_share);
    });
}

void SqlRunReport::add_findings(const store::ClusterInspector& inspector) {
  constexpr size_t listed_tablet_count = 5;
  size_t name_width = 6;
  for (const auto& script : workload_.scripts) name_width = std::max(name_width, script.file_name.size());
  const auto format_row = [&](const std::array<std::string, 8>& cells) {
    return fmt::format("\n{:<{}}{:>10}  {}", cells[0], name_width, fmt::join(std::span(cells).subspan(1, 6), " "),
                       cells[7]);
  };
  std::string table = "Scripts, with latencies that include retries and the mean number of tablets contacted:" +
                      format_row({"script", "succeeded", "p50", "p95", "p99", "retries", "tablets", "failed"});
  for (size_t index = 0; index < scripts_.size(); ++index) {
    ScriptTotals& totals = scripts_[index];
    std::ranges::sort(totals.latencies);
    std::vector<std::string> failures;
    failures.reserve(totals.failure_counts.size());
    for (const auto& [sqlstate, count] : totals.failure_counts)
      failures.push_back(fmt::format("{} ({})", count,
                                     sqlstate == sql::sqlstate::transaction_resolution_unknown ? "unknown" : sqlstate));
    const auto success_count = static_cast<double>(std::max<size_t>(totals.latencies.size(), 1));
    table += format_row({workload_.scripts[index].file_name, std::to_string(totals.latencies.size()),
                         format_percentile(totals.latencies, 50), format_percentile(totals.latencies, 95),
                         format_percentile(totals.latencies, 99), std::to_string(totals.retry_count),
                         fmt::format("{:.1f}", static_cast<double>(totals.tablet_count) / success_count),
                         failures.empty() ? "0" : fmt::to_string(fmt::join(failures, ", "))});
  }
  world_.add_finding(std::move(table));

  const auto ranking = rank_tablets(inspector);
  std::string tablets = "Hottest tablets, by the share of successful transactions that contacted them:";
  for (const auto& [count, range] : ranking | std::views::take(listed_tablet_count))
    tablets += fmt::format("\n{:>4.0f}%  {}", 100 * get_share(count), workload_.database.describe_tablet(range));
  if (!ranking.empty()) world_.add_finding(std::move(tablets));
}

}  // namespace faultline::scenarios
