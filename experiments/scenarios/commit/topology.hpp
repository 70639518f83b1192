#pragma once

#include <faultline/world/round_trips.hpp>
#include <faultline/world/scenario.hpp>

namespace faultline::scenarios {

// The parameters `round_trips`, `client_region` and `leader_region`, which all commit and store scenarios share.
// Regions are identified by their index in `round_trips.regions`.
struct Topology {
  Topology() = default;
  explicit Topology(Parameters& parameters);

  // 0 unless `round_trips` is set.
  int get_region_count() const { return static_cast<int>(round_trips.regions.size()); }
  // The region of the client with the zero-based `index`; 0 without regions.
  int get_client_region(int index) const { return client_region.value_or(index % std::max(get_region_count(), 1)); }
  // Options for a node with `role` in `region` modulo the region count. Without regions the node has no zone.
  NodeOptions make_node_options(const char* role, int region) const;
  // The round trip from the client with `index` to each of `server_count` servers, which are assigned to the regions
  // round-robin. It is 0 within a region.
  std::vector<Duration> get_server_round_trips(int index, int server_count) const;

  RoundTrips round_trips;
  std::optional<int> client_region;  // Without a value, clients are assigned to all regions round-robin.
  std::optional<int> leader_region;
};

}  // namespace faultline::scenarios
