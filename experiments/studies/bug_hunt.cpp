#include <cmath>
#include <numeric>

#include <faultline/base/cpu_time.hpp>
#include <faultline/base/error.hpp>
#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/experiments/studies/bug_hunt.hpp>
#include <faultline/experiments/studies/experiment.hpp>
#include <faultline/replay/replay.hpp>
#include <faultline/search/shrink/shrink.hpp>
#include <faultline/search/strategies/strategy.hpp>
#include <faultline/subprocess/interrupt.hpp>
#include <faultline/subprocess/worker.hpp>
#include <faultline/sweep/totals.hpp>

namespace faultline::studies {
namespace {

struct SearchResult {
  uint64_t run_count;
  double cpu_seconds;
  std::optional<RunSpec> failing_run;
};

// Runs in a worker process, since a planted bug may crash it.
SearchResult search_for_failure(const ConfiguredScenario& scenario, Strategy strategy, uint64_t first_seed,
                                Duration cpu_limit, uint64_t sampler_version) {
  const auto reply = run_in_worker([&] {
    const Duration start = get_cpu_time();
    Search search(scenario, strategy, first_seed);
    SweepTotals totals;
    while (totals.failed == 0 && get_cpu_time() - start < cpu_limit && !is_interrupted()) {
      const uint64_t seed = first_seed + totals.runs;
      const RunSpec spec = sampler_version == RunSpec::current_sampler_version
                               ? search.get_run_spec(seed)
                               : RunSpec{.seed = seed, .sampler_version = sampler_version};
      totals.add(search.run(spec), spec);
    }
    totals.metrics.add("search_seconds", get_cpu_time() - start);
    return totals.to_json();
  });
  if (!reply) throw InputError("the process that searched for {} died", scenario.settings().bug);
  const SweepTotals totals = SweepTotals::parse(*reply);
  const auto failure = std::ranges::find(totals.unsuccessful_runs, Verdict::violation, &UnsuccessfulRun::verdict);
  SearchResult result{totals.runs, totals.metrics.seconds("search_seconds")};
  if (failure != totals.unsuccessful_runs.end())
    result.failing_run.emplace(failure->spec).sampler_version = sampler_version;
  return result;
}

bool fails_without_bug(const ConfiguredScenario& scenario, const RunSpec& spec) {
  const ConfiguredScenario correct(scenario.scenario(), {.parameters = scenario.settings().parameters});
  return run_in_worker([&] { return to_string(spec.run(correct).verdict); }) == "violation";
}

// Runs exactly the choices of `failure`, unlike `replay`, which also tries neighboring runs.
bool run_passes(const Scenario& scenario, FailureReport failure) {
  failure.spec.remove_client_stops();  // They only shorten the trace of a failure.
  return run_in_worker([&] {
           return to_string(failure.spec.run(ConfiguredScenario(scenario, failure.settings)).verdict);
         }) == to_string(Verdict::ok);
}

bool replays_exactly(const Scenario& scenario, const FailureReport& failure) {
  const FailureReport stored = FailureReport::parse(failure.to_json(), "a shrunk failure");
  return run_in_worker([&] {
           return format_digest(stored.spec.run(ConfiguredScenario(scenario, stored.settings)).digest);
         }) == format_digest(failure.digest);
}

// Whether `failure` passes without any one of its faults, and without the bug.
bool is_minimal(const Scenario& scenario, const FailureReport& failure) {
  for (size_t index = 0; index < failure.spec.overrides.size(); ++index) {
    if (failure.spec.overrides[index].kind != ChoiceKind::fault) continue;
    FailureReport without_fault = failure;
    without_fault.spec.overrides.erase(without_fault.spec.overrides.begin() + static_cast<ptrdiff_t>(index));
    if (!run_passes(scenario, without_fault)) return false;
  }
  FailureReport without_bug = failure;
  without_bug.settings.bug.clear();
  return run_passes(scenario, without_bug);
}

double compute_median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

struct ShrinkStatistics {
  void add(const ShrinkStatistics& other) {
    fault_counts.append_range(other.fault_counts);
    cpu_seconds.append_range(other.cpu_seconds);
    minimal_count += other.minimal_count;
    exact_replay_count += other.exact_replay_count;
  }

  std::vector<double> fault_counts;
  std::vector<double> cpu_seconds;
  size_t minimal_count = 0;
  size_t exact_replay_count = 0;
};

class BugHunt {
 public:
  explicit BugHunt(Parameters& parameters)
      : search_count_(parameters.count("seeds", 10, 1, 1000, "Starting seeds for each bug and strategy")),
        shrink_count_(parameters.count("shrinks", 10, 0, 1000, "How many of each row's failures to shrink")),
        cpu_limit_(parameters.duration("limit", 30s, 1ms, 24h, "The CPU time limit of one search")),
        first_seed_(parameters.integer("seed", 1, 0, INT64_MAX, "The first starting seed; the others are 2^32 apart")),
        sampler_version_(parameters.count("sampler", RunSpec::current_sampler_version, 1,
                                          RunSpec::current_sampler_version,
                                          "1 samples faults as release 0.4 did, for the strategy random")),
        output_directory_(
            parameters.text("save", "", "A directory for the smallest failure of each bug, as BUG.json")) {
    const std::string strategies = parameters.text("strategies", "random,pct,guided", "The strategies to compare");
    for (const std::string_view name : split(strategies, ", ")) strategies_.push_back(parse_strategy(name));
    bugs_ = select_bugs(
        parameters.text("bugs", "benchmark", "benchmark, real, rare, protocols, held-out, deep, all, or bug names"));
    if (strategies_.empty() || bugs_.empty()) throw InputError("name at least one strategy and one bug");
    if (sampler_version_ != RunSpec::current_sampler_version && strategies_ != std::vector{Strategy::random})
      throw InputError("sampler={} needs strategies=random", sampler_version_);
    if (!output_directory_.empty()) require_writable_directory(output_directory_);
  }

  Results operator()(ProgressLine& progress) {
    results_.columns = {{"bug"},
                        {"scenario"},
                        {"deep"},
                        {"strategy"},
                        {"found"},
                        {"median_runs", 0},
                        {"median_cpu_s", 4},
                        {"median_faults", 1},
                        {"most_faults"},
                        {"minimal_percent", 0},
                        {"median_shrink_s", 2}};
    results_.plots = {{.title = "CPU seconds to find each bug",
                       .x = "bug",
                       .y = "median_cpu_s",
                       .series = "strategy",
                       .log_y = true}};
    const InterruptScope interrupts;
    for (const TargetBug& bug : bugs_) {
      smallest_failure_.reset();
      for (const Strategy strategy : strategies_) {
        progress.step(bugs_.size() * strategies_.size(), bug.name + ", " + to_string(strategy));
        measure_bug(bug, strategy);
      }
      if (is_interrupted()) break;
      if (smallest_failure_ && !output_directory_.empty())
        write_file(fmt::format("{}/{}.json", output_directory_, bug.name), smallest_failure_->to_json());
    }
    add_summary();
    results_.was_interrupted = is_interrupted();
    return std::move(results_);
  }

 private:
  void measure_bug(const TargetBug& bug, Strategy strategy) {
    ConfiguredScenario::Settings settings{.bug = bug.name};
    // Release 0.4 had this bound on `raft`, where sampler version 1 would otherwise use 8.
    if (sampler_version_ == 1 && bug.scenario.name == "raft") settings.parameters = {{"most_outages", "12"}};
    const ConfiguredScenario scenario(bug.scenario, settings);
    std::vector<double> run_counts;
    std::vector<double> cpu_seconds;
    ShrinkStatistics shrinks;
    int found_count = 0;
    int missed_count = 0;
    // Once most searches have reached the limit, so has the median.
    for (uint64_t index = 0; found_count + missed_count < search_count_ && missed_count * 2 <= search_count_; ++index) {
      SearchResult result =
          search_for_failure(scenario, strategy, (index << 32) + first_seed_, cpu_limit_, sampler_version_);
      if (result.failing_run && fails_without_bug(scenario, *result.failing_run)) {
        results_.notes.push_back(fmt::format("Under {}, seed {} of {} fails without a bug; it counts as a miss.",
                                             to_string(strategy), result.failing_run->seed, bug.scenario.name));
        result = {result.run_count, to_seconds(cpu_limit_)};
      }
      run_counts.push_back(static_cast<double>(result.run_count));
      cpu_seconds.push_back(result.cpu_seconds);
      if (!result.failing_run) ++missed_count;
      if (result.failing_run && found_count++ < shrink_count_) shrink_failure(scenario, *result.failing_run, shrinks);
      if (is_interrupted()) return;
    }
    const double median = missed_count * 2 >= search_count_ ? to_seconds(cpu_limit_) : compute_median(cpu_seconds);
    medians_[{strategy, bug.group}].push_back(median);
    all_shrinks_.add(shrinks);

    std::vector<Cell> row{bug.name,
                          bug.scenario.name,
                          bug.is_deep ? "yes" : "",
                          to_string(strategy),
                          fmt::format("{} of {}", found_count, found_count + missed_count),
                          compute_median(run_counts),
                          median};
    if (const std::vector<double>& counts = shrinks.fault_counts; !counts.empty())
      row.insert(row.end(), {compute_median(counts), static_cast<int>(std::ranges::max(counts)),
                             100.0 * static_cast<double>(shrinks.minimal_count) / static_cast<double>(counts.size()),
                             compute_median(shrinks.cpu_seconds)});
    row.resize(results_.columns.size(), "");
    results_.add(std::move(row));
  }

  void shrink_failure(const ConfiguredScenario& scenario, const RunSpec& spec, ShrinkStatistics& statistics) {
    const FailureReport original = run_report_in_worker([&] { return capture_failure(scenario, spec); }).value();
    const Duration start = get_cpu_time();
    const FailureReport failure = shrink(scenario, original).value_or(original);
    statistics.cpu_seconds.push_back(to_seconds(get_cpu_time() - start));
    statistics.fault_counts.push_back(static_cast<double>(failure.spec.get_fault_count()));
    if (replays_exactly(scenario.scenario(), failure)) ++statistics.exact_replay_count;
    if (!is_minimal(scenario.scenario(), failure)) return;
    ++statistics.minimal_count;
    if (!smallest_failure_ || failure.spec.overrides.size() < smallest_failure_->spec.overrides.size())
      smallest_failure_ = failure;
  }

  void add_summary() {
    for (const auto& [key, medians] : medians_) {
      const auto count_below = [&](Duration limit) {
        return std::ranges::count_if(medians,
                                     [&](double median) { return median < to_seconds(std::min(limit, cpu_limit_)); });
      };
      const double log_sum = std::transform_reduce(medians.begin(), medians.end(), 0.0, std::plus(),
                                                   [](double median) { return std::log(median); });
      results_.notes.push_back(fmt::format(
          "{} finds {} of {} of the group '{}' within {} (median), and {} within a second; geometric mean {:.3f}s.",
          to_string(key.first), count_below(cpu_limit_), format_count(medians.size(), "bug"), key.second,
          format_duration(cpu_limit_), count_below(1s), std::exp(log_sum / static_cast<double>(medians.size()))));
    }
    const auto& [fault_counts, cpu_seconds, minimal_count, exact_replay_count] = all_shrinks_;
    if (!fault_counts.empty())
      results_.notes.push_back(
          fmt::format("{} shrank to a median of {} faults and at most {}, in a median of {:.2f}s. {} replay exactly. "
                      "{} are minimal: "
                      "they pass without any one fault, and without the bug.",
                      format_count(fault_counts.size(), "failure"), compute_median(fault_counts),
                      std::ranges::max(fault_counts), compute_median(cpu_seconds), exact_replay_count, minimal_count));
    results_.notes.emplace_back("A search that finds nothing counts with its limit.");
  }

  int search_count_;
  int shrink_count_;
  Duration cpu_limit_;
  uint64_t first_seed_;
  uint64_t sampler_version_;
  std::string output_directory_;
  std::vector<Strategy> strategies_;
  std::vector<TargetBug> bugs_;

  Results results_;
  std::map<std::pair<Strategy, std::string>, std::vector<double>> medians_;  // CPU seconds, by strategy and group.
  ShrinkStatistics all_shrinks_;
  std::optional<FailureReport> smallest_failure_;
};

}  // namespace

Measurement bug_hunt(Parameters& parameters) { return BugHunt(parameters); }

}  // namespace faultline::studies
