#include <cstring>
#include <sys/mman.h>

#include <faultline/process/host/boot_snapshot.hpp>
#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t trampoline_size = 96;
constexpr uint64_t trampoline_area_size = 4 * page_size;
constexpr uint64_t near_jump_size = 5;

// Machine code that will be stored at a known address.
class Assembler {
 public:
  explicit Assembler(Address start) : start_(start) {}

  Address get_address() const { return start_ + code_.size(); }
  const std::string& get_code() const { return code_; }
  void add(std::string_view bytes) { code_ += bytes; }
  template <class T>
  void add(std::string_view opcode, T operand) {
    add(opcode);
    add({reinterpret_cast<const char*>(&operand), sizeof operand});
  }
  void add_jump(Address target) { add("\xe9", static_cast<int32_t>(target - get_address() - near_jump_size)); }

  // Like SYSCALL, this changes RCX and R11.
  static constexpr uint8_t stub_call_size = 23;
  void add_stub_call(const Task& task, Address return_address) {
    add("\x48\xb9", return_address);                                    // movabs rcx
    add("\x49\xbb", task.kernel.snapshot->host.syscall_entry_address);  // movabs r11
    add("\x41\xff\xe3");                                                // jmp r11
  }

 private:
  Address start_;
  std::string code_;
};

// Conservative: any bytes that look like a jump count as one.
bool has_jump_to(std::string_view code, size_t target) {
  for (size_t index = 0; index + near_jump_size <= code.size(); ++index) {
    const auto opcode = static_cast<uint8_t>(code[index]);
    int32_t near_distance = 0;
    std::memcpy(&near_distance, &code[index + 1], sizeof near_distance);
    if (((opcode & 0xf0) == 0x70 || opcode == 0xeb) && index + 2 + static_cast<int8_t>(code[index + 1]) == target)
      return true;
    if (((opcode & 0xf0) == 0x80 || opcode == 0xe9) && index + near_jump_size + near_distance == target) return true;
  }
  return false;
}

}  // namespace

template <class Assemble>
Address Trampolines::redirect(Task& task, Address site, Assemble assemble) {
  constexpr uint64_t max_distance = uint64_t{1} << 30;
  AddressSpace& memory = *task.process.memory;
  auto area = std::ranges::find_if(areas_, [&](const Area& candidate) {
    return candidate.next - site + max_distance < 2 * max_distance && candidate.next + trampoline_size <= candidate.end;
  });
  if (area == areas_.end()) {
    const Address start = memory.find_free_range(trampoline_area_size, round_down_to_page(site));
    if (site - start >= max_distance) return 0;
    memory.map(task, start, {.size = trampoline_area_size, .protection = PROT_READ | PROT_WRITE | PROT_EXEC});
    area = areas_.insert(areas_.end(), {start, start + trampoline_area_size});
  }
  const Address trampoline = std::exchange(area->next, area->next + trampoline_size);
  Assembler body(trampoline);
  assemble(body);
  memory.host.write(trampoline, body.get_code());
  Assembler jump(site);
  jump.add_jump(trampoline);
  memory.write_code(site, jump.get_code());
  return trampoline;
}

void Trampolines::count_trap(Task& task) {
  // A patch costs about as much as this many traps.
  constexpr uint32_t trap_count_to_patch = 6;
  constexpr size_t margin = 256;
  const Address next = task.registers.rip;
  if (++trap_counts_[next] != trap_count_to_patch) return;
  const auto* found = task.process.memory->find_mapping(next);
  if (found == nullptr || found->second.code == nullptr || next - found->first < margin ||
      found->first + found->second.size - next < margin)
    return;
  const std::string code = task.read_bytes(next - margin, 2 * margin);
  const std::string_view before = std::string_view(code).substr(0, margin - 2);
  Assembler load_number(0);
  load_number.add("", static_cast<uint32_t>(task.syscall_number));
  for (const std::string_view opcode : {"\x48\xc7\xc0"sv, "\xb8"sv}) {  // mov rax or eax, NUMBER; syscall
    const std::string instruction = std::string(opcode) + load_number.get_code();
    if (!before.ends_with(instruction)) continue;
    redirect(task, next - 2 - instruction.size(), [&](Assembler& body) {
      body.add(instruction);
      body.add_stub_call(task, next);
    });
    return;
  }
  const std::string_view comparison = std::string_view(code).substr(margin, 6);  // syscall; cmp rax, LIMIT
  if (!comparison.starts_with("\x48\x3d") || has_jump_to(code, margin)) return;
  const Address trampoline = redirect(task, next - 2, [&](Assembler& body) {
    body.add_stub_call(task, body.get_address() + Assembler::stub_call_size);
    body.add(comparison);
    body.add_jump(next + comparison.size());
  });
  if (trampoline == 0) return;
  patched_addresses_[next] = trampoline + Assembler::stub_call_size;
  original_addresses_[trampoline + Assembler::stub_call_size] = next;
}

void Trampolines::patch_lock_functions(Task& task) {
  std::vector<std::pair<Address, std::string_view>> functions;
  for (const auto& [start, mapping] : task.process.memory->get_mappings())
    if (mapping.code != nullptr && (mapping.protection & PROT_EXEC) != 0)
      for (const auto& [offset, prologue] : mapping.code->lock_functions)
        if (offset - mapping.offset < mapping.size) functions.emplace_back(start + offset - mapping.offset, prologue);
  for (const auto& [function, prologue] : functions) {
    if (!trap_counts_.emplace(function, 0).second) continue;
    // At the entry of a function, RAX, RCX, R11 and the flags are free.
    redirect(task, function, [&](Assembler& body) {
      body.add("\x48\xb8", task.kernel.snapshot->host.lock_countdown_address);  // movabs rax
      body.add("\x48\xff\x08");                                                 // dec qword [rax]
      body.add("\x75", uint8_t{5 + Assembler::stub_call_size});                 // jnz to the prologue
      body.add("\xb8", static_cast<uint32_t>(lock_syscall_number));             // mov eax
      body.add_stub_call(task, body.get_address() + Assembler::stub_call_size);
      body.add(prologue);
      body.add_jump(function + prologue.size());
    });
  }
}

void Trampolines::forget_sites(Address start, uint64_t size) {
  trap_counts_.erase(trap_counts_.lower_bound(start), trap_counts_.lower_bound(start + size));
  patched_addresses_.erase(patched_addresses_.lower_bound(start), patched_addresses_.lower_bound(start + size));
}

Address Trampolines::to_patched_address(Address original) const {
  const auto found = patched_addresses_.find(original);
  return found != patched_addresses_.end() ? found->second : original;
}

Address Trampolines::to_original_address(Address patched) const {
  const auto found = original_addresses_.find(patched);
  return found != original_addresses_.end() ? found->second : patched;
}

}  // namespace faultline::process
