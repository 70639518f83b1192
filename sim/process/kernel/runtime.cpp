#include <cstring>
#include <filesystem>

#include <faultline/process/fs/file_system.hpp>
#include <faultline/process/kernel/output.hpp>
#include <faultline/process/kernel/runtime.hpp>
#include <faultline/process/kernel/setup.hpp>
#include <faultline/process/kernel/task_scheduler.hpp>

namespace faultline {

NodeId World::add_process(std::string name, const ProcessOptions& options) {
  return process::Runtime::get(*this).add_server(std::move(name), options);
}

NodeId World::add_process_client(std::string name, const ProcessOptions& options) {
  return process::Runtime::get(*this).add_client(std::move(name), options);
}

void World::add_process_check(std::string name, const ProcessOptions& options) {
  process::Runtime::get(*this).add_check(std::move(name), options);
}

}  // namespace faultline

namespace faultline::process {
namespace {

constexpr Duration min_server_uptime = 1s;

// A program that cannot be executed is a mistake in the scenario, not a failure of the system under test.
void require_started(Kernel& kernel, const ProcessOptions& options, const CommandResult& result) {
  if (result.start_error != 0 && kernel.node.incarnation() == 1)
    kernel.end_without_verdict("cannot-execute", describe_command_result(kernel, options, result));
}

// Exiting or aborting is a correct response to a failing disk, after which a supervisor restarts the program.
bool is_response_to_disk_error(const Kernel& kernel, int status) {
  return kernel.has_seen_disk_error && (WIFEXITED(status) || WTERMSIG(status) == SIGABRT);
}

void run_to_success(Kernel& kernel, const ProcessOptions& options, Label name) {
  const CommandResult result = kernel.run_command(options);
  require_started(kernel, options, result);
  kernel.node.always(result.status == 0, name, [&] { return describe_command_result(kernel, options, result); });
}

}  // namespace

ProcessOptions validate_options(const std::string& name, const ProcessOptions& options) {
  if (options.command.empty() || options.command.front().empty())
    throw InputError("'{}' needs a command: a program, followed by its arguments", name);
  for (const ProcessPoint& point : options.points)
    if (point.name.empty() || point.output.empty() == point.sends.empty())
      throw InputError("the point '{}' of '{}' needs a name, and either `output` or `sends`", point.name, name);
  ProcessOptions result = options;
  if (!result.working_directory.starts_with('/'))
    result.working_directory = std::filesystem::current_path() / options.working_directory;
  return result;
}

uint64_t hash_command(const std::vector<std::string>& command, const ProcessOptions& options) {
  return hash_text(fmt::format("{}{}{}", command, options.environment, options.working_directory));
}

std::string describe_command_result(Kernel& kernel, const ProcessOptions& options, const CommandResult& result) {
  if (result.start_error != 0)
    return fmt::format("{} cannot execute '{}' in {}: {}; install the program, or correct `command`",
                       kernel.node.name(), options.command.front(), options.working_directory,
                       std::strerror(result.start_error));
  return fmt::format("{} on {} {}{}", options.command.front(), kernel.node.name(), format_exit_status(result.status),
                     format_last_output(kernel));
}

Runtime& Runtime::get(World& world) {
  if (world.process_runtime_ == nullptr) world.process_runtime_ = &world.make<Runtime>(world);
  return *world.process_runtime_;
}

Runtime::Runtime(World& run_world) : world(run_world) {
  // The simulator waits in the operating system whenever a guest runs. HostProcess limits that time itself.
  world.limits().real_wait_per_event = forever;
  world.set_break_handler([this] { debugger.request_break(); });
}

Runtime::Program& Runtime::add_program(std::list<Program>& list, const std::string& name,
                                       const ProcessOptions& options) {
  return list.emplace_back(validate_options(name, options), Label::intern(name));
}

NodeId Runtime::load_disk(Program& program, NodeId node) {
  if (!program.options.setup.empty()) load_setup_result(world, node, program.options);
  return program.node = node;
}

NodeId Runtime::add_server(std::string name, const ProcessOptions& options) {
  Program& program = add_program(servers_, name, options);
  if (servers_.size() == 1)
    world.eventually("servers-start", [this] {
      return std::ranges::all_of(servers_, [this](const Program& server) { return has_started(server); });
    });
  return load_disk(
      program,
      world.add_node(std::move(name), [this, &program](Node& node) { run_server(node, program); }, options.node));
}

NodeId Runtime::add_client(std::string name, const ProcessOptions& options) {
  Program& program = add_program(clients_, name, options);
  return load_disk(
      program,
      world.add_client(std::move(name), [this, &program](Node& node) { run_client(node, program); }, options.node));
}

void Runtime::add_check(std::string name, const ProcessOptions& options) {
  if (clients_.empty()) throw InputError("the check '{}' needs a client to run on; add a process client first", name);
  const Program& check = add_program(checks_, name, options);
  world.eventually(
      check.name, [&check] { return check.kernel != nullptr && !check.is_running; },
      [] { return "the check has not finished"; }, Quorum::node(clients_.front().node));
  if (checks_.size() == 1) world.after(1ns, [this] { poll_for_checks(); });
}

Kernel& Runtime::start_kernel(Node& node, const ProcessOptions& options, const BootOptions& boot) {
  try {
    if (!processor_pin_) processor_pin_.emplace(Host::get());
  } catch (const HostError& error) {
    Scheduler& scheduler = world.scheduler_;
    scheduler.set_verdict(Verdict::unknown, VerdictCause::unsupported_program, "host-error",
                          fmt::format("this machine cannot run programs: {}", error.what()));
    scheduler.park(forever, "the end of the run");
  }
  return node.make<Kernel>(*this, node, options, boot);
}

Kernel& Runtime::boot_kernel(Node& node, Program& program, bool is_server) {
  // Some runs boot without the snapshot, so that faults and the seed's random bytes reach the first boot too.
  static constexpr ChoiceDescriptor cold_boot_choice{"cold", ChoiceKind::workload};
  constexpr Duration max_shared_clock_error = 1s;
  const Machine& machine = world.machine(node.id());
  Choices& choices = world.scheduler_.choices;
  // A shared boot starts at fixed values of both guest clocks, so the node's clock error moves it in time instead.
  const Duration clock_error = node.wall_time() - node.now() - Clock::epoch;
  const bool is_shared = node.incarnation() == 1 && world.now() == 0ns &&
                         std::chrono::abs(clock_error) <= max_shared_clock_error &&
                         !choices.choose_bool(Choices::make_choice_point(world.scheduler_.world, "boot", 1),
                                              cold_boot_choice, Probability::one_in(8));
  if (!program.clock_offset) program.clock_offset = initial_monotonic_time + (is_shared ? clock_error : 0ns);
  BootOptions boot{.clock_offset = *program.clock_offset, .shares_randomness = is_server};
  if (is_shared) {
    const ProcessOptions& options = program.options;
    Digest key;
    key.add(std::tuple(hash_command(options.command, options), hash_command(options.setup, options), is_server,
                       machine.disk_options.capacity, options.points));
    key.add(node.name());
    for (uint32_t index = 0; index < world.node_count(); ++index) key.add(world.name_of(NodeId{index}));
    boot.snapshot_key = key.state;
  }
  program.is_running = true;
  program.incarnation = node.incarnation();
  program.boot_time = world.now();
  return *(program.kernel = &start_kernel(node, program.options, boot));
}

void Runtime::run_server(Node& node, Program& program) {
  constexpr Duration startup_period = 5s;

  Kernel& kernel = boot_kernel(node, program, true);
  world.after(min_server_uptime, [] {});  // Time must pass even if nothing else is scheduled.
  kernel.on_child_crash = [&](const Process& child) {
    node.always(is_response_to_disk_error(kernel, *child.exit_status), "program-crashed", [&] {
      return fmt::format("{} (process {}) on {} {}{}", child.name, child.id, node.name(),
                         format_exit_status(*child.exit_status), format_last_output(kernel));
    });
  };
  CommandResult result = kernel.run_command(program.options);
  require_started(kernel, program.options, result);
  // A daemon leaves its work to a child.
  if (result.status == 0) result.status = kernel.wait_for_daemons();
  if (is_response_to_disk_error(kernel, result.status)) return node.exit(1s);
  const Label name = node.incarnation() > 1 && world.now() - program.boot_time < startup_period
                         ? Label("restart-failed")
                     : WIFSIGNALED(result.status) ? Label("program-crashed")
                                                  : Label("program-exited");
  node.always(false, name, [&] { return describe_command_result(kernel, program.options, result); });
}

// A run that ended earlier could miss a server that fails to start, if no client waits for it.
bool Runtime::has_started(const Program& server) const {
  return world.is_gone(server.node) || (server.incarnation == world.machine(server.node).incarnation &&
                                        world.now() - server.boot_time >= min_server_uptime);
}

void Runtime::run_client(Node& node, Program& program) {
  run_to_success(boot_kernel(node, program, false), program.options, program.name);
  program.is_running = false;
}

void Runtime::poll_for_checks() {
  constexpr Duration poll_interval = 50ms;
  if (have_checks_finished_) return;
  world.after(poll_interval, [this] { poll_for_checks(); });
  const auto is_busy = [this](const Program& client) { return client.is_running && !world.is_gone(client.node); };
  const Program& first = clients_.front();
  Machine& machine = world.network().machine(first.node);
  if (!world.faults().is_healed() || std::ranges::any_of(clients_, is_busy) || first.kernel == nullptr ||
      machine.state != Actor::State::up ||
      std::exchange(checking_incarnation_, machine.incarnation) == machine.incarnation)
    return;
  world.scheduler_.run_at(machine, world.now(), [this, &first] { run_checks(*first.kernel); });
}

void Runtime::run_checks(Kernel& kernel) {
  for (Program& check : checks_) {
    kernel.node.progress();
    kernel.node.note("the check {} starts", check.name.text);
    check.kernel = &kernel;
    check.is_running = true;
    run_to_success(kernel, check.options, check.name);
    check.is_running = false;
  }
  have_checks_finished_ = true;
}

}  // namespace faultline::process
