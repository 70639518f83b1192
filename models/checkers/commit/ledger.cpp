#include <faultline/models/checkers/commit/ledger.hpp>

namespace faultline::commit {

Ledger::Ledger(World& world) : name_of([&world](Participant node) { return world.name_of({node}); }), world_(world) {
  world.check_at_end([this] { check_nothing_is_missing(); });
  world.on_finish([this] { count_outcomes(); });
}

const Ledger::ParticipantState* Ledger::Record::find_participant_with(Outcome outcome) const {
  const auto found =
      std::ranges::find_if(participants, [&](const ParticipantState& state) { return state.outcome == outcome; });
  return found == participants.end() ? nullptr : &*found;
}

Ledger::Record& Ledger::get_record(TxnId txn) {
  if (txn >= records_.size()) records_.resize(txn + 1);
  return records_[txn];
}

Ledger::ParticipantState& Ledger::get_participant_state(TxnId txn, Participant participant) {
  auto& participants = get_record(txn).participants;
  const auto found = std::ranges::find(participants, participant, &ParticipantState::participant);
  if (found != participants.end()) return *found;
  if (participants.empty()) participants.reserve(4);
  return participants.emplace_back(ParticipantState{participant});
}

void Ledger::on_begin(TxnId txn) { get_record(txn).begun = true; }
void Ledger::add_participant(TxnId txn, Participant participant) { get_participant_state(txn, participant); }
void Ledger::on_voted_yes(TxnId txn, Participant participant) {
  get_participant_state(txn, participant).voted_yes = true;
}

void Ledger::on_prepared(TxnId txn, Participant participant) {
  ParticipantState& state = get_participant_state(txn, participant);
  if (!std::exchange(state.prepared, true) && !state.outcome) ++in_doubt_;
}

void Ledger::on_decided(TxnId txn, Outcome outcome) {
  auto& decision = get_record(txn).decision;
  world_.always(decision.value_or(outcome) == outcome, "decision-is-final", "txn {} was decided both ways", txn);
  decision = outcome;
  check(txn);
}

void Ledger::on_applied(TxnId txn, Participant participant, Outcome outcome) {
  ParticipantState& state = get_participant_state(txn, participant);
  if (state.outcome.value_or(outcome) != outcome)
    world_.always(false, "decision-is-final", "{} changed txn {} from {} to {}", name_of(participant), txn,
                  to_text(*state.outcome), to_text(outcome));
  if (state.in_doubt()) --in_doubt_;
  state.outcome = outcome;
  check(txn);
}

void Ledger::on_client_outcome(TxnId txn, Outcome outcome) {
  Record& record = get_record(txn);
  record.client_outcome = outcome;
  world_.always(outcome == Outcome::aborted || record.committed(), "client-told-truth",
                "the client was told that txn {} committed, which is on no disk", txn);
  check(txn);
}

void Ledger::check(TxnId txn) {
  const Record& record = records_[txn];
  if (!record.committed()) return;
  const ParticipantState* aborted = record.find_participant_with(Outcome::aborted);
  const auto without_vote = std::ranges::find(record.participants, false, &ParticipantState::voted_yes);
  world_.always(without_vote == record.participants.end(), "commit-needs-all-votes", [&] {
    return fmt::format("txn {} committed, but {} never voted yes", txn, name_of(without_vote->participant));
  });
  world_.always(aborted == nullptr && record.decision != Outcome::aborted, "atomicity", [&] {
    const ParticipantState* committed = record.find_participant_with(Outcome::committed);
    return fmt::format("txn {} is committed {} but aborted {}", txn,
                       committed != nullptr ? "on " + name_of(committed->participant) : "by its decision",
                       aborted != nullptr ? "on " + name_of(aborted->participant) : "by its decision");
  });
  world_.always(record.client_outcome != Outcome::aborted, "client-told-truth",
                "the client was told that txn {} aborted, but it committed", txn);
}

// A participant in doubt can still commit; a liveness property covers that. One that has no record cannot.
void Ledger::check_nothing_is_missing() {
  for (TxnId txn = 0; txn < records_.size(); ++txn) {
    if (!records_[txn].committed()) continue;
    for (const ParticipantState& state : records_[txn].participants)
      if (!state.prepared && !state.outcome)
        world_.always(false, "atomicity", "txn {} is committed, but {} has no record of it", txn,
                      name_of(state.participant));
  }
}

void Ledger::check_durability(Participant participant, const std::set<TxnId>& stored_txns) {
  for (TxnId txn = 0; txn < records_.size(); ++txn)
    if (records_[txn].committed() &&
        std::ranges::contains(records_[txn].participants, participant, &ParticipantState::participant))
      world_.always(stored_txns.contains(txn), "durability", "txn {} is committed, but is no longer on the disk of {}",
                    txn, name_of(participant));
}

std::vector<std::pair<TxnId, Ledger::Participant>> Ledger::get_in_doubt() const {
  std::vector<std::pair<TxnId, Participant>> pairs;
  for (TxnId txn = 0; txn < records_.size() && pairs.size() < in_doubt_; ++txn)
    for (const ParticipantState& state : records_[txn].participants)
      if (state.in_doubt()) pairs.emplace_back(txn, state.participant);
  return pairs;
}

bool Ledger::is_in_doubt(TxnId txn) const {
  return txn < records_.size() && std::ranges::any_of(records_[txn].participants, &ParticipantState::in_doubt);
}

std::vector<Ledger::Participant> Ledger::get_participants_not_in_doubt(TxnId txn) const {
  std::vector<Participant> result;
  for (const ParticipantState& state : records_.at(txn).participants)
    if (!state.in_doubt()) result.push_back(state.participant);
  return result;
}

void Ledger::count_outcomes() {
  int64_t committed = 0;
  int64_t aborted = 0;
  int64_t unresolved = 0;
  for (const Record& record : records_) {
    if (!record.begun) continue;
    ++(std::ranges::any_of(record.participants, &ParticipantState::in_doubt) ? unresolved
       : record.committed()                                                  ? committed
                                                                             : aborted);
  }
  world_.count("committed", committed);
  world_.count("aborted", aborted);
  world_.count("unresolved", unresolved);
}

}  // namespace faultline::commit
