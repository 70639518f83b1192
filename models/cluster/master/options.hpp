#pragma once

#include <climits>
#include <cstdint>
#include <vector>

#include <faultline/base/time.hpp>

namespace faultline::master {

// The defaults are YugabyteDB's, except that balancing and automatic splitting are off.
struct BalancerOptions {
  bool moves_replicas = false;
  bool moves_leaders = false;
  int concurrent_moves = INT_MAX;  // In the whole cluster.
  int leader_moves_per_round = 100;
  std::vector<int> preferred_zones;    // For the leaders of row tablets, in order of preference.
  Duration unresponsive_timeout = 3s;  // Without a report for this long, a server takes part in no move.
  Duration dead_after = 15min;         // Without a report for this long, its replicas are replaced.
  Duration transfer_timeout = 20s;     // A leadership transfer that has not completed is planned again after this long.
  int concurrent_moves_per_server = 50;  // By destination.
};

struct SplitOptions {
  static constexpr uint64_t mebibyte = 1 << 20;

  bool by_size = false;
  // A table's phase depends on its tablet count per live server.
  uint32_t low_phase_tablets = 1;
  uint32_t high_phase_tablets = 24;
  uint64_t low_phase_bytes = 128 * mebibyte;
  uint64_t high_phase_bytes = 10'240 * mebibyte;
  uint64_t final_phase_bytes = 102'400 * mebibyte;
  // A tablet splits at this many statements per second, unless its table is in the final phase. 0 disables that.
  uint32_t split_load_threshold = 0;
  int concurrent_splits = INT_MAX;       // In the whole cluster.
  int concurrent_splits_per_server = 2;  // Of the tablets that have a voter on it.
};

struct Options {
  int replicas = 3;
  std::vector<int> zones;  // The zone of each server, by node index.
  BalancerOptions balancer;
  SplitOptions splits;
};

}  // namespace faultline::master
