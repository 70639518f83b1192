#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace faultline {

bool is_all_zeros(std::string_view bytes);

// The bytes of a file, in copy-on-write pages. A copy takes constant time, and ranges of zeros take no memory.
// No memory comes from the Pool, so a copy may outlive its run.
class FileContents {
 public:
  static constexpr uint64_t page_size = 4096;

  // The bytes of one page; the rest of the page is zeros. `bytes` is shared with copies of the FileContents.
  struct Page {
    uint64_t index;
    std::shared_ptr<std::string> bytes;
  };

  uint64_t get_size() const { return size_; }
  // The pages that are not holes, in order. Any change invalidates the result.
  std::span<const Page> get_pages() const { return pages_ != nullptr ? *pages_ : std::span<const Page>(); }

  // Both return less than was requested only at the end of the file.
  size_t read(uint64_t offset, std::span<char> buffer) const;
  std::string read(uint64_t offset, uint64_t length) const;

  // Growing appends zeros.
  void resize(uint64_t size);
  // Both require that the range ends within the file.
  void write(uint64_t offset, std::string_view bytes);
  void write_zeros(uint64_t offset, uint64_t length);

 private:
  size_t find_position(uint64_t page_index) const;
  std::vector<Page>& get_unshared_pages();

  uint64_t size_ = 0;
  std::shared_ptr<std::vector<Page>> pages_;
};

}  // namespace faultline
