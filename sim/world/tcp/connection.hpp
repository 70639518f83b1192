#pragma once

#include <faultline/world/tcp/packets.hpp>
#include <faultline/world/tcp/tcp.hpp>

namespace faultline::tcp {

// What determines the label of a segment.
struct SegmentSummary {
  enum class Kind : uint8_t { data, retransmission, fin, ack };

  Kind kind;
  uint16_t server_port;
  bool is_from_server;
  std::string_view bytes;
};

// The settings of one socket. All of them may change while it is connected.
struct SocketOptions {
  explicit SocketOptions(const TcpOptions& options)
      : send_buffer_bytes(options.buffer_bytes),
        receive_buffer_bytes(options.buffer_bytes),
        retransmission_limit(options.give_up_after) {}

  size_t send_buffer_bytes;
  size_t receive_buffer_bytes;
  // The connection fails as `lost` at the first retransmission after this much time without an acknowledgement.
  Duration retransmission_limit;
  Duration user_timeout = forever;     // TCP_USER_TIMEOUT: like `retransmission_limit`, but exact.
  Duration connect_timeout = forever;  // An unanswered connect then fails as `lost`.
  Duration ack_delay{};                // How long an acknowledgement waits for data that could carry it.
  // Whether output to another machine is sometimes split at Ethernet's segment size. `Stream` varies its reads instead.
  bool may_split_output = false;
  bool has_keep_alive = false;
  Duration keep_alive_idle_time = 2h;
  Duration keep_alive_interval = 75s;
  int keep_alive_probe_count = 9;
  // Fault profiles and choice keys distinguish messages by label. If this is null, every label is "Segment".
  Label (*get_segment_label)(const SegmentSummary& segment) = nullptr;
};

// Receives the edges of a socket's readiness, for callers that do not block a fiber. The calls come from events of
// the kernel, also while the process is paused, and must not destroy the socket.
struct SocketObserver {
  // Bytes, a FIN or a connection to accept have arrived.
  virtual void on_readable() = 0;
  // The connection is established, or its send buffer is no longer full.
  virtual void on_writable() = 0;
  virtual void on_failed() = 0;

 protected:
  ~SocketObserver() = default;
};

// One end of a connection in the kernel: its buffers and its protocol state. No member blocks. Only its own events
// send, because a fault may end the process inside any send, and streams are closed from destructors.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Stack& owner, const SocketOptions& options, Machine& peer_machine, uint64_t id);

  // `destination` must be an address of `peer`.
  void connect(Endpoint source, Endpoint destination);
  void accept(const Connect& request, uint64_t peer_id);
  void establish(uint64_t peer_id);
  void set_options(const SocketOptions& options);
  void receive(Segment segment);
  // Ends the connection with the status `cause`, without notifying the peer.
  void fail(StreamStatus cause);

  bool is_connecting() const { return peer_id_ == 0 && error_ == StreamStatus::ok; }
  bool was_established() const { return peer_id_ != 0; }
  bool has_received_fin() const { return has_received_fin_; }
  bool is_write_shut_down() const { return is_write_shut_down_; }
  Endpoint get_local_endpoint() const { return local_endpoint_; }
  Endpoint get_peer_endpoint() const { return peer_endpoint_; }
  size_t get_unread_size() const { return is_closed_ ? 0 : receive_buffer_.size() - read_position_; }
  size_t get_unacknowledged_size() const { return send_buffer_.size(); }
  size_t get_send_space() const {
    return options_.send_buffer_bytes - std::min(options_.send_buffer_bytes, send_buffer_.size());
  }
  bool is_readable() const { return get_unread_size() > 0 || has_received_fin_ || get_status() != StreamStatus::ok; }
  bool is_writable() const { return get_send_space() > 0 || is_write_shut_down_ || get_status() != StreamStatus::ok; }
  // Whether data or a FIN is unacknowledged, and not blocked by the peer's receive window.
  bool has_pending_output() const;
  StreamStatus get_status() const { return is_closed_ ? StreamStatus::closed : error_; }

  // The unread bytes. The view is valid until the next event or non-const call.
  std::string_view peek() const { return std::string_view(receive_buffer_).substr(read_position_, get_unread_size()); }
  // These two require `size` <= get_unread_size().
  void consume(size_t size);
  Stream::Read read(size_t size);
  Stream::Written write(std::string_view bytes);
  void shutdown_write();
  void close();
  // Closes the connection with a reset.
  void abort();

  Stack& stack;
  Machine& peer;
  Signal changed;                      // Notified when is_connecting, is_readable or is_writable may have changed.
  SocketObserver* observer = nullptr;  // Closing the connection clears it.

 private:
  uint64_t get_write_end() const { return written_offset_ + (is_write_shut_down_ ? 1 : 0); }
  bool is_awaiting_ack() const { return acked_offset_ < get_write_end() || !has_received_segment_; }
  void process_ack(const Segment& segment);
  void process_payload(Segment segment);
  void schedule_ack(bool may_delay);
  void send_delayed_ack();
  void schedule_flush();
  void flush();
  uint64_t choose_first_segment_size(uint64_t pending_size);
  void send_segment(std::string bytes, bool fin, bool requests_ack);
  Label get_label(uint64_t offset, std::string_view bytes, bool fin) const;
  Duration get_retransmission_delay() const;
  void retransmit();
  void check_keep_alive();

  SocketOptions options_;
  uint64_t id_;
  uint64_t peer_id_ = 0;
  Endpoint local_endpoint_;
  Endpoint peer_endpoint_;
  bool is_server_ = false;
  StreamStatus error_ = StreamStatus::ok;
  bool is_closed_ = false;
  bool is_aborted_ = false;

  std::string send_buffer_;  // The unacknowledged bytes before `written_offset_`.
  uint64_t written_offset_ = 0;
  uint64_t sent_offset_ = 0;
  uint64_t max_sent_offset_ = 0;
  uint64_t acked_offset_ = 0;
  uint64_t send_window_end_ = 0;
  bool is_write_shut_down_ = false;
  bool has_received_segment_ = false;
  bool is_ack_due_ = false;
  bool is_probe_due_ = false;
  Duration retransmission_timeout_{};
  Duration time_without_ack_{};
  Duration last_receive_time_{};
  int unanswered_probe_count_ = 0;

  std::string receive_buffer_;
  size_t read_position_ = 0;  // The index of the first unread byte in `receive_buffer_`.
  uint64_t read_offset_ = 0;
  uint64_t received_offset_ = 0;
  uint64_t advertised_ack_ = 0;
  uint64_t advertised_window_end_ = 0;
  std::map<uint64_t, Segment> out_of_order_segments_;  // By offset.
  bool has_received_fin_ = false;

  MemberEvent<Connection, &Connection::flush> flush_event_;
  MemberEvent<Connection, &Connection::retransmit> retransmission_event_;
  MemberEvent<Connection, &Connection::send_delayed_ack> delayed_ack_event_;
  MemberEvent<Connection, &Connection::check_keep_alive> keep_alive_event_;
};

}  // namespace faultline::tcp
