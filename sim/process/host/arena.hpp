#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include <faultline/process/host/control_block.hpp>

namespace faultline::process {

// The host cannot run a guest, or cannot continue to. The message has the cause and the remedy.
class HostError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// One sparse file in memory that every host process of this simulator process can map. It holds their control blocks,
// and segments for the memory that guests share.
class Arena {
 public:
  static constexpr uint64_t segment_size = uint64_t{1} << 40;

  struct Block {
    ControlBlock* memory = nullptr;
    uint64_t offset = 0;
  };
  struct Extent {
    uint64_t offset;
    std::string bytes;
  };

  Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  int get_descriptor() const { return descriptor_; }
  // The first block has the offset 0.
  Block allocate_block();
  void release_block(Block block) { free_blocks_.push_back(block); }
  // Returns the offset of a segment of zeros. Clear it before releasing it.
  uint64_t allocate_segment();
  void release_segment(uint64_t offset) { free_segments_.push_back(offset); }

  std::string read(uint64_t offset, size_t size) const;
  void write(uint64_t offset, std::string_view bytes) const;
  void clear(uint64_t offset, uint64_t size) const;
  // The parts of a range that are not holes, each as a distance from `offset` and a size.
  std::vector<std::pair<uint64_t, uint64_t>> find_data_ranges(uint64_t offset, uint64_t size) const;

 private:
  int descriptor_;
  uint64_t block_count_ = 0;
  uint64_t segment_count_ = 0;
  std::vector<Block> free_blocks_;
  std::vector<uint64_t> free_segments_;
};

// Returns `result`. Throws a HostError that names `operation` and errno if it is negative.
int64_t check_host_call(int64_t result, const char* operation);

}  // namespace faultline::process
