#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <faultline/base/format.hpp>
#include <faultline/process/host/arena.hpp>

namespace faultline::process {
namespace {

constexpr uint64_t max_segment_count = uint64_t{1} << 22;

}  // namespace

int64_t check_host_call(int64_t result, const char* operation) {
  if (result < 0) throw HostError(fmt::format("the host could not {}: {}", operation, std::strerror(errno)));
  return result;
}

Arena::Arena()
    : descriptor_(static_cast<int>(check_host_call(memfd_create("faultline", MFD_CLOEXEC), "create a memory file"))) {
  check_host_call(ftruncate(descriptor_, max_segment_count * segment_size), "extend a memory file");
}

Arena::Block Arena::allocate_block() {
  if (!free_blocks_.empty()) {
    const Block block = free_blocks_.back();
    free_blocks_.pop_back();
    return block;
  }
  const uint64_t offset = block_count_++ * sizeof(ControlBlock);
  void* memory = mmap(nullptr, sizeof(ControlBlock), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, offset);
  check_host_call(memory == MAP_FAILED ? -1 : 0, "map a control block");
  return {static_cast<ControlBlock*>(memory), offset};
}

uint64_t Arena::allocate_segment() {
  // The first segment holds the control blocks.
  if (free_segments_.empty()) return ++segment_count_ * segment_size;
  const uint64_t offset = free_segments_.back();
  free_segments_.pop_back();
  return offset;
}

std::string Arena::read(uint64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  for (size_t done = 0; done < size;)
    done += check_host_call(pread(descriptor_, &bytes[done], size - done, offset + done), "read shared memory");
  return bytes;
}

void Arena::write(uint64_t offset, std::string_view bytes) const {
  for (size_t done = 0; done < bytes.size();)
    done +=
        check_host_call(pwrite(descriptor_, &bytes[done], bytes.size() - done, offset + done), "write shared memory");
}

void Arena::clear(uint64_t offset, uint64_t size) const {
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
}

std::vector<std::pair<uint64_t, uint64_t>> Arena::find_data_ranges(uint64_t offset, uint64_t size) const {
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  const auto limit = static_cast<off_t>(offset + size);
  for (off_t start = lseek(descriptor_, offset, SEEK_DATA); start >= 0 && start < limit;) {
    const off_t end = std::min(lseek(descriptor_, start, SEEK_HOLE), limit);
    ranges.emplace_back(start - offset, end - start);
    start = end < limit ? lseek(descriptor_, end, SEEK_DATA) : limit;
  }
  return ranges;
}

}  // namespace faultline::process
