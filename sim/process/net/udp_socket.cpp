// UDP sockets. Each datagram is one message of the network, so it can be lost, duplicated or reordered. A datagram to
// the sender's own machine arrives at once.

#include <faultline/process/kernel/time_values.hpp>
#include <faultline/process/net/interfaces.hpp>
#include <faultline/process/net/internet_socket.hpp>
#include <faultline/process/net/payload_labels.hpp>

namespace faultline::process {
namespace {

struct Datagram {
  std::string describe() const {
    return fmt::format("{}port={} source_port={}", is_port_unreachable ? "" : tcp::format_payload(bytes) + ' ',
                       destination.port, source.port);
  }

  tcp::Endpoint source;
  tcp::Endpoint destination;
  std::string bytes;
  bool is_port_unreachable = false;  // The ICMP error for an earlier datagram in the other direction.
};

class UdpStack final : public Device {
 public:
  explicit UdpStack(Machine& machine)
      : machine_(machine), flush_event_(*this, machine.get_device<tcp::Stack>().kernel) {}

  void on_crash(CrashMode mode) override {
    if (mode != CrashMode::kill) output_queue_.clear();
  }
  bool has_pending_output() const override { return !output_queue_.empty(); }

  // Transmits from an event, because a fault may end the process inside any transmission.
  void send(Machine& receiver, Datagram datagram) {
    if (&receiver == &machine_) return receive(machine_, std::move(datagram));
    output_queue_.emplace_back(&receiver, std::move(datagram));
    if (!flush_event_.pending()) machine_.scheduler.schedule(flush_event_, machine_.scheduler.now());
  }
  void receive(Machine& sender, Datagram datagram);

  PortTable ports;

 private:
  void flush();

  Machine& machine_;
  std::deque<std::pair<Machine*, Datagram>> output_queue_;
  MemberEvent<UdpStack, &UdpStack::flush> flush_event_;
};

struct DatagramPacket final : TypedPacket<DatagramPacket, Datagram> {
  using TypedPacket::TypedPacket;

  Fiber* fire() override {
    Machine& to = receiver();
    if (!to.network.admit(*this, to.state == Actor::State::up)) return nullptr;
    const std::unique_ptr<DatagramPacket> self(this);
    to.network.record_receipt(*this);
    to.get_device<UdpStack>().receive(*sender, std::move(body));
    return nullptr;
  }
};

class UdpSocket final : public InternetSocket {
 public:
  UdpSocket(Kernel& kernel, int type_and_flags)
      : InternetSocket(kernel, type_and_flags, IPPROTO_UDP, kernel.machine.get_device<UdpStack>().ports) {}

  int64_t connect(Task& /*task*/, std::string_view address) override {
    if (is_unspecified_family(address)) return route_.reset(), 0;
    route_.emplace(find_route(decode_address(address)));
    bind_if_unbound();
    return 0;
  }

  int64_t shut_down(bool stops_reads, bool stops_writes) override {
    is_read_shut_down_ = is_read_shut_down_ || stops_reads;
    is_write_shut_down_ = is_write_shut_down_ || stops_writes;
    changed.notify();
    return route_ ? 0 : -ENOTCONN;
  }

  std::string get_local_address() const override {
    return encode_address({route_ ? route_->source_address : bound_endpoint_.address, bound_endpoint_.port});
  }
  std::string get_peer_address() const override { return route_ ? encode_address(route_->destination) : ""; }

  uint32_t poll(Task& /*task*/) override {
    uint32_t events = POLLOUT | (queue_.is_empty() ? 0 : POLLIN) | (error_ != 0 ? POLLERR : 0);
    if (is_read_shut_down_) events |= POLLIN | POLLRDHUP | (is_write_shut_down_ ? POLLHUP : 0);
    return events;
  }

  // Returns 0 if `datagram` is not for this socket. Of several sockets, the one with the highest score receives it.
  int get_match_score(const Datagram& datagram) const {
    const bool is_wildcard = bound_endpoint_.address == tcp::any_address;
    if (!is_wildcard && bound_endpoint_.address != datagram.destination.address) return 0;
    if (route_) return route_->destination == datagram.source ? 3 : 0;
    return is_wildcard ? 1 : 2;
  }

  void deliver(Datagram datagram) {
    if (datagram.is_port_unreachable) {
      if (!route_ && get_setting(SOL_IP, IP_RECVERR) == 0) return;
      error_ = ECONNREFUSED;
      return changed.notify(POLLERR);
    }
    if (std::cmp_greater(queue_.get_charged_size(), get_setting(SOL_SOCKET, SO_RCVBUF))) return;
    queue_.push({std::move(datagram.bytes),
                 {.address = encode_address(datagram.source), .controls = get_controls(datagram.destination.address)}});
    changed.notify(POLLIN);
  }

 private:
  int64_t send_bytes(Task& /*task*/, std::string_view bytes, const Envelope& envelope, int call_flags) override {
    constexpr size_t max_datagram_size = 65'507;
    if ((call_flags & MSG_MORE) != 0) kernel_.report_unsupported("MSG_MORE on a UDP socket");
    if (bytes.size() > max_datagram_size) return -EMSGSIZE;
    if (envelope.address.empty() && !route_) return -EDESTADDRREQ;
    Route route = envelope.address.empty() ? *route_ : find_route(decode_address(envelope.address));
    if (route.destination.port == 0) return -EINVAL;
    for (const ControlMessage& control : envelope.controls) {
      if (control.level != SOL_IP || control.type != IP_PKTINFO) continue;
      const uint32_t source_address = ntohl(from_bytes<in_pktinfo>(control.bytes).ipi_spec_dst.s_addr);
      if (!is_local_address(source_address)) return -ENETUNREACH;
      if (source_address != tcp::any_address) route.source_address = source_address;
    }
    bind_if_unbound();
    if (&route.machine != &kernel_.machine) kernel_.synchronize_with_world();
    if (error_ != 0) return take_error();
    if (is_write_shut_down_) return -EPIPE;
    kernel_.machine.get_device<UdpStack>().send(
        route.machine, {{route.source_address, bound_endpoint_.port}, route.destination, std::string(bytes)});
    return std::ssize(bytes);
  }

  int64_t receive_bytes(Task& task, SocketMessage& message, size_t max_size, int call_flags) override {
    const auto is_ready = [&] { return !queue_.is_empty() || error_ != 0 || is_read_shut_down_; };
    if (const int64_t error = wait_until_ready(task, changed, get_deadline(SO_RCVTIMEO, call_flags), is_ready))
      return error;
    if (error_ != 0 || queue_.is_empty()) return take_error();
    return queue_.receive_datagram(message, max_size, (call_flags & MSG_PEEK) != 0);
  }

  size_t get_unread_size() const override { return queue_.get_next_size(); }

  std::vector<ControlMessage> get_controls(uint32_t destination_address) const {
    std::vector<ControlMessage> controls;
    if (get_setting(SOL_SOCKET, SO_TIMESTAMPNS) != 0)
      controls.push_back({SOL_SOCKET, SCM_TIMESTAMPNS, to_bytes(to_timespec(kernel_.get_wall_time()))});
    else if (get_setting(SOL_SOCKET, SO_TIMESTAMP) != 0)
      controls.push_back({SOL_SOCKET, SCM_TIMESTAMP, to_bytes(to_timeval(kernel_.get_wall_time()))});
    if (get_setting(SOL_IP, IP_PKTINFO) != 0) {
      const in_addr address{htonl(destination_address)};
      const int index = tcp::is_loopback(destination_address) ? loopback_interface_index : ethernet_interface_index;
      controls.push_back({SOL_IP, IP_PKTINFO, to_bytes(in_pktinfo{index, address, address})});
    }
    if (get_setting(SOL_IP, IP_RECVTTL) != 0) controls.push_back({SOL_IP, IP_TTL, to_bytes(64)});
    if (get_setting(SOL_IP, IP_RECVTOS) != 0) controls.push_back({SOL_IP, IP_TOS, std::string(1, '\0')});
    return controls;
  }

  std::optional<Route> route_;  // Set by connect.
  MessageQueue queue_;
  bool is_read_shut_down_ = false;
  bool is_write_shut_down_ = false;
};

void UdpStack::receive(Machine& sender, Datagram datagram) {
  UdpSocket* best_socket = nullptr;
  int best_score = 1;
  for (auto [entry, end] = ports.equal_range(datagram.destination.port); entry != end; ++entry) {
    auto* socket = static_cast<UdpSocket*>(entry->second);
    if (const int score = socket->get_match_score(datagram); score >= best_score) {
      best_socket = socket;
      best_score = score;
    }
  }
  if (best_socket != nullptr) return best_socket->deliver(std::move(datagram));
  if (!datagram.is_port_unreachable) send(sender, {datagram.destination, datagram.source, "", true});
}

void UdpStack::flush() {
  while (!output_queue_.empty()) {
    auto [receiver, datagram] = std::move(output_queue_.front());
    output_queue_.pop_front();
    const Label label = datagram.is_port_unreachable
                            ? Label("udp.unreachable")
                            : get_datagram_label(datagram.source.port, datagram.destination.port, datagram.bytes);
    Digest contents;
    contents.add(datagram);
    Packet& packet = *new DatagramPacket(label, {}, true, std::move(datagram));
    packet.owner = &receiver->get_device<tcp::Stack>().kernel;
    machine_.network.transmit(machine_, *receiver, packet, contents);
  }
}

}  // namespace

std::shared_ptr<Socket> make_udp_socket(Kernel& kernel, int type_and_flags) {
  return std::make_shared<UdpSocket>(kernel, type_and_flags);
}

}  // namespace faultline::process
