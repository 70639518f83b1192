#include <faultline/process/net/internet_socket.hpp>

namespace faultline::process {

InternetSocket::InternetSocket(Kernel& kernel, int type_and_flags, int protocol, PortTable& ports)
    : Socket(kernel, AF_INET, type_and_flags, protocol),
      stack_(kernel.machine.get_device<tcp::Stack>()),
      ports_(ports) {}

InternetSocket::~InternetSocket() {
  if (port_entry_) ports_.erase(*port_entry_);
}

std::string InternetSocket::encode_address(tcp::Endpoint endpoint) {
  return to_bytes(sockaddr_in{AF_INET, htons(endpoint.port), {htonl(endpoint.address)}, {}});
}

bool InternetSocket::is_unspecified_family(std::string_view address) {
  return address.size() >= sizeof(sa_family_t) && from_bytes<sa_family_t>(address) == AF_UNSPEC;
}

tcp::Endpoint InternetSocket::decode_address(std::string_view address) {
  const auto decoded = from_bytes<sockaddr_in>(address);
  if (address.size() < sizeof decoded) throw SyscallError{EINVAL};
  if (decoded.sin_family != AF_INET && decoded.sin_family != AF_UNSPEC) throw SyscallError{EAFNOSUPPORT};
  return {ntohl(decoded.sin_addr.s_addr), ntohs(decoded.sin_port)};
}

bool InternetSocket::is_local_address(uint32_t address) const {
  return address == tcp::any_address || tcp::is_loopback(address) || address == tcp::get_address(kernel_.machine.id);
}

InternetSocket::Route InternetSocket::find_route(tcp::Endpoint destination) const {
  if (destination.address == tcp::any_address) destination.address = tcp::loopback_address;
  uint32_t source_address = bound_endpoint_.address;
  if (source_address == tcp::any_address)
    source_address =
        tcp::is_loopback(destination.address) ? tcp::loopback_address : tcp::get_address(kernel_.machine.id);
  if (is_local_address(destination.address)) return {kernel_.machine, source_address, destination};

  const bool is_broadcast =
      destination.address == INADDR_BROADCAST || destination.address == (tcp::network_address | ~tcp::network_mask);
  if (get_type() == SOCK_DGRAM && (is_broadcast || IN_MULTICAST(destination.address)))
    kernel_.report_unsupported("a broadcast or multicast address");
  if ((destination.address & tcp::network_mask) != tcp::network_address) throw SyscallError{ENETUNREACH};
  if (tcp::is_loopback(source_address)) throw SyscallError{EINVAL};
  const NodeId node{destination.address - tcp::get_address(NodeId{0})};
  if (node.index >= kernel_.world.node_count()) throw SyscallError{EHOSTUNREACH};
  return {kernel_.machine.network.machine(node), source_address, destination};
}

bool InternetSocket::has_port_conflict(tcp::Endpoint endpoint) const {
  const auto [begin, end] = ports_.equal_range(endpoint.port);
  return std::any_of(begin, end, [&](const PortTable::value_type& entry) {
    const InternetSocket& other = *entry.second;
    const auto both_have = [&](int name) {
      return get_setting(SOL_SOCKET, name) != 0 && other.get_setting(SOL_SOCKET, name) != 0;
    };
    const uint32_t other_address = other.bound_endpoint_.address;
    const bool overlaps =
        endpoint.address == other_address || endpoint.address == tcp::any_address || other_address == tcp::any_address;
    return &other != this && overlaps && !both_have(SO_REUSEPORT) && (!both_have(SO_REUSEADDR) || other.is_listening());
  });
}

// Every port is open to the guest's user, as in a container.
int64_t InternetSocket::bind(Task& /*task*/, std::string_view address) {
  const tcp::Endpoint endpoint = decode_address(address);
  if (!is_local_address(endpoint.address) && get_setting(SOL_IP, IP_FREEBIND) == 0) return -EADDRNOTAVAIL;
  if (bound_endpoint_.port != 0) return -EINVAL;
  if (has_port_conflict(endpoint)) return -EADDRINUSE;
  bound_endpoint_ = endpoint;
  if (endpoint.port != 0) port_entry_ = ports_.emplace(endpoint.port, this);
  bind_if_unbound();
  return 0;
}

void InternetSocket::bind_if_unbound() {
  if (bound_endpoint_.port != 0) return;
  for (int attempt = tcp::first_ephemeral_port; attempt <= tcp::last_ephemeral_port; ++attempt) {
    const uint16_t port = stack_.get_next_ephemeral_port();
    if (ports_.contains(port)) continue;
    bound_endpoint_.port = port;
    port_entry_ = ports_.emplace(port, this);
    return;
  }
  throw SyscallError{EADDRNOTAVAIL};
}

}  // namespace faultline::process
