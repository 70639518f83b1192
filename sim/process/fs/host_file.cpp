#include <algorithm>
#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

#include <faultline/process/fs/host_file.hpp>

namespace faultline::process {
namespace {

constexpr uint64_t host_block_size = 32768;

}  // namespace

std::string join_path(std::string_view directory, std::string_view name) {
  std::string path(directory);
  if (!path.ends_with('/')) path += '/';
  return path += name;
}

HostFile& HostFile::get_root() {
  static HostFile root = [] {
    struct stat status{};
    status.st_mode = S_IFDIR | 0755;
    return HostFile("/", status);
  }();
  return root;
}

std::expected<HostFile*, int> HostFile::find_child(std::string_view name) {
  auto found = children_.find(name);
  if (found == children_.end()) {
    std::string path = join_path(path_, name);
    struct stat status{};
    if (::lstat(path.c_str(), &status) == 0)
      found = children_.emplace(name, std::unique_ptr<HostFile>(new HostFile(std::move(path), status))).first;
    else
      found = children_.emplace(name, std::unexpected(errno)).first;
  }
  if (!found->second) return std::unexpected(found->second.error());
  return found->second->get();
}

const std::vector<std::string>& HostFile::list_names() {
  if (names_) return *names_;
  names_.emplace();
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(path_, error))
    names_->push_back(entry.path().filename());
  std::ranges::sort(*names_);
  return *names_;
}

const std::string& HostFile::get_link_target() {
  std::error_code error;
  if (link_target_.empty()) link_target_ = std::filesystem::read_symlink(path_, error);
  return link_target_;
}

bool HostFile::is_readable() {
  if (!is_readable_)
    is_readable_ = (S_ISREG(status_.st_mode) || S_ISDIR(status_.st_mode)) && ::access(path_.c_str(), R_OK) == 0;
  return *is_readable_;
}

std::expected<std::string_view, int> HostFile::load_block(uint64_t index) {
  if (const auto found = blocks_.find(index); found != blocks_.end()) return found->second;
  const int descriptor = ::open(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (descriptor < 0) return std::unexpected(errno);
  const uint64_t offset = index * host_block_size;
  std::string block(std::min(host_block_size, static_cast<uint64_t>(status_.st_size) - offset), '\0');
  const ssize_t size = ::pread(descriptor, block.data(), block.size(), static_cast<off_t>(offset));
  ::close(descriptor);
  if (size != std::ssize(block)) return std::unexpected(EIO);
  return blocks_[index] = std::move(block);
}

int HostFile::read(uint64_t offset, size_t max_size, std::string& bytes) {
  const uint64_t end = std::min(offset + max_size, static_cast<uint64_t>(status_.st_size));
  while (offset < end) {
    const auto block = load_block(offset / host_block_size);
    if (!block) return block.error();
    const std::string_view part = block->substr(offset % host_block_size, end - offset);
    bytes += part;
    offset += part.size();
  }
  return 0;
}

}  // namespace faultline::process
