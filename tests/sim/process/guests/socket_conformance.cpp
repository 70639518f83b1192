// Prints the results of socket calls. The output must be the same on Linux and in the simulator. It uses only sockets
// that it creates itself, on the loopback interface.

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "descriptors.hpp"
#include "print_result.hpp"

namespace {

int set_option(int socket, int level, int name, int value) {
  return setsockopt(socket, level, name, &value, sizeof value);
}

int get_option(int socket, int level, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(socket, level, name, &value, &size) < 0 ? -1 : value;
}

long receive_bytes(int socket, size_t max_size, int flags = 0) { return recv(socket, buffer.data(), max_size, flags); }

SocketAddress make_unix_address(const std::string& name) {
  SocketAddress address{.size = static_cast<socklen_t>(sizeof(sa_family_t) + name.size())};
  address.storage.ss_family = AF_UNIX;
  name.copy(reinterpret_cast<sockaddr_un*>(&address.storage)->sun_path, name.size());
  return address;
}

int bind_to(int socket, SocketAddress address) { return bind(socket, address.get_pointer(), address.size); }

long send_to(int socket, size_t size, SocketAddress address) {
  return sendto(socket, buffer.data(), size, 0, address.get_pointer(), address.size);
}

void test_tcp_setup() {
  const int listener = open_loopback_socket(SOCK_STREAM | SOCK_NONBLOCK);
  const SocketAddress address = get_address(listener);
  const int client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  PRINT(get_events(client));
  PRINT(receive_bytes(client, 1));
  PRINT(send(client, "a", 1, MSG_NOSIGNAL));
  PRINT(shutdown(client, SHUT_WR));
  PRINT(bind_to(client, address));
  PRINT(bind_to(listener, address));
  PRINT(accept(listener, nullptr, nullptr));
  PRINT(connect_to(socket(AF_INET, SOCK_STREAM, 0), address));
  const int refused = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  PRINT(connect_to(refused, address));
  PRINT(get_events(refused, POLLOUT));
  PRINT(get_option(refused, SOL_SOCKET, SO_ERROR));
  PRINT(get_option(refused, SOL_SOCKET, SO_ERROR));

  PRINT(set_option(listener, SOL_TCP, TCP_NODELAY, 5));
  PRINT(listen(listener, 8));
  PRINT(get_option(listener, SOL_SOCKET, SO_ACCEPTCONN));
  PRINT(accept(listener, nullptr, nullptr));
  const int second_client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  PRINT(connect_to(second_client, address));
  PRINT(get_events(second_client, POLLOUT));
  PRINT(connect_to(second_client, address));
  PRINT(connect_to(second_client, address));
  PRINT(get_events(listener, POLLIN));
  SocketAddress peer;
  const int server = accept4(listener, peer.get_pointer(), &peer.size, SOCK_CLOEXEC);
  PRINT(peer == get_address(second_client));
  PRINT(get_address(server) == get_address(second_client, getpeername));
  PRINT(fcntl(server, F_GETFL));
  PRINT(fcntl(server, F_GETFD));
  PRINT(get_option(server, SOL_TCP, TCP_NODELAY));
  PRINT(get_option(server, SOL_SOCKET, SO_TYPE));
  PRINT(get_option(server, SOL_SOCKET, SO_PROTOCOL));
  PRINT(set_option(server, SOL_TCP, TCP_KEEPIDLE, 0));
  PRINT(set_option(server, SOL_SOCKET, SO_SNDBUF, 10'000));
  PRINT(get_option(server, SOL_SOCKET, SO_SNDBUF));
  PRINT(lseek(server, 0, SEEK_SET));
  PRINT(shutdown(listener, SHUT_RDWR));
  PRINT(accept(listener, nullptr, nullptr));
}

void test_stream(const char* name, Pair (*open_pair)()) {
  std::printf("%s\n", name);
  const auto [first, second] = open_pair();
  PRINT(receive_bytes(second, 9, MSG_DONTWAIT));
  const timeval timeout{0, 20'000};
  setsockopt(first, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  PRINT(receive_bytes(first, 9));
  PRINT(write(first, "hello", 5));
  PRINT(get_events(second, POLLIN));
  PRINT(get_unread_size(second));
  PRINT(receive_bytes(second, 9, MSG_PEEK));
  PRINT(receive_bytes(second, 2));
  PRINT(write(first, "world", 5));
  PRINT(receive_bytes(second, 8, MSG_WAITALL));
  PRINT(std::memcmp(buffer.data(), "lloworld", 8) == 0);
  PRINT(shutdown(first, SHUT_WR));
  PRINT(get_events(second, POLLRDHUP));
  PRINT(receive_bytes(second, 9));
  signal_count = 0;
  PRINT(write(first, "a", 1));
  PRINT(signal_count);
  PRINT(write(second, "a", 1));
  close(second);
  PRINT(get_events(first, POLLRDHUP));
  PRINT(receive_bytes(first, 9));
  PRINT(receive_bytes(first, 9));

  const auto [sender, closer] = open_pair();
  PRINT(write(sender, "unread", 6));
  get_events(closer, POLLIN);
  close(closer);
  PRINT(get_events(sender, POLLRDHUP));
  PRINT(receive_bytes(sender, 9));
  PRINT(receive_bytes(sender, 9));
  PRINT(send(sender, "a", 1, MSG_NOSIGNAL));
}

// A blocking write of more than any buffer holds completes, and its bytes arrive in order.
void test_large_transfer(int reader, int writer) {
  std::string sent(size_t{1} << 20, '\0');
  for (size_t index = 0; index < sent.size(); ++index) sent[index] = static_cast<char>(index % 251);
  if (fork() == 0) _exit(write(writer, sent.data(), sent.size()) == std::ssize(sent) ? 0 : 1);
  close(writer);
  std::string received;
  for (long size = 0; (size = read_bytes(reader, buffer.size())) > 0;) received.append(buffer.data(), size);
  int status = 0;
  wait(&status);
  PRINT(received == sent && status == 0);
}

void test_udp() {
  const int server = open_loopback_socket(SOCK_DGRAM);
  const int client = open_loopback_socket(SOCK_DGRAM);
  PRINT(write(client, "a", 1));
  PRINT(send_to(client, 65'508, get_address(server)));
  PRINT(send_to(client, 10, get_address(server)));
  PRINT(send_to(client, 0, get_address(server)));
  PRINT(get_events(server, POLLIN));
  PRINT(get_unread_size(server));
  PRINT(receive_bytes(server, 4, MSG_PEEK | MSG_TRUNC));
  SocketAddress source;
  PRINT(recvfrom(server, buffer.data(), 4, 0, source.get_pointer(), &source.size));
  PRINT(source == get_address(client));
  PRINT(receive_bytes(server, 4));
  PRINT(receive_bytes(server, 4, MSG_DONTWAIT));
  // Once `server` is connected to itself, no socket accepts the datagrams of `client`.
  PRINT(connect_to(server, get_address(server)));
  PRINT(connect_to(client, get_address(server)));
  PRINT(write(client, "a", 1));
  PRINT(get_events(client, POLLIN));
  PRINT(receive_bytes(client, 4, MSG_DONTWAIT));
  PRINT(receive_bytes(client, 4, MSG_DONTWAIT));
}

void test_unix_addresses(const std::string& directory) {
  const SocketAddress path = make_unix_address(directory + "/socket");
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  const int client = socket(AF_UNIX, SOCK_STREAM, 0);
  PRINT(connect_to(client, path));
  PRINT(bind_to(listener, path));
  PRINT(bind_to(client, path));
  PRINT(connect_to(client, path));
  PRINT(listen(listener, 0));
  PRINT(connect_to(socket(AF_UNIX, SOCK_DGRAM, 0), path));
  PRINT(connect_to(client, path));
  PRINT(connect_to(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0), path));
  const int server = accept(listener, nullptr, nullptr);
  PRINT(get_address(server).size - path.size);
  PRINT(get_address(server, getpeername).size);
  ucred credentials{};
  socklen_t size = sizeof credentials;
  getsockopt(server, SOL_SOCKET, SO_PEERCRED, &credentials, &size);
  PRINT(credentials.pid == getpid() && credentials.uid == getuid());
  PRINT(set_option(server, SOL_TCP, TCP_NODELAY, 1));
  close(listener);
  PRINT(connect_to(socket(AF_UNIX, SOCK_STREAM, 0), path));
  PRINT(unlink((directory + "/socket").c_str()));

  const SocketAddress abstract_name = make_unix_address('\0' + directory);
  const int receiver = socket(AF_UNIX, SOCK_DGRAM, 0);
  const int sender = socket(AF_UNIX, SOCK_DGRAM, 0);
  PRINT(send_to(sender, 3, abstract_name));
  PRINT(bind_to(receiver, abstract_name));
  PRINT(get_address(receiver) == abstract_name);
  PRINT(bind_to(sender, abstract_name));
  PRINT(bind_to(sender, make_unix_address("")));
  PRINT(get_address(sender).size);
  PRINT(send_to(sender, 3, abstract_name));
  SocketAddress source;
  PRINT(recvfrom(receiver, buffer.data(), 9, 0, source.get_pointer(), &source.size));
  PRINT(source == get_address(sender));
}

void test_unix_messages() {
  for (const int type : {SOCK_DGRAM, SOCK_SEQPACKET}) {
    const auto [first, second] = open_unix_pair(type | SOCK_NONBLOCK);
    PRINT(write(first, "hello", 5));
    PRINT(write(first, "abc", 3));
    PRINT(receive_bytes(second, 2));
    PRINT(receive_bytes(second, 9));
    close(first);
    PRINT(get_events(second));
    PRINT(receive_bytes(second, 9));
    PRINT(send(second, "a", 1, MSG_NOSIGNAL));
  }

  const auto [first, second] = open_unix_pair();
  const auto [reader, writer] = open_pipe();
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  iovec part{buffer.data(), 2};
  msghdr header{};
  header.msg_iov = &part;
  header.msg_iovlen = 1;
  header.msg_control = control.data();
  header.msg_controllen = control.size();
  auto* const message = reinterpret_cast<cmsghdr*>(control.data());
  message->cmsg_len = CMSG_LEN(sizeof(int));
  message->cmsg_level = SOL_SOCKET;
  message->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(message), &writer, sizeof writer);
  PRINT(sendmsg(first, &header, 0));
  PRINT(sendmsg(first, &header, 0));
  PRINT(write(first, "abc", 3));
  close(writer);
  PRINT(get_events(reader));
  part.iov_len = 9;
  PRINT(recvmsg(second, &header, MSG_CMSG_CLOEXEC));
  int received = -1;
  std::memcpy(&received, CMSG_DATA(message), sizeof received);
  PRINT(header.msg_controllen);
  PRINT(fcntl(received, F_GETFD));
  PRINT(write(received, "a", 1));
  close(received);
  header.msg_controllen = 0;
  PRINT(recvmsg(second, &header, 0));
  PRINT(header.msg_flags);
  PRINT(get_events(reader));
}

void test_interfaces() {
  ifaddrs* interfaces = nullptr;
  PRINT(getifaddrs(&interfaces));
  for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next)
    if ((entry->ifa_flags & IFF_LOOPBACK) != 0 && entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET)
      std::printf("%s %s\n", entry->ifa_name, inet_ntoa(reinterpret_cast<sockaddr_in*>(entry->ifa_netmask)->sin_addr));
  freeifaddrs(interfaces);
  PRINT(if_nametoindex("lo"));
  addrinfo hints{};
  hints.ai_family = AF_INET;
  addrinfo* addresses = nullptr;
  if (getaddrinfo("localhost", "80", &hints, &addresses) != 0) std::abort();
  std::printf("%s\n", inet_ntoa(reinterpret_cast<sockaddr_in*>(addresses->ai_addr)->sin_addr));
  freeaddrinfo(addresses);
}

}  // namespace

int main() {
  count_signals(SIGPIPE);
  std::string directory = "/tmp/faultline-network-XXXXXX";
  if (mkdtemp(directory.data()) == nullptr) return 1;
  test_tcp_setup();
  test_stream("TCP", open_tcp_pair);
  test_stream("Unix", [] { return open_unix_pair(); });
  for (const Pair& pair : {open_tcp_pair(), open_unix_pair(), open_pipe(0)}) test_large_transfer(pair[0], pair[1]);
  test_udp();
  test_unix_addresses(directory);
  test_unix_messages();
  test_interfaces();
  return rmdir(directory.c_str());
}
