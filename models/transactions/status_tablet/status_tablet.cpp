// A status tablet's replicated records, and the expiry, application and erasure of transactions.

#include <faultline/models/transactions/status_tablet/status_tablet.hpp>

namespace faultline::store::status_tablet {

StatusTablet::StatusTablet(const ProtocolContext& context, raft::Group& group)
    : ProtocolTablet(context, group), wait_graph_(node_.get_planted_bugs()), slow_commit_timer_(node_, [this] {
        for (Committed& committed : std::exchange(slow_commits_, {})) propose_commit(std::move(committed));
      }) {
  if (node_.tracing()) node_.show(fmt::format("about group {}", id()), "status tablet");
}

StatusTablet::TransactionState* StatusTablet::find(const TxnId& txn) {
  // Most lookups are for one of the newest transactions.
  if (newest_ != nullptr && newest_->first == txn) return &newest_->second;
  const auto found = transactions_.find(txn);
  return found != transactions_.end() ? &found->second : nullptr;
}

StatusTablet::TransactionState* StatusTablet::find_undecided(const TxnId& txn) {
  TransactionState* transaction = find(txn);
  return transaction != nullptr && transaction->record.state == TxnState::pending &&
                 transaction->leader_state.decision_time == 0
             ? transaction
             : nullptr;
}

void StatusTablet::restore(const raft::Snapshot& snapshot) {
  const Image image = snapshot.image.has_value() ? snapshot.state<Image>() : Image();
  transactions_.clear();
  newest_ = nullptr;
  for (const auto& [txn, record] : image.records) transactions_.emplace(txn, TransactionState{record});
  retries_ = image.retries;
  applied_index_ = saved_index_ = snapshot.last.index;
  server_.observer.on_state_restored(id(), applied_index_, compute_state_digest());
}

uint64_t StatusTablet::compute_state_digest() const {
  uint64_t digest = digest_of(retries_);
  for (const auto& [txn, transaction] : transactions_) digest = digest_of(std::tie(digest, txn, transaction.record));
  return digest;
}

void StatusTablet::flush() {
  constexpr uint64_t bytes_per_record = 64;
  server_.observer.on_snapshot_created(id(), applied_index_, compute_state_digest());
  Image image{{}, retries_};
  image.records.reserve(transactions_.size());
  for (const auto& [txn, transaction] : transactions_) image.records.emplace_back(txn, transaction.record);
  group_.save(saved_index_ = applied_index_, std::move(image), transactions_.size() * bytes_per_record);
}

void StatusTablet::apply_entry(const raft::Entry& entry) {
  applied_index_ = entry.index;
  if (const auto* pending = entry.as<Pending>())
    apply_pending(*pending, entry.time);
  else if (const auto* committed = entry.as<Committed>())
    apply_decision_entry(committed->txn, {TxnState::committed, committed->time, committed->participants}, "committed");
  else if (const auto* aborted = entry.as<Aborted>())
    apply_decision_entry(aborted->txn, {TxnState::aborted, entry.time},
                         aborted->expired ? "aborted: its gateway's heartbeats expired" : "aborted");
  else if (const auto* erased = entry.as<Erased>())
    erase_records(erased->txns);
  if (applied_index_ >=
      saved_index_ + std::max<size_t>(options_.storage.flush_interval_entries, 2 * transactions_.size()))
    flush();
}

void StatusTablet::erase_records(const PoolVector<TxnId>& txns) {
  newest_ = nullptr;
  for (const TxnId& txn : txns) {
    if (!transactions_.empty() && transactions_.begin()->first == txn)
      transactions_.erase(transactions_.begin());
    else
      transactions_.erase(txn);
  }
}

void StatusTablet::apply_pending(const Pending& pending, HybridTime time) {
  const bool begins = pending.request.sequence != 0;
  if (begins) {
    retries_.record_at(pending.request, StatementStatus::ok, time);
    newest_ = &*transactions_.try_emplace(transactions_.end(), pending.txn);
  }
  TransactionState* transaction = find(pending.txn);
  if (transaction == nullptr || transaction->record.state != TxnState::pending) return;
  transaction->record.time = time;
  if (replica().is_leader()) reply(get_gateway_node(pending.txn.gateway), Status{{}, pending.txn, TxnState::pending});
}

void StatusTablet::apply_decision_entry(const TxnId& txn, Record decided, const char* description) {
  TransactionState* transaction = find(txn);
  if (transaction == nullptr || transaction->record.state != TxnState::pending) return;
  transaction->record = std::move(decided);
  const bool committed = transaction->record.state == TxnState::committed;
  const HybridTime commit_time = committed ? transaction->record.time : 0;
  observer_.on_decided(txn, commit_time);
  if (!replica().is_leader()) return;

  node_.note("txn={} is {}", txn.number, description);
  if (committed) node_.point("status-after-decision");
  if (committed) node_.schedule_point("coordinator-after-decision");
  wait_graph_.end(txn);
  reply(get_gateway_node(txn.gateway), Status{{}, txn, transaction->record.state, commit_time});
  for (const StatusSubscriber& subscriber : std::exchange(transaction->leader_state.subscribers, {}))
    send_status(txn, subscriber);
  transaction->leader_state.unapplied_tablets = transaction->record.participants;
  if (replica().is_serving()) send_applies(txn, *transaction);
}

void StatusTablet::on_leader_ready() {
  for (auto& [txn, transaction] : transactions_) {
    if (transaction.record.state == TxnState::committed) node_.sometimes(true, "a new status leader finishes a commit");
    node_.note("takes over txn={} as the status tablet's new leader", txn.number);
    transaction.leader_state.unapplied_tablets = transaction.record.participants;
    send_applies(txn, transaction);
  }
}

void StatusTablet::on_leadership_lost() {
  for (auto& [txn, transaction] : transactions_) transaction.leader_state = {};
  wait_graph_.clear();
  erasable_txns_.clear();
  slow_commits_.clear();
}

void StatusTablet::send_applies(const TxnId& txn, TransactionState& transaction) {
  auto& unapplied_tablets = transaction.leader_state.unapplied_tablets;
  for (size_t index = 0; index < unapplied_tablets.size();) {
    const TabletId tablet = unapplied_tablets[index];
    const master::TabletMap& map = router_.map();
    if (tablet < map.size() && map[tablet].state == master::TabletState::split_completed) {
      node_.sometimes(true, "an apply follows a split");
      unapplied_tablets[index] = map[tablet].first_child;
      unapplied_tablets.push_back(map[tablet].first_child + 1);
    } else {
      router_.send(tablet, Apply{{}, txn, transaction.record.time});
      ++index;
    }
  }
}

void StatusTablet::on_applied(const Applied& applied) {
  constexpr size_t batch = 32;
  TransactionState* transaction = find(applied.txn);
  if (transaction == nullptr || std::erase(transaction->leader_state.unapplied_tablets, applied.route.tablet) == 0)
    return;
  if (transaction->leader_state.unapplied_tablets.empty()) erasable_txns_.push_back(applied.txn);
  if (erasable_txns_.size() >= batch) erase_finished();
}

void StatusTablet::erase_finished() {
  if (!erasable_txns_.empty()) group_.propose(Erased{std::exchange(erasable_txns_, {})});
}

void StatusTablet::on_tick() {
  if (transactions_.empty() || !can_serve()) return;
  const HybridTime now = server_.host.now();
  erasable_txns_.clear();
  for (auto& [txn, transaction] : transactions_) {
    const Record& record = transaction.record;
    if (record.state == TxnState::committed) {
      if (transaction.leader_state.unapplied_tablets.empty()) erasable_txns_.push_back(txn);
      if (record.time + to_hybrid_time(options_.tick / 2) < now) send_applies(txn, transaction);
    } else if (record.time + to_hybrid_time(options_.transaction_timeout) < now) {
      // An aborted record is kept for one more timeout, so that a gateway's commit gets a definite reply.
      if (record.state == TxnState::aborted) erasable_txns_.push_back(txn);
      if (record.state == TxnState::pending) node_.sometimes(true, "a transaction expires");
      propose_abort(txn, true);
    }
  }
  erase_finished();
}

}  // namespace faultline::store::status_tablet
