#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace faultline::process {

class Kernel;

// Memory that several guest processes and the simulator can access. It is sparse, starts as zeros, and costs only the
// pages that are touched.
class SharedMemory {
 public:
  static constexpr uint64_t capacity = uint64_t{1} << 40;

  // It must not outlive `kernel`, so a device that survives a crash releases its SharedMemory when the process dies.
  explicit SharedMemory(Kernel& kernel);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  std::string read(uint64_t offset, size_t size) const;
  void write(uint64_t offset, std::string_view bytes);
  // Sets a range to zeros and frees its pages.
  void clear(uint64_t offset, uint64_t size);

  // The offset and size of each range below `size` that has been touched.
  std::vector<std::pair<uint64_t, uint64_t>> find_data_ranges(uint64_t size) const;

  // The position in the file that host processes map.
  uint64_t get_file_offset() const { return file_offset_; }

 private:
  Kernel& kernel_;
  uint64_t file_offset_;
};

}  // namespace faultline::process
