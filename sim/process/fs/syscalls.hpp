#pragma once

#include <faultline/process/fs/vnode_file.hpp>

namespace faultline::process {

void add_io_syscalls(SyscallTable& table);
void add_descriptor_syscalls(SyscallTable& table);
void add_path_syscalls(SyscallTable& table);
void add_attribute_syscalls(SyscallTable& table);
void add_inotify_syscalls(SyscallTable& table);

// Like DescriptorTable::get, but also rejects a file that was opened with O_PATH.
inline std::shared_ptr<OpenFile> get_usable_file(Task& task, int descriptor) {
  std::shared_ptr<OpenFile> file = task.process.descriptors.get(descriptor);
  if ((file->flags & O_PATH) != 0) throw SyscallError{EBADF};
  return file;
}

}  // namespace faultline::process
