// Unix domain sockets of the types stream, datagram and seqpacket. They never touch the network.

#include <sys/un.h>

#include <faultline/base/format.hpp>
#include <faultline/process/fs/file_system.hpp>
#include <faultline/process/net/socket.hpp>

namespace faultline::process {
namespace {

class UnixSocket;

// The part of a socket that its peers refer to. It outlives the socket, so that a peer does not keep the socket open.
struct UnixEndpoint : IntrusiveListHook<UnixEndpoint> {
  UnixSocket* socket = nullptr;  // Null once it is closed.
  std::string address = to_bytes(sa_family_t{AF_UNIX});
  ucred credentials{};
  MessageQueue queue;
  std::deque<std::shared_ptr<UnixSocket>> accept_queue;
  WaitQueue space_freed;  // In either queue.
};

struct UnixSocketTable {
  explicit UnixSocketTable(Kernel& /*kernel*/) {}
  UnixSocketTable(const UnixSocketTable&) = delete;
  UnixSocketTable& operator=(const UnixSocketTable&) = delete;
  // Sockets that are in flight can keep each other open.
  ~UnixSocketTable() {
    while (!endpoints.empty()) {
      UnixEndpoint& endpoint = take_front(endpoints);
      const auto queues = std::pair(std::exchange(endpoint.queue, {}), std::exchange(endpoint.accept_queue, {}));
    }
  }

  // The key is the inode of a path, or the type and name of an abstract address.
  std::map<std::string, UnixSocket*> bound_sockets;
  IntrusiveList<UnixEndpoint> endpoints;
  uint32_t automatic_name_count = 0;
};

ucred get_credentials(const Task& task) { return {task.process.id, guest_user_id, guest_group_id}; }

// Returns the path without its terminator, or the abstract name with its leading zero.
std::string_view decode_unix_name(std::string_view address) {
  if (address.size() <= sizeof(sa_family_t) || address.size() > sizeof(sockaddr_un) ||
      from_bytes<sa_family_t>(address) != AF_UNIX)
    throw SyscallError{EINVAL};
  const std::string_view name = address.substr(sizeof(sa_family_t));
  return name.front() == '\0' ? name : name.substr(0, name.find('\0'));
}

class UnixSocket final : public Socket {
 public:
  UnixSocket(Kernel& kernel, int type_and_flags)
      : Socket(kernel, AF_UNIX, type_and_flags, 0), table_(kernel.get_subsystem<UnixSocketTable>()) {
    self_->socket = this;
    table_.endpoints.push_back(*self_);
  }

  ~UnixSocket() override {
    if (!table_key_.empty()) table_.bound_sockets.erase(table_key_);
    self_->socket = nullptr;
    if (is_connection_oriented() && peer_ && peer_->socket != nullptr) {
      if (!self_->queue.is_empty() || is_unaccepted_) peer_->socket->error_ = ECONNRESET;
      peer_->socket->stop_transfers(true, true);
    }
    self_->queue = {};
    self_->accept_queue.clear();
    self_->space_freed.notify(POLLOUT);
  }

  static void connect_pair(UnixSocket& first, UnixSocket& second, ucred first_credentials, ucred second_credentials) {
    first.self_->credentials = first_credentials;
    second.self_->credentials = second_credentials;
    first.set_peer(second.self_);
    second.set_peer(first.self_);
  }

  int64_t bind(Task& task, std::string_view address) override {
    if (!table_key_.empty()) return -EINVAL;
    const std::string name = address == self_->address ? '\0' + fmt::format("{:05x}", ++table_.automatic_name_count)
                                                       : std::string(decode_unix_name(address));
    const bool is_abstract = name.front() == '\0';
    const auto inode = is_abstract ? 0 : create_socket_node(task, name);
    if (!inode) return inode.error() == EEXIST ? -EADDRINUSE : -inode.error();
    const std::string key = get_table_key(name, *inode);
    if (is_abstract && table_.bound_sockets.contains(key)) return -EADDRINUSE;
    table_.bound_sockets[table_key_ = key] = this;
    self_->address = to_bytes(sa_family_t{AF_UNIX}) + name + std::string(is_abstract ? 0 : 1, '\0');
    return 0;
  }

  int64_t listen(Task& task, int backlog) override {
    if (!is_connection_oriented()) return -EOPNOTSUPP;
    if (table_key_.empty() || peer_) return -EINVAL;
    backlog_ = std::min<uint32_t>(backlog, SOMAXCONN);
    self_->credentials = get_credentials(task);
    self_->space_freed.notify();
    return 0;
  }

  int64_t accept(Task& task, std::shared_ptr<Socket>& accepted) override {
    if (!is_connection_oriented()) return -EOPNOTSUPP;
    auto& queue = self_->accept_queue;
    const auto is_ready = [&] { return !queue.empty() || !backlog_ || is_read_shut_down_; };
    if (const int64_t error = wait_until_ready(task, changed, get_deadline(SO_RCVTIMEO), is_ready)) return error;
    if (queue.empty()) return -EINVAL;
    queue.front()->is_unaccepted_ = false;
    accepted = std::move(queue.front());
    queue.pop_front();
    self_->space_freed.notify();
    return 0;
  }

  int64_t connect(Task& task, std::string_view address) override {
    if (!is_connection_oriented() && from_bytes<sa_family_t>(address) == AF_UNSPEC) return set_peer(nullptr), 0;
    std::shared_ptr<UnixEndpoint> target;
    if (const int64_t error = find_endpoint(task, address, target)) return error;
    if (!is_connection_oriented()) return set_peer(target), 0;

    const auto is_refusing = [&] {
      return target->socket == nullptr || !target->socket->backlog_ || target->socket->is_read_shut_down_;
    };
    const auto is_ready = [&] { return is_refusing() || target->accept_queue.size() <= *target->socket->backlog_; };
    if (const int64_t error = wait_until_ready(task, target->space_freed, get_deadline(SO_SNDTIMEO), is_ready))
      return error;
    if (is_refusing()) return -ECONNREFUSED;
    if (peer_ || backlog_) return peer_ ? -EISCONN : -EINVAL;
    UnixSocket& accepted = *target->accept_queue.emplace_back(std::make_shared<UnixSocket>(kernel_, get_type()));
    accepted.inherit_options(*target->socket);
    accepted.self_->address = target->address;
    accepted.is_unaccepted_ = true;
    connect_pair(*this, accepted, get_credentials(task), target->credentials);
    target->socket->changed.notify(POLLIN);
    changed.notify(POLLOUT);
    return 0;
  }

  int64_t shut_down(bool stops_reads, bool stops_writes) override {
    stop_transfers(stops_reads, stops_writes);
    if (is_connection_oriented() && peer_ && peer_->socket != nullptr)
      peer_->socket->stop_transfers(stops_writes, stops_reads);
    return 0;
  }

  std::string get_local_address() const override { return self_->address; }
  std::string get_peer_address() const override { return peer_ ? peer_->address : ""; }
  bool is_listening() const override { return backlog_.has_value(); }

  uint32_t poll(Task& /*task*/) override {
    uint32_t events = error_ != 0 ? POLLERR : 0;
    if (!self_->queue.is_empty() || !self_->accept_queue.empty()) events |= POLLIN;
    if (is_read_shut_down_) events |= POLLIN | POLLRDHUP | (is_write_shut_down_ ? POLLHUP : 0);
    if (backlog_) return events;
    if (is_connection_oriented() && !peer_) events |= POLLHUP;
    return events | (!peer_ || peer_->queue.get_charged_size() <= get_send_capacity() / 4 ? POLLOUT : 0);
  }

 private:
  int64_t send_bytes(Task& task, std::string_view bytes, const Envelope& envelope, int call_flags) override {
    std::shared_ptr<UnixEndpoint> target = peer_;
    if (!envelope.address.empty() && get_type() == SOCK_STREAM) return peer_ ? -EISCONN : -EOPNOTSUPP;
    if (!envelope.address.empty() && get_type() == SOCK_DGRAM)
      if (const int64_t error = find_endpoint(task, envelope.address, target)) return error;
    if (!target) return -ENOTCONN;
    const bool is_stream = get_type() == SOCK_STREAM;
    if (!is_stream && bytes.size() > get_send_capacity()) return -EMSGSIZE;

    const Duration deadline = get_deadline(SO_SNDTIMEO, call_flags);
    const auto is_ready = [&] { return is_write_shut_down_ || target->queue.get_charged_size() < get_send_capacity(); };
    size_t sent_size = 0;
    do {
      if (const int64_t error = wait_until_ready(task, target->space_freed, deadline, is_ready))
        return get_transfer_result(sent_size, error);
      if (const int64_t error = check_receiver(*target)) return get_transfer_result(sent_size, error);
      if (is_stream && bytes.empty()) break;
      constexpr size_t max_chunk_size = size_t{32} << 10;
      const size_t chunk_size = is_stream ? std::min(max_chunk_size, get_send_capacity() / 2) : bytes.size();
      SocketMessage message{std::string(bytes.substr(sent_size, chunk_size))};
      if (!table_key_.empty() || is_connection_oriented()) message.envelope.address = self_->address;
      if (sent_size == 0) message.envelope.files = envelope.files;
      message.envelope.controls.push_back({SOL_SOCKET, SCM_CREDENTIALS, to_bytes(get_credentials(task))});
      sent_size += message.bytes.size();
      target->queue.push(std::move(message));
      target->socket->changed.notify(POLLIN);
    } while (sent_size < bytes.size());
    return static_cast<int64_t>(sent_size);
  }

  int64_t check_receiver(const UnixEndpoint& target) const {
    if (is_write_shut_down_) return -EPIPE;
    if (target.socket == nullptr) return -ECONNREFUSED;
    if (target.socket->peer_ && target.socket->peer_ != self_) return -EPERM;
    return target.socket->is_read_shut_down_ ? -EPIPE : 0;
  }

  int64_t receive_bytes(Task& task, SocketMessage& message, size_t max_size, int call_flags) override {
    if (is_connection_oriented() && !peer_) return get_type() == SOCK_STREAM ? -EINVAL : -ENOTCONN;
    const Duration deadline = get_deadline(SO_RCVTIMEO, call_flags);
    const bool is_peek = (call_flags & MSG_PEEK) != 0;
    const bool waits_for_all = get_type() == SOCK_STREAM && (call_flags & MSG_WAITALL) != 0 && !is_peek;
    MessageQueue& queue = self_->queue;
    int64_t result = 0;
    do {
      const int64_t error =
          wait_until_ready(task, changed, deadline, [&] { return !queue.is_empty() || is_read_shut_down_; });
      if (queue.is_empty()) {
        if (result == 0) result = error != 0 ? error : take_error();
        break;
      }
      if (get_type() == SOCK_STREAM) {
        queue.receive_stream(message, max_size, is_peek);
        result = std::ssize(message.bytes);
      } else {
        result = queue.receive_datagram(message, max_size, is_peek);
      }
      self_->space_freed.notify(POLLOUT);
    } while (waits_for_all && message.bytes.size() < max_size && message.envelope.files.empty());
    if (get_setting(SOL_SOCKET, SO_PASSCRED) == 0) message.envelope.controls.clear();
    return result;
  }

  size_t get_unread_size() const override {
    return is_connection_oriented() ? self_->queue.get_byte_count() : self_->queue.get_next_size();
  }
  size_t get_unsent_size() const override { return peer_ ? peer_->queue.get_charged_size() : 0; }
  ucred get_peer_credentials() const override { return peer_ ? peer_->credentials : Socket::get_peer_credentials(); }

  bool is_connection_oriented() const { return get_type() != SOCK_DGRAM; }
  size_t get_send_capacity() const { return get_setting(SOL_SOCKET, SO_SNDBUF); }

  std::string get_table_key(std::string_view name, uint64_t inode) const {
    return name.front() == '\0' ? std::to_string(get_type()).append(name) : fmt::format("inode {}", inode);
  }

  int64_t find_endpoint(Task& task, std::string_view address, std::shared_ptr<UnixEndpoint>& endpoint) const {
    const std::string_view name = decode_unix_name(address);
    const auto inode = name.front() == '\0' ? 0 : find_socket_node(task, name);
    if (!inode) return -inode.error();
    const auto found = table_.bound_sockets.find(get_table_key(name, *inode));
    if (found == table_.bound_sockets.end()) return -ECONNREFUSED;
    endpoint = found->second->self_;
    return found->second->get_type() == get_type() ? 0 : -EPROTOTYPE;
  }

  void set_peer(std::shared_ptr<UnixEndpoint> peer) {
    forwarder_.unlink();
    peer_ = std::move(peer);
    if (peer_) forwarder_.subscribe_to(peer_->space_freed);
  }

  void stop_transfers(bool stops_reads, bool stops_writes) {
    is_read_shut_down_ = is_read_shut_down_ || stops_reads;
    is_write_shut_down_ = is_write_shut_down_ || stops_writes;
    changed.notify();
    self_->space_freed.notify(POLLOUT);
  }

  UnixSocketTable& table_;
  std::shared_ptr<UnixEndpoint> self_ = std::make_shared<UnixEndpoint>();
  std::shared_ptr<UnixEndpoint> peer_;
  NotificationForwarder forwarder_{changed};
  std::string table_key_;          // Empty until the socket is bound.
  std::optional<size_t> backlog_;  // Set while it listens.
  bool is_unaccepted_ = false;
  bool is_read_shut_down_ = false;
  bool is_write_shut_down_ = false;
};

}  // namespace

std::shared_ptr<Socket> make_unix_socket(Kernel& kernel, int type_and_flags) {
  return std::make_shared<UnixSocket>(kernel, type_and_flags);
}

std::array<std::shared_ptr<Socket>, 2> make_unix_socket_pair(Task& task, int type_and_flags) {
  const auto first = std::make_shared<UnixSocket>(task.kernel, type_and_flags);
  const auto second = std::make_shared<UnixSocket>(task.kernel, type_and_flags);
  UnixSocket::connect_pair(*first, *second, get_credentials(task), get_credentials(task));
  return {first, second};
}

}  // namespace faultline::process
