#pragma once

#include <Zydis/Zydis.h>
#include <optional>
#include <string_view>

namespace faultline::process {

// Returns nothing if `code` does not start with a valid instruction.
inline std::optional<ZydisDecodedInstruction> decode_instruction(std::string_view code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(), &instruction))) return {};
  return instruction;
}

// Whether the result of `instruction` depends on the host.
inline bool is_trapped_instruction(const ZydisDecodedInstruction& instruction) {
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
    case ZYDIS_MNEMONIC_RDPID:
      return true;
    default:
      return false;
  }
}

}  // namespace faultline::process
