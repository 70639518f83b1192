// Sockets between nodes. conformance_test.cpp covers those within one node.

#include <faultline/process/net/payload_labels.hpp>
#include <faultline/world/tcp/tcp.hpp>

#include "support/processes.hpp"
#include "support/worlds.hpp"

namespace faultline::test {
namespace {

ProcessOptions make_python_program(const std::string& code) {
  return {.command = {"/usr/bin/python3", "-ISuc", "import errno, time\nfrom _socket import *\n" + code}};
}

// Accepts one connection on port 80, and passes it to `use`.
NodeId add_stream_server(World& world, const std::function<void(Node&, Stream)>& use) {
  return world.add_node("server", [use](Node& node) { use(node, *node.make<Tcp>(node).listen(80).accept()); });
}

std::string get_data_label(std::string_view bytes, bool is_from_server, uint16_t port = 80) {
  return process::get_segment_label({tcp::SegmentSummary::Kind::data, port, is_from_server, bytes}).text;
}

}  // namespace

TEST_CASE("a C++ client talks to a program, which sees the addresses of both ends") {
  const ProcessOptions server = make_python_program(R"(
import os
listener = socket()
listener.bind(("0.0.0.0", 80))
listener.listen()
descriptor, peer = listener._accept()
os.write(descriptor, f"{os.read(descriptor, 9).decode()} {peer} {socket(fileno=os.dup(descriptor)).getsockname()}".encode())
os.close(descriptor)
time.sleep(1000))");
  std::string reply;
  require_ok(run_guests([&](World& world) {
               const NodeId node_id = world.add_process("server", server);
               world.add_client("client", [&, node_id](Node& node) {
                 node.sleep(1s);
                 const Stream stream = node.make<Tcp>(node).connect(node_id, 80);
                 node.always(stream.write("hello") == StreamStatus::ok, "connected");
                 reply = stream.read_exactly(SIZE_MAX).bytes;
               });
             }).result);
  CHECK(reply == "hello ('10.0.0.2', 32768) ('10.0.0.1', 80)");
}

TEST_CASE("a program's read can return part of a write that exceeds Ethernet's segment size") {
  const ProcessOptions server = make_python_program(R"(
listener = socket()
listener.bind(("0.0.0.0", 80))
listener.listen()
stream = socket(fileno=listener._accept()[0])
for _ in range(40):
    size = len(stream.recv(4000))
    print(size)
    while size < 2000:
        size += len(stream.recv(4000))
    stream.send(b"k")
time.sleep(1000))");
  const ProcessOptions client = make_python_program(R"(
time.sleep(1)
stream = socket()
stream.connect((b"server", 80))
for _ in range(40):
    stream.sendall(b"x" * 2000)
    stream.recv(1))");
  const GuestRun run = run_guests([&](World& world) {
    world.add_process("server", server);
    world.add_process_client("client", client);
  });
  require_ok(run.result);
  CHECK_THAT(run.output, contains("1448\n") && contains("2000\n"));
}

TEST_CASE("a program's keep-alives detect that its peer has lost power") {
  const ProcessOptions client = make_python_program(R"(
stream = socket()
stream.setsockopt(SOL_SOCKET, SO_KEEPALIVE, 1)
for option, value in (TCP_KEEPIDLE, 5), (TCP_KEEPINTVL, 2), (TCP_KEEPCNT, 3):
    stream.setsockopt(SOL_TCP, option, value)
stream.connect((b"server", 80))
start_time = time.monotonic()
try:
    stream.recv(1)
except OSError as error:
    print(errno.errorcode[error.errno], round(time.monotonic() - start_time)))");
  CHECK(run_guests([&](World& world) {
          const NodeId server = add_stream_server(world, [](Node&, const Stream& stream) { stream.read(1); });
          world.add_process_client("client", client);
          world.faults().at(2s, {FaultKind::crash, server, 60s});
        }).output == "ETIMEDOUT 11\n");
}

TEST_CASE("datagrams between programs meet the network's faults") {
  const ProcessOptions server = make_python_program(R"(
server = socket(AF_INET, SOCK_DGRAM)
server.bind((b"server", 53))
while True:
    server.sendto(*server.recvfrom(9)))");
  const ProcessOptions client = make_python_program(R"(
client = socket(AF_INET, SOCK_DGRAM)
client.settimeout(1)
for port in 53, 53, 53, 54:
    time.sleep(2)
    client.connect((b"server", port))
    client.send(b"query")
    try:
        print(client.recv(9))
    except OSError as error:
        print(type(error).__name__))");
  CHECK(run_guests([&](World& world) {
          world.faults().at(3s, {FaultKind::isolate, world.add_process("server", server), 2s});
          world.add_process_client("client", client);
        }).output == "b'query'\nTimeoutError\nb'query'\nConnectionRefusedError\n");
}

TEST_CASE("a crash at a `sends` point follows the transmission of those bytes, and precedes the next write") {
  ProcessOptions sender = make_python_program(R"(
stream = socket()
stream.connect((b"server", 80))
time.sleep(1)
for word in b"PREPARE ", b"COMMIT ", b"END":
    stream.send(word)
time.sleep(1000))");
  sender.points = {{.name = "committing", .sends = "COMMIT"}};
  std::string received;
  run_guests([&](World& world) {
    add_stream_server(world, [&](Node&, const Stream& stream) { received = stream.read_exactly(99, 5s).bytes; });
    world.faults().at_point("committing", {FaultKind::crash, world.add_process("sender", sender), 60s});
    world.run_for(10s);
  });
  CHECK(received == "PREPARE COMMIT ");
}

TEST_CASE("a socket operation that is not modelled leaves the run without a verdict") {
  const auto [code, operation] = GENERATE(table<std::string, std::string>({
      {"socket().setsockopt(SOL_SOCKET, SO_RCVLOWAT, 9)", "SO_RCVLOWAT"},
      {"socket().setsockopt(SOL_SOCKET, 999, 1)", "option 999"},
      {"socketpair()[0].send(b'a', MSG_OOB)", "MSG_OOB"},
  }));
  const RunResult result = run_guest(make_python_program(code).command).result;
  CHECK(result.verdict == Verdict::unknown);
  CHECK(result.detail.contains(operation));
}

TEST_CASE("a packet's label names its port, command and direction, and no argument") {
  using namespace std::string_view_literals;
  CHECK(get_data_label("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n", false, 6379) == "tcp6379.SET");
  CHECK(get_data_label("-MOVED 3300 10.0.0.2:6379\r\n", true, 6379) == "tcp6379.MOVED.reply");
  CHECK(get_data_label("*1\r\n$5\r\nvalue\r\n", true, 6379) == "tcp6379.16B.reply");
  CHECK(get_data_label("Q\0\0\0\x0b"
                       "COMMIT\0"sv,
                       false, 5432) == "tcp5432.COMMIT");
  CHECK(get_data_label("GET /item/7 HTTP/1.1\r\n", false) == "tcp80.GET");
  CHECK(get_data_label("HTTP/1.1 404 Not Found\r\n", true) == "tcp80.404.reply");
  CHECK(get_data_label(std::string(100, '\0'), false, 40'000) == "tcp.128B");
  CHECK(get_data_label("*", false) == "tcp80.16B");
}

}  // namespace faultline::test
