#pragma once

#include <optional>
#include <set>

#include <faultline/models/storage/key.hpp>
#include <faultline/models/storage/read_window.hpp>

namespace faultline::store {

struct Version {
  // By key, and within a key newest first.
  bool operator<(const Version& other) const {
    if (const auto order = key <=> other.key; order != 0) return order < 0;
    return time != other.time ? time > other.time : writer > other.writer;
  }
  bool operator==(const Version& other) const {
    return key == other.key && time == other.time && writer == other.writer && row == other.row;
  }

  Key key;
  HybridTime time = 0;
  uint64_t writer = 0;        // Breaks ties between blind writes with one commit time, identically on every tablet.
  HybridTime write_time = 0;  // See ReadWindow::is_uncertain.
  Row row;                    // Empty for a deletion.
};
using Versions = PoolVector<Version>;

// The newest visible version of one key that a read has found so far. It is valid until the store changes.
struct VisibleVersion {
  void merge_version(const ReadWindow& window, HybridTime version_time, uint64_t version_writer, HybridTime write_time,
                     const Row& value) {
    if (window.is_uncertain(version_time, write_time)) uncertain_time = std::max(uncertain_time, version_time);
    if (version_time > window.read_time ||
        (found != nullptr && std::tie(version_time, version_writer) < std::tie(time, writer)))
      return;
    found = &value;
    time = version_time;
    writer = version_writer;
  }
  Row row() const { return found != nullptr ? *found : Row(); }

  const Row* found = nullptr;
  HybridTime time = 0;
  uint64_t writer = 0;
  HybridTime uncertain_time = 0;  // Of the newest uncertain version; 0 if there is none.
};

// An immutable file of sorted versions. The children of a split share their parent's files.
struct RowFile : Counted<RowFile> {
  explicit RowFile(Versions sorted);

  Versions versions;
  uint64_t bytes = 0;
  HybridTime max_time = 0;
};

// The durable part of VersionedRows.
struct RowFiles {
  KeyRange range;                     // Keys outside it that the files contain are ignored.
  PoolVector<Shared<RowFile>> files;  // Oldest first.
  HybridTime cutoff = 0;              // Reads below this time are no longer possible.
  bool is_inherited = false;          // True from a split until the first full compaction.
};

// One tablet's committed rows, as a small log-structured merge tree.
class VersionedRows {
  using Memtable = std::set<Version, std::less<>, PoolAllocator<Version>>;

 public:
  // The positions that a forward scan has reached, from which its next search starts. The keys that are passed with one
  // cursor must not decrease, and the rows must not change meanwhile.
  class Cursor {
    friend VersionedRows;
    std::optional<Memtable::const_iterator> memtable_position_;
    PoolVector<const Version*> file_positions_;
  };

  VersionedRows() = default;
  explicit VersionedRows(RowFiles flushed) : disk_(std::move(flushed)) {}

  // `version.time` must not be 0. Inserting a version twice has no effect.
  void insert(Version&& version) { memory_.insert(std::move(version)); }

  VisibleVersion read(const Key& key, const ReadWindow& window, Cursor* cursor = nullptr) const;
  // These return the first such key that has any version, else the end of the tablet's range.
  Key find_key_at_or_after(const Key& key, Cursor* cursor = nullptr) const {
    return find_lower_bound_key({key, end_of_time, UINT64_MAX}, cursor);
  }
  Key find_key_after(const Key& key, Cursor* cursor = nullptr) const { return find_lower_bound_key({key}, cursor); }
  // Returns the last key before `key` that has any version, else the empty key. It may be below the tablet's range.
  Key find_key_before(const Key& key) const;

  // Writes the memtable to a new file, and merges files of similar size. Merging drops the versions that no read at or
  // above `cutoff` can see; no version at or below `cutoff` may be inserted afterwards.
  void flush(HybridTime cutoff);
  // Like `flush`, but merges all files into one that holds only this tablet's keys.
  void compact(HybridTime cutoff);

  const RowFiles& flushed() const { return disk_; }
  size_t get_memtable_size() const { return memory_.size(); }
  uint64_t get_flushed_bytes() const;
  // Returns a split key near the median of the flushed data with keys on both sides, if there is one.
  std::optional<Key> find_middle_key() const;
  // The versions that reads at or above `cutoff` can see, in order.
  Versions get_versions_since(HybridTime cutoff) const;

 private:
  // These return the first version that is not less than `probe`.
  Memtable::const_iterator seek_in_memtable(const Version& probe, Cursor* cursor) const;
  const Version* seek_in_file(size_t file, const Version& probe, Cursor* cursor) const;
  Key find_lower_bound_key(const Version& probe, Cursor* cursor) const;
  Versions merge_files(size_t first_file, HybridTime cutoff) const;
  void rewrite_files(size_t first_file, HybridTime cutoff);

  Memtable memory_;
  RowFiles disk_;
};

}  // namespace faultline::store
