#include <csignal>
#include <cstring>
#include <elf.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <faultline/process/host/boot_snapshot.hpp>
#include <faultline/process/host/host.hpp>

namespace faultline::process {
namespace {

constexpr unsigned char stub_image[] = {
#include "stub_image.inc"
};

// Returns the process id of a new process that runs the stub.
int spawn_stub(const Arena& arena) {
  // The stub is linked as a shared object, which a vDSO must be. As an executable, Linux loads it at its link address.
  std::string image(reinterpret_cast<const char*>(stub_image), sizeof stub_image);
  image[offsetof(Elf64_Ehdr, e_type)] = ET_EXEC;
  const auto file = static_cast<int>(check_host_call(memfd_create("faultline-stub", MFD_CLOEXEC), "create the stub"));
  check_host_call(write(file, image.data(), image.size()), "write the stub");

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, arena.get_descriptor(), arena_descriptor);
  posix_spawn_file_actions_adddup2(&actions, file, 1);
  posix_spawn_file_actions_addclosefrom_np(&actions, 2);
  // In a process group of its own, it does not receive the terminal's SIGINT.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  std::string name = "faultline-guest";
  const std::array<char*, 2> arguments{name.data(), nullptr};
  pid_t process_id = 0;
  const int error = posix_spawn(&process_id, "/proc/self/fd/1", &actions, &attributes, arguments.data(), &arguments[1]);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(file);
  errno = error;
  check_host_call(-error, "execute a memory file through /proc (mount /proc, and set vm.memfd_noexec to 0)");
  return process_id;
}

}  // namespace

Host& Host::get() {
  // Never destroyed: Linux kills the host processes when their parent ends, and a forked worker must leave them alone.
  static Host* host = nullptr;
  if (host == nullptr || host->owner_id_ != getpid()) host = new Host;
  return *host;
}

Host::Host() : owner_id_(getpid()) {
  constexpr uint64_t fsgsbase_capability = 2;
  if ((getauxval(AT_HWCAP2) & fsgsbase_capability) == 0)
    throw HostError(
        "the processor or kernel lacks FSGSBASE; use Linux 5.11 or later on a processor from 2013 or later");
  zygote = std::make_unique<HostProcess>(*this, nullptr);
  zygote->start_first_process([this] { return spawn_stub(arena); });
  syscall_entry_address = zygote->get_control_block().syscall_entry_address;
  lock_countdown_address = zygote->get_control_block().lock_countdown_address;
}

void set_processor(int process_id, int processor) {
  cpu_set_t processors{};
  CPU_SET(processor, &processors);
  sched_setaffinity(process_id, sizeof processors, &processors);
}

Host::ProcessorPin::ProcessorPin(Host& host) : host_(host) {
  if (host_.pin_count_++ > 0) return;
  sched_getaffinity(0, sizeof host_.allowed_processors_, &host_.allowed_processors_);
  host_.processor_ = sched_getcpu();
  set_processor(0, host_.processor_);
}

Host::ProcessorPin::~ProcessorPin() {
  if (--host_.pin_count_ > 0) return;
  sched_setaffinity(0, sizeof host_.allowed_processors_, &host_.allowed_processors_);
  host_.processor_ = -1;
}

// Linux moves a process that wakes to an idle processor, if its own is busy.
void Host::choose_processor() {
  sched_setaffinity(0, sizeof allowed_processors_, &allowed_processors_);
  usleep(1);
  processor_ = sched_getcpu();
  set_processor(0, processor_);
}

int Host::get_processor_for_turn() {
  constexpr uint64_t turns_between_moves = 8192;
  if (pin_count_ > 0 && ++turn_count_ % turns_between_moves == 0) choose_processor();
  return processor_;
}

}  // namespace faultline::process
