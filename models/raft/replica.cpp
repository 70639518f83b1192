#include <faultline/models/raft/replica.hpp>

namespace faultline::raft {

Replica::Replica(GroupId group, NodeId self, const Options& options, Environment& environment, DurableState state)
    : group_(group), self_(self), options_(options), environment_(environment), state_(std::move(state)) {
  if (term() > 0 && options_.lease > 0ns && !has_bug("restart-forgets-lease")) {
    // Leases are not persisted, so assume that one was granted just before the restart, to the fastest clock.
    const Duration skew = has_bug("restart-ignores-clock-skew") ? 0ns : options_.max_clock_skew;
    old_leader_leases_ = {environment_.now() + options_.lease,
                          environment_.get_hybrid_time() + to_hybrid_time(options_.lease + skew)};
  }
  const SnapshotRef incomplete = std::exchange(state_.incomplete_snapshot, nullptr);
  if (!has_data()) return;
  if (incomplete && has_bug("incomplete-snapshot-recovered"))
    state_.apply(make_snapshot({incomplete->last, incomplete->time, incomplete->config, 0, state_.snapshot->image}));
  commit_ = applied_ = state_.snapshot->last.index;
  state_.log.compact(commit_);
  environment_.advance_clock(log().get_time_at(last_index()));
  draw_election_deadline();
}

bool Replica::bootstrap(SnapshotRef snapshot) {
  if (has_data() || state_.removal_index != 0) return false;
  if (has_bug("split-clobbers-child-vote")) persist(HardState{});
  restore_snapshot(std::move(snapshot));
  return true;
}

void Replica::receive(NodeId from, const ControlMessage& message) {
  std::visit([&](const auto& content) { handle(from, content); }, message);
}

Duration Replica::get_old_lease_deadline() const {
  const HybridTime now = environment_.get_hybrid_time();
  if (now > old_leader_leases_.hybrid) return old_leader_leases_.until;
  // A hybrid clock that is ahead of the wall clock does not advance, so poll it at a bounded rate.
  const Duration hybrid_wait =
      std::max(get_physical_time(old_leader_leases_.hybrid - now) + 1us, options_.heartbeat / 32);
  return std::max(old_leader_leases_.until, environment_.now() + hybrid_wait);
}

void Replica::tick() {
  const Duration now = environment_.now();
  if (is_leader()) {
    if (!old_leases_expired_) {
      update_old_leases_expired();
      advance_commit();
    }
    if (transfer_ && now >= transfer_->deadline) transfer_.reset();
  } else if (now >= election_deadline_) {
    ++failed_election_count_;
    start_campaign(options_.pre_vote ? Campaign::pre_vote : Campaign::election);
  }
}

void Replica::save(Index index, std::any image, uint64_t bytes) {
  index = std::max(index, state_.snapshot->last.index);
  const auto persist_image = [&](std::any content) {
    persist(make_snapshot(
        {log().get_id_at(index), log().get_time_at(index), get_config_at(index), bytes, std::move(content)}));
  };
  if (has_bug("applied-index-ahead-of-data")) persist_image(state_.snapshot->image);
  persist_image(std::move(image));

  Index compact_index = index - std::min<Index>(index, options_.kept_entries);
  // Retain the entries that the receiver of a snapshot still needs, or a busy group would send snapshots endlessly.
  for (const Progress& peer : peers_)
    if (peer.state == ProgressState::snapshot || (peer.catching_up && is_recently_active(peer)))
      compact_index = std::min(compact_index, peer.state == ProgressState::replicate ? peer.match : peer.next - 1);
  state_.log.compact(compact_index);
}

void Replica::persist(Record record) {
  state_.apply(record);
  environment_.write(std::move(record));
}

// Requires that the log does not contain `entry`.
void Replica::persist_entry(const EntryRef& entry) {
  state_.log.put(entry);
  environment_.write_entry(entry);
}

void Replica::restore_snapshot(SnapshotRef snapshot) {
  persist(SnapshotMetadata{snapshot});
  environment_.on_transition(Transition::wrote_snapshot_metadata);
  commit_ = applied_ = snapshot->last.index;
  environment_.advance_clock(snapshot->time);
  persist(std::move(snapshot));
  draw_election_deadline();
}

void Replica::become_follower(Term term, NodeId leader) {
  if (term > this->term()) persist(HardState{.term = term});
  if (is_leader()) {
    if (!has_bug("vote-omits-own-lease")) old_leader_leases_.extend(own_leases_);
    old_leases_expired_ = false;
    if (has_bug("stale-progress-after-rollback")) previous_peers_.assign(peers_.begin(), peers_.end());
    peers_.clear();
    transfer_.reset();
    confirmed_reads_ += read_tokens_.size();
    read_tokens_.clear();
    draw_election_deadline();
  }
  role_ = Role::follower;
  leader_ = leader;
}

}  // namespace faultline::raft
