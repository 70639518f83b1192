#include <faultline/experiments/scenarios/commit/log_checker.hpp>

namespace faultline::scenarios {

namespace two_phase = commit::two_phase;

void TwoPhaseLogChecker::watch_logs() {
  decisions_ = &world_.watch_log<two_phase::DecisionRecord>(
      settings_.coordinator, two_phase::decision_log, [this](const auto& record, LogStage stage) {
        if (const auto* decided = std::get_if<two_phase::Decided>(&record); decided && stage == LogStage::durable)
          ledger.on_decided(decided->txn, commit::Outcome::committed);
      });
  for (const NodeId node : settings_.participants)
    participant_logs_.push_back(&world_.make<ParticipantLog>(
        world_, node, two_phase::participant_log,
        [this, node](const auto& record, LogStage stage) { on_log_record(node, record, stage); }));
  world_.check_at_end([this] {
    check_durability();
    check_money();
  });
}

void TwoPhaseLogChecker::check_durability() {
  for (size_t i = 0; i < participant_logs_.size(); ++i) {
    if (participant_logs_[i]->confirm_no_lost_records()) continue;
    std::set<commit::TxnId> stored_txns;
    for (const auto& record : participant_logs_[i]->get_durable_records()) {
      if (const auto* prepared = std::get_if<two_phase::Prepared>(&record)) stored_txns.insert(prepared->txn);
      if (const auto* resolved = std::get_if<two_phase::Resolved>(&record)) stored_txns.insert(resolved->txn);
    }
    ledger.check_durability(settings_.participants[i].index, stored_txns);
  }
}

void TwoPhaseLogChecker::on_log_record(NodeId node, const two_phase::ParticipantRecord& record, LogStage stage) {
  if (const auto* prepared = std::get_if<two_phase::Prepared>(&record))
    return stage == LogStage::written ? ledger.on_voted_yes(prepared->txn, node.index)
                                      : ledger.on_prepared(prepared->txn, node.index);
  if (stage != LogStage::durable || !std::holds_alternative<two_phase::Resolved>(record)) return;
  const auto& resolved = std::get<two_phase::Resolved>(record);
  // A transfer within one participant has no vote of its own.
  if (resolved.balances.size() > 1) ledger.on_voted_yes(resolved.txn, node.index);
  ledger.on_applied(resolved.txn, node.index, resolved.outcome);
}

std::string TwoPhaseLogChecker::describe_unresolved(const GetRequirement& get_requirement) const {
  for (const auto& [txn, node] : ledger.get_in_doubt())
    if (!world_.waive_if_unavailable("transaction-resolution", {Quorum::node({node}), get_requirement(txn, {node})}))
      return "txn " + std::to_string(txn) + " in doubt";
  const bool holds_locks = ledger.in_doubt_count() == 0 && meter.open_count() > 0 &&
                           !world_.waive_if_unavailable("lock-release", Quorum::all_of(settings_.participants));
  return holds_locks ? "locks are held" : "";
}

std::vector<NodeId> TwoPhaseLogChecker::get_informed_peers(commit::TxnId txn) const {
  std::vector<NodeId> peers;
  for (const uint32_t index : ledger.get_participants_not_in_doubt(txn)) peers.push_back({index});
  return peers;
}

void TwoPhaseLogChecker::check_money() {
  const commit::BankSettings& bank = settings_.bank;
  int64_t surplus = 0;
  for (const ParticipantLog* log : participant_logs_) {
    PoolVector<int64_t> balances(bank.accounts, bank.opening_balance);
    for (const auto& record : log->get_durable_records())
      if (const auto* resolved = std::get_if<two_phase::Resolved>(&record))
        for (const auto& [account, value] : resolved->balances) {
          const int64_t change = value - std::exchange(balances[account], value);
          // After a permanent fault, some postings of a transaction may still be to come.
          if (!ledger.is_in_doubt(resolved->txn)) surplus += change;
        }
  }
  world_.always(surplus == 0, "money-conserved", "the balances on disk are off by {:+}", surplus);
}

}  // namespace faultline::scenarios
