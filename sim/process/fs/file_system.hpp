#pragma once

// The file system of a node, as the other parts of the user-space kernel use it. Errors are positive errno values.
//
// /data is the node's disk. /tmp and /dev/shm are in its memory, so they survive a kill and not a power loss. /dev,
// /proc, /sys and a few files of /etc are synthetic. Everything else is the host's file system, read-only.

#include <faultline/process/kernel/open_file.hpp>

namespace faultline {
class DiskImage;
class Machine;
struct ProcessOptions;
}  // namespace faultline

namespace faultline::process {

class Kernel;

using OpenResult = std::expected<std::shared_ptr<OpenFile>, int>;

// Like openat, without allocating a descriptor.
OpenResult open_path(Task& task, int directory_descriptor, std::string_view path, int flags, uint32_t mode = 0);

// For bind and connect of a Unix socket. The result identifies the file among all of the node's, and is never reused.
std::expected<uint64_t, int> create_socket_node(Task& task, std::string_view path);
// Fails with ECONNREFUSED if `path` is another kind of file.
std::expected<uint64_t, int> find_socket_node(Task& task, std::string_view path);

// /data, /tmp and /dev/shm hide the host's directories of those names. This keeps visible each entry of them that holds
// the working directory of `program`, or a file that its command names.
void expose_host_paths(Kernel& kernel, const ProcessOptions& program);
// The path that programs see for the working directory of `program`. The Git checkout in which the node starts is also
// mounted at a fixed path, so that a run does not depend on where that checkout is.
std::string get_guest_directory(Kernel& kernel, const ProcessOptions& program);

// Copies /data, including what is not synced.
std::shared_ptr<const DiskImage> capture_disk(Kernel& kernel);
// Loads `image` now and after each wipe. Requires that `machine` has not used its disk, and that `image` outlives it.
void restore_disk(Machine& machine, const DiskImage& image);

}  // namespace faultline::process
