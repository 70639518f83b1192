#pragma once

#include <faultline/process/kernel/open_file.hpp>

namespace faultline::process {

// The parts of add_network_syscalls.
void add_socket_syscalls(SyscallTable& table);
void add_message_syscalls(SyscallTable& table);
void add_pipe_syscalls(SyscallTable& table);
void add_event_file_syscalls(SyscallTable& table);
void add_poll_syscalls(SyscallTable& table);
void add_epoll_syscalls(SyscallTable& table);

// Gives both files a descriptor, and stores the two numbers at `descriptors`. Returns 0 or -EMFILE.
int64_t add_descriptor_pair(Task& task, Address descriptors, std::shared_ptr<OpenFile> first,
                            std::shared_ptr<OpenFile> second, bool closes_on_exec);

}  // namespace faultline::process
