#pragma once

#include <faultline/models/raft/wal.hpp>

namespace faultline::raft {

// A kind of WAL record that discards the log's later entries.
enum class Truncation : uint8_t {
  installed_snapshot,
  compacted_entry,  // An entry that overwrites another, and that the latest snapshot covers.
};

// For planted bugs. Appends to each log in `states` the entries that a replay of the WAL of `node` would yield if it
// ignored every truncation of the kind `ignored`. `states` must be the result of a correct replay.
void restore_discarded_entries(Node& node, std::map<GroupId, DurableState>& states, Truncation ignored);

}  // namespace faultline::raft
