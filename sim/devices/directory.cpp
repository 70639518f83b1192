// The calls of Disk that take file names. They operate in the root directory of its Volume.

#include <ranges>

#include <faultline/devices/file.hpp>
#include <faultline/devices/volume.hpp>

namespace faultline {
namespace {

const Inode::Entries& get_root_entries(Disk& disk) { return disk.get_volume().get_root()->directory->entries; }

}  // namespace

std::expected<File, IoStatus> Disk::try_open(const std::string& name) {
  if (name.empty()) throw std::invalid_argument("Disk::open: the file name is empty");
  const Inode::Entries& entries = get_root_entries(*this);
  if (const auto found = entries.find(name); found != entries.end()) {
    if (const IoStatus status = choose_read_status(name); status != IoStatus::ok) return std::unexpected(status);
    return File(found->second);
  }
  if (!may_act()) return std::unexpected(IoStatus::dead);
  const auto inode = volume_->create_inode(name);
  if (const IoStatus status = volume_->link({volume_->get_root(), name}, inode); status != IoStatus::ok)
    return std::unexpected(status);
  return File(inode);
}

File Disk::open(const std::string& name) {
  if (auto file = try_open(name)) return *std::move(file);
  exit_after_error();
  return File(volume_->create_inode(name));  // The caller is dead and could not be unwound.
}

bool Disk::exists(const std::string& name) {
  if (choose_read_status("directory") != IoStatus::ok) exit_after_error();
  return get_root_entries(*this).contains(name);
}

std::expected<std::vector<std::string>, IoStatus> Disk::try_list() {
  if (const IoStatus status = choose_read_status("directory"); status != IoStatus::ok) return std::unexpected(status);
  return get_root_entries(*this) | std::views::keys | std::ranges::to<std::vector>();
}

std::vector<std::string> Disk::list() {
  if (auto names = try_list()) return *std::move(names);
  exit_after_error();
  return {};
}

IoStatus Disk::rename(const std::string& from, const std::string& to) {
  if (!may_act()) return IoStatus::dead;
  if (!get_root_entries(*this).contains(from) || to.empty()) return IoStatus::not_found;
  return volume_->rename({volume_->get_root(), from}, {volume_->get_root(), to});
}

IoStatus Disk::remove(const std::string& name) {
  if (!may_act()) return IoStatus::dead;
  return get_root_entries(*this).contains(name) ? volume_->unlink({volume_->get_root(), name}) : IoStatus::not_found;
}

IoStatus Disk::sync_directory() {
  const uint64_t change_count = get_volume().get_write_count();
  if (!may_act() || !wait_for_sync(start_sync())) return IoStatus::dead;
  if (const IoStatus status = choose_sync_status("directory", true, false); status != IoStatus::ok) return status;
  if (scheduler_.tracing()) record_trace(TraceKind::sync, "directory", "");
  volume_->make_directory_durable(*volume_->get_root(), change_count);
  return IoStatus::ok;
}

}  // namespace faultline
