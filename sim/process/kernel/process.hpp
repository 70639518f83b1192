#pragma once

#include <list>
#include <map>
#include <memory>
#include <sys/resource.h>

#include <faultline/process/kernel/descriptor_table.hpp>
#include <faultline/process/kernel/task.hpp>

namespace faultline::process {

class AddressSpace;
class SignalTimer;

// Every guest runs as this unprivileged user and group, named "faultline".
inline constexpr uint32_t guest_user_id = 1000;
inline constexpr uint32_t guest_group_id = 1000;

// A guest process. Its threads share its memory, descriptors, working directory and signal actions.
class Process {
 public:
  Process(Kernel& owner, int process_id);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Ends every thread. `status` is in the format of wait4.
  void terminate(int status);
  // Ends the other threads, and gives the process an empty address space.
  void reset_for_exec(Task& caller);
  // Destroys `task`, which has ended. With its last task the process exits, and may be destroyed too.
  void remove_task(Task& task);
  // Wakes a waiting parent, and sends it `signal` unless that is 0.
  void notify_parent(int signal, int status);
  // Whether the first argument of kill or waitpid names this process.
  bool is_selected(int selector, const Process& caller) const;

  Kernel& kernel;
  const int id;
  Process* parent = nullptr;  // Null if the parent is init.
  int group_id;
  int session_id;
  std::string name;  // Of the main thread, once that has ended.
  std::string executable_path;
  std::vector<std::string> arguments;
  std::string working_directory;  // Absolute, without symbolic links.
  uint32_t umask = 022;
  std::array<rlimit, RLIM_NLIMITS> limits{};
  DescriptorTable descriptors{*this};
  std::shared_ptr<AddressSpace> memory;  // Null once the process has exited.
  std::list<Task> tasks;

  std::array<SignalAction, max_signal + 1> signal_actions{};
  PendingSignals pending_signals;
  WaitQueue signal_sent;
  int exit_signal = SIGCHLD;
  int parent_death_signal = 0;
  std::shared_ptr<SignalTimer> alarm_timer;  // Created on first use.
  std::map<int, std::shared_ptr<SignalTimer>> posix_timers;
  std::map<std::pair<int, int>, int> semaphore_adjustments;  // For SEM_UNDO, by set and index.

  std::optional<int> exit_status;        // Set when the process starts to exit.
  std::optional<int> unreported_status;  // A stop or continuation that the parent has not waited for.
  int main_thread_status = 0;            // The exit status if no thread calls exit_group.
  bool is_zombie = false;
  bool is_stopped = false;
  bool is_command = false;       // Started by Kernel::run_command, which reaps it.
  bool suspends_parent = false;  // A child of vfork, until it calls exec or exits.
  WaitQueue state_changed;       // Of this process or a child.
  Duration cpu_time{};

 private:
  void become_zombie();
};

void undo_semaphore_operations(Process& process);

}  // namespace faultline::process
