#include <faultline/models/transactions/buffered/tablet.hpp>
#include <faultline/models/transactions/percolator/messages.hpp>
#include <faultline/models/transactions/percolator/protocol.hpp>

namespace faultline::store::percolator {
namespace {

constexpr Duration lock_ttl = 3s;

class Region final : public BufferedTablet {
 public:
  using BufferedTablet::BufferedTablet;

  // A lock with a later start time cannot commit below this read. Nor can a prewrite that is not yet applied, since
  // its commit time is requested afterwards.
  void handle(const Get& get) {
    const LockEntry* blocker = locks_.find_blocker(get.txn, get.spans, get.txn.start_time);
    if (node_.bug("reader-ignores-locks")) blocker = nullptr;
    respond(get, blocker != nullptr ? make_locked_response(*blocker) : read_rows(get.spans, {get.txn.start_time}));
  }

  void handle(Prewrite&& prewrite) {
    if (auto response = check_prewrite(prewrite))
      respond(prewrite, std::move(*response));
    else
      group_.propose(std::move(prewrite));
  }

  void handle(Resolve&& request) {
    if (id() == request.txn.record_tablet && request.outcome != aborted && !find_outcome(request.txn))
      node_.schedule_point("coordinator-before-decision");
    BufferedTablet::handle(std::move(request));
  }

  // The primary lock may be missing because its prewrite is delayed. The abort record then rejects that prewrite.
  void handle(const CheckStatus& check) {
    if (!find_outcome(check.txn)) {
      if (server_.host.now() < check.lock_time + to_hybrid_time(lock_ttl))
        return void(respond(check, {Status::pending}));
      if (locks_.find(check.txn) != nullptr) node_.sometimes(true, "an expired primary lock is rolled back");
      if (locks_.find(check.txn) == nullptr) node_.sometimes(true, "a primary lock is barred before it arrives");
    }
    handle(Resolve{check.route, check.call_id, check.txn, aborted});
  }

 private:
  void execute(const raft::Entry& entry) override {
    const auto* prewrite = entry.as<Prewrite>();
    if (prewrite == nullptr) return;
    auto response = check_prewrite(*prewrite);
    if (!response) add_locks({prewrite->txn, prewrite->writes, prewrite->txn.start_time, entry.time});
    respond(*prewrite, response ? std::move(*response) : Response{Status::ok});
  }

  // Returns the response to `prewrite`, or nothing if it may take its locks.
  std::optional<Response> check_prewrite(const Prewrite& prewrite) {
    if (const auto outcome = find_outcome(prewrite.txn)) return Response{Status::decided, *outcome};
    if (locks_.find(prewrite.txn) != nullptr) return Response{Status::ok};
    if (get_last_change_time(prewrite.writes) > prewrite.txn.start_time && !node_.bug("prewrite-misses-newer-version"))
      return Response{Status::conflict};
    if (const LockEntry* blocker = locks_.find_blocker(prewrite.txn, prewrite.writes))
      return make_locked_response(*blocker);
    return std::nullopt;
  }
};

class Manager final : public BufferedManager {
 public:
  explicit Manager(const ProtocolContext& context) : BufferedManager(context) {
    server.serve<Region, Get, Prewrite, CheckStatus, Resolve>();
    // Timestamps stay within the leader's lease, and the next leader starts above that, so they are monotonic.
    server.node.serve([this](GetTimestamp&& request, NodeId sender) {
      const Tablet* oracle = server.accept(request, sender);
      if (oracle == nullptr) return;
      if (const HybridTime time = server.host.now(); time <= oracle->replica().hybrid_lease())
        server.router.reply(request.route.origin, oracle->id(),
                            Response{.status = Status::ok, .time = time, .call_id = request.call_id});
    });
    sweep_expired_locks([this](TabletId tablet, const Response& lock) { resolve_lock(*this, tablet, lock); });
  }

  std::unique_ptr<Tablet> make_tablet(raft::Group& group, master::TabletKind /*kind*/) override {
    return std::make_unique<Region>(*this, group);
  }
  std::unique_ptr<ProtocolTransaction> begin(Isolation /*isolation*/, const TransactionOptions& settings) override {
    return begin_transaction(*this, settings);
  }
};

}  // namespace

const Protocol protocol{
    .name = "percolator", .make_manager = make_manager<Manager>, .max_isolation = Isolation::snapshot};

}  // namespace faultline::store::percolator
