#pragma once

#include <boost/intrusive/set.hpp>

#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {

// The guests' monotonic clock when a node first boots.
inline constexpr Duration initial_monotonic_time = 1000s;

// The one processor of a node: which task runs, and what time the guests see.
//
// Guest code takes no simulated time, but each syscall takes a little. The guests' clock therefore runs ahead of the
// node's, which catches up before the node acts on the world.
class TaskScheduler final : private Event {
 public:
  using Event::operator new;
  using Event::operator delete;

  // The guests' monotonic clock is the node's plus `clock_offset`.
  TaskScheduler(Kernel& kernel, Duration clock_offset);

  Duration get_time() const;
  Duration get_wall_time_offset() const;
  // Until this time the stub may serve clock reads.
  Duration get_time_limit() const { return get_time() + max_lead / 4; }
  // Accounts for the running task's time up to `time`.
  void advance_time(Duration time);
  void synchronize_with_world();
  void start_timer(KernelTimer& timer);

  Task* get_running_task() const { return running_; }
  void make_runnable(Task& task);
  // The running task gives up the processor. `suspend` returns when the task has been made runnable and is chosen.
  void suspend(Task& task);
  void release();
  // Lets every other runnable task run first.
  void yield(Task& task);
  // Between two syscalls of the running task: fires timers, and may let other tasks run.
  void reach_scheduling_point(Task& task);
  // Whether the running task has used up its time, so that it must reach a scheduling point.
  bool is_preemption_due() const {
    return !kernel_.is_in_shared_boot() ? time_ - get_node_time() > max_lead : time_ > max_shared_boot_time;
  }
  // When GuestState::lock_countdown has reached 0.
  void reach_lock(Task& task);

  uint64_t lock_countdown = 1;

 private:
  static constexpr Duration max_lead = 1ms;
  static constexpr Duration time_slice = 2ms;
  static constexpr Duration max_shared_boot_time = initial_monotonic_time + 50ms;  // It bounds the recording.

  Fiber* fire() override;
  Duration get_node_time() const;
  Duration to_world_time(Duration time) const;
  void fire_timers();
  // Returns an index below `candidate_count`, usually 0.
  uint64_t choose_order(uint64_t candidate_count);
  void choose_next_preemption();

  Kernel& kernel_;
  Scheduler& world_scheduler_;
  Duration clock_offset_;
  Duration time_;
  Duration slice_end_{};
  Task* running_ = nullptr;
  Task* next_ = nullptr;  // Chosen already, by a task that it preempts.
  bool is_dispatching_ = false;
  bool preempts_at_lock_ = false;
  IntrusiveList<Task> run_queue_;
  boost::intrusive::multiset<KernelTimer, boost::intrusive::constant_time_size<false>> timers_;
};

}  // namespace faultline::process
