#pragma once

#include <faultline/process/fs/vfs.hpp>

namespace faultline::process {

// An open file that has a name in the file system. This class itself serves O_PATH.
class VnodeFile : public OpenFile {
 public:
  VnodeFile(Vfs& vfs, Vnode file, int open_flags);
  ~VnodeFile() override;

  void get_status(struct stat& status) const override { status = vfs_.get_status(vnode); }
  std::string get_path() const override;
  void on_descriptor_closed(Process& process) override;

  const Vnode vnode;
  const std::shared_ptr<SharedFileState> shared_state;

 protected:
  // Moves `position_` as lseek does in a file of `size` bytes.
  int64_t move_position(int64_t offset, int whence, uint64_t size);

  Vfs& vfs_;
  uint64_t position_ = 0;
};

class DirectoryFile final : public VnodeFile {
 public:
  using VnodeFile::VnodeFile;

  int64_t read(Task& /*task*/, std::string& /*bytes*/, size_t /*max_size*/,
               std::optional<uint64_t> /*offset*/) override {
    return -EISDIR;
  }
  int64_t seek(int64_t offset, int whence) override;
  int64_t sync(Task& task) override;
  // Stores at most `max_size` bytes of dirent64 records in `bytes`. The entries are those of the time of the first call
  // since the file was opened or rewound.
  int64_t read_entries(Task& task, std::string& bytes, size_t max_size);

 private:
  std::vector<DirectoryEntry> entries_;
};

// A regular file of the host, or a synthetic one.
class ReadOnlyFile final : public VnodeFile {
 public:
  using VnodeFile::VnodeFile;

  int64_t read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> offset) override;
  int64_t seek(int64_t offset, int whence) override;
  int64_t sync(Task& /*task*/) override { return 0; }
  std::string get_host_path() const override { return vnode.host != nullptr ? vnode.host->get_path() : ""; }
};

// A regular file on the disk or in memory.
class RegularFile final : public VnodeFile {
 public:
  using VnodeFile::VnodeFile;

  int64_t read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> offset) override;
  int64_t write(Task& task, std::string_view bytes, std::optional<uint64_t> offset) override;
  int64_t seek(int64_t offset, int whence) override { return move_position(offset, whence, vnode.inode->get_size()); }
  int64_t sync(Task& task) override;
  std::expected<std::shared_ptr<SharedMemory>, int> get_shared_memory(Task& task, bool is_writable) override;

  int64_t truncate(Task& task, uint64_t size);
  // `mode` is that of fallocate.
  int64_t allocate(Task& task, int mode, uint64_t offset, uint64_t size);
  // For F_ADD_SEALS.
  int64_t add_seals(int seals);
  // Evicts the writes that a failed sync discarded.
  void drop_cache();

 private:
  // Returns the number of bytes stored, which is less than the size of `write` after an error, or a negated errno.
  int64_t submit(Task& task, Inode::Write write);
};

// Opens a file that exists. `is_new` skips the check of its permissions.
OpenResult open_vnode(Task& task, Vnode file, int flags, bool is_new = false);

// The file that `descriptor` refers to, or nullptr if it is no VnodeFile. Throws a SyscallError with EBADF.
std::shared_ptr<VnodeFile> get_vnode_file(Task& task, int descriptor);

inline bool is_open_for_writing(const OpenFile& file) {
  return (file.flags & O_ACCMODE) == O_WRONLY || (file.flags & O_ACCMODE) == O_RDWR;
}
inline bool is_open_for_reading(const OpenFile& file) { return (file.flags & (O_WRONLY | O_PATH)) == 0; }

}  // namespace faultline::process
