#include <faultline/models/raft/host.hpp>

namespace faultline::raft {

Group::Group(Host& host, GroupId id, DurableState state)
    : host_(host),
      observer_(host.observer_ ? &host.observer_->get_replica_observer(id) : nullptr),
      replica_(id, host.node_.id(), host.options_.raft, *this, std::move(state)) {
  if (observer_) observer_->on_recovered(host_.node_, replica_);
}

// The machine's destructor may use the replica, but the host's Quiescence no longer exists.
Group::~Group() {
  is_quiescent_ = false;
  machine_.reset();
}

const Entry* Group::submit(UnstampedEntry entry) {
  const Entry* stamped = wake().propose(std::move(entry));
  host_.start_sync();
  return stamped;
}

bool Group::schedule_step_if(bool condition) {
  if (condition) host_.schedule_step(*this);
  return condition;
}

void Group::campaign() {
  wake().campaign();
  schedule_step_if(true);
}

uint64_t Group::read_index(uint64_t request) {
  if (observer_ && replica_.is_serving()) observer_->on_read_begun();
  const uint64_t read_id = wake().read_index(request);
  schedule_step_if(read_id != 0 && read_id <= replica_.get_confirmed_read_count());
  return read_id;
}

void Group::save(Index index, std::any image, uint64_t bytes) {
  saving_ = true;
  replica_.save(index, std::move(image), bytes);
  saving_ = false;
  host_.node_.point("raft-saved");
}

HybridTime Group::safe_time() const {
  const HybridTime time = replica().safe_time();
  if (observer_) observer_->on_safe_time(host_.node_, replica_, time);
  return time;
}

[[gnu::noinline]] void Group::end_quiescence() { host_.quiescence_.wake(*this); }
[[gnu::noinline]] void Group::update_quiescent_times() const { host_.quiescence_.update_times(*this); }

void Group::advance() {
  const Term current_leader_term = replica_.is_leader() ? replica_.term() : 0;
  if (pending_removal_ || needs_restore_ || leader_term_ != current_leader_term || !replica_.has_data() ||
      host_.node_.tracing()) [[unlikely]] {
    apply_role_changes();
    if (!replica_.has_data()) return;
  }
  if (!has_reported_serving_ && replica_.is_leader() && observer_ && replica_.get_next_unapplied())
    observer_->on_serving(host_.node_, replica_, host_.clock_.latest());
  if (replica_.applied() < replica_.commit()) apply_through_term(UINT64_MAX);
  if (replica_.is_leader()) advance_leader();
  if (watched_) machine_->on_progress();
  host_.schedule_deadline(*this);
}

// Handles a removal, the loss of leadership and an installed snapshot.
[[gnu::noinline]] void Group::apply_role_changes() {
  if (std::exchange(pending_removal_, false)) replica_.erase(UINT64_MAX);
  if (leader_term_ != 0 && (!replica_.is_leader() || replica_.term() != leader_term_)) {
    // Apply the entries that it committed first, so that the machine can still answer those requests.
    if (!needs_restore_) apply_through_term(leader_term_);
    leader_term_ = 0;
    has_reported_serving_ = false;
    reported_read_count_ = replica_.get_confirmed_read_count();
    machine_->on_leadership_lost();
  }
  if (host_.node_.tracing()) trace_role();
  if (!replica_.has_data()) {
    watched_ = false;
    machine_.reset();
  } else if (needs_restore_) {
    restore_machine();
  }
}

inline void Group::advance_leader() {
  if (observer_) observer_->on_leading(replica_);
  if (!has_reported_serving_ && replica_.is_serving()) [[unlikely]] {
    has_reported_serving_ = true;
    if (observer_) observer_->on_serving(host_.node_, replica_, host_.clock_.latest());
    machine_->on_serving();
  }
  while (reported_read_count_ < replica_.get_confirmed_read_count() && replica_.is_leader())
    machine_->on_read(++reported_read_count_);
  if (!pending_snapshot_targets_.empty()) start_snapshot_transfers();
}

void Group::restore_machine() {
  needs_restore_ = false;
  if (!machine_) machine_ = host_.make_machine_(*this);
  const SnapshotRef snapshot = replica_.state().snapshot;
  machine_->restore(*snapshot);
}

[[gnu::noinline]] void Group::apply_through_term(Term term) {
  for (const Entry* next; (next = replica_.get_next_unapplied()) && next->term <= term; replica_.mark_applied()) {
    const EntryRef entry = next;  // The machine may compact it out of the log.
    if (observer_) observer_->on_applying(host_.node_, replica_, *entry);
    machine_->apply(*entry);
  }
}

[[gnu::noinline]] void Group::start_snapshot_transfers() {
  // A former member accepts only a snapshot from after its removal.
  if (replica_.state().snapshot->last.index < std::min(replica_.config().id.index, replica_.applied()))
    machine_->flush();
  for (const NodeId to : std::exchange(pending_snapshot_targets_, {})) {
    SnapshotRef snapshot = replica_.begin_snapshot_transfer(to);
    // A transfer from an earlier term of this leader is reused. Otherwise each term would add one to the queue.
    if (!snapshot || host_.has_slow_transfer(id(), to)) continue;
    const uint64_t bytes = machine_->get_transfer_bytes(*snapshot);
    host_.node_.count("snapshot_bytes", static_cast<int64_t>(bytes));
    host_.node_.after(host_.enqueue_transfer(id(), to, bytes), [this, to, snapshot] {
      // The snapshot may include a split, whose children must be durable here before others can skip its entry.
      host_.wal_.require(required_record_ = host_.wal_.written());
      host_.step(*this, [&] { replica_.finish_snapshot_transfer(to, snapshot); });
    });
    host_.node_.point("raft-copying");
  }
}

void Group::trace_role() {
  std::string role;
  if (replica_.has_data()) {
    const bool is_voter = replica_.config().is_voter(replica_.self());
    role = fmt::format("{}, term {}", is_voter ? to_text(replica_.role()) : "learner", replica_.term());
  }
  std::string voters;
  if (replica_.is_leader())
    for (const NodeId voter : replica_.config().voters)
      voters += (voters.empty() ? "" : ", ") + host_.node_.format_value(voter);
  // The role and the voters that were shown last, separated by a line break.
  std::string& shown = host_.traced_roles_.try_emplace(id(), "\n").first->second;
  if (!shown.starts_with(role + '\n')) host_.node_.show(fmt::format("group {}", id()), role);
  if (!shown.ends_with('\n' + voters)) host_.node_.show(fmt::format("replicas of group {}", id()), voters);
  shown = role + '\n' + voters;
}

Duration Group::now() { return host_.node_.now(); }
HybridTime Group::get_hybrid_time() { return host_.now(); }
void Group::advance_clock(HybridTime time) { host_.advance_clock(time); }

Duration Group::draw_election_timeout(Duration min, Duration max) {
  return host_.node_.random_duration("election-timeout", min, max);
}

void Group::write(Record&& record) {
  host_.wal_.append(id(), std::move(record));
  if (observer_) observer_->on_state_written(host_.node_, replica_);
  if (!saving_) host_.wal_.require(required_record_ = host_.wal_.written());
}

void Group::write_entry(const EntryRef& entry) {
  host_.wal_.append(id(), entry);
  if (observer_) observer_->on_entry_written(host_.node_, replica_, *entry);
  if (host_.options_.wal_sync == WalSync::every_round) host_.wal_.require(required_record_ = host_.wal_.written());
  if (!replica_.is_leader()) return;
  if (host_.wal_.is_durable(required_record_))
    schedule_durable_step();
  else
    host_.defer_until_durable(*this, no_node, replica_.log().last());
}

// The last entry counts as durable immediately, but the replica is in the middle of a step.
[[gnu::noinline]] void Group::schedule_durable_step() {
  host_.node_.after(0ns,
                    [this, last = replica_.log().last()] { host_.step(*this, [&] { replica_.on_durable(last); }); });
}

void Group::send(NodeId to, Append&& append) { host_.transmit(to, std::move(append)); }

void Group::send(NodeId to, const AppendReply& reply) {
  if (host_.wal_.is_durable(required_record_))
    host_.transmit(*this, to, reply);
  else
    host_.defer_until_durable(*this, to, reply);
}

void Group::send(NodeId to, ControlMessage&& message) {
  if (host_.wal_.is_durable(required_record_))
    host_.transmit(*this, to, std::move(message));
  else
    host_.defer_until_durable(*this, to, std::move(message));
}

void Group::on_transition(Transition transition) {
  if (transition == Transition::installed_snapshot) needs_restore_ = true;
  if (transition == Transition::elected) {
    leader_term_ = replica_.term();
    host_.node_.count("elections");
  }
  if (observer_) observer_->on_transition(host_.node_, replica_, transition);
  const Label name = transition_points[static_cast<size_t>(transition)].name;
  host_.node_.sometimes(true, name);
  host_.node_.point(name);
}

}  // namespace faultline::raft
