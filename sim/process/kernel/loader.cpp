#include <fcntl.h>
#include <sys/mman.h>

#include <faultline/base/text.hpp>
#include <faultline/process/fs/file_system.hpp>
#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/elf_file.hpp>
#include <faultline/process/kernel/kernel.hpp>
#include <faultline/process/kernel/loader.hpp>

namespace faultline::process {
namespace {

constexpr Address position_independent_base = 0x5555'5555'4000;
constexpr Address low_heap_start = uint64_t{1} << 28;
constexpr uint64_t max_stack_size = uint64_t{1} << 30;
constexpr size_t max_header_size = 16 << 10;
constexpr size_t max_argument_size = 2 << 20;
constexpr int max_script_depth = 4;
constexpr std::string_view go_build_id_note{"\4\0\0\0Go\0\0", 8};

// An executable file with its first bytes.
struct Executable {
  std::shared_ptr<OpenFile> file;
  std::string header;
};

Executable open_executable(Task& task, const std::string& path) {
  auto file = open_path(task, AT_FDCWD, path, O_RDONLY);
  if (!file) throw SyscallError{file.error()};
  struct stat status{};
  (*file)->get_status(status);
  if (!S_ISREG(status.st_mode) || (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0) throw SyscallError{EACCES};
  Executable executable{std::move(*file)};
  if (const int64_t result = executable.file->read(task, executable.header, max_header_size, 0); result < 0)
    throw SyscallError{static_cast<int>(-result)};
  return executable;
}

// Follows #! lines, and inserts their words before the script's path in `arguments`.
Executable open_elf_executable(Task& task, std::string path, std::vector<std::string>& arguments) {
  for (int depth = 0; depth <= max_script_depth; ++depth) {
    Executable executable = open_executable(task, path);
    if (ElfFile(executable.header).is_loadable()) return executable;
    if (executable.header.starts_with(ELFMAG)) task.kernel.report_unsupported("a program that is not for x86-64");
    if (!executable.header.starts_with("#!")) throw SyscallError{ENOEXEC};
    const std::string_view line = trim(std::string_view(executable.header).substr(2, executable.header.find('\n') - 2));
    const size_t path_size = std::min(line.find_first_of(" \t"), line.size());
    arguments.front() = path;
    if (path_size < line.size()) arguments.emplace(arguments.begin(), trim(line.substr(path_size)));
    path = line.substr(0, path_size);
    arguments.insert(arguments.begin(), path);
  }
  throw SyscallError{ELOOP};
}

struct LoadedImage {
  Address bias = 0;
  Address end = 0;
};

void map_segment(Task& task, const Executable& executable, const Elf64_Phdr& segment, Address bias) {
  AddressSpace& memory = *task.process.memory;
  const int protection = ((segment.p_flags & PF_R) != 0 ? PROT_READ : 0) |
                         ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                         ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  const Address start = round_down_to_page(bias + segment.p_vaddr);
  const Address data_end = bias + segment.p_vaddr + segment.p_filesz;
  const Address file_end = segment.p_filesz > 0 ? round_up_to_page(data_end) : start;
  const Address end = round_up_to_page(bias + segment.p_vaddr + segment.p_memsz);
  if (!AddressSpace::is_valid_range(start, end - start) || file_end > end)
    task.kernel.report_unsupported("an ELF segment at an address that guests cannot have");
  if (file_end > start)
    memory.map(task, start, {file_end - start, protection, round_down_to_page(segment.p_offset), executable.file});
  if (segment.p_memsz > segment.p_filesz && file_end > data_end && (protection & PROT_WRITE) != 0)
    task.write_bytes(data_end, std::string(file_end - data_end, '\0'));
  if (end > file_end) memory.map(task, file_end, {end - file_end, protection});
}

// A position-independent file goes to `base`, or without one to any free range.
LoadedImage map_image(Task& task, const Executable& executable, std::optional<Address> base) {
  const ElfFile elf(executable.header);
  LoadedImage image;
  for (const Elf64_Phdr& segment : elf.segments)
    if (segment.p_type == PT_LOAD) image.end = std::max(image.end, round_up_to_page(segment.p_vaddr + segment.p_memsz));
  if (elf.header.e_type == ET_DYN) image.bias = base ? *base : task.process.memory->find_free_range(image.end);
  for (const Elf64_Phdr& segment : elf.segments)
    if (segment.p_type == PT_LOAD) map_segment(task, executable, segment, image.bias);
  image.end += image.bias;
  return image;
}

std::optional<Executable> open_interpreter(Task& task, const Executable& executable) {
  for (const Elf64_Phdr& segment : ElfFile(executable.header).segments) {
    if (segment.p_type != PT_INTERP) continue;
    std::string path;
    executable.file->read(task, path, std::min<size_t>(segment.p_filesz, PATH_MAX), segment.p_offset);
    Executable interpreter = open_executable(task, path.substr(0, path.find('\0')));
    if (!ElfFile(interpreter.header).is_loadable()) throw SyscallError{ELIBBAD};
    return interpreter;
  }
  return {};
}

using AuxiliaryVector = std::vector<std::pair<uint64_t, uint64_t>>;

// Returns the initial stack pointer.
Address build_stack(Task& task, const std::string& path, const std::vector<std::string>& environment,
                    AuxiliaryVector auxiliary) {
  const std::vector<std::string>& arguments = task.process.arguments;
  const uint64_t stack_size = round_up_to_page(
      std::clamp<uint64_t>(task.process.limits[RLIMIT_STACK].rlim_cur, 4 * max_argument_size, max_stack_size));
  task.process.memory->map(task, AddressSpace::stack_end - stack_size, {stack_size, PROT_READ | PROT_WRITE});

  std::string strings;
  const auto add_string = [&](std::string_view text) {
    const size_t offset = strings.size();
    strings.append(text).push_back('\0');
    return offset;
  };
  std::vector<uint64_t> offsets;
  for (const auto* list : {&arguments, &environment})
    for (const std::string& text : *list) offsets.push_back(add_string(text));
  const uint64_t path_offset = add_string(path);
  const uint64_t platform_offset = add_string("x86_64");
  const uint64_t random_offset = add_string(task.kernel.is_in_shared_boot() ? task.kernel.get_fixed_random_bytes(16)
                                                                            : task.kernel.get_random_bytes(16));
  const Address strings_start = (AddressSpace::stack_end - strings.size() - 16) & ~Address{15};
  task.write_bytes(strings_start, strings);

  std::vector<uint64_t> words{arguments.size()};
  for (const uint64_t offset : offsets) words.push_back(strings_start + offset);
  words.insert(words.begin() + 1 + std::ssize(arguments), 0);
  words.push_back(0);
  auxiliary.insert(auxiliary.end(), {{AT_EXECFN, strings_start + path_offset},
                                     {AT_PLATFORM, strings_start + platform_offset},
                                     {AT_RANDOM, strings_start + random_offset},
                                     {AT_NULL, 0}});
  for (const auto& [type, value] : auxiliary) words.insert(words.end(), {type, value});
  const Address stack_pointer = (strings_start - words.size() * sizeof(uint64_t)) & ~Address{15};
  task.write_bytes(stack_pointer, {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint64_t)});
  return stack_pointer;
}

void load_program(Task& task, const std::string& path, const Executable& executable,
                  const std::optional<Executable>& interpreter, const std::vector<std::string>& environment) {
  const ElfFile elf(executable.header);
  const LoadedImage image = map_image(task, executable, position_independent_base);
  AddressSpace& memory = *task.process.memory;
  memory.heap_start = memory.heap_end = std::max(image.end + (1 << 20), low_heap_start);
  const Address interpreter_bias = interpreter ? map_image(task, *interpreter, {}).bias : 0;
  const Elf64_Phdr& first = *std::ranges::find(elf.segments, uint32_t{PT_LOAD}, &Elf64_Phdr::p_type);

  task.registers = make_initial_registers();
  task.registers.rip =
      interpreter ? interpreter_bias + ElfFile(interpreter->header).header.e_entry : image.bias + elf.header.e_entry;
  task.registers.rsp = build_stack(task, path, environment,
                                   {{AT_SYSINFO_EHDR, stub_address},
                                    {AT_MINSIGSTKSZ, min_signal_stack_size},
                                    {AT_PAGESZ, page_size},
                                    {AT_CLKTCK, 100},
                                    {AT_PHDR, image.bias + first.p_vaddr - first.p_offset + elf.header.e_phoff},
                                    {AT_PHENT, sizeof(Elf64_Phdr)},
                                    {AT_PHNUM, elf.segments.size()},
                                    {AT_BASE, interpreter_bias},
                                    {AT_ENTRY, image.bias + elf.header.e_entry},
                                    {AT_UID, guest_user_id},
                                    {AT_EUID, guest_user_id},
                                    {AT_GID, guest_group_id},
                                    {AT_EGID, guest_group_id},
                                    {AT_SECURE, 0}});
}

}  // namespace

int64_t execute_program(Task& task, const std::string& path, std::vector<std::string> arguments,
                        const std::vector<std::string>& environment) {
  size_t argument_size = 0;
  for (const auto* list : {&std::as_const(arguments), &environment})
    for (const std::string& text : *list) argument_size += text.size() + 1 + sizeof(Address);
  if (argument_size > max_argument_size) return -E2BIG;
  if (arguments.empty()) arguments.emplace_back();
  Executable executable;
  std::optional<Executable> interpreter;
  try {
    executable = open_elf_executable(task, path, arguments);
    interpreter = open_interpreter(task, executable);
  } catch (const SyscallError& failure) {
    return -failure.error;
  }
  // Go seeds its generators from AT_RANDOM, so that must differ between seeds.
  if (executable.header.contains(go_build_id_note) && task.kernel.is_in_shared_boot())
    task.kernel.synchronize_with_world();
  Process& process = task.process;
  process.reset_for_exec(task);
  process.executable_path = executable.file->get_path();
  process.arguments = std::move(arguments);
  task.name = path.substr(path.rfind('/') + 1, max_task_name_size);
  load_program(task, path, executable, interpreter, environment);
  return 0;
}

}  // namespace faultline::process
