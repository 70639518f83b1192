// The syscalls that open files and change directories.

#include <cstdio>

#include <faultline/process/fs/syscalls.hpp>

namespace faultline::process {
namespace {

// Resolves the path at `address`, without following a symbolic link at its end. Throws a SyscallError on failure.
PathLookup resolve_entry(Task& task, int directory, Address address) {
  const std::string path = task.read_string(address);
  // A trailing slash would make `resolve` follow the link.
  const size_t size = std::max<size_t>(path.find_last_not_of('/') + 1, 1);
  auto lookup = Vfs::get(task.kernel).resolve(task, directory, std::string_view(path).substr(0, size), LastLink::keep);
  if (!lookup) throw SyscallError{lookup.error()};
  lookup->has_trailing_slash = size < path.size();
  return *std::move(lookup);
}

int64_t sys_openat(Task& task, int directory, Address path, int flags, uint32_t mode) {
  // Linux creates no file if it has no descriptor for it.
  if (task.process.descriptors.find_free(0) < 0) return -EMFILE;
  OpenResult file = open_path(task, directory, task.read_string(path), flags, mode);
  return file ? task.process.descriptors.add(*std::move(file), (flags & O_CLOEXEC) != 0) : -file.error();
}

int64_t sys_mkdirat(Task& task, int directory, Address path, uint32_t mode) {
  PathLookup lookup = resolve_entry(task, directory, path);
  return -Vfs::get(task.kernel).create(lookup, InodeType::directory, mode & ~task.process.umask & 01777);
}

int64_t sys_mknodat(Task& task, int directory, Address path, uint32_t mode) {
  const uint32_t kind = mode & S_IFMT;
  if (kind != 0 && kind != S_IFREG && kind != S_IFIFO && kind != S_IFSOCK) return -EPERM;
  const InodeType type = kind == S_IFIFO ? InodeType::fifo : kind == S_IFSOCK ? InodeType::socket : InodeType::file;
  PathLookup lookup = resolve_entry(task, directory, path);
  return -Vfs::get(task.kernel).create(lookup, type, mode & ~task.process.umask);
}

int64_t sys_symlinkat(Task& task, Address target_address, int directory, Address path) {
  const std::string target = task.read_string(target_address);
  if (target.empty()) return -ENOENT;
  PathLookup lookup = resolve_entry(task, directory, path);
  return -Vfs::get(task.kernel).create(lookup, InodeType::symlink, ACCESSPERMS, target);
}

int64_t sys_readlinkat(Task& task, int directory, Address path_address, Address buffer, int size) {
  if (size <= 0) return -EINVAL;
  const auto file = Vfs::get(task.kernel).find(task, directory, task.read_string(path_address), LastLink::keep);
  if (!file) return -file.error();
  if (file->get_type() != S_IFLNK) return -EINVAL;
  const std::string target = file->read_link().substr(0, static_cast<size_t>(size));
  task.write_bytes(buffer, target);
  return std::ssize(target);
}

int64_t sys_linkat(Task& task, int old_directory, Address old_path, int new_directory, Address new_path, int flags) {
  if ((flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0) return -EINVAL;
  Vfs& vfs = Vfs::get(task.kernel);
  const auto file = vfs.find(task, old_directory, task.read_string(old_path),
                             (flags & AT_SYMLINK_FOLLOW) != 0 ? LastLink::follow : LastLink::keep);
  if (!file) return -file.error();
  const PathLookup lookup = resolve_entry(task, new_directory, new_path);
  if (lookup.file.exists()) return -EEXIST;
  if (lookup.has_trailing_slash) return -ENOENT;
  if (const int error = vfs.check_changeable(lookup.parent)) return -error;
  if (file->inode == nullptr || &file->inode->get_volume() != &lookup.parent.inode->get_volume()) return -EXDEV;
  return file->is_directory() ? -EPERM : -vfs.link(lookup, file->inode);
}

// Returns 0 if the entry of `lookup`, which exists, can be removed or replaced. Otherwise returns an errno value.
int check_removable(Vfs& vfs, const PathLookup& lookup, bool expects_directory) {
  if (const int error = vfs.check_changeable(lookup.parent)) return error;
  if (lookup.file.inode == nullptr) return EROFS;
  if (lookup.file.is_directory() != expects_directory) return expects_directory ? ENOTDIR : EISDIR;
  return lookup.has_trailing_slash && !expects_directory ? ENOTDIR : 0;
}

bool has_entries(const Vnode& file) { return file.is_directory() && !file.inode->directory->entries.empty(); }

int64_t sys_unlinkat(Task& task, int directory, Address path, int flags) {
  if ((flags & ~AT_REMOVEDIR) != 0) return -EINVAL;
  Vfs& vfs = Vfs::get(task.kernel);
  const PathLookup lookup = resolve_entry(task, directory, path);
  if (lookup.name.empty()) return flags != 0 ? -EINVAL : -EISDIR;
  if (!lookup.file.exists()) return -ENOENT;
  if (const int error = check_removable(vfs, lookup, flags != 0)) return -error;
  if (has_entries(lookup.file)) return -ENOTEMPTY;
  vfs.update_modification_time(*lookup.parent.inode);
  const IoStatus status = lookup.file.inode->get_volume().unlink({lookup.parent.inode, lookup.name});
  if (lookup.file.inode->link_count == 0) vfs.report_event(lookup.file, IN_DELETE_SELF);
  if (status == IoStatus::ok) vfs.report_event(lookup.file, IN_DELETE);
  return -to_error_number(status);
}

bool is_same_or_below(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) && (path.size() == directory.size() || path[directory.size()] == '/');
}

int64_t sys_renameat2(Task& task, int old_directory, Address old_path, int new_directory, Address new_path,
                      uint32_t flags) {
  if ((flags & RENAME_EXCHANGE) != 0) task.kernel.report_unsupported("renameat2 with RENAME_EXCHANGE");
  if ((flags & ~uint32_t{RENAME_NOREPLACE}) != 0) return -EINVAL;
  Vfs& vfs = Vfs::get(task.kernel);
  const PathLookup from = resolve_entry(task, old_directory, old_path);
  const PathLookup to = resolve_entry(task, new_directory, new_path);
  const auto get_volume = [](const Vnode& file) { return file.inode != nullptr ? &file.inode->get_volume() : nullptr; };
  if (from.name.empty() || to.name.empty()) return -EBUSY;
  if (get_volume(from.parent) != get_volume(to.parent)) return -EXDEV;
  if (!from.file.exists()) return -ENOENT;
  if (to.file.exists() && flags != 0) return -EEXIST;
  const bool is_directory = from.file.is_directory();
  if (const int error = check_removable(vfs, from, is_directory)) return -error;
  if (to.file.inode == from.file.inode) return 0;
  if (is_same_or_below(to.parent.path, from.file.path)) return -EINVAL;
  if (is_same_or_below(from.parent.path, to.file.path)) return -ENOTEMPTY;
  if (const int error = to.file.exists() ? check_removable(vfs, to, is_directory) : vfs.check_changeable(to.parent))
    return -error;
  if (to.has_trailing_slash && !is_directory) return -ENOTDIR;
  if (has_entries(to.file)) return -ENOTEMPTY;

  Inode& inode = *from.file.inode;
  vfs.update_modification_time(*from.parent.inode);
  vfs.update_modification_time(*to.parent.inode);
  inode.attributes.change_time = task.kernel.get_wall_time();
  const IoStatus status = inode.get_volume().rename({from.parent.inode, from.name}, {to.parent.inode, to.name});
  if (!from.parent.inode->directory->entries.contains(from.name)) {
    inode.set_name(Volume::get_path(*to.parent.inode, to.name));
    const auto cookie = static_cast<uint32_t>(inode.get_volume().get_write_count());
    vfs.report_event(from.file, IN_MOVED_FROM, cookie);
    vfs.report_event({to.file.path, from.file.inode}, IN_MOVED_TO, cookie);
    vfs.report_event(from.file, IN_MOVE_SELF);
    if (to.file.exists() && to.file.inode->link_count == 0) vfs.report_event(to.file, IN_DELETE_SELF);
    for (auto& [id, process] : task.kernel.processes)
      if (is_same_or_below(process.working_directory, from.file.path))
        process.working_directory.replace(0, from.file.path.size(), to.file.path);
  }
  return -to_error_number(status);
}

int64_t change_working_directory(Task& task, int directory, std::string_view path) {
  Vfs& vfs = Vfs::get(task.kernel);
  const auto file = vfs.find(task, directory, path, LastLink::follow);
  if (!file) return -file.error();
  if (!file->is_directory()) return -ENOTDIR;
  if (const int error = vfs.check_access(*file, X_OK)) return -error;
  task.process.working_directory = file->path;
  return 0;
}

int64_t sys_chdir(Task& task, Address path) { return change_working_directory(task, AT_FDCWD, task.read_string(path)); }

int64_t sys_fchdir(Task& task, int descriptor) {
  return descriptor < 0 ? -EBADF : change_working_directory(task, descriptor, ".");
}

int64_t sys_getcwd(Task& task, Address buffer, size_t size) {
  if (!Vfs::get(task.kernel).find(task, AT_FDCWD, ".", LastLink::follow)) return -ENOENT;
  const std::string path = task.process.working_directory + '\0';
  if (path.size() > size) return -ERANGE;
  task.write_bytes(buffer, path);
  return std::ssize(path);
}

int64_t sys_umask(Task& task, uint32_t mask) { return std::exchange(task.process.umask, mask & ACCESSPERMS); }

int64_t sys_open(Task& task, Address path, int flags, uint32_t mode) {
  return sys_openat(task, AT_FDCWD, path, flags, mode);
}
int64_t sys_creat(Task& task, Address path, uint32_t mode) {
  return sys_open(task, path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}
int64_t sys_mkdir(Task& task, Address path, uint32_t mode) { return sys_mkdirat(task, AT_FDCWD, path, mode); }
int64_t sys_mknod(Task& task, Address path, uint32_t mode) { return sys_mknodat(task, AT_FDCWD, path, mode); }
int64_t sys_symlink(Task& task, Address target, Address path) { return sys_symlinkat(task, target, AT_FDCWD, path); }
int64_t sys_readlink(Task& task, Address path, Address buffer, int size) {
  return sys_readlinkat(task, AT_FDCWD, path, buffer, size);
}
int64_t sys_link(Task& task, Address old_path, Address new_path) {
  return sys_linkat(task, AT_FDCWD, old_path, AT_FDCWD, new_path, 0);
}
int64_t sys_unlink(Task& task, Address path) { return sys_unlinkat(task, AT_FDCWD, path, 0); }
int64_t sys_rmdir(Task& task, Address path) { return sys_unlinkat(task, AT_FDCWD, path, AT_REMOVEDIR); }
int64_t sys_renameat(Task& task, int old_directory, Address old_path, int new_directory, Address new_path) {
  return sys_renameat2(task, old_directory, old_path, new_directory, new_path, 0);
}
int64_t sys_rename(Task& task, Address old_path, Address new_path) {
  return sys_renameat(task, AT_FDCWD, old_path, AT_FDCWD, new_path);
}

}  // namespace

void add_path_syscalls(SyscallTable& table) {
  table.add<sys_openat>(SYS_openat);
  table.add<sys_open>(SYS_open);
  table.add<sys_creat>(SYS_creat);
  table.add<sys_mkdirat>(SYS_mkdirat);
  table.add<sys_mkdir>(SYS_mkdir);
  table.add<sys_mknodat>(SYS_mknodat);
  table.add<sys_mknod>(SYS_mknod);
  table.add<sys_symlinkat>(SYS_symlinkat);
  table.add<sys_symlink>(SYS_symlink);
  table.add<sys_readlinkat>(SYS_readlinkat);
  table.add<sys_readlink>(SYS_readlink);
  table.add<sys_linkat>(SYS_linkat);
  table.add<sys_link>(SYS_link);
  table.add<sys_unlinkat>(SYS_unlinkat);
  table.add<sys_unlink>(SYS_unlink);
  table.add<sys_rmdir>(SYS_rmdir);
  table.add<sys_renameat2>(SYS_renameat2);
  table.add<sys_renameat>(SYS_renameat);
  table.add<sys_rename>(SYS_rename);
  table.add<sys_chdir>(SYS_chdir);
  table.add<sys_fchdir>(SYS_fchdir);
  table.add<sys_getcwd>(SYS_getcwd);
  table.add<sys_umask>(SYS_umask);
}

}  // namespace faultline::process
