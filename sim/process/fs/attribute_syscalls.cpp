// The syscalls that read and change the attributes of files and file systems.

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include <faultline/process/fs/syscalls.hpp>

namespace faultline::process {
namespace {

// The file that a syscall names. A pipe, a socket or an open device has only `open_file`.
struct AttributeTarget {
  Vnode vnode;
  std::shared_ptr<OpenFile> open_file;
};

// Both overloads throw a SyscallError on failure.
AttributeTarget find_target(Task& task, int descriptor) {
  if (const auto file = get_vnode_file(task, descriptor)) return {file->vnode};
  return {.open_file = task.process.descriptors.get(descriptor)};
}

// `flags` may have AT_EMPTY_PATH and AT_SYMLINK_NOFOLLOW. A missing file is too frequent for an exception.
std::expected<AttributeTarget, int> try_find_target(Task& task, int directory, Address path_address, int flags) {
  const bool allows_empty_path = (flags & AT_EMPTY_PATH) != 0;
  std::string path = path_address == 0 && allows_empty_path ? "" : task.read_string(path_address);
  if (path.empty() && allows_empty_path) {
    if (directory != AT_FDCWD) return find_target(task, directory);
    path = ".";
  }
  const LastLink last_link = (flags & AT_SYMLINK_NOFOLLOW) != 0 ? LastLink::keep : LastLink::follow;
  auto file = Vfs::get(task.kernel).find(task, directory, path, last_link);
  if (!file) return std::unexpected(file.error());
  if (last_link == LastLink::follow && file->get_type() == S_IFLNK && file->synthetic != nullptr)
    return AttributeTarget{.open_file = file->synthetic->descriptor_file};
  return AttributeTarget{*std::move(file)};
}

AttributeTarget find_target(Task& task, int directory, Address path, int flags) {
  auto target = try_find_target(task, directory, path, flags);
  if (!target) throw SyscallError{target.error()};
  return *std::move(target);
}

struct stat get_target_status(Task& task, const AttributeTarget& target) {
  if (target.open_file == nullptr) return Vfs::get(task.kernel).get_status(target.vnode);
  struct stat status = make_default_status();
  target.open_file->get_status(status);
  return status;
}

std::expected<struct stat, int> find_status(Task& task, int directory, Address path, int flags) {
  if ((flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE)) != 0)
    return std::unexpected(EINVAL);
  const auto target = try_find_target(task, directory, path, flags);
  if (!target) return std::unexpected(target.error());
  return get_target_status(task, *target);
}

int64_t sys_fstatat(Task& task, int directory, Address path, Address buffer, int flags) {
  const auto status = find_status(task, directory, path, flags);
  if (!status) return -status.error();
  task.write(buffer, *status);
  return 0;
}

int64_t sys_fstat(Task& task, int descriptor, Address buffer) {
  task.write(buffer, get_target_status(task, find_target(task, descriptor)));
  return 0;
}

int64_t sys_statx(Task& task, int directory, Address path, int flags, uint32_t /*mask*/, Address buffer) {
  const auto status = find_status(task, directory, path, flags);
  if (!status) return -status.error();
  const auto convert_time = [](const timespec& time) {
    return statx_timestamp{time.tv_sec, static_cast<uint32_t>(time.tv_nsec), 0};
  };
  struct statx result{};
  result.stx_mask = STATX_BASIC_STATS;
  result.stx_blksize = static_cast<uint32_t>(status->st_blksize);
  result.stx_nlink = static_cast<uint32_t>(status->st_nlink);
  result.stx_uid = status->st_uid;
  result.stx_gid = status->st_gid;
  result.stx_mode = static_cast<uint16_t>(status->st_mode);
  result.stx_ino = status->st_ino;
  result.stx_size = static_cast<uint64_t>(status->st_size);
  result.stx_blocks = static_cast<uint64_t>(status->st_blocks);
  result.stx_atime = convert_time(status->st_atim);
  result.stx_mtime = convert_time(status->st_mtim);
  result.stx_ctime = convert_time(status->st_ctim);
  result.stx_rdev_major = major(status->st_rdev);
  result.stx_rdev_minor = minor(status->st_rdev);
  result.stx_dev_major = major(status->st_dev);
  result.stx_dev_minor = minor(status->st_dev);
  task.write(buffer, result);
  return 0;
}

int64_t sys_faccessat2(Task& task, int directory, Address path, int access, int flags) {
  if ((access & ~(R_OK | W_OK | X_OK)) != 0) return -EINVAL;
  const auto target = try_find_target(task, directory, path, flags);
  if (!target) return -target.error();
  return target->open_file != nullptr ? 0 : -Vfs::get(task.kernel).check_access(target->vnode, access);
}

// Returns nullptr for a pipe or a socket, whose attributes have no effect. Throws a SyscallError for a read-only file.
InodeAttributes* get_changeable_attributes(Task& task, const AttributeTarget& target) {
  if (target.open_file != nullptr) return nullptr;
  if (target.vnode.inode == nullptr) throw SyscallError{target.vnode.host != nullptr ? EROFS : EPERM};
  target.vnode.inode->attributes.change_time = task.kernel.get_wall_time();
  Vfs::get(task.kernel).report_event(target.vnode, IN_ATTRIB);
  return &target.vnode.inode->attributes;
}

int64_t change_permissions(Task& task, const AttributeTarget& target, uint32_t mode) {
  if (InodeAttributes* attributes = get_changeable_attributes(task, target)) attributes->permissions = mode & ALLPERMS;
  return 0;
}

int64_t change_owner(Task& task, const AttributeTarget& target, uint32_t user, uint32_t group) {
  get_changeable_attributes(task, target);
  return (user == UINT32_MAX || user == guest_user_id) && (group == UINT32_MAX || group == guest_group_id) ? 0 : -EPERM;
}

// `times` are the access time and the modification time.
int64_t change_times(Task& task, const AttributeTarget& target, const std::array<timespec, 2>& times) {
  constexpr time_t max_seconds = Duration::max() / 1s - 1;
  for (const timespec& time : times)
    if (time.tv_nsec != UTIME_NOW && time.tv_nsec != UTIME_OMIT && (time.tv_nsec < 0 || Duration(time.tv_nsec) >= 1s))
      return -EINVAL;
  InodeAttributes* attributes = get_changeable_attributes(task, target);
  if (attributes == nullptr) return 0;
  const auto convert_time = [&](const timespec& time, Duration old_time) -> Duration {
    if (time.tv_nsec == UTIME_OMIT) return old_time;
    if (time.tv_nsec == UTIME_NOW) return attributes->change_time;
    return std::clamp(time.tv_sec, -max_seconds, max_seconds) * 1s + Duration(time.tv_nsec);
  };
  attributes->access_time = convert_time(times[0], attributes->access_time);
  attributes->modification_time = convert_time(times[1], attributes->modification_time);
  return 0;
}

constexpr std::array<timespec, 2> current_file_times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};

int64_t sys_utimensat(Task& task, int directory, Address path, Address times, int flags) {
  return change_times(task, path == 0 ? find_target(task, directory) : find_target(task, directory, path, flags),
                      times != 0 ? task.read<std::array<timespec, 2>>(times) : current_file_times);
}

int64_t sys_utimes(Task& task, Address path, Address address) {
  std::array<timespec, 2> times = current_file_times;
  if (address != 0)
    std::ranges::transform(task.read<std::array<timeval, 2>>(address), times.begin(), [](const timeval& time) {
      return timespec{time.tv_sec, std::clamp<long>(time.tv_usec, -1, 1'000'000) * 1000};
    });
  return change_times(task, find_target(task, AT_FDCWD, path, 0), times);
}

int64_t sys_utime(Task& task, Address path, Address address) {
  std::array<timespec, 2> times = current_file_times;
  if (address != 0) times = {{{task.read<time_t>(address), 0}, {task.read<time_t>(address + sizeof(time_t)), 0}}};
  return change_times(task, find_target(task, AT_FDCWD, path, 0), times);
}

int64_t write_file_system_status(Task& task, const AttributeTarget& target, Address buffer) {
  constexpr uint64_t default_capacity = uint64_t{64} << 30;
  constexpr long valid_flags_marker = 0x20;  // Linux's ST_VALID.
  const Vnode& file = target.vnode;
  uint64_t capacity = default_capacity;
  uint64_t used_bytes = 0;
  if (file.is_on_disk()) {
    const uint64_t configured_capacity = task.kernel.machine.disk_options.capacity;
    if (configured_capacity != UINT64_MAX) capacity = configured_capacity;
    used_bytes = file.inode->get_volume().get_used_bytes();
  }
  struct statfs status{};
  status.f_type = file.is_on_disk() || file.host != nullptr ? EXT4_SUPER_MAGIC : TMPFS_MAGIC;
  if (file.synthetic != nullptr && file.path.starts_with("/proc")) status.f_type = PROC_SUPER_MAGIC;
  if (file.synthetic != nullptr && file.path.starts_with("/sys")) status.f_type = SYSFS_MAGIC;
  status.f_bsize = status.f_frsize = FileContents::page_size;
  status.f_blocks = capacity / FileContents::page_size;
  status.f_bfree = status.f_bavail = (capacity - std::min(used_bytes, capacity)) / FileContents::page_size;
  status.f_files = status.f_ffree = uint64_t{1} << 22;
  status.f_namelen = NAME_MAX;
  status.f_flags = valid_flags_marker | (file.inode == nullptr ? ST_RDONLY : 0);
  task.write(buffer, status);
  return 0;
}

// As on a file system without extended attributes.
int64_t sys_access_extended_attribute(Task& task, Address path) {
  find_target(task, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW);
  return -EOPNOTSUPP;
}

int64_t sys_access_descriptor_attribute(Task& task, int descriptor) {
  find_target(task, descriptor);
  return -EOPNOTSUPP;
}

int64_t sys_stat(Task& task, Address path, Address buffer) { return sys_fstatat(task, AT_FDCWD, path, buffer, 0); }
int64_t sys_lstat(Task& task, Address path, Address buffer) {
  return sys_fstatat(task, AT_FDCWD, path, buffer, AT_SYMLINK_NOFOLLOW);
}
int64_t sys_faccessat(Task& task, int directory, Address path, int access) {
  return sys_faccessat2(task, directory, path, access, 0);
}
int64_t sys_access(Task& task, Address path, int access) { return sys_faccessat(task, AT_FDCWD, path, access); }
int64_t sys_fchmodat(Task& task, int directory, Address path, uint32_t mode) {
  return change_permissions(task, find_target(task, directory, path, 0), mode);
}
int64_t sys_chmod(Task& task, Address path, uint32_t mode) { return sys_fchmodat(task, AT_FDCWD, path, mode); }
int64_t sys_fchmod(Task& task, int descriptor, uint32_t mode) {
  return change_permissions(task, find_target(task, descriptor), mode);
}
int64_t sys_fchownat(Task& task, int directory, Address path, uint32_t user, uint32_t group, int flags) {
  return change_owner(task, find_target(task, directory, path, flags), user, group);
}
int64_t sys_chown(Task& task, Address path, uint32_t user, uint32_t group) {
  return sys_fchownat(task, AT_FDCWD, path, user, group, 0);
}
int64_t sys_lchown(Task& task, Address path, uint32_t user, uint32_t group) {
  return sys_fchownat(task, AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW);
}
int64_t sys_fchown(Task& task, int descriptor, uint32_t user, uint32_t group) {
  return change_owner(task, find_target(task, descriptor), user, group);
}
int64_t sys_statfs(Task& task, Address path, Address buffer) {
  return write_file_system_status(task, find_target(task, AT_FDCWD, path, 0), buffer);
}
int64_t sys_fstatfs(Task& task, int descriptor, Address buffer) {
  return write_file_system_status(task, find_target(task, descriptor), buffer);
}

}  // namespace

void add_attribute_syscalls(SyscallTable& table) {
  table.add<sys_fstatat>(SYS_newfstatat);
  table.add<sys_fstat>(SYS_fstat);
  table.add<sys_stat>(SYS_stat);
  table.add<sys_lstat>(SYS_lstat);
  table.add<sys_statx>(SYS_statx);
  table.add<sys_faccessat2>(SYS_faccessat2);
  table.add<sys_faccessat>(SYS_faccessat);
  table.add<sys_access>(SYS_access);
  table.add<sys_fchmodat>(SYS_fchmodat);
  table.add<sys_chmod>(SYS_chmod);
  table.add<sys_fchmod>(SYS_fchmod);
  table.add<sys_fchownat>(SYS_fchownat);
  table.add<sys_chown>(SYS_chown);
  table.add<sys_lchown>(SYS_lchown);
  table.add<sys_fchown>(SYS_fchown);
  table.add<sys_utimensat>(SYS_utimensat);
  table.add<sys_utimes>(SYS_utimes);
  table.add<sys_utime>(SYS_utime);
  table.add<sys_statfs>(SYS_statfs);
  table.add<sys_fstatfs>(SYS_fstatfs);
  for (const int number : {SYS_getxattr, SYS_lgetxattr, SYS_setxattr, SYS_lsetxattr, SYS_listxattr, SYS_llistxattr,
                           SYS_removexattr, SYS_lremovexattr})
    table.add<sys_access_extended_attribute>(number);
  for (const int number : {SYS_fgetxattr, SYS_fsetxattr, SYS_flistxattr, SYS_fremovexattr})
    table.add<sys_access_descriptor_attribute>(number);
}

}  // namespace faultline::process
