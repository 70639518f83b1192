#pragma once

// A node's two network interfaces, lo and eth0, as ioctl and netlink describe them.

#include <faultline/process/kernel/kernel.hpp>

namespace faultline::process {

inline constexpr int loopback_interface_index = 1;
inline constexpr int ethernet_interface_index = 2;

struct NetworkInterface {
  uint32_t get_broadcast_address() const { return index == loopback_interface_index ? 0 : address | ~mask; }

  int index;
  std::string name;
  uint32_t flags;          // IFF_*.
  uint16_t hardware_type;  // ARPHRD_*.
  std::string hardware_address;
  int mtu;
  uint32_t address;  // In host byte order, like `mask`.
  uint32_t mask;
};

std::array<NetworkInterface, 2> get_interfaces(const Kernel& kernel);

// Handles an ioctl of a socket whose `request` is a SIOC* constant.
int64_t query_interface(Task& task, uint32_t request, Address argument);

}  // namespace faultline::process
