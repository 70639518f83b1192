#include <faultline/base/text.hpp>
#include <faultline/report/json.hpp>
#include <faultline/report/latency.hpp>

namespace faultline::report {

void print_json(const Json& json) { fmt::print("{}\n", json.dump(2)); }

Json make_string_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json counters_to_json(const CounterMap& counters) {
  Json json = Json::make_object();
  for (const auto& [name, value] : counters.sorted())
    json.append(name, name.ends_with("_seconds") ? Json(counters.seconds(name)) : Json(value));
  return json;
}

void append_latencies(Json& object, std::span<const CommitRecord> commits) {
  const auto latency = commits.empty() ? std::nullopt : std::optional(LatencySummary(commits));
  object.append("latency_p50_ms", latency ? Json(to_milliseconds(latency->p50)) : Json());
  object.append("latency_p99_ms", latency ? Json(to_milliseconds(latency->p99)) : Json());
  object.append("latency_max_ms", latency ? Json(to_milliseconds(latency->max)) : Json());
}

Json run_to_json(const std::string& scenario, uint64_t seed, const RunResult& result) {
  Json json{{"scenario", scenario},
            {"seed", std::to_string(seed)},
            {"verdict", to_string(result.verdict)},
            {"invariant", make_string_or_null(result.invariant)},
            {"detail", make_string_or_null(result.detail)},
            {"digest", format_digest(result.digest)},
            {"events", result.events},
            {"messages", result.messages},
            {"sim_seconds", to_seconds(result.time)},
            {"metrics", counters_to_json(result.metrics)},
            {"probes", counters_to_json(result.probes)},
            {"faults", counters_to_json(result.faults)},
            {"waivers", result.waivers.sorted()},
            {"configuration", result.configuration},
            {"fault_profile", make_string_or_null(result.fault_profile)},
            {"story", result.story},
            {"findings", result.findings},
            {"warnings", result.warnings}};
  append_latencies(json, result.commits);
  return json;
}

}  // namespace faultline::report
