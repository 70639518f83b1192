#pragma once

#include <faultline/experiments/scenarios/store/gateway_connections.hpp>
#include <faultline/experiments/scenarios/store/request.hpp>

namespace faultline::scenarios {

// A client's request. Saved failures depend on the names of these two message types.
struct RunJob {
  uint32_t gateway_incarnation = 0;
  uint64_t sequence = 0;
  TransactionRequest request;
};

// The gateway's reply.
struct JobNews {
  uint32_t gateway_incarnation = 0;
  uint64_t sequence = 0;
  std::optional<TransactionResult> result;
  Duration uptime{};
};

using Connections = GatewayConnections<RunJob, JobNews>;

// Runs the transactions that clients send to `server`.
void serve_transactions(store::Server& server);

}  // namespace faultline::scenarios
