#pragma once

#include <optional>
#include <variant>

#include <faultline/models/raft/entry.hpp>

namespace faultline::raft {

// The leases that a leader requests with every append. The reply echoes it, so the leader keeps no record of appends in
// flight.
struct LeaseRenewal {
  Duration lease{};  // The expiry time, on the leader's monotonic clock.
  HybridTime hybrid_lease = 0;
  uint64_t read_token = 0;  // Of the newest unconfirmed read index request.
};

// Without entries it is a heartbeat.
struct Append {
  GroupId group = 0;
  Term term = 0;
  LogId previous;
  Index commit = 0;
  HybridTime time = 0;
  HybridTime safe_time = 0;  // Valid on a replica that has applied up to `commit`.
  LeaseRenewal renewal;
  PoolVector<EntryRef> entries;
};

enum class Outcome : uint8_t { matched, mismatched, no_replica };

// Answers an Append or an InstallSnapshot.
struct AppendReply {
  GroupId group = 0;
  Outcome outcome = Outcome::matched;
  Term term = 0;
  Index index = 0;  // The last index that matches, or after a mismatch that of Append::previous.
  LogId hint;       // After a mismatch, the last entry that could still match.
  LeaseRenewal renewal;
};

// Stands for a heartbeat without entries, in a term that is `last.term` and with a commit index of `last.index`.
struct QuiescentGroup {
  GroupId group = 0;
  LogId last;

  bool operator==(const QuiescentGroup&) const = default;
};

// One node's heartbeat for all quiescent groups that it leads and that have a replica on the receiver. It also
// acknowledges the receiver's latest one. Sequence numbers increase across restarts.
struct QuiescentHeartbeat {
  uint64_t sequence = 0;
  HybridTime time = 0;  // Also the safe time of the groups.
  LeaseRenewal renewal;
  uint64_t version = 0;                              // The sequence number at which `groups` last changed.
  std::optional<PoolVector<QuiescentGroup>> groups;  // Omitted once the receiver has acknowledged `version`.

  uint64_t acked_sequence = 0;
  LeaseRenewal acked_renewal;
  PoolVector<GroupId> refused_groups;  // The acknowledgement does not apply to these.
};

struct InstallSnapshot {
  GroupId group = 0;
  Term term = 0;
  SnapshotRef snapshot;
};

enum class Campaign : uint8_t { pre_vote, election, transfer };

struct RequestVote {
  GroupId group = 0;
  Campaign campaign = Campaign::election;
  Term term = 0;  // In a pre-vote, the term that the sender would start.
  LogId last;
};

struct Vote {
  GroupId group = 0;
  bool pre_vote = false;
  bool granted = false;
  Term term = 0;
  Duration lease_left{};  // The longest lease known to the voter, including its own.
  HybridTime hybrid_lease = 0;
};

// The leader has stepped down and released its leases at `time`; the receiver must campaign immediately.
struct TimeoutNow {
  GroupId group = 0;
  Term term = 0;
  HybridTime time = 0;
};

// The receiver was not a member when the entry `as_of` was committed.
struct Evict {
  GroupId group = 0;
  LogId as_of;
};

// Appends and their replies are nearly all the traffic, so they are not part of this variant.
using ControlMessage = std::variant<InstallSnapshot, RequestVote, Vote, TimeoutNow, Evict>;

}  // namespace faultline::raft
