#include <ranges>

#include <faultline/base/format.hpp>
#include <faultline/base/text.hpp>
#include <faultline/devices/volume.hpp>

namespace faultline {
namespace {

void append_named_files(const Inode& directory, std::vector<Inode*>& files) {
  for (const auto& [name, inode] : directory.directory->entries) {
    if (inode->attributes.type == InodeType::file) files.push_back(inode.get());
    if (inode->directory != nullptr) append_named_files(*inode, files);
  }
}

}  // namespace

bool Volume::DirectoryChange::affects(const Inode* directory) const {
  return removed.directory.get() == directory || added.directory.get() == directory;
}

bool Volume::DirectoryChange::is_move() const {
  return removed.directory != nullptr && added.directory != nullptr && removed.directory != added.directory;
}

// Whether this change cannot persist without `earlier`. The last two rules keep a moved file reachable by one of its
// names, and the directories free of cycles.
bool Volume::DirectoryChange::depends_on(const DirectoryChange& earlier) const {
  for (const EntryName* entry : {&removed, &added})
    if (entry->directory != nullptr && (*entry == earlier.removed || *entry == earlier.added)) return true;
  if (deleted_directory != nullptr && earlier.affects(deleted_directory)) return true;
  return is_move() && earlier.inode != nullptr && earlier.inode->directory != nullptr;
}

void Volume::DirectoryChange::apply_to(Inode::Entries Inode::Directory::* entries) const {
  if (removed.directory != nullptr) (*removed.directory->directory.*entries).erase(removed.name);
  if (inode != nullptr) (*added.directory->directory.*entries)[added.name] = inode;
}

void Volume::DirectoryChange::make_durable() const {
  if (inode != nullptr) inode->write_back(ordered_write_count);
  apply_to(&Inode::Directory::durable_entries);
}

std::string Volume::DirectoryChange::describe() const {
  const auto format = [](const EntryName& entry) { return get_path(*entry.directory, entry.name); };
  if (removed.directory == nullptr) return "create " + format(added);
  return inode == nullptr ? "remove " + format(removed) : "rename " + format(removed) + " to " + format(added);
}

Volume::Volume(Disk& disk, Medium medium)
    : StorageObject(disk, "file system"),
      medium_(medium),
      root_(add_inode("directory", {.type = InodeType::directory, .permissions = 0755, .number = 1}, {})) {
  root_->link_count = 1;
}

Volume::~Volume() {
  clear_directories();
  // A File may outlive the run.
  files_.clear();
  other_inodes_.clear();
  dirty_files_.clear();
}

// Cached and durable entries together can form a cycle, which reference counts would not free.
void Volume::clear_directories() {
  std::vector<Inode::Entries> removed;
  for (const Inode& inode : other_inodes_) {
    if (inode.directory == nullptr) continue;
    inode.directory->parent = nullptr;
    for (Inode::Entries* entries : {&inode.directory->entries, &inode.directory->durable_entries})
      if (!entries->empty()) removed.push_back(std::exchange(*entries, {}));
  }
}

std::string Volume::get_path(const Inode& directory, std::string_view name) {
  std::string path(name);
  for (const Inode* inode = &directory; inode->directory->parent != nullptr; inode = inode->directory->parent)
    path.insert(0, inode->directory->name + '/');
  return path;
}

std::vector<Inode*> Volume::list_named_files() const {
  std::vector<Inode*> files;
  append_named_files(*root_, files);
  return files;
}

std::shared_ptr<Inode> Volume::add_inode(Label name, const InodeAttributes& attributes, const FileContents& contents) {
  auto inode = std::make_shared<Inode>(*this, name, attributes, contents);
  (attributes.type == InodeType::file ? files_ : other_inodes_).push_back(*inode);
  last_inode_number_ = std::max(last_inode_number_, attributes.number);
  return inode;
}

std::shared_ptr<Inode> Volume::create_inode(std::string_view name, InodeAttributes attributes,
                                            const FileContents& contents) {
  attributes.number = last_inode_number_ + 1;
  return add_inode(is_on_disk() ? Label::intern(name) : Label("memory"), attributes, contents);
}

IoStatus Volume::link(EntryName entry, std::shared_ptr<Inode> inode) {
  if (inode->creation_change_number == 0 && inode->link_count == 0) inode->creation_change_number = change_count_ + 1;
  return apply_change({.added = std::move(entry), .inode = std::move(inode)});
}

IoStatus Volume::unlink(EntryName entry) { return apply_change({.removed = std::move(entry)}); }

IoStatus Volume::rename(EntryName from, EntryName to) {
  std::shared_ptr<Inode> inode = from.directory->directory->entries.at(from.name);
  return apply_change({std::move(from), std::move(to), std::move(inode)});
}

void Volume::add_link(Inode& inode, Inode& directory, const std::string& name) {
  if (inode.link_count++ == 0 && is_on_disk()) disk_.used_bytes_ += inode.get_size();
  if (inode.directory == nullptr) return;
  inode.directory->parent = &directory;
  inode.directory->name = name;
}

void Volume::remove_link(Inode& inode) {
  if (--inode.link_count == 0 && is_on_disk()) disk_.used_bytes_ -= inode.get_size();
  if (inode.directory != nullptr) inode.directory->parent = nullptr;
}

// Sets `is_applied` to whether the change takes effect.
IoStatus Volume::choose_change_status(const DirectoryChange& change, bool& is_applied) {
  static constexpr ChoiceDescriptor applied{"applied", ChoiceKind::fault, 0b10};
  const EntryName& entry = change.inode != nullptr ? change.added : change.removed;
  const IoStatus status = disk_.choose_status("the directory entry", get_path(*entry.directory, entry.name), true);
  is_applied = status == IoStatus::ok;
  if (status == IoStatus::io_error && disk_.scheduler_.choices.choose_bool(disk_.next_choice_point("directory-error"),
                                                                           applied, Probability::one_in(3))) {
    is_applied = true;
    disk_.scheduler_.count_fault("partial-write", disk_.owner_, [&] {
      return fmt::format("{}'s failed '{}' takes effect", disk_.owner_.name, change.describe());
    });
  }
  return status;
}

IoStatus Volume::apply_change(DirectoryChange change) {
  bool is_applied = true;
  const IoStatus status = can_fail() && disk_.is_failing() ? choose_change_status(change, is_applied) : IoStatus::ok;
  if (!is_applied) return status;
  if (is_on_disk() && disk_.scheduler_.tracing()) disk_.record_trace(TraceKind::write, "directory", change.describe());

  const EntryName& entry = change.inode != nullptr ? change.added : change.removed;
  const Inode::Entries& entries = entry.directory->directory->entries;
  if (const auto found = entries.find(entry.name); found != entries.end() && change.added != change.removed) {
    Inode& unlinked = *found->second;
    remove_link(unlinked);
    if (unlinked.directory != nullptr) change.deleted_directory = &unlinked;
    if (change.inode != nullptr && disk_.file_system_ == FileSystem::ext4 && change.inode->directory == nullptr)
      change.ordered_write_count = change.inode->get_write_count();
  }
  change.number = ++change_count_;
  if (change.inode != nullptr) {
    if (change.removed.directory != nullptr) remove_link(*change.inode);
    add_link(*change.inode, *entry.directory, entry.name);
    change.inode->last_change_number = change.number;
  }
  change.apply_to(&Inode::Directory::entries);
  if (is_on_disk()) unsynced_changes_.push_back(std::move(change));
  return status;
}

void Volume::make_changes_durable(uint64_t change_count) {
  auto change = unsynced_changes_.begin();
  for (; change != unsynced_changes_.end() && change->number <= change_count; ++change) change->make_durable();
  unsynced_changes_.erase(unsynced_changes_.begin(), change);
}

void Volume::make_directory_durable(const Inode& directory, uint64_t change_count) {
  const auto is_own = [&](const DirectoryChange& change) { return change.affects(&directory); };
  if (disk_.file_system_ == FileSystem::ext4 || std::ranges::all_of(unsynced_changes_, is_own))
    return make_changes_durable(change_count);

  std::vector<DirectoryChange*> selected;          // Latest first.
  std::vector<const DirectoryChange*> dependents;  // Those of them that can depend on a change in another directory.
  for (DirectoryChange& change : unsynced_changes_ | std::views::reverse) {
    const auto needs_change = [&](const DirectoryChange* later) { return later->depends_on(change); };
    if (change.number > change_count || !(is_own(change) || std::ranges::any_of(dependents, needs_change))) continue;
    selected.push_back(&change);
    if (!is_own(change) || change.is_move() || change.deleted_directory != nullptr) dependents.push_back(&change);
  }
  for (DirectoryChange* change : selected | std::views::reverse) {
    change->make_durable();
    change->number = 0;
  }
  std::erase_if(unsynced_changes_, [](const DirectoryChange& change) { return change.number == 0; });
}

void Volume::on_file_synced(const Inode& file) {
  synced_file_change_count_ = std::max(synced_file_change_count_, file.creation_change_number);
  if (disk_.file_system_ == FileSystem::ext4) make_changes_durable(file.last_change_number);
}

// Also covers the writes that were made while the sync was in progress.
void Volume::make_durable(uint64_t change_count) {
  for (auto next = dirty_files_.begin(); next != dirty_files_.end();) {
    Inode& file = *next++;
    file.write_back(file.get_write_count());
  }
  make_changes_durable(change_count);
}

void Volume::discard_writes(uint64_t /*change_count*/) {
  for (StorageObject& file : dirty_files_) file.discard_writes(file.get_write_count());
}

void Volume::lose_directory_changes() {
  static constexpr ChoiceDescriptor lost_suffix{"lost", ChoiceKind::fault, 0b10};
  static constexpr ChoiceDescriptor lost_entry{"entry-lost", ChoiceKind::fault, 0b10};
  Scheduler& scheduler = disk_.scheduler_;
  Actor& owner = disk_.owner_;

  // A journaling file system loses a suffix of the changes that follow the creation of the last synced file.
  const auto max_count = static_cast<uint64_t>(
      unsynced_changes_.end() -
      std::ranges::upper_bound(unsynced_changes_, synced_file_change_count_, {}, &DirectoryChange::number));
  if (const uint64_t count =
          max_count > 0 ? disk_.choose_loss(disk_.next_choice_point("directory"), lost_suffix, max_count, max_count)
                        : 0) {
    scheduler.count_fault("lost-write", owner, [&] {
      return fmt::format("{} loses its last {} to the directory, starting with '{}'", owner.name,
                         format_count(count, "change"), unsynced_changes_[unsynced_changes_.size() - count].describe());
    });
    unsynced_changes_.resize(unsynced_changes_.size() - count);
  }

  // POSIX lets any other change be lost too, and with it the later changes that depend on it.
  if (disk_.file_system_ == FileSystem::posix) {
    std::vector<DirectoryChange> lost_changes;
    for (DirectoryChange& change : std::exchange(unsynced_changes_, {})) {
      if (std::ranges::none_of(lost_changes, [&](const DirectoryChange& lost) { return change.depends_on(lost); }) &&
          disk_.choose_loss(disk_.next_choice_point("directory-entry"), lost_entry, 1, 1) == 0) {
        unsynced_changes_.push_back(std::move(change));
        continue;
      }
      scheduler.count_fault("lost-write", owner, [&] {
        return fmt::format("{} loses '{}', since the directory was not synced", owner.name, change.describe());
      });
      lost_changes.push_back(std::move(change));
    }
  }
  make_changes_durable(UINT64_MAX);
}

void Volume::reload_directory(Inode& directory) {
  Inode::Directory& state = *directory.directory;
  if (state.entries != state.durable_entries) state.entries = state.durable_entries;
  for (const auto& [name, inode] : state.entries) {
    add_link(*inode, directory, name);
    if (inode->directory != nullptr) reload_directory(*inode);
  }
}

void Volume::lose_power() {
  lose_directory_changes();
  for (Inode& file : files_) file.link_count = 0;
  for (Inode& inode : other_inodes_) {
    inode.link_count = &inode == root_.get() ? 1 : 0;
    if (inode.directory != nullptr) inode.directory->parent = nullptr;
  }
  disk_.used_bytes_ = 0;
  reload_directory(*root_);
  for (Inode& file : files_) file.lose_power();
}

void Volume::wipe() {
  for (Inode& file : files_) {
    file.link_count = 0;
    file.wipe();
  }
  clear_directories();
  unsynced_changes_.clear();
  if (is_on_disk()) disk_.used_bytes_ = 0;
}

DiskImage Volume::save_image() const {
  DiskImage image;
  std::map<uint64_t, size_t> index_by_number;
  std::vector<const Inode*> inodes{root_.get()};
  for (size_t index = 0; index < inodes.size(); ++index) {
    const Inode& inode = *inodes[index];
    image.inodes_.emplace_back(inode.get_name(), inode.attributes, inode.get_contents());
    if (inode.directory == nullptr) continue;
    for (const auto& [name, child] : inode.directory->entries) {
      const auto [found, is_new] = index_by_number.try_emplace(child->attributes.number, inodes.size());
      if (is_new) inodes.push_back(child.get());
      image.entries_.emplace_back(index, name, found->second);
    }
  }
  return image;
}

void Volume::load_image(const DiskImage& image) {
  if (image.inodes_.empty()) return;
  root_->attributes = image.inodes_.front().attributes;
  std::vector<std::shared_ptr<Inode>> inodes{root_};
  inodes.reserve(image.inodes_.size());
  for (const auto& [name, attributes, contents] : std::span(image.inodes_).subspan(1))
    inodes.push_back(add_inode(name, attributes, contents));
  for (const auto& [directory_index, name, inode_index] : image.entries_) {
    Inode& directory = *inodes[directory_index];
    for (Inode::Entries* entries : {&directory.directory->entries, &directory.directory->durable_entries})
      entries->emplace_hint(entries->end(), name, inodes[inode_index]);
    add_link(*inodes[inode_index], directory, name);
  }
}

}  // namespace faultline
