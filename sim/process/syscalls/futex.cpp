#include <linux/futex.h>

#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/futex.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {
namespace {

// An address space with an address, or shared memory with an offset.
using FutexKey = std::pair<const void*, uint64_t>;

struct FutexWaiter : IntrusiveListHook<FutexWaiter> {
  FutexWaiter(Task& waiting_task, FutexKey futex_key, uint32_t wake_bits)
      : task(waiting_task), key(std::move(futex_key)), bits(wake_bits) {}

  Task& task;
  FutexKey key;
  uint32_t bits;
};

struct FutexTable {
  explicit FutexTable(Kernel& /*kernel*/) {}

  IntrusiveList<FutexWaiter> waiters;  // Oldest first.
};

FutexKey get_futex_key(const Task& task, Address address) {
  if (address % sizeof(uint32_t) != 0) throw SyscallError{EINVAL};
  const auto* found = task.process.memory->find_mapping(address);
  if (found == nullptr || found->second.shared_memory == nullptr) return {task.process.memory.get(), address};
  return {found->second.shared_memory.get(), found->second.offset + address - found->first};
}

int64_t wait_on_futex(Task& task, Address address, uint32_t expected, Duration deadline, uint32_t bits) {
  FutexWaiter waiter(task, get_futex_key(task, address), bits);
  if (bits == 0) return -EINVAL;
  if (task.read<uint32_t>(address) != expected) return -EAGAIN;
  task.kernel.get_subsystem<FutexTable>().waiters.push_back(waiter);
  WaitResult result = WaitResult::ready;
  while (waiter.is_linked() && result == WaitResult::ready) result = task.block(deadline);
  if (!waiter.is_linked()) return 0;
  if (result == WaitResult::timed_out) return -ETIMEDOUT;
  return deadline == forever ? restartable_interruption : -EINTR;
}

struct WakeRequest {
  int wake_count = 1;
  uint32_t bits = FUTEX_BITSET_MATCH_ANY;
  int requeue_count = 0;
  Address requeue_address = 0;
};

int64_t wake_futex(Task& task, Address address, const WakeRequest& request) {
  const FutexKey key = get_futex_key(task, address);
  auto& waiters = task.kernel.get_subsystem<FutexTable>().waiters;
  int64_t count = 0;
  for (auto next = waiters.begin();
       next != waiters.end() && count < int64_t{request.wake_count} + request.requeue_count;) {
    FutexWaiter& waiter = *next++;
    if (waiter.key != key || (waiter.bits & request.bits) == 0) continue;
    if (count++ >= request.wake_count) {
      waiter.key = get_futex_key(task, request.requeue_address);
      continue;
    }
    waiter.unlink();
    waiter.task.wake();
  }
  return count;
}

// The priority-inheritance protocol, in which the word holds the owner's thread id. All tasks have one priority.
int64_t lock_pi_futex(Task& task, Address address, Duration deadline) {
  for (uint32_t waiters_bit = 0;; waiters_bit = FUTEX_WAITERS) {
    const auto word = task.read<uint32_t>(address);
    const auto owner = static_cast<int>(word & FUTEX_TID_MASK);
    if (owner == task.id) return -EDEADLK;
    task.write<uint32_t>(address, word | (owner == 0 ? task.id | waiters_bit : FUTEX_WAITERS));
    task.process.memory->host.flush();
    if (owner == 0) return 0;
    const int64_t result = wait_on_futex(task, address, word | FUTEX_WAITERS, deadline, FUTEX_BITSET_MATCH_ANY);
    if (result != 0 && result != -EAGAIN) return result;
  }
}

int64_t unlock_pi_futex(Task& task, Address address) {
  if (static_cast<int>(task.read<uint32_t>(address) & FUTEX_TID_MASK) != task.id) return -EPERM;
  task.write<uint32_t>(address, 0);
  task.process.memory->host.flush();
  wake_futex(task, address, {});
  return 0;
}

int64_t sys_futex(Task& task, Address address, int operation, int value, Address timeout, Address other_address,
                  uint32_t third_value) {
  const int command = operation & FUTEX_CMD_MASK;
  const auto read_deadline = [&] {
    if (timeout == 0) return forever;
    if (command == FUTEX_WAIT) return task.kernel.get_deadline(task.read_timespec(timeout));
    const bool is_wall_time = (operation & FUTEX_CLOCK_REALTIME) != 0 || command == FUTEX_LOCK_PI;
    return task.kernel.to_deadline(is_wall_time ? CLOCK_REALTIME : CLOCK_MONOTONIC, task.read_timespec(timeout));
  };
  switch (command) {
    case FUTEX_WAIT:
      return wait_on_futex(task, address, value, read_deadline(), FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAIT_BITSET:
      return wait_on_futex(task, address, value, read_deadline(), third_value);
    case FUTEX_WAKE:
      return wake_futex(task, address, {std::max(value, 1)});
    case FUTEX_WAKE_BITSET:
      return wake_futex(task, address, {std::max(value, 1), third_value});
    case FUTEX_CMP_REQUEUE:
      if (task.read<uint32_t>(address) != third_value) return -EAGAIN;
      [[fallthrough]];
    case FUTEX_REQUEUE:
      return wake_futex(task, address, {value, FUTEX_BITSET_MATCH_ANY, static_cast<int>(timeout), other_address});
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
      return lock_pi_futex(task, address, read_deadline());
    case FUTEX_UNLOCK_PI:
      return unlock_pi_futex(task, address);
    default:
      task.kernel.report_unsupported(fmt::format("the futex operation {}", command));
  }
}

int64_t sys_set_robust_list(Task& task, Address head) {
  task.robust_list_address = head;
  return 0;
}

int64_t sys_set_tid_address(Task& task, Address address) {
  task.clear_id_address = address;
  return task.id;
}

void release_robust_futexes(Task& task, Address head_address) {
  struct Head {
    Address first;
    uint64_t futex_offset;
  };
  const auto head = task.read<Head>(head_address);
  Address entry = head.first & ~Address{1};
  for (int count = 0; entry != head_address && count < ROBUST_LIST_LIMIT; ++count) {
    const Address address = entry + head.futex_offset;
    entry = task.read<Address>(entry) & ~Address{1};
    const auto word = task.read<uint32_t>(address);
    if (static_cast<int>(word & FUTEX_TID_MASK) != task.id) continue;
    task.write<uint32_t>(address, (word & FUTEX_WAITERS) | FUTEX_OWNER_DIED);
    task.process.memory->host.flush();
    wake_futex(task, address, {});
  }
}

}  // namespace

void release_futexes(Task& task) {
  try {
    if (const Address head = std::exchange(task.robust_list_address, 0)) release_robust_futexes(task, head);
    if (const Address address = std::exchange(task.clear_id_address, 0); address != 0 && !task.process.exit_status) {
      task.write<uint32_t>(address, 0);
      wake_futex(task, address, {});
    }
  } catch (const SyscallError&) {  // NOLINT(bugprone-empty-catch): Linux ignores invalid addresses here too.
  }
}

void add_futex_syscalls(SyscallTable& table) {
  table.add<sys_futex>(SYS_futex);
  table.add<sys_set_robust_list>(SYS_set_robust_list);
  table.add<sys_set_tid_address>(SYS_set_tid_address);
}

}  // namespace faultline::process
