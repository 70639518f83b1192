#pragma once

#include <faultline/models/transactions/protocol.hpp>
#include <faultline/models/transactions/status_tablet/messages.hpp>

namespace faultline::store::status_tablet {

// Splits one statement at a time into a request for each tablet, and merges the replies. It never blocks.
class Batcher {
 public:
  // `stats` may be null.
  Batcher(const ProtocolContext& context, RequestStats* stats)
      : context_(context), server_(context.server), stats_(stats) {}

  // Prepares the requests without sending them. A scan reads its tablets in parallel, or in turn if it has a limit.
  void start(const Statement& statement, size_t max_row_count);
  // Sends the unanswered requests, rerouting those of a split tablet to its children.
  void send();
  // Returns false if `answer` is not for the current statement.
  bool try_accept(Answer& answer);
  bool is_finished() const { return batches_.empty(); }
  bool may_wait_for(TabletId tablet) const {
    return !is_finished() && std::ranges::binary_search(participants_, tablet, {}, &Participant::tablet);
  }
  // Returns the first error, else the latest read restart, else all rows in key order. Later replies are ignored.
  StatementResult finish();

  // The tablets on which any statement so far may have taken locks.
  PoolVector<TabletId> get_locked_tablets() const;
  void reset_local_limits();

 private:
  struct Participant {
    TabletId tablet = 0;
    HybridTime local_limit = 0;
    bool may_hold_locks = false;
  };
  struct Batch {
    TabletId tablet = 0;
    RowOperations operations;
    KeyRange range;
  };
  using Batches = PoolMap<uint64_t, Batch>;  // By call id.

  Batches::iterator add_batch(Batch&& batch);
  void group_by_tablet(const RowOperations& operations);
  Batches::iterator add_scan(const KeyRange& range);
  Batches::iterator add_next_scan();
  void set_unscanned_range(KeyRange range);
  void reroute(const Batch& batch);
  void send_batch(Batches::const_iterator call);
  Participant& get_participant(TabletId tablet);

  const ProtocolContext& context_;
  Server& server_;
  RequestStats* stats_;
  Statement prototype_;  // The statement without its operations and range.
  size_t max_row_count_ = 0;
  Batches batches_;
  KeyRange unscanned_range_;
  StatementResult result_;
  PoolVector<Participant> participants_;  // Sorted by tablet.
};

}  // namespace faultline::store::status_tablet
