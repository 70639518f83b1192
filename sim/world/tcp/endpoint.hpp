#pragma once

// IPv4 addresses of nodes, in host byte order. The node with index N has the address 10.0.0.0 + N + 1.

#include <cstdint>

#include <faultline/values/node_id.hpp>

namespace faultline::tcp {

inline constexpr uint32_t any_address = 0;
inline constexpr uint32_t loopback_address = 0x7f00'0001;
inline constexpr uint32_t network_address = 0x0a00'0000;
inline constexpr uint32_t network_mask = 0xff00'0000;

// Linux's default ip_local_port_range.
inline constexpr uint16_t first_ephemeral_port = 32768;
inline constexpr uint16_t last_ephemeral_port = 60999;

constexpr uint32_t get_address(NodeId node) { return network_address + node.index + 1; }
constexpr bool is_loopback(uint32_t address) { return address >> 24 == loopback_address >> 24; }

struct Endpoint {
  auto operator<=>(const Endpoint&) const = default;

  uint32_t address = any_address;
  uint16_t port = 0;
};

}  // namespace faultline::tcp
