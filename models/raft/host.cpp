#include <faultline/devices/network_interface.hpp>
#include <faultline/kernel/prefetch.hpp>
#include <faultline/models/raft/host.hpp>
#include <faultline/models/raft/recovery_bugs.hpp>
#include <faultline/world/calls.hpp>

namespace faultline::raft {

namespace {

constexpr size_t max_cached_group_count = 64;

template <class Object>
void prefetch_object(const Object* object) {
  prefetch(object, sizeof(Object));
}

}  // namespace

Host::Host(Node& node, const HostOptions& options, MachineFactory make_machine)
    : node_(node),
      options_(options),
      make_machine_(std::move(make_machine)),
      wal_(node),
      quiescence_(*this, node, options_.raft),
      timer_(node, [this] { on_timer(); }) {
  options_.raft.planted_bugs = &node.get_planted_bugs();
  if (options.monitor)
    observer_ = &options.monitor->get_host_observer(node.id(), options.wal_sync == WalSync::every_round);
}

void Host::start() {
  if (observer_) observer_->on_recovery_started();
  std::map<GroupId, DurableState> states = wal_.recover();
  if (node_.bug("replay-ignores-snapshot")) restore_discarded_entries(node_, states, Truncation::installed_snapshot);
  if (node_.bug("replay-ignores-overwrite")) restore_discarded_entries(node_, states, Truncation::compacted_entry);
  for (auto& [id, state] : states) add_group(id, std::move(state)).required_record_ = wal_.written();
  if (observer_) observer_->on_recovery_ended(node_);
  // NOLINTNEXTLINE(modernize-loop-convert): a machine may create groups meanwhile.
  for (size_t i = 0, recovered = groups_.size(); i < recovered; ++i)
    if (groups_[i]->replica_.has_data() && !groups_[i]->machine_) groups_[i]->restore_machine();
  serve_messages();
  next_heartbeat_ = node_.now() + node_.random_duration("heartbeat-phase", 0ns, options_.raft.heartbeat);
  set_timer(next_heartbeat_);
  for (const auto& group : groups_) schedule_deadline(*group);
  start_sync();
}

Group* Host::create(GroupId id, Config config, std::any image, uint64_t bytes, HybridTime time) {
  Group& group = get_or_add_group(id);
  if (!group.replica_.has_data()) group.wake();
  const bool voted = group.replica_.state().hard_state.vote != no_node;
  if (!group.replica_.bootstrap(make_bootstrap_snapshot(std::move(config), std::move(image), bytes, time)))
    return nullptr;
  if (voted) node_.sometimes(true, "raft-voted-before-founding");
  group.restore_machine();
  start_sync();
  return &group;
}

void Host::remove(GroupId id) {
  Group& group = get_or_add_group(id);
  group.wake();
  group.pending_removal_ = true;
  schedule_step(group);
}

[[gnu::noinline]] Group& Host::add_empty_group(GroupId id) { return add_group(id, {}); }

Group& Host::add_group(GroupId id, DurableState state) {
  Group& group = *groups_.emplace_back(std::make_unique<Group>(*this, id, std::move(state)));
  groups_by_id_[hash_id(id)] = &group;
  polled_groups_.push_back(&group);
  return group;
}

// With thousands of groups, a heartbeat's cost is its cache misses. This makes those of one batch overlap.
template <class Message>
void Host::prefetch_groups(const PoolVector<Message>& batch) {
  for (const Message& message : batch) prefetch_object(&get_or_add_group(message.group));
  for (const Message& message : batch)
    if (const ReplicaObserver* observer = get_or_add_group(message.group).observer_) prefetch(observer, 256);
}

template <class Message>
void Host::serve_control() {
  node_.serve([this](Message&& message, NodeId from) {
    Group& group = get_or_add_group(message.group);
    step(group, [&] { group.replica_.receive(from, ControlMessage(std::move(message))); });
  });
}

void Host::serve_messages() {
  const auto deliver = [this](const auto& message, NodeId from) {
    Group& group = get_or_add_group(message.group);
    step(group, [&] { group.replica_.receive(from, message); });
  };
  node_.serve([deliver](Append&& append, NodeId from) { deliver(append, from); });
  node_.serve([deliver](AppendReply&& reply, NodeId from) { deliver(reply, from); });
  node_.serve([this, deliver](Heartbeats&& batch, NodeId from) {
    if (groups_.size() > max_cached_group_count) prefetch_groups(batch.appends);
    HeartbeatReplies replies;
    replies.replies.reserve(batch.appends.size());
    reply_batch_ = &replies;
    for (const Append& append : batch.appends) deliver(append, from);
    reply_batch_ = nullptr;
    if (!replies.replies.empty()) node_.send(from, std::move(replies));
  });
  node_.serve([this, deliver](HeartbeatReplies&& batch, NodeId from) {
    if (groups_.size() > max_cached_group_count) prefetch_groups(batch.replies);
    for (const AppendReply& reply : batch.replies) deliver(reply, from);
  });
  node_.serve([this](QuiescentHeartbeat&& heartbeat, NodeId from) { quiescence_.receive(from, heartbeat); });
  serve_control<InstallSnapshot>();
  serve_control<RequestVote>();
  serve_control<Vote>();
  serve_control<TimeoutNow>();
  serve_control<Evict>();
}

void Host::schedule_step(Group& group) {
  node_.after(0ns, [this, &group] { step(group, [] {}); });
}

void Host::set_timer(Duration deadline) {
  timer_deadline_ = deadline;
  timer_.start(deadline - node_.now());
}

[[gnu::noinline]] void Host::add_deadline(Group& group, Duration deadline) {
  group_deadlines_.erase({group.timer_deadline_, group.id()});
  group.timer_deadline_ = deadline;
  group_deadlines_.emplace(deadline, group.id());
  if (deadline < timer_deadline_) set_timer(deadline);
}

void Host::on_timer() {
  const Duration now = node_.now();
  if (now >= next_heartbeat_) on_heartbeat_interval();
  PoolVector<Group*> due;
  for (; !group_deadlines_.empty() && group_deadlines_.begin()->first <= now;
       group_deadlines_.erase(group_deadlines_.begin()))
    due.emplace_back(&get_or_add_group(group_deadlines_.begin()->second))->timer_deadline_ = forever;
  set_timer(group_deadlines_.empty() ? next_heartbeat_ : std::min(next_heartbeat_, group_deadlines_.begin()->first));
  for (Group* group : due) group->replica().get_next_deadline() <= now ? tick(*group) : schedule_deadline(*group);
  start_sync();
}

// Deadlines are polled once in each heartbeat interval, and only those within it are scheduled. The election timeout,
// which every append resets, thus needs no timer.
void Host::on_heartbeat_interval() {
  const Duration now = node_.now();
  next_heartbeat_ = now + options_.raft.heartbeat;
  const bool uses_quiescence =
      quiescence_.has_peers() || (groups_.size() >= options_.min_groups_to_quiesce && quiescence_.is_supported());
  if (uses_quiescence) quiescence_.begin_interval();
  send_heartbeats(uses_quiescence);
  if (uses_quiescence) {
    quiescence_.send_heartbeats();
    std::erase_if(polled_groups_, [](Group* group) { return !(group->is_polled_ = !group->is_quiescent_); });
  }
  if (options_.wal_sync == WalSync::interval && now >= next_lazy_sync_) {
    next_lazy_sync_ = now + options_.sync_interval;
    wal_.require(wal_.written());
  }
  // NOLINTNEXTLINE(modernize-loop-convert): a machine may create groups meanwhile.
  for (size_t i = 0, count = polled_groups_.size(); i < count; ++i)
    polled_groups_[i]->watched_ ? tick(*polled_groups_[i]) : schedule_deadline(*polled_groups_[i]);
}

void Host::tick(Group& group) {
  step(group, [&] { group.replica_.tick(); });
}

void Host::send_heartbeats(bool may_quiesce) {
  // Without its disk a leader can still commit, but can send no snapshot and cannot transfer its leadership.
  const bool is_disk_stalled = wal_.is_sync_pending_since(node_.now() - options_.raft.election_timeout * 5);
  if (is_disk_stalled) quiescence_.wake_leaders();
  for (size_t i = 0, count = polled_groups_.size(); i < count; ++i) {
    Group& group = *polled_groups_[i];
    if (count > max_cached_group_count && i + 4 < count) prefetch_object(polled_groups_[i + 4]);
    if (group.is_quiescent_ || (may_quiesce && !is_disk_stalled && quiescence_.try_quiesce(group))) continue;
    if (!group.replica_.is_leader()) continue;
    if (is_disk_stalled) group.replica_.step_down();
    batching_heartbeats_ = true;
    group.replica_.heartbeat();
    batching_heartbeats_ = false;
    if (!group.replica_.is_leader()) step(group, [] {});
  }
  std::ranges::sort(heartbeat_receivers_);
  for (const NodeId to : heartbeat_receivers_) node_.send(to, std::exchange(heartbeats_[hash_id(to.index)], {}));
  heartbeat_receivers_.clear();
}

[[gnu::noinline]] void Host::sync_wal() {
  if (observer_) observer_->on_sync_started();
  wal_.sync([this] { on_synced(); });
}

void Host::on_synced() {
  if (observer_) observer_->on_sync_ended();
  stepping_ = true;
  std::swap(deferred_outputs_, releasing_outputs_);
  for (DeferredOutput& output : releasing_outputs_) {
    Group& group = *output.group;
    if (!wal_.is_durable(output.record)) {
      deferred_outputs_.push_back(std::move(output));
    } else if (const auto* reply = std::get_if<AppendReply>(&output.content)) {
      transmit(group, output.to, *reply);
    } else if (const auto* stored = std::get_if<LogId>(&output.content)) {
      group.wake().on_durable(*stored);
      group.advance();
    } else {
      transmit(group, output.to, std::get<ControlMessage>(std::move(output.content)));
    }
  }
  releasing_outputs_.clear();
  if (wal_.is_mostly_obsolete(options_.wal_slack)) compact_wal();
  stepping_ = false;
  start_sync();
}

[[gnu::noinline]] void Host::compact_wal() {
  wal_.rewrite([this] {
    for (const auto& group : groups_)
      group->replica_.state().for_each_record([&](Record&& record) { wal_.append(group->id(), std::move(record)); });
  });
  node_.sometimes(true, "raft-rewrote-log");
}

void Host::transmit(NodeId to, Append&& append) {
  batching_heartbeats_ ? add_to_batch(to, std::move(append)) : node_.send(to, std::move(append));
}

[[gnu::noinline]] void Host::add_to_batch(NodeId to, Append&& heartbeat) {
  PoolVector<Append>& batch = heartbeats_[hash_id(to.index)].appends;
  if (batch.empty()) {
    heartbeat_receivers_.push_back(to);
    batch.reserve(4);
  }
  batch.push_back(std::move(heartbeat));
}

void Host::transmit(Group& group, NodeId to, const AppendReply& reply) {
  if (group.observer_) group.observer_->on_sent(node_, group.replica_, reply);
  if (reply_batch_)
    reply_batch_->replies.push_back(reply);
  else
    node_.send(to, reply);
}

[[gnu::noinline]] void Host::transmit(Group& group, NodeId to, ControlMessage&& message) {
  if (group.observer_) group.observer_->on_sent(to, message);
  std::visit([&](auto&& content) { node_.send(to, std::forward<decltype(content)>(content)); }, std::move(message));
}

bool Host::has_slow_transfer(GroupId group, NodeId to) const {
  const auto found = slow_transfers_.find({group, to});
  return found != slow_transfers_.end() && node_.now() < found->second.end_time;
}

// Transfers are sequential. Returns the time until this one has ended.
Duration Host::enqueue_transfer(GroupId group, NodeId to, uint64_t bytes) {
  constexpr uint32_t max_counted_attempts = 3;
  NetworkInterface::TransferTimes times{std::max(transfers_end_time_ - node_.now(), 0ns),
                                        get_transmission_time(bytes, options_.snapshot_rate)};
  if (options_.bandwidth != 0 && bytes >= NetworkInterface::chunk_bytes)
    times = node_.get_device<NetworkInterface>().start_transfer(to, bytes, times.delay, options_.snapshot_rate,
                                                                options_.bandwidth);
  const auto [delay, duration] = times;
  transfers_end_time_ = node_.now() + delay + duration;
  // A slow transfer can outlast the liveness timeout, so it reports progress. Endless repetitions of one do not count.
  if (delay + duration > get_progress_interval()) {
    const uint64_t route = hash_pair(group, hash_pair(node_.id().index, to.index));
    SlowTransfers& transfers = slow_transfers_[{group, to}];
    transfers = {std::min(transfers.attempt_count + 1, max_counted_attempts), transfers_end_time_};
    report_transfer_progress(hash_pair(route, transfers.attempt_count), delay, 0ns, duration);
  }
  return delay + duration;
}

// The time in the queue counts too, since the transfers ahead may have been cancelled by a crash and report nothing.
void Host::report_transfer_progress(uint64_t transfer, Duration delay, Duration elapsed, Duration duration) {
  const Duration position = std::min(elapsed + get_progress_interval(), delay + duration);
  node_.after(position - elapsed, [this, transfer, delay, position, duration] {
    node_.progress("snapshot-transfer", transfer, position.count());
    if (position < delay + duration) report_transfer_progress(transfer, delay, position, duration);
  });
}

}  // namespace faultline::raft
