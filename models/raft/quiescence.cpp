#include <faultline/models/raft/host.hpp>

namespace faultline::raft {

Quiescence::Quiescence(Host& host, Node& node, const Options& options)
    : host_(host), node_(node), options_(options), sequence_(uint64_t{node.incarnation()} << 40) {}

Quiescence::Peer& Quiescence::get_peer(NodeId node) {
  uint32_t& number = peer_indexes_[hash_id(node.index)];
  if (number == 0) {
    peers_.push_back({.node = node, .has_list_changed = true});
    number = static_cast<uint32_t>(peers_.size());
  }
  return peers_[number - 1];
}

void Quiescence::begin_interval() {
  const Duration now = node_.now();
  ++sequence_;
  time_ = host_.now();
  previous_renewal_ = std::exchange(renewal_, Replica::make_lease_renewal(options_, now, time_));
  for (Peer& peer : peers_) {
    // The remaining leaders have a hybrid lease above `time_`, which makes that their safe time.
    if (peer.min_renewal.lease <= now + options_.heartbeat || peer.min_renewal.hybrid_lease <= time_)
      wake_leaders(peer);
    if (peer.heartbeat.time + options_.election_timeout <= now + options_.heartbeat) wake_followers(peer);
    remove_woken_leaders(peer);
  }
}

void Quiescence::remove_woken_leaders(Peer& peer) {
  if (peer.woken_leaders.empty()) return;
  std::ranges::sort(peer.woken_leaders);
  std::erase_if(peer.leaders, [&](const Member& member) {
    return std::ranges::binary_search(peer.woken_leaders, member.entry.group);
  });
  peer.woken_leaders.clear();
  peer.has_list_changed = true;
}

// A leader waits for one interval, in which its heartbeat tells the followers the commit index.
bool Quiescence::try_quiesce(Group& group) {
  const Replica& replica = group.replica_;
  if (group.watched_ || group.pending_removal_) return false;
  if (!replica.has_data()) return group.is_quiescent_ = true;
  if (!replica.is_leader()) return false;
  const Index idle_index = std::exchange(group.idle_index_, replica.applied());
  if (idle_index != replica.last_index() || previous_renewal_.hybrid_lease <= time_ ||
      !replica.can_quiesce(previous_renewal_.hybrid_lease))
    return false;
  for (const NodeId voter : replica.config().voters) {
    if (voter == node_.id()) continue;
    Peer& peer = get_peer(voter);
    // Otherwise it is from an earlier interval, and so no greater.
    if (peer.leaders.empty()) peer.min_renewal = previous_renewal_;
    peer.leaders.push_back({&group, {group.id(), replica.log().last()}});
    peer.has_list_changed = true;
  }
  group.quiescent_version_ = sequence_;
  return group.is_quiescent_ = true;
}

void Quiescence::send_heartbeats() {
  for (Peer& peer : peers_) {
    remove_woken_leaders(peer);
    if (std::exchange(peer.has_list_changed, false)) peer.sent_version = sequence_;
    if (!std::exchange(peer.is_ack_pending, false) && peer.leaders.empty()) continue;
    QuiescentHeartbeat heartbeat{.sequence = sequence_,
                                 .time = time_,
                                 .renewal = renewal_,
                                 .version = peer.sent_version,
                                 .acked_sequence = peer.heartbeat.sequence,
                                 .acked_renewal = peer.heartbeat.renewal,
                                 .refused_groups = peer.refused_groups};
    if (peer.ack.sequence < peer.sent_version) {
      heartbeat.groups.emplace().reserve(peer.leaders.size());
      for (const Member& member : peer.leaders) heartbeat.groups->push_back(member.entry);
    }
    node_.send(peer.node, std::move(heartbeat));
  }
}

void Quiescence::receive(NodeId from, const QuiescentHeartbeat& heartbeat) {
  Peer& peer = get_peer(from);
  if (heartbeat.sequence <= peer.received_sequence) return;
  peer.received_sequence = heartbeat.sequence;
  host_.advance_clock(heartbeat.time);
  // An acknowledgement may be for an earlier incarnation of this node.
  if (heartbeat.acked_sequence > std::max(peer.ack.sequence, uint64_t{node_.incarnation()} << 40))
    accept_ack(peer, heartbeat);
  if (heartbeat.version != peer.accepted_version) {
    if (!heartbeat.groups) return;  // This node has restarted. Without acknowledgements the leaders wake.
    accept_list(peer, heartbeat);
  }
  ++received_count_;
  peer.heartbeat = {heartbeat.sequence, node_.now(), heartbeat.renewal};
  peer.safe_time = heartbeat.time;
  peer.is_ack_pending = !peer.followers.empty() || !peer.refused_groups.empty();
}

void Quiescence::accept_ack(Peer& peer, const QuiescentHeartbeat& heartbeat) {
  for (const GroupId id : heartbeat.refused_groups)
    if (Group& group = host_.get_or_add_group(id);
        is_quiescent_leader(group) && group.quiescent_version_ <= heartbeat.acked_sequence)
      wake(group);
  ++received_count_;
  peer.ack = {heartbeat.acked_sequence, node_.now(), heartbeat.acked_renewal};
  // A group that became quiescent after that heartbeat had been granted at least as much.
  if (peer.ack.renewal.hybrid_lease > peer.min_renewal.hybrid_lease) peer.min_renewal = peer.ack.renewal;
}

// The new list consists of part of the old one, in the same order, followed by further groups.
void Quiescence::accept_list(Peer& peer, const QuiescentHeartbeat& heartbeat) {
  std::span<const QuiescentGroup> entries = *heartbeat.groups;
  std::ranges::sort(peer.refused_groups);
  size_t kept_count = 0;
  for (const Member& member : peer.followers) {
    if (std::ranges::binary_search(peer.refused_groups, member.entry.group)) continue;
    if (entries.empty() || entries.front() != member.entry) {
      activate_group(*member.group);
      continue;
    }
    peer.followers[kept_count++] = member;
    entries = entries.subspan(1);
  }
  peer.followers.resize(kept_count);
  peer.refused_groups.clear();
  peer.accepted_version = heartbeat.version;
  for (const QuiescentGroup& entry : entries) {
    Group& group = host_.get_or_add_group(entry.group);
    if (group.replica_.is_up_to_date(peer.node, entry.last) && host_.wal_.is_durable(group.required_record_) &&
        !group.watched_ && !group.pending_removal_) {
      group.is_quiescent_ = true;
      peer.followers.push_back({&group, entry});
    } else {
      peer.refused_groups.push_back(entry.group);
    }
  }
}

void Quiescence::update_times(const Group& group) {
  Replica& replica = group.replica_;
  if (std::exchange(group.updated_count_, received_count_) == received_count_ || !replica.has_data()) return;
  if (!replica.is_leader()) {
    const Peer& peer = get_peer(replica.leader());
    return replica.record_quiescent_heartbeat(peer.heartbeat.time, peer.safe_time, peer.heartbeat.renewal);
  }
  for (const NodeId voter : replica.config().voters) {
    if (voter == node_.id()) continue;
    if (const Receipt& ack = get_peer(voter).ack; ack.sequence >= group.quiescent_version_)
      replica.record_quiescent_reply(voter, ack.time, ack.renewal);
  }
}

void Quiescence::wake(Group& group) {
  activate_group(group);
  const Replica& replica = group.replica_;
  if (replica.is_leader()) {
    // Not in update_times, since tracing and checkers also cause that call, and must not change a verdict.
    if (group.observer_) group.observer_->on_lease_extended(node_, replica);
    for (const NodeId voter : replica.config().voters)
      if (voter != node_.id()) get_peer(voter).woken_leaders.push_back(group.id());
  } else if (replica.has_data()) {
    get_peer(replica.leader()).refused_groups.push_back(group.id());
  }
}

void Quiescence::activate_group(Group& group) {
  update_times(group);
  group.is_quiescent_ = false;
  group.idle_index_ = 0;
  if (!std::exchange(group.is_polled_, true)) host_.polled_groups_.push_back(&group);
  host_.schedule_deadline(group);
  if (group.machine_) group.machine_->on_woken();
}

void Quiescence::wake_leaders() {
  for (Peer& peer : peers_) wake_leaders(peer);
}

void Quiescence::wake_leaders(Peer& peer) {
  for (const Member& member : peer.leaders)
    if (is_quiescent_leader(*member.group)) wake(*member.group);
}

void Quiescence::wake_followers(Peer& peer) {
  for (const Member& member : peer.followers)
    if (is_quiescent_follower(*member.group, peer.node)) wake(*member.group);
  peer.followers.clear();
}

}  // namespace faultline::raft
