#pragma once

#include <list>
#include <memory>
#include <sched.h>

#include <faultline/process/host/arena.hpp>

namespace faultline::process {

class HostProcess;
struct BootRecording;

// What one simulator process needs to run guests. It lives as long as that process, and a forked worker gets its own.
class Host {
 public:
  // Throws a HostError if this machine cannot run guests.
  static Host& get();

  // While an object of this class exists, the simulator and its host processes stay on one processor. They take turns,
  // and waking a process on another, idle processor costs several times as much as a switch on the same one.
  class ProcessorPin {
   public:
    explicit ProcessorPin(Host& host);
    ProcessorPin(const ProcessorPin&) = delete;
    ProcessorPin& operator=(const ProcessorPin&) = delete;
    ~ProcessorPin();

   private:
    Host& host_;
  };

  // Counts a turn, and returns the processor on which it should run, or -1 for any.
  int get_processor_for_turn();

  Arena arena;
  std::unique_ptr<HostProcess> zygote;  // Has no guest memory. Each exec forks it.
  uint64_t syscall_entry_address = 0;
  uint64_t lock_countdown_address = 0;
  std::list<std::shared_ptr<BootRecording>> recordings;  // The most recently used is first.

 private:
  Host();
  void choose_processor();

  int owner_id_;
  int pin_count_ = 0;
  int processor_ = -1;
  uint64_t turn_count_ = 0;
  cpu_set_t allowed_processors_{};
};

// Restricts the process `process_id`, or with 0 the caller, to `processor`.
void set_processor(int process_id, int processor);

}  // namespace faultline::process
