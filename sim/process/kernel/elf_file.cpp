#include <algorithm>
#include <ranges>

#include <faultline/process/kernel/elf_file.hpp>

namespace faultline::process {

ElfFile::ElfFile(std::string_view bytes) : bytes_(bytes) {
  if (!bytes.starts_with(ELFMAG)) return;
  header = read<Elf64_Ehdr>(0);
  segments = read_array<Elf64_Phdr>(header.e_phoff, header.e_phnum);
}

bool ElfFile::is_loadable() const {
  return header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64 &&
         (header.e_type == ET_EXEC || header.e_type == ET_DYN) &&
         std::ranges::contains(segments, uint32_t{PT_LOAD}, &Elf64_Phdr::p_type);
}

std::string_view ElfFile::read_string(uint64_t offset) const {
  const std::string_view rest = bytes_.substr(std::min(offset, bytes_.size()));
  return rest.substr(0, rest.find('\0'));
}

std::optional<uint64_t> ElfFile::to_offset(uint64_t virtual_address) const {
  for (const Elf64_Phdr& segment : segments)
    if (const uint64_t distance = virtual_address - segment.p_vaddr;
        segment.p_type == PT_LOAD && distance < segment.p_filesz && segment.p_offset + distance < bytes_.size())
      return segment.p_offset + distance;
  return {};
}

std::optional<uint64_t> ElfFile::find_function_start(uint64_t offset) const {
  // The start of .eh_frame_hdr as linkers write it: version 1, and a sorted table of 32-bit relative addresses.
  constexpr uint32_t usual_encoding = 0x3b'03'1b'01;
  struct TableEntry {
    int32_t function;
    int32_t description;
  };
  const auto table = std::ranges::find(segments, uint32_t{PT_GNU_EH_FRAME}, &Elf64_Phdr::p_type);
  const auto code = std::ranges::find_if(segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz;
  });
  if (table == segments.end() || code == segments.end() || read<uint32_t>(table->p_offset) != usual_encoding) return {};
  const auto relative_address = static_cast<int64_t>(code->p_vaddr + offset - code->p_offset - table->p_vaddr);
  const auto read_entry = [&](uint32_t index) { return read<TableEntry>(table->p_offset + 12 + 8 * uint64_t{index}); };
  const auto indexes = std::views::iota(0U, read<uint32_t>(table->p_offset + 8));
  const auto next = std::ranges::partition_point(
      indexes, [&](uint32_t index) { return read_entry(index).function <= relative_address; });
  if (next == indexes.begin()) return {};
  const TableEntry entry = read_entry(*(next - 1));
  const std::optional<uint64_t> description = to_offset(table->p_vaddr + entry.description);
  const uint64_t distance = relative_address - entry.function;
  // A frame description has its length, a reference, the function's address and then the function's size.
  if (!description || distance >= read<uint32_t>(*description + 12) || distance > offset) return {};
  return offset - distance;
}

}  // namespace faultline::process
