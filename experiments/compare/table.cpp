#include <cmath>

#include <fmt/ranges.h>

#include <faultline/base/csv.hpp>
#include <faultline/base/text.hpp>
#include <faultline/base/text_table.hpp>
#include <faultline/experiments/compare/table.hpp>
#include <faultline/report/json.hpp>
#include <faultline/report/markup.hpp>
#include <faultline/world/round_trips.hpp>

namespace faultline::compare {
namespace {

using Field = std::pair<const char*, std::optional<CsvCell>>;

double round_to_thousandths(double value) { return std::round(value * 1000) / 1000; }

std::vector<Field> get_fields(const Measurement& measurement) {
  const auto to_cell = [](const std::optional<Duration>& time) -> std::optional<CsvCell> {
    return time.transform([](Duration value) { return CsvCell(static_cast<double>(value / 1us) / 1e6); });
  };
  const auto get_latency = [&](Duration report::LatencySummary::* member) -> std::optional<CsvCell> {
    if (!measurement.latency) return std::nullopt;
    return report::to_milliseconds(*measurement.latency.*member);
  };
  return {{"scenario", measurement.subject.label},
          {"verdict", to_string(measurement.runs.verdict)},
          {"runs", std::ssize(measurement.runs.results)},
          {"passed_runs", int64_t{measurement.passed_run_count}},
          {"committed", std::ssize(measurement.runs.commits)},
          {"unacknowledged", measurement.unacknowledged_count},
          {"latency_p50_ms", get_latency(&report::LatencySummary::p50)},
          {"latency_p99_ms", get_latency(&report::LatencySummary::p99)},
          {"latency_max_ms", get_latency(&report::LatencySummary::max)},
          {"outage_commits_per_second", measurement.outage_commits_per_second.transform(round_to_thousandths)},
          {"max_blocked_seconds", to_cell(measurement.max_blocked)},
          {"max_commit_gap_seconds", to_cell(measurement.max_commit_gap)}};
}

std::string format_blocked(const Measurement& measurement) {
  return format_duration(*measurement.max_blocked) + (measurement.has_unresolved ? "+" : "");
}

std::string describe_schedule_line(const ScheduleLine& line) {
  std::string when = fmt::format("{} at {}", line.targets, format_duration(line.time));
  if (!line.point.empty())
    when =
        fmt::format("{} {}{}{}", to_lowercase(line.targets) == "self" ? "the node that reaches" : line.targets + " at",
                    line.point, line.visit > 1 ? fmt::format(" (visit {})", line.visit) : "",
                    line.time > 0ns ? " after " + format_duration(line.time) : "");
  std::string length = line.fault.length == forever ? ", permanently" : ", for " + format_duration(line.fault.length);
  if (line.fault.kind == FaultKind::clock_jump) length.clear();
  return fmt::format("{} of {}{}", get_fault_descriptor(line.fault.kind).name, when, length);
}

std::string describe_schedule(const FaultSchedule& schedule) {
  constexpr size_t max_listed_count = 4;
  if (schedule.lines.empty()) return "Faults: none.";
  std::vector<std::string> parts;
  for (const ScheduleLine& line : schedule.lines)
    if (parts.size() < max_listed_count) parts.push_back(describe_schedule_line(line));
  if (schedule.lines.size() > max_listed_count)
    parts.push_back(fmt::format("and {} more", schedule.lines.size() - max_listed_count));
  return fmt::format("Faults: {}.", fmt::join(parts, "; "));
}

// Returns the value of `name` if it is the same in all subjects that declare it, and otherwise nullopt. An unset
// parameter has the value "".
std::optional<std::string> find_common_value(std::span<const Measurement> measurements, const std::string& name) {
  std::optional<std::string> common;
  for (const Measurement& measurement : measurements) {
    if (!measurement.subject.has_parameter(name)) continue;
    const auto found = measurement.subject.parameters.find(name);
    const std::string value = found == measurement.subject.parameters.end() ? "" : found->second;
    if (common.value_or(value) != value) return std::nullopt;
    common = value;
  }
  return common;
}

std::string describe_regions(std::span<const Measurement> measurements) {
  const std::optional<std::string> setting = find_common_value(measurements, "round_trips");
  if (!setting) return "Round trips: they differ by scenario.";
  if (setting->empty()) return "Round trips: none given, so all nodes are in one region.";
  const RoundTrips trips = RoundTrips::read(*setting);
  std::vector<std::string> pairs;
  for (size_t to = 0; to < trips.regions.size(); ++to)
    for (size_t from = 0; from < to; ++from)
      pairs.push_back(
          fmt::format("{} to {} {}", trips.regions[from], trips.regions[to], format_duration(trips.between[from][to])));
  std::string text = fmt::format("Round trips: {}.", fmt::join(pairs, ", "));
  if (const auto region = find_common_value(measurements, "client_region"))
    text += fmt::format(" Clients are in {}.", region->empty()    ? trips.regions.front()
                                               : *region == "all" ? "all regions"
                                                                  : *region);
  if (const auto region = find_common_value(measurements, "leader_region"); region && !region->empty())
    text += fmt::format(" Leaders prefer {}.", *region);
  return text;
}

std::string describe_load(std::span<const Measurement> measurements) {
  const Measurement& first = measurements.front();
  const bool is_shared = std::ranges::all_of(measurements, [&](const Measurement& other) {
    return other.rate != 0 && other.rate == first.rate && other.duration == first.duration;
  });
  const std::string runs = format_count(first.runs.results.size(), "run");
  if (!is_shared) return fmt::format("Load: each scenario's own, in {} of each.", runs);
  return fmt::format("Load: {} a second for {}, in {} of each scenario.", format_count(first.rate, "transaction"),
                     format_duration(first.duration), runs);
}

}  // namespace

std::vector<std::string> describe_conditions(std::span<const Measurement> measurements, const FaultSchedule& schedule) {
  return {describe_schedule(schedule), describe_regions(measurements), describe_load(measurements)};
}

std::vector<std::string> describe_figures(std::span<const Measurement> measurements) {
  std::vector<std::string> notes{
      "Counts are totals over the runs that passed. A transaction that failed or timed out has no latency.",
      "A client starts no transaction while it waits for a reply, so the counts can fall short of the load.",
      "Blocked: the longest time that locks awaited an outcome. Gap: the longest time without any commit."};
  if (std::ranges::any_of(measurements, &Measurement::has_unresolved))
    notes.emplace_back("A + means that locks were still held when a run ended.");
  return notes;
}

std::string format_comparison_table(std::span<const Measurement> measurements) {
  std::vector<std::vector<std::string>> rows{
      {"scenario", "passed", "committed", "failed", "p50", "p99", "max", "commits/s in outage", "blocked", "gap"}};
  for (const Measurement& measurement : measurements) {
    const auto& latency = measurement.latency;
    const auto& outage_rate = measurement.outage_commits_per_second;
    rows.push_back({escape_control_characters(measurement.subject.label),
                    fmt::format("{}/{}", measurement.passed_run_count, measurement.runs.results.size()),
                    format_thousands(measurement.runs.commits.size()),
                    measurement.unacknowledged_count ? format_thousands(*measurement.unacknowledged_count) : "",
                    latency ? format_duration(latency->p50) : "", latency ? format_duration(latency->p99) : "",
                    latency ? format_duration(latency->max) : "",
                    outage_rate ? fmt::format("{:.1f}", *outage_rate) : "",
                    measurement.max_blocked ? format_blocked(measurement) : "",
                    measurement.max_commit_gap ? format_duration(*measurement.max_commit_gap) : ""});
  }
  return format_table(rows);
}

std::string format_figures_sentence(const Measurement& measurement) {
  if (measurement.passed_run_count == 0) return "No run passed.";
  std::string text = format_thousands(measurement.runs.commits.size()) + " committed";
  if (const auto& count = measurement.unacknowledged_count) text += ", " + format_thousands(*count) + " failed";
  text += ".";
  if (const auto& latency = measurement.latency)
    text += fmt::format(" Latency p50 {}, p99 {}, maximum {}.", format_duration(latency->p50),
                        format_duration(latency->p99), format_duration(latency->max));
  if (measurement.max_blocked) text += fmt::format(" Blocked {}.", format_blocked(measurement));
  return text + fmt::format(" Longest gap {}.", format_duration(*measurement.max_commit_gap));
}

std::string format_failed_runs(const Measurement& measurement) {
  const size_t index = *measurement.find_failed_run();
  const RunResult& run = measurement.runs.results[index];
  const size_t run_count = measurement.runs.results.size();
  return fmt::format("{} of {} did not pass and {} left out. Seed {} {} {}: {}",
                     run_count - measurement.passed_run_count, format_count(run_count, "run"),
                     run_count - measurement.passed_run_count == 1 ? "is" : "are", index + 1,
                     run.verdict == Verdict::violation ? "violated" : "has no verdict,", run.invariant,
                     report::truncate_utf8(run.detail.substr(0, run.detail.find('\n')), 200));
}

Json measurement_to_json(const Measurement& measurement) {
  Json json = Json::make_object();
  for (const auto& [name, value] : get_fields(measurement))
    json.append(name, value ? std::visit([](const auto& content) { return Json(content); }, *value) : Json());
  const auto failed = measurement.find_failed_run();
  json.append("invariant", failed ? Json(measurement.runs.results[*failed].invariant) : Json());
  json.append("is_blocked_at_end", measurement.has_unresolved);
  json.append("parameters", measurement.subject.parameters);
  return json;
}

std::string format_comparison_csv(std::span<const Measurement> measurements) {
  std::string csv;
  for (const Measurement& measurement : measurements) {
    std::vector<CsvCell> names;
    std::vector<CsvCell> cells;
    for (const auto& [name, value] : get_fields(measurement)) {
      names.emplace_back(name);
      cells.push_back(value.value_or(""));
    }
    if (csv.empty()) csv = format_csv_row(names);
    csv += format_csv_row(cells);
  }
  return csv;
}

std::string format_timeline_csv(std::span<const Measurement> measurements, const Timelines& timelines) {
  std::string csv = format_csv_row(
      {"scenario", "start_seconds", "end_seconds", "commits_per_second", "latency_p50_ms", "latency_p99_ms"});
  for (size_t index = 0; index < measurements.size(); ++index)
    for (const auto& [range, commits_per_second, latency] : timelines.bins[index])
      csv += format_csv_row({measurements[index].subject.label, to_seconds(range.start), to_seconds(range.end),
                             round_to_thousandths(commits_per_second),
                             latency ? CsvCell(report::to_milliseconds(latency->p50)) : "",
                             latency ? CsvCell(report::to_milliseconds(latency->p99)) : ""});
  return csv;
}

}  // namespace faultline::compare
