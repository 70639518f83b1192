#include <faultline/base/text.hpp>
#include <faultline/experiments/compare/workload.hpp>
#include <faultline/world/round_trips.hpp>

namespace faultline::compare {
namespace {

// Long enough to show the recovery from the last fault.
Duration get_default_duration(const FaultSchedule& schedule) {
  constexpr Duration min_duration = 60s;
  constexpr Duration max_duration = 24h;
  Duration end{};
  for (const ScheduleLine& line : schedule.lines)
    end = std::max(end, saturating_add(line.time, line.fault.length == forever ? 60s : line.fault.length));
  if (end >= max_duration) throw InputError("{}: the faults must end within 24 hours", schedule.name);
  return std::clamp<Duration>(std::chrono::ceil<std::chrono::seconds>(end + std::max<Duration>(end / 5, 30s)),
                              min_duration, max_duration);
}

void add_steady_load(Subject& subject, const FaultSchedule& schedule) {
  constexpr int64_t max_default_rate = 20;
  constexpr int64_t max_default_transaction_count = 10'000;
  const int default_rate = subject.parameters.contains("transactions") ? 0 : 1;
  if (!subject.has_parameter("rate") || get_integer_parameter(subject, "rate", default_rate) == 0) return;
  if (!subject.parameters.contains("duration"))
    subject.add_parameters({{"duration", format_exact_duration(get_default_duration(schedule))}});
  if (!subject.parameters.contains("duration")) return;
  const int64_t seconds = std::max<int64_t>(parse_duration(subject.parameters["duration"], "duration") / 1s, 1);
  subject.add_parameters(
      {{"rate", std::to_string(std::clamp<int64_t>(max_default_transaction_count / seconds, 1, max_default_rate))}});
  // Each client then has two seconds for a transaction before it misses its next start time.
  const int client_count = 2 * std::clamp(get_integer_parameter(subject, "rate", 0), 5, 500);
  if (!subject.scenario.source) subject.add_parameters({{"clients", std::to_string(client_count)}});
}

void add_store_workload(Subject& subject) {
  const auto trips = subject.parameters.find("round_trips");
  const int region_count =
      trips == subject.parameters.end() ? 3 : static_cast<int>(RoundTrips::read(trips->second).regions.size());
  subject.add_parameters({{"nodes", std::to_string(2 * region_count)}});
  const int node_count = get_integer_parameter(subject, "nodes", 0);
  subject.add_parameters(
      {{"zones", std::to_string(trips == subject.parameters.end() ? std::min(3, node_count) : region_count)},
       {"status_tablets", std::to_string(node_count)},
       {"tuning", "real"},
       {"sharding", "hash"},
       {"isolation", "snapshot"},
       {"conflicts", "wait"}});
  // Each server then leads one tablet, so that no region is favored.
  subject.add_parameters({{"tablets", std::to_string(node_count)}});
  if (subject.has_parameter("workload")) subject.add_parameters({{"workload", "transfers"}, {"keys", "3000"}});
  if (subject.has_parameter("change"))
    subject.add_parameters({{"change", "add-node"},
                            {"change_at", "20s"},
                            {"preferred_zone", "0"},
                            {"dead_after", "60s"},
                            {"tablet_bytes", std::to_string(1 << 30)}});
}

bool is_set_by_file(const Subject& subject, const std::string& name) {
  Parameters parameters;
  subject.scenario.prepare(parameters);
  return parameters.is_set(name);
}

}  // namespace

int get_integer_parameter(const Subject& subject, const std::string& name, int default_value) {
  const auto found = subject.parameters.find(name);
  if (found == subject.parameters.end()) return default_value;
  return static_cast<int>(parse_integer(found->second, name, 0, INT32_MAX));
}

void add_standard_workload(Subject& subject, const FaultSchedule& schedule) {
  add_steady_load(subject, schedule);
  if (subject.scenario.source) {
    if (subject.has_parameter("tuning") && !is_set_by_file(subject, "tuning"))
      subject.add_parameters({{"tuning", "real"}});
  } else if (subject.has_parameter("tuning")) {
    add_store_workload(subject);
  } else {
    subject.add_parameters({{"width", "2"}, {"accounts", "1000"}, {"balance", "1000000000"}, {"reads", "0"}});
  }
}

}  // namespace faultline::compare
