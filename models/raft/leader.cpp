#include <faultline/models/raft/replica.hpp>

namespace faultline::raft {

Index Replica::get_match_index(NodeId member) const {
  const auto found = std::ranges::find(peers_, member, &Progress::node);
  return found == peers_.end() ? 0 : found->match;
}

const Entry* Replica::propose(UnstampedEntry entry) { return is_serving() ? append(std::move(entry)) : nullptr; }

const Entry* Replica::append(UnstampedEntry entry) {
  entry->index = last_index() + 1;
  entry->term = term();
  entry->previous_term = log().last().term;
  entry->time = environment_.get_hybrid_time();
  const Entry* stamped = entry.get();
  persist_entry(EntryRef(std::move(entry)));
  if (stamped->as<Config>()) sync_progress_with_config();
  for (Progress& peer : peers_) replicate(peer);
  return stamped;
}

// The part of an append that is the same for every follower.
inline Append Replica::make_append() {
  const HybridTime time = environment_.get_hybrid_time();
  LeaseRenewal renewal = make_lease_renewal(options_, environment_.now(), time);
  if (!read_tokens_.empty()) renewal.read_token = read_tokens_.back();
  return {group_, term(), {}, commit_, time, get_committed_safe_time(time), renewal, {}};
}

inline void Replica::send_append(Progress& peer, Append&& message, Index entry_count) {
  message.previous = log().get_id_at(std::max(peer.next - 1, log().base().index));
  const auto batch = log().entries().subspan(message.previous.index - log().base().index, entry_count);
  message.entries = PoolVector<EntryRef>(batch.begin(), batch.end());
  environment_.send(peer.node, std::move(message));
}

// Until a follower's log is known to match, one append at a time probes it. After that, appends are pipelined.
void Replica::send_entries(Progress& peer) {
  // If only a learner had this term's entries, it would deny its vote to a candidate whose configuration promotes it,
  // and could not campaign itself.
  if (!peer.is_voter && !has_committed_in_term()) return;
  while (peer.next <= last_index() && (peer.state == ProgressState::probe || peer.state == ProgressState::replicate)) {
    if (peer.next <= log().base().index) {
      // Its reply to the next heartbeat starts the snapshot transfer, so that none is sent to a node that is down.
      peer.state = ProgressState::probe_sent;
      return;
    }
    const bool is_pipelined = peer.state == ProgressState::replicate;
    if (is_pipelined && peer.next - 1 - peer.match >= options_.max_in_flight) return;
    const Index entries = std::min<Index>(last_index() + 1 - peer.next, options_.max_batch);
    send_append(peer, make_append(), entries);
    if (is_pipelined)
      peer.next += entries;
    else
      peer.state = ProgressState::probe_sent;
  }
}

void Replica::heartbeat() {
  if (!is_leader()) return;
  const Duration now = environment_.now();
  if (options_.check_quorum && now - get_quorum_value(&Progress::last_reply_time, now) > options_.election_timeout) {
    become_follower(term(), no_node);
    environment_.on_transition(Transition::lost_quorum);
    return;
  }
  broadcast_heartbeat();
}

// The `previous` of a heartbeat is the last entry sent, so its rejection also reveals a lost append.
void Replica::broadcast_heartbeat() {
  const Append message = make_append();
  for (Progress& peer : peers_) send_append(peer, Append(message), 0);
}

void Replica::receive(NodeId from, const AppendReply& reply) {
  if (reply.term > term()) become_follower(reply.term, no_node);
  Progress* peer = reply.term == term() ? find_progress(from) : nullptr;
  if (!peer) return;

  peer->last_reply_time = environment_.now();
  if (reply.outcome == Outcome::matched)
    on_match(*peer, reply.index);
  else if (peer->state != ProgressState::snapshot)
    on_mismatch(*peer, reply);
  renew_leases(*peer, reply.renewal);
  if (!read_tokens_.empty()) on_read_ack(*peer, reply.renewal.read_token);
  replicate(*peer);
  if (transfer_) continue_transfer();
}

bool Replica::can_quiesce(HybridTime min_hybrid_lease) const {
  return is_serving() && applied_ == last_index() && read_tokens_.empty() && config().learners.empty() &&
         std::ranges::all_of(peers_, [&](const Progress& peer) {
           return peer.state == ProgressState::replicate && peer.match == applied_ &&
                  peer.hybrid_lease >= min_hybrid_lease;
         });
}

void Replica::record_quiescent_reply(NodeId from, Duration receive_time, const LeaseRenewal& renewal) {
  Progress& peer = *find_progress(from);
  peer.last_reply_time = std::max(peer.last_reply_time, receive_time);
  renew_leases(peer, renewal);
}

void Replica::on_match(Progress& peer, Index index) {
  if (peer.state != ProgressState::replicate && index + 1 >= peer.next) peer.state = ProgressState::replicate;
  if (index <= peer.match) return;
  peer.match = index;
  peer.next = std::max(peer.next, index + 1);
  if (index >= commit_) peer.catching_up = false;
  if (index > commit_) advance_commit();
}

void Replica::on_mismatch(Progress& peer, const AppendReply& reply) {
  if (reply.outcome == Outcome::no_replica) {
    peer.match = 0;
    peer.state = ProgressState::probe_sent;
    // Shortly after an election, an uninitialized voter is probably about to bootstrap its own replica.
    if (!peer.is_voter || environment_.now() >= election_time_ + options_.election_timeout)
      schedule_snapshot_transfer(peer);
    return;
  }
  const bool answers_probe = reply.index == std::max(peer.next - 1, log().base().index);
  if (peer.state == ProgressState::replicate ? reply.index < peer.match : !answers_probe) return;

  const LogId common = log().find_last_within(reply.hint);
  // The reply may be an old one, or from a follower that acknowledged entries before it synced them, and lost them.
  peer.match = std::min(peer.match, common.index);
  if (common.index > reply.hint.index || common.term > reply.hint.term) return schedule_snapshot_transfer(peer);
  peer.next = common.index + 1;
  peer.state = ProgressState::probe;
}

void Replica::schedule_snapshot_transfer(Progress& peer) {
  peer.state = ProgressState::snapshot;
  peer.catching_up = true;
  peer.next = state_.snapshot->last.index + 1;
  environment_.request_snapshot_transfer(peer.node);
}

SnapshotRef Replica::begin_snapshot_transfer(NodeId to) {
  Progress* peer = find_progress(to);
  if (!peer || peer->state != ProgressState::snapshot) return nullptr;
  peer->next = state_.snapshot->last.index + 1;
  return state_.snapshot;
}

void Replica::finish_snapshot_transfer(NodeId to, SnapshotRef snapshot) {
  Progress* peer = find_progress(to);
  if (!peer || peer->state != ProgressState::snapshot) return;
  peer->state = ProgressState::probe_sent;
  environment_.send(to, InstallSnapshot{group_, term(), std::move(snapshot)});
}

void Replica::on_durable(LogId last) {
  if (!is_leader() || last.term != term() || last.index <= durable_index_) return;
  durable_index_ = last.index;
  if (durable_index_ > commit_) advance_commit();
  if (transfer_) continue_transfer();
}

void Replica::advance_commit() {
  // A predecessor serves reads from its own state until its lease expires, so no replica may apply more until then.
  if (!old_leases_expired_ && !has_bug("commit-during-old-lease")) return;
  // Entries of earlier terms were durable here before this replica requested votes.
  const Index stored = get_quorum_value(&Progress::match, std::max(durable_index_, term_start_ - 1));
  if (stored <= commit_) return;
  if (stored < term_start_ && !has_bug("commit-old-term-by-count")) return;
  const Index before = std::exchange(commit_, stored);
  if (before < term_start_)
    for (Progress& peer : peers_)
      if (!peer.is_voter) replicate(peer);
  if (config().id.index <= before || has_pending_config()) return;
  const Config& previous = get_config_at(config().id.index - 1);
  for (const Nodes* members : {&previous.voters, &previous.learners})
    for (const NodeId member : *members) evict_if_non_member(member);
}

}  // namespace faultline::raft
