#include <algorithm>
#include <unordered_map>
#include <utility>

#include <faultline/base/format.hpp>
#include <faultline/trace/hazards.hpp>

namespace faultline {
namespace {

void add_delivery_hazards(const Trace& trace, Hazards& hazards) {
  std::unordered_map<uint64_t, size_t> first_receives;
  // For each link, the receive of the message that was sent last. Message numbers increase with each send.
  std::map<std::pair<NodeId, NodeId>, size_t> newest_receives;
  for (size_t index = 0; index < trace.records.size(); ++index) {
    const TraceRecord& record = trace.records[index];
    if (record.kind != TraceKind::receive) continue;
    const auto [first, is_first] = first_receives.try_emplace(record.message, index);
    size_t& newest = newest_receives.try_emplace({record.peer, record.node}, index).first->second;
    if (!is_first)
      hazards[index] = {Hazard::Kind::duplicate, first->second};
    else if (record.message < trace.records[newest].message)
      hazards[index] = {Hazard::Kind::reordered, newest};
    else
      newest = index;
  }
}

// The records of one node that a crash would mark, as ascending indexes.
struct UnsyncedRecords {
  std::map<std::string_view, std::deque<size_t>> writes_by_file;  // No value is empty.
  std::vector<size_t> sends;                                      // Those made while any write was unsynced.
};

void mark_unsynced(const UnsyncedRecords& records, size_t fault_index, Hazards& hazards) {
  size_t first_write = SIZE_MAX;
  for (const auto& [file, writes] : records.writes_by_file) {
    first_write = std::min(first_write, writes.front());
    for (const size_t write : writes) hazards[write] = {Hazard::Kind::unsynced_write, fault_index};
  }
  for (const size_t send : records.sends)
    if (send > first_write) hazards[send] = {Hazard::Kind::sent_before_sync, fault_index};
}

void add_crash_hazards(const Trace& trace, Hazards& hazards) {
  std::map<NodeId, UnsyncedRecords> unsynced_by_node;
  for (size_t index = 0; index < trace.records.size(); ++index) {
    const TraceRecord& record = trace.records[index];
    auto& [writes_by_file, sends] = unsynced_by_node[record.node];
    if (record.kind == TraceKind::write) {
      writes_by_file[record.name].push_back(index);
    } else if (record.kind == TraceKind::send && !writes_by_file.empty()) {
      sends.push_back(index);
    } else if (record.kind == TraceKind::sync) {
      // A sync covers only the writes that precede its start, which is in its cause event.
      const uint64_t start_event = record.cause_event != 0 ? record.cause_event : record.event;
      std::deque<size_t>& writes = writes_by_file[record.name];
      while (!writes.empty() && trace.records[writes.front()].event <= start_event) writes.pop_front();
      if (writes.empty()) writes_by_file.erase(record.name);
    } else if (const Trace::Outage* outage = find_outage(trace, record); outage != nullptr && outage->kills) {
      for (const NodeId target : outage->targets)
        mark_unsynced(std::exchange(unsynced_by_node[target], {}), index, hazards);
    }
  }
}

}  // namespace

Hazards find_hazards(const Trace& trace) {
  Hazards hazards;
  add_delivery_hazards(trace, hazards);
  add_crash_hazards(trace, hazards);
  return hazards;
}

std::string format_hazard(const Hazards& hazards, size_t index, const Trace& trace) {
  const auto found = hazards.find(index);
  if (found == hazards.end()) return "";
  const TraceRecord& other = trace.records[found->second.other_record];
  switch (found->second.kind) {
    case Hazard::Kind::reordered:
      return fmt::format("  [reordered: overtaken by {} in #{}]", other.name, other.event);
    case Hazard::Kind::duplicate:
      return fmt::format("  [duplicate of #{}]", other.event);
    case Hazard::Kind::unsynced_write:
      return fmt::format("  [not synced before the {} in #{}]", other.name, other.event);
    case Hazard::Kind::sent_before_sync:
      return "  [sent with unsynced writes]";
  }
  return "";
}

}  // namespace faultline
