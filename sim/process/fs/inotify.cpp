#include <sys/ioctl.h>

#include <faultline/process/fs/syscalls.hpp>

namespace faultline::process {
namespace {

std::shared_ptr<InotifyFile> get_inotify_file(Task& task, int descriptor) {
  auto file = std::dynamic_pointer_cast<InotifyFile>(task.process.descriptors.get(descriptor));
  if (file == nullptr) throw SyscallError{EINVAL};
  return file;
}

int64_t sys_inotify_init1(Task& task, int flags) {
  if ((flags & ~(IN_NONBLOCK | IN_CLOEXEC)) != 0) return -EINVAL;
  const auto file = std::make_shared<InotifyFile>(flags & IN_NONBLOCK);
  Vfs::get(task.kernel).inotify_files.push_back(*file);
  return task.process.descriptors.add(file, (flags & IN_CLOEXEC) != 0);
}

int64_t sys_inotify_init(Task& task) { return sys_inotify_init1(task, 0); }

int64_t sys_inotify_add_watch(Task& task, int descriptor, Address path, uint32_t mask) {
  const auto inotify = get_inotify_file(task, descriptor);
  if (mask == 0) return -EINVAL;
  Vfs& vfs = Vfs::get(task.kernel);
  const auto file = vfs.find(task, AT_FDCWD, task.read_string(path),
                             (mask & IN_DONT_FOLLOW) != 0 ? LastLink::keep : LastLink::follow);
  if (!file) return -file.error();
  if ((mask & IN_ONLYDIR) != 0 && !file->is_directory()) return -ENOTDIR;
  return inotify->add_watch(vfs.get_id(*file), mask);
}

int64_t sys_inotify_rm_watch(Task& task, int descriptor, int watch_descriptor) {
  return get_inotify_file(task, descriptor)->remove_watch(watch_descriptor);
}

}  // namespace

int64_t InotifyFile::add_watch(uint64_t file_id, uint32_t mask) {
  const auto [entry, is_new] = watches_.try_emplace(file_id);
  Watch& watch = entry->second;
  if (!is_new && (mask & IN_MASK_CREATE) != 0) return -EEXIST;
  if (is_new) watch.descriptor = ++last_watch_descriptor_;
  watch.mask = mask | ((mask & IN_MASK_ADD) != 0 ? watch.mask : 0);
  return watch.descriptor;
}

int64_t InotifyFile::remove_watch(int watch_descriptor) {
  if (std::erase_if(watches_, [&](const auto& entry) { return entry.second.descriptor == watch_descriptor; }) == 0)
    return -EINVAL;
  enqueue(watch_descriptor, IN_IGNORED);
  return 0;
}

void InotifyFile::handle_event(const FileEvent& event) {
  report_to_watch(event.directory_id, event, event.name);
  if ((event.mask & (IN_CREATE | IN_DELETE | IN_MOVE)) == 0) report_to_watch(event.file_id, event, "");
}

void InotifyFile::report_to_watch(uint64_t file_id, const FileEvent& event, std::string_view name) {
  const auto found = watches_.find(file_id);
  if (found == watches_.end()) return;
  const Watch watch = found->second;
  const bool is_selected = (watch.mask & event.mask & IN_ALL_EVENTS) != 0;
  if (is_selected) enqueue(watch.descriptor, event.mask, event.cookie, name);
  if (event.mask == IN_DELETE_SELF || (is_selected && (watch.mask & IN_ONESHOT) != 0)) remove_watch(watch.descriptor);
}

void InotifyFile::enqueue(int watch_descriptor, uint32_t mask, uint32_t cookie, std::string_view name) {
  constexpr size_t max_record_count = 16384;
  constexpr size_t header_size = sizeof(inotify_event);
  if (records_.size() >= max_record_count && mask != IN_Q_OVERFLOW) return enqueue(-1, IN_Q_OVERFLOW);
  const size_t name_size = name.empty() ? 0 : (name.size() / header_size + 1) * header_size;
  const std::array header{static_cast<uint32_t>(watch_descriptor), mask, cookie, static_cast<uint32_t>(name_size)};
  std::string record(reinterpret_cast<const char*>(header.data()), header_size);
  record.append(name).resize(header_size + name_size);
  if (!records_.empty() && records_.back() == record) return;
  records_.push_back(std::move(record));
  changed.notify(POLLIN);
}

int64_t InotifyFile::read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> /*offset*/) {
  if (records_.empty() && (flags & O_NONBLOCK) != 0) return -EAGAIN;
  if (task.wait_until(changed, [&] { return !records_.empty(); }) != WaitResult::ready) return restartable_interruption;
  for (; !records_.empty() && bytes.size() + records_.front().size() <= max_size; records_.pop_front())
    bytes += records_.front();
  return bytes.empty() ? -EINVAL : std::ssize(bytes);
}

int64_t InotifyFile::ioctl(Task& task, uint32_t request, Address argument) {
  if (request != FIONREAD) return -ENOTTY;
  int size = 0;
  for (const std::string& record : records_) size += static_cast<int>(record.size());
  task.write(argument, size);
  return 0;
}

void add_inotify_syscalls(SyscallTable& table) {
  table.add<sys_inotify_init>(SYS_inotify_init);
  table.add<sys_inotify_init1>(SYS_inotify_init1);
  table.add<sys_inotify_add_watch>(SYS_inotify_add_watch);
  table.add<sys_inotify_rm_watch>(SYS_inotify_rm_watch);
}

}  // namespace faultline::process
