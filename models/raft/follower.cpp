#include <faultline/models/raft/replica.hpp>

namespace faultline::raft {

// Returns false, and replies with the current term, if `leader_term` is stale.
[[gnu::always_inline]] inline bool Replica::accept_leader(NodeId from, Term leader_term) {
  if (leader_term < term()) {
    environment_.send(from, AppendReply{.group = group_, .outcome = Outcome::mismatched, .term = term()});
    return false;
  }
  if (leader_term > term() || leader_ != from) {
    become_follower(leader_term, from);
    own_leases_ = {};
    failed_election_count_ = 0;
  }
  last_leader_contact_time_ = environment_.now();
  if (has_data()) election_deadline_ = last_leader_contact_time_ + randomized_election_timeout_;
  return true;
}

void Replica::receive(NodeId from, const Append& append) {
  if (!accept_leader(from, append.term)) return;
  environment_.advance_clock(append.time);
  old_leader_leases_.extend({last_leader_contact_time_ + options_.lease, append.renewal.hybrid_lease});

  AppendReply reply{group_, Outcome::matched, term(), append.previous.index, {}, append.renewal};
  if (!has_data()) {
    reply.outcome = Outcome::no_replica;
  } else if (append.previous.index > commit_ && !log().contains(append.previous)) {
    reply.outcome = Outcome::mismatched;
    reply.hint = log().find_last_within(append.previous);
  } else {
    reply.index = store_entries(append);
    const Index proven = has_bug("heartbeat-commits-stale-tail") ? last_index() : reply.index;
    commit_ = std::max(commit_, std::min(append.commit, proven));
    if (commit_ >= append.commit) propagated_safe_time_ = std::max(propagated_safe_time_, append.safe_time);
  }
  environment_.send(from, reply);
}

bool Replica::is_up_to_date(NodeId leader, LogId last) const {
  return role_ == Role::follower && leader_ == leader && term() == last.term && has_data() && log().last() == last &&
         applied_ == last.index;
}

void Replica::record_quiescent_heartbeat(Duration receive_time, HybridTime safe_time, const LeaseRenewal& renewal) {
  last_leader_contact_time_ = std::max(last_leader_contact_time_, receive_time);
  election_deadline_ = last_leader_contact_time_ + randomized_election_timeout_;
  old_leader_leases_.extend({receive_time + options_.lease, renewal.hybrid_lease});
  propagated_safe_time_ = std::max(propagated_safe_time_, safe_time);
}

// Returns the index up to which the log now matches the leader's.
[[gnu::always_inline]] inline Index Replica::store_entries(const Append& append) {
  for (const EntryRef& entry : append.entries) {
    if (entry->index <= commit_ || log().contains(entry->id())) continue;
    entry->index <= last_index() ? truncate_and_append(entry) : persist_entry(entry);
  }
  return append.previous.index + append.entries.size();
}

[[gnu::noinline]] void Replica::truncate_and_append(const EntryRef& entry) {
  environment_.on_transition(Transition::truncated);
  const Config previous = config();
  persist_entry(entry);
  if (previous.id.index > config().id.index && has_bug("config-survives-truncation"))
    state_.log.override_config(previous);
}

void Replica::handle(NodeId from, const InstallSnapshot& install) {
  if (!accept_leader(from, install.term)) return;
  const LogId last = install.snapshot->last;
  if (last.index < state_.removal_index && !has_bug("wiped-replica-keeps-identity"))
    return environment_.on_transition(Transition::refused_stale_snapshot);

  if (last.index > commit_ && log().contains(last)) {
    commit_ = last.index;
  } else if (last.index > commit_) {
    const Log conflicting = has_bug("snapshot-keeps-conflicting-log") ? log() : Log();
    restore_snapshot(install.snapshot);
    for (const EntryRef& entry : conflicting.entries())
      if (entry->index > last.index) persist_entry(entry);
    environment_.on_transition(Transition::installed_snapshot);
  }
  environment_.send(from, AppendReply{.group = group_, .term = term(), .index = last.index});
}

}  // namespace faultline::raft
