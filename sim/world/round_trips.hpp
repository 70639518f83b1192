#pragma once

#include <faultline/world/world.hpp>

namespace faultline {

// The round-trip times between 2 to 7 regions. A region is a zone of the world.
struct RoundTrips {
  RoundTrips() = default;
  // Parses CSV with the columns `from`, `to` and `round_trip_ms`, which must give every pair of regions. A pair that
  // is given both ways gets the mean. Throws an InputError that starts with `name`.
  RoundTrips(std::string_view csv, const std::string& name);

  // Reads the value of the parameter `round_trips`: the path of such a file, or a list of times such as "30,70,140"
  // for the regions z1, z2, ... in the order z1-z2, z1-z3, z2-z3, z1-z4, ... Throws an InputError.
  static RoundTrips read(const std::string& setting);

  // Ignores case, and treats a space as a dash. Throws an InputError that suggests the nearest region.
  size_t get_region_index(std::string_view region) const;
  Duration get_max_round_trip() const;

  // Sets the latency between each two of `zones` to half their round trip, plus a jitter of up to 5%. Throws an
  // InputError unless each zone is a region.
  void connect_zones(World& world, const std::vector<std::string>& zones) const;
  // The same for the zones of all nodes of `world`. Throws an InputError if a node has no zone.
  void connect_nodes(World& world) const;

  std::vector<std::string> regions;  // In order of appearance. `read` makes each a valid target of a fault schedule.
  std::vector<std::vector<Duration>> between;
  std::string path;  // Absolute; empty unless `read` read a file.
};

}  // namespace faultline
