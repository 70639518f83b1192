#pragma once

#include <functional>

#include <boost/intrusive/set_hook.hpp>

#include <faultline/base/time.hpp>

namespace faultline::process {

class Kernel;

// Calls a function at a time of the guests' monotonic clock. The function must not block. Destruction stops the timer.
class KernelTimer : public boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  KernelTimer(Kernel& kernel, std::function<void()> on_expiry) : kernel_(kernel), on_expiry_(std::move(on_expiry)) {}

  // Replaces the previous deadline. A `deadline` of `forever` stops the timer.
  void start_at(Duration deadline);
  void stop() { unlink(); }
  bool is_running() const { return is_linked(); }
  Duration get_deadline() const { return deadline_; }

  friend bool operator<(const KernelTimer& left, const KernelTimer& right) { return left.deadline_ < right.deadline_; }

 private:
  friend class TaskScheduler;

  Kernel& kernel_;
  std::function<void()> on_expiry_;
  Duration deadline_{};
};

}  // namespace faultline::process
