#pragma once

#include <deque>

#include <faultline/world/tcp/connection.hpp>

namespace faultline::tcp {

struct ListeningSocket {
  ListeningSocket(Stack& owner, const SocketOptions& socket_options) : stack(owner), options(socket_options) {}

  Stack& stack;
  SocketOptions options;  // Inherited by each new connection.
  std::deque<std::shared_ptr<Connection>> accept_queue;
  Signal changed;
  SocketObserver* observer = nullptr;
  bool is_closed = false;
};

// The TCP state of one machine's kernel. It runs while the machine has power, whatever the state of the process.
class Stack final : public Device {
 public:
  explicit Stack(Machine& machine);
  ~Stack() override { drop_all_sockets(); }

  void on_crash(CrashMode mode) override;
  bool has_pending_output() const override;

  // False in the code of a dead process. See Scheduler::may_act.
  bool may_process_act() const { return machine_.scheduler.may_act(machine_); }

  // Returns false if `endpoint` has a listener. A listener on `any_address` gets the connections that no other one
  // matches.
  bool listen(Endpoint endpoint, std::shared_ptr<ListeningSocket> socket);
  void close_listener(Endpoint endpoint);
  // Returns the ephemeral ports in rotation. The caller skips those that are in use.
  uint16_t get_next_ephemeral_port();
  std::shared_ptr<Connection> create_connection(Machine& peer, const SocketOptions& options, uint64_t id = 0);
  void remove_connection(uint64_t id) { connections_.erase(id); }

  Machine& get_machine() const { return machine_; }
  // The machine's monotonic clock.
  Duration get_time() const { return machine_.clock.monotonic(machine_.scheduler.now()); }
  // `delay` is measured on the machine's clock.
  void schedule(Event& event, Duration delay);
  // A fault may kill or pause the process, or cut the power, before this returns.
  template <class Body>
  void send(Machine& to, Body body, Label label = reflect::message_label<Body>, ReturnAddress address = {});

  void receive(Connect request, const Packet& packet);
  void receive(Connect::Reply reply, const Packet& packet);
  void receive(Segment segment, const Packet& packet);
  void receive(Reset reset, const Packet& packet);

  // Owns the stack's events, so that a pause or kill of the process does not stop them. It has the machine's name and
  // id, and is always up.
  Actor kernel;

 private:
  struct HalfOpenConnection {
    Endpoint listener;
    Connect request;
  };

  uint64_t allocate_id();
  std::shared_ptr<Connection> find_connection(uint64_t id) const;
  void drop_all_sockets();

  Machine& machine_;
  uint32_t allocated_id_count_ = 0;
  uint32_t ephemeral_port_count_ = 0;
  std::map<Endpoint, std::shared_ptr<ListeningSocket>> listeners_;
  std::map<uint64_t, HalfOpenConnection> half_open_connections_;  // By the id sent in a SYN-ACK.
  std::map<uint64_t, std::shared_ptr<Connection>> connections_;
};

template <class Body>
struct KernelPacket final : TypedPacket<KernelPacket<Body>, Body> {
  using TypedPacket<KernelPacket, Body>::TypedPacket;

  Fiber* fire() override {
    Machine& to = this->receiver();
    if (!to.network.admit(*this, !this->is_reply() && to.state == Actor::State::up)) return nullptr;
    const std::unique_ptr<KernelPacket> self(this);
    const bool had_received = to.has_received;
    to.network.record_receipt(*this);
    // A refusal or a reset does not show that the run tested anything.
    if constexpr (!std::is_same_v<Body, Segment>) to.has_received = had_received;
    to.get_device<Stack>().receive(std::move(this->body), *this);
    return nullptr;
  }
};

template <class Body>
void Stack::send(Machine& to, Body body, Label label, ReturnAddress address) {
  Digest contents;
  contents.add(body);
  Packet& packet = *new KernelPacket<Body>(label, address, true, std::move(body));
  packet.owner = &to.get_device<Stack>().kernel;
  machine_.network.transmit(machine_, to, packet, contents);
}

}  // namespace faultline::tcp
