// The blocking interface to the TCP stack.

#include <faultline/base/error.hpp>
#include <faultline/world/tcp/stack.hpp>

namespace faultline {
namespace {

// Returns a function that gives the part of `timeout` that is left, for a sequence of calls.
auto start_countdown(const Node& node, Duration timeout) {
  return [&node, deadline = saturating_add(node.now(), timeout)] { return time_until(deadline, node.now()); };
}

}  // namespace

Tcp::Tcp(Node& node, const TcpOptions& options)
    : node_(node), stack_(node.get_device<tcp::Stack>()), options_(options) {
  if (options.buffer_bytes == 0) throw InputError("TcpOptions::buffer_bytes must be above 0");
}

Listener& Tcp::listen(uint16_t port) {
  auto socket = std::make_shared<tcp::ListeningSocket>(stack_, tcp::SocketOptions(options_));
  if (node_.may_act() && !stack_.listen({tcp::any_address, port}, socket))
    throw InputError("{} already listens on port {}", node_.name(), port);
  return node_.make<Listener>(node_, std::move(socket));
}

void Tcp::stop_listening(uint16_t port) {
  if (node_.may_act()) stack_.close_listener({tcp::any_address, port});
}

Stream Tcp::connect(NodeId to, uint16_t port, Duration timeout) {
  const auto connection = stack_.create_connection(node_.machine_.network.machine(to), tcp::SocketOptions(options_));
  const Stream stream(node_, connection);
  node_.has_called_ = true;
  if (node_.may_act())
    connection->connect({tcp::get_address(node_.id()), stack_.get_next_ephemeral_port()}, {tcp::get_address(to), port});
  if (!node_.wait_until(connection->changed, [&] { return !connection->is_connecting(); }, timeout, "a connection"))
    connection->fail(StreamStatus::timed_out);
  return stream;
}

std::optional<Stream> Listener::accept(Duration timeout) {
  auto& queue = socket_->accept_queue;
  const auto is_ready = [&] { return socket_->is_closed || !queue.empty(); };
  if (!socket_->stack.may_process_act() || !node_.wait_until(socket_->changed, is_ready, timeout, "a connection") ||
      queue.empty())
    return std::nullopt;
  Stream stream(node_, queue.front());
  queue.pop_front();
  return stream;
}

Stream::Stream(Node& node, const std::shared_ptr<tcp::Connection>& connection)
    : node_(&node), connection_(connection.get(), [connection](tcp::Connection* /*same*/) { connection->close(); }) {}

Stream::Read Stream::read(size_t max_size, Duration timeout) const {
  tcp::Connection& connection = *connection_;
  if (!connection.stack.may_process_act()) return {StreamStatus::closed};
  const auto is_ready = [&] { return max_size == 0 || connection.is_readable(); };
  if (!node_->wait_until(connection.changed, is_ready, timeout, "bytes from a stream"))
    return {StreamStatus::timed_out};
  size_t size = std::min(max_size, connection.get_unread_size());
  if (size > 1 && node_->chance("short read", 0.25)) size = 1 + node_->random_below("bytes read", size - 1);
  return connection.read(size);
}

Stream::Read Stream::read_exactly(size_t size, Duration timeout) const {
  const auto get_time_left = start_countdown(*node_, timeout);
  Read result{StreamStatus::ok};
  while (result && result.bytes.size() < size) {
    const Read part = read(size - result.bytes.size(), get_time_left());
    result.status = part.status;
    result.bytes += part.bytes;
  }
  return result;
}

Stream::Written Stream::write_some(std::string_view bytes, Duration timeout) const {
  tcp::Connection& connection = *connection_;
  if (!connection.stack.may_process_act()) return {StreamStatus::closed, 0};
  const auto is_ready = [&] { return bytes.empty() || connection.is_writable(); };
  if (!node_->wait_until(connection.changed, is_ready, timeout, "space in a stream's send buffer"))
    return {StreamStatus::timed_out, 0};
  return connection.write(bytes);
}

StreamStatus Stream::write(std::string_view bytes, Duration timeout) const {
  const auto get_time_left = start_countdown(*node_, timeout);
  for (;;) {
    const Written part = write_some(bytes, get_time_left());
    bytes.remove_prefix(part.count);
    if (part.status != StreamStatus::ok || bytes.empty()) return part.status;
  }
}

void Stream::shutdown_write() const { connection_->shutdown_write(); }
void Stream::close() const { connection_->close(); }
StreamStatus Stream::status() const { return connection_->get_status(); }
NodeId Stream::peer() const { return connection_->peer.id; }

}  // namespace faultline
