#include <faultline/models/transactions/status_tablet/manager.hpp>
#include <faultline/models/transactions/status_tablet/protocol.hpp>
#include <faultline/models/transactions/status_tablet/row_tablet.hpp>
#include <faultline/models/transactions/status_tablet/status_tablet.hpp>

namespace faultline::store::status_tablet {

const Protocol protocol{.name = "status-tablet",
                        .make_manager = make_manager<Manager>,
                        .uses_status_tablets = true,
                        .supports_splits = true,
                        .has_direct_writes = true,
                        .transaction_timeout = 15s};

Manager::Manager(const ProtocolContext& context)
    : TransactionManager(context), round_robin_index_(server.node.id().index) {
  server.serve<RowTablet, Read, Write, Cleanup>();
  server.serve<StatusTablet, Begin, Heartbeat, Commit, Abort, AskStatus, ReportWaits, PassProbe>();
  server.node.serve([this](Apply&& apply, NodeId sender) {
    auto* stale =
        server.node.bug("apply-acked-by-stale-leaseholder") ? server.find<RowTablet>(apply.route.tablet) : nullptr;
    if (stale != nullptr && stale->acknowledge_if_absent(apply)) return;
    if (Tablet* tablet = server.accept(apply, sender)) static_cast<RowTablet*>(tablet)->handle(apply);
  });

  server.rpc.serve_replies<Answer>([this](Answer& answer) {
    for (GatewayTransaction& transaction : transactions_)
      if (transaction.try_accept(answer)) return;
  });
  server.rpc.serve_replies<Status>([this](const Status& status) {
    if (status.requester.is_gateway()) {
      for (GatewayTransaction& transaction : transactions_)
        if (transaction.try_accept(status)) return;
    } else if (auto* tablet = server.find<RowTablet>(status.requester.tablet)) {
      tablet->on_status(status);
    }
  });
  server.rpc.serve_replies<Applied>([this](const Applied& applied) {
    if (auto* tablet = server.find<StatusTablet>(applied.txn.record_tablet)) tablet->on_applied(applied);
  });
}

std::unique_ptr<Tablet> Manager::make_tablet(raft::Group& group, master::TabletKind kind) {
  if (kind != master::TabletKind::system) return std::make_unique<RowTablet>(*this, group);
  local_status_tablets_.insert(group.id());
  return std::make_unique<StatusTablet>(*this, group);
}

std::unique_ptr<ProtocolTransaction> Manager::begin(Isolation isolation, const TransactionOptions& settings) {
  auto transaction = std::make_unique<GatewayTransaction>(*this, isolation, settings);
  transactions_.push_back(*transaction);
  return transaction;
}

void Manager::on_tick() {
  for (GatewayTransaction& transaction : transactions_) transaction.send_heartbeat();
}

TabletId Manager::pick_status_tablet() {
  for (const TabletId id : local_status_tablets_)
    if (const Tablet* tablet = server.find(id); tablet != nullptr && tablet->can_serve()) return id;
  const std::vector<TabletId>& tablets = server.router.map().get_system_tablets();
  return tablets[round_robin_index_++ % tablets.size()];
}

RequestId Manager::make_request_id() {
  const HybridTime now = server.host.now();
  RequestId request{get_gateway_id(), now, now};
  for (const GatewayTransaction& transaction : transactions_)
    request.min_running = std::min(request.min_running, transaction.get_running_request());
  return request;
}

}  // namespace faultline::store::status_tablet
