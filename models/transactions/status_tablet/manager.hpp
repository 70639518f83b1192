#pragma once

#include <boost/container/flat_set.hpp>

#include <faultline/models/transactions/status_tablet/transaction.hpp>

namespace faultline::store::status_tablet {

// Dispatches the protocol's messages on one node, and sends the heartbeats of its open transactions.
class Manager final : public TransactionManager {
 public:
  explicit Manager(const ProtocolContext& context);

  std::unique_ptr<Tablet> make_tablet(raft::Group& group, master::TabletKind kind) override;
  std::unique_ptr<ProtocolTransaction> begin(Isolation isolation, const TransactionOptions& settings) override;
  void on_tick() override;

  // Prefers a status tablet that this node leads, which saves each transaction two round trips.
  TabletId pick_status_tablet();
  RequestId make_request_id();

 private:
  IntrusiveList<GatewayTransaction> transactions_;
  boost::container::flat_set<TabletId> local_status_tablets_;  // Including those whose replica has been removed.
  size_t round_robin_index_;
};

}  // namespace faultline::store::status_tablet
