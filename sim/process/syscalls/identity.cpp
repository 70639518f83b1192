// What a process can learn about itself and its machine: ids, limits, scheduling and random bytes.

#include <asm/prctl.h>
#include <cstring>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {
namespace {

static_assert(guest_user_id == guest_group_id);

// The id 0 stands for the caller.
Process& get_process(Task& task, int process_id) {
  Process* process = process_id == 0 ? &task.process : task.kernel.find_process(process_id);
  if (process == nullptr) throw SyscallError{ESRCH};
  return *process;
}

int64_t sys_getpid(Task& task) { return task.process.id; }
int64_t sys_gettid(Task& task) { return task.id; }
int64_t sys_getppid(Task& task) { return task.process.parent != nullptr ? task.process.parent->id : 1; }
int64_t sys_getpgid(Task& task, int process_id) { return get_process(task, process_id).group_id; }
int64_t sys_getpgrp(Task& task) { return task.process.group_id; }
int64_t sys_getsid(Task& task, int process_id) { return get_process(task, process_id).session_id; }

int64_t sys_setpgid(Task& task, int process_id, int group_id) {
  Process& process = get_process(task, process_id);
  if (group_id < 0) return -EINVAL;
  process.group_id = group_id != 0 ? group_id : process.id;
  return 0;
}

int64_t sys_setsid(Task& task) {
  Process& process = task.process;
  if (process.group_id == process.id) return -EPERM;
  return process.session_id = process.group_id = process.id;
}

int64_t sys_getresuid(Task& task, Address real, Address effective, Address saved) {
  for (const Address address : {real, effective, saved}) task.write(address, guest_user_id);
  return 0;
}

int64_t sys_setresuid(Task& /*task*/, uint32_t real, uint32_t effective, uint32_t saved) {
  const auto is_unchanged = [](uint32_t id) { return id == guest_user_id || id == UINT32_MAX; };
  return is_unchanged(real) && is_unchanged(effective) && is_unchanged(saved) ? 0 : -EPERM;
}
int64_t sys_setreuid(Task& task, uint32_t real, uint32_t effective) {
  return sys_setresuid(task, real, effective, real);
}
int64_t sys_setuid(Task& task, uint32_t id) { return sys_setresuid(task, id, id, id); }

int64_t sys_capget(Task& task, Address header, Address data) {
  const bool is_known_version = task.read<uint32_t>(header) == _LINUX_CAPABILITY_VERSION_3;
  task.write<uint32_t>(header, _LINUX_CAPABILITY_VERSION_3);
  if (data == 0) return 0;
  if (!is_known_version) return -EINVAL;
  task.write(data, std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>{});
  return 0;
}

int64_t sys_prlimit64(Task& task, int process_id, uint32_t resource, Address new_address, Address old_address) {
  if (resource >= RLIM_NLIMITS) return -EINVAL;
  rlimit& limit = get_process(task, process_id).limits[resource];
  const rlimit new_limit = new_address != 0 ? task.read<rlimit>(new_address) : limit;
  if (new_limit.rlim_cur > new_limit.rlim_max) return -EINVAL;
  if (new_limit.rlim_max > limit.rlim_max) return -EPERM;
  if (old_address != 0) task.write(old_address, limit);
  limit = new_limit;
  return 0;
}
int64_t sys_getrlimit(Task& task, uint32_t resource, Address limit) {
  return sys_prlimit64(task, 0, resource, 0, limit);
}
int64_t sys_setrlimit(Task& task, uint32_t resource, Address limit) {
  return sys_prlimit64(task, 0, resource, limit, 0);
}

int64_t sys_uname(Task& task, Address address) {
  utsname names{"Linux", "", "5.15.0", "#1 Faultline", "x86_64", "(none)"};
  task.kernel.node.name().copy(names.nodename, sizeof names.nodename - 1);
  task.write(address, names);
  return 0;
}

int64_t sys_sysinfo(Task& task, Address address) {
  struct sysinfo info;
  std::memset(&info, 0, sizeof info);
  info.uptime = task.kernel.get_monotonic_time() / 1s;
  info.totalram = uint64_t{8} << 30;
  info.freeram = info.totalram / 2;
  info.procs = static_cast<uint16_t>(task.kernel.processes.size());
  info.mem_unit = 1;
  task.write(address, info);
  return 0;
}

int64_t sys_getrandom(Task& task, Address buffer, size_t length, uint32_t flags) {
  const size_t size = std::min<size_t>(length, 32 << 20);
  // This is how glibc's malloc draws a key against double frees into a static variable, which need not differ between
  // seeds.
  const bool is_allocator_key = size == sizeof(uint64_t) && flags == GRND_NONBLOCK && task.kernel.is_in_shared_boot() &&
                                buffer < AddressSpace::mapping_end &&
                                buffer >= round_up_to_page(task.process.memory->heap_end);
  task.write_bytes(buffer,
                   is_allocator_key ? task.kernel.get_fixed_random_bytes(size) : task.kernel.get_random_bytes(size));
  return static_cast<int64_t>(size);
}

int64_t sys_prctl(Task& task, int option, uint64_t argument) {
  switch (option) {
    case PR_SET_NAME:
      task.name = task.read_string(argument).substr(0, max_task_name_size);
      return 0;
    case PR_GET_NAME:
      task.write_bytes(argument, {task.name.c_str(), task.name.size() + 1});
      return 0;
    case PR_SET_PDEATHSIG:
      if (argument > max_signal) return -EINVAL;
      task.process.parent_death_signal = static_cast<int>(argument);
      return 0;
    case PR_GET_PDEATHSIG:
      task.write(argument, task.process.parent_death_signal);
      return 0;
    case PR_GET_DUMPABLE:
      return 1;
    // These concern debugging, privileges and performance, and change nothing that a guest can observe.
    case PR_SET_DUMPABLE:
    case PR_SET_KEEPCAPS:
    case PR_SET_NO_NEW_PRIVS:
    case PR_SET_PTRACER:
    case PR_SET_THP_DISABLE:
    case PR_GET_THP_DISABLE:
    case PR_SET_TIMERSLACK:
      return 0;
    case PR_SET_CHILD_SUBREAPER:
      task.kernel.report_unsupported("prctl with PR_SET_CHILD_SUBREAPER");
    default:
      return -EINVAL;
  }
}

int64_t sys_arch_prctl(Task& task, int option, Address address) {
  if (option == ARCH_SET_GS) task.kernel.report_unsupported("the GS segment");
  if (option == ARCH_SET_FS) task.registers.fs_base = address;
  if (option == ARCH_GET_FS) task.write(address, task.registers.fs_base);
  return option == ARCH_SET_FS || option == ARCH_GET_FS ? 0 : -EINVAL;
}

int64_t sys_sched_getaffinity(Task& task, int /*thread_id*/, size_t size, Address mask) {
  if (size < sizeof(uint64_t)) return -EINVAL;
  task.write(mask, uint64_t{1});
  return sizeof(uint64_t);
}

int64_t sys_sched_getparam(Task& task, int /*thread_id*/, Address priority) {
  task.write(priority, 0);
  return 0;
}

int64_t sys_getcpu(Task& task, Address processor, Address numa_node) {
  for (const Address address : {processor, numa_node})
    if (address != 0) task.write(address, 0);
  return 0;
}

}  // namespace

void add_identity_syscalls(SyscallTable& table) {
  table.add<sys_getpid>(SYS_getpid);
  table.add<sys_gettid>(SYS_gettid);
  table.add<sys_getppid>(SYS_getppid);
  table.add<sys_getpgid>(SYS_getpgid);
  table.add<sys_getpgrp>(SYS_getpgrp);
  table.add<sys_getsid>(SYS_getsid);
  table.add<sys_setpgid>(SYS_setpgid);
  table.add<sys_setsid>(SYS_setsid);
  for (const int number : {SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_setfsuid, SYS_setfsgid})
    table.add<return_constant<guest_user_id>>(number);
  for (const int number : {SYS_getresuid, SYS_getresgid}) table.add<sys_getresuid>(number);
  for (const int number : {SYS_setresuid, SYS_setresgid}) table.add<sys_setresuid>(number);
  for (const int number : {SYS_setreuid, SYS_setregid}) table.add<sys_setreuid>(number);
  for (const int number : {SYS_setuid, SYS_setgid}) table.add<sys_setuid>(number);
  table.add<sys_capget>(SYS_capget);
  table.add<sys_prlimit64>(SYS_prlimit64);
  table.add<sys_getrlimit>(SYS_getrlimit);
  table.add<sys_setrlimit>(SYS_setrlimit);
  table.add<sys_uname>(SYS_uname);
  table.add<sys_sysinfo>(SYS_sysinfo);
  table.add<sys_getrandom>(SYS_getrandom);
  table.add<sys_prctl>(SYS_prctl);
  table.add<sys_arch_prctl>(SYS_arch_prctl);
  table.add<sys_sched_getaffinity>(SYS_sched_getaffinity);
  table.add<sys_sched_getparam>(SYS_sched_getparam);
  table.add<sys_getcpu>(SYS_getcpu);
  table.add<return_constant<20>>(SYS_getpriority);  // A nice value of 0.
  // There are no supplementary groups, and priorities do not constrain the order of threads.
  for (const int number : {SYS_getgroups, SYS_setpriority, SYS_sched_setaffinity, SYS_sched_setparam,
                           SYS_sched_setscheduler, SYS_sched_getscheduler, SYS_sched_get_priority_min,
                           SYS_sched_get_priority_max, SYS_ioprio_set, SYS_ioprio_get, SYS_personality})
    table.add<return_constant<0>>(number);
}

}  // namespace faultline::process
