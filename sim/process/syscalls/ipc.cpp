// System V shared memory and semaphores. They end with the node's processes, as in a container.

#include <cstring>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include <faultline/process/kernel/address_space.hpp>
#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {
namespace {

template <class Object>
class IpcTable {
 public:
  explicit IpcTable(Kernel& /*kernel*/) {}

  // Returns the id of the object with `key`, which may be new, as shmget and semget do.
  int64_t find_or_create(int key, uint64_t size, int flags) {
    const auto found = std::ranges::find_if(objects, [&](const auto& entry) { return entry.second->key == key; });
    if (key != IPC_PRIVATE && found != objects.end()) {
      if ((flags & IPC_CREAT) != 0 && (flags & IPC_EXCL) != 0) return -EEXIST;
      return size > found->second->size ? -EINVAL : found->first;
    }
    if (key != IPC_PRIVATE && (flags & IPC_CREAT) == 0) return -ENOENT;
    if (size == 0 || size > Object::max_size) return -EINVAL;
    objects[next_id_] = std::make_shared<Object>(key, size);
    return next_id_++;
  }
  std::shared_ptr<Object> get(int id) {
    if (!objects.contains(id)) throw SyscallError{EINVAL};
    return objects[id];
  }

  std::map<int, std::shared_ptr<Object>> objects;

 private:
  int next_id_ = 1;
};

struct MemorySegment {
  static constexpr uint64_t max_size = SharedMemory::capacity;

  MemorySegment(int segment_key, uint64_t segment_size) : key(segment_key), size(segment_size) {}

  int key;
  uint64_t size;
  std::shared_ptr<SharedMemory> memory;  // From the first attachment on.
};

struct SemaphoreSet {
  static constexpr uint64_t max_size = 32'000;

  SemaphoreSet(int set_key, uint64_t count) : key(set_key), size(count), values(count) {}

  int key;
  uint64_t size;
  std::vector<uint16_t> values;
  bool is_removed = false;
  WaitQueue changed;
};

// Returns a shmid_ds or semid_ds of zeros, but for its first member.
template <class Status>
Status make_ipc_status(int key) {
  Status status;
  std::memset(&status, 0, sizeof status);
  auto& permissions = reinterpret_cast<ipc_perm&>(status);
  permissions.__key = key;
  permissions.uid = permissions.cuid = guest_user_id;
  permissions.gid = permissions.cgid = guest_group_id;
  permissions.mode = 0600;
  return status;
}

IpcTable<MemorySegment>& get_segments(Task& task) { return task.kernel.get_subsystem<IpcTable<MemorySegment>>(); }
IpcTable<SemaphoreSet>& get_semaphores(Task& task) { return task.kernel.get_subsystem<IpcTable<SemaphoreSet>>(); }

int64_t sys_shmget(Task& task, int key, uint64_t size, int flags) {
  return (flags & SHM_HUGETLB) != 0 ? -ENOMEM : get_segments(task).find_or_create(key, size, flags);
}

int64_t sys_shmat(Task& task, int id, Address requested_address, int flags) {
  const auto segment = get_segments(task).get(id);
  AddressSpace& memory = *task.process.memory;
  const uint64_t size = round_up_to_page(segment->size);
  const Address address = requested_address != 0 ? round_down_to_page(requested_address) : memory.find_free_range(size);
  if (!memory.is_free(address, size)) return -EINVAL;
  if (segment->memory == nullptr) segment->memory = std::make_shared<SharedMemory>(task.kernel);
  const int protection = (flags & SHM_RDONLY) != 0 ? PROT_READ : PROT_READ | PROT_WRITE;
  memory.map(task, address, {.size = size, .protection = protection, .shared_memory = segment->memory});
  return static_cast<int64_t>(address);
}

int64_t sys_shmdt(Task& task, Address address) {
  const auto* found = task.process.memory->find_mapping(address);
  if (found == nullptr || found->first != address || found->second.shared_memory == nullptr) return -EINVAL;
  task.process.memory->unmap(address, found->second.size);
  return 0;
}

int64_t sys_shmctl(Task& task, int id, int command, Address address) {
  const auto segment = get_segments(task).get(id);
  // As on Linux, a removed segment can be attached by its id while another attachment lasts.
  if (command == IPC_RMID && segment->memory.use_count() <= 1) get_segments(task).objects.erase(id);
  if (command == IPC_RMID) segment->key = IPC_PRIVATE;
  if (command == IPC_RMID || command == IPC_SET) return 0;
  if (command != IPC_STAT) task.kernel.report_unsupported(fmt::format("shmctl with the command {}", command));
  auto status = make_ipc_status<shmid_ds>(segment->key);
  status.shm_segsz = segment->size;
  status.shm_nattch = segment->memory != nullptr ? segment->memory.use_count() - 1 : 0;
  task.write(address, status);
  return 0;
}

int64_t sys_semget(Task& task, int key, uint32_t count, int flags) {
  return get_semaphores(task).find_or_create(key, count, flags);
}

// Applies all `operations` and returns nullptr, or applies none and returns the first that must wait.
const sembuf* try_semaphore_operations(SemaphoreSet& set, const std::vector<sembuf>& operations) {
  std::vector<uint16_t> values = set.values;
  for (const sembuf& operation : operations) {
    if (operation.sem_num >= values.size()) throw SyscallError{EFBIG};
    const int value = values[operation.sem_num] + operation.sem_op;
    if (value < 0 || (operation.sem_op == 0 && value != 0)) return &operation;
    if (value > INT16_MAX) throw SyscallError{ERANGE};
    values[operation.sem_num] = static_cast<uint16_t>(value);
  }
  set.values = std::move(values);
  set.changed.notify();
  return nullptr;
}

int64_t sys_semtimedop(Task& task, int id, Address list, uint32_t count, Address timeout) {
  constexpr uint32_t max_operation_count = 500;
  if (count > max_operation_count) return -E2BIG;
  const auto set = get_semaphores(task).get(id);
  const auto operations = task.read_array<sembuf>(list, count);
  const Duration deadline = timeout != 0 ? task.kernel.get_deadline(task.read_timespec(timeout)) : forever;
  while (const sembuf* blocked = try_semaphore_operations(*set, operations)) {
    if ((blocked->sem_flg & IPC_NOWAIT) != 0) return -EAGAIN;
    const WaitResult result = task.wait_for_change(set->changed, deadline);
    if (set->is_removed) return -EIDRM;
    if (result != WaitResult::ready) return result == WaitResult::timed_out ? -EAGAIN : -EINTR;
  }
  for (const sembuf& operation : operations)
    if ((operation.sem_flg & SEM_UNDO) != 0)
      task.process.semaphore_adjustments[{id, operation.sem_num}] -= operation.sem_op;
  return 0;
}

int64_t sys_semop(Task& task, int id, Address list, uint32_t count) { return sys_semtimedop(task, id, list, count, 0); }

int64_t sys_semctl(Task& task, int id, uint32_t index, int command, Address argument) {
  const auto set = get_semaphores(task).get(id);
  if ((command == GETVAL || command == SETVAL) && index >= set->size) return -EINVAL;
  switch (command) {
    case GETVAL:
      return set->values[index];
    case SETVAL:
      set->values[index] = static_cast<uint16_t>(argument);
      break;
    case SETALL:
      set->values = task.read_array<uint16_t>(argument, set->size);
      break;
    case GETALL:
      task.write_bytes(argument, {reinterpret_cast<const char*>(set->values.data()), set->size * sizeof(uint16_t)});
      break;
    case IPC_SET:
      break;
    case IPC_STAT: {
      auto status = make_ipc_status<semid_ds>(set->key);
      status.sem_nsems = set->size;
      task.write(argument, status);
      break;
    }
    case IPC_RMID:
      set->is_removed = true;
      get_semaphores(task).objects.erase(id);
      break;
    default:
      task.kernel.report_unsupported(fmt::format("semctl with the command {}", command));
  }
  set->changed.notify();
  return 0;
}

}  // namespace

void undo_semaphore_operations(Process& process) {
  for (const auto& [semaphore, adjustment] : process.semaphore_adjustments) {
    auto& sets = process.kernel.get_subsystem<IpcTable<SemaphoreSet>>().objects;
    if (!sets.contains(semaphore.first)) continue;
    SemaphoreSet& set = *sets[semaphore.first];
    uint16_t& value = set.values[semaphore.second];
    value = static_cast<uint16_t>(std::clamp<int>(value + adjustment, 0, INT16_MAX));
    set.changed.notify();
  }
}

void add_ipc_syscalls(SyscallTable& table) {
  table.add<sys_shmget>(SYS_shmget);
  table.add<sys_shmat>(SYS_shmat);
  table.add<sys_shmdt>(SYS_shmdt);
  table.add<sys_shmctl>(SYS_shmctl);
  table.add<sys_semget>(SYS_semget);
  table.add<sys_semop>(SYS_semop);
  table.add<sys_semtimedop>(SYS_semtimedop);
  table.add<sys_semctl>(SYS_semctl);
}

}  // namespace faultline::process
