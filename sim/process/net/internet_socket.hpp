#pragma once

#include <netinet/in.h>

#include <faultline/process/net/socket.hpp>
#include <faultline/world/tcp/stack.hpp>

namespace faultline::process {

class InternetSocket;

// The bound sockets of one protocol on one machine, by port, in the order in which they were bound.
using PortTable = std::multimap<uint16_t, InternetSocket*>;

// What TCP and UDP sockets share: IPv4 addresses, routes and ports.
class InternetSocket : public Socket {
 public:
  // `ports` must outlive this object.
  InternetSocket(Kernel& kernel, int type_and_flags, int protocol, PortTable& ports);
  ~InternetSocket() override;

  int64_t bind(Task& task, std::string_view address) override;
  std::string get_local_address() const override { return encode_address(bound_endpoint_); }
  tcp::Endpoint get_bound_endpoint() const { return bound_endpoint_; }

 protected:
  struct Route {
    Machine& machine;
    uint32_t source_address;
    tcp::Endpoint destination;
  };

  static std::string encode_address(tcp::Endpoint endpoint);
  static bool is_unspecified_family(std::string_view address);
  // These two throw a SyscallError if `address` is malformed or belongs to no node.
  static tcp::Endpoint decode_address(std::string_view address);
  Route find_route(tcp::Endpoint destination) const;

  bool is_local_address(uint32_t address) const;
  // Binds the socket to an ephemeral port unless it has a port. Throws a SyscallError if none is free.
  void bind_if_unbound();
  bool has_port_conflict(tcp::Endpoint endpoint) const;

  tcp::Stack& stack_;
  PortTable& ports_;
  tcp::Endpoint bound_endpoint_;

 private:
  std::optional<PortTable::iterator> port_entry_;
};

}  // namespace faultline::process
