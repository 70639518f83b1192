#include <faultline/experiments/scenarios/commit/topology.hpp>

namespace faultline::scenarios {

Topology::Topology(Parameters& parameters) {
  const std::string setting = parameters.text(
      "round_trips", "", "Regions: a CSV file of from,to,round_trip_ms, or the times for z1-z2,z1-z3,z2-z3");
  const std::string clients =
      parameters.text("client_region", "", "The clients' region, or `all`; by default the first of round_trips");
  const std::string leaders =
      parameters.text("leader_region", "", "The region of the coordinator, or the preferred region of tablet leaders");
  if (setting.empty()) {
    if (!clients.empty() || !leaders.empty()) throw InputError("client_region and leader_region need round_trips");
    return;
  }
  round_trips = RoundTrips::read(setting);
  if (clients != "all") client_region = clients.empty() ? 0 : round_trips.get_region_index(clients);
  if (!leaders.empty()) leader_region = round_trips.get_region_index(leaders);
}

NodeOptions Topology::make_node_options(const char* role, int region) const {
  return {.role = role, .zone = get_region_count() == 0 ? "" : round_trips.regions[region % get_region_count()]};
}

std::vector<Duration> Topology::get_server_round_trips(int index, int server_count) const {
  std::vector<Duration> times(server_count);
  for (int server = 0; server < server_count && get_region_count() != 0; ++server)
    times[server] = round_trips.between[get_client_region(index)][server % get_region_count()];
  return times;
}

}  // namespace faultline::scenarios
