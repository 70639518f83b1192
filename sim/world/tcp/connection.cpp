#include <faultline/world/tcp/stack.hpp>

namespace faultline::tcp {
namespace {

constexpr uint64_t max_segment_size = 16 << 10;
// Linux's TCP_TIMEOUT_INIT, TCP_RTO_MIN and TCP_RTO_MAX.
constexpr Duration initial_syn_timeout = 1s;
constexpr Duration min_retransmission_timeout = 200ms;
constexpr Duration max_retransmission_timeout = 120s;

}  // namespace

Connection::Connection(Stack& owner, const SocketOptions& options, Machine& peer_machine, uint64_t id)
    : stack(owner),
      peer(peer_machine),
      options_(options),
      id_(id),
      flush_event_(*this, owner.kernel),
      retransmission_event_(*this, owner.kernel),
      delayed_ack_event_(*this, owner.kernel),
      keep_alive_event_(*this, owner.kernel) {
  keep_alive_event_.is_daemon = true;
}

void Connection::connect(Endpoint source, Endpoint destination) {
  local_endpoint_ = source;
  peer_endpoint_ = destination;
  retransmission_timeout_ = initial_syn_timeout;
  schedule_flush();
}

void Connection::accept(const Connect& request, uint64_t peer_id) {
  local_endpoint_ = request.destination;
  peer_endpoint_ = request.source;
  is_server_ = true;
  establish(peer_id);
}

void Connection::establish(uint64_t peer_id) {
  peer_id_ = peer_id;
  retransmission_timeout_ = min_retransmission_timeout;
  retransmission_event_.cancel();
  time_without_ack_ = 0ns;
  last_receive_time_ = stack.get_time();
  is_probe_due_ = true;
  changed.notify_all();
  schedule_flush();
  if (options_.has_keep_alive) stack.schedule(keep_alive_event_, options_.keep_alive_idle_time);
  if (observer != nullptr) observer->on_writable();
}

void Connection::set_options(const SocketOptions& options) {
  const bool was_full = get_send_space() == 0;
  options_ = options;
  keep_alive_event_.cancel();
  if (!was_established() || get_status() != StreamStatus::ok) return;
  if (options_.has_keep_alive)
    stack.schedule(keep_alive_event_,
                   std::max(options_.keep_alive_idle_time - (stack.get_time() - last_receive_time_), 0ns));
  if (observer != nullptr && was_full && get_send_space() > 0) observer->on_writable();
}

void Connection::fail(StreamStatus cause) {
  if (error_ != StreamStatus::ok) return;
  error_ = cause;
  retransmission_event_.cancel();
  flush_event_.cancel();
  delayed_ack_event_.cancel();
  keep_alive_event_.cancel();
  changed.notify_all();
  if (observer != nullptr) observer->on_failed();
  stack.remove_connection(id_);
}

void Connection::receive(Segment segment) {
  const bool was_full = get_send_space() == 0;
  const uint64_t previous_offset = received_offset_;
  last_receive_time_ = stack.get_time();
  unanswered_probe_count_ = 0;
  process_ack(segment);
  if (segment.requests_ack)
    schedule_ack(!segment.bytes.empty() && !segment.fin && segment.offset == received_offset_ &&
                 out_of_order_segments_.empty() &&
                 segment.offset + segment.bytes.size() <
                     std::min(advertised_ack_ + max_segment_size, advertised_window_end_));
  if (!segment.bytes.empty() || segment.fin) process_payload(std::move(segment));
  changed.notify_all();
  schedule_flush();
  if (observer != nullptr && received_offset_ > previous_offset) observer->on_readable();
  if (observer != nullptr && was_full && get_send_space() > 0) observer->on_writable();
}

void Connection::schedule_ack(bool may_delay) {
  if (!may_delay || options_.ack_delay == 0ns)
    is_ack_due_ = true;
  else if (!delayed_ack_event_.pending())
    stack.schedule(delayed_ack_event_, options_.ack_delay);
}

void Connection::send_delayed_ack() {
  is_ack_due_ = true;
  flush();
}

void Connection::process_ack(const Segment& segment) {
  time_without_ack_ = 0ns;
  send_window_end_ = std::max(send_window_end_, segment.window_end);
  if (std::exchange(has_received_segment_, true) && segment.ack <= acked_offset_) return;
  send_buffer_.erase(0, segment.ack - acked_offset_);
  acked_offset_ = segment.ack;
  sent_offset_ = std::max(sent_offset_, acked_offset_);
  retransmission_timeout_ = min_retransmission_timeout;
  retransmission_event_.cancel();
}

void Connection::process_payload(Segment segment) {
  auto& segments = out_of_order_segments_;
  const uint64_t offset = segment.offset;
  segments.insert_or_assign(offset, std::move(segment));
  for (; !segments.empty() && segments.begin()->first <= received_offset_; segments.erase(segments.begin())) {
    const Segment& next = segments.begin()->second;
    const uint64_t end = next.offset + next.bytes.size();
    if (end > received_offset_) receive_buffer_.append(next.bytes, received_offset_ - next.offset);
    received_offset_ = std::max(received_offset_, end + (next.fin ? 1 : 0));
    has_received_fin_ = has_received_fin_ || next.fin;
  }
}

bool Connection::has_pending_output() const {
  const bool is_window_closed = has_received_segment_ && acked_offset_ >= send_window_end_ && !send_buffer_.empty();
  return acked_offset_ < get_write_end() && !is_window_closed;
}

void Connection::schedule_flush() {
  if (error_ == StreamStatus::ok && !flush_event_.pending()) stack.schedule(flush_event_, 0ns);
}

void Connection::flush() {
  // A fault inside a send may remove this connection from the stack.
  const auto self = shared_from_this();
  if (is_aborted_ || (is_closed_ && read_position_ < receive_buffer_.size())) {
    fail(StreamStatus::closed);
    return stack.send(peer, Reset{peer_id_});
  }
  if (is_connecting()) {
    stack.schedule(retransmission_event_, get_retransmission_delay());
    return stack.send(peer, Connect{local_endpoint_, peer_endpoint_, id_});
  }
  const uint64_t send_end = std::min(written_offset_, send_window_end_);
  for (bool is_first = true; sent_offset_ < send_end; is_first = false) {
    const uint64_t pending_size = std::min(send_end - sent_offset_, max_segment_size);
    const uint64_t size = is_first ? choose_first_segment_size(pending_size) : pending_size;
    send_segment(send_buffer_.substr(send_buffer_.size() - (written_offset_ - sent_offset_), size),
                 is_write_shut_down_ && sent_offset_ + size == written_offset_, true);
  }
  if (is_write_shut_down_ && sent_offset_ == written_offset_) send_segment("", true, true);
  if (is_ack_due_ || is_probe_due_) send_segment("", false, is_probe_due_);
  if (error_ != StreamStatus::ok) return;
  if (is_awaiting_ack() && !retransmission_event_.pending())
    stack.schedule(retransmission_event_, get_retransmission_delay());
  if (is_closed_ && has_received_fin_ && !is_awaiting_ack()) fail(StreamStatus::closed);
}

// One short segment exposes a reader that expects a whole message, and costs far less than making all of them short.
uint64_t Connection::choose_first_segment_size(uint64_t pending_size) {
  static constexpr ChoiceDescriptor split{"split", ChoiceKind::workload};
  constexpr uint64_t ethernet_segment_size = 1448;
  Machine& machine = stack.get_machine();
  if (!options_.may_split_output || pending_size <= ethernet_segment_size || &peer == &machine) return pending_size;
  Choices& choices = machine.scheduler.choices;
  const bool is_split = choices.choose_bool(choices.next_point(machine, "tcp-output"), split, Probability::one_in(2));
  return is_split ? ethernet_segment_size : pending_size;
}

void Connection::send_segment(std::string bytes, bool fin, bool requests_ack) {
  const uint64_t offset = std::exchange(sent_offset_, sent_offset_ + bytes.size() + (fin ? 1 : 0));
  is_ack_due_ = is_probe_due_ = false;
  delayed_ack_event_.cancel();
  advertised_ack_ = received_offset_;
  advertised_window_end_ = std::max(advertised_window_end_, read_offset_ + options_.receive_buffer_bytes);
  if (error_ != StreamStatus::ok) return;
  const Label label = get_label(offset, bytes, fin);
  max_sent_offset_ = std::max(max_sent_offset_, sent_offset_);
  stack.send(
      peer,
      Segment{peer_id_, id_, offset, std::move(bytes), fin, requests_ack, received_offset_, advertised_window_end_},
      label);
}

Label Connection::get_label(uint64_t offset, std::string_view bytes, bool fin) const {
  if (options_.get_segment_label == nullptr) return reflect::message_label<Segment>;
  using Kind = SegmentSummary::Kind;
  Kind kind = bytes.empty() ? Kind::fin : Kind::data;
  if (offset < max_sent_offset_) kind = Kind::retransmission;
  if (bytes.empty() && !fin) kind = Kind::ack;
  return options_.get_segment_label({kind, (is_server_ ? local_endpoint_ : peer_endpoint_).port, is_server_, bytes});
}

Duration Connection::get_retransmission_delay() const {
  const Duration limit = std::min(options_.user_timeout, is_connecting() ? options_.connect_timeout : forever);
  return std::clamp(time_until(limit, time_without_ack_), 0ns, retransmission_timeout_);
}

// If the peer's window is closed, this sends a zero-window probe.
void Connection::retransmit() {
  const auto self = shared_from_this();
  time_without_ack_ += get_retransmission_delay();
  if (get_retransmission_delay() == 0ns || (!is_connecting() && time_without_ack_ > options_.retransmission_limit))
    return fail(StreamStatus::lost);
  retransmission_timeout_ = std::min(retransmission_timeout_ * 2, max_retransmission_timeout);
  sent_offset_ = acked_offset_;
  is_probe_due_ = true;
  flush();
}

// As on Linux, a user timeout replaces the probe count, and unacknowledged data suspends the probes.
void Connection::check_keep_alive() {
  const auto self = shared_from_this();
  if (is_awaiting_ack()) return stack.schedule(keep_alive_event_, options_.keep_alive_idle_time);
  const Duration idle_time = stack.get_time() - last_receive_time_;
  if (idle_time < options_.keep_alive_idle_time)
    return stack.schedule(keep_alive_event_, options_.keep_alive_idle_time - idle_time);
  if (options_.user_timeout == forever ? unanswered_probe_count_ >= options_.keep_alive_probe_count
                                       : unanswered_probe_count_ > 0 && idle_time >= options_.user_timeout) {
    fail(StreamStatus::lost);
    return stack.send(peer, Reset{peer_id_});
  }
  ++unanswered_probe_count_;
  stack.schedule(keep_alive_event_, options_.keep_alive_interval);
  is_probe_due_ = true;
  flush();
}

Stream::Read Connection::read(size_t size) {
  if (is_closed_) return {StreamStatus::closed};
  if (get_unread_size() == 0) return {has_received_fin_ ? StreamStatus::end : error_};
  Stream::Read result{StreamStatus::ok, receive_buffer_.substr(read_position_, size)};
  consume(size);
  return result;
}

void Connection::consume(size_t size) {
  read_offset_ += size;
  read_position_ += size;
  if (read_position_ >= get_unread_size()) receive_buffer_.erase(0, std::exchange(read_position_, 0));
  if (read_offset_ + options_.receive_buffer_bytes / 2 >= advertised_window_end_ && !has_received_fin_) {
    is_ack_due_ = true;
    schedule_flush();
  }
}

Stream::Written Connection::write(std::string_view bytes) {
  if (get_status() != StreamStatus::ok) return {get_status(), 0};
  if (is_write_shut_down_) return {StreamStatus::closed, 0};
  const size_t size = std::min(bytes.size(), get_send_space());
  send_buffer_ += bytes.substr(0, size);
  written_offset_ += size;
  schedule_flush();
  return {StreamStatus::ok, size};
}

void Connection::shutdown_write() {
  is_write_shut_down_ = true;
  changed.notify_all();
  schedule_flush();
}

void Connection::close() {
  if (std::exchange(is_closed_, true)) return;
  observer = nullptr;
  keep_alive_event_.cancel();
  is_connecting() ? fail(StreamStatus::closed) : shutdown_write();
}

void Connection::abort() {
  is_aborted_ = true;
  close();
}

}  // namespace faultline::tcp
