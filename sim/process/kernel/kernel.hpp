#pragma once

#include <faultline/process/kernel/process.hpp>
#include <faultline/process/process.hpp>

namespace faultline::process {

class BootSnapshot;
class Runtime;
class TaskScheduler;

struct BootOptions {
  Duration clock_offset;                 // Of the guests' monotonic clock from the node's.
  std::optional<uint64_t> snapshot_key;  // Set if the boot is shared among seeds.
  bool shares_randomness = false;        // Otherwise drawing random bytes ends the shared boot.
};

struct CommandResult {
  int status = 0;       // In the format of wait4.
  int start_error = 0;  // An errno value if the program could not be executed.
};

// As in "exited with status 1".
std::string format_exit_status(int status);

// The user-space kernel of one node, for one incarnation. It is destroyed when the node dies: first its processes, then
// its subsystems. State that survives a kill or a power loss belongs in a Device of `machine`.
class Kernel {
 public:
  Kernel(Runtime& world_runtime, Node& own_node, const ProcessOptions& node_options, const BootOptions& boot);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  // Starts `program.command` as a new process, and blocks until it exits.
  CommandResult run_command(const ProcessOptions& program);
  // Blocks until a process without a parent fails, and returns its status; or until none is left, and returns 0.
  int wait_for_daemons();

  // The guests' clocks. They can be slightly ahead of the node's, by the time that syscalls have taken.
  Duration get_monotonic_time() const;
  Duration get_wall_time() const;
  // Converts a time of the clock `clock_id` to a deadline. Throws a SyscallError with EINVAL for an unknown clock.
  Duration to_deadline(int clock_id, Duration time) const;
  // The deadline `timeout` from now.
  Duration get_deadline(Duration timeout) const { return saturating_add(get_monotonic_time(), timeout); }

  // True while the node runs the part of its first boot that every seed shares. Until that ends, nothing may depend on
  // the seed: no choice, fault, latency or packet, and no use of the node's clock or scheduler. Syncs finish at once.
  bool is_in_shared_boot() const;
  // Ends the shared boot, and waits until the node's clock has reached the guests'. A task calls it before it sends to
  // the network or starts a timed sync. No other task of the node runs meanwhile, but packets may arrive.
  void synchronize_with_world();

  std::string get_random_bytes(size_t size);
  // Bytes that depend only on the node and its incarnation.
  std::string get_fixed_random_bytes(size_t size) { return generate_bytes(boot_random_, size); }
  // Ends the run without a verdict. `operation` completes the sentence "PROGRAM on NODE used ...".
  [[noreturn]] void report_unsupported(std::string_view operation);
  // Ends the run without a verdict, under `name`.
  [[noreturn]] void end_without_verdict(Label name, std::string detail);

  // State of this incarnation, constructed from a Kernel& on first use.
  template <class Subsystem>
  Subsystem& get_subsystem() {
    for (const auto& [type, subsystem] : subsystems_)
      if (type == &type_tag<Subsystem>) return *static_cast<Subsystem*>(subsystem.get());
    auto subsystem = std::make_shared<Subsystem>(*this);
    subsystems_.emplace_back(&type_tag<Subsystem>, subsystem);
    return *subsystem;
  }

  // Returns nullptr if there is no such process.
  Process* find_process(int process_id);
  Task* find_task(int thread_id);
  Process& create_process();
  Task& create_task(Process& process);
  // Makes `task` runnable, on a new fiber.
  void start_task(Task& task);
  // The body of that fiber.
  void run_task(Task& task);
  void on_process_exit(Process& process);
  // Removes a zombie.
  void reap_process(Process& process) { processes.erase(process.id); }

  Runtime& runtime;
  World& world;  // For node names and addresses only.
  Node& node;
  Machine& machine;
  const ProcessOptions& options;
  std::unique_ptr<BootSnapshot> snapshot;
  std::unique_ptr<TaskScheduler> scheduler;
  std::map<int, Process> processes;
  // Called when a process other than a command dies of a fault or of SIGABRT.
  std::function<void(const Process&)> on_child_crash;
  bool has_seen_disk_error = false;  // A syscall has returned EIO or ENOSPC.

 private:
  static std::string generate_bytes(SplitMix64& generator, size_t size);

  std::vector<std::pair<const void*, std::shared_ptr<void>>> subsystems_;
  int next_id_;
  bool shares_randomness_;
  SplitMix64 boot_random_;
  std::optional<SplitMix64> random_;
  Signal process_exited_;
  int failed_orphan_status_ = 0;
};

}  // namespace faultline::process
