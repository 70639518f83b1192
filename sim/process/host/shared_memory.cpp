#include <faultline/process/host/boot_snapshot.hpp>
#include <faultline/process/host/shared_memory.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {

static_assert(SharedMemory::capacity == Arena::segment_size);

SharedMemory::SharedMemory(Kernel& kernel) : kernel_(kernel), file_offset_(kernel.snapshot->allocate_segment()) {}

SharedMemory::~SharedMemory() { kernel_.snapshot->release_segment(file_offset_); }

std::string SharedMemory::read(uint64_t offset, size_t size) const {
  BootSnapshot& snapshot = *kernel_.snapshot;
  return snapshot.capture([&] { return snapshot.host.arena.read(file_offset_ + offset, size); });
}

std::vector<std::pair<uint64_t, uint64_t>> SharedMemory::find_data_ranges(uint64_t size) const {
  // Which pages were touched is not recorded, so a shared boot examines them all.
  if (kernel_.snapshot->is_active()) return {{0, size}};
  return kernel_.snapshot->host.arena.find_data_ranges(file_offset_, size);
}

void SharedMemory::write(uint64_t offset, std::string_view bytes) {
  if (!kernel_.snapshot->is_replaying()) kernel_.snapshot->host.arena.write(file_offset_ + offset, bytes);
}

void SharedMemory::clear(uint64_t offset, uint64_t size) {
  if (!kernel_.snapshot->is_replaying()) kernel_.snapshot->host.arena.clear(file_offset_ + offset, size);
}

}  // namespace faultline::process
