#include <faultline/models/transactions/buffered/tablet.hpp>
#include <faultline/models/transactions/cockroach/messages.hpp>
#include <faultline/models/transactions/cockroach/protocol.hpp>
#include <faultline/models/transactions/cockroach/timestamp_cache.hpp>

namespace faultline::store::cockroach {
namespace {

// A log entry. On the record tablet it is also the staging record, whose time is `write.time`.
struct WriteIntents {
  Write write;
  HybridTime pushed_time = 0;
};

class Range final : public BufferedTablet {
 public:
  using BufferedTablet::BufferedTablet;

  void handle(Resolve&& request) { BufferedTablet::handle(std::move(request)); }
  template <class Request>
  void handle(Request request) {
    retry_until_done(std::move(request), [this](const Request& parked) { return try_execute(parked); });
  }

 private:
  // A new leader knows only that its predecessor's reads were within that leader's lease.
  void on_leader_ready() override {
    BufferedTablet::on_leader_ready();
    if (!node_.bug("new-leader-forgets-reads")) timestamp_cache_.raise_low_water_mark(server_.host.now());
  }

  bool can_read(const TxnId& txn, const Locks& spans, HybridTime time) const {
    return time <= replica().hybrid_lease() && pending_locks_.find_blocker(txn, spans) == nullptr;
  }

  bool try_execute(const Read& read) {
    const ReadWindow& window = read.window;
    if (!can_read(read.txn, read.spans, window.read_time)) return false;
    if (const LockEntry* blocker =
            locks_.find_blocker(read.txn, read.spans, std::max(window.read_time, window.global_limit)))
      return respond(read, make_locked_response(*blocker));
    timestamp_cache_.add(read.spans, window.read_time, read.txn);
    return respond(read, read_rows(read.spans, window));
  }

  bool try_execute(const Refresh& refresh) {
    if (!can_read(refresh.txn, refresh.spans, refresh.new_time)) return false;
    if (locks_.find_blocker(refresh.txn, refresh.spans, refresh.new_time) != nullptr ||
        get_last_change_time(refresh.spans, refresh.new_time) > refresh.old_time)
      return respond(refresh, {Status::conflict});
    if (!node_.bug("refresh-is-not-remembered")) timestamp_cache_.add(refresh.spans, refresh.new_time, refresh.txn);
    return respond(refresh, {Status::ok});
  }

  bool try_execute(const Write& write) {
    if (const auto outcome = find_outcome(write.txn)) return respond(write, {Status::decided, *outcome});
    if (const LockEntry* own = locks_.find(write.txn)) return respond(write, {Status::ok, own->min_commit_time});
    if (pending_locks_.find_blocker({}, write.writes) != nullptr) return false;
    if (const LockEntry* blocker = locks_.find_blocker(write.txn, write.writes))
      return respond(write, make_locked_response(*blocker));
    if (id() == write.txn.record_tablet) node_.schedule_point("coordinator-before-decision");
    const HybridTime time = std::max({write.time, timestamp_cache_.get_min_write_time(write.writes, write.txn),
                                      get_last_change_time(write.writes) + 1});
    server_.host.advance_clock(time);
    pending_locks_.push_back({write.txn, write.writes});
    group_.propose(WriteIntents{write, time});
    return true;
  }

  void execute(const raft::Entry& entry) override {
    const auto* intents = entry.as<WriteIntents>();
    if (intents == nullptr) return;
    const Write& write = intents->write;
    pending_locks_.remove(write.txn);
    const auto outcome = find_outcome(write.txn);
    if (!outcome)
      add_locks({write.txn, write.writes, intents->pushed_time, entry.time, write.participants, write.time});
    respond(write, outcome ? Response{Status::decided, *outcome} : Response{Status::ok, intents->pushed_time});
  }

  // Without a record the transaction cannot have committed, and the abort prevents the record from being written.
  bool try_execute(const Push& push) {
    if (const auto outcome = find_outcome(push.txn)) return respond(push, {Status::decided, *outcome});
    const bool has_expired = push.lock_time + to_hybrid_time(options_.transaction_timeout) < server_.host.now();
    const bool pusher_wins = push.pusher && push.pusher < push.txn;
    if (pending_locks_.find(push.txn) != nullptr || !(has_expired || pusher_wins)) return false;
    const LockEntry* record = locks_.find(push.txn);
    if (record == nullptr) node_.sometimes(true, "a push aborts a transaction that has no record");
    if (record != nullptr && !node_.bug("staging-taken-for-pending"))
      return respond(push, {.status = Status::staging, .time = record->staging_time, .tablets = record->participants});
    handle(Resolve{push.route, push.call_id, push.txn, aborted});
    return true;
  }

  bool try_execute(const QueryIntents& query) {
    if (const auto outcome = find_outcome(query.txn)) return respond(query, {Status::decided, *outcome});
    if (query.time > replica().hybrid_lease() || pending_locks_.find(query.txn) != nullptr) return false;
    const LockEntry* holder = locks_.find(query.txn);
    if (holder != nullptr && holder->min_commit_time <= query.time) return respond(query, {Status::ok});
    if (!node_.bug("recovery-does-not-prevent")) timestamp_cache_.raise_low_water_mark(query.time);
    return respond(query, {Status::conflict});
  }

  TimestampCache timestamp_cache_;
};

class Manager final : public BufferedManager {
 public:
  explicit Manager(const ProtocolContext& context) : BufferedManager(context) {
    server.serve<Range, Read, Refresh, Write, Push, QueryIntents, Resolve>();
    sweep_expired_locks([this](TabletId tablet, const Response& intent) { push_transaction(*this, tablet, intent); });
  }

  std::unique_ptr<Tablet> make_tablet(raft::Group& group, master::TabletKind /*kind*/) override {
    return std::make_unique<Range>(*this, group);
  }
  std::unique_ptr<ProtocolTransaction> begin(Isolation /*isolation*/, const TransactionOptions& settings) override {
    return begin_transaction(*this, settings);
  }
};

}  // namespace

const Protocol protocol{.name = "cockroach", .make_manager = make_manager<Manager>};

}  // namespace faultline::store::cockroach
