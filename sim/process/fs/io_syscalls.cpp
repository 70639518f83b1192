// The syscalls that read, write and sync the data of any open file.

#include <climits>

#include <faultline/process/fs/syscalls.hpp>

namespace faultline::process {
namespace {

constexpr size_t max_transfer_size = 0x7fff'f000;  // Linux's MAX_RW_COUNT.
constexpr size_t max_copy_size = size_t{1} << 20;  // Of one sendfile or copy_file_range.

using Offset = std::optional<uint64_t>;

std::shared_ptr<OpenFile> get_readable_file(Task& task, int descriptor) {
  std::shared_ptr<OpenFile> file = task.process.descriptors.get(descriptor);
  if (!is_open_for_reading(*file)) throw SyscallError{EBADF};
  return file;
}

std::shared_ptr<OpenFile> get_writable_file(Task& task, int descriptor) {
  std::shared_ptr<OpenFile> file = task.process.descriptors.get(descriptor);
  if (!is_open_for_writing(*file)) throw SyscallError{EBADF};
  return file;
}

uint64_t validate_offset(OpenFile& file, int64_t offset) {
  if (offset < 0) throw SyscallError{EINVAL};
  if (file.seek(0, SEEK_CUR) == -ESPIPE) throw SyscallError{ESPIPE};
  return static_cast<uint64_t>(offset);
}

std::vector<iovec> read_io_vector(Task& task, Address address, int count) {
  if (count < 0 || count > IOV_MAX) throw SyscallError{EINVAL};
  std::vector<iovec> buffers = task.read_array<iovec>(address, static_cast<size_t>(count));
  size_t remaining_size = max_transfer_size;
  for (iovec& buffer : buffers) {
    if (buffer.iov_len > SSIZE_MAX) throw SyscallError{EINVAL};
    buffer.iov_len = std::min(buffer.iov_len, remaining_size);
    remaining_size -= buffer.iov_len;
  }
  return buffers;
}

int64_t read_into_buffer(Task& task, OpenFile& file, Address buffer, size_t size, Offset offset) {
  std::string bytes;
  const int64_t result = file.read(task, bytes, std::min(size, max_transfer_size), offset);
  if (result > 0) task.write_bytes(buffer, bytes);
  return result;
}

int64_t sys_read(Task& task, int descriptor, Address buffer, size_t size) {
  return read_into_buffer(task, *get_readable_file(task, descriptor), buffer, size, {});
}

int64_t sys_pread(Task& task, int descriptor, Address buffer, size_t size, int64_t offset) {
  const auto file = get_readable_file(task, descriptor);
  return read_into_buffer(task, *file, buffer, size, validate_offset(*file, offset));
}

int64_t sys_write(Task& task, int descriptor, Address buffer, size_t size) {
  const auto file = get_writable_file(task, descriptor);
  return file->write(task, task.read_bytes(buffer, std::min(size, max_transfer_size)), {});
}

int64_t sys_pwrite(Task& task, int descriptor, Address buffer, size_t size, int64_t offset) {
  const auto file = get_writable_file(task, descriptor);
  const uint64_t start = validate_offset(*file, offset);
  return file->write(task, task.read_bytes(buffer, std::min(size, max_transfer_size)), start);
}

// In both, an `offset` of -1 stands for the file position.
int64_t sys_preadv2(Task& task, int descriptor, Address vector, int count, int64_t offset, int /*high*/, int flags) {
  const auto file = get_readable_file(task, descriptor);
  if ((flags & ~RWF_HIPRI) != 0) return -EOPNOTSUPP;
  const std::vector<iovec> buffers = read_io_vector(task, vector, count);
  size_t size = 0;
  for (const iovec& buffer : buffers) size += buffer.iov_len;
  std::string bytes;
  const int64_t result = file->read(task, bytes, size, offset == -1 ? Offset() : validate_offset(*file, offset));
  std::string_view rest = result > 0 ? bytes : std::string_view();
  for (const iovec& buffer : buffers) {
    const std::string_view part = rest.substr(0, buffer.iov_len);
    if (!part.empty()) task.write_bytes(reinterpret_cast<Address>(buffer.iov_base), part);
    rest.remove_prefix(part.size());
  }
  return result;
}

int64_t sys_pwritev2(Task& task, int descriptor, Address vector, int count, int64_t offset, int /*high*/, int flags) {
  const auto file = get_writable_file(task, descriptor);
  if ((flags & ~(RWF_HIPRI | RWF_DSYNC | RWF_SYNC)) != 0) return -EOPNOTSUPP;
  const Offset start = offset == -1 ? Offset() : validate_offset(*file, offset);
  std::string bytes;
  iovec previous{};
  for (const iovec& buffer : read_io_vector(task, vector, count)) {
    // PostgreSQL fills a file by repeating one buffer.
    if (buffer.iov_base == previous.iov_base && buffer.iov_len == previous.iov_len)
      bytes.append(bytes, bytes.size() - buffer.iov_len);
    else if (buffer.iov_len > 0)
      bytes += task.read_bytes(reinterpret_cast<Address>(buffer.iov_base), buffer.iov_len);
    previous = buffer;
  }
  const int64_t size = file->write(task, bytes, start);
  const int64_t sync_result = size > 0 && (flags & (RWF_DSYNC | RWF_SYNC)) != 0 ? file->sync(task) : 0;
  return sync_result < 0 && sync_result != -EINVAL ? sync_result : size;
}

int64_t sys_readv(Task& task, int descriptor, Address vector, int count) {
  return sys_preadv2(task, descriptor, vector, count, -1, 0, 0);
}

int64_t sys_writev(Task& task, int descriptor, Address vector, int count) {
  return sys_pwritev2(task, descriptor, vector, count, -1, 0, 0);
}

int64_t sys_preadv(Task& task, int descriptor, Address vector, int count, int64_t offset) {
  return offset < 0 ? -EINVAL : sys_preadv2(task, descriptor, vector, count, offset, 0, 0);
}

int64_t sys_pwritev(Task& task, int descriptor, Address vector, int count, int64_t offset) {
  return offset < 0 ? -EINVAL : sys_pwritev2(task, descriptor, vector, count, offset, 0, 0);
}

int64_t sys_lseek(Task& task, int descriptor, int64_t offset, int whence) {
  return get_usable_file(task, descriptor)->seek(offset, whence);
}

// Each offset is read from its address and written back. With a null address, the file position is used.
int64_t copy_data(Task& task, OpenFile& input, Address input_offset, OpenFile& output, Address output_offset,
                  size_t size) {
  const int64_t input_start = input_offset != 0 ? task.read<int64_t>(input_offset) : input.seek(0, SEEK_CUR);
  if (input_start < 0) return -EINVAL;
  const Offset output_start =
      output_offset != 0 ? validate_offset(output, task.read<int64_t>(output_offset)) : Offset();
  std::string bytes;
  int64_t count = input.read(task, bytes, std::min(size, max_copy_size), validate_offset(input, input_start));
  if (count > 0) count = output.write(task, bytes, output_start);
  if (count <= 0) return count;
  if (input_offset != 0)
    task.write(input_offset, input_start + count);
  else
    input.seek(input_start + count, SEEK_SET);
  if (output_start) task.write(output_offset, *output_start + static_cast<uint64_t>(count));
  return count;
}

int64_t sys_sendfile(Task& task, int output_descriptor, int input_descriptor, Address offset, size_t size) {
  const auto input = get_readable_file(task, input_descriptor);
  const auto output = get_writable_file(task, output_descriptor);
  if (dynamic_cast<RegularFile*>(output.get()) != nullptr && (output->flags & O_APPEND) != 0) return -EINVAL;
  return copy_data(task, *input, offset, *output, 0, size);
}

int64_t sys_copy_file_range(Task& task, int input_descriptor, Address input_offset, int output_descriptor,
                            Address output_offset, size_t size, uint32_t flags) {
  const auto input = std::dynamic_pointer_cast<VnodeFile>(get_readable_file(task, input_descriptor));
  const auto output = std::dynamic_pointer_cast<RegularFile>(get_writable_file(task, output_descriptor));
  if (flags != 0 || input == nullptr || output == nullptr) return -EINVAL;
  if ((output->flags & O_APPEND) != 0) return -EBADF;
  return copy_data(task, *input, input_offset, *output, output_offset, size);
}

// As on Linux for files that cannot be spliced. Callers then fall back to read and write.
int64_t sys_splice(Task& /*task*/) { return -EINVAL; }

int64_t sys_getdents64(Task& task, int descriptor, Address buffer, uint32_t size) {
  const auto directory = std::dynamic_pointer_cast<DirectoryFile>(get_usable_file(task, descriptor));
  if (directory == nullptr) return -ENOTDIR;
  std::string bytes;
  const int64_t result = directory->read_entries(task, bytes, size);
  if (result > 0) task.write_bytes(buffer, bytes);
  return result;
}

int64_t sys_ftruncate(Task& task, int descriptor, int64_t size) {
  const auto file = std::dynamic_pointer_cast<RegularFile>(get_usable_file(task, descriptor));
  if (size < 0 || file == nullptr || !is_open_for_writing(*file)) return -EINVAL;
  return file->truncate(task, static_cast<uint64_t>(size));
}

int64_t sys_truncate(Task& task, Address path, int64_t size) {
  if (size < 0) return -EINVAL;
  const OpenResult opened = open_path(task, AT_FDCWD, task.read_string(path), O_WRONLY | O_NONBLOCK);
  if (!opened) return -opened.error();
  auto* file = dynamic_cast<RegularFile*>(opened->get());
  return file != nullptr ? file->truncate(task, static_cast<uint64_t>(size)) : -EINVAL;
}

int64_t sys_fallocate(Task& task, int descriptor, int mode, int64_t offset, int64_t size) {
  const auto file = std::dynamic_pointer_cast<RegularFile>(get_writable_file(task, descriptor));
  if (offset < 0 || size <= 0) return -EINVAL;
  if (file == nullptr) return -ENODEV;
  return file->allocate(task, mode, static_cast<uint64_t>(offset), static_cast<uint64_t>(size));
}

int64_t sys_fsync(Task& task, int descriptor) { return get_usable_file(task, descriptor)->sync(task); }

int64_t sys_sync(Task& task) {
  Vfs& vfs = Vfs::get(task.kernel);
  vfs.collect_mapped_stores();
  vfs.sync(task, vfs.get_disk_volume().get_root(), true);
  return 0;
}

int64_t sys_syncfs(Task& task, int descriptor) {
  const auto file = std::dynamic_pointer_cast<VnodeFile>(get_usable_file(task, descriptor));
  if (file == nullptr || !file->vnode.is_on_disk()) return 0;
  Vfs& vfs = Vfs::get(task.kernel);
  vfs.collect_mapped_stores();
  return -vfs.sync(task, file->vnode.inode, true);
}

// It flushes neither metadata nor the drive's cache, so it makes nothing durable.
int64_t sys_sync_file_range(Task& task, int descriptor, int64_t offset, int64_t size, uint32_t flags) {
  constexpr uint32_t valid_flags = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  const auto file = get_vnode_file(task, descriptor);
  if (offset < 0 || size < 0 || (flags & ~valid_flags) != 0) return -EINVAL;
  return file != nullptr ? 0 : -ESPIPE;
}

int64_t sys_fadvise(Task& task, int descriptor, int64_t /*offset*/, int64_t size, int advice) {
  const auto file = get_usable_file(task, descriptor);
  if (file->seek(0, SEEK_CUR) == -ESPIPE) return -ESPIPE;
  if (size < 0 || advice < POSIX_FADV_NORMAL || advice > POSIX_FADV_NOREUSE) return -EINVAL;
  auto* regular_file = dynamic_cast<RegularFile*>(file.get());
  if (regular_file != nullptr && advice == POSIX_FADV_DONTNEED) regular_file->drop_cache();
  return 0;
}

int64_t sys_readahead(Task& task, int descriptor) {
  return std::dynamic_pointer_cast<VnodeFile>(get_readable_file(task, descriptor)) != nullptr ? 0 : -EINVAL;
}

}  // namespace

void add_io_syscalls(SyscallTable& table) {
  table.add<sys_read>(SYS_read);
  table.add<sys_pread>(SYS_pread64);
  table.add<sys_readv>(SYS_readv);
  table.add<sys_preadv>(SYS_preadv);
  table.add<sys_preadv2>(SYS_preadv2);
  table.add<sys_write>(SYS_write);
  table.add<sys_pwrite>(SYS_pwrite64);
  table.add<sys_writev>(SYS_writev);
  table.add<sys_pwritev>(SYS_pwritev);
  table.add<sys_pwritev2>(SYS_pwritev2);
  table.add<sys_lseek>(SYS_lseek);
  table.add<sys_sendfile>(SYS_sendfile);
  table.add<sys_copy_file_range>(SYS_copy_file_range);
  table.add<sys_splice>(SYS_splice);
  table.add<sys_getdents64>(SYS_getdents64);
  table.add<sys_ftruncate>(SYS_ftruncate);
  table.add<sys_truncate>(SYS_truncate);
  table.add<sys_fallocate>(SYS_fallocate);
  table.add<sys_fsync>(SYS_fsync);
  table.add<sys_fsync>(SYS_fdatasync);
  table.add<sys_sync>(SYS_sync);
  table.add<sys_syncfs>(SYS_syncfs);
  table.add<sys_sync_file_range>(SYS_sync_file_range);
  table.add<sys_fadvise>(SYS_fadvise64);
  table.add<sys_readahead>(SYS_readahead);
}

void add_file_syscalls(SyscallTable& table) {
  add_io_syscalls(table);
  add_descriptor_syscalls(table);
  add_path_syscalls(table);
  add_attribute_syscalls(table);
  add_inotify_syscalls(table);
}

}  // namespace faultline::process
