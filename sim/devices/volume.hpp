#pragma once

// The directory tree of a disk, and which changes to it survive a power loss.

#include <faultline/devices/inode.hpp>

namespace faultline {

// An immutable copy of the files and directories of a Volume. It shares their pages, and may outlive its run.
class DiskImage {
 private:
  friend Volume;
  struct StoredInode {
    Label name;
    InodeAttributes attributes;
    FileContents contents;
  };
  // The indexes refer to `inodes_`, where 0 is the root.
  struct StoredEntry {
    size_t directory_index;
    std::string name;
    size_t inode_index;
  };

  std::vector<StoredInode> inodes_;
  std::vector<StoredEntry> entries_;  // Those of one directory are in the order of their names.
};

// `sync` makes everything in the volume durable, like syncfs.
class Volume final : public StorageObject {
 public:
  // A volume in memory, like tmpfs, has no faults, traces or durable state. Its owner wipes it at a power loss.
  enum class Medium : uint8_t { disk, memory };

  // The entry `name` of `directory`, which need not exist.
  struct EntryName {
    std::shared_ptr<Inode> directory;
    std::string name;

    bool operator==(const EntryName&) const = default;
  };

  Volume(Disk& disk, Medium medium);
  ~Volume() override;

  Disk& get_disk() const { return disk_; }
  bool is_on_disk() const { return medium_ == Medium::disk; }
  bool can_fail() const { return is_on_disk() && are_faults_enabled; }
  // The total size of the files that have a name. Requires a volume on a disk.
  uint64_t get_used_bytes() const { return disk_.used_bytes_; }
  const std::shared_ptr<Inode>& get_root() const { return root_; }
  // The path of the entry `name` of `directory`, relative to the root.
  static std::string get_path(const Inode& directory, std::string_view name);
  // Every regular file that an entry, durable or not, or an open file refers to, oldest first.
  IntrusiveList<Inode>& get_files() { return files_; }
  // The regular file of each entry in the tree, in the order of their paths.
  std::vector<Inode*> list_named_files() const;

  // Returns an inode that has no entry yet. `name` is for traces.
  std::shared_ptr<Inode> create_inode(std::string_view name, InodeAttributes attributes = {},
                                      const FileContents& contents = {});

  // These three are atomic, and durable after a sync of a directory that they change. After an io_error, the change
  // may have been applied. The caller ensures that the result is a tree: a directory has one entry, never moves below
  // itself, and is empty when it is removed or replaced.
  // Requires that `entry` does not exist.
  IoStatus link(EntryName entry, std::shared_ptr<Inode> inode);
  // Both require that the first argument exists. `rename` replaces `to`.
  IoStatus unlink(EntryName entry);
  IoStatus rename(EntryName from, EntryName to);

  // Has the effect of a successful `sync`, without its latency, faults and choices.
  void sync_immediately() { make_durable(change_count_); }

  // Copies what a reader would see, synced or not.
  DiskImage save_image() const;
  // Requires an empty volume. Everything in `image` becomes durable.
  void load_image(const DiskImage& image);

  // Makes the first `change_count` directory changes durable, in whichever directory they are.
  void make_changes_durable(uint64_t change_count);
  // Applies a successful sync of `directory` that began after `change_count` directory changes.
  void make_directory_durable(const Inode& directory, uint64_t change_count);
  void on_file_synced(const Inode& file);

  // The number of the latest directory change.
  uint64_t get_write_count() const override { return change_count_; }
  bool has_unsynced_writes() const override { return !unsynced_changes_.empty() || !dirty_files_.empty(); }
  void lose_power() override;
  void wipe() override;

  // While false, reads, writes and directory changes ignore the faults io_error and disk_full, and make no choices.
  bool are_faults_enabled = true;

 private:
  friend Inode;

  // A link (only `added`), an unlink (only `removed`) or a rename.
  struct DirectoryChange {
    EntryName removed;
    EntryName added;
    std::shared_ptr<Inode> inode;
    uint64_t number = 0;
    uint64_t ordered_write_count = 0;  // This many writes of `inode` become durable before the change does.
    const Inode* deleted_directory{};  // The directory that this change removes or replaces, if any.

    bool affects(const Inode* directory) const;
    bool is_move() const;
    bool depends_on(const DirectoryChange& earlier) const;
    void apply_to(Inode::Entries Inode::Directory::* entries) const;
    void make_durable() const;
    std::string describe() const;
  };

  void make_durable(uint64_t change_count) override;
  void discard_writes(uint64_t change_count) override;
  void evict_discarded_writes() override {}
  bool corrupt(uint64_t /*random_bits*/) override { return false; }

  std::shared_ptr<Inode> add_inode(Label name, const InodeAttributes& attributes, const FileContents& contents);
  IoStatus choose_change_status(const DirectoryChange& change, bool& is_applied);
  IoStatus apply_change(DirectoryChange change);
  void add_link(Inode& inode, Inode& directory, const std::string& name);
  void remove_link(Inode& inode);
  void lose_directory_changes();
  void reload_directory(Inode& directory);
  void clear_directories();

  Medium medium_;
  IntrusiveList<Inode> files_;
  IntrusiveList<Inode> other_inodes_;
  IntrusiveList<Inode, DirtyTag> dirty_files_;
  uint64_t last_inode_number_ = 0;
  std::shared_ptr<Inode> root_;
  std::vector<DirectoryChange> unsynced_changes_;
  uint64_t change_count_ = 0;
  uint64_t synced_file_change_count_ = 0;  // The number of the latest change that created a file that was then synced.
};

}  // namespace faultline
