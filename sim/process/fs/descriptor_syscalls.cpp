// The syscalls that duplicate, close, configure and lock descriptors.

#include <linux/close_range.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <faultline/base/format.hpp>
#include <faultline/process/fs/syscalls.hpp>

namespace faultline::process {
namespace {

constexpr int kernel_large_file_flag = 0100000;  // Linux reports it for every file that was opened by path.

// Sends SIGIO to the owner of a file that has O_ASYNC.
class IoSignalSender final : public WaitQueue::Entry {
 public:
  IoSignalSender(Kernel& kernel, OpenFile& file) : kernel_(kernel), file_(file) { file.changed.subscribe(*this); }

  void on_notify(uint32_t events) override {
    if ((file_.flags & O_ASYNC) == 0 || (events & POLLIN) == 0 || kernel_.machine.state == Actor::State::down) return;
    if (Process* owner = kernel_.find_process(file_.owner_id)) send_signal(*owner, make_signal_info(SIGIO, SI_KERNEL));
  }

 private:
  Kernel& kernel_;
  OpenFile& file_;
};

int64_t sys_close(Task& task, int descriptor) { return task.process.descriptors.close(descriptor); }

int64_t sys_close_range(Task& task, uint32_t first, uint32_t last, uint32_t flags) {
  if (first > last || (flags & ~(CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC)) != 0) return -EINVAL;
  DescriptorTable& table = task.process.descriptors;
  for (uint32_t index = first; index <= last && std::cmp_less(index, table.get_end()); ++index) {
    if ((flags & CLOSE_RANGE_CLOEXEC) == 0)
      table.close(static_cast<int>(index));
    else if (DescriptorTable::Entry* entry = table.find(static_cast<int>(index)))
      entry->closes_on_exec = true;
  }
  return 0;
}

int64_t sys_dup(Task& task, int descriptor) {
  return task.process.descriptors.add(task.process.descriptors.get(descriptor), false);
}

int64_t sys_dup3(Task& task, int descriptor, int new_descriptor, int flags) {
  if (descriptor == new_descriptor || (flags & ~O_CLOEXEC) != 0) return -EINVAL;
  return task.process.descriptors.replace(new_descriptor, task.process.descriptors.get(descriptor), flags != 0);
}

int64_t sys_dup2(Task& task, int descriptor, int new_descriptor) {
  if (descriptor != new_descriptor) return sys_dup3(task, descriptor, new_descriptor, 0);
  return task.process.descriptors.find(descriptor) != nullptr ? descriptor : -EBADF;
}

int64_t sys_memfd_create(Task& task, Address name, uint32_t flags) {
  if ((flags & ~(MFD_CLOEXEC | MFD_ALLOW_SEALING)) != 0) return -EINVAL;
  Vfs& vfs = Vfs::get(task.kernel);
  const auto file = std::make_shared<RegularFile>(
      vfs,
      Vnode{"/memfd:" + task.read_string(name),
            vfs.create_unnamed_file(*vfs.get_shared_memory_volume().get_root(), ACCESSPERMS)},
      O_RDWR);
  if ((flags & MFD_ALLOW_SEALING) != 0) file->shared_state->seals = 0;
  return task.process.descriptors.add(file, (flags & MFD_CLOEXEC) != 0);
}

std::shared_ptr<VnodeFile> get_lockable_file(Task& task, int descriptor) {
  const auto file = get_usable_file(task, descriptor);
  if (auto vnode_file = std::dynamic_pointer_cast<VnodeFile>(file)) return vnode_file;
  task.kernel.report_unsupported(fmt::format("a lock on {}", file->get_path()));
}

int64_t acquire_lock(Task& task, FileLocks& locks, const FileLocks::Lock& request, bool may_block) {
  std::map<int, int>& holder_by_waiter = Vfs::get(task.kernel).lock_holder_by_waiter;
  while (const FileLocks::Lock* conflict = locks.find_conflict(request)) {
    if (!may_block) return -EAGAIN;
    // Linux also follows at most ten processes.
    auto edge = holder_by_waiter.find(conflict->process_id);
    for (int depth = 0; depth < 10 && edge != holder_by_waiter.end(); ++depth) {
      if (edge->second == request.process_id && request.process_id > 0) return -EDEADLK;
      edge = holder_by_waiter.find(edge->second);
    }
    if (request.process_id > 0) holder_by_waiter[request.process_id] = conflict->process_id;
    bool has_waited = false;
    const WaitResult result = task.wait_until(locks.changed, [&] { return std::exchange(has_waited, true); });
    holder_by_waiter.erase(request.process_id);
    if (result == WaitResult::interrupted) return restartable_interruption;
  }
  locks.apply(request);
  return 0;
}

int64_t sys_flock(Task& task, int descriptor, int operation) {
  const int kind = operation & ~LOCK_NB;
  if (kind != LOCK_SH && kind != LOCK_EX && kind != LOCK_UN) return -EINVAL;
  const auto file = get_lockable_file(task, descriptor);
  FileLocks& locks = file->shared_state->locks;
  const OpenFile* owner = file.get();
  locks.apply({owner, -1, true, F_UNLCK});  // A conversion is not atomic.
  if (kind == LOCK_UN) return 0;
  return acquire_lock(task, locks, {owner, -1, true, kind == LOCK_SH ? F_RDLCK : F_WRLCK}, (operation & LOCK_NB) == 0);
}

int64_t control_record_lock(Task& task, int descriptor, int command, Address address) {
  // Only a file with a name can have a lock. Programs test for OFD locks with such a query on /dev/null.
  if ((command == F_GETLK || command == F_OFD_GETLK) &&
      dynamic_cast<VnodeFile*>(task.process.descriptors.get(descriptor).get()) == nullptr)
    return task.write(address + offsetof(struct flock, l_type), short{F_UNLCK}), 0;
  const auto file = get_lockable_file(task, descriptor);
  auto description = task.read<struct flock>(address);
  const bool is_owned_by_file = command >= F_OFD_GETLK;
  const int type = description.l_type;
  if ((type != F_RDLCK && type != F_WRLCK && type != F_UNLCK) || (is_owned_by_file && description.l_pid != 0) ||
      description.l_whence < SEEK_SET || description.l_whence > SEEK_END)
    return -EINVAL;
  int64_t start = description.l_whence == SEEK_CUR ? file->seek(0, SEEK_CUR) : 0;
  if (description.l_whence == SEEK_END) start = Vfs::get(task.kernel).get_status(file->vnode).st_size;
  int64_t end = 0;
  if (__builtin_add_overflow(start, description.l_start, &start) || start < 0) return -EINVAL;
  if (__builtin_add_overflow(start, description.l_len, &end)) return -EOVERFLOW;
  if (end < 0) return -EINVAL;
  FileLocks::Lock request{&task.process, task.process.id, false, type, static_cast<uint64_t>(std::min(start, end))};
  if (description.l_len != 0) request.end = static_cast<uint64_t>(std::max(start, end));
  if (is_owned_by_file) {
    request.owner = static_cast<OpenFile*>(file.get());
    request.process_id = -1;
  }

  FileLocks& locks = file->shared_state->locks;
  if (command != F_GETLK && command != F_OFD_GETLK) {
    if ((type == F_RDLCK && !is_open_for_reading(*file)) || (type == F_WRLCK && !is_open_for_writing(*file)))
      return -EBADF;
    return acquire_lock(task, locks, request, command == F_SETLKW || command == F_OFD_SETLKW);
  }
  description.l_type = F_UNLCK;
  if (const FileLocks::Lock* conflict = locks.find_conflict(request)) {
    description.l_type = static_cast<short>(conflict->type);
    description.l_whence = SEEK_SET;
    description.l_start = static_cast<off_t>(conflict->start);
    description.l_len = conflict->end == UINT64_MAX ? 0 : static_cast<off_t>(conflict->end - conflict->start);
    description.l_pid = conflict->process_id;
  }
  task.write(address, description);
  return 0;
}

int64_t sys_fcntl(Task& task, int descriptor, int command, uint64_t argument) {
  constexpr int changeable_flags = O_APPEND | O_ASYNC | O_DIRECT | O_NOATIME | O_NONBLOCK;
  DescriptorTable& table = task.process.descriptors;
  const std::shared_ptr<OpenFile> file = table.get(descriptor);
  const auto value = static_cast<int>(argument);
  switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
      if (static_cast<uint32_t>(value) >= task.process.limits[RLIMIT_NOFILE].rlim_cur) return -EINVAL;
      return table.add(file, command == F_DUPFD_CLOEXEC, value);
    case F_GETFD:
      return table.find(descriptor)->closes_on_exec ? FD_CLOEXEC : 0;
    case F_SETFD:
      table.find(descriptor)->closes_on_exec = (value & FD_CLOEXEC) != 0;
      return 0;
    case F_GETFL: {
      const bool has_path = dynamic_cast<VnodeFile*>(file.get()) != nullptr && (file->flags & O_PATH) == 0;
      return file->flags | (has_path ? kernel_large_file_flag : 0);
    }
    case F_SETFL:
      file->flags = (file->flags & ~changeable_flags) | (value & changeable_flags);
      return 0;
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
      return control_record_lock(task, descriptor, command, argument);
    case F_GETOWN:
      return file->owner_id;
    case F_SETOWN:
      if (value < 0) task.kernel.report_unsupported("fcntl with F_SETOWN for a process group");
      file->owner_id = value;
      file->signal_sender = std::make_shared<IoSignalSender>(task.kernel, *file);
      return 0;
    case F_GETPIPE_SZ:
    case F_SETPIPE_SZ: {
      const int64_t result = file->ioctl(task, static_cast<uint32_t>(command), argument);
      return result == -ENOTTY ? -EBADF : result;
    }
    case F_GET_SEALS:
    case F_ADD_SEALS: {
      auto* regular_file = dynamic_cast<RegularFile*>(file.get());
      if (regular_file == nullptr || regular_file->vnode.is_on_disk()) return -EINVAL;
      return command == F_GET_SEALS ? regular_file->shared_state->seals : regular_file->add_seals(value);
    }
    case F_SET_RW_HINT:
      return 0;
    default:
      task.kernel.report_unsupported(fmt::format("fcntl with command {}", command));
  }
}

int64_t sys_ioctl(Task& task, int descriptor, uint32_t request, Address argument) {
  const std::shared_ptr<OpenFile> file = get_usable_file(task, descriptor);
  if (request == FIOCLEX || request == FIONCLEX) {
    task.process.descriptors.find(descriptor)->closes_on_exec = request == FIOCLEX;
    return 0;
  }
  if (request == FIONBIO || request == FIOASYNC) {
    const int flag = request == FIONBIO ? O_NONBLOCK : O_ASYNC;
    file->flags = task.read<int>(argument) != 0 ? file->flags | flag : file->flags & ~flag;
    return 0;
  }
  const auto* vnode_file = dynamic_cast<const VnodeFile*>(file.get());
  if (request != FIONREAD || vnode_file == nullptr || vnode_file->vnode.is_directory())
    return file->ioctl(task, request, argument);
  const off_t size = Vfs::get(task.kernel).get_status(vnode_file->vnode).st_size;
  task.write(argument, static_cast<int>(size - file->seek(0, SEEK_CUR)));
  return 0;
}

}  // namespace

void add_descriptor_syscalls(SyscallTable& table) {
  table.add<sys_close>(SYS_close);
  table.add<sys_close_range>(SYS_close_range);
  table.add<sys_dup>(SYS_dup);
  table.add<sys_dup2>(SYS_dup2);
  table.add<sys_dup3>(SYS_dup3);
  table.add<sys_memfd_create>(SYS_memfd_create);
  table.add<sys_flock>(SYS_flock);
  table.add<sys_fcntl>(SYS_fcntl);
  table.add<sys_ioctl>(SYS_ioctl);
}

}  // namespace faultline::process
