#pragma once

#include <functional>
#include <string_view>

#include <faultline/base/time.hpp>
#include <faultline/kernel/intrusive_list.hpp>
#include <faultline/process/host/host.hpp>

namespace faultline::process {

class BootSnapshot;

// A guest computed for longer than its limit without a syscall.
struct SpinTimeout {};

// A child process that holds one guest address space, and runs guest code on command. Commands that return nothing are
// queued until the next one that does. Members throw a HostError if the process dies or a command fails.
class HostProcess : public IntrusiveListHook<HostProcess> {
 public:
  // It has no process until `start_first_process` or `fork_from`. `snapshot` records or replays its replies, unless it
  // is null.
  HostProcess(Host& host, BootSnapshot* snapshot);
  ~HostProcess();

  // `spawn` starts the first host process and returns its id.
  void start_first_process(const std::function<int()>& spawn);
  // While the snapshot is being replayed, no process is created.
  void fork_from(HostProcess& parent);

  // Returns up to `size` bytes at `address`, which stay valid until the next call. The result is empty only if the
  // address is invalid.
  std::string_view read_some(uint64_t address, uint64_t size);
  // The range must be writable.
  void write(uint64_t address, std::string_view bytes);
  void call_linux(uint64_t number, const std::array<uint64_t, 6>& arguments);
  // `arguments` are those of mmap, with any descriptor.
  void map_file(const std::string& path, const std::array<uint64_t, 6>& arguments);
  void flush();
  // For when another process may have changed shared memory.
  void discard_input() { valid_range_count_ = 0; }

  // Set this before `resume`.
  GuestState& get_guest_state() { return block_.memory->reply.state; }
  // Runs the guest until its next syscall or fault. Throws SpinTimeout after `max_cpu_time`.
  const HostReply& resume(CommandKind kind, Duration max_cpu_time);

  const ControlBlock& get_control_block() const { return *block_.memory; }
  int get_id() const { return id_; }

 private:
  void add_command(CommandKind kind, const std::array<uint64_t, 7>& arguments, std::string_view payload = {});
  std::string_view find_input(uint64_t address) const;
  void exchange(Duration max_cpu_time = forever);
  void take_turn(Duration max_cpu_time);
  void wait_for_turn(Duration max_cpu_time);
  void check_alive();

  Host& host_;
  BootSnapshot* snapshot_;
  Arena::Block block_;
  int id_ = 0;
  int processor_ = -1;
  uint32_t command_size_ = 0;
  uint32_t valid_range_count_ = 0;  // Of the last reply. A command that may change memory invalidates them.
};

}  // namespace faultline::process
