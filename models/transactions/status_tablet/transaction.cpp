#include <faultline/models/transactions/status_tablet/manager.hpp>

namespace faultline::store::status_tablet {

GatewayTransaction::GatewayTransaction(Manager& manager, Isolation isolation, const TransactionOptions& options)
    : RpcCall(manager.server.rpc),
      manager_(manager),
      server_(manager.server),
      node_(server_.node),
      isolation_(isolation),
      priority_(options.priority),
      is_direct_write_(options.is_direct_write),
      id_(manager.make_txn_id()),
      batcher_(manager, options.stats) {}

std::optional<Rows> GatewayTransaction::execute(Statement& statement, size_t max_row_count) {
  using enum StatementStatus;
  if (!priority_) pick_priority(statement);
  if (!statement.is_write() && isolation_ == Isolation::serializable) statement.lock = statement.lock | Lock::share;
  if (statement.takes_locks() && state_ == State::local && !is_direct_write_ && !create_record()) return std::nullopt;
  if (state_ == State::open) statement.txn = id_;
  statement.priority = *priority_;
  statement.isolation = isolation_;
  if (statement.is_write()) running_request_ = (statement.request = manager_.make_request_id()).sequence;

  // The gateway can move the snapshot transparently as long as the client has seen no result from it.
  const bool may_move_snapshot = !std::exchange(has_executed_, true) || isolation_ == Isolation::read_committed;
  if (may_move_snapshot && !is_snapshot_pinned_) take_snapshot();
  for (uint32_t retry_count = 0;;) {
    statement.window = window_;
    batcher_.start(statement, max_row_count);
    retry_until([&] { batcher_.send(); }, [&] { return batcher_.is_finished() || is_decided(); });
    StatementResult result = batcher_.finish();
    was_update_rejected = result.status == rejected;
    if (result.status == ok || was_update_rejected) {
      running_request_ = end_of_time;
      return std::move(result.rows);
    }
    if (result.status == read_restart) node_.sometimes(true, "a read restarts");
    if (may_move_snapshot && result.status == read_restart) {
      window_.read_time = result.restart_time;
    } else if (may_move_snapshot && result.status == conflict && retry_count < manager_.options.max_statement_retries) {
      node_.sleep(node_.random_duration("statement-backoff", 0ms, 1ms * (1 << std::min(++retry_count, 8U))));
      take_snapshot();
    } else if (result.status == duplicate_key) {
      return fail(Failure::duplicate_key);
    } else if (is_direct_write_) {
      return fail(Failure::unknown);  // The tablet has logged no failure, so a delayed request may still execute.
    } else {
      return fail(result.status == timed_out && !is_decided() ? Failure::unavailable : Failure::conflict);
    }
  }
}

// A read restart moves the snapshot forward, which invalidates the earlier reads. Restarts stay below the fixed
// `global_limit`, so the loop ends.
void GatewayTransaction::read_consistently(const std::function<void()>& reads) {
  if (isolation_ != Isolation::read_committed || is_snapshot_pinned_) return reads();
  take_snapshot();
  is_snapshot_pinned_ = true;
  const auto unpin = [](bool* is_pinned) { *is_pinned = false; };
  const std::unique_ptr<bool, decltype(unpin)> guard(&is_snapshot_pinned_, unpin);
  for (HybridTime read_time = 0; std::exchange(read_time, window_.read_time) != window_.read_time;) reads();
}

// Read-committed transactions and direct writes have `default_priority`. Others draw one below it, or above it if
// their first statement locks rows.
void GatewayTransaction::pick_priority(const Statement& first_statement) {
  constexpr uint64_t default_priority = UINT32_MAX - 1;
  priority_ = default_priority;
  if (isolation_ == Isolation::read_committed || manager_.options.conflicts == Conflicts::wait) return;
  priority_ = node_.random_below("priority", default_priority) +
              (first_statement.lock != Lock::none ? default_priority + 1 : 0);
}

void GatewayTransaction::take_snapshot() {
  // The added microsecond covers the logical components of other hybrid clocks.
  const HybridTime limit = to_hybrid_time(node_.wall_time() + server_.options.raft.raft.max_clock_skew + 1us);
  const HybridTime now = server_.host.now();
  window_ = {now, std::max(now, limit)};
  batcher_.reset_local_limits();
}

// The record must exist before any intent does, because a transaction without a record counts as aborted.
bool GatewayTransaction::create_record() {
  state_ = State::creating_record;
  id_.record_tablet = manager_.pick_status_tablet();
  id_.number = manager_.observer.on_begin();
  const RequestId request = manager_.make_request_id();
  running_request_ = request.sequence;
  retry_until([&] { server_.router.send(id_.record_tablet, Begin{{}, id_, request}); },
              [&] { return last_status_.has_value(); });
  running_request_ = end_of_time;
  state_ = State::open;
  open_time_ = node_.now();
  if (last_status_ != TxnState::pending) fail(last_status_ ? Failure::conflict : Failure::unavailable);
  return failure == Failure::none;
}

void GatewayTransaction::commit() {
  if (state_ == State::local) return;
  if (!is_decided()) {
    node_.point("before-decision");
    state_ = State::committing;
    const PoolVector<TabletId> participants = batcher_.get_locked_tablets();
    retry_until([&] { server_.router.send(id_.record_tablet, Commit{{}, id_, participants}); },
                [&] { return is_decided(); });
  }
  if (state_ == State::open || last_status_ == TxnState::aborted) {
    fail(Failure::conflict);
  } else if (last_status_ == TxnState::committed) {
    node_.point("after-decision");
    manager_.observer.on_client_outcome(id_, true);
  } else {
    failure = Failure::unknown;
  }
  state_ = State::ended;
}

void GatewayTransaction::abort() {
  if (std::exchange(state_, State::ended) == State::local) return;
  manager_.observer.on_client_outcome(id_, false);
  // These two messages only speed up what expiry and the replicas' status polls would do. Some runs drop one of them,
  // so that it cannot hide a failure of those.
  const bool skips_abort = node_.buggify("skip-abort-request", 0.5);
  if (!is_decided() && !skips_abort) server_.router.send(id_.record_tablet, Abort{{}, id_});
  if (!skips_abort && node_.buggify("skip-intent-cleanup", 0.5)) return;
  for (const TabletId tablet : batcher_.get_locked_tablets()) server_.router.send(tablet, Cleanup{{}, id_});
}

std::nullopt_t GatewayTransaction::fail(Failure reason) {
  failure = reason;
  running_request_ = end_of_time;
  abort();
  return std::nullopt;
}

bool GatewayTransaction::try_accept(Answer& answer) {
  if (!batcher_.try_accept(answer)) return false;
  reset_timeout();
  if (batcher_.is_finished()) notify();
  return true;
}

bool GatewayTransaction::try_accept(const Status& status) {
  if (status.txn != id_) return false;
  if (!is_decided()) last_status_ = status.state;
  notify();
  return true;
}

bool GatewayTransaction::is_waiting_for(TabletId tablet) const {
  const bool awaits_status = state_ == State::creating_record || state_ == State::committing;
  return (awaits_status && tablet == id_.record_tablet) || batcher_.may_wait_for(tablet);
}

void GatewayTransaction::send_heartbeat() {
  if (state_ == State::open && !is_decided() && node_.now() - open_time_ >= server_.options.tick / 2)
    server_.router.send(id_.record_tablet, Heartbeat{{}, id_});
}

}  // namespace faultline::store::status_tablet
