#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <functional>

#include <faultline/devices/volume.hpp>
#include <faultline/process/fs/file_system.hpp>
#include <faultline/process/fs/host_file.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {

// A file of /dev, /proc, /sys or /etc, as it was when it was looked up.
struct SyntheticFile {
  mode_t mode;
  std::string contents;            // Of a regular file, or the target of a symbolic link.
  std::vector<std::string> names;  // Of a directory.
  dev_t device_number = 0;
  std::function<std::shared_ptr<OpenFile>(Kernel&, int flags)> open_device;  // Returns nullptr for ENXIO.
  std::shared_ptr<OpenFile> descriptor_file;                                 // For a link in /proc/PID/fd.
};

// Whether `path` is synthetic or hidden, so that the host must not be asked for it.
bool is_synthetic_path(std::string_view path);
// Returns nullptr if there is no such file. `path` is absolute and has no symbolic links, except as its last component.
std::shared_ptr<const SyntheticFile> find_synthetic_file(Task& task, std::string_view path);

// The result of a path lookup. One of `inode`, `host` and `synthetic` is set if the file exists.
struct Vnode {
  std::string path;  // Absolute, without symbolic links.
  std::shared_ptr<Inode> inode;
  HostFile* host = nullptr;
  std::shared_ptr<const SyntheticFile> synthetic;

  bool exists() const { return inode != nullptr || host != nullptr || synthetic != nullptr; }
  // The S_IFMT bits.
  mode_t get_type() const;
  bool is_directory() const { return get_type() == S_IFDIR; }
  bool is_on_disk() const { return inode != nullptr && inode->get_volume().is_on_disk(); }
  // Requires a symbolic link.
  std::string read_link() const;
};

// The members of `stat` that do not depend on the kind of file.
struct stat make_default_status();
// Returns 0 for `ok`.
int to_error_number(IoStatus status);

}  // namespace faultline::process
