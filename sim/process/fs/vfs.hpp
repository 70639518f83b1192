#pragma once

#include <set>

#include <faultline/process/fs/file_locks.hpp>
#include <faultline/process/fs/inotify.hpp>
#include <faultline/process/fs/vnode.hpp>

namespace faultline::process {

class MappedFile;

// What the open file descriptions of one file share.
struct SharedFileState {
  FileLocks locks;
  std::weak_ptr<MappedFile> mapping;
  int seals = F_SEAL_SEAL;
};

enum class LastLink : uint8_t { follow, keep };

// The result of resolving a path whose last component need not exist.
struct PathLookup {
  Vnode parent;      // Requires that `name` is not empty.
  std::string name;  // The last component. It is empty if the path ends in the root, "." or "..".
  Vnode file;
  bool has_trailing_slash = false;
};

struct DirectoryEntry {
  std::string name;
  uint64_t inode_number;
  mode_t type;
};

// The mounts of one node, and path resolution across them. It is a subsystem of the Kernel.
class Vfs {
 public:
  explicit Vfs(Kernel& kernel);
  // Also turns the disk's faults off for as long as the kernel is in its shared boot.
  static Vfs& get(Kernel& kernel);

  std::expected<PathLookup, int> resolve(Task& task, int directory_descriptor, std::string_view path,
                                         LastLink last_link);
  // Like `resolve`, but fails with ENOENT if the file does not exist.
  std::expected<Vnode, int> find(Task& task, int directory_descriptor, std::string_view path, LastLink last_link);
  // Includes "." and "..".
  std::vector<DirectoryEntry> list(Task& task, const Vnode& directory);
  struct stat get_status(const Vnode& file) const;
  // Unique among the files of all mounts.
  uint64_t get_id(const Vnode& file) const;
  // `access` has R_OK, W_OK and X_OK bits. Returns 0 or an errno value.
  int check_access(const Vnode& file, int access) const;
  // Unlike `file.path`, the result follows the renames of a directory.
  std::string get_current_path(const Vnode& file) const;

  // These return 0 or an errno value.
  // Whether the entries of `directory` can be changed.
  int check_changeable(const Vnode& directory) const;
  // Creates `lookup.file`. `permissions` is used as given.
  int create(PathLookup& lookup, InodeType type, uint32_t permissions, std::string_view contents = "");
  int link(const PathLookup& lookup, const std::shared_ptr<Inode>& inode);
  // Returns an inode without a name, in the volume of `directory`.
  std::shared_ptr<Inode> create_unnamed_file(const Inode& directory, uint32_t permissions);
  // Blocks until `object`, which is `inode` or its volume, is durable.
  int sync(Task& task, const std::shared_ptr<Inode>& inode, bool is_whole_volume);
  void update_modification_time(Inode& inode) const;

  // Passes the IN_* event `mask` to the watches of `file`, and of the directory that has the entry `file.path`.
  // Only the files on volumes have events.
  void report_event(const Vnode& file, uint32_t mask, uint32_t cookie = 0);

  void expose_host_path(std::string_view path, bool is_working_directory);
  std::string get_guest_directory(const ProcessOptions& program) const;
  std::shared_ptr<SharedFileState> get_shared_state(const Vnode& file);
  // Moves the stores of every writable shared mapping into the page cache.
  void collect_mapped_stores();
  Volume& get_disk_volume() const { return *mounts_[0].volume; }
  Volume& get_shared_memory_volume() const { return *mounts_[2].volume; }

  IntrusiveList<InotifyFile> inotify_files;
  std::map<int, int> lock_holder_by_waiter;  // Process ids, for the deadlock detection of F_SETLKW.

 private:
  struct Mount {
    std::string_view path;
    Volume* volume;
    std::set<std::string, std::less<>> exposed_host_names;
    bool exposes_all_host_names = false;
  };

  const Mount& get_mount(const Volume& volume) const;
  std::expected<Vnode, int> find_start(Task& task, int directory_descriptor);
  int find_child(Task& task, const Vnode& directory, std::string_view name, Vnode& child);
  std::expected<Vnode, int> find_parent(Task& task, const Vnode& directory);
  uint64_t get_device_number(const Vnode& file) const;
  uint64_t get_inode_number(const Vnode& file) const;
  std::optional<std::string_view> get_path_in_working_directory(const Vnode& file) const;

  Kernel& kernel_;
  std::array<Mount, 3> mounts_;
  std::string working_directory_;  // The one in which the node's programs start, as a path of the host.
  HostFile* checkout_;             // The root of the Git checkout that holds `working_directory_`, or nullptr.
  std::map<uint64_t, std::weak_ptr<SharedFileState>> shared_states_;
};

}  // namespace faultline::process
