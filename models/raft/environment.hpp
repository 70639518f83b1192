#pragma once

#include <array>

#include <faultline/models/raft/messages.hpp>
#include <faultline/models/raft/storage.hpp>

namespace faultline::raft {

// The state changes that a Replica reports, for probes, fault points and checkers.
enum class Transition : uint8_t {
  campaigned,
  voted,
  elected,
  waited_for_lease,
  lost_quorum,
  transferred_leadership,
  truncated,
  changed_config,
  installed_snapshot,
  refused_stale_snapshot,
  removed,
  confirmed_read,
  wrote_snapshot_metadata,
};

struct TransitionPoint {
  Label name;
  const char* summary;
};

// Indexed by Transition. Under a Host, each is both a probe and a fault injection point.
inline constexpr std::array<TransitionPoint, 13> transition_points{{
    {"raft-campaigned", "a candidate has raised its term"},
    {"raft-voted", "a replica has granted its vote, and not yet synced it"},
    {"raft-elected", "a candidate has won, and not yet appended its first entry"},
    {"raft-waited-for-lease", "a new leader must wait for a predecessor's lease"},
    {"raft-lost-quorum", "a leader has stepped down because no quorum replies"},
    {"raft-handed-over", "a leader has stepped down, and not yet told the transferee to campaign"},
    {"raft-truncated", "a follower is about to overwrite entries"},
    {"raft-changed-config", "a leader has appended a membership change"},
    {"raft-installed-snapshot", "a replica has replaced its log with a snapshot"},
    {"raft-refused-stale-snapshot", "a removed replica has refused a snapshot from before its removal"},
    {"raft-removed", "a replica has erased its data"},
    {"raft-confirmed-read", "a majority has confirmed a read index"},
    {"raft-wrote-snapshot-metadata", "a replica has written the metadata of a new snapshot, and not yet its data"},
}};

// A Replica's only access to clocks, disk and network. No call may re-enter the replica.
class Environment {
 public:
  virtual Duration now() = 0;  // The monotonic clock.
  virtual HybridTime get_hybrid_time() = 0;
  virtual void advance_clock(HybridTime time) = 0;  // Advances the hybrid clock to at least `time`.
  virtual Duration draw_election_timeout(Duration min, Duration max) = 0;

  // Records must become durable in order. Report progress with Replica::on_durable.
  virtual void write(Record&& record) = 0;
  // Entries are written through this, so that a driver can save converting them to a Record and back.
  virtual void write_entry(const EntryRef& entry) { write(entry); }

  // `append` may be sent before the leader's own writes are durable.
  virtual void send(NodeId to, Append&& append) = 0;
  // These must not be sent until every record that the replica has written is durable.
  virtual void send(NodeId to, const AppendReply& reply) = 0;
  virtual void send(NodeId to, ControlMessage&& message) = 0;

  // Requests a call of Replica::begin_snapshot_transfer, and of finish_snapshot_transfer after the transfer time.
  virtual void request_snapshot_transfer(NodeId to) = 0;

  virtual void on_transition(Transition transition) = 0;

 protected:
  ~Environment() = default;
};

}  // namespace faultline::raft
