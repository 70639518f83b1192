#include <faultline/base/format.hpp>
#include <faultline/devices/volume.hpp>

namespace faultline {
namespace {

constexpr uint64_t sector_size = 512;

// Failure files store the values of both.
enum WriteOutcome : uint8_t { write_kept, write_lost, write_torn };
enum UnwrittenBytes : uint8_t { unwritten_absent, unwritten_zeros, unwritten_garbage };

}  // namespace

Inode::Write Inode::Write::make(uint64_t offset, std::string_view bytes) {
  if (bytes.size() >= sector_size && is_all_zeros(bytes)) return {.offset = offset, .zero_count = bytes.size()};
  return {offset, std::string(bytes)};
}

Inode::Write Inode::Write::slice(uint64_t start, uint64_t size) const {
  if (zero_count > 0) return {.offset = start, .zero_count = size};
  return {start, bytes.substr(start - offset, size)};
}

void Inode::Write::apply_to(FileContents& contents) const {
  if (is_discarded) return;
  if (is_truncation || contents.get_size() < get_end()) contents.resize(get_end());
  if (zero_count > 0)
    contents.write_zeros(offset, zero_count);
  else
    contents.write(offset, bytes);
}

Inode::Inode(Volume& volume, Label name, const InodeAttributes& initial_attributes, const FileContents& contents)
    : StorageObject(volume.get_disk(), name),
      attributes(initial_attributes),
      volume_(volume),
      cached_contents_(contents),
      durable_contents_(contents) {
  if (attributes.type == InodeType::directory) directory = std::make_unique<Directory>();
}

void Inode::set_name(std::string_view name) {
  if (name != name_.text && volume_.is_on_disk()) name_ = Label::intern(name);
}

IoStatus Inode::begin_read(bool may_evict) {
  // An inode that is in no list has outlived its run, and with it `volume_` and `disk_`.
  if (!IntrusiveListHook<Inode>::is_linked() || !volume_.can_fail()) return IoStatus::ok;
  if (const IoStatus status = disk_.choose_read_status(name_.text); status != IoStatus::ok) return status;
  if (has_discarded_writes_ && may_evict && disk_.is_process_running()) choose_eviction();
  return IoStatus::ok;
}

IoStatus Inode::submit(Write write, bool is_atomic, uint64_t* applied_size) {
  if (write.offset > max_file_size) return IoStatus::no_space;
  const uint64_t old_size = get_size();
  const uint64_t added_bytes = std::max(write.get_end(), old_size) - old_size;
  if (volume_.is_on_disk() && !volume_.can_fail() && added_bytes > disk_.get_free_bytes()) return IoStatus::no_space;
  const IoStatus status = volume_.can_fail() ? disk_.check_write(name_, added_bytes) : IoStatus::ok;
  if (status != IoStatus::ok) {
    if (status == IoStatus::dead || is_atomic || write.get_size() == 0) return status;
    const uint64_t max_end = std::min(write.get_end() - 1, old_size + std::min(disk_.get_free_bytes(), max_file_size));
    const uint64_t size = disk_.choose_partial_write_size(name_, std::max(max_end, write.offset) - write.offset);
    write = write.slice(write.offset, size);
  }
  if (applied_size != nullptr) *applied_size = write.get_size();
  if (write.get_size() > 0 || write.is_truncation) apply_to_cache(std::move(write));
  return status;
}

void Inode::apply_to_cache(Write write) {
  const uint64_t old_size = get_size();
  write.apply_to(cached_contents_);
  if (!volume_.is_on_disk()) return;
  if (disk_.scheduler_.tracing())
    disk_.record_trace(TraceKind::write, name_,
                       write.is_truncation ? fmt::format("truncate to {}", write.offset)
                                           : fmt::format("{} bytes at {}", write.get_size(), write.offset));
  if (link_count > 0) disk_.used_bytes_ += get_size() - old_size;
  unsynced_writes_.push_back(std::move(write));
  if (!IntrusiveListHook<DirtyTag>::is_linked()) volume_.dirty_files_.push_back(*this);
}

uint64_t Inode::get_write_count() const {
  return directory != nullptr ? volume_.get_write_count() : synced_write_count_ + unsynced_writes_.size();
}

void Inode::unlink_if_clean() {
  if (unsynced_writes_.empty() && !has_discarded_writes_) IntrusiveListHook<DirtyTag>::unlink();
}

bool Inode::has_unsynced_repair() const { return std::ranges::contains(unsynced_writes_, true, &Write::is_repair); }

// Those of the first `write_count` writes that are unsynced.
std::span<Inode::Write> Inode::get_unsynced_writes(uint64_t write_count) {
  return std::span(unsynced_writes_).first(std::max(write_count, synced_write_count_) - synced_write_count_);
}

void Inode::write_back(uint64_t write_count) {
  const std::span<const Write> writes = get_unsynced_writes(write_count);
  for (const Write& write : writes) write.apply_to(durable_contents_);
  synced_write_count_ += writes.size();
  unsynced_writes_.erase(unsynced_writes_.begin(), unsynced_writes_.begin() + std::ssize(writes));
  unlink_if_clean();
}

void Inode::make_durable(uint64_t write_count) {
  if (directory != nullptr) return volume_.make_directory_durable(*this, write_count);
  write_back(write_count);
  volume_.on_file_synced(*this);
}

void Inode::discard_writes(uint64_t write_count) {
  static constexpr ChoiceDescriptor discarded{"discarded", ChoiceKind::fault, 0b10};
  if (directory != nullptr) return;  // Its changes stay pending.
  for (Write& write : get_unsynced_writes(write_count)) {
    if (write.is_truncation || write.is_discarded ||
        disk_.scheduler_.choices.choose_uniform(disk_.next_choice_point("writeback"), discarded, 1) == 0)
      continue;
    write.is_discarded = has_discarded_writes_ = true;
    disk_.scheduler_.count_fault("discarded-write", disk_.owner_, [&] {
      return fmt::format("{}'s failed sync discards the write at {} of '{}'; no later sync will write it",
                         disk_.owner_.name, write.offset, name_.text);
    });
  }
}

void Inode::evict_discarded_writes() { reload_cache(); }

void Inode::reload_cache() {
  const uint64_t old_size = get_size();
  cached_contents_ = durable_contents_;
  for (const Write& write : unsynced_writes_) write.apply_to(cached_contents_);
  if (link_count > 0) disk_.used_bytes_ += get_size() - old_size;
  has_discarded_writes_ = false;
  unlink_if_clean();
}

void Inode::lose_power() {
  static constexpr ChoiceDescriptor outcome_choice{"fate", ChoiceKind::fault, 0b110};
  if (!IntrusiveListHook<DirtyTag>::is_linked()) return;
  bool has_lost_append = false;
  synced_write_count_ = get_write_count();
  uint64_t cached_size = durable_contents_.get_size();
  for (const Write& write : std::exchange(unsynced_writes_, {})) {
    // Only such a write gave the file a new length, which can become durable without its data.
    const bool has_extended_file = write.get_end() > cached_size;
    cached_size = write.is_truncation ? write.offset : std::max(cached_size, write.get_end());
    if (write.is_discarded) continue;
    const ChoicePoint choice_point = disk_.next_choice_point(name_);
    const bool is_append = !write.is_truncation && write.get_end() > durable_contents_.get_size();
    uint64_t outcome =
        disk_.choose_loss(choice_point, outcome_choice, write.is_truncation ? write_lost : write_torn, write_lost);
    if (is_append && has_lost_append && disk_.file_system_ == FileSystem::ext4) outcome = write_lost;
    if (outcome == write_kept) {
      write.apply_to(durable_contents_);
      continue;
    }
    has_lost_append = has_lost_append || is_append;
    if (disk_.has_atomic_sectors_ && write.offset / sector_size == (write.get_end() - 1) / sector_size)
      outcome = write_lost;
    const char* remainder = is_append && has_extended_file ? choose_unwritten_bytes(write, choice_point) : "";
    if (outcome == write_torn) apply_torn_write(write, choice_point);
    disk_.scheduler_.count_fault(outcome == write_torn ? Label("torn-write") : Label("lost-write"), disk_.owner_, [&] {
      return fmt::format("{}'s unsynced {} at {} of '{}' is {}{}", disk_.owner_.name,
                         write.is_truncation ? "truncation" : "write", write.offset, name_.text,
                         outcome == write_torn ? "torn" : "lost", remainder);
    });
  }
  reload_cache();
}

// The new size of a file can become durable without the appended data. Returns a clause for the fault's description.
const char* Inode::choose_unwritten_bytes(const Write& write, const ChoicePoint& choice_point) {
  static constexpr ChoiceDescriptor unwritten{"unwritten", ChoiceKind::fault_detail, 0b110};
  if (disk_.file_system_ == FileSystem::ext4) return "";
  const uint64_t contents = disk_.choose_loss(choice_point, unwritten, unwritten_garbage, unwritten_absent);
  if (contents == unwritten_absent) return "";
  const uint64_t start = std::max<uint64_t>(durable_contents_.get_size(), write.offset);
  durable_contents_.resize(write.get_end());
  if (contents == unwritten_zeros) return ", and the file keeps its new length, with zeros";
  SplitMix64 generator(choice_point.key);
  std::string garbage(write.get_end() - start, '\0');
  for (char& byte : garbage) byte = static_cast<char>(generator.next());
  durable_contents_.write(start, garbage);
  return ", and the file keeps its new length, with garbage";
}

// A write within one sector stores a prefix. A longer write stores a subset of its sectors and, unless sectors are
// atomic, a prefix of the first missing one.
void Inode::apply_torn_write(const Write& write, const ChoicePoint& choice_point) {
  static constexpr ChoiceDescriptor part{"part", ChoiceKind::fault_detail};
  static constexpr ChoiceDescriptor written{"written", ChoiceKind::fault_detail};
  Choices& choices = disk_.scheduler_.choices;
  const auto store_range = [&](uint64_t start, uint64_t size) { write.slice(start, size).apply_to(durable_contents_); };
  const uint64_t bits = choices.choose_uniform(choice_point, part, UINT32_MAX);
  const uint64_t end = write.get_end();
  if (write.offset / sector_size == (end - 1) / sector_size) return store_range(write.offset, bits % write.get_size());

  bool has_gap = false;
  for (uint64_t start = write.offset, index = 0; start < end; ++index) {
    const uint64_t size = std::min(end, (start / sector_size + 1) * sector_size) - start;
    if (has_gap && disk_.file_system_ == FileSystem::ext4 && start + size > durable_contents_.get_size()) break;
    if ((bits >> index % 32 & 1) != 0) {
      store_range(start, size);
    } else if (!std::exchange(has_gap, true) && !disk_.has_atomic_sectors_) {
      if (const uint64_t prefix_size = choices.choose_uniform(choice_point, written, size - 1))
        store_range(start, prefix_size);
    }
    start += size;
  }
}

void Inode::wipe() {
  synced_write_count_ = get_write_count();
  unsynced_writes_.clear();
  durable_contents_ = {};
  reload_cache();
}

bool Inode::corrupt(uint64_t random_bits) {
  if (durable_contents_.get_size() == 0) return false;
  const uint64_t offset = reduce_to_range(random_bits, durable_contents_.get_size());
  std::string byte = durable_contents_.read(offset, 1);
  byte[0] = static_cast<char>(byte[0] ^ 1 << random_bits % 8);
  durable_contents_.write(offset, byte);
  reload_cache();
  return true;
}

}  // namespace faultline
