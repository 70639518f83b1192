#include <faultline/models/raft/recovery_bugs.hpp>

namespace faultline::raft {
namespace {

// Returns the entries of `group` after `snapshot_index`.
std::vector<EntryRef> replay_log_tail(std::span<const WalRecord> records, GroupId group, Index snapshot_index,
                                      Truncation ignored) {
  std::vector<EntryRef> tail;
  DurableState state;
  for (const WalRecord& record : records) {
    if (record.group != group) continue;
    const auto* entry = std::get_if<EntryRef>(&record.change);
    const auto* snapshot = std::get_if<SnapshotRef>(&record.change);
    if (entry != nullptr && !state.log.contains((*entry)->id())) {
      const Index index = (*entry)->index;
      if (index > snapshot_index || ignored != Truncation::compacted_entry)
        std::erase_if(tail, [&](const EntryRef& earlier) { return earlier->index >= index; });
      if (index > snapshot_index) tail.push_back(*entry);
    } else if (snapshot != nullptr && !state.log.contains((*snapshot)->last)) {
      if (ignored != Truncation::installed_snapshot) tail.clear();
    }
    state.apply(record.change);
    if (!state.snapshot) tail.clear();
  }
  return tail;
}

}  // namespace

void restore_discarded_entries(Node& node, std::map<GroupId, DurableState>& states, Truncation ignored) {
  const auto& records = node.disk().open_log<WalRecord>(wal_name);
  for (auto& [group, state] : states) {
    if (!state.snapshot) continue;
    for (const EntryRef& entry : replay_log_tail(records, group, state.snapshot->last.index, ignored))
      if (entry->index == state.log.last().index + 1) state.log.put(entry);
  }
}

}  // namespace faultline::raft
