#pragma once

// The memory through which the simulator and one host process take turns. The stub includes this too.

#include <faultline/process/host/registers.hpp>

namespace faultline::process {

inline constexpr uint64_t page_size = 4096;
// The stub is linked here, and all guest memory is below it.
inline constexpr uint64_t stub_address = 0x7000'0000'0000;
inline constexpr uint64_t stub_size = uint64_t{1} << 20;
// The host's descriptor of the file that holds all control blocks and SharedMemory.
inline constexpr int arena_descriptor = 0;
// Not a syscall of Linux. A patched lock function makes it when GuestState::lock_countdown reaches 0.
inline constexpr uint64_t lock_syscall_number = 511;
// Each read of a clock takes this long, so that a loop that polls the clock ends.
inline constexpr int64_t clock_read_nanoseconds = 100;

enum class CommandKind : uint32_t {
  write,     // Copies the payload to the address arguments[0].
  read,      // Copies arguments[1] bytes at the address arguments[0] to the input.
  syscall,   // Makes the syscall arguments[6].
  map_file,  // Maps the file whose path is the payload, with the arguments of mmap.
  fork,
  resume,              // Runs the guest until its next event.
  resume_after_fault,  // The same, for the thread that just faulted. It keeps vector state that Registers lacks.
};

// The payload follows, padded to a multiple of 8 bytes.
struct Command {
  CommandKind kind;
  uint32_t payload_size;
  std::array<uint64_t, 7> arguments;
};

// What the simulator sets before a thread runs, and the stub keeps current while it does.
struct GuestState {
  Registers registers;
  int64_t monotonic_time;
  int64_t max_monotonic_time;  // From this time on, the simulator serves clock reads.
  int64_t wall_time_offset;
  uint64_t signal_mask;
  uint64_t pending_signals;
  uint64_t lock_countdown;
  int64_t process_id;
  int64_t thread_id;
};

struct InputRange {
  uint64_t address;
  uint64_t size;
};

// The outcome of a list of commands.
struct HostReply {
  static constexpr uint32_t max_range_count = 12;
  static constexpr uint32_t max_input_size = 64 << 10;

  GuestState state;
  int32_t signal;  // Why the guest stopped: 0 at a patched syscall, SIGSYS at another, or else the signal of a fault.
  int32_t signal_code;
  uint64_t fault_address;
  int32_t error;  // The errno value of the first command that failed.
  uint32_t range_count;
  // Guest memory that a command asked for, or that the syscall will probably read. `input` has the ranges in order.
  std::array<InputRange, max_range_count> ranges;
  std::array<char, max_input_size> input;
};

struct alignas(page_size) ControlBlock {
  static constexpr uint32_t max_command_size = 128 << 10;
  // The values of `turn`, which is a futex. A side that sleeps until its turn adds `has_sleeper`.
  static constexpr uint32_t host_turn = 0;
  static constexpr uint32_t simulator_turn = 1;
  static constexpr uint32_t has_sleeper = 2;

  uint32_t turn;
  uint32_t command_size;
  int32_t simulator_id;
  int32_t child_id;             // The result of the command `fork`.
  uint64_t child_block_offset;  // The position of the child's control block in the arena.
  // Set once, by the first host process.
  uint64_t syscall_entry_address;
  uint64_t lock_countdown_address;
  HostReply reply;
  alignas(8) std::array<char, max_command_size> commands;
};

// Exit statuses of a host process that cannot start.
enum class StubFailure : uint8_t { orphaned = 64, no_memory, no_syscall_dispatch, no_seccomp };

}  // namespace faultline::process
