#pragma once

// A node boots once for all seeds. The first boot records every reply of its host processes, and ends by keeping a fork
// of each. A later boot runs the same syscall handlers against those replies, which rebuilds the kernel's state without
// executing guest code, and then continues in forks of the kept processes.

#include <faultline/process/host/host_process.hpp>

namespace faultline::process {

struct BootRecording {
  struct Exchange {
    uint64_t request_hash;
    std::string reply;
  };

  BootRecording(Host& owner, uint64_t boot_key) : host(owner), key(boot_key) {}
  BootRecording(const BootRecording&) = delete;
  BootRecording& operator=(const BootRecording&) = delete;
  ~BootRecording();

  Host& host;
  uint64_t key;
  std::vector<Exchange> exchanges;
  std::list<HostProcess> processes;
  std::vector<uint64_t> segments;      // Of the arena. The kept processes map them, so nothing else may use them.
  std::vector<Arena::Extent> extents;  // Their contents at the end of the boot.
};

// One boot's use of a BootRecording.
class BootSnapshot {
 public:
  // `key` identifies all that the boot depends on. Without it, nothing is recorded or replayed.
  BootSnapshot(Host& owner, std::optional<uint64_t> key);

  bool is_recording() const { return mode_ == Mode::recording; }
  bool is_replaying() const { return mode_ == Mode::replaying; }
  bool is_active() const { return mode_ != Mode::inactive; }
  // Ends the recording or the replay.
  void finish();
  // For a node that dies during its boot.
  void abandon() { mode_ = Mode::inactive; }

  void add_process(HostProcess& process) { processes_.push_back(process); }
  void record(std::string_view request, std::string_view reply);
  // Throws a HostError if `request` is not the recorded one.
  const std::string& replay(std::string_view request);

  // Returns the result of `read`, or during a replay the recorded one.
  std::string capture(const std::function<std::string()>& read);

  uint64_t allocate_segment();
  void release_segment(uint64_t offset);

  Host& host;

 private:
  enum class Mode : uint8_t { inactive, recording, replaying };

  void keep_processes();
  void restore_processes();

  Mode mode_ = Mode::inactive;
  std::shared_ptr<BootRecording> recording_;
  size_t replayed_exchange_count_ = 0;
  size_t replayed_segment_count_ = 0;
  IntrusiveList<HostProcess> processes_;
};

}  // namespace faultline::process
