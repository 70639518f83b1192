// Executes the simulator's commands.

#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>

#include <faultline/process/host/stub/stub.hpp>

namespace faultline::process::stub {
namespace {

uint64_t input_size;

void pass_turn() {
  if ((__atomic_exchange_n(&control.turn, ControlBlock::simulator_turn, __ATOMIC_ACQ_REL) &
       ControlBlock::has_sleeper) != 0)
    call_linux(SYS_futex, to_integer(&control.turn), FUTEX_WAKE, 1);
}

void wait_for_turn() {
  constexpr uint32_t sleeping = ControlBlock::simulator_turn | ControlBlock::has_sleeper;
  for (;;) {
    uint32_t turn = ControlBlock::simulator_turn;
    if (!__atomic_compare_exchange_n(&control.turn, &turn, sleeping, false, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE) &&
        turn != sleeping)
      return;
    call_linux(SYS_futex, to_integer(&control.turn), FUTEX_WAIT, sleeping);
  }
}

void record_error(int64_t result) {
  if (result < 0 && control.reply.error == 0) control.reply.error = static_cast<int32_t>(-result);
}

void map_file(const Command& command, const char* path) {
  const int64_t descriptor = call_linux(SYS_open, to_integer(path), O_RDONLY);
  if (descriptor < 0) return record_error(descriptor);
  const auto& arguments = command.arguments;
  record_error(call_linux(SYS_mmap, arguments[0], arguments[1], arguments[2], arguments[3], descriptor, arguments[5]));
  call_linux(SYS_close, descriptor);
}

// Returns true in the child. Every host process is a child of the simulator.
bool fork_host() {
  const uint64_t block_offset = control.child_block_offset;
  const int64_t child_id = call_linux(SYS_clone, CLONE_PARENT | SIGCHLD);
  if (child_id == 0) {
    attach_to_simulator(block_offset);
    return true;
  }
  control.child_id = static_cast<int32_t>(child_id);
  record_error(child_id);
  return false;
}

// Returns the kind of the last command, or `fork` only in the child of a fork.
CommandKind execute_commands() {
  control.reply.error = 0;
  control.reply.range_count = 0;
  input_size = 0;
  for (uint32_t offset = 0; offset < control.command_size;) {
    const auto& command = *reinterpret_cast<const Command*>(&control.commands[offset]);
    const auto& arguments = command.arguments;
    const char* payload = &control.commands[offset] + sizeof command;
    offset += static_cast<uint32_t>(sizeof command) + (command.payload_size + 7) / 8 * 8;
    switch (command.kind) {
      case CommandKind::write:
        if (copy_bytes(to_pointer(arguments[0]), payload, command.payload_size) != 0) record_error(-EFAULT);
        break;
      case CommandKind::read:
        add_input(arguments[0], arguments[1]);
        break;
      case CommandKind::syscall:
        record_error(call_linux(static_cast<int64_t>(arguments[6]), arguments[0], arguments[1], arguments[2],
                                arguments[3], arguments[4], arguments[5]));
        break;
      case CommandKind::map_file:
        map_file(command, payload);
        break;
      case CommandKind::fork:
        if (fork_host()) return CommandKind::fork;
        break;
      case CommandKind::resume:
      case CommandKind::resume_after_fault:
        if (control.reply.error == 0) return command.kind;
    }
  }
  return CommandKind::read;
}

}  // namespace

const char* add_input(uint64_t address, uint64_t size) {
  HostReply& reply = control.reply;
  if (reply.range_count == reply.ranges.size() || size > reply.input.size() - input_size) return nullptr;
  char* destination = reply.input.data() + input_size;
  const uint64_t copied_size = size - copy_bytes(destination, to_pointer(address), size);
  reply.ranges[reply.range_count++] = {address, copied_size};
  input_size += copied_size;
  return copied_size == size ? destination : nullptr;
}

CommandKind serve_simulator() {
  CommandKind kind = CommandKind::read;
  while (kind != CommandKind::resume && kind != CommandKind::resume_after_fault) {
    if (kind != CommandKind::fork) pass_turn();
    wait_for_turn();
    kind = execute_commands();
  }
  return kind;
}

}  // namespace faultline::process::stub
