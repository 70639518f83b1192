#pragma once

// Byte streams with the behavior of Linux's TCP, for code that has its own wire format.
//
// They run over the datagram network, with acknowledgements and retransmission, so message faults appear as delay.
// Bytes arrive in order and once, but a read may return any prefix of what has arrived. A writer blocks when the
// reader falls two buffers behind. The fault connection_reset breaks a connection between two live processes.
//
// Connections belong to the machine's kernel, which outlives the process. The kernel of a paused process accepts
// connections and acknowledges data. When a process dies, the kernel closes its sockets and refuses new connections.
// A machine without power is silent, and after its restart it resets the connections that it had.
//
// Not modelled: congestion control, and a limit on the accept queue. This interface enables no keep-alives.

#include <map>
#include <memory>

#include <faultline/world/tasks.hpp>

namespace faultline {

namespace tcp {
class Connection;
class Stack;
struct ListeningSocket;
}  // namespace tcp

enum class StreamStatus : uint8_t {
  ok,
  end,        // The peer will send no more: it closed the stream, or its process died.
  timed_out,  // The call's timeout expired. The stream is still usable, unless the call was a connect.
  refused,    // ECONNREFUSED: nothing listens on that port.
  reset,      // ECONNRESET or EPIPE: the peer has no such connection any more, or a fault broke it.
  lost,       // ETIMEDOUT: the peer acknowledged nothing for TcpOptions::give_up_after.
  closed,     // This side closed the stream.
};

struct TcpOptions {
  size_t buffer_bytes = size_t{64} << 10;  // The size of each socket's send buffer, and of its receive buffer.
  Duration give_up_after = 15min;          // How long to retransmit without an acknowledgement.
};

// One end of a connection. Copies refer to the same end, and destroying the last one closes it.
class Stream {
 public:
  struct Read {
    explicit operator bool() const { return status == StreamStatus::ok; }

    StreamStatus status;
    std::string bytes;
  };
  struct Written {
    StreamStatus status;
    size_t count;
  };

  // Returns from 1 to `max_size` bytes. Bytes that arrived before a reset can still be read.
  Read read(size_t max_size, Duration timeout = forever) const;
  // Returns exactly `size` bytes, or else the bytes that arrived and the status that ended the read.
  Read read_exactly(size_t size, Duration timeout = forever) const;

  // Writes as many bytes as fit in the send buffer, at least one. Success does not imply delivery.
  Written write_some(std::string_view bytes, Duration timeout = forever) const;
  StreamStatus write(std::string_view bytes, Duration timeout = forever) const;

  // The peer reads `end` after the bytes already written. This side can still read.
  void shutdown_write() const;
  // Like shutdown_write, but resets the connection if received bytes are unread or more arrive.
  void close() const;

  // `ok` until the stream fails or is closed.
  StreamStatus status() const;
  explicit operator bool() const { return status() == StreamStatus::ok; }
  NodeId peer() const;

 private:
  friend class Listener;
  friend class Tcp;
  Stream(Node& node, const std::shared_ptr<tcp::Connection>& connection);

  Node* node_;
  std::shared_ptr<tcp::Connection> connection_;
};

class Listener {
 public:
  Listener(Node& node, std::shared_ptr<tcp::ListeningSocket> socket) : node_(node), socket_(std::move(socket)) {}

  // Returns nothing after the timeout, or once the listener is closed.
  std::optional<Stream> accept(Duration timeout = forever);

 private:
  Node& node_;
  std::shared_ptr<tcp::ListeningSocket> socket_;
};

// A process's interface to its machine's TCP stack: `auto& tcp = node.make<Tcp>(node);`
class Tcp {
 public:
  // `options` applies to every connection that this object opens or accepts.
  explicit Tcp(Node& node, const TcpOptions& options = {});
  Tcp(const Tcp&) = delete;
  Tcp& operator=(const Tcp&) = delete;

  // The listener lives until the process dies. Throws an InputError if `port` is in use.
  Listener& listen(uint16_t port);
  // Frees `port`, and resets the connections that were not accepted.
  void stop_listening(uint16_t port);

  // On failure the stream converts to false, and its status is the cause.
  Stream connect(NodeId to, uint16_t port, Duration timeout = 2min);

 private:
  Node& node_;
  tcp::Stack& stack_;
  TcpOptions options_;
};

}  // namespace faultline
