#include <algorithm>
#include <ranges>

#include <faultline/process/fs/mapped_file.hpp>

namespace faultline::process {

MappedFile::MappedFile(Kernel& kernel, std::shared_ptr<Inode> inode) : memory(kernel), inode_(std::move(inode)) {
  // Consecutive pages are copied together.
  std::string bytes;
  uint64_t start = 0;
  for (const FileContents::Page& page : inode_->get_contents().get_pages()) {
    const uint64_t offset = page.index * FileContents::page_size;
    if (offset != start + bytes.size()) {
      if (!bytes.empty()) memory.write(start, std::exchange(bytes, {}));
      start = offset;
    }
    bytes += *page.bytes;
  }
  if (!bytes.empty()) memory.write(start, bytes);
}

MappedFile::~MappedFile() { collect_stores(); }

void MappedFile::collect_stores(uint64_t offset, uint64_t size) {
  const uint64_t end = std::min(offset + size, inode_->get_size());
  if (!is_writable || offset >= end) return;
  const auto compare_range = [&](uint64_t start, uint64_t stop) {
    if (start >= stop) return;
    const std::string mapped = memory.read(start, stop - start);
    for (uint64_t position = start; position < stop;) {
      const std::string_view page = std::string_view(mapped).substr(
          position - start, FileContents::page_size - position % FileContents::page_size);
      const std::string cached = inode_->get_contents().read(position, page.size());
      if (page != cached) {
        const auto first = static_cast<size_t>(std::ranges::mismatch(page, cached).in1 - page.begin());
        size_t last = page.size();
        while (page[last - 1] == cached[last - 1]) --last;
        inode_->apply_to_cache(Inode::Write::make(position + first, page.substr(first, last - first)));
      }
      position += page.size();
    }
  };
  if (end - offset <= 16 * FileContents::page_size) return compare_range(offset, end);
  for (const auto& [start, length] : memory.find_data_ranges(end))
    compare_range(std::max(start, offset), std::min(start + length, end));
}

void MappedFile::reflect_change(uint64_t offset, uint64_t size, uint64_t old_size) {
  const uint64_t new_size = inode_->get_size();
  // Stores beyond the end of the file are dropped.
  if (new_size != old_size)
    memory.clear(std::min(old_size, new_size), std::max(old_size, new_size) - std::min(old_size, new_size));
  if (size > 0) memory.write(offset, inode_->get_contents().read(offset, size));
}

}  // namespace faultline::process
