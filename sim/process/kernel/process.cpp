#include <sys/wait.h>

#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/futex.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {

Process::Process(Kernel& owner, int process_id) : kernel(owner), id(process_id), group_id(id), session_id(id) {
  limits.fill({RLIM_INFINITY, RLIM_INFINITY});
  limits[RLIMIT_STACK].rlim_cur = 8 << 20;
  limits[RLIMIT_NOFILE] = {1024, 65'536};
  limits[RLIMIT_NPROC] = limits[RLIMIT_SIGPENDING] = {32'768, 32'768};
  limits[RLIMIT_CORE].rlim_cur = 0;
  limits[RLIMIT_NICE] = limits[RLIMIT_RTPRIO] = {0, 0};
}

Process::~Process() = default;

void Process::terminate(int status) {
  if (exit_status) return;
  exit_status = status;
  for (Task& task : tasks) {
    task.is_killed = true;
    task.wake();
  }
}

bool Process::is_selected(int selector, const Process& caller) const {
  if (selector > 0) return id == selector;
  return selector == -1 || group_id == (selector == 0 ? caller.group_id : -int64_t{selector});
}

void Process::notify_parent(int signal, int status) {
  state_changed.notify();
  if (parent == nullptr) return;
  parent->state_changed.notify();
  if (signal != 0) send_signal(*parent, make_child_info(signal, id, status));
}

void Process::reset_for_exec(Task& caller) {
  for (Task& task : tasks) {
    task.is_killed = &task != &caller;
    task.wake();
  }
  caller.wait_until(state_changed, [&] { return tasks.size() == 1; }, forever, Interruption::by_kill_only);
  release_futexes(caller);
  caller.id = id;
  memory = std::make_shared<AddressSpace>(kernel, nullptr);
  descriptors.close_on_exec();
  posix_timers.clear();
  for (SignalAction& action : signal_actions) action = {.handler = action.is_ignored() ? action.handler : 0};
  caller.signals.alternate_stack_size = 0;
  if (std::exchange(suspends_parent, false)) notify_parent(0, 0);
}

void Process::remove_task(Task& task) {
  release_futexes(task);
  if (task.id == id) name = task.name;
  tasks.remove_if([&](const Task& other) { return &other == &task; });
  state_changed.notify();
  if (tasks.empty()) return become_zombie();
  if (pending_signals.get_set() != 0) tasks.front().wake();
}

void Process::become_zombie() {
  // The node may act on this exit.
  if (parent == nullptr) kernel.synchronize_with_world();
  const int status = exit_status.value_or(main_thread_status);
  exit_status = status;
  descriptors.close_all();
  memory = nullptr;
  alarm_timer = nullptr;
  posix_timers.clear();
  undo_semaphore_operations(*this);
  is_zombie = true;
  suspends_parent = false;
  std::vector<Process*> children;
  for (auto& [other_id, other] : kernel.processes)
    if (other.parent == this) children.push_back(&other);
  for (Process* child : children) {
    child->parent = nullptr;
    if (child->is_zombie)
      kernel.reap_process(*child);
    else if (child->parent_death_signal != 0)
      send_signal(*child, make_signal_info(child->parent_death_signal, SI_USER, id));
  }
  notify_parent(exit_signal, status);
  kernel.on_process_exit(*this);
}

}  // namespace faultline::process
