#include <faultline/world/tcp/stack.hpp>

namespace faultline::tcp {

Stack::Stack(Machine& machine) : kernel(machine.name, machine.id), machine_(machine) {
  kernel.role = machine.role;
  kernel.state = Actor::State::up;
}

void Stack::on_crash(CrashMode mode) {
  if (mode != CrashMode::kill) return drop_all_sockets();
  while (!listeners_.empty()) close_listener(listeners_.begin()->first);
  // A copy, since closing a connection may remove it.
  for (const auto& [id, connection] : auto(connections_)) connection->close();
}

void Stack::drop_all_sockets() {
  listeners_.clear();
  half_open_connections_.clear();
  for (const auto& [id, connection] : std::exchange(connections_, {})) connection->fail(StreamStatus::closed);
}

bool Stack::has_pending_output() const {
  return !machine_.gone && std::ranges::any_of(connections_, [](const auto& entry) {
    return !entry.second->peer.gone && entry.second->has_pending_output();
  });
}

bool Stack::listen(Endpoint endpoint, std::shared_ptr<ListeningSocket> socket) {
  return listeners_.emplace(endpoint, std::move(socket)).second;
}

void Stack::close_listener(Endpoint endpoint) {
  const auto entry = listeners_.extract(endpoint);
  if (entry.empty()) return;
  ListeningSocket& socket = *entry.mapped();
  socket.is_closed = true;
  socket.changed.notify_all();
  for (const auto& connection : std::exchange(socket.accept_queue, {})) connection->abort();
  std::erase_if(half_open_connections_, [&](const auto& half_open) { return half_open.second.listener == endpoint; });
}

uint16_t Stack::get_next_ephemeral_port() {
  constexpr uint32_t port_count = last_ephemeral_port - first_ephemeral_port + 1;
  return static_cast<uint16_t>(first_ephemeral_port + ephemeral_port_count_++ % port_count);
}

// Decimal, so that a trace shows the incarnation.
uint64_t Stack::allocate_id() { return machine_.incarnation * uint64_t{10'000'000'000} + ++allocated_id_count_; }

std::shared_ptr<Connection> Stack::create_connection(Machine& peer, const SocketOptions& options, uint64_t id) {
  if (id == 0) id = allocate_id();
  return connections_[id] = std::make_shared<Connection>(*this, options, peer, id);
}

std::shared_ptr<Connection> Stack::find_connection(uint64_t id) const {
  const auto found = connections_.find(id);
  return found != connections_.end() ? found->second : nullptr;
}

void Stack::schedule(Event& event, Duration delay) {
  machine_.scheduler.schedule(event, machine_.clock.deadline(machine_.scheduler.now(), delay));
}

void Stack::receive(Connect request, const Packet& packet) {
  const Endpoint listener =
      listeners_.contains(request.destination) ? request.destination : Endpoint{any_address, request.destination.port};
  const uint64_t id = listeners_.contains(listener) ? allocate_id() : 0;
  if (id != 0) half_open_connections_.emplace(id, HalfOpenConnection{listener, request});
  send(*packet.sender, Connect::Reply{request.from, id}, reflect::message_label<Connect, true>, packet.reply_to);
}

void Stack::receive(Connect::Reply reply, const Packet& /*packet*/) {
  const auto connection = find_connection(reply.to);
  if (connection == nullptr || !connection->is_connecting()) return;
  reply.from != 0 ? connection->establish(reply.from) : connection->fail(StreamStatus::refused);
}

void Stack::receive(Segment segment, const Packet& packet) {
  Machine& peer = *packet.sender;
  // A connection enters the accept queue only at its first segment, since a Connect may be an old duplicate.
  if (const auto half_open = half_open_connections_.extract(segment.to); !half_open.empty()) {
    ListeningSocket& socket = *listeners_.at(half_open.mapped().listener);
    socket.accept_queue.emplace_back(create_connection(peer, socket.options, segment.to))
        ->accept(half_open.mapped().request, segment.from);
    socket.changed.notify_one();
    if (socket.observer != nullptr) socket.observer->on_readable();
  }
  if (const auto connection = find_connection(segment.to)) {
    if (!machine_.network.choose_connection_reset(machine_, peer)) return connection->receive(std::move(segment));
    connection->fail(StreamStatus::reset);
  }
  send(peer, Reset{segment.from});
}

void Stack::receive(Reset reset, const Packet& /*packet*/) {
  if (const auto connection = find_connection(reset.to)) connection->fail(StreamStatus::reset);
}

}  // namespace faultline::tcp
