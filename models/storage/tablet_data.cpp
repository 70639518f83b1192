#include <faultline/models/storage/tablet_data.hpp>
#include <faultline/values/digest.hpp>

namespace faultline::store {
namespace {

Shared<TabletFiles::IntentsFile> write_intents_file(const Intents& intents, const WriteRetryTable& retries,
                                                    const KeyRange& range) {
  return new TabletFiles::IntentsFile{{}, intents.get_durable_state(range), retries};
}

}  // namespace

TabletFiles TabletFiles::make_initial(KeyRange range, Versions sorted) {
  TabletFiles files{{std::move(range)}, new IntentsFile()};
  if (!sorted.empty()) files.rows.files.emplace_back(new RowFile(std::move(sorted)));
  return files;
}

TabletData::TabletData(const StorageOptions& options, const PlantedBugs& bugs, TabletFiles files)
    : options_(&options),
      bugs_(&bugs),
      files_(std::move(files)),
      rows_(files_.rows),
      intents_(files_.intents->intents),
      retries_(files_.intents->retries) {}

void TabletData::apply(const WriteRows& write, LogPosition position) {
  if (write.request.sequence != 0) retries_.record_at(write.request, write.status, position.time);
  if (write.status != StatementStatus::ok) return;
  if (write.txn) return intents_.add(write.txn, write.priority, write.locks, position.time);
  // Replaying a flushed write could resurrect a row whose tombstone has since been garbage-collected.
  if (position.index <= files_.rows_index) return;
  const HybridTime time = write.backdated_time != 0 ? write.backdated_time : position.time;
  // Two backdated writes can give a key different rows at one time; the digest breaks the tie on every replica alike.
  for (const Intent& row : write.locks.rows)
    insert({row.key, time, write.backdated_time != 0 ? digest_of(row.row) : 0, time, row.row}, position, false);
}

void TabletData::apply(const ResolveIntents& resolve, LogPosition position) {
  const LockHolder* holder = intents_.find(resolve.txn);
  if (holder == nullptr) return;
  for (const Intent& intent : holder->locks.rows) {
    if (!intent.is_write || resolve.commit_time == 0) continue;
    insert({intent.key, resolve.commit_time, resolve.txn.hash(), intent.write_time, intent.row}, position, true);
  }
  intents_.remove(*holder);
}

// A transaction may be larger than the memtable, so a flush can include only some of its rows.
void TabletData::insert(Version&& version, LogPosition position, bool may_flush) {
  if (may_flush && last_rows_write_ == position.index && rows_.get_memtable_size() >= options_->memtable_version_limit)
    flush_rows(bugs_->is_enabled("intent-removal-durable-before-apply") ? position.index : position.index - 1,
               position.time);
  rows_.insert(std::move(version));
  last_rows_write_ = position.index;
}

bool TabletData::remove_aborted(const LockHolder& holder, HybridTime safe_time) {
  if (holder.cached_status.state != TxnState::aborted || safe_time < holder.cached_status.time) return false;
  intents_.remove(holder);
  return true;
}

void TabletData::flush(LogPosition applied) {
  // Flush the rows first: once the removal of intents is durable, their rows cannot be recovered from them.
  if (files_.rows_index < last_rows_write_) flush_rows(applied.index, applied.time);
  files_.intents = write_intents_file(intents_, retries_, range());
  files_.intents_index = applied.index;
  files_.settled = intents_.get_oldest_write_time(applied.time);
  has_flushed_ = true;
}

[[gnu::noinline]] void TabletData::flush_rows(uint64_t complete_index, HybridTime now) {
  rows_.flush(cutoff(now));
  files_.rows = rows_.flushed();
  files_.rows_index = std::max(files_.rows_index, complete_index);
  has_flushed_ = true;
}

void TabletData::compact(LogPosition applied) {
  flush(applied);
  rows_.compact(cutoff(applied.time));
  files_.rows = rows_.flushed();
}

HybridTime TabletData::cutoff(HybridTime now) const {
  return std::min(files_.settled, now - std::min(now, to_hybrid_time(options_->retention)));
}

void TabletData::mark_split(const Split& split, LogPosition position) {
  flush(position);
  files_.split = split;
  files_.split_time = position.time;
}

TabletFiles TabletData::make_child_files(const KeyRange& range) const {
  return {.rows = {range, files_.rows.files, files_.rows.cutoff, true},
          .intents = write_intents_file(intents_, retries_, range),
          .settled = std::min(files_.settled, files_.split_time)};
}

}  // namespace faultline::store
