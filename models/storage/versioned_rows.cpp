#include <faultline/models/storage/versioned_rows.hpp>

namespace faultline::store {
namespace {

constexpr uint64_t bytes_per_timestamp = 16;

std::span<const Version> get_versions_in_range(const RowFile& file, const KeyRange& range) {
  if (range.contains(file.versions.front().key) && range.contains(file.versions.back().key)) return file.versions;
  const auto first = std::ranges::lower_bound(file.versions, range.start, {}, &Version::key);
  return {first, std::ranges::lower_bound(first, file.versions.end(), range.end, {}, &Version::key)};
}

template <class Iterator>
void find_visible_version(Iterator position, Iterator end, const Key& key, const ReadWindow& window,
                          VisibleVersion& visible) {
  for (; position != end && position->key == key; ++position) {
    visible.merge_version(window, position->time, position->writer, position->write_time, position->row);
    if (position->time <= window.read_time) return;
  }
}

// A tombstone hides versions in older files, so it can be dropped only if `includes_oldest_file`.
void drop_obsolete_versions(Versions& versions, HybridTime cutoff, bool includes_oldest_file) {
  const Version* kept = nullptr;
  Key collected_key;  // Its newest version at or below the cutoff has been seen.
  size_t count = 0;
  for (Version& version : versions) {
    if (version.key == collected_key || (kept != nullptr && *kept == version)) continue;
    if (version.time <= cutoff) {
      collected_key = version.key;
      if (includes_oldest_file && version.row.empty()) continue;
    }
    Version& target = versions[count++];
    if (&target != &version) target = std::move(version);
    kept = &target;
  }
  versions.resize(count);
}

}  // namespace

RowFile::RowFile(Versions sorted) : versions(std::move(sorted)) {
  for (const Version& version : versions) {
    bytes += version.key.size() + version.row.size() + bytes_per_timestamp;
    max_time = std::max(max_time, version.time);
  }
}

inline VersionedRows::Memtable::const_iterator VersionedRows::seek_in_memtable(const Version& probe,
                                                                               Cursor* cursor) const {
  if (cursor == nullptr) return memory_.lower_bound(probe);
  auto& position = cursor->memtable_position_;
  constexpr int max_step_count = 3;
  for (int step = 0; position && step < max_step_count; ++step, ++*position)
    if (*position == memory_.end() || !(**position < probe)) return *position;
  return position.emplace(memory_.lower_bound(probe));
}

inline const Version* VersionedRows::seek_in_file(size_t file, const Version& probe, Cursor* cursor) const {
  const Versions& versions = disk_.files[file]->versions;
  const Version* end = std::to_address(versions.end());
  if (cursor == nullptr) return std::lower_bound(versions.data(), end, probe);
  cursor->file_positions_.resize(disk_.files.size());
  const Version*& position = cursor->file_positions_[file];
  if (position == nullptr) return position = std::lower_bound(versions.data(), end, probe);
  ptrdiff_t stride = 1;  // An exponential search.
  for (; stride <= end - position && position[stride - 1] < probe; stride *= 2) position += stride;
  return position = std::lower_bound(position, position + std::min(stride - 1, end - position), probe);
}

VisibleVersion VersionedRows::read(const Key& key, const ReadWindow& window, Cursor* cursor) const {
  const Version probe{key, std::max(window.read_time, window.global_limit), UINT64_MAX};
  VisibleVersion visible;
  find_visible_version(seek_in_memtable(probe, cursor), memory_.end(), key, window, visible);
  for (size_t file = disk_.files.size(); file-- > 0;) {
    if (disk_.files[file]->max_time < visible.time) continue;
    find_visible_version(seek_in_file(file, probe, cursor), std::to_address(disk_.files[file]->versions.end()), key,
                         window, visible);
  }
  return visible;
}

Key VersionedRows::find_lower_bound_key(const Version& probe, Cursor* cursor) const {
  const Key* first = &disk_.range.end;
  if (const auto position = seek_in_memtable(probe, cursor); position != memory_.end())
    first = &std::min(*first, position->key);
  for (size_t file = 0; file < disk_.files.size(); ++file) {
    const Version* position = seek_in_file(file, probe, cursor);
    if (position != std::to_address(disk_.files[file]->versions.end())) first = &std::min(*first, position->key);
  }
  return *first;
}

Key VersionedRows::find_key_before(const Key& key) const {
  const Version probe{key, end_of_time, UINT64_MAX};
  Key last;
  if (const auto position = memory_.lower_bound(probe); position != memory_.begin()) last = std::prev(position)->key;
  for (const auto& file : disk_.files) {
    const auto position = std::lower_bound(file->versions.begin(), file->versions.end(), probe);
    if (position != file->versions.begin()) last = std::max(last, std::prev(position)->key);
  }
  return last;
}

void VersionedRows::flush(HybridTime cutoff) {
  if (memory_.empty()) return;
  // Each file ends up at least twice the size of the next, so a version is rewritten a logarithmic number of times.
  size_t first_file = disk_.files.size();
  for (size_t size = memory_.size(); first_file > 0 && disk_.files[first_file - 1]->versions.size() < 2 * size;)
    size += disk_.files[--first_file]->versions.size();
  rewrite_files(first_file, cutoff);
}

void VersionedRows::compact(HybridTime cutoff) { rewrite_files(0, cutoff); }

void VersionedRows::rewrite_files(size_t first_file, HybridTime cutoff) {
  disk_.cutoff = std::max(disk_.cutoff, cutoff);
  Versions versions = merge_files(first_file, disk_.cutoff);
  memory_.clear();
  disk_.files.resize(first_file);
  if (!versions.empty()) disk_.files.emplace_back(new RowFile(std::move(versions)));
  if (first_file == 0) disk_.is_inherited = false;
}

Versions VersionedRows::merge_files(size_t first_file, HybridTime cutoff) const {
  Versions versions;
  size_t max_size = memory_.size();
  for (size_t file = first_file; file < disk_.files.size(); ++file)
    max_size += get_versions_in_range(*disk_.files[file], disk_.range).size();
  versions.reserve(max_size);
  for (const Version& version : memory_) versions.push_back(version);
  for (size_t file = disk_.files.size(); file-- > first_file;) {
    const auto older = get_versions_in_range(*disk_.files[file], disk_.range);
    // Merges in place, from the back. Of two equal versions, the newer file's comes first.
    size_t newer_count = versions.size();
    versions.resize(newer_count + older.size());
    for (size_t older_count = older.size(); older_count > 0;) {
      Version& target = versions[newer_count + older_count - 1];
      if (newer_count > 0 && older[older_count - 1] < versions[newer_count - 1])
        target = std::move(versions[--newer_count]);
      else
        target = older[--older_count];
    }
  }
  drop_obsolete_versions(versions, cutoff, first_file == 0);
  return versions;
}

Versions VersionedRows::get_versions_since(HybridTime cutoff) const { return merge_files(0, cutoff); }

uint64_t VersionedRows::get_flushed_bytes() const {
  uint64_t bytes = 0;
  for (const auto& file : disk_.files)
    bytes += disk_.is_inherited ? file->bytes * get_versions_in_range(*file, disk_.range).size() / file->versions.size()
                                : file->bytes;
  return bytes;
}

std::optional<Key> VersionedRows::find_middle_key() const {
  if (disk_.files.empty()) return std::nullopt;
  const Key lowest = find_key_at_or_after(disk_.range.start);
  // The oldest file is the largest, but with increasing keys all newer files lie above it, so every file is counted.
  const auto count_below = [&](const Key& key) {
    size_t count = 0;
    for (const auto& file : disk_.files) count += get_versions_in_range(*file, {disk_.range.start, key}).size();
    return count;
  };
  const size_t half = count_below(disk_.range.end) / 2;
  std::optional<Key> middle;
  for (const auto& file : disk_.files) {
    const auto versions = get_versions_in_range(*file, disk_.range);
    const auto position = std::ranges::partition_point(versions, [&](const Version& version) {
      const Key boundary = version.key.to_split_key();
      return boundary <= lowest || count_below(boundary) < half;
    });
    if (position != versions.end() && (!middle || position->key < *middle)) middle = position->key.to_split_key();
  }
  return middle;
}

}  // namespace faultline::store
