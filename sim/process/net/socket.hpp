#pragma once

#include <deque>
#include <map>
#include <sys/socket.h>

#include <faultline/process/net/bytes.hpp>
#include <faultline/process/net/waiting.hpp>

namespace faultline::process {

struct ControlMessage {
  int level;
  int type;
  std::string bytes;
};

// What accompanies the bytes of a message.
struct Envelope {
  std::string address;                           // The bytes of the other end's sockaddr, or empty.
  std::vector<std::shared_ptr<OpenFile>> files;  // SCM_RIGHTS.
  std::vector<ControlMessage> controls;          // All other ancillary data.
};

struct SocketMessage {
  std::string bytes;
  Envelope envelope;
};

// The base of all sockets. An address is the bytes of a sockaddr, and `call_flags` has MSG_* bits. Members that return
// int64_t give a negated errno value on failure.
class Socket : public OpenFile {
 public:
  // `type_and_flags` is the second argument of socket(2).
  Socket(Kernel& kernel, int family, int type_and_flags, int protocol);

  virtual int64_t bind(Task& task, std::string_view address) = 0;
  virtual int64_t connect(Task& task, std::string_view address) = 0;
  virtual int64_t listen(Task& /*task*/, int /*backlog*/) { return -EOPNOTSUPP; }
  virtual int64_t accept(Task& /*task*/, std::shared_ptr<Socket>& /*accepted*/) { return -EOPNOTSUPP; }
  virtual int64_t shut_down(bool stops_reads, bool stops_writes) = 0;
  virtual std::string get_local_address() const = 0;
  // Empty if the socket has no peer.
  virtual std::string get_peer_address() const = 0;
  // Whether the connection to that peer has failed or is not yet established.
  virtual bool is_disconnected() const { return false; }
  virtual bool is_listening() const { return false; }

  // Also raises SIGPIPE, and reaches the points whose `sends` text is among the bytes sent.
  int64_t send(Task& task, std::string_view bytes, const Envelope& envelope, int call_flags);
  // Stores at most `max_size` bytes in `message`, and returns their count, or the full size of a truncated datagram.
  int64_t receive(Task& task, SocketMessage& message, size_t max_size, int call_flags);

  // An option that is not modelled ends the run as unsupported.
  int64_t set_option(int level, int name, std::string_view value);
  int64_t get_option(int level, int name, std::string& value);
  // The value of an integer option.
  int get_setting(int level, int name) const;

  int64_t read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> offset) final;
  int64_t write(Task& task, std::string_view bytes, std::optional<uint64_t> offset) final;
  int64_t ioctl(Task& task, uint32_t request, Address argument) final;
  void get_status(struct stat& status) const final;
  std::string get_path() const final;
  bool supports_epoll() const final { return true; }

  int get_type() const { return type_; }

 protected:
  virtual int64_t send_bytes(Task& task, std::string_view bytes, const Envelope& envelope, int call_flags) = 0;
  virtual int64_t receive_bytes(Task& task, SocketMessage& message, size_t max_size, int call_flags) = 0;
  virtual size_t get_unread_size() const = 0;
  virtual size_t get_unsent_size() const { return 0; }
  virtual ucred get_peer_credentials() const { return {0, UINT32_MAX, UINT32_MAX}; }
  // The first member of struct tcp_info.
  virtual uint8_t get_tcp_state() const { return 0; }
  virtual void on_option_changed() {}

  // `timeout_name` is SO_RCVTIMEO or SO_SNDTIMEO.
  Duration get_deadline(int timeout_name, int call_flags = 0) const;
  bool has_zero_linger_time() const { return linger_.l_onoff != 0 && linger_.l_linger == 0; }
  void inherit_options(const Socket& listener);
  // Clears the pending error, and returns it negated.
  int64_t take_error() { return -std::exchange(error_, 0); }

  Kernel& kernel_;
  int error_ = 0;  // SO_ERROR.

 private:
  void reach_send_points(Task& task, std::string_view bytes);
  int64_t reject_option(int level, int name) const;

  int family_;
  int type_;
  int protocol_;
  uint64_t inode_id_;
  std::map<std::pair<int, int>, int> settings_;  // The integer options that were set, by level and name.
  Duration receive_timeout_{};                   // 0 is infinite.
  Duration send_timeout_{};
  linger linger_{};
};

// The messages that a socket has received. Like Linux, it charges each one a fixed overhead.
class MessageQueue {
 public:
  bool is_empty() const { return messages_.empty(); }
  size_t get_charged_size() const { return byte_count_ + messages_.size() * message_overhead; }
  size_t get_byte_count() const { return byte_count_; }
  size_t get_next_size() const { return is_empty() ? 0 : messages_.front().bytes.size(); }

  void push(SocketMessage message);
  // These two implement Socket::receive for a queue that is not empty. A stream read joins messages, and ends after one
  // that carries files. It appends to `message`.
  int64_t receive_datagram(SocketMessage& message, size_t max_size, bool is_peek);
  void receive_stream(SocketMessage& message, size_t max_size, bool is_peek);

 private:
  static constexpr size_t message_overhead = 768;

  std::deque<SocketMessage> messages_;
  size_t byte_count_ = 0;
};

// Throws a SyscallError with EBADF or ENOTSOCK.
std::shared_ptr<Socket> get_socket(Task& task, int descriptor);
// Reads the sockaddr argument of a syscall.
std::string read_socket_address(Task& task, Address address, int size);
// Stores as much of `socket_address` as fits in `capacity` bytes at `address`, and its full size at `size_address`.
void write_socket_address(Task& task, std::string_view socket_address, Address address, int capacity,
                          Address size_address);

std::shared_ptr<Socket> make_tcp_socket(Kernel& kernel, int type_and_flags);
std::shared_ptr<Socket> make_udp_socket(Kernel& kernel, int type_and_flags);
std::shared_ptr<Socket> make_netlink_socket(Kernel& kernel, int type_and_flags);
std::shared_ptr<Socket> make_unix_socket(Kernel& kernel, int type_and_flags);
std::array<std::shared_ptr<Socket>, 2> make_unix_socket_pair(Task& task, int type_and_flags);

}  // namespace faultline::process
