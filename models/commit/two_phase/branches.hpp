#pragma once

#include <faultline/models/commit/two_phase/protocol.hpp>

namespace faultline::commit::two_phase {

// A participant's branch of each transaction: its locks, its log records and its outcome. The commit protocol decides
// how a prepared branch learns that outcome.
class Branches {
 public:
  struct Pending {
    Prepared record;
    std::optional<InDoubtPeriod> doubt;
  };

  Branches(Node& node, const Settings& settings, InDoubtObserver& observer);

  // Replays the log from its last checkpoint. What was prepared and has no outcome is in doubt again.
  void recover();

  // Takes the locks and logs the branch. Returns whether it is newly in doubt. A branch that cannot run is aborted.
  bool prepare(Prepare& request);
  // Call after `prepare`. A yes vote is durable when this returns.
  Vote vote(TxnId txn);
  // `txn` must be in doubt. The outcome is durable after the next `force_log`.
  void resolve(TxnId txn, Outcome outcome);
  void abort_if_new(TxnId txn);
  void abort_unless_resolved(TxnId txn);
  Outcome run_locally(const Local& request);

  void force_log() { node_.exit_unless_ok(log_.sync_new_records()); }

  const PoolMap<TxnId, Pending>& in_doubt() const { return in_doubt_; }
  bool is_in_doubt(TxnId txn) const { return in_doubt_.contains(txn); }
  bool has(TxnId txn, Outcome outcome) const { return outcomes_.find(txn) == outcome; }

 private:
  bool is_new(TxnId txn) const { return !in_doubt_.contains(txn) && !outcomes_.find(txn); }
  std::optional<Balances> execute(TxnId txn, const PoolVector<Posting>& postings);
  void enter_doubt(Prepared record, bool take_locks);
  void log_outcome(Resolved record);
  void log_checkpoint();
  void replay(const Resolved& record);

  Node& node_;
  NodeId coordinator_;
  InDoubtObserver& observer_;
  Log<ParticipantRecord>& log_;
  Accounts accounts_;
  PoolMap<TxnId, Pending> in_doubt_;
  TxnTable<Outcome> outcomes_;   // Kept, so that a late duplicate of a request cannot run again.
  size_t checkpoint_index_ = 0;  // Of the last Checkpoint in the log, or 0.
};

}  // namespace faultline::commit::two_phase
