// Every group's part in a commit. The coordinator logs one record, and each other participant two.

#include <faultline/models/transactions/spanner/protocol.hpp>
#include <faultline/models/transactions/spanner/tablet.hpp>

namespace faultline::store::spanner {

Group::Group(const ProtocolContext& context, raft::Group& group)
    : BufferedTablet(context, group), commit_wait_timer_(node_, [this] { end_commit_waits(); }) {}

void Group::handle(Commit&& request) {
  retry_until_done(std::move(request), [this](const Commit& commit) { return try_commit(commit); });
}

bool Group::try_commit(const Commit& request) {
  const TxnId& txn = request.txn;
  const bool is_coordinator = id() == txn.record_tablet;
  if (const auto outcome = find_visible_outcome(txn)) return respond(request, {Status::decided, *outcome});
  if (locks_.find(txn) != nullptr) return !is_coordinator && respond(request, {Status::ok});
  if (pending_locks_.find(txn) != nullptr) return false;

  // Read locks are lost when the transaction is wounded, when they expire, and when the leader changes.
  const LockEntry* reader = granted_locks_.find(txn);
  if (request.grant_time != 0 && (reader == nullptr || reader->min_commit_time != request.grant_time) &&
      !node_.bug("lost-read-locks-go-unnoticed")) {
    node_.sometimes(true, "a transaction has lost its read locks");
    request_abort(txn);
    return false;
  }
  LockEntry* own = try_lock(txn, request.writes);
  if (own == nullptr || (is_coordinator && !has_all_votes(request))) return false;
  if (is_coordinator) {
    node_.point("anchor-before-decision");
    node_.schedule_point("coordinator-before-decision");
    server_.host.advance_clock(TrueTime(server_).latest);
  }
  pending_locks_.push_back(*own);
  granted_locks_.remove(txn);
  group_.propose(Record{txn, pending_locks_.back().locks, request.participants});
  return false;
}

void Group::execute(const raft::Entry& entry) {
  if (const auto* record = entry.as<Record>()) {
    pending_locks_.remove(record->txn);
    if (find_outcome(record->txn)) return;
    add_locks({record->txn, record->locks, entry.time, entry.time, record->participants});
    if (id() == record->txn.record_tablet)
      record_outcome(record->txn, entry.time);
    else if (replica().is_leader())
      send_vote(locks_.back());
  }
  end_commit_waits();
}

void Group::send_vote(const LockEntry& prepared) {
  router_.send(prepared.txn.record_tablet, Prepared{{}, prepared.txn, id(), prepared.min_commit_time});
}

// For a participant this is also the reply to its vote.
void Group::handle(Resolve&& request) {
  const TabletId coordinator = request.txn.record_tablet;
  if (id() != coordinator) router_.on_reply({coordinator, request.route.origin, request.route.sender_time});
  BufferedTablet::handle(std::move(request));
}

void Group::on_tick() {
  BufferedTablet::on_tick();
  end_commit_waits();
  abort_requests_.clear();
  if (!can_serve()) return;
  const HybridTime now = server_.host.now();
  std::erase_if(granted_locks_, [&](const LockEntry& holder) {
    return holder.lock_time + to_hybrid_time(options_.transaction_timeout) < now;
  });
  for (const LockEntry& holder : locks_)
    if (id() != holder.txn.record_tablet && holder.lock_time + to_hybrid_time(options_.tick) < now) send_vote(holder);
  abort_expired();
}

void Group::on_leadership_lost() {
  BufferedTablet::on_leadership_lost();
  granted_locks_.clear();
  votes_.clear();
}

namespace {

class Manager final : public BufferedManager {
 public:
  explicit Manager(const ProtocolContext& context) : BufferedManager(context) {
    server.serve<Group, SnapshotRead, LockedRead, Unlock, Commit, Prepared, Resolve>();
  }

  std::unique_ptr<Tablet> make_tablet(raft::Group& group, master::TabletKind /*kind*/) override {
    return std::make_unique<Group>(*this, group);
  }
  std::unique_ptr<ProtocolTransaction> begin(Isolation /*isolation*/, const TransactionOptions& settings) override {
    return begin_transaction(*this, settings);
  }
};

}  // namespace

const Protocol protocol{.name = "spanner", .make_manager = make_manager<Manager>};

}  // namespace faultline::store::spanner
