#include <atomic>
#include <csignal>
#include <cstring>
#include <ctime>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <faultline/base/format.hpp>
#include <faultline/process/host/boot_snapshot.hpp>

namespace faultline::process {
namespace {

Duration get_process_cpu_time(int process_id) {
  clockid_t clock_id = 0;
  timespec time{};
  if (clock_getcpuclockid(process_id, &clock_id) == 0) clock_gettime(clock_id, &time);
  return 1s * time.tv_sec + 1ns * time.tv_nsec;
}

std::string describe_host_exit(int status) {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
    return "seccomp stopped a syscall that bypassed the simulator, such as a call of the vsyscall page; rebuild the "
           "program with a current C library";
  if (WIFSIGNALED(status))
    return fmt::format("its host process was killed by SIG{}; check that the machine has enough memory",
                       sigabbrev_np(WTERMSIG(status)));
  switch (static_cast<StubFailure>(WEXITSTATUS(status))) {
    case StubFailure::no_syscall_dispatch:
      return "the kernel lacks Syscall User Dispatch; use Linux 5.11 or later on x86-64, without an emulator or a "
             "sandbox that blocks prctl";
    case StubFailure::no_seccomp:
      return "the kernel refused a seccomp filter; use one with CONFIG_SECCOMP_FILTER";
    default:
      return fmt::format("its host process exited with status {}", WEXITSTATUS(status));
  }
}

size_t get_reply_size(const HostReply& reply) {
  uint64_t input_size = 0;
  for (uint32_t index = 0; index < reply.range_count; ++index) input_size += reply.ranges[index].size;
  return offsetof(HostReply, input) + input_size;
}

}  // namespace

HostProcess::HostProcess(Host& host, BootSnapshot* snapshot)
    : host_(host), snapshot_(snapshot), block_(host.arena.allocate_block()) {
  block_.memory->turn = ControlBlock::simulator_turn;
  block_.memory->simulator_id = getpid();
  if (snapshot_ != nullptr) snapshot_->add_process(*this);
}

HostProcess::~HostProcess() {
  if (id_ != 0) {
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  host_.arena.release_block(block_);
}

void HostProcess::start_first_process(const std::function<int()>& spawn) {
  block_.memory->turn = ControlBlock::host_turn;
  id_ = spawn();
  wait_for_turn(forever);
}

void HostProcess::fork_from(HostProcess& parent) {
  parent.flush();
  parent.discard_input();
  discard_input();
  if (snapshot_ != nullptr && snapshot_->is_replaying()) return;
  parent.block_.memory->child_block_offset = block_.offset;
  parent.add_command(CommandKind::fork, {});
  parent.take_turn(forever);
  parent.command_size_ = 0;
  id_ = parent.block_.memory->child_id;
  processor_ = parent.processor_;
}

void HostProcess::add_command(CommandKind kind, const std::array<uint64_t, 7>& arguments, std::string_view payload) {
  const auto size = static_cast<uint32_t>(sizeof(Command) + (payload.size() + 7) / 8 * 8);
  // There is always room for a last command without a payload, so that no flush overwrites the GuestState of a resume.
  if (size > sizeof(Command) || kind == CommandKind::syscall)
    if (command_size_ + size + sizeof(Command) > ControlBlock::max_command_size) flush();
  char* destination = &block_.memory->commands[command_size_];
  const Command command{kind, static_cast<uint32_t>(payload.size()), arguments};
  std::memset(destination + size - 8, 0, 8);
  std::memcpy(destination, &command, sizeof command);
  std::ranges::copy(payload, destination + sizeof command);
  command_size_ += size;
}

std::string_view HostProcess::find_input(uint64_t address) const {
  const HostReply& reply = block_.memory->reply;
  const char* bytes = reply.input.data();
  for (const InputRange& range : std::span(reply.ranges).first(valid_range_count_)) {
    if (address - range.address < range.size)
      return std::string_view(bytes, range.size).substr(address - range.address);
    bytes += range.size;
  }
  return {};
}

std::string_view HostProcess::read_some(uint64_t address, uint64_t size) {
  if (const std::string_view bytes = find_input(address); !bytes.empty()) return bytes.substr(0, size);
  add_command(CommandKind::read, {address, std::min<uint64_t>(size, HostReply::max_input_size)});
  exchange();
  return find_input(address);
}

void HostProcess::write(uint64_t address, std::string_view bytes) {
  constexpr size_t max_chunk_size = ControlBlock::max_command_size / 2;
  for (size_t offset = 0; offset < bytes.size(); offset += max_chunk_size)
    add_command(CommandKind::write, {address + offset}, bytes.substr(offset, max_chunk_size));
  for (const InputRange& range : std::span(block_.memory->reply.ranges).first(valid_range_count_))
    if (address < range.address + range.size && range.address < address + bytes.size()) valid_range_count_ = 0;
}

void HostProcess::call_linux(uint64_t number, const std::array<uint64_t, 6>& arguments) {
  add_command(CommandKind::syscall,
              {arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5], number});
  valid_range_count_ = 0;
}

void HostProcess::map_file(const std::string& path, const std::array<uint64_t, 6>& arguments) {
  add_command(CommandKind::map_file, {arguments[0], arguments[1], arguments[2], arguments[3], 0, arguments[5]},
              {path.c_str(), path.size() + 1});
  valid_range_count_ = 0;
}

void HostProcess::flush() {
  if (command_size_ > 0) exchange();
}

const HostReply& HostProcess::resume(CommandKind kind, Duration max_cpu_time) {
  add_command(kind, {});
  exchange(max_cpu_time);
  return block_.memory->reply;
}

void HostProcess::exchange(Duration max_cpu_time) {
  HostReply& reply = block_.memory->reply;
  const std::string_view commands(block_.memory->commands.data(), command_size_);
  if (snapshot_ != nullptr && snapshot_->is_replaying()) {
    const std::string& bytes = snapshot_->replay(commands);
    std::memcpy(&reply, bytes.data(), bytes.size());
  } else {
    take_turn(max_cpu_time);
    if (snapshot_ != nullptr && snapshot_->is_recording())
      snapshot_->record(commands, {reinterpret_cast<const char*>(&reply), get_reply_size(reply)});
  }
  command_size_ = 0;
  valid_range_count_ = reply.range_count;
}

void HostProcess::take_turn(Duration max_cpu_time) {
  ControlBlock& block = *block_.memory;
  if (const int processor = host_.get_processor_for_turn(); processor >= 0 && processor != processor_)
    set_processor(id_, processor_ = processor);
  block.command_size = command_size_;
  valid_range_count_ = 0;
  if ((std::atomic_ref(block.turn).exchange(ControlBlock::host_turn) & ControlBlock::has_sleeper) != 0)
    syscall(SYS_futex, &block.turn, FUTEX_WAKE, 1);
  wait_for_turn(max_cpu_time);
  if (block.reply.error != 0)
    throw HostError(fmt::format("the host could not map memory or fork: {}; check its memory and process limits",
                                std::strerror(block.reply.error)));
  if (block.reply.range_count > HostReply::max_range_count || get_reply_size(block.reply) > sizeof block.reply)
    throw HostError("it overwrote the memory of the stub in its process");
}

void HostProcess::wait_for_turn(Duration max_cpu_time) {
  constexpr uint32_t sleeping = ControlBlock::host_turn | ControlBlock::has_sleeper;
  constexpr timespec check_interval{.tv_nsec = 50'000'000};
  std::optional<Duration> first_cpu_time;
  for (;;) {
    uint32_t turn = ControlBlock::host_turn;
    if (!std::atomic_ref(block_.memory->turn).compare_exchange_strong(turn, sleeping) && turn != sleeping) return;
    if (syscall(SYS_futex, &block_.memory->turn, FUTEX_WAIT, sleeping, &check_interval) == 0 || errno == EAGAIN)
      continue;
    check_alive();
    const Duration cpu_time = get_process_cpu_time(id_);
    if (!first_cpu_time) first_cpu_time = cpu_time;
    if (cpu_time - *first_cpu_time > max_cpu_time) throw SpinTimeout{};
  }
}

void HostProcess::check_alive() {
  int status = 0;
  if (waitpid(id_, &status, WNOHANG) == 0) return;
  id_ = 0;
  throw HostError(describe_host_exit(status));
}

}  // namespace faultline::process
