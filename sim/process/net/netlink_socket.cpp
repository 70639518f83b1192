// NETLINK_ROUTE sockets. They list the links, addresses and routes, as getifaddrs, getaddrinfo and Go require. None of
// these ever changes, so a subscription to a multicast group receives nothing.

#include <bit>
#include <linux/rtnetlink.h>
#include <netinet/in.h>

#include <faultline/base/format.hpp>
#include <faultline/process/net/interfaces.hpp>
#include <faultline/process/net/socket.hpp>

namespace faultline::process {
namespace {

std::string encode_attribute(uint16_t type, std::string_view value) {
  std::string bytes = to_bytes(rtattr{static_cast<uint16_t>(sizeof(rtattr) + value.size()), type}).append(value);
  bytes.resize(RTA_ALIGN(bytes.size()));
  return bytes;
}

std::string encode_link(const NetworkInterface& interface) {
  constexpr uint8_t operational_state_up = 6;
  return to_bytes(ifinfomsg{AF_UNSPEC, 0, interface.hardware_type, interface.index, interface.flags, 0}) +
         encode_attribute(IFLA_IFNAME, interface.name + '\0') + encode_attribute(IFLA_MTU, to_bytes(interface.mtu)) +
         encode_attribute(IFLA_TXQLEN, to_bytes(1000)) +
         encode_attribute(IFLA_OPERSTATE, to_bytes(operational_state_up)) +
         encode_attribute(IFLA_ADDRESS, interface.hardware_address);
}

std::string encode_link_address(const NetworkInterface& interface) {
  const bool is_loopback = interface.index == loopback_interface_index;
  const std::string address = to_bytes(htonl(interface.address));
  return to_bytes(ifaddrmsg{AF_INET, static_cast<uint8_t>(std::popcount(interface.mask)), IFA_F_PERMANENT,
                            static_cast<uint8_t>(is_loopback ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE),
                            static_cast<uint32_t>(interface.index)}) +
         encode_attribute(IFA_ADDRESS, address) + encode_attribute(IFA_LOCAL, address) +
         (is_loopback ? "" : encode_attribute(IFA_BROADCAST, to_bytes(htonl(interface.get_broadcast_address())))) +
         encode_attribute(IFA_LABEL, interface.name + '\0');
}

std::string encode_route(const NetworkInterface& interface) {
  const uint8_t table = interface.index == loopback_interface_index ? RT_TABLE_LOCAL : RT_TABLE_MAIN;
  return to_bytes(rtmsg{AF_INET, static_cast<uint8_t>(std::popcount(interface.mask)), 0, 0, table, RTPROT_KERNEL,
                        RT_SCOPE_LINK, RTN_UNICAST, 0}) +
         encode_attribute(RTA_DST, to_bytes(htonl(interface.address & interface.mask))) +
         encode_attribute(RTA_PREFSRC, to_bytes(htonl(interface.address))) +
         encode_attribute(RTA_OIF, to_bytes(interface.index));
}

class NetlinkSocket final : public Socket {
 public:
  NetlinkSocket(Kernel& kernel, int type_and_flags) : Socket(kernel, AF_NETLINK, type_and_flags, NETLINK_ROUTE) {}

  int64_t bind(Task& task, std::string_view address) override {
    const auto requested = from_bytes<sockaddr_nl>(address);
    if (address.size() < sizeof requested || requested.nl_family != AF_NETLINK) return -EINVAL;
    port_id_ = requested.nl_pid != 0 ? requested.nl_pid : task.process.id;
    groups_ = requested.nl_groups;
    return 0;
  }
  int64_t connect(Task& /*task*/, std::string_view /*address*/) override { return 0; }
  int64_t shut_down(bool /*stops_reads*/, bool /*stops_writes*/) override { return -EOPNOTSUPP; }
  std::string get_local_address() const override { return to_bytes(sockaddr_nl{AF_NETLINK, 0, port_id_, groups_}); }
  std::string get_peer_address() const override { return to_bytes(sockaddr_nl{AF_NETLINK, 0, 0, 0}); }
  uint32_t poll(Task& /*task*/) override { return POLLOUT | (queue_.is_empty() ? 0 : POLLIN); }

 private:
  int64_t send_bytes(Task& task, std::string_view bytes, const Envelope& /*envelope*/, int /*call_flags*/) override {
    if (bytes.size() <= sizeof(nlmsghdr)) return -EINVAL;
    if (port_id_ == 0) port_id_ = task.process.id;
    const auto request = from_bytes<nlmsghdr>(bytes);
    const uint16_t type = request.nlmsg_type;
    if ((request.nlmsg_flags & NLM_F_DUMP) == 0 || (type != RTM_GETLINK && type != RTM_GETADDR && type != RTM_GETROUTE))
      kernel_.report_unsupported(
          fmt::format("a netlink request of type {} with flags {:#x}", type, request.nlmsg_flags));
    const auto encode_message = [&](uint16_t reply_type, const std::string& body) {
      return to_bytes(nlmsghdr{static_cast<uint32_t>(sizeof request + body.size()), reply_type, NLM_F_MULTI,
                               request.nlmsg_seq, port_id_}) +
             body;
    };
    const bool includes_ipv4 = bytes[sizeof request] == AF_UNSPEC || bytes[sizeof request] == AF_INET;
    std::string reply;
    for (const NetworkInterface& interface : get_interfaces(kernel_)) {
      if (type == RTM_GETLINK) reply += encode_message(RTM_NEWLINK, encode_link(interface));
      if (type == RTM_GETADDR && includes_ipv4) reply += encode_message(RTM_NEWADDR, encode_link_address(interface));
      if (type == RTM_GETROUTE && includes_ipv4) reply += encode_message(RTM_NEWROUTE, encode_route(interface));
    }
    queue_.push({reply + encode_message(NLMSG_DONE, to_bytes(0)), {.address = get_peer_address()}});
    changed.notify(POLLIN);
    return std::ssize(bytes);
  }

  int64_t receive_bytes(Task& task, SocketMessage& message, size_t max_size, int call_flags) override {
    const int64_t error =
        wait_until_ready(task, changed, get_deadline(SO_RCVTIMEO, call_flags), [&] { return !queue_.is_empty(); });
    return error != 0 ? error : queue_.receive_datagram(message, max_size, (call_flags & MSG_PEEK) != 0);
  }

  size_t get_unread_size() const override { return queue_.get_next_size(); }

  uint32_t port_id_ = 0;
  uint32_t groups_ = 0;
  MessageQueue queue_;
};

}  // namespace

std::shared_ptr<Socket> make_netlink_socket(Kernel& kernel, int type_and_flags) {
  return std::make_shared<NetlinkSocket>(kernel, type_and_flags);
}

}  // namespace faultline::process
