#include <fcntl.h>
#include <sys/mman.h>

#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {
namespace {

constexpr int all_protections = PROT_READ | PROT_WRITE | PROT_EXEC;

bool is_page_aligned(uint64_t value) { return value % page_size == 0; }

// Calls `visit` with the start and a copy of each mapped part of a range. Throws a SyscallError with ENOMEM at a gap.
template <class Visit>
void for_each_mapping(const AddressSpace& memory, Address address, uint64_t size, Visit visit) {
  for (Address next = address; next < address + size;) {
    const auto* found = memory.find_mapping(next);
    if (found == nullptr) throw SyscallError{ENOMEM};
    Mapping part = found->second;
    part.offset += next - found->first;
    part.size = std::min(found->first + part.size, address + size) - next;
    const Address start = std::exchange(next, next + part.size);
    visit(start, std::move(part));
  }
}

Address choose_mapping_address(const AddressSpace& memory, Address hint, uint64_t size, int flags) {
  if ((flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) != 0) {
    if (!is_page_aligned(hint)) throw SyscallError{EINVAL};
    if (!AddressSpace::is_valid_range(hint, size)) throw SyscallError{ENOMEM};
    if ((flags & MAP_FIXED) == 0 && !memory.is_free(hint, size)) throw SyscallError{EEXIST};
    return hint;
  }
  if (memory.is_free(round_down_to_page(hint), size)) return round_down_to_page(hint);
  return memory.find_free_range(size, (flags & MAP_32BIT) != 0 ? Address{1} << 31 : AddressSpace::mapping_end);
}

std::shared_ptr<SharedMemory> share_file(Task& task, OpenFile& file, int protection) {
  const bool is_writable = (protection & PROT_WRITE) != 0;
  if (is_writable && (file.flags & O_ACCMODE) != O_RDWR) throw SyscallError{EACCES};
  if (!file.get_host_path().empty()) return nullptr;
  auto memory = file.get_shared_memory(task, is_writable);
  if (!memory) throw SyscallError{memory.error()};
  return *memory;
}

int64_t sys_mmap(Task& task, Address hint, uint64_t length, int protection, int flags, int descriptor,
                 uint64_t offset) {
  if (length == 0 || !is_page_aligned(offset) || (flags & MAP_TYPE) == 0) return -EINVAL;
  if (length > AddressSpace::stack_end || (flags & MAP_HUGETLB) != 0) return -ENOMEM;
  if ((flags & MAP_SYNC) != 0) return -EOPNOTSUPP;
  Mapping mapping{round_up_to_page(length), protection & all_protections};
  const bool is_shared = (flags & MAP_SHARED) != 0;
  if ((flags & MAP_ANONYMOUS) == 0) mapping.file = task.process.descriptors.get(descriptor);
  if (mapping.file != nullptr && mapping.file->get_path() == "/dev/zero") mapping.file = nullptr;
  if (mapping.file != nullptr) {
    if ((mapping.file->flags & O_ACCMODE) == O_WRONLY) return -EACCES;
    mapping.offset = offset;
    if (is_shared) mapping.shared_memory = share_file(task, *mapping.file, protection);
  } else if (is_shared) {
    mapping.shared_memory = std::make_shared<SharedMemory>(task.kernel);
  }
  if (is_shared && (mapping.offset > SharedMemory::capacity || mapping.size > SharedMemory::capacity - mapping.offset))
    return -ENOMEM;
  const Address address = choose_mapping_address(*task.process.memory, hint, mapping.size, flags);
  task.process.memory->map(task, address, std::move(mapping));
  return static_cast<int64_t>(address);
}

int64_t sys_munmap(Task& task, Address address, uint64_t length) {
  const uint64_t size = round_up_to_page(length);
  if (!is_page_aligned(address) || size == 0 || !AddressSpace::is_valid_range(address, size)) return -EINVAL;
  task.process.memory->unmap(address, size);
  return 0;
}

int64_t sys_mprotect(Task& task, Address address, uint64_t length, int protection) {
  const uint64_t size = round_up_to_page(length);
  if (!is_page_aligned(address)) return -EINVAL;
  if (!AddressSpace::is_valid_range(address, size)) return -ENOMEM;
  for_each_mapping(*task.process.memory, address, size, [&](Address, const Mapping& mapping) {
    if (mapping.shared_memory != nullptr && mapping.file != nullptr) share_file(task, *mapping.file, protection);
  });
  if (size > 0) task.process.memory->protect(address, size, protection & all_protections);
  return 0;
}

int64_t sys_mremap(Task& task, Address address, uint64_t length, uint64_t new_length, int flags, Address target) {
  AddressSpace& memory = *task.process.memory;
  uint64_t size = round_up_to_page(length);
  const uint64_t new_size = round_up_to_page(new_length);
  if (!is_page_aligned(address) || new_size == 0) return -EINVAL;
  if (size == 0 || (flags & MREMAP_DONTUNMAP) != 0) task.kernel.report_unsupported("mremap to duplicate a mapping");
  const auto* found = memory.find_mapping(address);
  if (found == nullptr || size > found->first + found->second.size - address) return -EFAULT;
  if (new_size > size && found->second.file != nullptr && found->second.shared_memory == nullptr)
    task.kernel.report_unsupported("mremap to extend a private mapping of a file");
  if (new_size < size) memory.unmap(address + new_size, std::exchange(size, new_size) - new_size);
  if ((flags & MREMAP_FIXED) != 0) {
    if (target < address + size && address < target + new_size) return -EINVAL;
    target = choose_mapping_address(memory, target, new_size, MAP_FIXED);
  } else if (new_size == size) {
    return static_cast<int64_t>(address);
  } else if (memory.is_free(address + size, new_size - size)) {
    target = address;
  } else if ((flags & MREMAP_MAYMOVE) != 0) {
    target = memory.find_free_range(new_size);
  } else {
    return -ENOMEM;
  }
  memory.remap(address, size, target, new_size);
  return static_cast<int64_t>(target);
}

int64_t sys_brk(Task& task, Address end) {
  AddressSpace& memory = *task.process.memory;
  const Address old_top = round_up_to_page(memory.heap_end);
  const Address new_top = round_up_to_page(end);
  if (end < memory.heap_start || new_top < end || (new_top > old_top && !memory.is_free(old_top, new_top - old_top)))
    return static_cast<int64_t>(memory.heap_end);
  if (new_top > old_top) memory.map(task, old_top, {new_top - old_top, PROT_READ | PROT_WRITE});
  if (new_top < old_top) memory.unmap(new_top, old_top - new_top);
  return static_cast<int64_t>(memory.heap_end = end);
}

int64_t sys_madvise(Task& task, Address address, uint64_t length, int advice) {
  AddressSpace& memory = *task.process.memory;
  const uint64_t size = round_up_to_page(length);
  if (!is_page_aligned(address)) return -EINVAL;
  if (!memory.is_accessible(address, size, PROT_NONE)) return -ENOMEM;
  // With MADV_FREE, the contents would depend on the host's memory pressure.
  if (advice == MADV_DONTNEED || advice == MADV_FREE) {
    memory.host.call_linux(SYS_madvise, {address, size, MADV_DONTNEED});
    // A private mapping of a file is a copy, or has patches.
    for_each_mapping(memory, address, size, [&](Address start, Mapping part) {
      if (part.file != nullptr && part.shared_memory == nullptr) memory.map(task, start, std::move(part));
    });
  }
  if (advice == MADV_REMOVE) task.kernel.report_unsupported("madvise with MADV_REMOVE");
  // As on older kernels. Programs that ask for these fall back to comparing process ids.
  return advice < 0 || advice == MADV_WIPEONFORK || advice > MADV_PAGEOUT ? -EINVAL : 0;
}

int64_t sys_msync(Task& task, Address address, uint64_t length, int flags) {
  if (!is_page_aligned(address)) return -EINVAL;
  std::vector<std::shared_ptr<OpenFile>> files;
  for_each_mapping(*task.process.memory, address, length, [&](Address, const Mapping& mapping) {
    if (mapping.shared_memory != nullptr && mapping.file != nullptr && !std::ranges::contains(files, mapping.file))
      files.push_back(mapping.file);
  });
  for (const auto& file : files)
    if (const int64_t result = (flags & MS_SYNC) != 0 ? file->sync(task) : 0; result < 0) return result;
  return 0;
}

// Nothing is ever paged out.
int64_t sys_mincore(Task& task, Address address, uint64_t length, Address vector) {
  if (!is_page_aligned(address)) return -EINVAL;
  if (!task.process.memory->is_accessible(address, length, PROT_NONE)) return -ENOMEM;
  task.write_bytes(vector, std::string(round_up_to_page(length) / page_size, '\1'));
  return 0;
}

}  // namespace

void add_memory_syscalls(SyscallTable& table) {
  table.add<sys_mmap>(SYS_mmap);
  table.add<sys_munmap>(SYS_munmap);
  table.add<sys_mprotect>(SYS_mprotect);
  table.add<sys_mremap>(SYS_mremap);
  table.add<sys_brk>(SYS_brk);
  table.add<sys_madvise>(SYS_madvise);
  table.add<sys_msync>(SYS_msync);
  table.add<sys_mincore>(SYS_mincore);
  // With one processor and no swapping, these have no effect.
  for (const int number : {SYS_mlock, SYS_mlock2, SYS_munlock, SYS_mlockall, SYS_munlockall})
    table.add<return_constant<0>>(number);
}

}  // namespace faultline::process
