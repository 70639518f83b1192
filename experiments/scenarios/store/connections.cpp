#include <faultline/experiments/scenarios/store/connections.hpp>

namespace faultline::scenarios {

void serve_transactions(store::Server& server) {
  serve_connections<RunJob, JobNews>(
      server.node, [&server](const TransactionRequest& request) { return run_transaction(server, request); });
}

}  // namespace faultline::scenarios
