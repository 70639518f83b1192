#pragma once

#include <list>

#include <faultline/process/host/host.hpp>
#include <faultline/process/kernel/debugger.hpp>
#include <faultline/process/kernel/kernel.hpp>
#include <faultline/process/scenario/reports.hpp>

namespace faultline::process {

// What the programs of one run share: the nodes that run them, the checks, and the reports.
class Runtime {
 public:
  // Creates it on first use. It outlives the nodes.
  static Runtime& get(World& world);
  explicit Runtime(World& run_world);

  NodeId add_server(std::string name, const ProcessOptions& options);
  NodeId add_client(std::string name, const ProcessOptions& options);
  void add_check(std::string name, const ProcessOptions& options);
  // Starts the kernel of `node`. `options` must outlive it.
  Kernel& start_kernel(Node& node, const ProcessOptions& options, const BootOptions& boot);

  World& world;
  Reports reports{world};
  Debugger debugger;

 private:
  struct Program {
    ProcessOptions options;
    Label name;
    NodeId node;
    std::optional<Duration> clock_offset;  // Set at the first boot.
    Kernel* kernel = nullptr;              // Of the latest incarnation.
    bool is_running = false;
    uint32_t incarnation = 0;
    Duration boot_time{};
  };

  Program& add_program(std::list<Program>& list, const std::string& name, const ProcessOptions& options);
  NodeId load_disk(Program& program, NodeId node);
  Kernel& boot_kernel(Node& node, Program& program, bool is_server);
  void run_server(Node& node, Program& program);
  void run_client(Node& node, Program& program);
  bool has_started(const Program& server) const;
  void poll_for_checks();
  void run_checks(Kernel& kernel);

  std::list<Program> servers_;
  std::list<Program> clients_;
  std::list<Program> checks_;
  std::optional<Host::ProcessorPin> processor_pin_;
  uint32_t checking_incarnation_ = 0;  // Of the first client's node, once the checks have started.
  bool have_checks_finished_ = false;
};

// Returns a copy of `options` with an absolute working directory. Throws an InputError that names the node `name`.
ProcessOptions validate_options(const std::string& name, const ProcessOptions& options);
// Covers the command, the environment and the working directory.
uint64_t hash_command(const std::vector<std::string>& command, const ProcessOptions& options);
// Says how `options.command` ended, with its last output.
std::string describe_command_result(Kernel& kernel, const ProcessOptions& options, const CommandResult& result);

}  // namespace faultline::process
