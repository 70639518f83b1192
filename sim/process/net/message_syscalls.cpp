// The syscalls that send and receive on sockets.

#include <climits>

#include <faultline/process/net/socket.hpp>
#include <faultline/process/net/syscalls.hpp>

namespace faultline::process {
namespace {

Address to_guest_address(const void* pointer) { return reinterpret_cast<Address>(pointer); }

std::vector<iovec> read_message_buffers(Task& task, const msghdr& header) {
  if (header.msg_iovlen > IOV_MAX) throw SyscallError{EMSGSIZE};
  std::vector<iovec> buffers = task.read_array<iovec>(to_guest_address(header.msg_iov), header.msg_iovlen);
  if (std::ranges::any_of(buffers, [](const iovec& buffer) { return buffer.iov_len > SSIZE_MAX; }))
    throw SyscallError{EINVAL};
  return buffers;
}

void read_control_messages(Task& task, const msghdr& header, Envelope& envelope) {
  constexpr size_t max_control_size = 20'480;
  constexpr size_t max_file_count = 253;
  if (header.msg_controllen > max_control_size) throw SyscallError{ENOBUFS};
  const std::string buffer = task.read_bytes(to_guest_address(header.msg_control), header.msg_controllen);
  for (size_t offset = 0; offset + sizeof(cmsghdr) <= buffer.size();) {
    const auto control = from_bytes<cmsghdr>(std::string_view(buffer).substr(offset));
    if (control.cmsg_len < sizeof control || control.cmsg_len > buffer.size() - offset) throw SyscallError{EINVAL};
    const std::string bytes = buffer.substr(offset + sizeof control, control.cmsg_len - sizeof control);
    offset += CMSG_ALIGN(control.cmsg_len);
    if (control.cmsg_level != SOL_SOCKET || control.cmsg_type != SCM_RIGHTS) {
      envelope.controls.push_back({control.cmsg_level, control.cmsg_type, bytes});
      continue;
    }
    for (size_t index = 0; index + sizeof(int) <= bytes.size(); index += sizeof(int))
      envelope.files.push_back(task.process.descriptors.get(from_bytes<int>(std::string_view(bytes).substr(index))));
  }
  if (envelope.files.size() > max_file_count) throw SyscallError{EINVAL};
}

// Returns at most `capacity` bytes, gives the files that fit a descriptor, and sets MSG_CTRUNC in `result_flags` if
// something does not fit.
std::string encode_control_messages(Task& task, const Envelope& envelope, size_t capacity, bool closes_on_exec,
                                    int& result_flags) {
  std::string buffer;
  const auto append = [&](int level, int type, std::string_view bytes) {
    const size_t size = std::min(CMSG_LEN(bytes.size()), capacity - buffer.size());
    if (size < CMSG_LEN(bytes.size())) result_flags |= MSG_CTRUNC;
    if (size < sizeof(cmsghdr)) return;
    ((buffer += to_bytes(size)) += to_bytes(std::array{level, type})) += bytes;
    buffer.resize(std::min(CMSG_ALIGN(buffer.size()), capacity));
  };
  for (const ControlMessage& control : envelope.controls) append(control.level, control.type, control.bytes);
  std::string descriptors;
  for (const auto& file : envelope.files) {
    const bool fits = buffer.size() + CMSG_LEN(descriptors.size() + sizeof(int)) <= capacity;
    if (const int descriptor = fits ? task.process.descriptors.add(file, closes_on_exec) : -1; descriptor >= 0)
      descriptors += to_bytes(descriptor);
    else
      result_flags |= MSG_CTRUNC;
  }
  if (!descriptors.empty()) append(SOL_SOCKET, SCM_RIGHTS, descriptors);
  return buffer;
}

int64_t get_receive_result(int64_t size, const SocketMessage& message, int flags) {
  return (flags & MSG_TRUNC) != 0 ? size : std::min(size, std::ssize(message.bytes));
}

int64_t sys_sendto(Task& task, int descriptor, Address buffer, size_t size, int flags, Address address,
                   int address_size) {
  const auto socket = get_socket(task, descriptor);
  Envelope envelope;
  if (address != 0) envelope.address = read_socket_address(task, address, address_size);
  return socket->send(task, task.read_bytes(buffer, std::min<size_t>(size, INT_MAX)), envelope, flags);
}

int64_t sys_recvfrom(Task& task, int descriptor, Address buffer, size_t max_size, int flags, Address address,
                     Address size_address) {
  SocketMessage message;
  const int64_t size = get_socket(task, descriptor)->receive(task, message, max_size, flags);
  if (size < 0) return size;
  task.write_bytes(buffer, message.bytes);
  if (address != 0)
    write_socket_address(task, message.envelope.address, address, task.read<int>(size_address), size_address);
  return get_receive_result(size, message, flags);
}

int64_t sys_sendmsg(Task& task, int descriptor, Address header_address, int flags) {
  const auto socket = get_socket(task, descriptor);
  const auto header = task.read<msghdr>(header_address);
  Envelope envelope;
  if (header.msg_name != nullptr)
    envelope.address = read_socket_address(task, to_guest_address(header.msg_name),
                                           std::min<int>(header.msg_namelen, sizeof(sockaddr_storage)));
  if (header.msg_controllen > 0) read_control_messages(task, header, envelope);
  std::string bytes;
  for (const iovec& buffer : read_message_buffers(task, header))
    bytes += task.read_bytes(to_guest_address(buffer.iov_base), std::min(buffer.iov_len, INT_MAX - bytes.size()));
  return socket->send(task, bytes, envelope, flags);
}

int64_t sys_recvmsg(Task& task, int descriptor, Address header_address, int flags) {
  const auto socket = get_socket(task, descriptor);
  const auto header = task.read<msghdr>(header_address);
  const std::vector<iovec> buffers = read_message_buffers(task, header);
  size_t max_size = 0;
  for (const iovec& buffer : buffers) max_size += std::min<size_t>(buffer.iov_len, INT_MAX);
  SocketMessage message;
  const int64_t size = socket->receive(task, message, max_size, flags);
  if (size < 0) return size;

  std::string_view remaining_bytes = message.bytes;
  for (const iovec& buffer : buffers) {
    const std::string_view part = remaining_bytes.substr(0, buffer.iov_len);
    task.write_bytes(to_guest_address(buffer.iov_base), part);
    remaining_bytes.remove_prefix(part.size());
  }
  if (header.msg_name != nullptr)
    write_socket_address(task, message.envelope.address, to_guest_address(header.msg_name),
                         static_cast<int>(header.msg_namelen), header_address + offsetof(msghdr, msg_namelen));
  int result_flags = (flags & MSG_CMSG_CLOEXEC) | (std::cmp_greater(size, max_size) ? MSG_TRUNC : 0);
  const std::string controls =
      encode_control_messages(task, message.envelope, header.msg_control != nullptr ? header.msg_controllen : 0,
                              (flags & MSG_CMSG_CLOEXEC) != 0, result_flags);
  task.write_bytes(to_guest_address(header.msg_control), controls);
  task.write(header_address + offsetof(msghdr, msg_controllen), controls.size());
  task.write(header_address + offsetof(msghdr, msg_flags), result_flags);
  return get_receive_result(size, message, flags);
}

int64_t sys_sendmmsg(Task& task, int descriptor, Address headers, uint32_t count, int flags) {
  count = std::min<uint32_t>(count, IOV_MAX);
  for (uint32_t index = 0; index < count; ++index, headers += sizeof(mmsghdr)) {
    const int64_t size = sys_sendmsg(task, descriptor, headers, flags);
    if (size < 0) return get_transfer_result(index, size);
    task.write(headers + offsetof(mmsghdr, msg_len), static_cast<uint32_t>(size));
  }
  return count;
}

// As on Linux, `timeout` is checked only after each message.
int64_t sys_recvmmsg(Task& task, int descriptor, Address headers, uint32_t count, int flags, Address timeout) {
  const Duration deadline = timeout == 0 ? forever : task.kernel.get_deadline(task.read_timespec(timeout));
  for (uint32_t index = 0; index < count; ++index, headers += sizeof(mmsghdr)) {
    const int64_t size = sys_recvmsg(task, descriptor, headers, flags);
    if (size < 0) return get_transfer_result(index, size);
    task.write(headers + offsetof(mmsghdr, msg_len), static_cast<uint32_t>(size));
    if ((flags & MSG_WAITFORONE) != 0) flags |= MSG_DONTWAIT;
    if (task.kernel.get_monotonic_time() >= deadline) return index + 1;
  }
  return count;
}

}  // namespace

void add_message_syscalls(SyscallTable& table) {
  table.add<sys_sendto>(SYS_sendto);
  table.add<sys_recvfrom>(SYS_recvfrom);
  table.add<sys_sendmsg>(SYS_sendmsg);
  table.add<sys_recvmsg>(SYS_recvmsg);
  table.add<sys_sendmmsg>(SYS_sendmmsg);
  table.add<sys_recvmmsg>(SYS_recvmmsg);
}

}  // namespace faultline::process
