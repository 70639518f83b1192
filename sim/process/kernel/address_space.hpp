#pragma once

#include <map>

#include <faultline/process/host/host_process.hpp>
#include <faultline/process/kernel/code_patches.hpp>
#include <faultline/process/kernel/open_file.hpp>

namespace faultline::process {

constexpr uint64_t round_down_to_page(uint64_t value) { return value & ~(page_size - 1); }
constexpr uint64_t round_up_to_page(uint64_t value) { return round_down_to_page(value + page_size - 1); }

// Pages with one protection and origin. Without `shared_memory` they are private to the address space.
struct Mapping {
  uint64_t size;
  int protection;
  uint64_t offset = 0;  // In `shared_memory` or `file`.
  std::shared_ptr<OpenFile> file;
  std::shared_ptr<SharedMemory> shared_memory;
  std::shared_ptr<const CodeImage> code;  // Of `file`, if it was mapped as executable.
};

// The memory of a guest process, in a host process. The simulator chooses every address, so none depends on the host.
// Addresses and sizes are multiples of the page size.
class AddressSpace {
 public:
  static constexpr Address min_address = 0x1'0000;
  static constexpr Address stack_end = stub_address - (uint64_t{1} << 30);
  static constexpr Address mapping_end = stack_end - (uint64_t{1} << 34);

  // An empty address space, or a copy of `parent`.
  AddressSpace(Kernel& kernel, AddressSpace* parent);

  static bool is_valid_range(Address address, uint64_t size) {
    return address >= min_address && address <= stack_end && size <= stack_end - address;
  }
  bool is_free(Address address, uint64_t size) const;
  // Whether every byte is mapped, with at least `protection`. The range need not be aligned.
  bool is_accessible(Address address, uint64_t size, int protection) const;
  // The highest free range that ends at or below `end`. Throws a SyscallError with ENOMEM.
  Address find_free_range(uint64_t size, Address end = mapping_end) const;
  // The mapping that contains `address`, with its start, or nullptr.
  const std::pair<const Address, Mapping>* find_mapping(Address address) const;
  const std::map<Address, Mapping>& get_mappings() const { return mappings_; }

  // Replaces whatever is mapped in the range. `task` reads the file of a private mapping, unless it is the host's.
  void map(Task& task, Address address, Mapping mapping);
  void unmap(Address address, uint64_t size);
  void protect(Address address, uint64_t size, int protection);
  // Moves or resizes a range within one mapping.
  void remap(Address address, uint64_t size, Address new_address, uint64_t new_size);
  // Writes to a private mapping, whatever its protection.
  void write_code(Address address, std::string_view bytes);

  HostProcess host;
  Trampolines trampolines;
  Address heap_start = 0;
  Address heap_end = 0;  // The program break, which need not be aligned.

 private:
  void map_private_file(Task& task, Address address, Mapping& mapping);
  // Returns the first mapping at or above `address`.
  std::map<Address, Mapping>::iterator split_at(Address address);
  void insert(Address address, Mapping mapping);

  std::map<Address, Mapping> mappings_;
};

// The contents of /proc/self/maps.
std::string format_memory_map(const Process& process);

}  // namespace faultline::process
