#include <filesystem>

#include <faultline/process/fs/mapped_file.hpp>
#include <faultline/process/fs/vnode_file.hpp>
#include <faultline/process/kernel/time_values.hpp>

namespace faultline::process {
namespace {

constexpr int max_symbolic_link_count = 40;
constexpr unsigned inode_number_bits = 52;  // JavaScript holds them exactly.
constexpr size_t max_name_size = 255;
constexpr std::string_view checkout_mount_path = "/git-checkout";
constexpr time_t fixed_file_time = 1'546'300'800;  // 2019-01-01, before the guests' clocks start.
// The values of st_dev. Each mount has `first_mount_device` plus its index.
enum : uint8_t { host_device = 1, synthetic_device, first_mount_device };

// /tmp and /dev/shm.
class MemoryVolumes final : public Device {
 public:
  explicit MemoryVolumes(Machine& machine)
      : temporary(machine.disk(), Volume::Medium::memory), shared(machine.disk(), Volume::Medium::memory) {
    temporary.get_root()->attributes.permissions = shared.get_root()->attributes.permissions = 01777;
  }

  void on_crash(CrashMode mode) override {
    if (mode == CrashMode::kill) return;
    temporary.wipe();
    shared.wipe();
  }

  Volume temporary;
  Volume shared;
};

// After a wipe the node starts from the result of its setup again, like a machine that was provisioned anew.
class SetupImage final : public Device {
 public:
  // This constructs the Disk first, so that it is wiped first.
  explicit SetupImage(Machine& machine) : volume(machine.disk().get_volume()) {}

  void on_crash(CrashMode mode) override {
    if (mode == CrashMode::wipe) volume.load_image(*image);
  }

  Volume& volume;
  const DiskImage* image = nullptr;
};

Vnode get_root_vnode() { return {.path = "/", .host = &HostFile::get_root()}; }

// Removes the first component of `path`, with the slashes around it, and returns it.
std::string_view take_component(std::string_view& path) {
  path.remove_prefix(std::min(path.find_first_not_of('/'), path.size()));
  const std::string_view name = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(path.find_first_not_of('/', name.size()), path.size()));
  return name;
}

std::expected<HostFile*, int> find_host_file(std::string_view path) {
  std::expected<HostFile*, int> file = &HostFile::get_root();
  while (file && !path.empty()) file = (*file)->find_child(take_component(path));
  return file;
}

std::string get_start_directory(const ProcessOptions& program) {
  std::error_code error;
  return std::filesystem::canonical(program.working_directory.empty() ? "." : program.working_directory, error);
}

// Returns the nearest of `directory` and its ancestors that has an entry ".git", or nullptr. The root does not count.
HostFile* find_checkout(std::string_view directory) {
  for (; directory.size() > 1; directory = directory.substr(0, directory.rfind('/')))
    if (const auto file = find_host_file(directory); file && (*file)->find_child(".git")) return *file;
  return nullptr;
}

// Returns the rest of `path`, which is empty or starts with a slash, if `path` is `directory` or is below it.
std::optional<std::string_view> remove_directory_prefix(std::string_view path, std::string_view directory) {
  if (!path.starts_with(directory)) return {};
  path.remove_prefix(directory.size());
  return path.empty() || path.starts_with('/') ? std::optional(path) : std::nullopt;
}

}  // namespace

Vfs::Vfs(Kernel& kernel)
    : kernel_(kernel),
      mounts_{{{"/data", &kernel.machine.disk().get_volume()},
               {"/tmp", &kernel.machine.get_device<MemoryVolumes>().temporary},
               {"/dev/shm", &kernel.machine.get_device<MemoryVolumes>().shared}}},
      working_directory_(get_start_directory(kernel.options)),
      checkout_(find_checkout(working_directory_)) {}

Vfs& Vfs::get(Kernel& kernel) {
  Vfs& vfs = kernel.get_subsystem<Vfs>();
  vfs.get_disk_volume().are_faults_enabled = !kernel.is_in_shared_boot();
  return vfs;
}

void Vfs::expose_host_path(std::string_view path, bool is_working_directory) {
  for (Mount& mount : mounts_) {
    if (!path.starts_with(mount.path)) continue;
    std::string_view rest = path.substr(mount.path.size());
    if (rest.empty() && is_working_directory) mount.exposes_all_host_names = true;
    if (rest.starts_with('/')) mount.exposed_host_names.emplace(take_component(rest));
  }
}

std::string Vfs::get_guest_directory(const ProcessOptions& program) const {
  const std::string directory = get_start_directory(program);
  const auto rest = checkout_ != nullptr ? remove_directory_prefix(directory, checkout_->get_path()) : std::nullopt;
  return rest ? std::string(checkout_mount_path).append(*rest) : program.working_directory;
}

const Vfs::Mount& Vfs::get_mount(const Volume& volume) const {
  return *std::ranges::find(mounts_, &volume, &Mount::volume);
}

std::string Vfs::get_current_path(const Vnode& file) const {
  const Inode::Directory* directory = file.inode != nullptr ? file.inode->directory.get() : nullptr;
  if (directory == nullptr || directory->parent == nullptr) return file.path;
  return join_path(get_mount(file.inode->get_volume()).path, Volume::get_path(*directory->parent, directory->name));
}

// A missing file is not an error: `child` then has only its path.
int Vfs::find_child(Task& task, const Vnode& directory, std::string_view name, Vnode& child) {
  if (name.size() > max_name_size) return ENAMETOOLONG;
  child = {join_path(directory.path, name)};
  std::expected<HostFile*, int> host = nullptr;
  if (directory.inode != nullptr) {
    if ((directory.inode->attributes.permissions & S_IXUSR) == 0) return EACCES;
    const Inode::Entries& entries = directory.inode->directory->entries;
    const Mount& mount = get_mount(directory.inode->get_volume());
    if (const auto found = entries.find(name); found != entries.end())
      child.inode = found->second;
    else if (directory.inode == mount.volume->get_root() &&
             (mount.exposes_all_host_names || mount.exposed_host_names.contains(name)))
      host = find_host_file(child.path);
  } else if (const auto mount = std::ranges::find(mounts_, child.path, &Mount::path); mount != mounts_.end()) {
    child.inode = mount->volume->get_root();
  } else if (checkout_ != nullptr && child.path == checkout_mount_path) {
    host = checkout_;
  } else if (directory.host == nullptr || is_synthetic_path(child.path)) {
    child.synthetic = find_synthetic_file(task, child.path);
  } else {
    host = directory.host->find_child(name);
  }
  child.host = host.value_or(nullptr);
  return host || host.error() == ENOENT ? 0 : host.error();
}

std::expected<Vnode, int> Vfs::find_parent(Task& task, const Vnode& directory) {
  // A relative path that leaves the checkout leads to the same file as on the host.
  const std::string& path = directory.path == checkout_mount_path ? directory.host->get_path() : directory.path;
  return find(task, AT_FDCWD, path.substr(0, std::max<size_t>(path.rfind('/'), 1)), LastLink::keep);
}

std::expected<Vnode, int> Vfs::find_start(Task& task, int directory_descriptor) {
  if (directory_descriptor == AT_FDCWD) {
    if (!task.process.working_directory.starts_with('/')) return std::unexpected(ENOENT);
    return find(task, AT_FDCWD, task.process.working_directory, LastLink::follow);
  }
  const DescriptorTable::Entry* entry = task.process.descriptors.find(directory_descriptor);
  if (entry == nullptr) return std::unexpected(EBADF);
  const auto* file = dynamic_cast<const VnodeFile*>(entry->file.get());
  if (file == nullptr || !file->vnode.is_directory()) return std::unexpected(ENOTDIR);
  Vnode start = file->vnode;
  start.path = get_current_path(start);
  return start;
}

std::expected<PathLookup, int> Vfs::resolve(Task& task, int directory_descriptor, std::string_view path,
                                            LastLink last_link) {
  if (path.empty()) return std::unexpected(ENOENT);
  std::expected<Vnode, int> start = path.starts_with('/') ? get_root_vnode() : find_start(task, directory_descriptor);
  if (!start) return std::unexpected(start.error());
  PathLookup lookup{.file = *std::move(start), .has_trailing_slash = path.ends_with('/')};
  std::string expanded_path;
  for (int link_count = 0; !path.empty();) {
    const std::string_view name = take_component(path);
    if (!lookup.file.is_directory()) return std::unexpected(lookup.file.exists() ? ENOTDIR : ENOENT);
    lookup.name.clear();
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      auto parent = find_parent(task, lookup.file);
      if (!parent) return std::unexpected(parent.error());
      lookup.file = *std::move(parent);
      continue;
    }
    lookup.parent = std::move(lookup.file);
    lookup.name = name;
    if (const int error = find_child(task, lookup.parent, name, lookup.file)) return std::unexpected(error);
    if (lookup.file.get_type() != S_IFLNK) continue;
    if (path.empty() && last_link == LastLink::keep && !lookup.has_trailing_slash) break;
    if (lookup.file.synthetic != nullptr && lookup.file.synthetic->descriptor_file != nullptr) {
      // A link in /proc/PID/fd leads to the open file itself. For one without a Vnode, the link is the result.
      const auto* file = dynamic_cast<const VnodeFile*>(lookup.file.synthetic->descriptor_file.get());
      if (file != nullptr) lookup.file = Vnode(file->vnode);
      continue;
    }
    if (++link_count > max_symbolic_link_count) return std::unexpected(ELOOP);
    const std::string target = lookup.file.read_link();
    expanded_path = path.empty() ? target : join_path(target, path);
    path = expanded_path;
    lookup.file = target.starts_with('/') ? get_root_vnode() : lookup.parent;
  }
  if (lookup.has_trailing_slash && lookup.file.exists() && !lookup.file.is_directory()) return std::unexpected(ENOTDIR);
  return lookup;
}

std::expected<Vnode, int> Vfs::find(Task& task, int directory_descriptor, std::string_view path, LastLink last_link) {
  auto lookup = resolve(task, directory_descriptor, path, last_link);
  if (!lookup || !lookup->file.exists()) return std::unexpected(lookup.error_or(ENOENT));
  return std::move(lookup->file);
}

std::vector<DirectoryEntry> Vfs::list(Task& task, const Vnode& directory) {
  std::vector<DirectoryEntry> entries{
      {".", get_inode_number(directory), S_IFDIR},
      {"..", get_inode_number(find_parent(task, directory).value_or(directory)), S_IFDIR}};
  std::set<std::string> names;
  if (directory.inode != nullptr) {
    for (const auto& [name, inode] : directory.inode->directory->entries)
      entries.emplace_back(name, inode->attributes.number, Vnode{.inode = inode}.get_type());
    // Python lists a directory to find its modules.
    const Mount& mount = get_mount(directory.inode->get_volume());
    if (mount.exposes_all_host_names && directory.inode == mount.volume->get_root())
      if (const auto host = find_host_file(mount.path))
        for (const std::string& name : (*host)->list_names())
          if (!directory.inode->directory->entries.contains(name)) names.insert(name);
  } else {
    names.insert_range(directory.host != nullptr ? directory.host->list_names() : directory.synthetic->names);
    if (directory.path == "/") names.insert({"data", "dev", "proc", "sys", "tmp"});
    if (directory.path == "/") names.emplace(checkout_mount_path.substr(1));
  }
  for (const std::string& name : names)
    if (Vnode child; find_child(task, directory, name, child) == 0 && child.exists())
      entries.emplace_back(name, get_inode_number(child), child.get_type());
  return entries;
}

std::optional<std::string_view> Vfs::get_path_in_working_directory(const Vnode& file) const {
  // /usr holds installed files, whose real times programs need, even if it is below the working directory.
  if (file.host == nullptr || working_directory_ == "/" || working_directory_ == "/usr") return {};
  return remove_directory_prefix(file.host->get_path(), working_directory_);
}

// The numbers of a host's files do not depend on the host, nor on where the working directory is.
uint64_t Vfs::get_inode_number(const Vnode& file) const {
  if (file.inode != nullptr) return file.inode->attributes.number;
  const auto relative_path = get_path_in_working_directory(file);
  return hash_pair(hash_text(relative_path.value_or(file.path)), relative_path ? 1 : 0) >> (64 - inode_number_bits) |
         1U;
}

uint64_t Vfs::get_device_number(const Vnode& file) const {
  if (file.inode == nullptr) return file.host != nullptr ? host_device : synthetic_device;
  return first_mount_device + static_cast<uint64_t>(&get_mount(file.inode->get_volume()) - mounts_.data());
}

uint64_t Vfs::get_id(const Vnode& file) const {
  return get_device_number(file) << inode_number_bits | get_inode_number(file);
}

struct stat Vfs::get_status(const Vnode& file) const {
  struct stat status = make_default_status();
  if (file.synthetic != nullptr && file.synthetic->descriptor_file == nullptr) status.st_uid = status.st_gid = 0;
  status.st_dev = get_device_number(file);
  status.st_ino = get_inode_number(file);
  status.st_atim = status.st_mtim = status.st_ctim = {fixed_file_time, 0};
  if (file.inode != nullptr) {
    const Inode& inode = *file.inode;
    status.st_mode = file.get_type() | inode.attributes.permissions;
    status.st_size = static_cast<off_t>(inode.get_size());
    status.st_nlink = inode.link_count;
    if (inode.directory != nullptr && inode.link_count > 0)
      for (++status.st_nlink; const auto& [name, child] : inode.directory->entries)
        if (child->directory != nullptr) ++status.st_nlink;
    status.st_atim = to_timespec(inode.attributes.access_time);
    status.st_mtim = to_timespec(inode.attributes.modification_time);
    status.st_ctim = to_timespec(inode.attributes.change_time);
  } else if (file.host != nullptr) {
    const struct stat& host = file.host->get_status();
    const bool is_in_working_directory = get_path_in_working_directory(file).has_value();
    status.st_mode = host.st_mode & ~mode_t{S_ISUID | S_ISGID | S_IWGRP | S_IWOTH};
    status.st_size = host.st_size;
    if (!is_in_working_directory && (host.st_mode & S_IROTH) != 0) status.st_uid = status.st_gid = 0;
    // Python validates its compiled modules by the times of their sources.
    if (!is_in_working_directory && S_ISREG(host.st_mode))
      status.st_atim = status.st_mtim = status.st_ctim = {host.st_mtim.tv_sec, 0};
  } else {
    status.st_mode = file.synthetic->mode;
    status.st_rdev = file.synthetic->device_number;
    if (!file.path.starts_with("/proc/")) status.st_size = std::ssize(file.synthetic->contents);
  }
  if (file.is_directory()) status.st_size = FileContents::page_size;
  status.st_blocks = (status.st_size + status.st_blksize - 1) / status.st_blksize * (status.st_blksize / S_BLKSIZE);
  return status;
}

int Vfs::check_access(const Vnode& file, int access) const {
  uint32_t allowed = 0;
  if (file.inode != nullptr) {
    allowed = file.inode->attributes.permissions >> 6U;
  } else if (file.synthetic != nullptr) {
    allowed = file.synthetic->mode;
  } else {
    if ((access & W_OK) != 0) return EROFS;
    if ((access & R_OK) != 0 && (file.get_type() == S_IFLNK || file.host->is_readable())) allowed |= R_OK;
    if ((file.host->get_status().st_mode & 0111) != 0) allowed |= X_OK;
  }
  return (static_cast<uint32_t>(access) & ~allowed) == 0 ? 0 : EACCES;
}

int Vfs::check_changeable(const Vnode& directory) const {
  if (directory.inode == nullptr) return EROFS;
  return directory.inode->link_count == 0 ? ENOENT : check_access(directory, W_OK | X_OK);
}

void Vfs::update_modification_time(Inode& inode) const {
  inode.attributes.modification_time = inode.attributes.change_time = kernel_.get_wall_time();
}

int Vfs::link(const PathLookup& lookup, const std::shared_ptr<Inode>& inode) {
  update_modification_time(*lookup.parent.inode);
  inode->attributes.change_time = kernel_.get_wall_time();
  const IoStatus status = inode->get_volume().link({lookup.parent.inode, lookup.name}, inode);
  if (status == IoStatus::ok) report_event({lookup.file.path, inode}, IN_CREATE);
  return to_error_number(status);
}

int Vfs::create(PathLookup& lookup, InodeType type, uint32_t permissions, std::string_view contents) {
  if (lookup.file.exists()) return EEXIST;
  if (lookup.has_trailing_slash && type != InodeType::directory) return ENOENT;
  if (const int error = check_changeable(lookup.parent)) return error;
  FileContents initial_contents;
  initial_contents.resize(contents.size());
  initial_contents.write(0, contents);
  const Duration now = kernel_.get_wall_time();
  lookup.file.inode = lookup.parent.inode->get_volume().create_inode(
      Volume::get_path(*lookup.parent.inode, lookup.name),
      {.type = type, .permissions = permissions & ALLPERMS, .access_time = now, .modification_time = now},
      initial_contents);
  return link(lookup, lookup.file.inode);
}

std::shared_ptr<Inode> Vfs::create_unnamed_file(const Inode& directory, uint32_t permissions) {
  auto inode = directory.get_volume().create_inode("unnamed file", {.permissions = permissions & ALLPERMS});
  update_modification_time(*inode);
  return inode;
}

int Vfs::sync(Task& task, const std::shared_ptr<Inode>& inode, bool is_whole_volume) {
  Volume& volume = inode->get_volume();
  if (!volume.is_on_disk()) return 0;
  if (kernel_.is_in_shared_boot()) {
    is_whole_volume ? volume.sync_immediately() : inode->sync_immediately();
    return 0;
  }
  kernel_.synchronize_with_world();
  // The callback outlives this call if the thread is killed.
  struct Completion {
    std::optional<IoStatus> status;
    WaitQueue finished;
  };
  const auto completion = std::make_shared<Completion>();
  StorageObject& object = is_whole_volume ? static_cast<StorageObject&>(volume) : *inode;
  object.sync([completion, inode](IoStatus status) {
    completion->status = status;
    completion->finished.notify();
  });
  task.wait_until(
      completion->finished, [&] { return completion->status.has_value(); }, forever, Interruption::by_kill_only);
  return to_error_number(completion->status.value_or(IoStatus::io_error));
}

void Vfs::report_event(const Vnode& file, uint32_t mask, uint32_t cookie) {
  if (inotify_files.empty() || file.inode == nullptr) return;
  FileEvent event{mask, get_id(file), 0, "", cookie};
  const Mount& mount = get_mount(file.inode->get_volume());
  if ((mask & (IN_DELETE_SELF | IN_MOVE_SELF)) == 0 && file.path.starts_with(join_path(mount.path, ""))) {
    std::string_view rest = std::string_view(file.path).substr(mount.path.size());
    std::shared_ptr<Inode> directory = mount.volume->get_root();
    for (event.name = take_component(rest); !rest.empty() && directory != nullptr; event.name = take_component(rest)) {
      const auto found = directory->directory->entries.find(event.name);
      const bool is_directory = found != directory->directory->entries.end() && found->second->directory != nullptr;
      directory = is_directory ? found->second : nullptr;
    }
    if (directory != nullptr) event.directory_id = get_id({.inode = directory});
    if (file.is_directory()) event.mask |= IN_ISDIR;
  }
  for (InotifyFile& inotify : inotify_files) inotify.handle_event(event);
}

std::shared_ptr<SharedFileState> Vfs::get_shared_state(const Vnode& file) {
  std::weak_ptr<SharedFileState>& stored = shared_states_[get_id(file)];
  std::shared_ptr<SharedFileState> state = stored.lock();
  if (state == nullptr) stored = state = std::make_shared<SharedFileState>();
  return state;
}

void Vfs::collect_mapped_stores() {
  for (const auto& [id, stored] : shared_states_)
    if (const auto state = stored.lock(); state != nullptr && id >> inode_number_bits == first_mount_device)
      if (const auto mapping = state->mapping.lock()) mapping->collect_stores();
}

void expose_host_paths(Kernel& kernel, const ProcessOptions& program) {
  Vfs& vfs = Vfs::get(kernel);
  vfs.expose_host_path(get_start_directory(program), true);
  for (const auto* arguments : {&program.command, &program.setup})
    for (const std::string& argument : *arguments) {
      std::error_code error;
      if (argument.starts_with('/') && std::filesystem::is_regular_file(argument, error))
        vfs.expose_host_path(argument, false);
    }
}

std::string get_guest_directory(Kernel& kernel, const ProcessOptions& program) {
  return Vfs::get(kernel).get_guest_directory(program);
}

std::shared_ptr<const DiskImage> capture_disk(Kernel& kernel) {
  Vfs& vfs = Vfs::get(kernel);
  vfs.collect_mapped_stores();
  return std::make_shared<const DiskImage>(vfs.get_disk_volume().save_image());
}

void restore_disk(Machine& machine, const DiskImage& image) {
  SetupImage& device = machine.get_device<SetupImage>();
  device.image = &image;
  device.volume.load_image(image);
}

}  // namespace faultline::process
