// The non-blocking interface of the TCP stack, on which the sockets of programs are built.

#include <faultline/world/tcp/stack.hpp>

#include "support/worlds.hpp"

namespace faultline::test {
namespace {

constexpr uint16_t echo_port = 7;

struct EdgeCounter final : tcp::SocketObserver {
  void on_readable() override { ++readable_count; }
  void on_writable() override { ++writable_count; }
  void on_failed() override { ++failure_count; }

  int readable_count = 0;
  int writable_count = 0;
  int failure_count = 0;
};

NodeId add_echo_server(World& world) {
  return world.add_node("server", [](Node& node) {
    Listener& listener = node.make<Tcp>(node).listen(echo_port);
    while (const auto stream = listener.accept())
      node.spawn([stream] {
        while (const auto part = stream->read(100'000)) stream->write(part.bytes);
      });
  });
}

std::shared_ptr<tcp::Connection> start_connection(Node& node, NodeId server, const tcp::SocketOptions& options,
                                                  uint32_t address) {
  auto& stack = node.get_device<tcp::Stack>();
  auto connection = stack.create_connection(stack.get_machine().network.machine(server), options);
  connection->connect({tcp::get_address(node.id()), stack.get_next_ephemeral_port()}, {address, echo_port});
  return connection;
}

// Runs `use` on a connection to an echo server that is isolated from the time `isolation_time` on.
void run_with_connection(const tcp::SocketOptions& options, Duration isolation_time,
                         const std::function<void(Node&, tcp::Connection&)>& use) {
  require_ok(simulate([&](World& world) {
    const NodeId server = add_echo_server(world);
    const NodeId client = world.add_client("client", [&, server](Node& node) {
      node.sleep(1ms);
      const auto connection = start_connection(node, server, options, tcp::get_address(server));
      use(node, *connection);
      node.always(true, "the client has finished");
      connection->fail(StreamStatus::closed);
    });
    world.set_patience(1h);
    world.after(isolation_time, [&world, server, client] { world.network().set_between(server, client, {.loss = 1}); });
  }));
}

Duration wait_for_failure(Node& node, tcp::Connection& connection) {
  node.wait_until(connection.changed, [&] { return connection.get_status() != StreamStatus::ok; }, 20min);
  return node.now();
}

}  // namespace

TEST_CASE("an observer gets one call for each edge, and peeking consumes nothing") {
  run_with_connection(tcp::SocketOptions({.buffer_bytes = 4}), 10s, [](Node& node, tcp::Connection& connection) {
    EdgeCounter edges;
    connection.observer = &edges;
    node.sleep(100ms);
    CHECK(edges.writable_count == 1);
    connection.write("a");
    node.sleep(100ms);
    CHECK(edges.readable_count == 1);
    CHECK(edges.writable_count == 1);
    CHECK(connection.peek() == "a");
    CHECK(connection.peek() == "a");
    connection.consume(1);
    CHECK(connection.write("bcdefg").count == 4);
    node.sleep(100ms);
    CHECK(edges.writable_count == 2);
    CHECK(edges.failure_count == 0);
    connection.close();
  });
}

TEST_CASE("keep-alives detect a silent peer, and leave a live connection open") {
  tcp::SocketOptions options({});
  options.has_keep_alive = true;
  options.keep_alive_idle_time = 10s;
  options.keep_alive_interval = 2s;
  options.keep_alive_probe_count = 3;
  run_with_connection(options, 35s, [](Node& node, tcp::Connection& connection) {
    const Duration failure_time = wait_for_failure(node, connection);
    CHECK(connection.get_status() == StreamStatus::lost);
    CHECK(failure_time > 46s);
    CHECK(failure_time < 46500ms);
  });
}

TEST_CASE("a user timeout and a connect timeout end a connection on time") {
  tcp::SocketOptions options({});
  options.user_timeout = 5s;
  run_with_connection(options, 1s, [](Node& node, tcp::Connection& connection) {
    node.sleep(2s - node.now());
    connection.write("a");
    CHECK(wait_for_failure(node, connection) == 7s);
  });
  options.user_timeout = forever;
  options.connect_timeout = 127s;
  run_with_connection(options, 0s, [](Node& node, tcp::Connection& connection) {
    CHECK(wait_for_failure(node, connection) == 127s + 1ms);
    CHECK(!connection.was_established());
  });
}

TEST_CASE("a listener on the loopback address refuses other machines, and an isolated machine still reaches it") {
  require_ok(simulate([](World& world) {
    const NodeId server = world.add_client("server", [](Node& node) {
      auto& stack = node.get_device<tcp::Stack>();
      const auto listener = std::make_shared<tcp::ListeningSocket>(stack, tcp::SocketOptions({}));
      stack.listen({tcp::loopback_address, echo_port}, listener);
      node.sleep(2s);
      const auto connection = start_connection(node, node.id(), listener->options, tcp::loopback_address);
      node.sleep(1ms);
      node.always(listener->accept_queue.size() == 1, "only the local connection is accepted");
      CHECK(listener->accept_queue.front()->get_peer_endpoint() == connection->get_local_endpoint());
      CHECK(listener->accept_queue.front()->get_local_endpoint() == connection->get_peer_endpoint());
    });
    world.add_client("client", [server](Node& node) {
      node.sleep(1ms);
      CHECK(node.make<Tcp>(node).connect(server, echo_port).status() == StreamStatus::refused);
    });
    world.faults().at(1s, {FaultKind::isolate, server, 10s});
  }));
}

TEST_CASE("a trace shows the bytes of a segment with C escapes") {
  CHECK(tcp::format_payload(std::string_view("GET \"k\"\r\n\0\xff", 11)) == R"(bytes="GET \"k\"\r\n\0\xff" size=11)");
}

}  // namespace faultline::test
