#pragma once

#include <array>

#include <faultline/values/label.hpp>

namespace faultline::raft {

struct NamedBug {
  Label name;
  const char* summary;
};

// The bugs planted in this directory. A scenario that declares any bug and runs a Host must declare all of these, in
// Scenario::bugs or Scenario::unlisted_bugs.
inline constexpr auto named_bugs = std::to_array<NamedBug>({
    {"commit-old-term-by-count",
     "a leader commits an earlier term's entry because a majority stores it (the paper's Figure 8; LogCabin)"},
    {"config-change-before-term-commit",
     "a new leader changes the membership before it has committed in its term (the Raft thesis)"},
    {"heartbeat-commits-stale-tail",
     "a follower commits beyond what the leader's message proved to match (Copycat, ScyllaDB)"},
    {"applied-index-ahead-of-data", "the applied index is saved before the data, not with it (etcd 3.5)"},
    {"read-before-term-commit", "a new leader serves reads before it has committed in its term (etcd)"},
    {"read-index-context-reused",
     "a retried read reuses its token, so old heartbeat replies confirm it and all reads before it (etcd)"},
    {"vote-omits-own-lease", "a deposed leader's vote leaves out the lease that it still holds (YugabyteDB)"},
    {"split-clobbers-child-vote",
     "applying a split overwrites a term and vote already saved for the child (CockroachDB)"},
    {"learner-counts-toward-quorum", "replies from learners count toward a majority (YugabyteDB)"},
    {"wiped-replica-keeps-identity",
     "a removed replica is recreated from a snapshot that is older than its removal (RethinkDB)"},
    {"stale-progress-after-rollback", "a leader keeps the match indexes of its earlier term of leadership (MongoDB)"},
    {"snapshot-keeps-conflicting-log",
     "a follower keeps entries that conflict with an installed snapshot (hashicorp/raft)"},
    {"restart-forgets-lease", "a restarted voter forgets the lease that it has granted (TiKV)"},
    {"config-survives-truncation", "a follower keeps a configuration whose entry it has truncated (Camunda)"},
    {"incomplete-snapshot-recovered",
     "recovery trusts the metadata of a snapshot whose data was never written (CubeFS)"},
    {"safe-time-before-term-commit",
     "a new leader's lease advances the safe time before it has committed in its term (YugabyteDB)"},
    {"replay-ignores-snapshot", "recovery restores entries that an installed snapshot had discarded (etcd)"},
    {"replay-ignores-overwrite",
     "recovery restores truncated entries if a snapshot covers the entry that truncated them (etcd)"},
    {"restart-ignores-clock-skew",
     "a restarted node assumes that it has promised no time from a clock ahead of its own (CockroachDB)"},
    {"new-quorum-needs-snapshot",
     "a leader changes the membership although the new quorum needs a replica that awaits a snapshot (CockroachDB)"},
    {"commit-during-old-lease", "a new leader commits while its predecessor can still serve lease reads"},
});

}  // namespace faultline::raft
