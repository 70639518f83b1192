#include <faultline/models/transactions/buffered/tablet.hpp>

namespace faultline::store::buffered {

BufferedTablet::BufferedTablet(const ProtocolContext& context, raft::Group& group)
    : ProtocolTablet(context, group), retry_timer_(node_, [this] { retry_parked(); }) {}

void BufferedTablet::restore(const raft::Snapshot& snapshot) {
  const auto* initial_files = std::any_cast<TabletFiles>(&snapshot.image);
  Image image = initial_files != nullptr ? Image{initial_files->rows} : snapshot.state<Image>();
  rows_ = VersionedRows(std::move(image.rows));
  locks_ = std::move(image.locks);
  outcomes_ = std::move(image.outcomes);
  applied_index_ = saved_index_ = snapshot.last.index;
  server_.observer.on_state_restored(id(), applied_index_, digest_of(outcomes_));
  if (node_.tracing()) display_.show_range(rows_.flushed().range);
}

void BufferedTablet::flush() {
  rows_.flush(0);
  server_.observer.on_snapshot_created(id(), applied_index_, digest_of(outcomes_));
  group_.save(saved_index_ = applied_index_, Image{rows_.flushed(), locks_, outcomes_}, rows_.get_flushed_bytes());
}

std::vector<const Locks*> BufferedTablet::get_locks() const {
  std::vector<const Locks*> locks;
  for (const LockEntry& holder : locks_) locks.push_back(&holder.locks);
  return locks;
}

void BufferedTablet::apply_entry(const raft::Entry& entry) {
  applied_index_ = entry.index;
  if (const auto* request = entry.as<Resolve>())
    apply_resolve(*request);
  else
    execute(entry);
  // An image copies all outcomes, so the flush interval grows with their count.
  if (applied_index_ - saved_index_ >= std::max<size_t>(options_.storage.flush_interval_entries, outcomes_.size() / 16))
    flush();
  wake_parked();
}

void BufferedTablet::handle(Resolve&& request) {
  if (const auto outcome = find_outcome(request.txn)) return send_outcome(request, *outcome);
  node_.point("before-resolve");
  group_.propose(std::move(request));
}

void BufferedTablet::apply_resolve(const Resolve& request) {
  const TxnId& txn = request.txn;
  if (const auto outcome = find_outcome(txn)) return send_outcome(request, *outcome);
  const HybridTime outcome = id() == txn.record_tablet && locks_.find(txn) == nullptr ? aborted : request.outcome;
  record_outcome(txn, outcome);
  release_locks(txn, outcome);
  send_outcome(request, outcome);
}

void BufferedTablet::send_outcome(const Resolve& request, HybridTime outcome) {
  if (!replica().is_leader()) return;
  respond(request, {Status::decided, outcome});
  for (const TabletId other : request.other_tablets)
    if (other != id()) router_.send(other, Resolve{.txn = request.txn, .outcome = outcome});
}

void BufferedTablet::add_locks(LockEntry holder) {
  observer_.on_intents_written(holder.txn, id());
  locks_.push_back(std::move(holder));
  show_locks();
  if (replica().is_leader()) node_.point("locks-replicated");
}

void BufferedTablet::record_outcome(const TxnId& txn, HybridTime outcome) {
  if (node_.bug("abort-marker-collapsed") && outcome == aborted)
    std::erase_if(outcomes_, [](const OutcomeRecord& earlier) { return earlier.outcome == aborted; });
  outcomes_.insert(std::ranges::lower_bound(outcomes_, txn, {}, &OutcomeRecord::txn), {txn, outcome});
  if (id() == txn.record_tablet) {
    observer_.on_decided(txn, outcome);
    if (replica().is_leader()) node_.note("txn={} is {}", txn.number, outcome == aborted ? "aborted" : "committed");
    if (replica().is_leader()) node_.point("anchor-after-decision");
    if (replica().is_leader() && outcome != aborted) node_.schedule_point("coordinator-after-decision");
  }
  on_outcome(txn, outcome);
}

void BufferedTablet::release_locks(const TxnId& txn, HybridTime outcome) {
  const LockEntry* holder = locks_.find(txn);
  if (holder == nullptr) return;
  for (const Intent& intent : holder->locks.rows)
    if (intent.is_write && outcome != aborted) rows_.insert({.key = intent.key, .time = outcome, .row = intent.row});
  observer_.on_intents_resolved(txn, id(), outcome);
  locks_.remove(txn);
  show_locks();
}

std::optional<HybridTime> BufferedTablet::find_outcome(const TxnId& txn) const {
  const auto found = std::ranges::lower_bound(outcomes_, txn, {}, &OutcomeRecord::txn);
  return found != outcomes_.end() && found->txn == txn ? std::optional(found->outcome) : std::nullopt;
}

template <class Visit>
void BufferedTablet::for_each_key(const Locks& spans, const ReadWindow& window, Visit visit) const {
  const auto visit_key = [&](const Key& key) {
    const VisibleVersion version = rows_.read(key, window);
    visit(key, version);
    return version.found != nullptr && !version.found->empty();
  };
  for (const Intent& row : spans.rows) visit_key(row.key);
  for (const RangeLock& span : spans.ranges) {
    size_t row_count = 0;
    for (Key key = rows_.find_key_at_or_after(span.range.start); key < span.range.end && row_count < span.max_row_count;
         key = rows_.find_key_after(key))
      row_count += visit_key(key) ? 1 : 0;
  }
}

Response BufferedTablet::read_rows(const Locks& spans, const ReadWindow& window) const {
  server_.observer.on_request_served(id(), replica().term());
  Response response{Status::ok};
  for_each_key(spans, window, [&](const Key& key, const VisibleVersion& version) {
    response.time = std::max(response.time, version.uncertain_time);
    if (Row row = version.row(); !row.empty()) response.rows.push_back({key, std::move(row)});
  });
  if (response.time != 0) return {Status::uncertain, response.time};
  return response;
}

HybridTime BufferedTablet::get_last_change_time(const Locks& spans, HybridTime time) const {
  HybridTime last = 0;
  for_each_key(spans, {time},
               [&](const Key& /*key*/, const VisibleVersion& version) { last = std::max(last, version.time); });
  return last;
}

void BufferedTablet::park(ParkedRequest parked) {
  const auto duplicate = std::ranges::find(parked_, parked.caller, &ParkedRequest::caller);
  if (duplicate != parked_.end())
    duplicate->receive_time = parked.receive_time;
  else
    parked_.push_back(std::move(parked));
}

// Uses a timer, so that an attempt may itself call this function.
void BufferedTablet::wake_parked() {
  if (!parked_.empty() && !retry_timer_.running()) retry_timer_.start(0ns);
}

void BufferedTablet::retry_parked() {
  for (size_t index = 0; index < parked_.size() && can_serve();)
    if (parked_[index].attempt())
      parked_.erase(parked_.begin() + static_cast<ptrdiff_t>(index));
    else
      ++index;
}

void BufferedTablet::on_tick() {
  std::erase_if(parked_,
                [this](const ParkedRequest& parked) { return parked.receive_time + 3 * options_.tick < node_.now(); });
  wake_parked();
}

void BufferedTablet::on_leadership_lost() {
  parked_.clear();
  pending_locks_.clear();
  show_locks();
}

void BufferedTablet::show_locks() {
  if (!node_.tracing()) return;
  TabletDisplay::States states;
  if (replica().is_leader())
    for (const LockEntry& holder : locks_) states.insert(display_.describe_holder(holder.txn, holder.locks));
  display_.show(std::move(states));
}

}  // namespace faultline::store::buffered
