// Calls that are served without a round trip to the simulator. The stub is also the guest's vDSO.

#include <csignal>
#include <ctime>
#include <sys/time.h>

#include <faultline/process/host/stub/stub.hpp>

namespace faultline::process::stub {
namespace {

constexpr int64_t nanoseconds_per_second = 1'000'000'000;

// Returns false if the simulator must serve the call. It does so regularly, so that a polling loop yields.
bool advance_time() {
  GuestState& state = control.reply.state;
  if (state.monotonic_time >= state.max_monotonic_time) return false;
  state.monotonic_time += clock_read_nanoseconds;
  return true;
}

bool try_read_clock(uint64_t clock_id, timespec& time) {
  const bool is_wall_clock = clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE;
  if ((!is_wall_clock && clock_id != CLOCK_MONOTONIC && clock_id != CLOCK_MONOTONIC_COARSE) || !advance_time())
    return false;
  const GuestState& state = control.reply.state;
  const int64_t nanoseconds = state.monotonic_time + (is_wall_clock ? state.wall_time_offset : 0);
  time = {nanoseconds / nanoseconds_per_second, nanoseconds % nanoseconds_per_second};
  return true;
}

bool try_change_signal_mask(const Registers& registers) {
  GuestState& state = control.reply.state;
  uint64_t mask = state.signal_mask;
  if (registers.r10 != sizeof mask || registers.rdi > SIG_SETMASK) return false;
  if (uint64_t set = 0; registers.rsi != 0) {
    if (copy_bytes(&set, to_pointer(registers.rsi), sizeof set) != 0) return false;
    mask = registers.rdi == SIG_BLOCK ? mask | set : registers.rdi == SIG_UNBLOCK ? mask & ~set : set;
  }
  if (state.pending_signals != 0 ||
      (registers.rdx != 0 && copy_bytes(to_pointer(registers.rdx), &state.signal_mask, sizeof mask) != 0))
    return false;
  state.signal_mask = mask & ~(uint64_t{1} << (SIGKILL - 1) | uint64_t{1} << (SIGSTOP - 1));
  return true;
}

}  // namespace

bool try_local_syscall() {
  GuestState& state = control.reply.state;
  Registers& registers = state.registers;
  // The simulator patches the sites that it sees trapping.
  if (control.reply.signal != 0) return false;
  const uint64_t number = registers.rax;
  if (number == SYS_getpid && advance_time())
    registers.rax = state.process_id;
  else if (number == SYS_gettid && advance_time())
    registers.rax = state.thread_id;
  else if (number == SYS_rt_sigprocmask && advance_time() && try_change_signal_mask(registers))
    registers.rax = 0;
  else
    return false;
  return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int64_t __vdso_clock_gettime(int clock_id, timespec* time) {
  return try_read_clock(clock_id, *time) ? 0 : call_simulator(clock_id, to_integer(time), SYS_clock_gettime);
}

extern "C" int64_t __vdso_gettimeofday(timeval* time, void* zone) {
  timespec now{};
  if (time == nullptr || !try_read_clock(CLOCK_REALTIME, now))
    return call_simulator(to_integer(time), to_integer(zone), SYS_gettimeofday);
  *time = {now.tv_sec, now.tv_nsec / 1000};
  if (zone != nullptr) *static_cast<struct timezone*>(zone) = {};
  return 0;
}

extern "C" int64_t __vdso_time(time_t* time) {
  timespec now{};
  if (!try_read_clock(CLOCK_REALTIME, now)) return call_simulator(to_integer(time), 0, SYS_time);
  if (time != nullptr) *time = now.tv_sec;
  return now.tv_sec;
}

extern "C" int64_t __vdso_getcpu(uint32_t* processor, uint32_t* numa_node) {
  if (processor != nullptr) *processor = 0;
  if (numa_node != nullptr) *numa_node = 0;
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace faultline::process::stub
