#include <faultline/base/error.hpp>
#include <faultline/experiments/compare/measurement.hpp>
#include <faultline/experiments/studies/commit_testbed.hpp>
#include <faultline/experiments/studies/experiment.hpp>

namespace faultline::studies {
namespace {

struct ComparisonParameters {
  explicit ComparisonParameters(Parameters& parameters)
      : transactions(parameters.count("transactions", 1000, 10, 20'000, "Transfers timed for each latency")),
        clients(parameters.count("clients", 40, 1, 1000, "Concurrent clients")),
        seeds(parameters.count("seeds", 5, 1, 100, "Runs for each fault")),
        region_latency(parameters.duration("region_latency", 35ms, 5ms, 175ms, "One way, between two regions")),
        outage(parameters.duration("outage", 30s, 1s, 12h, "How long each fault lasts")) {}

  Parameters::Values get_regions() const {
    return {{"round_trips", fmt::format("{0},{0},{0}", format_exact_duration(2 * region_latency))}};
  }

  int transactions;
  int clients;
  int seeds;
  Duration region_latency;
  Duration outage;
};

struct FaultCase {
  const char* name;
  const char* schedule_line;  // Without its length. Empty for no fault.
};
constexpr Duration fault_start_time = 5s;
constexpr std::array<FaultCase, 5> fault_cases{
    {{"no fault", ""},
     {"crash before decision", "at:coordinator-before-decision after {},crash,self"},
     {"crash after decision", "at:coordinator-after-decision after {},crash,self"},
     {"partition", "{},partition,z2"},
     {"zone loss", "{},crash,z2"}}};

compare::Subject make_protocol_subject(const CommitProtocol& protocol, const ComparisonParameters& comparison,
                                       Duration duration) {
  compare::Subject subject(protocol.name, protocol.scenario());
  subject.add_parameters(
      {{"clients", std::to_string(comparison.clients)}, {"duration", format_exact_duration(duration)}});
  return subject;
}

std::vector<Cell> measure_without_faults(const CommitProtocol& protocol, const ComparisonParameters& comparison,
                                         bool across_regions) {
  constexpr int counted_transactions = 50;
  constexpr int rate = 10;
  compare::Subject subject = make_protocol_subject(protocol, comparison, Duration(1s) * comparison.transactions / rate);
  subject.add_parameters({{"rate", std::to_string(rate)}});
  if (across_regions) subject.add_parameters(comparison.get_regions());
  const compare::Measurement measured = compare::measure_subject(std::move(subject), {}, 1);
  if (!measured.latency)
    throw std::runtime_error(fmt::format("{} committed nothing: {}", protocol.name, measured.runs.results[0].detail));
  std::vector<Cell> row{across_regions ? "three regions" : "one region", protocol.name,
                        report::to_milliseconds(measured.latency->p50), report::to_milliseconds(measured.latency->p99)};
  if (!across_regions) {
    const CommitCosts costs =
        measure_costs(protocol, {.transactions = std::min(comparison.transactions, counted_transactions)});
    row.insert(row.end(), {costs.messages, costs.syncs, costs.rounds});
  }
  row.resize(11, "");
  return row;
}

std::vector<Cell> measure_fault_case(const CommitProtocol& protocol, const ComparisonParameters& comparison,
                                     const FaultCase& fault_case) {
  const std::string line = fmt::format(fmt::runtime(fault_case.schedule_line), format_exact_duration(fault_start_time));
  FaultSchedule schedule;
  if (!line.empty())
    schedule = FaultSchedule::parse(
        fmt::format("when,fault,target,for\n{},{}\n", line, format_exact_duration(comparison.outage)), fault_case.name);
  compare::Subject subject = make_protocol_subject(protocol, comparison, 2 * fault_start_time + comparison.outage);
  subject.add_parameters(comparison.get_regions());
  const compare::Measurement measured = compare::measure_subject(std::move(subject), schedule, comparison.seeds);
  for (const RunResult& result : measured.runs.results)
    if (result.verdict == Verdict::unknown)
      throw InputError("a run of {} has no verdict: {}", protocol.name, result.detail);

  std::vector<Cell> row{fault_case.name, protocol.name};
  row.resize(7, "");
  if (measured.passed_run_count > 0) {
    const double mean_rate =
        static_cast<double>(measured.runs.commits.size()) / to_seconds(measured.duration) / measured.passed_run_count;
    row.insert(row.end(), {measured.outage_commits_per_second.value_or(mean_rate), to_seconds(*measured.max_blocked),
                           to_seconds(*measured.max_commit_gap)});
  }
  row.resize(10, "");
  row.emplace_back(comparison.seeds - measured.passed_run_count);
  return row;
}

Results make_comparison_table(const ComparisonParameters& comparison) {
  const auto make_fault_free_plot = [](const std::string& what, const char* y, const char* condition) {
    return Plot{.title = what + " in " + condition, .x = "protocol", .y = y, .only = {{"condition", condition}}};
  };
  const auto make_fault_plot = [](const char* title, const char* y) {
    return Plot{.title = title, .x = "condition", .y = y, .series = "protocol"};
  };
  return {
      .columns = {{"condition"},
                  {"protocol"},
                  {"median_ms", 1},
                  {"p99_ms", 1},
                  {"messages", 1},
                  {"syncs", 1},
                  {"rounds", 1},
                  {"commits_per_second", 1},
                  {"blocked_seconds", 1},
                  {"commit_gap_seconds", 1},
                  {"failed_runs"}},
      .plots = {make_fault_free_plot("Median commit latency", "median_ms", "one region"),
                make_fault_free_plot("99th percentile", "p99_ms", "one region"),
                make_fault_free_plot("Median commit latency", "median_ms", "three regions"),
                make_fault_free_plot("99th percentile", "p99_ms", "three regions"),
                make_fault_free_plot("Messages for each commit", "messages", "one region"),
                make_fault_free_plot("Syncs for each commit", "syncs", "one region"),
                make_fault_plot("Throughput while the fault lasts", "commits_per_second"),
                make_fault_plot("Longest time that locks are held in doubt", "blocked_seconds")},
      .notes = {"Each transaction is a transfer between two shards. The last four protocols replicate them.",
                "messages, syncs, rounds: among servers, for each commit; cleaning up counts, and heartbeats do not.",
                fmt::format("Faults last {}, in {} across three regions under the load of `faultline compare`.",
                            format_duration(comparison.outage), format_count(comparison.seeds, "run")),
                "crash before or after decision: of the node that makes the decision, at that step of a commit.",
                "partition, zone loss: the second region is cut off, or crashes. The clients are in the first.",
                "failed runs: those that broke an invariant. They stop there, and are in no other column."}};
}

}  // namespace

Measurement commit_protocols(Parameters& parameters) {
  return [comparison = ComparisonParameters(parameters)](ProgressLine& progress) {
    Results results = make_comparison_table(comparison);
    const auto add_rows = [&](auto measure, auto condition) {
      for (const CommitProtocol& protocol : commit_protocols_under_test) {
        progress.step(commit_protocols_under_test.size() * (2 + fault_cases.size()), protocol.name);
        results.add(measure(protocol, comparison, condition));
      }
    };
    for (const bool across_regions : {false, true}) add_rows(measure_without_faults, across_regions);
    for (const FaultCase& fault_case : fault_cases) add_rows(measure_fault_case, fault_case);
    return results;
  };
}

}  // namespace faultline::studies
