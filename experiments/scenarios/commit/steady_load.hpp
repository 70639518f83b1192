#pragma once

#include <faultline/world/scenario.hpp>

namespace faultline::scenarios {

// A load that lasts for a given time instead of a given number of transactions, so that it spans an outage of any
// length. Each client has evenly spaced start times, and skips those that pass while it waits for a reply.
struct SteadyLoad {
  static constexpr Duration start_time = 1s;

  static int read_rate(Parameters& parameters) {
    return parameters.count("rate", 0, 0, 1'000'000,
                            "Transactions that the clients start each second for `duration`; 0 runs `transactions`");
  }

  // Blocks until the next start time of the client with the zero-based `index`. Returns false if there is none.
  bool wait_for_start_time(Node& node, int index, int client_count) const {
    const Duration interval = Duration(1s) * client_count / rate;
    const Duration first = start_time + Duration(1s) * index / rate;
    const Duration next = node.now() < first ? first : first + ((node.now() - first) / interval + 1) * interval;
    if (next >= start_time + duration) return false;
    node.sleep(next - node.now());
    return true;
  }

  int rate = 0;  // Transactions per second, of all clients together. 0 disables this load.
  Duration duration{};
};

}  // namespace faultline::scenarios
