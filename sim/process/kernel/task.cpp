#include <cstring>
#include <sys/mman.h>

#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/task_scheduler.hpp>

namespace faultline::process {

Task::Task(Process& owner, int thread_id)
    : process(owner), kernel(owner.kernel), id(thread_id), timeout(owner.kernel, [this] {
        has_timed_out = true;
        wake();
      }) {}

void Task::read_memory(Address address, void* destination, size_t size) {
  for (size_t done = 0; done < size;) {
    const std::string_view bytes = process.memory->host.read_some(address + done, size - done);
    if (bytes.empty()) throw SyscallError{EFAULT};
    std::memcpy(static_cast<char*>(destination) + done, bytes.data(), bytes.size());
    done += bytes.size();
  }
}

std::string Task::read_bytes(Address address, size_t size) {
  if (size > page_size && !process.memory->is_accessible(address, size, PROT_NONE)) throw SyscallError{EFAULT};
  std::string bytes(size, '\0');
  read_memory(address, bytes.data(), size);
  return bytes;
}

std::string Task::read_string(Address address, size_t max_size) {
  constexpr size_t chunk_size = 1024;
  std::string text;
  for (;;) {
    const std::string_view bytes = process.memory->host.read_some(address + text.size(), chunk_size);
    if (bytes.empty()) throw SyscallError{EFAULT};
    const size_t end = bytes.find('\0');
    text += bytes.substr(0, end);
    if (text.size() >= max_size) throw SyscallError{ENAMETOOLONG};
    if (end != std::string_view::npos) return text;
  }
}

void Task::write_bytes(Address address, std::string_view bytes) {
  if (!process.memory->is_accessible(address, bytes.size(), PROT_WRITE)) throw SyscallError{EFAULT};
  process.memory->host.write(address, bytes);
}

Duration Task::read_timespec(Address address) {
  const auto time = read<timespec>(address);
  if (time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= std::nano::den) throw SyscallError{EINVAL};
  return saturating_add(saturating_multiply(1s, time.tv_sec), 1ns * time.tv_nsec);
}

WaitResult Task::block(Duration deadline, Interruption interruption) {
  const auto is_interrupted = [&] { return interruption == Interruption::by_signals && has_deliverable_signal(*this); };
  if (is_killed) throw TaskExit{};
  if (is_interrupted()) return WaitResult::interrupted;
  if (deadline <= kernel.get_monotonic_time()) return WaitResult::timed_out;
  is_blocked = true;
  has_timed_out = false;
  timeout.start_at(deadline);
  kernel.scheduler->suspend(*this);
  if (process.memory != nullptr) process.memory->host.discard_input();
  if (is_killed) throw TaskExit{};
  return has_timed_out ? WaitResult::timed_out : WaitResult::ready;
}

Duration Task::get_sleep_deadline(Duration duration) {
  min_sleep_time = std::clamp<Duration>(2 * min_sleep_time, 100us, 2ms);
  return kernel.get_deadline(std::max(duration, min_sleep_time));
}

void Task::wake() {
  if (!std::exchange(is_blocked, false)) return;
  timeout.stop();
  kernel.scheduler->make_runnable(*this);
}

void Task::send_signal(int signal) { process::send_signal(*this, make_signal_info(signal, SI_USER, process.id)); }

void Task::set_temporary_signal_mask(SignalSet mask) {
  if (!signals.saved_mask) signals.saved_mask = signals.mask;
  signals.mask = mask & ~unblockable_signals;
}

}  // namespace faultline::process
