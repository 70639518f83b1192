// getsockopt and setsockopt.

#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include <faultline/base/format.hpp>
#include <faultline/process/kernel/time_values.hpp>
#include <faultline/process/net/socket.hpp>

namespace faultline::process {
namespace {

struct IntegerOption {
  int level;
  int name;
  int default_value = 0;
  int min_value = 0;
  int max_value = 1;  // An option with this maximum is a flag, which any nonzero value sets.
};

constexpr int default_buffer_size = 212'992;
constexpr int max_keep_alive_seconds = 32'767;

constexpr auto integer_options = std::to_array<IntegerOption>({
    {SOL_SOCKET, SO_REUSEADDR},
    {SOL_SOCKET, SO_REUSEPORT},
    {SOL_SOCKET, SO_KEEPALIVE},
    {SOL_SOCKET, SO_PASSCRED},
    {SOL_SOCKET, SO_TIMESTAMP},
    {SOL_SOCKET, SO_TIMESTAMPNS},
    {SOL_SOCKET, SO_SNDBUF, default_buffer_size, INT_MIN, INT_MAX},
    {SOL_SOCKET, SO_RCVBUF, default_buffer_size, INT_MIN, INT_MAX},
    {SOL_SOCKET, SO_RCVLOWAT, 1, INT_MIN, INT_MAX},
    {SOL_IP, IP_PKTINFO},
    {SOL_IP, IP_FREEBIND},
    {SOL_IP, IP_RECVERR},
    {SOL_IP, IP_RECVTOS},
    {SOL_IP, IP_RECVTTL},
    {SOL_TCP, TCP_KEEPIDLE, 7200, 1, max_keep_alive_seconds},
    {SOL_TCP, TCP_KEEPINTVL, 75, 1, max_keep_alive_seconds},
    {SOL_TCP, TCP_KEEPCNT, 9, 1, 127},
    {SOL_TCP, TCP_SYNCNT, 6, 1, 127},
    {SOL_TCP, TCP_USER_TIMEOUT, 0, 0, INT_MAX},
    // The remaining options are only stored. They tune routing, batching and timing, which the network does not model.
    {SOL_SOCKET, SO_BROADCAST},
    {SOL_SOCKET, SO_DONTROUTE},
    {SOL_SOCKET, SO_OOBINLINE},
    {SOL_SOCKET, SO_PRIORITY, 0, 0, 6},
    {SOL_SOCKET, SO_INCOMING_CPU, 0, INT_MIN, INT_MAX},
    {SOL_IP, IP_TOS, 0, INT_MIN, INT_MAX},
    {SOL_IP, IP_TTL, 64, -1, 255},
    {SOL_IP, IP_MINTTL, 0, 0, 255},
    {SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_WANT, 0, IP_PMTUDISC_OMIT},
    {SOL_IP, IP_MULTICAST_TTL, 1, -1, 255},
    {SOL_IP, IP_MULTICAST_LOOP, 1},
    {SOL_IP, IP_MULTICAST_ALL, 1},
    {SOL_IP, IP_BIND_ADDRESS_NO_PORT},
    {SOL_TCP, TCP_NODELAY},
    {SOL_TCP, TCP_CORK},
    {SOL_TCP, TCP_QUICKACK, 1},
    {SOL_TCP, TCP_MAXSEG, 1448, 0, INT_MAX},
    {SOL_TCP, TCP_DEFER_ACCEPT, 0, INT_MIN, INT_MAX},
    {SOL_TCP, TCP_FASTOPEN, 0, 0, INT_MAX},
    {SOL_TCP, TCP_LINGER2, 60, INT_MIN, INT_MAX},
    {SOL_TCP, TCP_NOTSENT_LOWAT, 0, INT_MIN, INT_MAX},
    {SOL_TCP, TCP_WINDOW_CLAMP, 0, 0, INT_MAX},
    {SOL_NETLINK, NETLINK_EXT_ACK},
    {SOL_NETLINK, NETLINK_GET_STRICT_CHK},
});

struct FailingOption {
  int level;
  int name;
  int error;
};

// These fail as they do for an unprivileged user, or on a kernel that was built without them.
constexpr auto failing_options = std::to_array<FailingOption>({
    {SOL_SOCKET, SO_SNDBUFFORCE, EPERM},
    {SOL_SOCKET, SO_RCVBUFFORCE, EPERM},
    {SOL_SOCKET, SO_MARK, EPERM},
    {SOL_SOCKET, SO_DEBUG, EACCES},
    {SOL_SOCKET, SO_PEERSEC, ENOPROTOOPT},
    {SOL_SOCKET, SO_PEERGROUPS, ENOPROTOOPT},
    {SOL_SOCKET, SO_ZEROCOPY, ENOPROTOOPT},
    {SOL_SOCKET, SO_BUSY_POLL, ENOPROTOOPT},
    {SOL_SOCKET, SO_INCOMING_NAPI_ID, ENOPROTOOPT},
    {SOL_IP, IP_TRANSPARENT, EPERM},
    {SOL_TCP, TCP_MD5SIG, ENOPROTOOPT},
    {SOL_TCP, TCP_ULP, ENOENT},
    {SOL_TCP, TCP_FASTOPEN_CONNECT, EOPNOTSUPP},
    {SOL_UDP, UDP_SEGMENT, ENOPROTOOPT},
    {SOL_UDP, UDP_GRO, ENOPROTOOPT},
});

const IntegerOption* find_integer_option(int level, int name) {
  const auto* found = std::ranges::find_if(
      integer_options, [&](const IntegerOption& option) { return option.level == level && option.name == name; });
  return found != integer_options.end() ? found : nullptr;
}

// Returns 0 if a socket of `family` and `protocol` has options at `level`, or else the result of setting one.
int64_t check_option_level(int family, int protocol, int level) {
  if (level == SOL_SOCKET || (family == AF_NETLINK && level == SOL_NETLINK)) return 0;
  if (family == AF_INET && (level == SOL_IP || level == protocol)) return 0;
  return family == AF_UNIX ? -EOPNOTSUPP : -ENOPROTOOPT;
}

}  // namespace

int Socket::get_setting(int level, int name) const {
  const auto found = settings_.find({level, name});
  return found != settings_.end() ? found->second : find_integer_option(level, name)->default_value;
}

void Socket::inherit_options(const Socket& listener) {
  settings_ = listener.settings_;
  receive_timeout_ = listener.receive_timeout_;
  send_timeout_ = listener.send_timeout_;
  linger_ = listener.linger_;
}

int64_t Socket::reject_option(int level, int name) const {
  for (const FailingOption& option : failing_options)
    if (option.level == level && option.name == name) return -option.error;
  kernel_.report_unsupported(fmt::format("the socket option {} of level {}", name, level));
}

int64_t Socket::set_option(int level, int name, std::string_view value) {
  if (const int64_t error = check_option_level(family_, protocol_, level)) return error;
  if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO)) {
    const auto time = from_bytes<timeval>(value);
    if (value.size() < sizeof time) return -EINVAL;
    if (time.tv_usec < 0 || time.tv_usec >= 1'000'000) return -EDOM;
    (name == SO_RCVTIMEO ? receive_timeout_ : send_timeout_) = time.tv_sec < 0 ? no_wait : from_timeval(time);
    return 0;
  }
  if (level == SOL_SOCKET && name == SO_LINGER) {
    if (value.size() < sizeof linger_) return -EINVAL;
    linger_ = from_bytes<linger>(value);
    return 0;
  }
  if (level == SOL_TCP && name == TCP_CONGESTION) return value.starts_with("cubic") ? 0 : -ENOENT;
  const IntegerOption* option = find_integer_option(level, name);
  if (option == nullptr) return reject_option(level, name);
  if (value.size() < (level == SOL_IP ? 1 : sizeof(int))) return -EINVAL;
  int number = from_bytes<int>(value);
  if (option->max_value == 1) number = number != 0 ? 1 : 0;
  if (number < option->min_value || number > option->max_value) return -EINVAL;
  if (level == SOL_SOCKET && name == SO_RCVLOWAT && number != 0 && number != 1)
    kernel_.report_unsupported("SO_RCVLOWAT with a value above 1");
  if (level == SOL_SOCKET && (name == SO_SNDBUF || name == SO_RCVBUF))
    number = std::max(2 * static_cast<int>(std::min<uint32_t>(number, default_buffer_size)),
                      name == SO_SNDBUF ? 4608 : 2304);
  settings_[{level, name}] = number;
  on_option_changed();
  return 0;
}

int64_t Socket::get_option(int level, int name, std::string& value) {
  if (check_option_level(family_, protocol_, level) != 0) return -EOPNOTSUPP;
  const auto store = [&](const auto& result) { return value = to_bytes(result), 0; };
  if (level == SOL_SOCKET) {
    switch (name) {
      case SO_ERROR:
        return store(std::exchange(error_, 0));
      case SO_TYPE:
        return store(type_);
      case SO_DOMAIN:
        return store(family_);
      case SO_PROTOCOL:
        return store(protocol_);
      case SO_ACCEPTCONN:
        return store(is_listening() ? 1 : 0);
      case SO_PEERCRED:
        return store(get_peer_credentials());
      case SO_LINGER:
        return store(linger_);
      case SO_SNDLOWAT:
        return store(1);
      case SO_RCVTIMEO:
        return store(to_timeval(std::max(receive_timeout_, 0ns)));
      case SO_SNDTIMEO:
        return store(to_timeval(std::max(send_timeout_, 0ns)));
      default:
        break;
    }
  }
  if (level == SOL_IP && name == IP_OPTIONS) return 0;
  if (level == SOL_TCP && name == TCP_CONGESTION) return store(std::array<char, 16>{"cubic"});
  if (level == SOL_TCP && name == TCP_INFO) {
    value.assign(sizeof(tcp_info), '\0');
    value.front() = static_cast<char>(get_tcp_state());
    return 0;
  }
  return find_integer_option(level, name) != nullptr ? store(get_setting(level, name)) : reject_option(level, name);
}

}  // namespace faultline::process
