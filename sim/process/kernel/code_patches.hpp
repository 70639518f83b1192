#pragma once

// Changes to a guest's machine code. Instructions that read the processor's identity, time or entropy become traps,
// frequent syscall sites jump to the stub instead of raising SIGSYS, and lock functions become scheduling points.

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <faultline/process/kernel/syscall.hpp>

namespace faultline::process {

class AddressSpace;
class OpenFile;

// HLT, which faults in user mode. It replaces the byte 0x0f in CPUID, RDTSC, RDTSCP, RDRAND, RDSEED and RDPID.
inline constexpr char trap_opcode = '\xf4';

// What is to be patched in one ELF file.
struct CodeImage {
  struct LockFunction {
    uint64_t offset;
    std::string prologue;  // Whole instructions of at least 5 bytes, which work at any address.
  };

  std::span<const uint64_t> get_trap_offsets(uint64_t start, uint64_t size) const;

  std::vector<uint64_t> trap_offsets;  // Sorted.
  std::vector<LockFunction> lock_functions;
  uint64_t link_offset = 0;  // The link address of any code minus its offset in the file.
};

// The result for a file of the host is cached.
std::shared_ptr<const CodeImage> analyze_code(Task& task, OpenFile& file);

// If the fault of `task` is one of those traps, executes the original instruction and returns true.
bool emulate_instruction(Task& task);

// The jumps from one address space to the stub.
class Trampolines {
 public:
  // Counts the SIGSYS of the current syscall of `task`, and patches its site if that is worth it and safe.
  void count_trap(Task& task);
  // Patches the lock functions of all files that are mapped.
  void patch_lock_functions(Task& task);
  void forget_sites(Address start, uint64_t size);

  // A patch can move the instruction after a syscall. Task::registers always has the original address.
  Address to_patched_address(Address original) const;
  Address to_original_address(Address patched) const;

 private:
  // The unused part of a mapping for trampolines.
  struct Area {
    Address next;
    Address end;
  };

  // Stores the code that `assemble` adds within reach of `site`, and makes `site` jump there. Returns the address,
  // or 0 if there is no room.
  template <class Assemble>
  Address redirect(Task& task, Address site, Assemble assemble);

  std::map<Address, uint32_t> trap_counts_;  // By return address; a patched lock function has an entry too.
  std::map<Address, Address> patched_addresses_;
  std::map<Address, Address> original_addresses_;
  std::vector<Area> areas_;
};

}  // namespace faultline::process
