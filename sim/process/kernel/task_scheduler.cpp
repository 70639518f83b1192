#include <faultline/process/host/boot_snapshot.hpp>
#include <faultline/process/kernel/task_scheduler.hpp>

namespace faultline::process {
namespace {

// How often a run departs from the default order of threads. Each run samples one of these rates.
Probability get_reordering_rate(const Choices& choices, Label kind) {
  constexpr std::array rates{Probability(), Probability::one_in(64), Probability::one_in(8), Probability::one_in(1)};
  return rates[choices.get_profile_bits(kind.hash) % rates.size()];
}

// A value from 1 to 2^`max_exponent`, in which each power of two is equally likely.
uint64_t sample_log_uniform(uint64_t bits, uint64_t max_exponent) {
  return 1 + reduce_to_range(mix64(bits), uint64_t{1} << reduce_to_range(bits, max_exponent + 1));
}

}  // namespace

void KernelTimer::start_at(Duration deadline) {
  stop();
  deadline_ = deadline;
  if (deadline != forever) kernel_.scheduler->start_timer(*this);
}

TaskScheduler::TaskScheduler(Kernel& kernel, Duration clock_offset)
    : Event(&kernel.machine, true),
      kernel_(kernel),
      world_scheduler_(kernel.machine.scheduler),
      clock_offset_(clock_offset),
      time_(initial_monotonic_time) {
  is_daemon = true;
}

Duration TaskScheduler::get_node_time() const {
  return kernel_.machine.clock.monotonic(world_scheduler_.now()) + clock_offset_;
}

Duration TaskScheduler::get_time() const {
  return kernel_.is_in_shared_boot() ? time_ : std::max(time_, get_node_time());
}

Duration TaskScheduler::get_wall_time_offset() const {
  if (kernel_.is_in_shared_boot()) return Clock::epoch - initial_monotonic_time;
  return kernel_.machine.clock.wall(world_scheduler_.now()) - get_node_time();
}

Duration TaskScheduler::to_world_time(Duration time) const {
  return kernel_.machine.clock.deadline(world_scheduler_.now(), std::max(time - get_node_time(), 0ns));
}

void TaskScheduler::advance_time(Duration time) {
  const Duration elapsed = std::max(time - get_time(), 0ns);
  time_ = get_time() + elapsed;
  running_->cpu_time += elapsed;
  running_->process.cpu_time += elapsed;
}

void TaskScheduler::synchronize_with_world() {
  if (kernel_.is_in_shared_boot()) kernel_.snapshot->finish();
  if (time_ > get_node_time()) world_scheduler_.park(to_world_time(time_), "its syscalls to end");
}

void TaskScheduler::start_timer(KernelTimer& timer) {
  timers_.insert(timer);
  if (running_ == nullptr && !is_dispatching_ && run_queue_.empty() && &*timers_.begin() == &timer)
    world_scheduler_.schedule(*this, to_world_time(timer.deadline_));
}

void TaskScheduler::fire_timers() {
  while (!timers_.empty() && timers_.begin()->deadline_ <= get_time()) {
    KernelTimer& timer = *timers_.begin();
    timer.stop();
    timer.on_expiry_();
  }
}

void TaskScheduler::make_runnable(Task& task) {
  const bool was_idle = running_ == nullptr && !is_dispatching_ && run_queue_.empty();
  run_queue_.push_back(task);
  if (was_idle && owner->state != Actor::State::down) world_scheduler_.schedule_next(*this);
}

void TaskScheduler::release() {
  running_ = nullptr;
  if (run_queue_.empty() && kernel_.is_in_shared_boot()) kernel_.snapshot->finish();
  if (!run_queue_.empty())
    world_scheduler_.schedule_next(*this);
  else if (!timers_.empty())
    world_scheduler_.schedule(*this, to_world_time(timers_.begin()->deadline_));
}

void TaskScheduler::suspend(Task& task) {
  release();
  task.fiber = &world_scheduler_.running();
  world_scheduler_.park(forever, get_syscall_name(task.syscall_number));
}

void TaskScheduler::yield(Task& task) {
  run_queue_.push_back(task);
  suspend(task);
}

Fiber* TaskScheduler::fire() {
  is_dispatching_ = true;
  fire_timers();
  is_dispatching_ = false;
  if (run_queue_.empty()) {
    release();
    return nullptr;
  }
  running_ = std::exchange(next_, nullptr);
  if (running_ == nullptr) running_ = &*std::next(run_queue_.begin(), choose_order(run_queue_.size()));
  running_->IntrusiveListHook<Task>::unlink();
  slice_end_ = get_time() + time_slice;
  if (running_->fiber != nullptr) return running_->fiber;
  kernel_.run_task(*running_);
  return nullptr;
}

uint64_t TaskScheduler::choose_order(uint64_t candidate_count) {
  static constexpr ChoiceDescriptor order{"order", ChoiceKind::timing, 0b110};
  static constexpr Label label = "thread";
  if (candidate_count < 2 || kernel_.is_in_shared_boot()) return 0;
  Choices& choices = world_scheduler_.choices;
  const ChoicePoint choice_point = choices.next_point(kernel_.machine, label);
  const uint64_t bits = choices.get_random_bits(choice_point, order);
  const uint64_t sampled =
      get_reordering_rate(choices, label).is_hit(bits) ? reduce_to_range(bits, candidate_count) : 0;
  return choices.resolve(choice_point, order, candidate_count - 1, sampled);
}

void TaskScheduler::reach_scheduling_point(Task& task) {
  if (is_preemption_due()) synchronize_with_world();
  fire_timers();
  if (run_queue_.empty()) return;
  if (get_time() >= slice_end_) return yield(task);
  // A task is preempted only by the one that has waited longest, so a choice costs the same for any number of tasks.
  if (choose_order(2) == 0) return;
  next_ = &run_queue_.front();
  yield(task);
}

// Each choice covers up to 64 lock operations of the node, and either preempts one of them or none.
void TaskScheduler::choose_next_preemption() {
  static constexpr ChoiceDescriptor position{"preempt-at", ChoiceKind::timing, 0x1fe};
  static constexpr Label label = "mutex";
  constexpr uint64_t max_position = 64;
  Choices& choices = world_scheduler_.choices;
  const ChoicePoint choice_point = choices.next_point(kernel_.machine, label);
  const uint64_t bits = choices.get_random_bits(choice_point, position);
  const uint64_t sampled = get_reordering_rate(choices, label).is_hit(bits) ? sample_log_uniform(bits, 6) : 0;
  const uint64_t chosen = choices.resolve(choice_point, position, max_position, sampled);
  preempts_at_lock_ = chosen != 0;
  lock_countdown = preempts_at_lock_ ? chosen : max_position;
}

void TaskScheduler::reach_lock(Task& task) {
  static constexpr ChoiceDescriptor delay_choice{"delay", ChoiceKind::timing};
  constexpr uint64_t max_delay_exponent = 10;
  const bool is_preempted = preempts_at_lock_;
  choose_next_preemption();
  if (!is_preempted && is_preemption_due()) reach_scheduling_point(task);
  if (!is_preempted) return;
  // Without a delay, only threads that are runnable already could come between.
  Choices& choices = world_scheduler_.choices;
  const ChoicePoint choice_point = choices.next_point(kernel_.machine, "preemption");
  const uint64_t bits = choices.get_random_bits(choice_point, delay_choice);
  const Duration sampled = 1us * (sample_log_uniform(bits, max_delay_exponent) - 1);
  const Duration delay(
      choices.resolve(choice_point, delay_choice, uint64_t{1000} << max_delay_exponent, sampled.count()));
  kernel_.node.note("thread {} of {} is preempted for {} before it locks a mutex", task.id, task.name,
                    format_duration(delay));
  if (delay == 0ns) return yield(task);
  task.block(get_time() + delay, Interruption::by_kill_only);
}

}  // namespace faultline::process
