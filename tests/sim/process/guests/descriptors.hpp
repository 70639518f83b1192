#pragma once

// Opens and inspects the sockets and pipes of the conformance programs.

#include <arpa/inet.h>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

using Pair = std::array<int, 2>;

inline std::array<char, 1 << 16> buffer;
inline volatile sig_atomic_t signal_count = 0;

// Waits for one of `awaited_events`, and then returns all events that are ready.
inline int get_events(int descriptor, short awaited_events = 0) {
  pollfd entry{descriptor, awaited_events, 0};
  if (awaited_events != 0) poll(&entry, 1, 5000);
  entry.events = POLLIN | POLLOUT | POLLRDHUP;
  poll(&entry, 1, 0);
  return entry.revents;
}

inline int get_unread_size(int descriptor) {
  int size = 0;
  return ioctl(descriptor, FIONREAD, &size) < 0 ? -1 : size;
}

inline long read_bytes(int descriptor, size_t max_size) { return read(descriptor, buffer.data(), max_size); }

struct SocketAddress {
  sockaddr* get_pointer() { return reinterpret_cast<sockaddr*>(&storage); }
  bool operator==(const SocketAddress& other) const {
    return size == other.size && std::memcmp(&storage, &other.storage, size) == 0;
  }

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

inline SocketAddress get_address(int socket, decltype(getsockname)* query = getsockname) {
  SocketAddress address;
  query(socket, address.get_pointer(), &address.size);
  return address;
}

inline int connect_to(int socket, SocketAddress address) {
  return connect(socket, address.get_pointer(), address.size);
}

inline int open_loopback_socket(int type) {
  const int descriptor = socket(AF_INET, type, 0);
  const sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  if (bind(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) std::abort();
  return descriptor;
}

inline Pair open_tcp_pair() {
  const int listener = open_loopback_socket(SOCK_STREAM);
  listen(listener, 8);
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  connect_to(client, get_address(listener));
  const int server = accept(listener, nullptr, nullptr);
  close(listener);
  return {client, server};
}

inline Pair open_unix_pair(int type = SOCK_STREAM) {
  Pair pair{};
  socketpair(AF_UNIX, type, 0, pair.data());
  return pair;
}

inline Pair open_pipe(int flags = O_NONBLOCK) {
  Pair pair{};
  pipe2(pair.data(), flags);
  return pair;
}

inline void count_signals(int signal) {
  std::signal(signal, [](int) { signal_count = signal_count + 1; });
}
