// The processor that guests see: the same on every host, with SSE4.2 and AES but without AVX or RDRAND.

#include <cpuid.h>
#include <cstring>

#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/decoder.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {
namespace {

using CpuidResult = std::array<uint32_t, 4>;  // EAX, EBX, ECX and EDX.

CpuidResult get_cpuid_result(uint32_t leaf) {
  constexpr uint32_t extended = 0x8000'0000;
  constexpr uint32_t features_ecx =
      bit_SSE3 | bit_PCLMUL | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_AES;
  constexpr uint32_t features_edx = 0x078b'fbff;  // From the FPU to SSE2.
  constexpr uint32_t long_mode_edx = 0x2010'0800;
  constexpr std::array<char, 48> brand{"Faultline virtual processor"};
  CpuidResult result{};
  switch (leaf) {
    case 0:
      return {7, signature_AMD_ebx, signature_AMD_ecx, signature_AMD_edx};
    case 1:
      return {0x0010'0f42, 0x0001'0800, features_ecx, features_edx};
    case extended:
      return {extended + 8, signature_AMD_ebx, signature_AMD_ecx, signature_AMD_edx};
    case extended + 1:
      return {0x0010'0f42, 0, bit_LAHF_LM, long_mode_edx};
    case extended + 2:
    case extended + 3:
    case extended + 4:
      std::memcpy(result.data(), &brand[(leaf - extended - 2) * sizeof result], sizeof result);
      break;
    case extended + 5:
      return {0, 0, 0x2008'0140, 0x2008'0140};  // Level 1 caches of 32 KiB.
    case extended + 6:
      return {0, 0, 0x0200'6140, 0x0040'8140};  // 512 KiB at level 2, and 8 MiB at level 3.
    case extended + 8:
      return {0x3030, 0, 0, 0};  // Addresses of 48 bits.
    default:
      break;
  }
  return result;
}

// Stores `value` in the register operand of `instruction`.
void set_operand(Registers& registers, const ZydisDecodedInstruction& instruction, uint64_t value) {
  using R = Registers;
  constexpr std::array by_number{&R::rax, &R::rcx, &R::rdx, &R::rbx, &R::rsp, &R::rbp, &R::rsi, &R::rdi,
                                 &R::r8,  &R::r9,  &R::r10, &R::r11, &R::r12, &R::r13, &R::r14, &R::r15};
  uint64_t& operand = registers.*by_number[instruction.raw.modrm.rm + 8 * instruction.raw.rex.B];
  if (instruction.operand_width == 16) value = (operand & ~uint64_t{0xffff}) | (value & 0xffff);
  operand = instruction.operand_width == 32 ? static_cast<uint32_t>(value) : value;
}

void execute_instruction(Task& task, const ZydisDecodedInstruction& instruction) {
  constexpr uint64_t arithmetic_flags = 0x8d5;
  constexpr uint64_t carry_flag = 1;
  Registers& registers = task.registers;
  if (instruction.mnemonic == ZYDIS_MNEMONIC_CPUID) {
    const auto [eax, ebx, ecx, edx] = get_cpuid_result(static_cast<uint32_t>(registers.rax));
    std::tie(registers.rax, registers.rbx, registers.rcx, registers.rdx) = std::tuple(eax, ebx, ecx, edx);
  } else if (instruction.mnemonic == ZYDIS_MNEMONIC_RDPID) {
    set_operand(registers, instruction, 0);
  } else if (instruction.mnemonic == ZYDIS_MNEMONIC_RDRAND || instruction.mnemonic == ZYDIS_MNEMONIC_RDSEED) {
    set_operand(registers, instruction, hash_text(task.kernel.get_random_bytes(8)));
    registers.flags = (registers.flags & ~arithmetic_flags) | carry_flag;
  } else {
    const auto ticks = static_cast<uint64_t>(task.kernel.get_monotonic_time().count());
    registers.rax = static_cast<uint32_t>(ticks);
    registers.rdx = ticks >> 32;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_RDTSCP) registers.rcx = 0;
  }
}

}  // namespace

bool emulate_instruction(Task& task) {
  constexpr size_t max_prefix_count = 2;
  std::string code(task.process.memory->host.read_some(task.registers.rip, ZYDIS_MAX_INSTRUCTION_LENGTH));
  const size_t trap_index = code.find(trap_opcode);
  if (trap_index > max_prefix_count) return false;
  code[trap_index] = '\x0f';
  const std::optional<ZydisDecodedInstruction> instruction = decode_instruction(code);
  if (!instruction || !is_trapped_instruction(*instruction)) return false;
  execute_instruction(task, *instruction);
  task.registers.rip += instruction->length;
  return true;
}

}  // namespace faultline::process
