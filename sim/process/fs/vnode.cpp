#include <faultline/process/fs/vnode.hpp>

namespace faultline::process {

mode_t Vnode::get_type() const {
  static constexpr std::array<mode_t, 5> inode_types{S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO, S_IFSOCK};
  if (inode != nullptr) return inode_types[std::to_underlying(inode->attributes.type)];
  if (host != nullptr) return host->get_status().st_mode & S_IFMT;
  return synthetic != nullptr ? synthetic->mode & S_IFMT : 0;
}

std::string Vnode::read_link() const {
  if (inode != nullptr) return inode->get_contents().read(0, UINT64_MAX);
  return host != nullptr ? host->get_link_target() : synthetic->contents;
}

struct stat make_default_status() {
  struct stat status{};
  status.st_uid = guest_user_id;
  status.st_gid = guest_group_id;
  status.st_nlink = 1;
  status.st_blksize = FileContents::page_size;
  return status;
}

int to_error_number(IoStatus status) {
  if (status == IoStatus::ok) return 0;
  return status == IoStatus::no_space ? ENOSPC : EIO;
}

}  // namespace faultline::process
