// /dev, /proc, /sys, and the files of /etc that describe the machine. They report one processor and 8 GiB of memory.

#include <charconv>
#include <sys/sysmacros.h>

#include <faultline/base/format.hpp>
#include <faultline/process/fs/vnode.hpp>
#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/output.hpp>
#include <faultline/world/tcp/endpoint.hpp>

namespace faultline::process {
namespace {

using SyntheticPointer = std::shared_ptr<const SyntheticFile>;

// The minor numbers of Linux's memory devices.
enum class MemoryDevice : uint8_t { null = 3, zero = 5, full = 7, random = 8, urandom = 9 };

class MemoryDeviceFile final : public OpenFile {
 public:
  MemoryDeviceFile(MemoryDevice device, const char* path, int open_flags)
      : OpenFile(open_flags), device_(device), path_(path) {}

  int64_t read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> /*offset*/) override {
    if (device_ >= MemoryDevice::random)
      bytes = task.kernel.get_random_bytes(max_size);
    else if (device_ != MemoryDevice::null)
      bytes.resize(max_size);
    return std::ssize(bytes);
  }
  int64_t write(Task& /*task*/, std::string_view bytes, std::optional<uint64_t> /*offset*/) override {
    return device_ == MemoryDevice::full ? -ENOSPC : std::ssize(bytes);
  }
  int64_t seek(int64_t /*offset*/, int /*whence*/) override { return 0; }
  void get_status(struct stat& status) const override {
    status.st_mode = S_IFCHR | 0666;
    status.st_rdev = makedev(1, std::to_underlying(device_));
  }
  std::string get_path() const override { return path_; }
  std::expected<std::shared_ptr<SharedMemory>, int> get_shared_memory(Task& task, bool /*is_writable*/) override {
    if (device_ != MemoryDevice::zero) return std::unexpected(ENODEV);
    return std::make_shared<SharedMemory>(task.kernel);
  }

 private:
  MemoryDevice device_;
  const char* path_;
};

SyntheticPointer make_text_file(std::string contents) {
  return std::make_shared<SyntheticFile>(S_IFREG | 0444, std::move(contents));
}

SyntheticPointer make_symbolic_link(std::string target) {
  return std::make_shared<SyntheticFile>(S_IFLNK | 0777, std::move(target));
}

SyntheticPointer make_directory(std::vector<std::string> names) {
  return std::make_shared<SyntheticFile>(S_IFDIR | 0555, "", std::move(names));
}

constexpr std::pair<const char*, const char*> constant_files[] = {
    {"/etc/group", "root:x:0:\nfaultline:x:1000:\nnogroup:x:65534:\n"},
    {"/etc/host.conf", "multi on\n"},
    {"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\nprotocols: files\nservices: files\n"},
    {"/etc/passwd",
     "root:x:0:0:root:/root:/bin/sh\nfaultline:x:1000:1000::/tmp:/bin/sh\n"
     "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n"},
    {"/etc/resolv.conf", "nameserver 127.0.0.1\noptions timeout:1 attempts:1\n"},
    {"/etc/timezone", "Etc/UTC\n"},
    {"/proc/cpuinfo",
     "processor\t: 0\nvendor_id\t: GenuineIntel\nmodel name\t: Simulated processor\ncpu MHz\t\t: 1000.000\n"
     "physical id\t: 0\nsiblings\t: 1\ncore id\t\t: 0\ncpu cores\t: 1\n"
     "flags\t\t: fpu tsc cx8 cmov mmx fxsr sse sse2 lm pni ssse3 cx16 sse4_1 sse4_2 popcnt\n\n"},
    {"/proc/filesystems", "\text4\nnodev\ttmpfs\nnodev\tproc\nnodev\tsysfs\n"},
    {"/proc/loadavg", "0.00 0.00 0.00 1/1 1\n"},
    {"/proc/meminfo",
     "MemTotal:        8388608 kB\nMemFree:         4194304 kB\nMemAvailable:    4194304 kB\n"
     "Buffers:               0 kB\nCached:                0 kB\nActive:                0 kB\n"
     "Inactive:              0 kB\nSwapTotal:             0 kB\nSwapFree:              0 kB\n"
     "Shmem:                 0 kB\nHugePages_Total:       0\nHugepagesize:       2048 kB\n"},
    {"/proc/mounts",
     "/dev/root / ext4 ro 0 0\nproc /proc proc ro 0 0\nsysfs /sys sysfs ro 0 0\n/dev/vda /data ext4 rw 0 0\n"
     "tmpfs /tmp tmpfs rw 0 0\ntmpfs /dev/shm tmpfs rw 0 0\n"},
    {"/proc/stat", "cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0 0 0 0 0 0 0 0 0 0\nctxt 0\nbtime 1577836800\n"},
    {"/proc/sys/fs/file-max", "1048576\n"},
    {"/proc/sys/fs/nr_open", "1048576\n"},
    {"/proc/sys/kernel/ngroups_max", "65536\n"},
    {"/proc/sys/kernel/pid_max", "4194304\n"},
    {"/proc/sys/net/core/somaxconn", "4096\n"},
    {"/proc/sys/vm/max_map_count", "65530\n"},
    {"/proc/sys/vm/overcommit_memory", "1\n"},
    {"/sys/devices/system/cpu/cpu0/online", "1\n"},
    {"/sys/devices/system/cpu/online", "0\n"},
    {"/sys/devices/system/cpu/possible", "0\n"},
    {"/sys/devices/system/cpu/present", "0\n"},
};

// Hidden, since their effect on a run would differ between hosts.
constexpr std::string_view hidden_paths[] = {"/etc/gai.conf", "/etc/ld.so.preload"};

std::string format_hosts(Kernel& kernel) {
  std::string text = "127.0.0.1 localhost\n";
  for (uint32_t index = 0; index < kernel.world.node_count(); ++index) {
    const NodeId node{index};
    const uint32_t address = tcp::get_address(node);
    text += fmt::format("{}.{}.{}.{} {}\n", address >> 24U, address >> 16U & 255U, address >> 8U & 255U, address & 255U,
                        kernel.world.name_of(node));
  }
  return text;
}

std::string format_uuid(uint64_t high, uint64_t low) {
  return fmt::format("{:08x}-{:04x}-4{:03x}-8{:03x}-{:012x}\n", high >> 32U, high >> 16U & 0xffffU, high & 0xfffU,
                     low >> 52U, low & 0xffff'ffff'ffffU);
}

std::string format_host_name(Kernel& kernel) { return kernel.node.name() + '\n'; }

constexpr std::pair<const char*, std::string (*)(Kernel&)> generated_files[] = {
    {"/etc/hostname", format_host_name},
    {"/etc/hosts", format_hosts},
    {"/etc/machine-id", [](Kernel& kernel) { return fmt::format("{:032x}\n", kernel.machine.name_hash); }},
    {"/proc/sys/kernel/hostname", format_host_name},
    {"/proc/sys/kernel/random/boot_id",
     [](Kernel& kernel) { return format_uuid(kernel.machine.name_hash, mix64(kernel.node.incarnation())); }},
    {"/proc/sys/kernel/random/uuid",
     [](Kernel& kernel) {
       const uint64_t bits = hash_text(kernel.get_random_bytes(16));
       return format_uuid(bits, mix64(bits));
     }},
    {"/proc/uptime",
     [](Kernel& kernel) {
       const int64_t hundredths = kernel.get_monotonic_time() / 10ms;
       return fmt::format("{}.{:02} 0.00\n", hundredths / 100, hundredths % 100);
     }},
};

// The files that are the same for every task, with the directories of /dev, /proc and /sys.
class SyntheticTree {
 public:
  SyntheticTree() {
    for (const auto& [path, contents] : constant_files) add(path, {S_IFREG | 0444, contents});
    for (const auto& [path, format] : generated_files) add(path, {S_IFREG | 0444});
    for (const auto& [path, target] : {std::pair{"/dev/fd", "/proc/self/fd"},
                                       {"/dev/stdin", "/proc/self/fd/0"},
                                       {"/dev/stdout", "/proc/self/fd/1"},
                                       {"/dev/stderr", "/proc/self/fd/2"},
                                       {"/etc/mtab", "/proc/mounts"},
                                       {"/etc/localtime", "/usr/share/zoneinfo/Etc/UTC"}})
      add(path, {S_IFLNK | 0777, target});
    for (const auto& [path, device] : {std::pair{"/dev/null", MemoryDevice::null},
                                       {"/dev/zero", MemoryDevice::zero},
                                       {"/dev/full", MemoryDevice::full},
                                       {"/dev/random", MemoryDevice::random},
                                       {"/dev/urandom", MemoryDevice::urandom}})
      add_device(path, makedev(1, std::to_underlying(device)), [device, path](Kernel&, int flags) {
        return std::make_shared<MemoryDeviceFile>(device, path, flags);
      });
    for (const auto& [path, stream] : {std::pair{"/dev/console", OutputStream::console},
                                       {"/dev/faultline/history", OutputStream::history},
                                       {"/dev/faultline/metrics", OutputStream::metrics},
                                       {"/dev/faultline/assertions", OutputStream::assertions}})
      add_device(path, makedev(5, 1), [stream](Kernel& kernel, int) { return open_output(kernel, stream); });
    // No process has a controlling terminal.
    add_device("/dev/tty", makedev(5, 0), [](Kernel&, int) { return nullptr; });
    add("/dev/shm", {S_IFDIR | 01777});
    for (const char* path : {"/proc/self", "/proc/thread-self"}) add(path, {S_IFLNK | 0777});
  }

  SyntheticPointer find(std::string_view path) const {
    const auto found = files_.find(path);
    return found != files_.end() ? found->second : nullptr;
  }

 private:
  SyntheticFile& add(const std::string& path, SyntheticFile file) {
    std::shared_ptr<SyntheticFile>& stored = files_[path];
    if (stored != nullptr) return *stored;
    stored = std::make_shared<SyntheticFile>(std::move(file));
    if (const size_t slash = path.rfind('/'); slash > 0 && !path.starts_with("/etc/"))
      add(path.substr(0, slash), {S_IFDIR | 0555}).names.push_back(path.substr(slash + 1));
    return *stored;
  }

  void add_device(const char* path, dev_t number, std::function<std::shared_ptr<OpenFile>(Kernel&, int)> open) {
    add(path, {.mode = S_IFCHR | 0666, .device_number = number, .open_device = std::move(open)});
  }

  std::map<std::string, std::shared_ptr<SyntheticFile>, std::less<>> files_;
};

const SyntheticTree& get_synthetic_tree() {
  static const SyntheticTree tree;
  return tree;
}

// Removes a first component that is a number from `path`, and returns it. Otherwise returns -1.
int take_number(std::string_view& path) {
  const std::string_view name = path.substr(0, path.find('/'));
  int number = 0;
  if (const auto [end, error] = std::from_chars(name.begin(), name.end(), number);
      error != std::errc() || end != name.end() || number < 0)
    return -1;
  path.remove_prefix(std::min(name.size() + 1, path.size()));
  return number;
}

std::string format_limit(rlim_t limit) { return limit == RLIM_INFINITY ? "unlimited" : std::to_string(limit); }

// The files that /proc/PID and /proc/PID/task/TID have in common. Memory usage is a constant, since the real one
// depends on the host.
SyntheticPointer find_process_text_file(const Process& process, const Task* thread, std::string_view name) {
  const std::string command = thread != nullptr ? thread->name : "";
  const int id = thread != nullptr ? thread->id : process.id;
  const int parent_id = process.parent != nullptr ? process.parent->id : 1;
  const char* state = process.is_zombie ? "Z (zombie)" : process.is_stopped ? "T (stopped)" : "S (sleeping)";
  if (name == "comm") return make_text_file(command + '\n');
  if (name == "statm") return make_text_file("16384 2048 512 256 0 1024 0\n");
  if (name == "cgroup") return make_text_file("0::/\n");
  if (name == "mounts") return get_synthetic_tree().find("/proc/mounts");
  if (name == "maps") return make_text_file(process.memory != nullptr ? format_memory_map(process) : "");
  if (name == "mountinfo")
    return make_text_file(
        "1 1 0:1 / / ro - ext4 /dev/root ro\n2 1 0:3 / /data rw - ext4 /dev/vda rw\n"
        "3 1 0:4 / /tmp rw - tmpfs tmpfs rw\n4 1 0:5 / /dev/shm rw - tmpfs tmpfs rw\n");
  if (name == "cmdline") {
    std::string text;
    for (const std::string& argument : process.arguments) text += argument + '\0';
    return make_text_file(text);
  }
  if (name == "stat")
    return make_text_file(
        fmt::format("{} ({}) {} {} {} {} 0 -1 0 0 0 0 0 {} 0 0 0 20 0 {} 0 0 67108864 2048 18446744073709551615 0 0 0 "
                    "0 0 0 0 0 0 0 "
                    "0 0 17 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n",
                    id, command, state[0], parent_id, process.group_id, process.session_id, process.cpu_time / 10ms,
                    process.tasks.size()));
  if (name == "status")
    return make_text_file(
        fmt::format("Name:\t{0}\nUmask:\t{1:04o}\nState:\t{2}\nTgid:\t{3}\nPid:\t{4}\nPPid:\t{5}\nTracerPid:\t0\n"
                    "Uid:\t{6}\t{6}\t{6}\t{6}\nGid:\t{6}\t{6}\t{6}\t{6}\nVmSize:\t   65536 kB\nVmHWM:\t    8192 kB\n"
                    "VmRSS:\t    8192 kB\nThreads:\t{7}\nCpus_allowed_list:\t0\n",
                    command, process.umask, state, process.id, id, parent_id, guest_user_id, process.tasks.size()));
  if (name == "limits") {
    std::string text = fmt::format("{:26}{:21}{:21}Units\n", "Limit", "Soft Limit", "Hard Limit");
    for (const auto& [resource, label, unit] : {std::tuple{RLIMIT_STACK, "Max stack size", "bytes"},
                                                {RLIMIT_NOFILE, "Max open files", "files"},
                                                {RLIMIT_AS, "Max address space", "bytes"}})
      text += fmt::format("{:26}{:21}{:21}{}\n", label, format_limit(process.limits[resource].rlim_cur),
                          format_limit(process.limits[resource].rlim_max), unit);
    return make_text_file(text);
  }
  return nullptr;
}

SyntheticPointer find_descriptor_link(Process& process, std::string_view name) {
  const DescriptorTable::Entry* entry = process.descriptors.find(take_number(name));
  if (entry == nullptr) return nullptr;
  return std::make_shared<SyntheticFile>(
      SyntheticFile{.mode = S_IFLNK | 0777, .contents = entry->file->get_path(), .descriptor_file = entry->file});
}

// `path` is relative to /proc/PID.
SyntheticPointer find_process_file(Process& process, std::string_view path) {
  const Task* thread = process.tasks.empty() ? nullptr : &process.tasks.front();
  std::vector<std::string> names;
  if (path == "task") {
    for (const Task& task : process.tasks) names.push_back(std::to_string(task.id));
    return make_directory(names);
  }
  if (path.starts_with("task/")) {
    path.remove_prefix(5);
    const auto found = std::ranges::find(process.tasks, take_number(path), &Task::id);
    if (found == process.tasks.end()) return nullptr;
    thread = &*found;
  } else {
    names.emplace_back("task");
  }
  if (path.empty()) {
    for (const char* name : {"cgroup", "cmdline", "comm", "cwd", "exe", "fd", "limits", "maps", "mountinfo", "mounts",
                             "root", "stat", "statm", "status"})
      names.emplace_back(name);
    return make_directory(names);
  }
  if (path == "fd") {
    names.clear();
    for (int descriptor = 0; descriptor < process.descriptors.get_end(); ++descriptor)
      if (process.descriptors.find(descriptor) != nullptr) names.push_back(std::to_string(descriptor));
    return make_directory(names);
  }
  if (path.starts_with("fd/")) return find_descriptor_link(process, path.substr(3));
  if (path == "exe") return make_symbolic_link(process.executable_path);
  if (path == "cwd") return make_symbolic_link(process.working_directory);
  if (path == "root") return make_symbolic_link("/");
  return find_process_text_file(process, thread, path);
}

}  // namespace

bool is_synthetic_path(std::string_view path) {
  if (path == "/dev" || path == "/proc" || path == "/sys") return true;
  return path.starts_with("/etc/") &&
         (get_synthetic_tree().find(path) != nullptr || std::ranges::contains(hidden_paths, path));
}

SyntheticPointer find_synthetic_file(Task& task, std::string_view path) {
  if (path == "/proc/self") return make_symbolic_link(std::to_string(task.process.id));
  if (path == "/proc/thread-self") return make_symbolic_link(fmt::format("{}/task/{}", task.process.id, task.id));
  if (path.starts_with("/proc/")) {
    std::string_view rest = path.substr(6);
    if (Process* process = task.kernel.find_process(take_number(rest))) return find_process_file(*process, rest);
  }
  for (const auto& [generated_path, format] : generated_files)
    if (path == generated_path) return make_text_file(format(task.kernel));
  SyntheticPointer file = get_synthetic_tree().find(path);
  if (path != "/proc") return file;
  std::vector<std::string> names = file->names;
  for (const auto& [id, process] : task.kernel.processes) names.push_back(std::to_string(id));
  return make_directory(std::move(names));
}

}  // namespace faultline::process
