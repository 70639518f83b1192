#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <poll.h>
#include <string>
#include <sys/stat.h>

#include <faultline/process/host/shared_memory.hpp>
#include <faultline/process/kernel/syscall.hpp>
#include <faultline/process/kernel/wait_queue.hpp>

namespace faultline::process {

class Process;

// An open file description: what a descriptor refers to. It knows nothing of registers. Its destructor closes it, and
// must not block. Members that return int64_t give a negated errno value on failure.
class OpenFile : public std::enable_shared_from_this<OpenFile> {
 public:
  explicit OpenFile(int open_flags) : flags(open_flags) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  virtual ~OpenFile() = default;

  // Both may block, unless `flags` has O_NONBLOCK, and return a byte count. Without `offset` they use and advance the
  // file position. `read` stores at most `max_size` bytes in `bytes`, which is empty on entry.
  virtual int64_t read(Task& /*task*/, std::string& /*bytes*/, size_t /*max_size*/,
                       std::optional<uint64_t> /*offset*/) {
    return -EINVAL;
  }
  virtual int64_t write(Task& /*task*/, std::string_view /*bytes*/, std::optional<uint64_t> /*offset*/) {
    return -EINVAL;
  }
  virtual int64_t seek(int64_t /*offset*/, int /*whence*/) { return -ESPIPE; }
  virtual int64_t ioctl(Task& /*task*/, uint32_t /*request*/, Address /*argument*/) { return -ENOTTY; }
  // `status` has zeros and the guest's user on entry.
  virtual void get_status(struct stat& status) const { status.st_mode = 0600; }
  // The absolute path in the guest, or a description such as "pipe:[3]".
  virtual std::string get_path() const { return "anon_inode:[file]"; }

  // The POLL* events that are ready for `task`. `changed` is notified whenever they may have changed.
  virtual uint32_t poll(Task& /*task*/) { return POLLIN | POLLOUT; }
  virtual bool supports_epoll() const { return false; }

  // The path on the host of a read-only regular file, which a host process can map directly; otherwise empty.
  virtual std::string get_host_path() const { return ""; }
  // For MAP_SHARED of any other file: memory that mirrors the whole file, at the same offsets. Each mapping keeps the
  // result and this object alive. A private mapping is a copy, made with `read`.
  virtual std::expected<std::shared_ptr<SharedMemory>, int> get_shared_memory(Task& /*task*/, bool /*is_writable*/) {
    return std::unexpected(ENODEV);
  }
  // For fsync, fdatasync and msync with MS_SYNC.
  virtual int64_t sync(Task& /*task*/) { return -EINVAL; }

  // Called each time `process` closes a descriptor that refers to this.
  virtual void on_descriptor_closed(Process& /*process*/) {}

  int flags;  // The access mode and the file status flags.
  WaitQueue changed;
  int owner_id = 0;  // The process that F_SETOWN named, to which `signal_sender` sends SIGIO.
  std::shared_ptr<WaitQueue::Entry> signal_sender;
};

}  // namespace faultline::process
