#pragma once

#include <faultline/devices/inode.hpp>
#include <faultline/process/host/shared_memory.hpp>

namespace faultline::process {

// The memory behind the shared mappings of one file. A guest's stores cannot be observed as they happen, so they are
// found later, by comparing the memory with the page cache. Each changed page then becomes one unsynced write.
class MappedFile {
 public:
  MappedFile(Kernel& kernel, std::shared_ptr<Inode> inode);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  // Collects the stores. At a crash this runs before the disk loses power.
  ~MappedFile();

  void collect_stores() { collect_stores(0, inode_->get_size()); }
  void collect_stores(uint64_t offset, uint64_t size);
  // Shows a change of the page cache in the memory. `old_size` is the size of the file before the change.
  void reflect_change(uint64_t offset, uint64_t size, uint64_t old_size);

  SharedMemory memory;
  bool is_writable = false;

 private:
  std::shared_ptr<Inode> inode_;
};

}  // namespace faultline::process
