#pragma once

#include <faultline/models/transactions/protocol.hpp>

// Connections between clients and gateways. As over TCP, a request executes at most once however often it is sent, and
// a connection does not survive its gateway's restart.
//
// `Call` has the fields {gateway_incarnation, sequence, request}. `Reply` has {gateway_incarnation, sequence, result,
// uptime}; its optional `result` is empty while the request is running, and its `uptime` is set only if the request was
// for an earlier incarnation. A result can be initialized from a store::Failure.
namespace faultline::scenarios {

// Calls `run(request)` for each request that a client sends to `gateway`, on a fiber of its own.
template <class Call, class Reply, class Run>
void serve_connections(Node& gateway, Run run) {
  auto& last_replies = gateway.make<std::map<NodeId, Reply>>();
  gateway.serve([run, &gateway, &last_replies, boot_time = gateway.now()](Call&& call, NodeId client) {
    Reply reply{gateway.incarnation(), call.sequence};
    Reply& last_reply = last_replies[client];
    if (call.gateway_incarnation != reply.gateway_incarnation) {
      reply.result = {store::Failure::unknown};
      reply.uptime = gateway.now() - boot_time;
    } else if (call.sequence <= last_reply.sequence) {
      reply = last_reply;
    } else {
      last_reply = reply;
      reply.result = run(call.request);
      if (last_reply.sequence == reply.sequence) last_reply = reply;
    }
    gateway.send(client, std::move(reply));
  });
}

// One client's connections. It must live as long as the client's incarnation.
template <class Call, class Reply>
class GatewayConnections {
 public:
  using Request = decltype(Call::request);
  using Result = decltype(Reply::result)::value_type;

  // The gateways are the first `gateway_count` nodes of the world. `round_trips` has the client's round trip to each,
  // or is empty if all are equally near.
  GatewayConnections(Node& client, size_t gateway_count, const std::vector<Duration>& round_trips = {})
      : node_(client), peers_(gateway_count), sequence_(uint64_t{client.incarnation()} << 32) {
    for (size_t index = 0; index < round_trips.size(); ++index) peers_[index].round_trip = round_trips[index];
    client.serve([this](Reply&& reply, NodeId gateway) {
      uint32_t& incarnation = peers_[gateway.index].incarnation;
      incarnation = std::max(incarnation, reply.gateway_incarnation);
      peers_[gateway.index].is_unhealthy = false;
      if (reply.sequence != sequence_ || result_) return;
      last_reply_time_ = node_.now();
      // If the gateway restarted before the first send, no incarnation has run the request. The factor covers clock
      // drift.
      was_never_executed_ = reply.uptime > (last_reply_time_ - first_send_time_) * 2;
      result_ = std::move(reply.result);
      if (result_) signal_.notify_all();
    });
  }

  // A gateway that has timed out then gets no request until it answers a health check, as behind a load balancer.
  // Otherwise it is tried again after a backoff, at the risk of that request.
  void enable_health_checks() { checks_health_ = true; }

  // Sends `request` to one of the nearest gateways that have not timed out recently, and blocks. A timeout makes the
  // outcome unknown.
  Result submit(const Request& request) {
    for (;;) {
      Result result = call_gateway({pick_gateway()}, request);
      if (!was_never_executed_) return result;
    }
  }

 private:
  struct Peer {
    uint32_t incarnation = 1;
    Duration backoff_until{};
    Duration round_trip{};
    bool is_unhealthy = false;
  };

  // A gateway answers a call for incarnation 0 without running it.
  void send_health_checks() {
    for (uint32_t index = 0; index < peers_.size(); ++index)
      if (peers_[index].is_unhealthy) node_.send(NodeId{index}, Call{});
  }

  uint32_t pick_gateway() {
    if (checks_health_) send_health_checks();
    const uint64_t first = node_.random_below("gateway", peers_.size());
    std::optional<size_t> nearest;
    for (size_t offset = 0; offset < peers_.size(); ++offset) {
      const size_t index = (first + offset) % peers_.size();
      if (peers_[index].is_unhealthy || peers_[index].backoff_until > node_.now()) continue;
      if (!nearest || peers_[index].round_trip < peers_[*nearest].round_trip) nearest = index;
      if (peers_[index].round_trip == 0ns) break;
    }
    return static_cast<uint32_t>(nearest.value_or(first));
  }

  Result call_gateway(NodeId gateway, const Request& request) {
    constexpr Duration resend_interval = 500ms;
    constexpr Duration reply_timeout = 2s;
    constexpr Duration request_timeout = 40s;
    const uint32_t incarnation = peers_[gateway.index].incarnation;
    const Duration deadline = node_.now() + request_timeout;
    ++sequence_;
    first_send_time_ = node_.now();
    result_.reset();
    was_never_executed_ = false;
    for (last_reply_time_ = node_.now(); node_.now() < std::min(deadline, last_reply_time_ + reply_timeout);) {
      node_.send(gateway, Call{incarnation, sequence_, request});
      if (node_.wait_until(signal_, [this] { return result_.has_value(); }, resend_interval, "a gateway's reply"))
        return std::move(*result_);
    }
    peers_[gateway.index].is_unhealthy = checks_health_;
    peers_[gateway.index].backoff_until = node_.now() + 5 * reply_timeout;
    return {store::Failure::unknown};
  }

  Node& node_;
  std::vector<Peer> peers_;
  uint64_t sequence_;
  std::optional<Result> result_;
  bool was_never_executed_ = false;
  bool checks_health_ = false;
  Duration first_send_time_{};
  Duration last_reply_time_{};
  Signal signal_;
};

}  // namespace faultline::scenarios
