#include <faultline/process/kernel/process.hpp>
#include <faultline/process/net/syscalls.hpp>

namespace faultline::process {

void add_network_syscalls(SyscallTable& table) {
  add_socket_syscalls(table);
  add_message_syscalls(table);
  add_pipe_syscalls(table);
  add_event_file_syscalls(table);
  add_poll_syscalls(table);
  add_epoll_syscalls(table);
}

int64_t add_descriptor_pair(Task& task, Address descriptors, std::shared_ptr<OpenFile> first,
                            std::shared_ptr<OpenFile> second, bool closes_on_exec) {
  DescriptorTable& table = task.process.descriptors;
  const std::array pair{table.add(std::move(first), closes_on_exec), table.add(std::move(second), closes_on_exec)};
  if (pair[1] >= 0) return task.write(descriptors, pair), 0;
  table.close(pair[0]);
  return pair[1];
}

}  // namespace faultline::process
