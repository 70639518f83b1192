#include <sys/times.h>

#include <faultline/process/kernel/kernel.hpp>
#include <faultline/process/kernel/time_values.hpp>

namespace faultline::process {
namespace {

constexpr Duration clock_tick = 10ms;

// A process's CPU time is the simulated time that its syscalls have taken.
Duration read_clock(const Task& task, int clock_id) {
  constexpr int thread_clock_bit = 4;
  switch (clock_id) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI:
      return task.kernel.get_wall_time();
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
      return task.kernel.get_monotonic_time();
    case CLOCK_PROCESS_CPUTIME_ID:
      return task.process.cpu_time;
    case CLOCK_THREAD_CPUTIME_ID:
      return task.cpu_time;
    default:
      break;
  }
  // A negative id is the CPU clock of a given process or thread.
  const int owner_id = ~(clock_id >> 3);
  const Task* owner = clock_id >= 0 ? nullptr : owner_id == 0 ? &task : task.kernel.find_task(owner_id);
  if (owner == nullptr) throw SyscallError{EINVAL};
  return (clock_id & thread_clock_bit) != 0 ? owner->cpu_time : owner->process.cpu_time;
}

int64_t sys_clock_gettime(Task& task, int clock_id, Address time) {
  task.write(time, to_timespec(read_clock(task, clock_id)));
  return 0;
}

int64_t sys_clock_getres(Task& task, int clock_id, Address resolution) {
  read_clock(task, clock_id);
  if (resolution != 0) task.write(resolution, to_timespec(1ns));
  return 0;
}

int64_t sys_gettimeofday(Task& task, Address time, Address zone) {
  if (time != 0) task.write(time, to_timeval(task.kernel.get_wall_time()));
  if (zone != 0) task.write(zone, uint64_t{0});
  return 0;
}

int64_t sys_time(Task& task, Address address) {
  const int64_t seconds = task.kernel.get_wall_time() / 1s;
  if (address != 0) task.write(address, seconds);
  return seconds;
}

int64_t sys_times(Task& task, Address address) {
  if (address != 0) task.write(address, tms{.tms_utime = task.process.cpu_time / clock_tick});
  return task.kernel.get_monotonic_time() / clock_tick;
}

int64_t sys_getrusage(Task& task, int scope, Address address) {
  const Duration time = scope == RUSAGE_SELF ? task.process.cpu_time : scope == RUSAGE_THREAD ? task.cpu_time : 0ns;
  task.write(address, rusage{.ru_utime = to_timeval(time)});
  return 0;
}

int64_t sys_clock_nanosleep(Task& task, int clock_id, int flags, Address request, Address remainder) {
  const bool is_absolute = (flags & TIMER_ABSTIME) != 0;
  const Duration time = task.read_timespec(request);
  const Duration absolute_deadline = task.kernel.to_deadline(clock_id, time);
  const Duration deadline = is_absolute ? absolute_deadline : task.get_sleep_deadline(time);
  WaitResult result = WaitResult::ready;
  while (result == WaitResult::ready) result = task.block(deadline);
  if (result == WaitResult::timed_out) return 0;
  if (remainder != 0 && !is_absolute)
    task.write(remainder, to_timespec(std::max(deadline - task.kernel.get_monotonic_time(), 0ns)));
  return -EINTR;
}

int64_t sys_nanosleep(Task& task, Address request, Address remainder) {
  return sys_clock_nanosleep(task, CLOCK_MONOTONIC, 0, request, remainder);
}

}  // namespace

void add_clock_syscalls(SyscallTable& table) {
  table.add<sys_clock_gettime>(SYS_clock_gettime);
  table.add<sys_clock_getres>(SYS_clock_getres);
  table.add<sys_gettimeofday>(SYS_gettimeofday);
  table.add<sys_time>(SYS_time);
  table.add<sys_times>(SYS_times);
  table.add<sys_getrusage>(SYS_getrusage);
  table.add<sys_clock_nanosleep>(SYS_clock_nanosleep);
  table.add<sys_nanosleep>(SYS_nanosleep);
}

}  // namespace faultline::process
