#include <algorithm>
#include <cstring>

#include <faultline/devices/file_contents.hpp>

namespace faultline {
namespace {

std::string& get_unshared_bytes(FileContents::Page& page) {
  if (page.bytes.use_count() > 1) page.bytes = std::make_shared<std::string>(*page.bytes);
  return *page.bytes;
}

}  // namespace

bool is_all_zeros(std::string_view bytes) {
  return bytes.empty() || (bytes.front() == '\0' && bytes.starts_with(bytes.substr(1)));
}

// The position in `get_pages()` of the first page whose index is at least `page_index`.
size_t FileContents::find_position(uint64_t page_index) const {
  const std::span<const Page> pages = get_pages();
  if (page_index < pages.size() && pages[page_index].index == page_index) return page_index;
  return static_cast<size_t>(std::ranges::lower_bound(pages, page_index, {}, &Page::index) - pages.begin());
}

std::vector<FileContents::Page>& FileContents::get_unshared_pages() {
  if (pages_.use_count() != 1) pages_ = std::make_shared<std::vector<Page>>(std::from_range, get_pages());
  return *pages_;
}

size_t FileContents::read(uint64_t offset, std::span<char> buffer) const {
  if (offset >= size_ || buffer.empty()) return 0;
  const uint64_t end = offset + std::min<uint64_t>(buffer.size(), size_ - offset);
  uint64_t position = offset;
  for (const Page& page : get_pages().subspan(find_position(offset / page_size))) {
    const uint64_t page_start = page.index * page_size;
    if (page_start >= end) break;
    const uint64_t start = std::max(page_start, offset);
    const uint64_t stop = std::min(page_start + page.bytes->size(), end);
    if (start >= stop) continue;
    std::memset(&buffer[position - offset], 0, start - position);
    std::memcpy(&buffer[start - offset], page.bytes->data() + (start - page_start), stop - start);
    position = stop;
  }
  std::memset(buffer.data() + (position - offset), 0, end - position);
  return end - offset;
}

std::string FileContents::read(uint64_t offset, uint64_t length) const {
  std::string bytes;
  bytes.resize_and_overwrite(std::min(length, size_ - std::min(offset, size_)),
                             [&](char* data, size_t size) { return read(offset, std::span(data, size)); });
  return bytes;
}

void FileContents::resize(uint64_t size) {
  if (size < size_) write_zeros(size, size_ - size + page_size);
  size_ = size;
}

void FileContents::write(uint64_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  std::vector<Page>& pages = get_unshared_pages();
  auto page = pages.begin() + static_cast<ptrdiff_t>(find_position(offset / page_size));
  while (!bytes.empty()) {
    const uint64_t index = offset / page_size;
    const size_t start = offset % page_size;
    const std::string_view part = bytes.substr(0, page_size - start);
    offset += part.size();
    bytes.remove_prefix(part.size());
    if (page == pages.end() || page->index != index) {
      if (is_all_zeros(part)) continue;
      page = pages.insert(page, {index, std::make_shared<std::string>()});
    }
    std::string& stored = get_unshared_bytes(*page++);
    if (stored.size() < start) stored.resize(start);
    stored.replace(start, part.size(), part);
  }
}

void FileContents::write_zeros(uint64_t offset, uint64_t length) {
  const uint64_t end = offset + length;
  const size_t first = find_position(offset / page_size);
  const size_t last = find_position((end + page_size - 1) / page_size);
  if (first == last) return;
  std::vector<Page>& pages = get_unshared_pages();
  const std::span<Page> affected = std::span(pages).subspan(first, last - first);
  for (Page& page : affected) {
    const uint64_t page_start = page.index * page_size;
    const size_t start = std::max(offset, page_start) - page_start;
    if (end < page_start + page.bytes->size())
      std::memset(get_unshared_bytes(page).data() + start, 0, end - page_start - start);
    else if (start == 0)
      page.bytes = nullptr;
    else if (start < page.bytes->size())
      get_unshared_bytes(page).resize(start);
  }
  std::erase_if(pages, [](const Page& page) { return page.bytes == nullptr; });
}

}  // namespace faultline
