#pragma once

#include <map>

#include <faultline/devices/disk.hpp>
#include <faultline/devices/file_contents.hpp>

namespace faultline {

enum class InodeType : uint8_t { file, directory, symlink, fifo, socket };

// What stat reports, beside the size and the link count. A power loss keeps the latest values.
struct InodeAttributes {
  InodeType type = InodeType::file;
  uint32_t permissions = 0644;
  uint64_t number = 0;  // Unique in the Volume, which assigns it.
  Duration access_time{};
  Duration modification_time{};
  Duration change_time{};
};

// Tags the list of the files that have unsynced or discarded writes.
struct DirtyTag;

// A file's contents or a directory's entries, in the page cache and on the storage medium. The contents of a symbolic
// link are its target. `sync` on a directory makes the changes of its entries durable.
class Inode final : public StorageObject, public IntrusiveListHook<Inode>, public IntrusiveListHook<DirtyTag> {
 public:
  static constexpr uint64_t max_file_size = uint64_t{1} << 32;

  // A write of `bytes` or of `zero_count` zeros at `offset`, or a truncation to the size `offset`.
  struct Write {
    uint64_t offset;
    std::string bytes;
    uint64_t zero_count = 0;
    bool is_truncation = false;
    bool is_repair = false;     // A RecordFile's truncation of its damaged tail.
    bool is_discarded = false;  // By a failed sync.

    // Stores a long run of zeros by its length.
    static Write make(uint64_t offset, std::string_view bytes);
    uint64_t get_size() const { return bytes.size() + zero_count; }
    uint64_t get_end() const { return offset + get_size(); }
    // The part that covers `size` bytes from the file offset `start`.
    Write slice(uint64_t start, uint64_t size) const;
    void apply_to(FileContents& contents) const;
  };

  using Entries = std::map<std::string, std::shared_ptr<Inode>, std::less<>>;
  // Only the Volume changes it.
  struct Directory {
    Entries entries;
    Entries durable_entries;
    Inode* parent = nullptr;  // Null for the root and for a removed directory.
    std::string name;         // In `parent`.
  };

  // `contents` is durable from the start.
  Inode(Volume& volume, Label name, const InodeAttributes& initial_attributes, const FileContents& contents);

  Disk& get_disk() const { return disk_; }
  Volume& get_volume() const { return volume_; }
  // The name in traces, fault descriptions and choice keys. A rename does not change it.
  Label get_name() const { return name_; }
  void set_name(std::string_view name);

  uint64_t get_size() const { return cached_contents_.get_size(); }
  // Chooses whether a read fails and, if `may_evict`, whether discarded writes are evicted first. After `ok`, the
  // caller reads from `get_contents`.
  IoStatus begin_read(bool may_evict = true);
  // Evicts the writes that a failed sync discarded.
  void drop_cache() {
    if (has_discarded_writes_) reload_cache();
  }
  const FileContents& get_contents() const { return cached_contents_; }

  // On failure a prefix of `write` may be applied, unless `is_atomic`. If anything is applied, its size is stored in
  // `applied_size`.
  IoStatus submit(Write write, bool is_atomic, uint64_t* applied_size = nullptr);
  // Like `submit`, but never fails and may be called while the node is down. For stores through a memory mapping.
  void apply_to_cache(Write write);
  // Has the effect of a successful `sync`, without its latency, faults and choices.
  void sync_immediately() { make_durable(get_write_count()); }
  // Makes the first `write_count` writes durable, except the discarded ones.
  void write_back(uint64_t write_count);
  bool has_unsynced_repair() const;

  uint64_t get_write_count() const override;
  void lose_power() override;
  void wipe() override;

  InodeAttributes attributes;
  std::unique_ptr<Directory> directory;  // Null unless this is a directory.
  uint32_t link_count = 0;               // The number of entries that name this inode.
  // The directory changes, numbered from 1, that created this file and that gave it its latest name.
  uint64_t creation_change_number = 0;
  uint64_t last_change_number = 0;

 private:
  bool has_unsynced_writes() const override { return !unsynced_writes_.empty(); }
  void make_durable(uint64_t write_count) override;
  void discard_writes(uint64_t write_count) override;
  void evict_discarded_writes() override;
  bool corrupt(uint64_t random_bits) override;

  std::span<Write> get_unsynced_writes(uint64_t write_count);
  void unlink_if_clean();
  void reload_cache();
  const char* choose_unwritten_bytes(const Write& write, const ChoicePoint& choice_point);
  void apply_torn_write(const Write& write, const ChoicePoint& choice_point);

  Volume& volume_;
  FileContents cached_contents_;
  FileContents durable_contents_;
  std::vector<Write> unsynced_writes_;
  uint64_t synced_write_count_ = 0;
};

}  // namespace faultline
