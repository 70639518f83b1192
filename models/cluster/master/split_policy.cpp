#include <array>

#include <faultline/models/cluster/master/split_policy.hpp>

namespace faultline::master {

uint64_t get_split_threshold(const SplitOptions& options, size_t tablets, size_t server_count) {
  const size_t per_server = tablets / server_count;
  if (per_server < options.low_phase_tablets) return options.low_phase_bytes;
  return per_server < options.high_phase_tablets ? options.high_phase_bytes : options.final_phase_bytes;
}

std::vector<BeginSplit> plan_splits(const TabletMap& map, const ClusterView& view, const SplitOptions& options) {
  const size_t server_count = std::max<size_t>(1, std::ranges::count_if(view.servers, &ServerView::accepts_replicas));
  std::array<size_t, store::Table::max_table_count> table_tablets{};
  ptrdiff_t free_slot_count = options.concurrent_splits;
  std::vector<int> server_split_counts(view.servers.size());
  const auto reserve_slot = [&](TabletId id) {
    --free_slot_count;
    for (const NodeId voter : map[id].members.voters) ++server_split_counts[voter.index];
  };
  for (const TabletId id : map.get_tablets_in_key_order()) {
    const bool is_splitting = map[id].state == TabletState::splitting;
    table_tablets[map[id].table] += is_splitting ? 2 : 1;
    if (is_splitting && !view.tablets[id].is_unresponsive) reserve_slot(id);
  }

  std::vector<BeginSplit> splits;
  for (const TabletId id : map.get_tablets_in_key_order()) {
    if (map[id].state != TabletState::serving || view.tablets[id].is_unresponsive) continue;
    const TabletReport& report = view.tablets[id].report;
    const size_t tablets = table_tablets[map[id].table];
    const bool is_large = options.by_size && report.bytes > get_split_threshold(options, tablets, server_count);
    const bool is_busy = options.split_load_threshold != 0 &&
                         report.statements_per_second >= options.split_load_threshold &&
                         tablets / server_count < options.high_phase_tablets;
    if (is_large && !report.size_split_key.empty())
      splits.push_back({id, report.size_split_key});
    else if (is_busy && !report.load_split_key.empty())
      splits.push_back({id, report.load_split_key});
  }
  std::ranges::sort(splits, std::greater(), [&](const BeginSplit& split) {
    return std::pair(view.tablets[split.tablet].report.bytes, split.tablet);
  });
  const auto has_free_slot = [&](NodeId voter) {
    return server_split_counts[voter.index] < options.concurrent_splits_per_server;
  };
  std::vector<BeginSplit> admitted;
  for (BeginSplit& split : splits) {
    if (free_slot_count <= 0 || !std::ranges::all_of(map[split.tablet].members.voters, has_free_slot)) continue;
    reserve_slot(split.tablet);
    admitted.push_back(std::move(split));
  }
  return admitted;
}

}  // namespace faultline::master
