#include <cstring>

#include <faultline/process/fs/vnode_file.hpp>
#include <faultline/process/net/pipe.hpp>

namespace faultline::process {
namespace {

OpenResult open_unnamed_file(Task& task, const Vnode& directory, int flags, uint32_t permissions) {
  Vfs& vfs = Vfs::get(task.kernel);
  if (!directory.is_directory()) return std::unexpected(directory.exists() ? ENOTDIR : ENOENT);
  if ((flags & O_ACCMODE) == O_RDONLY) return std::unexpected(EINVAL);
  if (const int error = vfs.check_changeable(directory)) return std::unexpected(error);
  const auto inode = vfs.create_unnamed_file(*directory.inode, permissions);
  const std::string path = join_path(directory.path, '#' + std::to_string(inode->attributes.number));
  return open_vnode(task, {path, inode}, flags & ~O_TMPFILE, true);
}

}  // namespace

VnodeFile::VnodeFile(Vfs& vfs, Vnode file, int open_flags)
    : OpenFile(open_flags), vnode(std::move(file)), shared_state(vfs.get_shared_state(vnode)), vfs_(vfs) {
  if ((flags & O_PATH) == 0) vfs_.report_event(vnode, IN_OPEN);
}

VnodeFile::~VnodeFile() {
  shared_state->locks.release_all(static_cast<OpenFile*>(this));
  if ((flags & O_PATH) == 0) vfs_.report_event(vnode, is_open_for_writing(*this) ? IN_CLOSE_WRITE : IN_CLOSE_NOWRITE);
}

void VnodeFile::on_descriptor_closed(Process& process) {
  if ((flags & O_PATH) == 0) shared_state->locks.release_all(&process);
}

std::string VnodeFile::get_path() const {
  return vfs_.get_current_path(vnode) + (vnode.inode != nullptr && vnode.inode->link_count == 0 ? " (deleted)" : "");
}

int64_t VnodeFile::move_position(int64_t offset, int whence, uint64_t size) {
  const auto end = static_cast<int64_t>(size);
  if (whence == SEEK_DATA || whence == SEEK_HOLE) {
    // As on a file system that does not report holes.
    if (offset < 0 || offset >= end) return -ENXIO;
    if (whence == SEEK_HOLE) offset = end;
  } else if (whence == SEEK_CUR || whence == SEEK_END) {
    if (__builtin_add_overflow(offset, whence == SEEK_CUR ? position_ : size, &offset)) return -EINVAL;
  } else if (whence != SEEK_SET) {
    return -EINVAL;
  }
  if (offset < 0) return -EINVAL;
  position_ = static_cast<uint64_t>(offset);
  return offset;
}

int64_t DirectoryFile::seek(int64_t offset, int whence) { return move_position(offset, whence, entries_.size()); }

int64_t DirectoryFile::sync(Task& task) {
  if (vnode.inode == nullptr) return 0;
  if (const Inode::Directory& directory = *vnode.inode->directory; directory.parent != nullptr)
    vnode.inode->set_name(Volume::get_path(*directory.parent, directory.name));
  return -Vfs::get(task.kernel).sync(task, vnode.inode, false);
}

int64_t DirectoryFile::read_entries(Task& task, std::string& bytes, size_t max_size) {
  Vfs& vfs = Vfs::get(task.kernel);
  if (vnode.inode != nullptr && vnode.inode->link_count == 0) return -ENOENT;
  if (position_ == 0 || entries_.empty()) {
    if (vnode.inode != nullptr)
      if (const int error = to_error_number(vnode.inode->begin_read())) return -error;
    entries_ = vfs.list(task, vnode);
  }
  constexpr size_t header_size = offsetof(dirent64, d_name);
  for (; position_ < entries_.size(); ++position_) {
    const DirectoryEntry& entry = entries_[position_];
    const size_t record_size = (header_size + entry.name.size() + 8) / 8 * 8;
    const size_t start = bytes.size();
    if (start + record_size > max_size) return start == 0 ? -EINVAL : static_cast<int64_t>(start);
    const dirent64 header{entry.inode_number, static_cast<off_t>(position_ + 1), static_cast<uint16_t>(record_size),
                          static_cast<uint8_t>(IFTODT(entry.type)), ""};
    bytes.append(reinterpret_cast<const char*>(&header), header_size).append(entry.name).resize(start + record_size);
  }
  return std::ssize(bytes);
}

int64_t ReadOnlyFile::read(Task& /*task*/, std::string& bytes, size_t max_size, std::optional<uint64_t> offset) {
  const uint64_t start = offset.value_or(position_);
  if (vnode.host == nullptr)
    bytes = vnode.synthetic->contents.substr(std::min(start, vnode.synthetic->contents.size()), max_size);
  else if (const int error = vnode.host->read(start, max_size, bytes))
    return -error;
  if (!offset) position_ += bytes.size();
  return std::ssize(bytes);
}

int64_t ReadOnlyFile::seek(int64_t offset, int whence) {
  return move_position(offset, whence, static_cast<uint64_t>(vfs_.get_status(vnode).st_size));
}

std::shared_ptr<VnodeFile> get_vnode_file(Task& task, int descriptor) {
  return std::dynamic_pointer_cast<VnodeFile>(task.process.descriptors.get(descriptor));
}

OpenResult open_vnode(Task& task, Vnode file, int flags, bool is_new) {
  Vfs& vfs = Vfs::get(task.kernel);
  const mode_t type = file.get_type();
  if ((flags & O_DIRECTORY) != 0 && type != S_IFDIR) return std::unexpected(ENOTDIR);
  if ((flags & O_PATH) != 0)
    return std::make_shared<VnodeFile>(vfs, std::move(file), flags & (O_PATH | O_DIRECTORY | O_NOFOLLOW));
  if (type == S_IFLNK) {
    if ((flags & O_NOFOLLOW) != 0) return std::unexpected(ELOOP);
    return file.synthetic->descriptor_file;
  }

  const int access = ((flags & O_ACCMODE) != O_WRONLY ? R_OK : 0) | ((flags & (O_ACCMODE | O_TRUNC)) != 0 ? W_OK : 0);
  if (type == S_IFDIR && ((access & W_OK) != 0 || (flags & O_CREAT) != 0)) return std::unexpected(EISDIR);
  if (const int error = is_new ? 0 : vfs.check_access(file, access)) return std::unexpected(error);
  const int kept_flags = flags & ~(O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_CLOEXEC);
  if (type == S_IFDIR) return std::make_shared<DirectoryFile>(vfs, std::move(file), kept_flags);
  if (type == S_IFIFO) return open_fifo(task, vfs.get_id(file), kept_flags);
  if (type == S_IFCHR)
    if (auto device = file.synthetic->open_device(task.kernel, kept_flags)) return device;
  if (type != S_IFREG) return std::unexpected(ENXIO);
  if (file.host != nullptr) task.kernel.world.add_input_file(file.host->get_path());
  if (file.inode == nullptr) return std::make_shared<ReadOnlyFile>(vfs, std::move(file), kept_flags);

  if (file.is_on_disk() && file.inode->link_count > 0)
    file.inode->set_name(std::string_view(file.path).substr(file.path.find('/', 1) + 1));
  auto regular_file = std::make_shared<RegularFile>(vfs, std::move(file), kept_flags);
  if (const int64_t result = (flags & O_TRUNC) != 0 && !is_new ? regular_file->truncate(task, 0) : 0; result < 0)
    return std::unexpected(static_cast<int>(-result));
  return regular_file;
}

OpenResult open_path(Task& task, int directory_descriptor, std::string_view path, int flags, uint32_t mode) {
  Vfs& vfs = Vfs::get(task.kernel);
  if ((flags & O_PATH) != 0) flags &= O_PATH | O_DIRECTORY | O_NOFOLLOW;
  const bool is_exclusive = (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0;
  auto lookup = vfs.resolve(task, directory_descriptor, path,
                            is_exclusive || (flags & O_NOFOLLOW) != 0 ? LastLink::keep : LastLink::follow);
  if (!lookup) return std::unexpected(lookup.error());
  const uint32_t permissions = mode & ~task.process.umask;
  if ((flags & O_TMPFILE) == O_TMPFILE) return open_unnamed_file(task, lookup->file, flags, permissions);
  if (lookup->file.exists())
    return is_exclusive ? std::unexpected(EEXIST) : open_vnode(task, std::move(lookup->file), flags);
  if ((flags & O_CREAT) == 0) return std::unexpected(ENOENT);
  if (lookup->has_trailing_slash) return std::unexpected(EISDIR);
  if (const int error = vfs.create(*lookup, InodeType::file, permissions)) return std::unexpected(error);
  return open_vnode(task, std::move(lookup->file), flags, true);
}

std::expected<uint64_t, int> create_socket_node(Task& task, std::string_view path) {
  Vfs& vfs = Vfs::get(task.kernel);
  auto lookup = vfs.resolve(task, AT_FDCWD, path, LastLink::keep);
  if (!lookup) return std::unexpected(lookup.error());
  if (const int error = vfs.create(*lookup, InodeType::socket, ACCESSPERMS & ~task.process.umask))
    return std::unexpected(error);
  return vfs.get_id(lookup->file);
}

std::expected<uint64_t, int> find_socket_node(Task& task, std::string_view path) {
  Vfs& vfs = Vfs::get(task.kernel);
  const auto file = vfs.find(task, AT_FDCWD, path, LastLink::follow);
  if (!file) return std::unexpected(file.error());
  // A socket of the host is reported as missing, so that a run does not depend on the host's daemons.
  if (file->inode == nullptr && file->get_type() == S_IFSOCK) return std::unexpected(ENOENT);
  if (file->get_type() != S_IFSOCK) return std::unexpected(ECONNREFUSED);
  return vfs.get_id(*file);
}

}  // namespace faultline::process
