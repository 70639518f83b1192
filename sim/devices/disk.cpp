// Syncs and crashes of a disk. disk_errors.cpp has its I/O errors, and volume.cpp its directories.

#include <algorithm>

#include <faultline/base/format.hpp>
#include <faultline/devices/machine.hpp>
#include <faultline/devices/volume.hpp>

namespace faultline {

IoStatus StorageObject::sync() {
  const uint64_t write_count = get_write_count();
  if (!disk_.may_act() || !disk_.wait_for_sync(disk_.start_sync())) return IoStatus::dead;
  return finish_sync(write_count, true);
}

IoStatus StorageObject::finish_sync(uint64_t write_count, bool is_blocking) {
  Scheduler& scheduler = disk_.scheduler_;
  if (scheduler.now() < disk_.stalled_until_ && !disk_.wait_for_sync(0ns)) return IoStatus::dead;
  if (disk_.is_failing()) [[unlikely]] {
    const IoStatus status = disk_.choose_sync_status(name_, is_blocking, has_unsynced_writes());
    if (status != IoStatus::ok) {
      discard_writes(write_count);
      return status;
    }
  }
  if (scheduler.tracing()) disk_.record_trace(TraceKind::sync, name_, "");
  make_durable(write_count);
  if (scheduler.observes_steps())
    scheduler.reach_step(ProtocolStep::sync, disk_.owner_, disk_.next_choice_point("synced"));
  return IoStatus::ok;
}

void StorageObject::choose_eviction() {
  static constexpr ChoiceDescriptor evicted{"evicted", ChoiceKind::fault, 0b10};
  Scheduler& scheduler = disk_.scheduler_;
  if (!has_discarded_writes_ ||
      !scheduler.choices.choose_bool(disk_.next_choice_point("page-cache"), evicted, Probability::one_in(3)))
    return;
  scheduler.count_fault("eviction", disk_.owner_, [&] {
    return fmt::format("{} evicts the discarded writes of '{}' from its page cache", disk_.owner_.name, name_.text);
  });
  evict_discarded_writes();
}

Disk::Disk(Machine& machine)
    : scheduler_(machine.scheduler),
      owner_(machine),
      sync_latency_(machine.disk_options.sync, "sync latency"),
      capacity_(machine.disk_options.capacity),
      file_system_(machine.disk_options.file_system),
      has_atomic_sectors_(machine.disk_options.atomic_sectors) {}

Disk::~Disk() = default;

Volume& Disk::get_volume() {
  if (volume_ == nullptr) volume_ = std::make_unique<Volume>(*this, Volume::Medium::disk);
  return *volume_;
}

void Disk::record_trace(TraceKind kind, Label name, std::string text) {
  scheduler_.record({kind, owner_.id, name.text, std::move(text)});
}

Duration Disk::start_sync() {
  const ChoicePoint choice_point = next_choice_point("sync");
  scheduler_.reach_step(ProtocolStep::sync, owner_, choice_point);
  const Duration latency = saturating_multiply(sync_latency_.sample(scheduler_.choices, choice_point),
                                               static_cast<Machine&>(owner_).slowdown);
  const Duration start_time = std::max(scheduler_.now(), stalled_until_);
  // Syncs overlap but finish in order.
  return last_sync_end_ = std::max(saturating_add(start_time, latency), saturating_add(last_sync_end_, 1ns));
}

bool Disk::wait_for_sync(Duration end_time) {
  if (!may_act()) return false;
  // A stall that begins meanwhile delays this sync too.
  while (scheduler_.now() < std::max(end_time, stalled_until_))
    if (!scheduler_.park(std::max(end_time, stalled_until_), "a sync")) return false;
  return true;
}

void Disk::stall_until(Duration time) {
  stalled_until_ = std::max(stalled_until_, time);
  if (is_sync_in_progress()) last_sync_end_ = std::max(last_sync_end_, time);
}

StorageObject* Disk::find_log(std::string_view name) const {
  const auto found = logs_by_name_.find(name);
  return found != logs_by_name_.end() ? found->second : nullptr;
}

bool Disk::has_unsynced_writes() const {
  const auto is_unsynced = [](const StorageObject& object) {
    return object.has_discarded_writes_ || object.has_unsynced_writes();
  };
  return (volume_ != nullptr && volume_->has_unsynced_writes()) ||
         std::ranges::any_of(logs_, [&](const auto& log) { return is_unsynced(*log); });
}

void Disk::drop_caches() {
  if (may_act()) evict_discarded_writes(true);
}

void Disk::evict_discarded_writes(bool is_forced) {
  const auto evict = [is_forced](StorageObject& object) {
    if (object.has_discarded_writes_) is_forced ? object.evict_discarded_writes() : object.choose_eviction();
  };
  for (const auto& log : logs_) evict(*log);
  if (volume_ == nullptr) return;
  for (Inode& file : volume_->get_files()) evict(file);
}

void Disk::exit_after_error() {
  if (!may_act()) return;
  drops_caches_at_exit_ = true;
  static_cast<Machine&>(owner_).exit_process();
}

void Disk::on_crash(CrashMode mode) {
  const bool drops_caches = std::exchange(drops_caches_at_exit_, false);
  if (mode == CrashMode::kill) return evict_discarded_writes(drops_caches);
  if (mode == CrashMode::wipe) return wipe();
  lose_power();
  if (mode == CrashMode::corrupt) corrupt();
}

uint64_t Disk::choose_loss(const ChoicePoint& choice_point, const ChoiceDescriptor& descriptor, uint64_t max_value,
                           uint64_t total_loss_value) {
  return samples_total_loss ? scheduler_.choices.resolve(choice_point, descriptor, max_value, total_loss_value)
                            : scheduler_.choices.choose_uniform(choice_point, descriptor, max_value);
}

void Disk::lose_power() {
  last_sync_end_ = 0ns;
  for (const auto& log : logs_) log->lose_power();
  if (volume_ != nullptr) volume_->lose_power();
}

void Disk::wipe() {
  for (const auto& log : logs_) log->wipe();
  if (volume_ != nullptr) volume_->wipe();
}

void Disk::corrupt() {
  static constexpr ChoiceDescriptor position{"place", ChoiceKind::fault_detail};
  const uint64_t bits = scheduler_.choices.choose_uniform(next_choice_point("corruption"), position, UINT32_MAX);
  std::vector<StorageObject*> candidates;
  candidates.reserve(logs_.size());
  for (const auto& log : logs_) candidates.push_back(log.get());
  if (volume_ != nullptr) candidates.append_range(volume_->list_named_files());
  for (size_t attempt = 0; attempt < candidates.size(); ++attempt)
    if (candidates[(bits + attempt) % candidates.size()]->corrupt(mix64(bits))) return;
}

}  // namespace faultline
