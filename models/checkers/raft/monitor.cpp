#include <faultline/models/checkers/raft/monitor.hpp>
#include <faultline/world/reporter.hpp>

namespace faultline::raft {

namespace {

// Each majority takes the voters that only its own configuration has, and the rest from those in common.
bool do_quorums_intersect(const Config& one, const Config& other) {
  const size_t common = std::ranges::count_if(one.voters, [&](NodeId voter) { return other.is_voter(voter); });
  const auto taken = [&](const Config& config) {
    return config.get_quorum_size() - std::min(config.get_quorum_size(), config.voters.size() - common);
  };
  return taken(one) + taken(other) > common;
}

}  // namespace

const Monitor::LeaderTermRecord* Monitor::GroupHistory::find_leader_term(Term term) const {
  const auto found = std::ranges::lower_bound(leader_terms, term, {}, &LeaderTermRecord::term);
  return found != leader_terms.end() && found->term == term ? &*found : nullptr;
}

PoolVector<Monitor::LeaderTermRecord>::iterator Monitor::GroupHistory::find_next_term(Term term) {
  if (leader_terms.empty() || leader_terms.back().term <= term) return leader_terms.end();
  return std::ranges::upper_bound(leader_terms, term, {}, &LeaderTermRecord::term);
}

// Returns the last entry of at most `max_term` in the log of the leader of `leader_term`. By log matching, every log
// with an entry of `leader_term` has it too.
[[gnu::noinline]] LogId Monitor::GroupHistory::find_inherited_entry(Term leader_term, Term max_term) const {
  LogId last{.term = leader_term};
  while (last.term > max_term) last = find_leader_term(last.term)->inherited;
  return last;
}

Term Monitor::GroupHistory::get_committed_term(Index index) const {
  auto start = term_starts.end();
  while (start != term_starts.begin())
    if ((--start)->index <= index) return start->term;
  return 0;
}

inline Monitor::StateSummary Monitor::ReplicaMonitor::summarize(const Replica& replica) {
  const DurableState& state = replica.state();
  return {state.log.last(), state.hard_state.term, state.hard_state.vote,
          state.snapshot ? state.snapshot->last.index : 0, state.removal_index};
}

void Monitor::ReplicaMonitor::copy_log_state(const Replica& replica) {
  removed_ = !replica.has_data() && replica.state().removal_index != 0;
  term_ = replica.term();
  last_ = replica.log().last();
  if (config_.id != replica.config().id) config_ = replica.config();
}

void Monitor::ReplicaMonitor::on_recovered(Instrumentation& instrumentation, const Replica& replica) {
  copy_log_state(replica);
  check_acknowledged_state(instrumentation, replica);
  if (!is_recovered_) check_recovered_state(instrumentation, summarize(replica));
  if (!host_.syncs_) matched_ = {};
}

void Monitor::ReplicaMonitor::on_entry_written(Instrumentation& instrumentation, const Replica& replica,
                                               const Entry& entry) {
  instrumentation.always(!replica.is_leader() || entry.index == last_.index + 1, "leader-append-only",
                         "the leader of group {} overwrote its entry {}", replica.group(), entry.index);
  instrumentation.always(
      replica.log().get_term_at(entry.index - 1) == entry.previous_term, "log-matching",
      "group {}: entry {} of term {} follows another entry here than in the log of the leader that created it",
      replica.group(), entry.index, entry.term);
  last_ = entry.id();
  if (config_.id != replica.config().id) copy_log_state(replica);
  host_.unsynced_writes_.emplace_back(this, summarize(replica));
  if (!entry.is_command() && host_.syncs_ && replica.is_leader()) check_own_entry(instrumentation, replica);
}

void Monitor::ReplicaMonitor::on_state_written(Instrumentation& instrumentation, const Replica& replica) {
  copy_log_state(replica);
  host_.unsynced_writes_.emplace_back(this, summarize(replica));
  check_acknowledged_state(instrumentation, replica);
}

[[gnu::noinline]] void Monitor::ReplicaMonitor::check_own_entry(Instrumentation& instrumentation,
                                                                const Replica& leader) const {
  if (config_.id == last_) check_quorum_intersection(instrumentation, leader);
  check_match_indexes(instrumentation, leader);
}

// Called at the start of a term and at each membership change. A later leader may have changed a follower's log.
void Monitor::ReplicaMonitor::check_match_indexes(Instrumentation& instrumentation, const Replica& leader) const {
  for (const auto& follower : group_.replicas) {
    const Index match = leader.get_match_index(follower->node_);
    if (match <= leader.log().base().index || follower->removed_ || follower->term_ > term_) continue;
    instrumentation.always(
        group_.log_contains(follower->last_, leader.log().get_id_at(match)), "match-index-is-true",
        "group {}: the leader of term {} records match index {} for a follower that lacks that entry", id_, term_,
        match);
  }
}

void Monitor::ReplicaMonitor::check_acknowledged_state(Instrumentation& instrumentation, const Replica& replica) const {
  const HardState hard_state = replica.state().hard_state;
  const bool vote_kept =
      hard_state.term == sent_hard_state_.term && (!sent_hard_state_.vote || hard_state.vote == sent_hard_state_.vote);
  instrumentation.always(hard_state.term > sent_hard_state_.term || vote_kept, "promises-are-kept",
                         "group {}: a replica has forgotten its term or vote of term {}, and is in term {}",
                         replica.group(), sent_hard_state_.term, hard_state.term);
  instrumentation.always(removed_ || last_.index >= acknowledged_, "promises-are-kept",
                         "group {}: a voter acknowledged committed entry {}, and its log now ends at {}",
                         replica.group(), acknowledged_, replica.last_index());
}

void Monitor::ReplicaMonitor::on_sent(Instrumentation& instrumentation, const Replica& replica,
                                      const AppendReply& reply) {
  if (reply.outcome == Outcome::matched) matched_ = std::max(matched_, LogId{reply.term, reply.index});
  // The leader would probe or send snapshots in vain, until a later snapshot happens to replace the log.
  if (reply.outcome == Outcome::mismatched && reply.term == matched_.term && reply.index > 0)
    instrumentation.always(
        reply.index > matched_.index, "matched-log-is-kept",
        "group {}: a follower that acknowledged index {} in term {} rejects an append after index {}", id_,
        matched_.index, reply.term, reply.index);
  read_count_at_last_reply_ = monitor_.begun_read_count_;
  if (reply.term > sent_hard_state_.term) sent_hard_state_ = {.term = reply.term};
  if (host_.syncs_ && reply.outcome == Outcome::matched && reply.term == replica.term() && config_.is_voter(node_))
    acknowledged_ = std::max(acknowledged_, std::min(reply.index, replica.commit()));
}

void Monitor::ReplicaMonitor::on_sent(NodeId to, const ControlMessage& message) {
  const auto* vote = std::get_if<Vote>(&message);
  if (vote && vote->granted && !vote->pre_vote && vote->term >= sent_hard_state_.term)
    sent_hard_state_ = {vote->term, to};
  const auto* request = std::get_if<RequestVote>(&message);
  if (request && request->campaign != Campaign::pre_vote && request->term >= sent_hard_state_.term)
    sent_hard_state_ = {request->term, node_};
}

void Monitor::ReplicaMonitor::on_transition(Instrumentation& instrumentation, const Replica& replica,
                                            Transition transition) {
  if (transition == Transition::elected) on_elected(instrumentation, replica);
  if (transition == Transition::transferred_leadership) on_leading(replica);
  if (transition == Transition::confirmed_read) check_read(instrumentation, replica);
}

void Monitor::ReplicaMonitor::on_leading(const Replica& replica) {
  const HybridTime lease = replica.hybrid_lease();
  if (lease == UINT64_MAX) return;  // A sole voter needs none.
  lease_term_ = replica.term();
  lease_ = lease;
}

void Monitor::ReplicaMonitor::on_serving(Instrumentation& instrumentation, const Replica& replica, HybridTime now) {
  if (auto term = group_.find_next_term(replica.term()); term != group_.leader_terms.begin())
    std::prev(term)->serving_time = std::min(std::prev(term)->serving_time, now);
  for (const auto& other : group_.replicas)
    instrumentation.always(
        other->lease_term_ >= replica.term() || other->lease_ <= now, "leases-are-disjoint",
        "group {}: the leader of term {} commits or serves while the lease of term {} has {}us to run", replica.group(),
        replica.term(), other->lease_term_, get_physical_time(other->lease_ - now) / 1us);
}

// A later leader may have begun to serve since the acknowledgements arrived, when on_serving did not know of them.
void Monitor::ReplicaMonitor::on_lease_extended(Instrumentation& instrumentation, const Replica& replica) {
  on_leading(replica);
  for (auto later = group_.find_next_term(replica.term()); later != group_.leader_terms.end(); ++later)
    instrumentation.always(lease_ <= later->serving_time, "leases-are-disjoint",
                           "group {}: the lease of term {} ends after the leader of term {} began to serve",
                           replica.group(), replica.term(), later->term);
}

void Monitor::ReplicaMonitor::check_read(Instrumentation& instrumentation, const Replica& replica) {
  const auto unconfirmed = unconfirmed_reads_.end() - static_cast<ptrdiff_t>(replica.get_unconfirmed_read_count());
  const uint64_t newest = *std::prev(unconfirmed);
  unconfirmed_reads_.erase(unconfirmed_reads_.begin(), unconfirmed);
  const size_t answers = std::ranges::count_if(group_.replicas, [&](const auto& voter) {
    return config_.is_voter(voter->node_) && (voter.get() == this || voter->read_count_at_last_reply_ >= newest);
  });
  instrumentation.always(answers >= config_.get_quorum_size(), "reads-are-confirmed",
                         "group {}: a read is confirmed though only {} of {} voters have replied since it began",
                         replica.group(), answers, config_.voters.size());
}

void Monitor::ReplicaMonitor::on_elected(Instrumentation& instrumentation, const Replica& replica) {
  const Term term = replica.term();
  instrumentation.always(!group_.find_leader_term(term), "election-safety",
                         "group {} has elected two leaders in term {}", replica.group(), term);
  const auto position = std::ranges::lower_bound(group_.leader_terms, term, {}, &LeaderTermRecord::term);
  LogId committed;
  for (auto earlier = group_.leader_terms.begin(); earlier != position; ++earlier)
    committed = std::max(committed, earlier->committed);
  instrumentation.always(committed.index <= replica.log().base().index || replica.log().contains(committed),
                         "leader-completeness", "group {}: the leader of term {} lacks committed entry {} of term {}",
                         replica.group(), term, committed.index, committed.term);
  group_.leader_terms.insert(position, {term, replica.log().last(), {}});
}

void Monitor::ReplicaMonitor::on_applying(Instrumentation& instrumentation, const Replica& replica,
                                          const Entry& entry) {
  if (entry.index > group_.committed) return on_committed(instrumentation, replica, entry);
  const Term agreed = group_.get_committed_term(entry.index);
  instrumentation.always(entry.term == agreed, "state-machine-safety",
                         "group {}: entry {} is applied with term {} here, and was with term {} before",
                         replica.group(), entry.index, entry.term, agreed);
}

// Called when the first replica applies `entry`.
[[gnu::noinline]] void Monitor::ReplicaMonitor::on_committed(Instrumentation& instrumentation, const Replica& replica,
                                                             const Entry& entry) {
  if (entry.term != group_.get_committed_term(entry.index)) group_.term_starts.push_back(entry.id());
  group_.committed = entry.index;
  const auto next_term = group_.find_next_term(replica.term());
  if (next_term != group_.leader_terms.begin()) std::prev(next_term)->committed = entry.id();
  if (host_.syncs_ && entry.index == replica.commit()) {
    check_leader_completeness(instrumentation, replica, entry.id());
    if (replica.is_leader()) check_commit_is_durable(instrumentation, entry.id());
  }
  if (!entry.is_command()) return;
  instrumentation.always(entry.time > group_.safe_time, "safe-time",
                         "group {}: entry {} has a time {}us below a safe time that a replica has returned",
                         replica.group(), entry.index, get_physical_time(group_.safe_time - entry.time) / 1us);
  group_.last_command = entry.index;
  group_.last_command_time = entry.time;
}

void Monitor::ReplicaMonitor::check_leader_completeness(Instrumentation& instrumentation, const Replica& replica,
                                                        LogId committed) const {
  const bool final = std::ranges::none_of(group_.replicas, [&](const auto& candidate) {
    return !group_.log_contains(candidate->last_, committed) && candidate->can_win_election();
  });
  instrumentation.always(
      final, "commit-is-final",
      "group {}: entry {} of term {} is committed, but a replica that lacks it could still be elected", replica.group(),
      committed.index, committed.term);
}

// If a candidate has entries of a later term, this leader can no longer commit.
void Monitor::ReplicaMonitor::check_quorum_intersection(Instrumentation& instrumentation,
                                                        const Replica& replica) const {
  const bool overlap = std::ranges::none_of(group_.replicas, [&](const auto& candidate) {
    return candidate->last_.term <= last_.term && candidate->can_win_election() &&
           !do_quorums_intersect(config_, candidate->config_);
  });
  instrumentation.always(overlap, "majorities-overlap",
                         "group {}: the voters of entry {} could commit without any that could elect another candidate",
                         replica.group(), last_.index);
}

// A voter without a ReplicaMonitor is uninitialized, and would vote for any candidate.
bool Monitor::ReplicaMonitor::can_win_election() const {
  size_t vote_count = config_.voters.size();
  for (const auto& voter : group_.replicas)
    if ((voter->removed_ || voter->last_ > last_) && config_.is_voter(voter->node_)) --vote_count;
  return vote_count >= config_.get_quorum_size() && config_.is_voter(node_);
}

void Monitor::ReplicaMonitor::on_safe_time(Instrumentation& instrumentation, const Replica& replica, HybridTime time) {
  instrumentation.always(replica.applied() >= group_.last_command || time < group_.last_command_time, "safe-time",
                         "group {}: a replica that has not applied entry {} returns a safe time at or above its time",
                         replica.group(), group_.last_command);
  group_.safe_time = std::max(group_.safe_time, time);
}

}  // namespace faultline::raft
