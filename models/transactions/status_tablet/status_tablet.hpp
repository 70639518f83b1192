#pragma once

#include <faultline/models/transactions/protocol.hpp>
#include <faultline/models/transactions/status_tablet/messages.hpp>

namespace faultline::store::status_tablet {

// A replica of a transaction status tablet. One entry in its log is a transaction's commit point. The leader then makes
// every participant apply the intents, and finally erases the record.
class StatusTablet final : public ProtocolTablet {
 public:
  struct Record {
    TxnState state = TxnState::pending;
    HybridTime time = 0;  // The time of the last heartbeat, or of the decision.
    PoolVector<TabletId> participants;
  };
  // The replicated state.
  struct Image {
    PoolVector<std::pair<TxnId, Record>> records;
    WriteRetryTable retries;
  };

  StatusTablet(const ProtocolContext& context, raft::Group& group);

  void handle(const Begin& begin);
  void handle(const Heartbeat& heartbeat);
  void handle(Commit commit);
  void handle(const Abort& abort);
  void handle(const AskStatus& request);
  void handle(const ReportWaits& report);
  void handle(const PassProbe& pass);
  void on_applied(const Applied& applied);

  bool is_idle() const override { return transactions_.empty(); }

 private:
  // The entries of the log.
  struct Pending {
    TxnId txn;
    RequestId request;  // Set only in the entry that creates the record; the others are heartbeats.
  };
  struct Committed {
    TxnId txn;
    HybridTime time = 0;
    PoolVector<TabletId> participants;
  };
  struct Aborted {
    TxnId txn;
    bool expired = false;
  };
  struct Erased {
    PoolVector<TxnId> txns;
  };

  struct StatusSubscriber {
    NodeId node;
    Requester requester;
  };
  struct LeaderVolatileState {
    HybridTime decision_time = 0;  // The time of a decision that is not applied yet.
    bool is_proposed = false;
    PoolVector<StatusSubscriber> subscribers;
    PoolVector<TabletId> unapplied_tablets;
  };
  struct TransactionState {
    Record record;
    LeaderVolatileState leader_state;
  };

  void restore(const raft::Snapshot& snapshot) override;
  void apply_entry(const raft::Entry& entry) override;
  void flush() override;
  void on_leader_ready() override;
  void on_leadership_lost() override;
  void on_tick() override;

  uint64_t compute_state_digest() const;
  TransactionState* find(const TxnId& txn);
  TransactionState* find_undecided(const TxnId& txn);
  void send_status(const TxnId& txn, const StatusSubscriber& subscriber);
  void reapply_if_old(TransactionState& committed, TabletId holder);
  void subscribe(const TxnId& txn, TransactionState& transaction, const StatusSubscriber& subscriber);
  void propose_commit(Committed committed);
  void propose_abort(const TxnId& txn, bool expired);
  void erase_records(const PoolVector<TxnId>& txns);
  void apply_pending(const Pending& pending, HybridTime time);
  void apply_decision_entry(const TxnId& txn, Record decided, const char* description);
  void send_applies(const TxnId& txn, TransactionState& transaction);
  void erase_finished();
  void act_on_detection(const WaitGraph::DeadlockDetectionResult& next);

  PoolMap<TxnId, TransactionState> transactions_;
  PoolMap<TxnId, TransactionState>::value_type* newest_ = nullptr;  // The last one added, or null.
  WriteRetryTable retries_;
  raft::Index applied_index_ = 0;
  raft::Index saved_index_ = 0;

  WaitGraph wait_graph_;
  PoolVector<TxnId> erasable_txns_;
  PoolVector<Committed> slow_commits_;
  Timer slow_commit_timer_;
};

}  // namespace faultline::store::status_tablet
