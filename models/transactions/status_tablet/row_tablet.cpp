// A row tablet's log and files, and the resolution of intents.

#include <faultline/models/transactions/status_tablet/row_tablet.hpp>

namespace faultline::store::status_tablet {

void RowTablet::restore(const raft::Snapshot& snapshot) {
  TabletFiles files = snapshot.state<TabletFiles>();
  if (const RowTablet* parent = node_.bug("child-dedup-reset-on-restart") ? find_local_parent() : nullptr)
    files.intents = new TabletFiles::IntentsFile{{}, files.intents->intents, parent->data_->retries()};
  if (files.rows_index > snapshot.last.index) node_.sometimes(true, "rows on disk are ahead of intents");
  data_.emplace(options_.storage, node_.get_planted_bugs(), std::move(files));
  server_.observer.on_state_restored(id(), snapshot.last.index, digest_of(data_->retries()));
  applied_ = {snapshot.last.index, snapshot.time};
  restore_time_ = last_report_time_ = node_.now();
  middle_key_.reset();
  enable_ticks();
  show_range();
  // The replicas that applied the split may fail before they send snapshots of the children here.
  if (has_split()) bootstrap_children();
}

void RowTablet::apply_entry(const raft::Entry& entry) {
  if (server_.is_shutting_down()) return;  // The next incarnation applies it from the log.
  applied_ = {entry.index, entry.time};
  Duration write_duration{};
  if (const auto* write = entry.as<WriteRows>()) {
    write_duration = node_.occupy(options_.cpu_per_row_written * std::ssize(write->locks.rows));
    data_->apply(*write, applied_);
    // A backdated write takes no latch, so a duplicate may be logged too. It writes identical versions.
    if (write->request.sequence != 0 && write->backdated_time == 0)
      observer_.on_write_applied(id(), entry.index, write->request, write->locks);
    if (write->txn && write->locks.has_writes()) observer_.on_intents_written(write->txn, id());
  } else if (const auto* resolved = entry.as<ResolveIntents>()) {
    resolve(*resolved);
  } else if (const auto* split = entry.as<Split>()) {
    apply_split(*split);
  }
  data_->flush_if_due(applied_);
  save_if_flushed();
  show();
  if (!in_flight_.empty() && in_flight_.front().entry == &entry) complete_pending_entry(entry, write_duration);
}

void RowTablet::resolve(const ResolveIntents& resolved) {
  if (const LockHolder* holder = data_->intents().find(resolved.txn); holder != nullptr && holder->locks.has_writes()) {
    node_.occupy(options_.cpu_per_row_written * std::ssize(holder->locks.rows));
    observer_.on_intents_resolved(resolved.txn, id(), resolved.commit_time);
  }
  data_->apply(resolved, applied_);
}

void RowTablet::complete_pending_entry(const raft::Entry& entry, Duration write_duration) {
  PendingEntry done = std::move(in_flight_.front());
  in_flight_.erase(in_flight_.begin());
  if (const auto* resolved = entry.as<ResolveIntents>()) {
    reply(done.caller.node, Applied{{}, resolved->txn});
  } else {
    node_.point("write-applied");
    reply_after_work(done.caller, std::move(done.result), write_duration);
  }
  // Retry the queue after this step, because safe time advances only once Raft has marked this entry as applied.
  group_.watch(!queue_.empty());
}

std::vector<const Locks*> RowTablet::get_locks() const {
  std::vector<const Locks*> locks;
  for (const LockHolder& holder : data_->intents()) locks.push_back(&holder.locks);
  return locks;
}

void RowTablet::flush() {
  data_->flush(applied_);
  save_if_flushed();
}

[[gnu::noinline]] void RowTablet::save_files() {
  middle_key_.reset();
  if (data_->files().intents_index == applied_.index)
    server_.observer.on_snapshot_created(id(), applied_.index, digest_of(data_->retries()));
  group_.save(data_->files().intents_index, data_->files(), data_->rows().get_flushed_bytes());
}

void RowTablet::on_leadership_lost() {
  queue_.clear();
  in_flight_.clear();
  is_sealed_ = false;
  show();
}

void RowTablet::on_progress() {
  group_.watch(false);
  retry_queued_statements();
}

bool RowTablet::acknowledge_if_absent(const Apply& apply) {
  if (data_->intents().find(apply.txn) != nullptr) return false;
  reply(apply.route.origin, Applied{{}, apply.txn});
  return true;
}

void RowTablet::handle(const Apply& apply) {
  if (acknowledge_if_absent(apply)) return;
  node_.point("before-apply");
  data_->intents().find(apply.txn)->cached_status.update(TxnState::committed, apply.commit_time, 0, server_.host.now());
  in_flight_.push_back({group_.propose(ResolveIntents{apply.txn, apply.commit_time}), {apply.route.origin}});
  retry_queued_statements();
}

void RowTablet::handle(const Cleanup& cleanup) {
  std::erase_if(queue_, [&](const PendingStatement& pending) { return pending.statement.txn == cleanup.txn; });
  LockHolder* holder = data_->intents().find(cleanup.txn);
  if (holder == nullptr && in_flight_.empty()) return reply(cleanup.route.origin, Noted{});
  if (holder != nullptr) holder->cached_status.update(TxnState::aborted, 0, 0, server_.host.now());
  in_flight_.push_back({group_.propose(ResolveIntents{cleanup.txn}), {cleanup.route.origin}});
  retry_queued_statements();
}

void RowTablet::on_status(const Status& status) {
  LockHolder* holder = data_->intents().find(status.txn);
  if (holder == nullptr || has_split()) return;
  holder->cached_status.update(status.state, status.time, status.requester.sequence_number, server_.host.now());
  if (status.state == TxnState::unknown) node_.sometimes(true, "a replica asks after a forgotten transaction");
  remove_if_aborted(*holder);
  retry_queued_statements();
}

bool RowTablet::remove_if_aborted(const LockHolder& holder) {
  if (holder.cached_status.state != TxnState::aborted) return false;
  // During shutdown the replica skips entries that Raft marks as applied, so Raft's safe time is too high.
  const bool ignores_safe_time = server_.is_shutting_down() && !node_.bug("dropped-apply-advances-safe-time");
  const TxnId txn = holder.txn;
  const bool is_write = holder.locks.has_writes();
  if (!data_->remove_aborted(holder, ignores_safe_time ? applied_.time : group_.safe_time())) return false;
  node_.sometimes(true, "a replica clears aborted intents by itself");
  if (is_write) observer_.on_intents_resolved(txn, id(), 0);
  return true;
}

void RowTablet::poll_transaction_statuses() {
  const HybridTime now = server_.host.now();
  Intents& intents = data_->intents();
  for (ptrdiff_t index = 0; index < intents.end() - intents.begin(); ++index) {
    const LockHolder& holder = intents.begin()[index];
    if (remove_if_aborted(holder))
      --index;
    else if (holder.cached_status.state != TxnState::aborted &&
             holder.cached_status.last_poll_time + to_hybrid_time(options_.status_poll_interval) < now)
      request_status(holder);
  }
}

void RowTablet::on_tick() {
  if (has_split()) return;
  if (!data_->intents().empty()) poll_transaction_statuses();
  std::erase_if(queue_, [&](const PendingStatement& pending) {
    return pending.last_receive_time + 3 * options_.tick < node_.now();
  });
  if (data_->files().rows.is_inherited && node_.now() >= restore_time_ + options_.compaction_delay) {
    data_->compact(applied_);
    save_if_flushed();
  }
  show();
}

}  // namespace faultline::store::status_tablet
