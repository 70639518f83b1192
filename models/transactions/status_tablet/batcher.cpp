#include <faultline/models/transactions/status_tablet/batcher.hpp>

namespace faultline::store::status_tablet {

void Batcher::start(const Statement& statement, size_t max_row_count) {
  prototype_ = {statement.request,   statement.txn,  statement.priority,
                statement.isolation, statement.lock, statement.window};
  prototype_.pushdown = statement.pushdown;
  prototype_.backdated_time = statement.backdated_time;
  max_row_count_ = max_row_count;
  result_ = {};
  group_by_tablet(statement.operations);
  set_unscanned_range(max_row_count > 0 ? statement.range : KeyRange());
  while (!unscanned_range_.empty() && (batches_.empty() || max_row_count == SIZE_MAX)) add_next_scan();
}

Batcher::Batches::iterator Batcher::add_batch(Batch&& batch) {
  return batches_.emplace_hint(batches_.end(), server_.next_sequence_number(), std::move(batch));
}

void Batcher::group_by_tablet(const RowOperations& operations) {
  const master::TabletMap& map = server_.router.map();
  for (auto first = operations.begin(); first != operations.end();) {
    const TabletId tablet = map.find_tablet(first->key);
    const auto end = std::ranges::lower_bound(first, operations.end(), map[tablet].range.end, {}, &RowOperation::key);
    add_batch({tablet, {first, end}});
    first = end;
  }
}

// The scan goes to the tablet of its first key, which returns a resume key if it holds only part of `range`.
Batcher::Batches::iterator Batcher::add_scan(const KeyRange& range) {
  return add_batch({server_.router.map().find_tablet(range.start), {}, range});
}

Batcher::Batches::iterator Batcher::add_next_scan() {
  const master::TabletMap& map = server_.router.map();
  const KeyRange range = unscanned_range_.intersect(map[map.find_tablet(unscanned_range_.start)].range);
  set_unscanned_range({range.end, unscanned_range_.end});
  return add_scan(range);
}

void Batcher::set_unscanned_range(KeyRange range) {
  if (prototype_.pushdown && !range.empty()) range.start = prototype_.pushdown->seek(range.start);
  unscanned_range_ = std::move(range);
}

void Batcher::reroute(const Batch& batch) {
  if (batch.operations.empty()) {
    server_.node.sometimes(true, "a scan follows a split");
    add_scan(batch.range);
    return;
  }
  if (batch.operations.front().verb != Verb::read) {
    server_.node.sometimes(true, "a write follows a split");
    if (server_.node.bug("new-request-id-after-split")) prototype_.request.sequence = server_.host.now();
  }
  group_by_tablet(batch.operations);
}

void Batcher::send() {
  for (auto call = batches_.begin(); call != batches_.end();) {
    if (server_.router.map()[call->second.tablet].is_live()) {
      send_batch(call++);
    } else {
      reroute(call->second);  // The new batches sort last, so this loop sends them too.
      call = batches_.erase(call);
    }
  }
}

void Batcher::send_batch(Batches::const_iterator call) {
  const auto& [call_id, batch] = *call;
  Statement statement = prototype_;
  statement.operations = batch.operations;
  statement.range = batch.range;
  if (batch.operations.empty())
    statement.limit =
        static_cast<uint32_t>(std::min<size_t>(context_.options.page_row_count, max_row_count_ - result_.rows.size()));
  Participant& participant = get_participant(batch.tablet);
  statement.window.local_limit = participant.local_limit;
  participant.may_hold_locks |= statement.takes_locks();
  if (stats_ != nullptr) ++stats_->requests[batch.tablet];
  if (!statement.is_write()) {
    server_.node.count("read_requests");
    return server_.router.send(batch.tablet, Read{{}, call_id, std::move(statement)});
  }
  // The tablet may reject an update, and is then no participant.
  if (statement.txn && statement.operations.front().verb != Verb::update)
    context_.observer.on_write_sent(statement.txn, batch.tablet);
  server_.node.count("write_requests");
  server_.router.send(batch.tablet, Write{{}, call_id, std::move(statement)});
}

bool Batcher::try_accept(Answer& answer) {
  using enum StatementStatus;
  const auto call = batches_.find(answer.call_id);
  if (call == batches_.end()) return false;
  StatementResult& result = answer.result;
  if (result.local_limit != 0) get_participant(call->second.tablet).local_limit = result.local_limit;
  if (result.status == waiting) return true;
  if (result.status != ok && result.status != read_restart) {
    result_ = std::move(result);
    batches_.clear();
    return true;
  }
  // Wait for the other tablets' restart times too, or a read of many tablets would restart once for each.
  if (result.status == read_restart || result_.status == read_restart) {
    result_ = {.status = read_restart, .restart_time = std::max(result_.restart_time, result.restart_time)};
    batches_.erase(call);
    return true;
  }
  if (stats_ != nullptr) {
    stats_->rows_scanned += result.scanned_row_count;
    stats_->rows_shipped += std::ssize(result.rows);
  }
  if (result_.rows.empty())
    result_.rows = std::move(result.rows);
  else
    std::ranges::move(result.rows, std::back_inserter(result_.rows));
  const KeyRange remaining{result.resume_key, call->second.range.end};
  batches_.erase(call);
  if (result_.rows.size() >= max_row_count_) return true;
  if (!remaining.start.empty())
    send_batch(add_scan(remaining));
  else if (!unscanned_range_.empty())
    send_batch(add_next_scan());
  return true;
}

StatementResult Batcher::finish() {
  if (!batches_.empty()) result_ = {StatementStatus::timed_out};
  batches_.clear();
  if (!std::ranges::is_sorted(result_.rows, {}, &KeyedRow::key)) std::ranges::sort(result_.rows, {}, &KeyedRow::key);
  return std::move(result_);
}

Batcher::Participant& Batcher::get_participant(TabletId tablet) {
  if (participants_.empty()) participants_.reserve(4);
  if (participants_.empty() || participants_.back().tablet < tablet) return participants_.emplace_back(tablet);
  const auto found = std::ranges::lower_bound(participants_, tablet, {}, &Participant::tablet);
  return found->tablet == tablet ? *found : *participants_.insert(found, {tablet});
}

PoolVector<TabletId> Batcher::get_locked_tablets() const {
  PoolVector<TabletId> tablets;
  tablets.reserve(participants_.size());
  for (const Participant& participant : participants_)
    if (participant.may_hold_locks) tablets.push_back(participant.tablet);
  return tablets;
}

void Batcher::reset_local_limits() {
  for (Participant& participant : participants_) participant.local_limit = 0;
}

}  // namespace faultline::store::status_tablet
