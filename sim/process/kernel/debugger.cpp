#include <cstring>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <faultline/base/files.hpp>
#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/debugger.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {
namespace {

std::vector<std::string> make_gdb_arguments(const Task& task) {
  const AddressSpace& memory = *task.process.memory;
  std::vector<std::string> arguments{"gdb", "-q", "-p", std::to_string(memory.host.get_id())};
  const auto add_command = [&](std::string command) { arguments.insert(arguments.end(), {"-ex", std::move(command)}); };
  add_command("with confirm off -- nosharedlibrary");
  for (const auto& [start, mapping] : memory.get_mappings()) {
    if (mapping.code == nullptr || mapping.file->get_host_path().empty()) continue;
    add_command(fmt::format("with confirm off -- add-symbol-file {:?} -o {:#x}", mapping.file->get_host_path(),
                            start - mapping.offset - mapping.code->link_offset));
  }
  // The stub gets the guest's syscalls and emulated instructions as these signals.
  add_command("handle SIGSYS SIGSEGV nostop noprint pass");
  add_command(fmt::format("tbreak *{:#x}", memory.trampolines.to_patched_address(task.registers.rip)));
  add_command("continue");
  if (memory.trampolines.to_patched_address(task.registers.rip) != task.registers.rip) add_command("stepi 2");
  return arguments;
}

bool is_traced(int process_id) {
  return !read_file(fmt::format("/proc/{}/status", process_id), 1 << 20).contains("TracerPid:\t0\n");
}

}  // namespace

Debugger::~Debugger() {
  if (gdb_id_ != 0) waitpid(gdb_id_, nullptr, 0);
}

void Debugger::attach(Task& task) {
  HostProcess& host = task.process.memory->host;
  if (host.get_id() == 0) return;
  is_requested_ = false;
  host.flush();
  fmt::print(stderr, "Stopping in thread {} of {} on {}.\n", task.id, task.name, task.kernel.node.name());
  std::vector<std::string> arguments = make_gdb_arguments(task);
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  if (const int error = posix_spawnp(&gdb_id_, "gdb", nullptr, nullptr, pointers.data(), environ); error != 0)
    throw HostError(fmt::format("--break-at needs gdb; install it ({})", std::strerror(error)));
  // Ctrl-C is for gdb from now on.
  std::signal(SIGINT, SIG_IGN);
  while (!is_traced(host.get_id())) {
    if (waitpid(gdb_id_, nullptr, WNOHANG) != 0) throw HostError("gdb could not attach; allow ptrace on this machine");
    usleep(10'000);
  }
}

}  // namespace faultline::process
