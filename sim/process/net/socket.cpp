#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <faultline/base/format.hpp>
#include <faultline/process/net/interfaces.hpp>
#include <faultline/process/net/socket.hpp>

namespace faultline::process {
namespace {

struct SocketInodeCounter {
  explicit SocketInodeCounter(Kernel& /*kernel*/) {}

  uint64_t last_id = 0;
};

}  // namespace

Socket::Socket(Kernel& kernel, int family, int type_and_flags, int protocol)
    : OpenFile(O_RDWR | (type_and_flags & SOCK_NONBLOCK)),
      kernel_(kernel),
      family_(family),
      type_(type_and_flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)),
      protocol_(protocol),
      inode_id_(++kernel.get_subsystem<SocketInodeCounter>().last_id) {}

int64_t Socket::send(Task& task, std::string_view bytes, const Envelope& envelope, int call_flags) {
  if ((call_flags & MSG_OOB) != 0) kernel_.report_unsupported("out-of-band data (MSG_OOB)");
  if ((call_flags & MSG_FASTOPEN) != 0) return -EOPNOTSUPP;
  const int64_t result = send_bytes(task, bytes, envelope, call_flags);
  if (result == -EPIPE && type_ == SOCK_STREAM && (call_flags & MSG_NOSIGNAL) == 0) task.send_signal(SIGPIPE);
  if (result > 0) reach_send_points(task, bytes.substr(0, result));
  return result;
}

void Socket::reach_send_points(Task& task, std::string_view bytes) {
  for (const ProcessPoint& point : kernel_.options.points) {
    if (point.sends.empty() || !bytes.contains(point.sends)) continue;
    // The network stack transmits in an event of its own, which must precede a crash at this point.
    const Duration deadline = kernel_.get_deadline(1us);
    while (task.block(deadline, Interruption::by_kill_only) == WaitResult::ready) continue;
    kernel_.synchronize_with_world();
    kernel_.node.point(Label::intern(point.name));
  }
}

int64_t Socket::receive(Task& task, SocketMessage& message, size_t max_size, int call_flags) {
  // No socket has urgent data or queued errors.
  if ((call_flags & MSG_OOB) != 0) return type_ == SOCK_STREAM ? -EINVAL : -EOPNOTSUPP;
  if ((call_flags & MSG_ERRQUEUE) != 0) return -EAGAIN;
  return receive_bytes(task, message, max_size, call_flags);
}

int64_t Socket::read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> offset) {
  if (offset) return -ESPIPE;
  if (max_size == 0) return 0;
  SocketMessage message;
  const int64_t result = receive_bytes(task, message, max_size, 0);
  bytes = std::move(message.bytes);
  return std::min(result, std::ssize(bytes));
}

int64_t Socket::write(Task& task, std::string_view bytes, std::optional<uint64_t> offset) {
  return offset ? -ESPIPE : send(task, bytes, {}, 0);
}

int64_t Socket::ioctl(Task& task, uint32_t request, Address argument) {
  if (request == SIOCINQ || request == SIOCOUTQ || request == SIOCOUTQNSD) {
    if (is_listening()) return -EINVAL;
    task.write(argument, static_cast<int>(request == SIOCINQ ? get_unread_size() : get_unsent_size()));
    return 0;
  }
  if (request == SIOCATMARK) return task.write(argument, 0), 0;
  return _IOC_TYPE(request) == _IOC_TYPE(SIOCGIFCONF) ? query_interface(task, request, argument) : -ENOTTY;
}

void Socket::get_status(struct stat& status) const {
  status.st_mode = S_IFSOCK | 0777;
  status.st_ino = inode_id_;
  status.st_nlink = 1;
  status.st_blksize = 4096;
}

std::string Socket::get_path() const { return fmt::format("socket:[{}]", inode_id_); }

Duration Socket::get_deadline(int timeout_name, int call_flags) const {
  const Duration timeout = timeout_name == SO_RCVTIMEO ? receive_timeout_ : send_timeout_;
  if ((flags & O_NONBLOCK) != 0 || (call_flags & MSG_DONTWAIT) != 0 || timeout < 0ns) return no_wait;
  return timeout == 0ns ? forever : kernel_.get_deadline(timeout);
}

void MessageQueue::push(SocketMessage message) {
  byte_count_ += message.bytes.size();
  messages_.push_back(std::move(message));
}

int64_t MessageQueue::receive_datagram(SocketMessage& message, size_t max_size, bool is_peek) {
  const size_t size = get_next_size();
  if (is_peek) {
    message = messages_.front();
  } else {
    message = std::move(messages_.front());
    messages_.pop_front();
    byte_count_ -= size;
  }
  message.bytes.resize(std::min(size, max_size));
  return static_cast<int64_t>(size);
}

void MessageQueue::receive_stream(SocketMessage& message, size_t max_size, bool is_peek) {
  size_t index = 0;
  while (index < messages_.size() && message.bytes.size() < max_size && message.envelope.files.empty()) {
    SocketMessage& next = messages_[index];
    const size_t size = std::min(next.bytes.size(), max_size - message.bytes.size());
    message.bytes.append(next.bytes, 0, size);
    message.envelope = next.envelope;
    if (is_peek) {
      ++index;
      continue;
    }
    next.envelope.files.clear();
    next.bytes.erase(0, size);
    byte_count_ -= size;
    if (next.bytes.empty()) messages_.pop_front();
  }
}

std::shared_ptr<Socket> get_socket(Task& task, int descriptor) {
  auto socket = std::dynamic_pointer_cast<Socket>(task.process.descriptors.get(descriptor));
  if (!socket) throw SyscallError{ENOTSOCK};
  return socket;
}

std::string read_socket_address(Task& task, Address address, int size) {
  if (size < 0 || std::cmp_greater(size, sizeof(sockaddr_storage))) throw SyscallError{EINVAL};
  return task.read_bytes(address, size);
}

void write_socket_address(Task& task, std::string_view socket_address, Address address, int capacity,
                          Address size_address) {
  if (capacity < 0) throw SyscallError{EINVAL};
  task.write_bytes(address, socket_address.substr(0, capacity));
  task.write(size_address, static_cast<socklen_t>(socket_address.size()));
}

}  // namespace faultline::process
