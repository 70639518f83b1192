#pragma once

#include <faultline/models/storage/evaluation.hpp>
#include <faultline/models/transactions/protocol.hpp>
#include <faultline/models/transactions/status_tablet/messages.hpp>
#include <faultline/models/transactions/tablet_display.hpp>

namespace faultline::store::status_tablet {

// A replica of a row tablet. The leader executes statements. Every replica applies the log and removes the intents of
// aborted transactions.
class RowTablet final : public ProtocolTablet {
 public:
  using ProtocolTablet::ProtocolTablet;

  void handle(Read&& read) { enqueue_statement({read.route.origin, read.call_id}, std::move(read.statement)); }
  void handle(Write&& write) { enqueue_statement({write.route.origin, write.call_id}, std::move(write.statement)); }
  void handle(const Apply& apply);
  void handle(const Cleanup& cleanup);
  void on_status(const Status& status);
  // Correct only on a replica that can serve, since any other may not have applied the intents yet.
  bool acknowledge_if_absent(const Apply& apply);

  std::optional<Row> read_at(const Key& key, HybridTime time) override;

  std::vector<const Locks*> get_locks() const override;
  bool has_split() const override { return data_ && data_->has_split(); }
  bool is_idle() const override { return data_->intents().empty(); }
  const VersionedRows* rows() const override { return &data_->rows(); }

 private:
  struct Caller {
    bool operator==(const Caller&) const = default;
    NodeId node;
    uint64_t call_id = 0;
  };
  // A queued statement. The gateway resends it in each tick, so it needs no timer of its own.
  struct PendingStatement {
    Caller caller;
    Statement statement;
    uint64_t sequence_number = 0;
    Duration last_receive_time{};
    Duration latched_since = forever;
    bool was_resent = false;
    bool waits_for_locks = false;  // It is retried only when all its blockers have ended, or when it is resent.
    PoolVector<TxnId> blockers;
    HybridTime blocked_since = 0;
  };
  // An entry that this leader has proposed and not applied. A write holds latches on its keys until then.
  struct PendingEntry {
    raft::EntryRef entry;
    Caller caller;
    StatementResult result;
  };

  // row_tablet.cpp
  void restore(const raft::Snapshot& snapshot) override;
  void apply_entry(const raft::Entry& entry) override;
  void flush() override;
  void on_leader_ready() override { show(); }
  void on_leadership_lost() override;
  void on_progress() override;
  void on_tick() override;
  bool has_background_work() const override {
    return !is_idle() || !queue_.empty() || data_->files().rows.is_inherited;
  }
  void resolve(const ResolveIntents& resolved);
  [[gnu::noinline]] void complete_pending_entry(const raft::Entry& entry, Duration write_duration);
  void save_if_flushed() {
    if (data_->consume_flush_flag()) save_files();
  }
  void save_files();
  void poll_transaction_statuses();
  bool remove_if_aborted(const LockHolder& holder);

  // row_statements.cpp. The `try_` methods return true if the statement is complete, and false if it must wait.
  void enqueue_statement(Caller caller, Statement&& statement);
  void retry_queued_statements() {
    if (!queue_.empty()) execute_queued_statements();
    show();
  }
  void execute_queued_statements();
  bool try_execute(PendingStatement& pending);
  bool try_read(PendingStatement& pending);
  bool try_lock_and_execute(PendingStatement& pending);
  bool try_write_backdated(const PendingStatement& pending, Locks required);
  bool must_wait_for_latch(PendingStatement& pending, const Locks& required);
  bool resolve_conflicts(PendingStatement& pending, const Blockers& holders);
  Blockers update_blockers(PendingStatement& pending, const Blockers& holders);
  void request_status(const LockHolder& holder);
  bool complete_statement(const PendingStatement& pending, StatementResult&& result);
  void reply_after_work(Caller caller, StatementResult&& result, Duration write_duration = 0ns);

  // row_splits.cpp
  void fill_report(master::TabletReport& report) override;
  void propose_split(const master::Order& order) override;
  [[gnu::cold]] void apply_split(const Split& split);
  void bootstrap_children();
  const RowTablet* find_local_parent() const;
  void record_load(const Statement& statement);

  // row_display.cpp
  void show() {
    if (node_.tracing()) show_locks();
  }
  void show_range();
  [[gnu::cold]] void show_locks();

  std::optional<TabletData> data_;
  LogPosition applied_;
  PoolVector<PendingStatement> queue_;
  PoolVector<PendingEntry> in_flight_;

  Duration restore_time_{};
  std::optional<Key> middle_key_;  // Cached until the next flush.
  uint32_t statement_count_ = 0;   // Since the last report.
  Duration last_report_time_{};
  PoolVector<Key> recent_keys_;
  TabletDisplay display_{node_, id()};
};

}  // namespace faultline::store::status_tablet
