#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>

#include <faultline/base/csv.hpp>
#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/world/round_trips.hpp>

namespace faultline {
namespace {

// These characters separate the targets in a fault schedule.
std::string replace_separators(std::string_view region) {
  std::string zone(trim(region));
  for (char& character : zone)
    if (std::string_view(" +,;|").contains(character)) character = '-';
  return zone;
}

// Returns nullopt unless `setting` starts with a digit and consists of numbers, units and commas.
std::optional<std::string> convert_list_to_csv(std::string_view setting) {
  if (std::isdigit(static_cast<unsigned char>(setting.front())) == 0 ||
      setting.find_first_not_of("0123456789.,mus ") != std::string_view::npos)
    return std::nullopt;
  std::string csv = "from,to,round_trip_ms\n";
  int from = 1;
  int to = 2;
  for (const std::string_view time : split(setting, ",")) {
    csv += fmt::format("z{},z{},{}\n", from, to, time);
    if (++from == to) std::tie(from, to) = std::pair(1, to + 1);
  }
  if (from != 1) throw InputError("round_trips needs one time for each pair of regions: 1, 3, 6, 10, 15 or 21 times");
  return csv;
}

// Accepts "70", "70.5", "70,5" or "70 ms". A valid value is below 1000, so a comma is never a thousands separator.
Duration parse_round_trip(std::string text, const std::string& where) {
  constexpr Duration longest = 350ms;  // Above this, a write exceeds the store's default timeouts.
  std::ranges::replace(text, ',', '.');
  if (!text.empty() && std::isdigit(static_cast<unsigned char>(text.back())) != 0) text += "ms";
  const Duration time = parse_duration(text, where + ": round_trip_ms");
  if (time > longest) throw InputError("{}: a round trip may take at most {}", where, format_duration(longest));
  return time;
}

}  // namespace

RoundTrips::RoundTrips(std::string_view csv, const std::string& name) {
  constexpr size_t max_region_count = 7;
  const auto add_region = [&](const std::string& region, const std::string& where) {
    const size_t number = std::ranges::find(regions, to_lowercase(region), to_lowercase) - regions.begin();
    if (region.empty()) throw InputError("{}: a region has no name", where);
    if (number == max_region_count) throw InputError("{}: there may be at most {} regions", where, max_region_count);
    if (number == regions.size()) regions.push_back(region);
    return number;
  };
  std::map<std::pair<size_t, size_t>, Duration> given;
  for (const auto& [line, cells] : parse_csv(csv, name, {{"from"}, {"to"}, {"round_trip_ms"}}).rows) {
    const std::string where = fmt::format("{}:{}", name, line);
    const std::pair ends{add_region(cells[0], where), add_region(cells[1], where)};
    if (!given.emplace(ends, parse_round_trip(cells[2], where)).second)
      throw InputError("{}: {} to {} is given twice", where, cells[0], cells[1]);
  }
  if (regions.size() < 2) throw InputError("{}: there must be at least 2 regions", name);

  between.assign(regions.size(), std::vector<Duration>(regions.size()));
  for (size_t from = 0; from < regions.size(); ++from) {
    for (size_t to = 0; to < from; ++to) {
      const auto direction_count = static_cast<int>(given.count({from, to}) + given.count({to, from}));
      if (direction_count == 0)
        throw InputError("{}: no round trip between {} and {}", name, regions[to], regions[from]);
      between[from][to] = between[to][from] = (given[{from, to}] + given[{to, from}]) / direction_count;
    }
  }
}

RoundTrips RoundTrips::read(const std::string& setting) {
  if (setting.empty()) throw InputError("round_trips needs a CSV file or a list of times");
  const std::optional<std::string> list = convert_list_to_csv(setting);
  RoundTrips trips(list ? *list : read_file(setting, 1 << 20), list ? "round_trips" : setting);
  for (std::string& region : trips.regions) region = replace_separators(region);
  if (char* resolved = list ? nullptr : realpath(setting.c_str(), nullptr)) {
    trips.path = resolved;
    std::free(resolved);
  }
  return trips;
}

size_t RoundTrips::get_region_index(std::string_view region) const {
  const std::string name = to_lowercase(replace_separators(region));
  for (size_t index = 0; index < regions.size(); ++index)
    if (to_lowercase(regions[index]) == name) return index;
  throw InputError("round_trips: {}", format_unknown_name("region", region, regions));
}

Duration RoundTrips::get_max_round_trip() const {
  Duration longest{};
  for (const std::vector<Duration>& row : between)
    for (const Duration time : row) longest = std::max(longest, time);
  return longest;
}

void RoundTrips::connect_zones(World& world, const std::vector<std::string>& zones) const {
  if (!path.empty()) world.add_input_file(path);
  for (size_t from = 0; from < zones.size(); ++from) {
    const std::vector<Duration>& row = between[get_region_index(zones[from])];
    for (size_t to = 0; to < from; ++to) {
      const Duration one_way = row[get_region_index(zones[to])] / 2;
      world.network().set_between_zones(zones[from], zones[to], {.latency = {one_way, one_way + one_way / 20}});
    }
  }
}

void RoundTrips::connect_nodes(World& world) const {
  std::vector<std::string> zones;
  for (uint32_t index = 0; index < world.node_count(); ++index) {
    const Machine& machine = world.machine({index});
    if (machine.zone.empty()) throw InputError("round_trips: node '{}' has no zone", machine.name);
    if (!std::ranges::contains(zones, machine.zone)) zones.push_back(machine.zone);
  }
  connect_zones(world, zones);
}

}  // namespace faultline
