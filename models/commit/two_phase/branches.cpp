#include <faultline/models/commit/two_phase/branches.hpp>

namespace faultline::commit::two_phase {

Branches::Branches(Node& node, const Settings& settings, InDoubtObserver& observer)
    : node_(node),
      coordinator_(settings.coordinator),
      observer_(observer),
      log_(node.disk().open_log<ParticipantRecord>(participant_log)),
      accounts_(node, settings.bank) {}

// The new balances, if the transaction is new and can run. If it cannot, it is aborted.
std::optional<Balances> Branches::execute(TxnId txn, const PoolVector<Posting>& postings) {
  const bool locks_free = accounts_.wait_for_locks(txn, postings, [&] { return !is_new(txn); });
  if (!is_new(txn)) return std::nullopt;
  auto balances = locks_free ? accounts_.get_balances_after(postings) : std::nullopt;
  if (!balances) log_outcome({txn, Outcome::aborted});
  return balances;
}

bool Branches::prepare(Prepare& request) {
  auto balances = execute(request.txn, request.postings);
  if (!balances) return false;
  Prepared record{request.txn, std::move(*balances), std::move(request.participants)};
  node_.exit_unless_ok(log_.append(record));
  enter_doubt(std::move(record), true);
  return true;
}

Vote Branches::vote(TxnId txn) {
  if (has(txn, Outcome::aborted)) {
    node_.sometimes(true, "a participant votes no");
    return Vote::no;
  }
  if (!node_.bug("vote-before-prepare-is-durable")) force_log();
  node_.point("before-vote");
  return has(txn, Outcome::aborted) ? Vote::no : Vote::yes;
}

// From here until the outcome arrives, the participant may neither commit nor abort.
void Branches::enter_doubt(Prepared record, bool take_locks) {
  const TxnId txn = record.txn;
  Pending& pending = in_doubt_[txn];
  pending.record = std::move(record);
  pending.doubt.emplace(observer_, node_, txn, coordinator_, pending.record.balances);
  if (take_locks) accounts_.lock(pending.record.balances, *pending.doubt);
}

void Branches::abort_if_new(TxnId txn) {
  if (is_new(txn)) log_outcome({txn, Outcome::aborted});
}

void Branches::abort_unless_resolved(TxnId txn) {
  if (is_new(txn) || node_.bug("late-abort-overwrites-commit")) log_outcome({txn, Outcome::aborted});
  if (in_doubt_.contains(txn)) resolve(txn, Outcome::aborted);
  force_log();
}

void Branches::resolve(TxnId txn, Outcome outcome) {
  node_.point("before-outcome");
  Balances balances = std::move(in_doubt_.at(txn).record.balances);
  accounts_.unlock(balances);
  in_doubt_.erase(txn);
  log_outcome({txn, outcome, outcome == Outcome::committed ? std::move(balances) : Balances()});
}

Outcome Branches::run_locally(const Local& request) {
  if (auto balances = execute(request.txn, request.postings))
    log_outcome({request.txn, Outcome::committed, std::move(*balances)});
  force_log();
  return outcomes_.find(request.txn).value();
}

void Branches::log_outcome(Resolved record) {
  replay(record);
  node_.exit_unless_ok(log_.append(std::move(record)));
  // The interval is at least the size of a checkpoint, for an amortized constant cost per record.
  constexpr size_t min_interval = 1024;
  if (log_.size() >= checkpoint_index_ + std::max(min_interval, accounts_.size() + outcomes_.get_page_count()))
    log_checkpoint();
}

void Branches::log_checkpoint() {
  Checkpoint checkpoint{outcomes_, accounts_.get_all_balances()};
  for (const auto& [txn, pending] : in_doubt_) checkpoint.in_doubt.push_back(pending.record);
  checkpoint_index_ = log_.size();
  node_.exit_unless_ok(log_.append(std::move(checkpoint)));
}

void Branches::replay(const Resolved& record) {
  outcomes_.set(record.txn, record.outcome);
  accounts_.write(record.balances);
}

void Branches::recover() {
  if (log_.empty()) return;
  force_log();  // If only the process died, the log may show records that are not yet durable.
  checkpoint_index_ = log_.size() - 1;
  while (checkpoint_index_ > 0 && !std::holds_alternative<Checkpoint>(log_[checkpoint_index_])) --checkpoint_index_;
  const std::span records(log_.begin() + checkpoint_index_, log_.end());
  for (const ParticipantRecord& record : records) {
    if (const auto* resolved = std::get_if<Resolved>(&record)) replay(*resolved);
    if (const auto* checkpoint = std::get_if<Checkpoint>(&record)) {
      outcomes_ = checkpoint->outcomes;
      accounts_.write(checkpoint->balances);
    }
  }
  const auto recover_branch = [this](const Prepared& prepared) {
    if (is_new(prepared.txn)) enter_doubt(prepared, !node_.bug("recovery-drops-locks"));
  };
  for (const ParticipantRecord& record : records) {
    if (const auto* prepared = std::get_if<Prepared>(&record)) recover_branch(*prepared);
    if (const auto* checkpoint = std::get_if<Checkpoint>(&record))
      std::ranges::for_each(checkpoint->in_doubt, recover_branch);
  }
  if (!in_doubt_.empty()) node_.sometimes(true, "a participant recovers in doubt");
}

}  // namespace faultline::commit::two_phase
