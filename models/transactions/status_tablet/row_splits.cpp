// Splitting a tablet, and the statistics from which the master decides to split it.

#include <faultline/models/cluster/split.hpp>
#include <faultline/models/transactions/status_tablet/row_tablet.hpp>

namespace faultline::store::status_tablet {

void RowTablet::record_load(const Statement& statement) {
  constexpr size_t sample_size = 32;
  // Reports may have omitted this tablet for long, which must not lower its rate.
  if (statement_count_++ == 0 && group_.is_quiescent()) last_report_time_ = node_.now();
  if (options_.master.splits.split_load_threshold == 0 || statement.operations.empty()) return;
  if (recent_keys_.size() < sample_size) return recent_keys_.push_back(statement.operations.front().key);
  recent_keys_[statement_count_ % sample_size] = statement.operations.front().key;
}

void RowTablet::fill_report(master::TabletReport& report) {
  report.bytes = data_->rows().get_flushed_bytes();
  report.shares_files = data_->files().rows.is_inherited;
  // The minimum period keeps closely spaced reports from inflating the rate.
  const Duration period = std::max(node_.now() - std::exchange(last_report_time_, node_.now()), 2 * options_.tick);
  report.statements_per_second = static_cast<uint32_t>(std::exchange(statement_count_, 0) * 1s / period);
  if (report.shares_files || has_split()) return;

  if (!middle_key_) middle_key_ = data_->rows().find_middle_key().value_or(Key());
  report.size_split_key = *middle_key_;
  if (recent_keys_.empty()) return;
  // One hot row cannot be split, so there must be load on both sides of the key.
  std::ranges::sort(recent_keys_);
  for (size_t index = recent_keys_.size() / 2; index < recent_keys_.size() && report.load_split_key.empty(); ++index)
    if (const Key boundary = recent_keys_[index].to_split_key(); boundary > recent_keys_.front())
      report.load_split_key = boundary;
  recent_keys_.clear();
}

void RowTablet::propose_split(const master::Order& order) {
  if (data_->files().rows.is_inherited) return;
  // The children inherit no lease, so even reads stop now.
  is_sealed_ = true;
  group_.propose(Split{order.split_key, order.first_child, replica().config()});
  node_.point("split-logged");
}

void RowTablet::apply_split(const Split& split) {
  server_.observer.on_split_applied(id(), split);
  if (!data_->intents().empty()) node_.sometimes(true, "a split comes between intent and apply");
  if (!queue_.empty()) node_.sometimes(true, "a split finds statements waiting");
  data_->mark_split(split, applied_);
  show_range();
  bootstrap_children();
  if (!replica().is_leader()) return;
  server_.reporter.schedule_report(id());
  for (const PendingStatement& pending : std::exchange(queue_, {}))
    reply(pending.caller.node, Refused{{}, RejectionReason::split});
}

const RowTablet* RowTablet::find_local_parent() const {
  for (const Tablet& tablet : server_.tablets()) {
    const auto* parent = tablet.has_split() ? static_cast<const RowTablet*>(&tablet) : nullptr;
    if (parent != nullptr && id() - parent->data_->files().split->first_child < 2) return parent;
  }
  return nullptr;
}

void RowTablet::bootstrap_children() {
  const Split& split = *data_->files().split;
  const KeyRange& range = data_->range();
  for (TabletId child = 0; child < 2; ++child) {
    TabletFiles files =
        data_->make_child_files(child == 0 ? KeyRange{range.start, split.key} : KeyRange{split.key, range.end});
    const uint64_t bytes = VersionedRows(files.rows).get_flushed_bytes();
    const raft::Snapshot snapshot{{}, data_->files().split_time, split.members, bytes, std::move(files)};
    raft::Group* group = bootstrap_split_child(server_.host, split.first_child + child, snapshot);
    if (group == nullptr) continue;
    node_.point("split-applying");
    if (replica().is_leader()) group->campaign();
  }
}

}  // namespace faultline::store::status_tablet
