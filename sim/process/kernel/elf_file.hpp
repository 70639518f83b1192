#pragma once

#include <cstring>
#include <elf.h>
#include <optional>
#include <string_view>
#include <vector>

namespace faultline::process {

// A view of the bytes of an ELF file, or of their start. Whatever lies outside them reads as empty or zero.
class ElfFile {
 public:
  explicit ElfFile(std::string_view bytes);

  // Whether it is an executable or shared object for x86-64.
  bool is_loadable() const;
  std::vector<Elf64_Shdr> get_sections() const { return read_array<Elf64_Shdr>(header.e_shoff, header.e_shnum); }
  std::optional<uint64_t> to_offset(uint64_t virtual_address) const;
  // The offset of the function that contains `offset`, if the unwind table has one.
  std::optional<uint64_t> find_function_start(uint64_t offset) const;

  template <class T>
  std::vector<T> read_array(uint64_t offset, uint64_t count) const {
    if (offset > bytes_.size() || count > (bytes_.size() - offset) / sizeof(T) || count == 0) return {};
    std::vector<T> values(count);
    std::memcpy(values.data(), bytes_.data() + offset, count * sizeof(T));
    return values;
  }
  template <class T>
  T read(uint64_t offset) const {
    T value{};
    if (offset <= bytes_.size() && sizeof value <= bytes_.size() - offset)
      std::memcpy(&value, bytes_.data() + offset, sizeof value);
    return value;
  }
  std::string_view read_string(uint64_t offset) const;

  Elf64_Ehdr header{};
  std::vector<Elf64_Phdr> segments;

 private:
  std::string_view bytes_;
};

}  // namespace faultline::process
