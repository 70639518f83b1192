// The request handlers of a status tablet's leader.

#include <faultline/models/transactions/status_tablet/status_tablet.hpp>

namespace faultline::store::status_tablet {

void StatusTablet::handle(const Begin& begin) {
  // A delayed duplicate must not recreate a transaction that has been decided and erased.
  if (retries_.find(begin.request) || retries_.has_expired(begin.request, server_.host.now()))
    return send_status(begin.txn, {begin.route.origin});
  group_.propose(Pending{begin.txn, begin.request});
}

void StatusTablet::handle(const Heartbeat& heartbeat) {
  if (find_undecided(heartbeat.txn) == nullptr) return send_status(heartbeat.txn, {heartbeat.route.origin});
  group_.propose(Pending{heartbeat.txn});
}

void StatusTablet::handle(Commit commit) {
  TransactionState* transaction = find_undecided(commit.txn);
  if (transaction == nullptr) return send_status(commit.txn, {commit.route.origin});
  node_.point("status-before-decision");
  node_.schedule_point("coordinator-before-decision");
  transaction->leader_state.decision_time = server_.host.now();
  Committed committed{commit.txn, transaction->leader_state.decision_time, std::move(commit.participants)};
  if (!node_.buggify("slow-commit")) return propose_commit(std::move(committed));
  // Simulates a busy log appender thread.
  slow_commits_.push_back(std::move(committed));
  if (!slow_commit_timer_.running()) slow_commit_timer_.start(node_.random_duration("slow-commit", 0ms, 20ms));
}

void StatusTablet::propose_commit(Committed committed) {
  LeaderVolatileState& leader_state = find(committed.txn)->leader_state;
  leader_state.is_proposed = group_.propose(std::move(committed)) != nullptr;
  if (!leader_state.is_proposed) leader_state.decision_time = 0;
}

void StatusTablet::handle(const Abort& abort) {
  const StatusSubscriber subscriber{abort.route.origin, abort.requester};
  TransactionState* transaction = find(abort.txn);
  if (transaction == nullptr || transaction->record.state != TxnState::pending)
    return send_status(abort.txn, subscriber);
  subscribe(abort.txn, *transaction, subscriber);
  propose_abort(abort.txn, false);
}

void StatusTablet::propose_abort(const TxnId& txn, bool expired) {
  TransactionState* transaction = find_undecided(txn);
  if (transaction == nullptr) return;
  if (const raft::Entry* entry = group_.propose(Aborted{txn, expired})) {
    transaction->leader_state.decision_time = entry->time;
    transaction->leader_state.is_proposed = true;
  }
}

void StatusTablet::handle(const AskStatus& request) {
  const StatusSubscriber subscriber{request.route.origin, request.requester};
  if (TransactionState* transaction = find(request.txn);
      transaction != nullptr && transaction->record.state == TxnState::pending)
    subscribe(request.txn, *transaction, subscriber);
  else if (transaction != nullptr && transaction->record.state == TxnState::committed)
    reapply_if_old(*transaction, request.requester.tablet);
  send_status(request.txn, subscriber);
}

// A delayed duplicate of a read can take its locks again after the apply. They would be removed once the record is
// erased, but that never happens if another participant is lost.
void StatusTablet::reapply_if_old(TransactionState& committed, TabletId holder) {
  auto& unapplied_tablets = committed.leader_state.unapplied_tablets;
  const bool is_old = committed.record.time + to_hybrid_time(options_.transaction_timeout) < server_.host.now();
  if (!is_old || std::ranges::contains(unapplied_tablets, holder)) return;
  node_.sometimes(true, "a commit is applied again");
  unapplied_tablets.push_back(holder);
}

void StatusTablet::subscribe(const TxnId& txn, TransactionState& transaction, const StatusSubscriber& subscriber) {
  auto& subscribers = transaction.leader_state.subscribers;
  if (subscriber.requester.is_gateway() && subscriber.node == get_gateway_node(txn.gateway)) return;
  const auto get_key = [](const StatusSubscriber& one) { return std::pair(one.requester.tablet, one.node); };
  const auto position = std::ranges::lower_bound(subscribers, get_key(subscriber), {}, get_key);
  if (position == subscribers.end() || get_key(*position) != get_key(subscriber))
    subscribers.insert(position, subscriber);
}

void StatusTablet::send_status(const TxnId& txn, const StatusSubscriber& subscriber) {
  const TransactionState* transaction = find(txn);
  Status status{
      {}, txn, transaction != nullptr ? transaction->record.state : TxnState::unknown, 0, subscriber.requester};
  if (status.state == TxnState::committed) status.time = transaction->record.time;
  if (status.state == TxnState::pending && !subscriber.requester.is_gateway()) {
    // This leader commits at `decision_time` or after now, and later leaders commit above its lease.
    const LeaderVolatileState& leader_state = transaction->leader_state;
    const bool is_deciding =
        leader_state.decision_time != 0 && (leader_state.is_proposed || !node_.bug("pending-time-overtakes-commit"));
    if (is_deciding) node_.sometimes(true, "a status is asked for during a decision");
    status.time = std::min(is_deciding ? leader_state.decision_time : server_.host.now(), replica().hybrid_lease()) - 1;
    observer_.on_reported_pending(txn, status.time);
  }
  reply(subscriber.node, status);
}

void StatusTablet::handle(const ReportWaits& report) {
  if (find_undecided(report.edges.waiter) != nullptr)
    act_on_detection(wait_graph_.report(report.edges, server_.host.now()));
  reply(report.route.origin, Noted{});
}

void StatusTablet::handle(const PassProbe& pass) {
  act_on_detection(wait_graph_.forward_probe(pass.probe));
  reply(pass.route.origin, Noted{});
}

void StatusTablet::act_on_detection(const WaitGraph::DeadlockDetectionResult& next) {
  for (const DeadlockProbe& probe : next.probes) router_.send(probe.target.record_tablet, PassProbe{{}, probe});
  if (!next.victim) return;
  node_.sometimes(true, "a deadlock is found");
  router_.send(next.victim.record_tablet, Abort{{}, next.victim});
}

}  // namespace faultline::store::status_tablet
