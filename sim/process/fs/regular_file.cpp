#include <faultline/base/format.hpp>
#include <faultline/process/fs/mapped_file.hpp>
#include <faultline/process/fs/vnode_file.hpp>

namespace faultline::process {
namespace {

bool is_misaligned(const OpenFile& file, uint64_t offset, uint64_t size) {
  return (file.flags & O_DIRECT) != 0 && (offset | size) % S_BLKSIZE != 0;
}

}  // namespace

// Linux does not evict pages that are mapped.
void RegularFile::drop_cache() {
  if (shared_state->mapping.expired()) vnode.inode->drop_cache();
}

int64_t RegularFile::read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> offset) {
  Vfs::get(task.kernel);
  const uint64_t start = offset.value_or(position_);
  if (is_misaligned(*this, start, max_size)) return -EINVAL;
  if ((flags & O_DIRECT) != 0) drop_cache();
  const auto mapping = shared_state->mapping.lock();
  if (const int error = to_error_number(vnode.inode->begin_read(mapping == nullptr))) return -error;
  if (mapping != nullptr) mapping->collect_stores(start, max_size);
  bytes = vnode.inode->get_contents().read(start, max_size);
  if (!bytes.empty()) vfs_.report_event(vnode, IN_ACCESS);
  if (!offset) position_ += bytes.size();
  return std::ssize(bytes);
}

int64_t RegularFile::submit(Task& task, Inode::Write write) {
  Inode& inode = *vnode.inode;
  const uint64_t old_size = inode.get_size();
  const uint64_t offset = write.offset;
  const uint64_t end = write.get_end();
  const int seals = shared_state->seals;
  if ((end > old_size && (seals & F_SEAL_GROW) != 0) ||
      (write.is_truncation ? end < old_size && (seals & F_SEAL_SHRINK) != 0
                           : (seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) != 0))
    return -EPERM;
  if (end > old_size && end > task.process.limits[RLIMIT_FSIZE].rlim_cur) {
    task.send_signal(SIGXFSZ);
    return -EFBIG;
  }
  if (end > Inode::max_file_size)
    task.kernel.report_unsupported(fmt::format("a file of more than {} bytes ({})", Inode::max_file_size, vnode.path));

  Vfs::get(task.kernel).update_modification_time(inode);
  uint64_t stored_size = 0;
  const IoStatus status = inode.submit(std::move(write), false, &stored_size);
  if (const auto mapping = shared_state->mapping.lock()) mapping->reflect_change(offset, stored_size, old_size);
  vfs_.report_event(vnode, IN_MODIFY);
  return status == IoStatus::ok || stored_size > 0 ? static_cast<int64_t>(stored_size) : -to_error_number(status);
}

int64_t RegularFile::write(Task& task, std::string_view bytes, std::optional<uint64_t> offset) {
  if (bytes.empty()) return 0;
  const uint64_t start = (flags & O_APPEND) != 0 ? vnode.inode->get_size() : offset.value_or(position_);
  if (is_misaligned(*this, start, bytes.size())) return -EINVAL;
  const int64_t size = submit(task, Inode::Write::make(start, bytes));
  if (size < 0) return size;
  if (!offset) position_ = start + static_cast<uint64_t>(size);
  const int64_t sync_result = (flags & O_DSYNC) != 0 ? sync(task) : 0;  // O_SYNC includes O_DSYNC.
  return sync_result < 0 ? sync_result : size;
}

int64_t RegularFile::truncate(Task& task, uint64_t size) {
  if (size != vnode.inode->get_size()) return submit(task, {.offset = size, .is_truncation = true});
  vfs_.update_modification_time(*vnode.inode);
  vfs_.report_event(vnode, IN_MODIFY);
  return 0;
}

int64_t RegularFile::allocate(Task& task, int mode, uint64_t offset, uint64_t size) {
  const int operation = mode & ~FALLOC_FL_KEEP_SIZE;
  const bool keeps_size = (mode & FALLOC_FL_KEEP_SIZE) != 0;
  if (operation == FALLOC_FL_PUNCH_HOLE && !keeps_size) return -EOPNOTSUPP;
  if (operation != 0 && operation != FALLOC_FL_PUNCH_HOLE && operation != FALLOC_FL_ZERO_RANGE) return -EOPNOTSUPP;
  const uint64_t old_size = vnode.inode->get_size();
  for (const uint64_t end = std::min(offset + size, old_size); operation != 0 && offset < end;) {
    const int64_t count = submit(task, {.offset = offset, .zero_count = end - offset});
    if (count < 0) return count;
    offset += static_cast<uint64_t>(count);
    size -= static_cast<uint64_t>(count);
  }
  return !keeps_size && offset + size > old_size ? truncate(task, offset + size) : 0;
}

int64_t RegularFile::sync(Task& task) {
  if (!vnode.is_on_disk()) return 0;
  if (const auto mapping = shared_state->mapping.lock()) mapping->collect_stores();
  return -Vfs::get(task.kernel).sync(task, vnode.inode, false);
}

int64_t RegularFile::add_seals(int seals) {
  if (!is_open_for_writing(*this) || (shared_state->seals & F_SEAL_SEAL) != 0) return -EPERM;
  const auto mapping = shared_state->mapping.lock();
  if ((seals & F_SEAL_WRITE) != 0 && mapping != nullptr && mapping->is_writable) return -EBUSY;
  shared_state->seals |= seals;
  return 0;
}

std::expected<std::shared_ptr<SharedMemory>, int> RegularFile::get_shared_memory(Task& task, bool is_writable) {
  if (!is_open_for_reading(*this) || (is_writable && !is_open_for_writing(*this))) return std::unexpected(EACCES);
  if (is_writable && (shared_state->seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) != 0) return std::unexpected(EPERM);
  std::shared_ptr<MappedFile> mapping = shared_state->mapping.lock();
  if (mapping == nullptr) shared_state->mapping = mapping = std::make_shared<MappedFile>(task.kernel, vnode.inode);
  mapping->is_writable = mapping->is_writable || is_writable;
  return std::shared_ptr<SharedMemory>(mapping, &mapping->memory);
}

}  // namespace faultline::process
