#pragma once

#include <vector>

#include <faultline/process/kernel/wait_queue.hpp>

namespace faultline::process {

// The advisory locks on one file.
class FileLocks {
 public:
  struct Lock {
    // An OpenFile for flock and F_OFD_SETLK, and a Process for F_SETLK. It is only compared for equality.
    const void* owner;
    int process_id;  // -1 unless the owner is a process.
    bool is_flock;   // The locks of flock and of fcntl never conflict with each other.
    int type;        // F_RDLCK, F_WRLCK or F_UNLCK.
    uint64_t start = 0;
    uint64_t end = UINT64_MAX;
  };

  // Returns a lock of another owner that prevents `request`, or nullptr.
  const Lock* find_conflict(const Lock& request) const;
  // Replaces what the owner of `request` holds in its range. Requires that there is no conflict.
  void apply(Lock request);
  void release_all(const void* owner);

  WaitQueue changed;

 private:
  std::vector<Lock> locks_;
};

}  // namespace faultline::process
