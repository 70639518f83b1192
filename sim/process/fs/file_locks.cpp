#include <algorithm>
#include <fcntl.h>
#include <utility>

#include <faultline/process/fs/file_locks.hpp>

namespace faultline::process {

const FileLocks::Lock* FileLocks::find_conflict(const Lock& request) const {
  if (request.type == F_UNLCK) return nullptr;
  const auto found = std::ranges::find_if(locks_, [&](const Lock& lock) {
    return lock.owner != request.owner && lock.is_flock == request.is_flock && lock.start < request.end &&
           request.start < lock.end && (lock.type == F_WRLCK || request.type == F_WRLCK);
  });
  return found != locks_.end() ? &*found : nullptr;
}

void FileLocks::apply(Lock request) {
  for (const Lock& lock : std::exchange(locks_, {})) {
    if (lock.owner != request.owner || lock.is_flock != request.is_flock || lock.end < request.start ||
        request.end < lock.start) {
      locks_.push_back(lock);
    } else if (lock.type == request.type) {
      request.start = std::min(request.start, lock.start);
      request.end = std::max(request.end, lock.end);
    } else {
      if (lock.start < request.start) locks_.emplace_back(lock).end = request.start;
      if (request.end < lock.end) locks_.emplace_back(lock).start = request.end;
    }
  }
  if (request.type != F_UNLCK) locks_.push_back(request);
  changed.notify();
}

void FileLocks::release_all(const void* owner) {
  if (std::erase_if(locks_, [&](const Lock& lock) { return lock.owner == owner; }) > 0) changed.notify();
}

}  // namespace faultline::process
