#include <sys/mman.h>

#include <faultline/process/host/boot_snapshot.hpp>
#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {
namespace {

constexpr uint64_t private_map_flags = MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE;

bool is_anonymous(const Mapping& mapping) { return mapping.file == nullptr && mapping.shared_memory == nullptr; }

}  // namespace

AddressSpace::AddressSpace(Kernel& kernel, AddressSpace* parent) : host(kernel.snapshot->host, kernel.snapshot.get()) {
  host.fork_from(parent != nullptr ? parent->host : *kernel.snapshot->host.zygote);
  if (parent == nullptr) return;
  trampolines = parent->trampolines;
  heap_start = parent->heap_start;
  heap_end = parent->heap_end;
  mappings_ = parent->mappings_;
}

const std::pair<const Address, Mapping>* AddressSpace::find_mapping(Address address) const {
  auto found = mappings_.upper_bound(address);
  if (found == mappings_.begin()) return nullptr;
  --found;
  return address - found->first < found->second.size ? &*found : nullptr;
}

bool AddressSpace::is_free(Address address, uint64_t size) const {
  const auto next = mappings_.lower_bound(address);
  return is_valid_range(address, size) && find_mapping(address) == nullptr &&
         (next == mappings_.end() || next->first - address >= size);
}

bool AddressSpace::is_accessible(Address address, uint64_t size, int protection) const {
  for (Address next = address; next - address < size;) {
    const auto* found = find_mapping(next);
    if (found == nullptr || (found->second.protection & protection) != protection) return false;
    next = found->first + found->second.size;
  }
  return true;
}

Address AddressSpace::find_free_range(uint64_t size, Address end) const {
  for (auto below = std::reverse_iterator(mappings_.lower_bound(end)); below != mappings_.rend(); ++below) {
    const Address gap_start = below->first + below->second.size;
    if (gap_start <= end && end - gap_start >= size) break;
    end = below->first;
  }
  if (end - min_address < size) throw SyscallError{ENOMEM};
  return end - size;
}

std::map<Address, Mapping>::iterator AddressSpace::split_at(Address address) {
  const auto next = mappings_.lower_bound(address);
  if (next == mappings_.begin()) return next;
  auto& [start, lower] = *std::prev(next);
  const uint64_t lower_size = address - start;
  if (lower_size >= lower.size) return next;
  Mapping upper = lower;
  upper.size -= lower_size;
  upper.offset += lower_size;
  lower.size = lower_size;
  return mappings_.emplace_hint(next, address, std::move(upper));
}

void AddressSpace::insert(Address address, Mapping mapping) {
  const auto first = split_at(address);
  const auto next = mappings_.erase(first, split_at(address + mapping.size));
  // Merging keeps the map small for allocators that grow a heap in many steps.
  const auto can_merge = [&](const Mapping& other) {
    return is_anonymous(mapping) && is_anonymous(other) && other.protection == mapping.protection;
  };
  auto inserted = next;
  if (next != mappings_.begin() && std::prev(next)->first + std::prev(next)->second.size == address &&
      can_merge(std::prev(next)->second))
    (--inserted)->second.size += mapping.size;
  else
    inserted = mappings_.emplace_hint(next, address, mapping);
  if (next == mappings_.end() || next->first != address + mapping.size || !can_merge(next->second)) return;
  inserted->second.size += next->second.size;
  mappings_.erase(next);
}

void AddressSpace::map_private_file(Task& task, Address address, Mapping& mapping) {
  const uint64_t protection = mapping.protection;
  const std::string host_path = mapping.file->get_host_path();
  if ((protection & PROT_EXEC) != 0) mapping.code = analyze_code(task, *mapping.file);
  const auto trap_offsets =
      mapping.code ? mapping.code->get_trap_offsets(mapping.offset, mapping.size) : std::span<const uint64_t>();
  const uint64_t initial_protection = host_path.empty() || !trap_offsets.empty() ? PROT_READ | PROT_WRITE : protection;
  if (host_path.empty()) {
    std::string bytes;
    if (const int64_t result = mapping.file->read(task, bytes, mapping.size, mapping.offset); result < 0)
      throw SyscallError{result == -EIO ? EIO : ENODEV};
    host.call_linux(SYS_mmap, {address, mapping.size, initial_protection, private_map_flags | MAP_ANONYMOUS});
    host.write(address, bytes);
  } else {
    host.map_file(host_path, {address, mapping.size, initial_protection, private_map_flags, 0, mapping.offset});
  }
  for (const uint64_t offset : trap_offsets) host.write(address + offset - mapping.offset, {&trap_opcode, 1});
  if (initial_protection != protection) host.call_linux(SYS_mprotect, {address, mapping.size, protection});
}

void AddressSpace::map(Task& task, Address address, Mapping mapping) {
  const uint64_t protection = mapping.protection;
  if (mapping.shared_memory != nullptr)
    host.call_linux(SYS_mmap, {address, mapping.size, protection, MAP_SHARED | MAP_FIXED, arena_descriptor,
                               mapping.shared_memory->get_file_offset() + mapping.offset});
  else if (mapping.file != nullptr)
    map_private_file(task, address, mapping);
  else
    host.call_linux(SYS_mmap, {address, mapping.size, protection, private_map_flags | MAP_ANONYMOUS});
  trampolines.forget_sites(address, mapping.size);
  insert(address, std::move(mapping));
}

void AddressSpace::unmap(Address address, uint64_t size) {
  host.call_linux(SYS_munmap, {address, size});
  trampolines.forget_sites(address, size);
  const auto first = split_at(address);
  mappings_.erase(first, split_at(address + size));
}

void AddressSpace::protect(Address address, uint64_t size, int protection) {
  host.call_linux(SYS_mprotect, {address, size, static_cast<uint64_t>(protection)});
  for (Address next = address; next < address + size;) {
    Mapping mapping = split_at(next)->second;
    mapping.size = std::min(mapping.size, address + size - next);
    mapping.protection = protection;
    insert(next, mapping);
    next += mapping.size;
  }
}

void AddressSpace::remap(Address address, uint64_t size, Address new_address, uint64_t new_size) {
  const auto first = split_at(address);
  Mapping mapping = first->second;
  const uint64_t flags = new_address == address ? 0 : MREMAP_MAYMOVE | MREMAP_FIXED;
  host.call_linux(SYS_mremap, {address, size, new_size, flags, new_address});
  mappings_.erase(first, split_at(address + size));
  mapping.size = new_size;
  insert(new_address, std::move(mapping));
}

void AddressSpace::write_code(Address address, std::string_view bytes) {
  const Address start = round_down_to_page(address);
  const uint64_t size = round_up_to_page(address + bytes.size()) - start;
  host.call_linux(SYS_mprotect, {start, size, PROT_READ | PROT_WRITE});
  host.write(address, bytes);
  host.call_linux(SYS_mprotect, {start, size, static_cast<uint64_t>(find_mapping(address)->second.protection)});
}

std::string format_memory_map(const Process& process) {
  std::string text;
  if (process.memory == nullptr) return text;
  for (const auto& [start, mapping] : process.memory->get_mappings()) {
    const auto format_flag = [&](int flag, char letter) { return (mapping.protection & flag) != 0 ? letter : '-'; };
    const std::string name = mapping.file != nullptr                           ? mapping.file->get_path()
                             : start + mapping.size == AddressSpace::stack_end ? "[stack]"
                                                                               : "";
    text += fmt::format("{:08x}-{:08x} {}{}{}{} {:08x} 00:00 {} {}\n", start, start + mapping.size,
                        format_flag(PROT_READ, 'r'), format_flag(PROT_WRITE, 'w'), format_flag(PROT_EXEC, 'x'),
                        mapping.shared_memory != nullptr ? 's' : 'p', mapping.file != nullptr ? mapping.offset : 0,
                        mapping.file != nullptr ? hash_text(name) >> 33 : 0, name);
  }
  return text;
}

}  // namespace faultline::process
