// The syscalls that create, connect and configure sockets.

#include <linux/netlink.h>
#include <netinet/in.h>

#include <faultline/process/net/socket.hpp>
#include <faultline/process/net/syscalls.hpp>

namespace faultline::process {
namespace {

constexpr int socket_creation_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// Throws the SyscallError of a kernel that has only these families, for an unprivileged user.
std::shared_ptr<Socket> make_socket(Kernel& kernel, int family, int type_and_flags, int protocol) {
  const int type = type_and_flags & ~socket_creation_flags;
  if (type < 0 || type > SOCK_PACKET) throw SyscallError{EINVAL};
  const auto require = [](bool condition, int error) {
    if (!condition) throw SyscallError{error};
  };
  switch (family) {
    case AF_UNIX:
      require(protocol == 0 || protocol == PF_UNIX, EPROTONOSUPPORT);
      require(type == SOCK_STREAM || type == SOCK_DGRAM || type == SOCK_SEQPACKET, ESOCKTNOSUPPORT);
      return make_unix_socket(kernel, type_and_flags);
    case AF_INET:
      require(type != SOCK_RAW, EPERM);
      require(type == SOCK_STREAM || type == SOCK_DGRAM, ESOCKTNOSUPPORT);
      require(protocol == 0 || protocol == (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP), EPROTONOSUPPORT);
      return (type == SOCK_STREAM ? make_tcp_socket : make_udp_socket)(kernel, type_and_flags);
    case AF_NETLINK:
      require(type == SOCK_RAW || type == SOCK_DGRAM, ESOCKTNOSUPPORT);
      require(protocol == NETLINK_ROUTE, EPROTONOSUPPORT);
      return make_netlink_socket(kernel, type_and_flags);
    default:
      throw SyscallError{family == AF_PACKET ? EPERM : EAFNOSUPPORT};
  }
}

int64_t sys_socket(Task& task, int family, int type_and_flags, int protocol) {
  return task.process.descriptors.add(make_socket(task.kernel, family, type_and_flags, protocol),
                                      (type_and_flags & SOCK_CLOEXEC) != 0);
}

int64_t sys_socketpair(Task& task, int family, int type_and_flags, int protocol, Address descriptors) {
  make_socket(task.kernel, family, type_and_flags, protocol);  // Validates the arguments.
  if (family != AF_UNIX) return -EOPNOTSUPP;
  const auto [first, second] = make_unix_socket_pair(task, type_and_flags);
  return add_descriptor_pair(task, descriptors, first, second, (type_and_flags & SOCK_CLOEXEC) != 0);
}

int64_t sys_bind(Task& task, int descriptor, Address address, int size) {
  return get_socket(task, descriptor)->bind(task, read_socket_address(task, address, size));
}

int64_t sys_connect(Task& task, int descriptor, Address address, int size) {
  return get_socket(task, descriptor)->connect(task, read_socket_address(task, address, size));
}

int64_t sys_listen(Task& task, int descriptor, int backlog) {
  return get_socket(task, descriptor)->listen(task, backlog);
}

int64_t sys_accept4(Task& task, int descriptor, Address address, Address size_address, int flags) {
  if ((flags & ~socket_creation_flags) != 0) return -EINVAL;
  std::shared_ptr<Socket> accepted;
  if (const int64_t error = get_socket(task, descriptor)->accept(task, accepted)) return error;
  accepted->flags = O_RDWR | (flags & SOCK_NONBLOCK);
  if (address != 0)
    write_socket_address(task, accepted->get_peer_address(), address, task.read<int>(size_address), size_address);
  return task.process.descriptors.add(accepted, (flags & SOCK_CLOEXEC) != 0);
}

int64_t sys_accept(Task& task, int descriptor, Address address, Address size_address) {
  return sys_accept4(task, descriptor, address, size_address, 0);
}

int64_t sys_shutdown(Task& task, int descriptor, int how) {
  const auto socket = get_socket(task, descriptor);
  return how < SHUT_RD || how > SHUT_RDWR ? -EINVAL : socket->shut_down(how != SHUT_WR, how != SHUT_RD);
}

int64_t sys_getsockname(Task& task, int descriptor, Address address, Address size_address) {
  const std::string local_address = get_socket(task, descriptor)->get_local_address();
  write_socket_address(task, local_address, address, task.read<int>(size_address), size_address);
  return 0;
}

int64_t sys_getpeername(Task& task, int descriptor, Address address, Address size_address) {
  const auto socket = get_socket(task, descriptor);
  const std::string peer_address = socket->get_peer_address();
  if (peer_address.empty() || socket->is_disconnected()) return -ENOTCONN;
  write_socket_address(task, peer_address, address, task.read<int>(size_address), size_address);
  return 0;
}

int64_t sys_setsockopt(Task& task, int descriptor, int level, int name, Address value, int size) {
  constexpr int max_option_size = 256;
  const auto socket = get_socket(task, descriptor);
  return size < 0 ? -EINVAL : socket->set_option(level, name, task.read_bytes(value, std::min(size, max_option_size)));
}

int64_t sys_getsockopt(Task& task, int descriptor, int level, int name, Address value_address, Address size_address) {
  const auto socket = get_socket(task, descriptor);
  const int capacity = task.read<int>(size_address);
  if (capacity < 0) return -EINVAL;
  std::string value;
  if (const int64_t error = socket->get_option(level, name, value)) return error;
  write_socket_address(task, value.substr(0, capacity), value_address, capacity, size_address);
  return 0;
}

}  // namespace

void add_socket_syscalls(SyscallTable& table) {
  table.add<sys_socket>(SYS_socket);
  table.add<sys_socketpair>(SYS_socketpair);
  table.add<sys_bind>(SYS_bind);
  table.add<sys_connect>(SYS_connect);
  table.add<sys_listen>(SYS_listen);
  table.add<sys_accept>(SYS_accept);
  table.add<sys_accept4>(SYS_accept4);
  table.add<sys_shutdown>(SYS_shutdown);
  table.add<sys_getsockname>(SYS_getsockname);
  table.add<sys_getpeername>(SYS_getpeername);
  table.add<sys_setsockopt>(SYS_setsockopt);
  table.add<sys_getsockopt>(SYS_getsockopt);
}

}  // namespace faultline::process
