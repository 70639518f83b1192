#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>

#include <faultline/base/format.hpp>
#include <faultline/process/net/bytes.hpp>
#include <faultline/process/net/interfaces.hpp>
#include <faultline/world/tcp/endpoint.hpp>

namespace faultline::process {
namespace {

std::string pad_with_zeros(std::string bytes, size_t size) {
  bytes.resize(size);
  return bytes;
}

std::string encode_interface_address(uint32_t address) {
  return to_bytes(sockaddr_in{AF_INET, 0, {htonl(address)}, {}});
}

int64_t list_interfaces(Task& task, Address argument) {
  const auto request = task.read<ifconf>(argument);
  std::string entries;
  for (const NetworkInterface& interface : get_interfaces(task.kernel))
    if (request.ifc_buf == nullptr || std::cmp_less_equal(entries.size() + sizeof(ifreq), request.ifc_len))
      entries += pad_with_zeros(pad_with_zeros(interface.name, IFNAMSIZ) + encode_interface_address(interface.address),
                                sizeof(ifreq));
  if (request.ifc_buf != nullptr) task.write_bytes(reinterpret_cast<Address>(request.ifc_buf), entries);
  task.write(argument, static_cast<int>(entries.size()));
  return 0;
}

std::string get_interface_attribute(Kernel& kernel, const NetworkInterface& interface, uint32_t request) {
  switch (request) {
    case SIOCGIFINDEX:
      return to_bytes(interface.index);
    case SIOCGIFFLAGS:
      return to_bytes(static_cast<uint16_t>(interface.flags));
    case SIOCGIFMTU:
      return to_bytes(interface.mtu);
    case SIOCGIFMETRIC:
      return to_bytes(0);
    case SIOCGIFTXQLEN:
      return to_bytes(1000);
    case SIOCGIFADDR:
    case SIOCGIFDSTADDR:
      return encode_interface_address(interface.address);
    case SIOCGIFNETMASK:
      return encode_interface_address(interface.mask);
    case SIOCGIFBRDADDR:
      return encode_interface_address(interface.get_broadcast_address());
    case SIOCGIFHWADDR:
      return to_bytes(interface.hardware_type) + interface.hardware_address;
    case SIOCETHTOOL:
      throw SyscallError{EOPNOTSUPP};
    default:
      kernel.report_unsupported(fmt::format("the socket ioctl {:#x}", request));
  }
}

}  // namespace

std::array<NetworkInterface, 2> get_interfaces(const Kernel& kernel) {
  constexpr uint32_t up_flags = IFF_UP | IFF_RUNNING;
  const uint32_t address = tcp::get_address(kernel.machine.id);
  return {{{loopback_interface_index, "lo", up_flags | IFF_LOOPBACK, ARPHRD_LOOPBACK, std::string(6, '\0'), 65'536,
            tcp::loopback_address, tcp::network_mask},
           {ethernet_interface_index, "eth0", up_flags | IFF_BROADCAST, ARPHRD_ETHER,
            "\x02\x42" + to_bytes(htonl(address)), 1500, address, tcp::network_mask}}};
}

int64_t query_interface(Task& task, uint32_t request, Address argument) {
  if (request == SIOCGIFCONF) return list_interfaces(task, argument);
  const auto entry = task.read<ifreq>(argument);
  const std::string_view name(entry.ifr_name, strnlen(entry.ifr_name, IFNAMSIZ));
  for (const NetworkInterface& interface : get_interfaces(task.kernel)) {
    if (request == SIOCGIFNAME ? interface.index != entry.ifr_ifindex : interface.name != name) continue;
    if (request == SIOCGIFNAME)
      task.write_bytes(argument, pad_with_zeros(interface.name, IFNAMSIZ));
    else
      task.write_bytes(argument + IFNAMSIZ, get_interface_attribute(task.kernel, interface, request));
    return 0;
  }
  return -ENODEV;
}

}  // namespace faultline::process
