#include <fcntl.h>
#include <sys/wait.h>

#include <faultline/base/text.hpp>
#include <faultline/process/fs/file_system.hpp>
#include <faultline/process/host/boot_snapshot.hpp>
#include <faultline/process/kernel/loader.hpp>
#include <faultline/process/kernel/output.hpp>
#include <faultline/process/kernel/runtime.hpp>
#include <faultline/process/kernel/task_scheduler.hpp>

namespace faultline::process {
namespace {

std::map<std::string, std::string> make_environment(const ProcessOptions& program, const std::string& node_name) {
  std::map<std::string, std::string> environment = program.environment;
  environment.insert({{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
                      {"HOME", "/data"},
                      {"USER", "faultline"},
                      {"HOSTNAME", node_name},
                      {"TZ", "UTC0"},
                      {"PYTHONHASHSEED", "0"},
                      {"PYTHONUNBUFFERED", "1"},
                      {"PYTHONDONTWRITEBYTECODE", "1"},
                      {"FAULTLINE_HISTORY", "/dev/faultline/history"},
                      {"FAULTLINE_METRICS", "/dev/faultline/metrics"},
                      {"ANTITHESIS_SDK_LOCAL_OUTPUT", "/dev/faultline/assertions"}});
  return environment;
}

// Returns an errno value if no program could be executed.
int start_command(Task& task, const ProcessOptions& program) {
  const auto directory = open_path(task, AT_FDCWD, get_guest_directory(task.kernel, program), O_RDONLY | O_DIRECTORY);
  if (!directory) return directory.error();
  task.process.working_directory = (*directory)->get_path();
  DescriptorTable& descriptors = task.process.descriptors;
  descriptors.add(open_path(task, AT_FDCWD, "/dev/null", O_RDONLY).value(), false);
  descriptors.add(open_output(task.kernel, OutputStream::console), false);
  descriptors.add(descriptors.get(STDOUT_FILENO), false);

  const auto variables = make_environment(program, task.kernel.node.name());
  std::vector<std::string> environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables) environment.push_back(fmt::format("{}={}", name, value));
  const std::string& name = program.command.front();
  if (name.contains('/')) return static_cast<int>(-execute_program(task, name, program.command, environment));
  for (const std::string_view search_directory : split(variables.at("PATH"), ":"))
    if (const int64_t result =
            execute_program(task, fmt::format("{}/{}", search_directory, name), program.command, environment);
        result != -ENOENT && result != -ENOTDIR)
      return static_cast<int>(-result);
  return ENOENT;
}

bool is_crash_status(int status) {
  constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  return WIFSIGNALED(status) && std::ranges::contains(crash_signals, WTERMSIG(status));
}

}  // namespace

Kernel::Kernel(Runtime& world_runtime, Node& own_node, const ProcessOptions& node_options, const BootOptions& boot)
    : runtime(world_runtime),
      world(runtime.world),
      node(own_node),
      machine(world.network().machine(node.id())),
      options(node_options),
      snapshot(std::make_unique<BootSnapshot>(Host::get(), boot.snapshot_key)),
      scheduler(std::make_unique<TaskScheduler>(*this, boot.clock_offset)),
      // After a restart, the id in a stale lock file must not belong to some other process.
      next_id_(100 + 1000 * static_cast<int>((node.incarnation() - 1) % 1000)),
      shares_randomness_(boot.shares_randomness),
      boot_random_(hash_pair(machine.name_hash, node.incarnation())) {}

Kernel::~Kernel() {
  snapshot->abandon();
  for (auto& [id, process] : processes) process.tasks.clear();
  for (auto& [id, process] : processes) process.descriptors.close_all();
  processes.clear();
  while (!subsystems_.empty()) {
    const std::shared_ptr<void> subsystem = std::move(subsystems_.back().second);
    subsystems_.pop_back();
  }
}

CommandResult Kernel::run_command(const ProcessOptions& program) {
  CommandResult result;
  expose_host_paths(*this, program);
  Process& process = create_process();
  process.is_command = true;
  process.working_directory = "/";
  Task& first_task = create_task(process);
  first_task.on_start = [&](Task& task) {
    result.start_error = start_command(task, program);
    if (result.start_error != 0) task.process.terminate(W_EXITCODE(127, 0));
  };
  start_task(first_task);
  node.wait_until(process_exited_, [&] { return process.is_zombie; }, forever, "its program to exit");
  result.status = *process.exit_status;
  reap_process(process);
  return result;
}

int Kernel::wait_for_daemons() {
  node.wait_until(
      process_exited_, [&] { return processes.empty() || failed_orphan_status_ != 0; }, forever,
      "its processes to exit");
  return failed_orphan_status_;
}

void Kernel::on_process_exit(Process& process) {
  const int status = *process.exit_status;
  if (process.is_command || status != 0)
    node.note("{} (process {}) {}", process.name, process.id, format_exit_status(status));
  if (is_crash_status(status) && !process.is_command && on_child_crash) on_child_crash(process);
  if (process.parent == nullptr && !process.is_command && status != 0) failed_orphan_status_ = status;
  const bool is_awaited =
      process.parent != nullptr ? process.parent->signal_actions[SIGCHLD].keeps_zombies() : process.is_command;
  if (!is_awaited) reap_process(process);
  process_exited_.notify_all();
}

std::string format_exit_status(int status) {
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", WTERMSIG(status));
}

Duration Kernel::get_monotonic_time() const { return scheduler->get_time(); }

Duration Kernel::get_wall_time() const { return scheduler->get_time() + scheduler->get_wall_time_offset(); }

Duration Kernel::to_deadline(int clock_id, Duration time) const {
  if (clock_id == CLOCK_MONOTONIC || clock_id == CLOCK_BOOTTIME) return time;
  if (clock_id != CLOCK_REALTIME && clock_id != CLOCK_TAI) throw SyscallError{EINVAL};
  return time == forever ? forever : time - scheduler->get_wall_time_offset();
}

bool Kernel::is_in_shared_boot() const { return snapshot->is_active(); }

void Kernel::synchronize_with_world() { scheduler->synchronize_with_world(); }

std::string Kernel::get_random_bytes(size_t size) {
  static constexpr ChoiceDescriptor seed_choice{"seed", ChoiceKind::workload};
  if (is_in_shared_boot() && !shares_randomness_) synchronize_with_world();
  if (!is_in_shared_boot() && !random_) {
    Choices& choices = machine.scheduler.choices;
    const ChoicePoint choice_point = choices.next_point(machine, "getrandom");
    random_.emplace(hash_pair(choice_point.key, choices.choose_uniform(choice_point, seed_choice, UINT32_MAX)));
  }
  return generate_bytes(is_in_shared_boot() ? boot_random_ : *random_, size);
}

std::string Kernel::generate_bytes(SplitMix64& generator, size_t size) {
  std::string bytes(size, '\0');
  for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
    const uint64_t word = generator.next();
    std::memcpy(&bytes[offset], &word, std::min(sizeof word, size - offset));
  }
  return bytes;
}

void Kernel::end_without_verdict(Label name, std::string detail) {
  machine.scheduler.set_verdict(Verdict::unknown, VerdictCause::unsupported_program, name.text, std::move(detail));
  for (;;) machine.scheduler.park(forever, "the end of the run");
}

void Kernel::report_unsupported(std::string_view operation) {
  const Task* task = scheduler->get_running_task();
  end_without_verdict(
      "unsupported-operation",
      fmt::format("{} on {} used {}, which the simulator does not support; configure the program not to use it",
                  task != nullptr ? task->name : options.command.front(), node.name(), operation));
}

Process* Kernel::find_process(int process_id) {
  const auto found = processes.find(process_id);
  return found != processes.end() ? &found->second : nullptr;
}

Task* Kernel::find_task(int thread_id) {
  for (auto& [id, process] : processes)
    for (Task& task : process.tasks)
      if (task.id == thread_id) return &task;
  return nullptr;
}

Process& Kernel::create_process() {
  const int id = next_id_++;
  return processes.try_emplace(id, *this, id).first->second;
}

Task& Kernel::create_task(Process& process) {
  return process.tasks.emplace_back(process, process.tasks.empty() ? process.id : next_id_++);
}

void Kernel::start_task(Task& task) { scheduler->make_runnable(task); }

}  // namespace faultline::process
