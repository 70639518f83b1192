// TCP sockets, on the connections of tcp::Stack.

#include <netinet/tcp.h>

#include <faultline/process/net/internet_socket.hpp>
#include <faultline/process/net/payload_labels.hpp>

namespace faultline::process {
namespace {

struct TcpPorts final : Device {
  explicit TcpPorts(Machine& /*machine*/) {}
  void on_crash(CrashMode /*mode*/) override {}

  PortTable table;
};

// The accept queue of one endpoint. The sockets that listen there with SO_REUSEPORT share it.
class TcpListener final : tcp::SocketObserver {
 public:
  TcpListener(tcp::Stack& stack, tcp::Endpoint endpoint, const tcp::SocketOptions& options)
      : socket(std::make_shared<tcp::ListeningSocket>(stack, options)), endpoint_(endpoint) {
    socket->observer = this;
    stack.listen(endpoint, socket);
  }
  TcpListener(const TcpListener&) = delete;
  TcpListener& operator=(const TcpListener&) = delete;
  ~TcpListener() { socket->stack.close_listener(endpoint_); }

  std::shared_ptr<tcp::ListeningSocket> socket;
  WaitQueue changed;

 private:
  void on_readable() override { changed.notify(POLLIN); }
  void on_writable() override {}
  void on_failed() override {}

  tcp::Endpoint endpoint_;
};

class TcpSocket final : public InternetSocket, tcp::SocketObserver {
 public:
  TcpSocket(Kernel& kernel, int type_and_flags)
      : InternetSocket(kernel, type_and_flags, IPPROTO_TCP, kernel.machine.get_device<TcpPorts>().table) {}
  ~TcpSocket() override { drop_connection(has_zero_linger_time()); }

  int64_t listen(Task& /*task*/, int /*backlog*/) override {
    if (connection_) return -EINVAL;
    if (listener_) return 0;
    bind_if_unbound();
    if (has_port_conflict(bound_endpoint_)) return -EADDRINUSE;
    for (auto [entry, end] = ports_.equal_range(bound_endpoint_.port); entry != end && !listener_; ++entry)
      if (entry->second->get_bound_endpoint() == bound_endpoint_)
        listener_ = static_cast<TcpSocket*>(entry->second)->listener_;
    if (!listener_) listener_ = std::make_shared<TcpListener>(stack_, bound_endpoint_, get_stack_options());
    forwarder_.subscribe_to(listener_->changed);
    return 0;
  }

  int64_t accept(Task& task, std::shared_ptr<Socket>& accepted) override {
    const auto is_ready = [&] { return !listener_ || !listener_->socket->accept_queue.empty(); };
    if (const int64_t error = wait_until_ready(task, changed, get_deadline(SO_RCVTIMEO), is_ready)) return error;
    if (!listener_) return -EINVAL;
    auto& queue = listener_->socket->accept_queue;
    const auto socket = std::make_shared<TcpSocket>(kernel_, SOCK_STREAM);
    socket->inherit_options(*this);
    socket->connection_ = std::move(queue.front());
    queue.pop_front();
    socket->connection_->observer = socket.get();
    socket->bound_endpoint_ = socket->connection_->get_local_endpoint();
    if (socket->has_failed()) socket->on_failed();
    accepted = socket;
    return 0;
  }

  int64_t connect(Task& task, std::string_view address) override {
    if (is_unspecified_family(address)) return drop_connection(true), 0;
    kernel_.synchronize_with_world();
    if (listener_ || (connection_ && !is_connect_unreported_)) return -EISCONN;
    const int64_t pending_result = connection_ ? -EALREADY : -EINPROGRESS;
    if (!connection_) {
      const Route route = find_route(decode_address(address));
      bind_if_unbound();
      connection_ = stack_.create_connection(route.machine, get_stack_options());
      connection_->observer = this;
      connection_->connect({route.source_address, bound_endpoint_.port}, route.destination);
      is_connect_unreported_ = true;
    }
    if (const int64_t error =
            wait_until_ready(task, changed, get_deadline(SO_SNDTIMEO), [&] { return !is_connecting(); }))
      return error == -EAGAIN ? pending_result : error;
    is_connect_unreported_ = false;
    if (!is_disconnected()) return 0;
    drop_connection(false);
    return error_ != 0 ? take_error() : -ECONNABORTED;
  }

  int64_t shut_down(bool stops_reads, bool stops_writes) override {
    if (listener_ && stops_reads) {
      forwarder_.unlink();
      listener_.reset();
    } else if (is_connecting()) {
      drop_connection(false);
      error_ = ECONNRESET;
    } else if (!listener_) {
      if (is_disconnected()) return -ENOTCONN;
      is_read_shut_down_ = is_read_shut_down_ || stops_reads;
      if (stops_writes) connection_->shutdown_write();
    }
    changed.notify();
    return 0;
  }

  std::string get_local_address() const override {
    return encode_address(connection_ ? connection_->get_local_endpoint() : bound_endpoint_);
  }
  std::string get_peer_address() const override {
    return connection_ ? encode_address(connection_->get_peer_endpoint()) : "";
  }
  bool is_disconnected() const override { return !connection_ || is_connecting() || has_failed(); }
  bool is_listening() const override { return listener_ != nullptr; }

  uint32_t poll(Task& /*task*/) override {
    if (listener_) return listener_->socket->accept_queue.empty() ? 0 : POLLIN;
    const uint32_t error_event = error_ != 0 ? POLLERR : 0;
    if (!connection_) return POLLOUT | POLLHUP | error_event;
    if (has_failed()) return POLLIN | POLLOUT | POLLRDHUP | POLLHUP | error_event;
    if (is_connecting()) return 0;
    uint32_t events = (get_unread_size() > 0 ? POLLIN : 0) | (connection_->is_writable() ? POLLOUT : 0);
    if (has_input_ended()) events |= POLLIN | POLLRDHUP | (connection_->is_write_shut_down() ? POLLHUP : 0);
    return events;
  }

 private:
  int64_t send_bytes(Task& task, std::string_view bytes, const Envelope& /*envelope*/, int call_flags) override {
    const Duration deadline = get_deadline(SO_SNDTIMEO, call_flags);
    const auto is_ready = [&] { return !connection_ || (!is_connecting() && connection_->is_writable()); };
    size_t sent_size = 0;
    do {
      kernel_.synchronize_with_world();
      if (const int64_t error = wait_until_ready(task, changed, deadline, is_ready))
        return get_transfer_result(sent_size, error);
      if (is_disconnected() || connection_->is_write_shut_down())
        return get_transfer_result(sent_size, sent_size == 0 && error_ != 0 ? take_error() : -EPIPE);
      sent_size += connection_->write(bytes.substr(sent_size)).count;
    } while (sent_size < bytes.size());
    return static_cast<int64_t>(sent_size);
  }

  int64_t receive_bytes(Task& task, SocketMessage& message, size_t max_size, int call_flags) override {
    if (!connection_) return error_ != 0 ? take_error() : -ENOTCONN;
    const Duration deadline = get_deadline(SO_RCVTIMEO, call_flags);
    const bool is_peek = (call_flags & MSG_PEEK) != 0;
    const size_t min_size = (call_flags & MSG_WAITALL) != 0 ? max_size : std::min<size_t>(max_size, 1);
    std::string& bytes = message.bytes;
    const auto get_new_size = [&] {
      return get_unread_size() - std::min(get_unread_size(), is_peek ? bytes.size() : 0);
    };
    int64_t error = 0;
    do {
      error = wait_until_ready(task, changed, deadline, [&] { return get_new_size() > 0 || has_input_ended(); });
      const size_t size = std::min(get_new_size(), max_size - bytes.size());
      if (size == 0) break;
      bytes += connection_->peek().substr(is_peek ? bytes.size() : 0, size);
      if (!is_peek) connection_->consume(size);
    } while (bytes.size() < min_size);
    if (bytes.empty() && error == 0 && connection_ && !connection_->has_received_fin()) return take_error();
    const int64_t result = get_transfer_result(bytes.size(), error);
    if ((call_flags & MSG_TRUNC) != 0) bytes.clear();
    return result;
  }

  size_t get_unread_size() const override { return connection_ ? connection_->get_unread_size() : 0; }
  size_t get_unsent_size() const override { return connection_ ? connection_->get_unacknowledged_size() : 0; }

  uint8_t get_tcp_state() const override {
    if (listener_) return TCP_LISTEN;
    if (is_disconnected()) return is_connecting() ? TCP_SYN_SENT : TCP_CLOSE;
    if (connection_->is_write_shut_down()) return connection_->has_received_fin() ? TCP_CLOSE : TCP_FIN_WAIT2;
    return connection_->has_received_fin() ? TCP_CLOSE_WAIT : TCP_ESTABLISHED;
  }

  tcp::SocketOptions get_stack_options() const {
    constexpr Duration max_syn_timeout = 120s;
    tcp::SocketOptions options({});
    options.send_buffer_bytes = get_setting(SOL_SOCKET, SO_SNDBUF);
    options.receive_buffer_bytes = get_setting(SOL_SOCKET, SO_RCVBUF);
    if (const int timeout = get_setting(SOL_TCP, TCP_USER_TIMEOUT); timeout != 0) {
      options.user_timeout = timeout * 1ms;
      options.retransmission_limit = forever;
    }
    options.connect_timeout = 0ns;
    Duration syn_timeout = 1s;
    for (int retry_count = get_setting(SOL_TCP, TCP_SYNCNT); retry_count >= 0; --retry_count)
      options.connect_timeout += std::exchange(syn_timeout, std::min(syn_timeout * 2, max_syn_timeout));
    options.ack_delay = 40ms;
    options.may_split_output = true;
    options.has_keep_alive = get_setting(SOL_SOCKET, SO_KEEPALIVE) != 0;
    options.keep_alive_idle_time = get_setting(SOL_TCP, TCP_KEEPIDLE) * 1s;
    options.keep_alive_interval = get_setting(SOL_TCP, TCP_KEEPINTVL) * 1s;
    options.keep_alive_probe_count = get_setting(SOL_TCP, TCP_KEEPCNT);
    options.get_segment_label = get_segment_label;
    return options;
  }

  void on_option_changed() override {
    if (connection_) connection_->set_options(get_stack_options());
    if (listener_) listener_->socket->options = get_stack_options();
  }

  void on_readable() override { changed.notify(POLLIN | (connection_->has_received_fin() ? POLLRDHUP | POLLHUP : 0)); }
  void on_writable() override { changed.notify(POLLOUT); }
  void on_failed() override {
    switch (connection_->get_status()) {
      case StreamStatus::refused:
        error_ = ECONNREFUSED;
        break;
      case StreamStatus::lost:
        error_ = ETIMEDOUT;
        break;
      default:
        error_ = connection_->has_received_fin() ? EPIPE : ECONNRESET;
    }
    changed.notify();
  }

  bool is_connecting() const { return connection_ && connection_->is_connecting(); }
  bool has_failed() const { return connection_ && connection_->get_status() != StreamStatus::ok; }
  bool has_input_ended() const {
    return !connection_ || is_read_shut_down_ || connection_->has_received_fin() || has_failed();
  }

  void drop_connection(bool sends_reset) {
    if (!connection_) return;
    sends_reset ? connection_->abort() : connection_->close();
    connection_.reset();
    is_read_shut_down_ = false;
    changed.notify();
  }

  std::shared_ptr<tcp::Connection> connection_;
  std::shared_ptr<TcpListener> listener_;
  NotificationForwarder forwarder_{changed};
  bool is_connect_unreported_ = false;  // No call of connect has returned the outcome yet.
  bool is_read_shut_down_ = false;
};

}  // namespace

std::shared_ptr<Socket> make_tcp_socket(Kernel& kernel, int type_and_flags) {
  return std::make_shared<TcpSocket>(kernel, type_and_flags);
}

}  // namespace faultline::process
