// Finds the instructions and functions of an ELF file that must be patched.

#include <Zydis/Zydis.h>
#include <cstring>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <faultline/process/kernel/code_patches.hpp>
#include <faultline/process/kernel/decoder.hpp>
#include <faultline/process/kernel/elf_file.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {
namespace {

constexpr std::array<std::string_view, 3> lock_function_names{"pthread_mutex_lock", "pthread_rwlock_rdlock",
                                                              "pthread_rwlock_wrlock"};

struct OffsetRange {
  uint64_t start;
  uint64_t end;
};

class CodeAnalyzer {
 public:
  explicit CodeAnalyzer(std::string_view bytes) : bytes_(bytes), elf_(bytes), sections_(elf_.get_sections()) {}

  CodeImage analyze() {
    for (const OffsetRange& range : get_code_ranges()) find_traps(range);
    std::ranges::sort(image_.trap_offsets);
    for (const Elf64_Shdr& section : sections_)
      if ((section.sh_type == SHT_DYNSYM || section.sh_type == SHT_SYMTAB) && section.sh_link < sections_.size())
        find_lock_functions(section, sections_[section.sh_link]);
    for (const Elf64_Phdr& segment : elf_.segments)
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
        image_.link_offset = segment.p_vaddr - segment.p_offset;
    return std::move(image_);
  }

 private:
  std::vector<OffsetRange> get_code_ranges() const {
    std::vector<OffsetRange> ranges;
    for (const Elf64_Shdr& section : sections_)
      if ((section.sh_flags & SHF_EXECINSTR) != 0 && section.sh_type == SHT_PROGBITS)
        ranges.push_back({section.sh_offset, section.sh_offset + section.sh_size});
    for (const Elf64_Phdr& segment : elf_.segments)
      if (sections_.empty() && segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
        ranges.push_back({segment.p_offset, segment.p_offset + segment.p_filesz});
    return ranges;
  }

  void find_traps(OffsetRange range) {
    const std::string_view code = bytes_.substr(0, range.end);
    for (size_t offset = code.find('\x0f', range.start); offset < code.size() && offset + 2 < bytes_.size();
         offset = code.find('\x0f', offset + 1)) {
      const auto opcode = static_cast<uint8_t>(bytes_[offset + 1]);
      const auto mod_rm = static_cast<uint8_t>(bytes_[offset + 2]);
      const bool is_candidate =
          opcode == 0xa2 || opcode == 0x31 || (opcode == 0x01 && mod_rm == 0xf9) || (opcode == 0xc7 && mod_rm >= 0xf0);
      if (is_candidate && is_trapped_instruction_at(offset, range)) image_.trap_offsets.push_back(offset);
    }
  }

  // The same bytes also occur inside other instructions and in tables, so this decodes up to them: from the start of
  // their function if unwind data gives it, and otherwise from far enough back for the decoder to synchronize.
  bool is_trapped_instruction_at(uint64_t opcode_offset, OffsetRange range) const {
    constexpr uint64_t lead_in_size = 512;
    constexpr uint64_t min_valid_size = 192;
    const std::optional<uint64_t> function_start = elf_.find_function_start(opcode_offset);
    uint64_t offset = function_start.value_or(std::max(range.start + lead_in_size, opcode_offset) - lead_in_size);
    for (;;) {
      const std::optional<ZydisDecodedInstruction> instruction = decode_instruction(bytes_.substr(offset));
      if (!instruction && opcode_offset - offset < min_valid_size) return false;
      const uint64_t next_offset = offset + (instruction ? instruction->length : 1);
      if (next_offset > opcode_offset)
        return is_trapped_instruction(*instruction) && offset + instruction->raw.prefix_count == opcode_offset;
      offset = next_offset;
    }
  }

  void find_lock_functions(const Elf64_Shdr& symbols, const Elf64_Shdr& names) {
    for (const auto& symbol : elf_.read_array<Elf64_Sym>(symbols.sh_offset, symbols.sh_size / sizeof(Elf64_Sym))) {
      if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      if (!std::ranges::contains(lock_function_names, elf_.read_string(names.sh_offset + symbol.st_name))) continue;
      const std::optional<uint64_t> offset = elf_.to_offset(symbol.st_value);
      if (offset && !std::ranges::contains(image_.lock_functions, *offset, &CodeImage::LockFunction::offset))
        add_lock_function(*offset);
    }
  }

  void add_lock_function(uint64_t offset) {
    constexpr size_t jump_size = 5;
    size_t size = 0;
    while (size < jump_size) {
      const std::optional<ZydisDecodedInstruction> instruction = decode_instruction(bytes_.substr(offset + size));
      if (!instruction || (instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0) return;
      size += instruction->length;
    }
    image_.lock_functions.push_back({offset, std::string(bytes_.substr(offset, size))});
  }

  std::string_view bytes_;
  ElfFile elf_;
  std::vector<Elf64_Shdr> sections_;
  CodeImage image_;
};

CodeImage analyze_host_file(const std::string& path, size_t size) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (bytes == MAP_FAILED) return {};
  CodeImage image = CodeAnalyzer({static_cast<const char*>(bytes), size}).analyze();
  munmap(bytes, size);
  return image;
}

}  // namespace

std::span<const uint64_t> CodeImage::get_trap_offsets(uint64_t start, uint64_t size) const {
  return {std::ranges::lower_bound(trap_offsets, start), std::ranges::lower_bound(trap_offsets, start + size)};
}

std::shared_ptr<const CodeImage> analyze_code(Task& task, OpenFile& file) {
  static std::map<std::string, std::shared_ptr<const CodeImage>> host_images;
  struct stat status{};
  file.get_status(status);
  if (const std::string path = file.get_host_path(); !path.empty()) {
    std::shared_ptr<const CodeImage>& image = host_images[path];
    if (image == nullptr) image = std::make_shared<const CodeImage>(analyze_host_file(path, status.st_size));
    return image;
  }
  std::string bytes;
  file.read(task, bytes, status.st_size, 0);
  return std::make_shared<const CodeImage>(CodeAnalyzer(bytes).analyze());
}

}  // namespace faultline::process
