// How a tablet's leader executes statements, and resolves their conflicts.

#include <ranges>

#include <faultline/models/transactions/status_tablet/row_tablet.hpp>

namespace faultline::store::status_tablet {

void RowTablet::enqueue_statement(Caller caller, Statement&& statement) {
  if (const auto existing = std::ranges::find(queue_, caller, &PendingStatement::caller); existing != queue_.end()) {
    existing->last_receive_time = node_.now();
    existing->was_resent = true;
    if (try_execute(*existing)) queue_.erase(existing);
    return;
  }
  enable_ticks();
  record_load(statement);
  PendingStatement pending{caller, std::move(statement), server_.next_sequence_number(), node_.now()};
  if (!try_execute(pending)) queue_.push_back(std::move(pending));
  show();
}

void RowTablet::execute_queued_statements() {
  for (auto pending = queue_.begin(); pending != queue_.end();)
    pending = try_execute(*pending) ? queue_.erase(pending) : pending + 1;
}

bool RowTablet::try_execute(PendingStatement& pending) {
  if (!can_serve()) return false;
  server_.observer.on_request_served(id(), replica().term());
  return pending.statement.takes_locks() ? try_lock_and_execute(pending) : try_read(pending);
}

bool RowTablet::complete_statement(const PendingStatement& pending, StatementResult&& result) {
  if (result.status == StatementStatus::snapshot_too_old)
    node_.sometimes(true, "a snapshot is older than the versions kept");
  reply_after_work(pending.caller, std::move(result));
  return true;
}

void RowTablet::reply_after_work(Caller caller, StatementResult&& result, Duration write_duration) {
  const Duration work = std::max(write_duration, node_.occupy(options_.cpu_per_row_read * result.scanned_row_count));
  Answer answer{{}, caller.call_id, std::move(result)};
  if (work == 0ns) return reply(caller.node, std::move(answer));
  node_.after(work, [&router = router_, to = caller.node, from = id(), answer = std::move(answer)]() mutable {
    router.reply(to, from, std::move(answer));
  });
}

std::optional<Row> RowTablet::read_at(const Key& key, HybridTime time) {
  if (has_split() || server_.is_shutting_down() || !data_->range().contains(key) || group_.safe_time() < time)
    return {};
  Blockers writers;
  const StatementResult result =
      read_snapshot({.window = {time, time}, .operations = {{key}}}, 0, data_->rows(), data_->intents(), writers);
  if (!writers.empty() || result.status != StatementStatus::ok) return {};
  return result.rows.empty() ? Row() : result.rows.front().row;
}

bool RowTablet::try_read(PendingStatement& pending) {
  ReadWindow& window = pending.statement.window;
  const HybridTime safe_time = group_.safe_time();
  if (window.local_limit == 0) window.local_limit = safe_time;
  if (node_.bug("local-limit-on-commit-time")) window.global_limit = std::min(window.global_limit, window.local_limit);
  if (safe_time < window.read_time) node_.sometimes(true, "a read waits for safe time");
  if (safe_time < window.read_time) return false;
  const auto still_blocks = [&](const TxnId& txn) {
    const LockHolder* holder = data_->intents().find(txn);
    return holder != nullptr && may_commit_within(holder->cached_status, window, pending.sequence_number);
  };
  if (!pending.was_resent && std::ranges::any_of(pending.blockers, still_blocks)) return false;

  Blockers writers;
  StatementResult result =
      read_snapshot(pending.statement, pending.sequence_number, data_->rows(), data_->intents(), writers);
  if (!writers.empty()) {
    node_.sometimes(true, "a read meets an intent");
    for (const LockHolder* writer : update_blockers(pending, writers)) request_status(*writer);
    return false;
  }
  if (node_.bug("scan-skips-second-child") && result.resume_key == data_->range().end) result.resume_key = {};
  return complete_statement(pending, std::move(result));
}

bool RowTablet::try_lock_and_execute(PendingStatement& pending) {
  const Statement& statement = pending.statement;
  if (statement.is_write()) {
    if (const auto* earlier = data_->retries().find(statement.request)) {
      node_.sometimes(true, "a retried write is answered from the retry table");
      return complete_statement(pending, {*earlier});
    }
    if (data_->retries().has_expired(statement.request, server_.host.now())) return true;
  }
  const auto is_pending = [this](const TxnId& txn) {
    const LockHolder* holder = data_->intents().find(txn);
    return holder != nullptr && holder->cached_status.state == TxnState::pending;
  };
  if (pending.waits_for_locks && !pending.was_resent && std::ranges::any_of(pending.blockers, is_pending)) return false;
  pending.waits_for_locks = false;

  Locks required = get_required_locks(statement, data_->range());
  if (statement.backdated_time != 0) return try_write_backdated(pending, std::move(required));
  if (must_wait_for_latch(pending, required)) return false;
  Intents& intents = data_->intents();
  if (const Blockers holders = find_conflicting_holders(statement.txn, required, intents); !holders.empty())
    return resolve_conflicts(pending, holders);
  if (statement.isolation == Isolation::serializable && statement.is_write()) {
    const Blockers writers = find_unconfirmed_writers(statement.txn, required, pending.sequence_number, intents);
    for (const LockHolder* writer : update_blockers(pending, writers)) request_status(*writer);
    if (!writers.empty()) return false;
  }

  StatementResult result = execute_locked(statement, required, data_->rows(), intents);
  // A failed transaction is aborted, so a later duplicate of its request is harmless. A single-row write has no abort,
  // and neither has a rejected update, so their failures are logged for the retry table.
  if (result.status != StatementStatus::ok && result.status != StatementStatus::rejected && statement.txn)
    return complete_statement(pending, std::move(result));
  const raft::Entry* entry = group_.propose(
      WriteRows{statement.txn, statement.priority, statement.request, result.status, std::move(required)});
  in_flight_.emplace_back(entry, pending.caller, std::move(result));
  return true;
}

bool RowTablet::try_write_backdated(const PendingStatement& pending, Locks required) {
  const Statement& statement = pending.statement;
  // The tombstone of a later deletion must still exist on every replica, to hide these versions.
  if (statement.backdated_time + to_hybrid_time(options_.storage.retention / 2) < server_.host.now())
    return complete_statement(pending, {StatementStatus::snapshot_too_old});
  for (size_t index = 0; index < required.rows.size(); ++index)
    required.rows[index].row = statement.operations[index].operand;
  const raft::Entry* entry = group_.propose(WriteRows{
      .request = statement.request, .locks = std::move(required), .backdated_time = statement.backdated_time});
  in_flight_.push_back({entry, pending.caller});
  return true;
}

// An earlier write to the same keys is invisible until it has been replicated and applied.
bool RowTablet::must_wait_for_latch(PendingStatement& pending, const Locks& required) {
  const bool is_held = std::ranges::any_of(in_flight_, [&](const PendingEntry& earlier) {
    const auto* write = earlier.entry->as<WriteRows>();
    return write != nullptr && write->locks.overlaps(required);
  });
  pending.latched_since = is_held ? std::min(pending.latched_since, node_.now()) : forever;
  if (!is_held || node_.now() - pending.latched_since < options_.latch_timeout) return is_held;
  if (node_.bug("lock-timeout-taken-as-success")) return false;
  node_.sometimes(true, "a latch times out");
  pending.latched_since = forever;
  reply(pending.caller.node, Refused{{}, RejectionReason::not_ready});
  return true;
}

bool RowTablet::resolve_conflicts(PendingStatement& pending, const Blockers& holders) {
  const Statement& statement = pending.statement;
  const bool was_resent = pending.was_resent;
  if (options_.conflicts == Conflicts::wait) {
    node_.sometimes(true, "a statement waits for a lock");
    pending.waits_for_locks = true;
    const Blockers newly_blocking = update_blockers(pending, holders);
    if (newly_blocking.empty()) return false;
    for (const LockHolder* holder : newly_blocking) request_status(*holder);
    if (statement.txn) {
      WaitEdges edges{statement.txn, id(), pending.blocked_since, pending.blockers};
      observer_.on_blocked(edges.waiter, edges.blockers);
      router_.send(statement.txn.record_tablet, ReportWaits{{}, std::move(edges)});
    }
    if (was_resent) complete_statement(pending, {StatementStatus::waiting});
    return false;
  }

  const auto has_priority = [&](const LockHolder* holder) { return holder->priority >= statement.priority; };
  for (const LockHolder* holder : holders)
    if (has_priority(holder) && holder->cached_status.status_sequence_number >= pending.sequence_number)
      return complete_statement(pending, {StatementStatus::conflict});
  const bool has_fewer_blockers = holders.size() < pending.blockers.size();
  if (update_blockers(pending, holders).empty() && !has_fewer_blockers) return false;
  // A holder with higher priority may already have ended, so its status is requested.
  const bool requester_wins = std::ranges::none_of(holders, has_priority);
  if (requester_wins) node_.sometimes(true, "a transaction aborts one of lower priority");
  for (const LockHolder* holder : holders) {
    if (requester_wins)
      router_.send(holder->txn.record_tablet, Abort{{}, holder->txn, {id(), server_.next_sequence_number()}});
    else
      request_status(*holder);
  }
  return false;
}

// Returns the holders whose status must be requested: the new ones, or all if the statement was resent.
Blockers RowTablet::update_blockers(PendingStatement& pending, const Blockers& holders) {
  Blockers newly_blocking;
  const bool must_poll_all = std::exchange(pending.was_resent, false);
  for (LockHolder* holder : holders)
    if (must_poll_all || !std::ranges::contains(pending.blockers, holder->txn)) newly_blocking.push_back(holder);
  if (!std::ranges::equal(pending.blockers, holders, {}, {}, &LockHolder::txn)) {
    pending.blockers.assign_range(holders | std::views::transform(&LockHolder::txn));
    pending.blocked_since = server_.host.now();
  }
  return newly_blocking;
}

void RowTablet::request_status(const LockHolder& holder) {
  router_.send(holder.txn.record_tablet, AskStatus{{}, holder.txn, {id(), server_.next_sequence_number()}});
}

}  // namespace faultline::store::status_tablet
