// The creation and the end of processes and threads.

#include <sched.h>
#include <sys/wait.h>

#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/loader.hpp>
#include <faultline/process/kernel/task_scheduler.hpp>

namespace faultline::process {
namespace {

constexpr uint64_t thread_flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
constexpr uint64_t optional_clone_flags = CSIGNAL | CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID |
                                          CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | CLONE_DETACHED | CLONE_VFORK;
constexpr size_t max_process_count = 2000;
constexpr size_t max_thread_count = 10'000;

Process& copy_process(Process& parent, bool shares_memory) {
  auto memory = shares_memory ? parent.memory : std::make_shared<AddressSpace>(parent.kernel, parent.memory.get());
  Process& child = parent.kernel.create_process();
  child.parent = &parent;
  child.group_id = parent.group_id;
  child.session_id = parent.session_id;
  child.executable_path = parent.executable_path;
  child.arguments = parent.arguments;
  child.working_directory = parent.working_directory;
  child.umask = parent.umask;
  child.limits = parent.limits;
  child.signal_actions = parent.signal_actions;
  child.descriptors.copy_from(parent.descriptors);
  child.memory = std::move(memory);
  return child;
}

int64_t sys_clone(Task& task, uint64_t flags, Address stack, Address parent_id_address, Address child_id_address,
                  Address thread_pointer) {
  Kernel& kernel = task.kernel;
  const uint64_t sharing = flags & ~optional_clone_flags;
  if ((flags & (CLONE_PIDFD | CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET)) != 0) return -EPERM;
  if (sharing != thread_flags && sharing != CLONE_VM && sharing != 0)
    kernel.report_unsupported(fmt::format("clone with the flags {:#x}", flags));
  if (kernel.processes.size() >= max_process_count || task.process.tasks.size() >= max_thread_count) return -EAGAIN;
  const bool is_thread = sharing == thread_flags;
  if (is_thread) {
    // The order of threads differs between seeds.
    if (kernel.is_in_shared_boot()) kernel.synchronize_with_world();
    task.process.memory->trampolines.patch_lock_functions(task);
  }
  Process& process = is_thread ? task.process : copy_process(task.process, sharing == CLONE_VM);
  Task& child = kernel.create_task(process);
  child.name = task.name;
  child.registers = task.registers;
  child.registers.rax = 0;
  child.signals.mask = task.signals.mask;
  if (stack != 0) child.registers.rsp = stack;
  if ((flags & CLONE_SETTLS) != 0) child.registers.fs_base = thread_pointer;
  if ((flags & CLONE_CHILD_CLEARTID) != 0) child.clear_id_address = child_id_address;
  kernel.start_task(child);
  const int child_id = child.id;
  if ((flags & CLONE_PARENT_SETTID) != 0) task.write(parent_id_address, child_id);
  if ((flags & CLONE_CHILD_SETTID) != 0) child.write(child_id_address, child_id);
  if (is_thread) return child_id;

  child.signals.alternate_stack = task.signals.alternate_stack;
  child.signals.alternate_stack_size = task.signals.alternate_stack_size;
  process.exit_signal = static_cast<int>(flags & CSIGNAL) % (max_signal + 1);
  process.suspends_parent = (flags & CLONE_VFORK) != 0;
  const auto is_released = [&] {
    const Process* found = kernel.find_process(child_id);
    return found == nullptr || !found->suspends_parent;
  };
  task.wait_until(task.process.state_changed, is_released, forever, Interruption::by_kill_only);
  return child_id;
}

int64_t sys_fork(Task& task) { return sys_clone(task, SIGCHLD, 0, 0, 0, 0); }
int64_t sys_vfork(Task& task) { return sys_clone(task, SIGCHLD | CLONE_VM | CLONE_VFORK, 0, 0, 0, 0); }

std::vector<std::string> read_string_list(Task& task, Address list) {
  constexpr size_t max_string_size = 128 << 10;
  constexpr size_t chunk_size = 64 * sizeof(Address);
  std::vector<Address> addresses;
  while (list != 0 && !std::ranges::contains(addresses, Address{0})) {
    const uint64_t size = std::clamp(page_size - list % page_size, sizeof(Address), chunk_size);
    for (const Address address : task.read_array<Address>(list, size / sizeof(Address))) addresses.push_back(address);
    list += size / sizeof(Address) * sizeof(Address);
  }
  std::vector<std::string> strings;
  for (size_t index = 0; index < addresses.size() && addresses[index] != 0; ++index)
    strings.push_back(task.read_string(addresses[index], max_string_size));
  return strings;
}

int64_t sys_execve(Task& task, Address path_address, Address argument_list, Address environment_list) {
  const std::string path = task.read_string(path_address);
  std::vector<std::string> arguments = read_string_list(task, argument_list);
  return execute_program(task, path, std::move(arguments), read_string_list(task, environment_list));
}

int64_t sys_exit(Task& task, int status) {
  if (task.id == task.process.id) task.process.main_thread_status = W_EXITCODE(status & 0xff, 0);
  task.is_killed = true;
  return 0;
}

int64_t sys_exit_group(Task& task, int status) {
  task.process.terminate(W_EXITCODE(status & 0xff, 0));
  return 0;
}

struct ChildEvent {
  int64_t result;  // The child's id, 0 with WNOHANG if there is no event, or an error.
  int status = 0;
};

// `selector` is as the first argument of waitpid, and `options` as those of waitid.
ChildEvent wait_for_child(Task& task, int selector, int options) {
  for (;;) {
    bool has_child = false;
    for (auto& [id, child] : task.kernel.processes) {
      if (child.parent != &task.process || !child.is_selected(selector, task.process)) continue;
      has_child = true;
      const std::optional<int> status = child.is_zombie ? child.exit_status : child.unreported_status;
      if (!status || (options & (child.is_zombie ? WEXITED : WIFSTOPPED(*status) ? WSTOPPED : WCONTINUED)) == 0)
        continue;
      const ChildEvent event{id, *status};
      if ((options & WNOWAIT) == 0) child.unreported_status.reset();
      if ((options & WNOWAIT) == 0 && child.is_zombie) task.kernel.reap_process(child);
      return event;
    }
    if (!has_child) return {-ECHILD};
    if ((options & WNOHANG) != 0) return {0};
    if (task.wait_for_change(task.process.state_changed) == WaitResult::interrupted) return {restartable_interruption};
  }
}

int64_t sys_wait4(Task& task, int selector, Address status, int options, Address usage) {
  const ChildEvent event = wait_for_child(task, selector, options | WEXITED);
  if (event.result > 0 && status != 0) task.write(status, event.status);
  if (event.result > 0 && usage != 0) task.write(usage, rusage{});
  return event.result;
}

int64_t sys_waitid(Task& task, int id_type, int id, Address info_address, int options) {
  if (id_type != P_ALL && id_type != P_PID && id_type != P_PGID) return -EINVAL;
  const ChildEvent event = wait_for_child(task, id_type == P_ALL ? -1 : id_type == P_PID ? id : -id, options);
  if (event.result < 0) return event.result;
  if (info_address != 0)
    task.write(info_address, event.result == 0
                                 ? make_signal_info(0, 0)
                                 : make_child_info(SIGCHLD, static_cast<int>(event.result), event.status));
  return 0;
}

int64_t sys_sched_yield(Task& task) {
  task.block(task.get_sleep_deadline(0ns), Interruption::by_kill_only);
  return 0;
}

}  // namespace

void add_process_syscalls(SyscallTable& table) {
  table.add<sys_clone>(SYS_clone);
  table.add<sys_fork>(SYS_fork);
  table.add<sys_vfork>(SYS_vfork);
  table.add<sys_execve>(SYS_execve);
  table.add<sys_exit>(SYS_exit);
  table.add<sys_exit_group>(SYS_exit_group);
  table.add<sys_wait4>(SYS_wait4);
  table.add<sys_waitid>(SYS_waitid);
  table.add<sys_sched_yield>(SYS_sched_yield);
  // Optional in a real kernel too, so programs that try them have a fallback.
  for (const int number : {SYS_clone3,
                           SYS_rseq,
                           SYS_membarrier,
                           SYS_pidfd_open,
                           SYS_pidfd_send_signal,
                           SYS_io_uring_setup,
                           SYS_io_setup,
                           SYS_perf_event_open,
                           SYS_bpf,
                           SYS_userfaultfd,
                           SYS_landlock_create_ruleset,
                           SYS_pkey_alloc,
                           SYS_kcmp,
                           SYS_get_mempolicy,
                           SYS_set_mempolicy,
                           SYS_mbind,
                           SYS_keyctl,
                           SYS_futex_waitv,
                           SYS_openat2,
                           SYS_seccomp,
                           SYS_sched_getattr,
                           SYS_sched_setattr,
                           SYS_process_madvise,
                           SYS_name_to_handle_at,
                           SYS_pkey_mprotect})
    table.add<return_constant<-ENOSYS>>(number);
  // Newer than the version of Linux that uname reports.
  for (int number = SYS_set_mempolicy_home_node; number < static_cast<int>(lock_syscall_number); ++number)
    table.add<return_constant<-ENOSYS>>(number);
  // Refused to an unprivileged user.
  for (const int number : {SYS_mount, SYS_umount2, SYS_chroot, SYS_pivot_root, SYS_unshare, SYS_setns, SYS_reboot,
                           SYS_sethostname, SYS_setdomainname, SYS_settimeofday, SYS_clock_settime, SYS_setgroups,
                           SYS_capset, SYS_ptrace, SYS_syslog, SYS_acct, SYS_swapon, SYS_init_module})
    table.add<return_constant<-EPERM>>(number);
}

}  // namespace faultline::process
