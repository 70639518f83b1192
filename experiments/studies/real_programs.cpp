// Searches unmodified programs for documented failures, under the default faults.

#include <filesystem>

#include <faultline/base/cpu_time.hpp>
#include <faultline/base/error.hpp>
#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/experiments/studies/experiment.hpp>
#include <faultline/process/scenario/loader/loader.hpp>
#include <faultline/runner/runner.hpp>
#include <faultline/search/shrink/shrink.hpp>
#include <faultline/subprocess/interrupt.hpp>
#include <faultline/subprocess/worker.hpp>
#include <faultline/sweep/sweep.hpp>

namespace faultline::studies {
namespace {

// A scenario file in the directory of examples, and its parameters.
struct ExampleConfiguration {
  std::string file;
  Parameters::Values parameters;
};

struct DocumentedFailure {
  std::string name;
  bool is_bug;            // Otherwise the program documents it as a trade-off.
  std::string invariant;  // A violation of another one is not this failure.
  ExampleConfiguration failing;
  ExampleConfiguration control;
};

// An empty `old_etcd` leaves the first case without a failing configuration.
std::vector<DocumentedFailure> get_documented_failures(const std::string& old_etcd) {
  const ExampleConfiguration redis{"redis/append_only.toml"};
  const ExampleConfiguration postgres{"postgres/durability.toml"};
  const auto make_case = [](const char* name, bool is_bug, const char* invariant, const char* file,
                            Parameters::Values failing, Parameters::Values control) {
    return DocumentedFailure{name, is_bug, invariant, {file, std::move(failing)}, {file, std::move(control)}};
  };
  return {
      {"etcd-early-ack",
       true,
       "durability",
       {old_etcd.empty() ? "" : "etcd/durability.toml", {{"etcd", old_etcd}}},
       {"etcd/durability.toml"}},
      make_case("etcd-watch-repeats", true, "watch-order", "etcd/watch.toml", {}, {{"snapshot_count", "100000"}}),
      make_case("etcd-revision-decreases", true, "revision-never-decreases", "etcd/compaction.toml", {},
                {{"compacts_newest", "false"}}),
      make_case("etcd-stale-read", true, "history", "etcd/scenario.toml", {}, {{"reads", "log"}}),
      make_case("leveldb-gap", true, "writes-recover-as-prefix", "leveldb/scenario.toml", {}, {{"sync", "true"}}),
      {"redis-sentinel-loss", false, "history", {"redis/sentinel.toml"}, redis},
      {"redis-everysec-loss", false, "history", {redis.file, {{"appendfsync", "everysec"}}}, redis},
      {"redis-refuses-file",
       false,
       "restart-failed",
       {redis.file, {{"appendfsync", "everysec"}, {"repair", "false"}}},
       redis},
      {"postgres-async-commit", false, "durability", {postgres.file, {{"synchronous_commit", "off"}}}, postgres},
      {"postgres-no-fsync", false, "durability", {postgres.file, {{"fsync", "off"}}}, postgres},
      make_case("postgres-cancelled-commit", false, "visible-rows-survive", "postgres/standby.toml",
                {{"cancel", "true"}}, {}),
      make_case("postgres-orphaned-prepare", false, "all-resolved", "postgres_xa/scenario.toml",
                {{"recovery", "false"}}, {}),
  };
}

const UnsuccessfulRun* find_violation(const SweepTotals& totals, const std::string& invariant) {
  const auto run = std::ranges::find(totals.unsuccessful_runs, invariant, &UnsuccessfulRun::invariant);
  return run != totals.unsuccessful_runs.end() ? &*run : nullptr;
}

// Sweeps until `is_done` or until `cpu_limit` is spent, in parts whose size follows from the cost of the earlier runs.
SweepTotals sweep_for_cpu_time(const ConfiguredScenario& scenario, uint64_t first_seed, Duration cpu_limit,
                               const std::function<bool(const SweepTotals&)>& is_done) {
  const Duration start = get_cpu_time();
  SweepTotals totals;
  for (uint64_t run_count = 2; run_count > 0 && !is_done(totals) && !is_interrupted();) {
    totals.add(sweep(scenario, {.first_seed = first_seed + totals.runs, .runs = run_count, .jobs = 1}).totals);
    const Duration used_time = get_cpu_time() - start;
    const double remaining_share = to_seconds(cpu_limit - used_time) / to_seconds(used_time);
    run_count = static_cast<uint64_t>(static_cast<double>(totals.runs) * std::clamp(remaining_share, 0.0, 8.0));
  }
  return totals;
}

bool is_reproduced(const Scenario& scenario, const FailureReport& failure) {
  const FailureReport stored = FailureReport::parse(failure.to_json(), "a shrunk failure");
  return run_in_worker([&] {
           return replay_failure(scenario, stored).outcome == ReplayOutcome::reproduced ? "yes" : "no";
         }) == "yes";
}

class RealPrograms {
 public:
  explicit RealPrograms(Parameters& parameters)
      : examples_directory_(parameters.text("examples", "experiments/examples", "The directory of the scenario files")),
        cpu_limit_(parameters.duration("limit", 10min, 1ms, 24h, "The CPU time limit of the search for one failure")),
        control_cpu_limit_(parameters.duration("control_limit", 1min, 1ms, 24h, "The CPU time spent on each control")),
        shrink_cpu_limit_(parameters.duration("shrink_limit", 5min, 1ms, 24h, "The CPU time limit of each shrink")),
        first_seed_(parameters.count("seed", 1, 1, INT32_MAX, "The first seed")),
        output_directory_(parameters.text("save", "", "A directory for each shrunk failure, as CASE.json")),
        cases_(get_documented_failures(
            parameters.text("old_etcd", "", "The absolute path of an etcd older than 3.4.21, for etcd-early-ack"))) {
    const std::string selection = parameters.text("cases", "all", "The names of the cases to run, or all");
    if (selection != "all") {
      const std::vector<DocumentedFailure> all_cases = std::exchange(cases_, {});
      for (const std::string_view name : split(selection, ", "))
        cases_.push_back(find_by_name(all_cases, "case", name));
    }
    if (cases_.empty()) throw InputError("cases: name at least one case");
    if (!output_directory_.empty()) require_writable_directory(output_directory_);
  }

  Results operator()(ProgressLine& progress) {
    if (!std::filesystem::is_directory(examples_directory_))
      throw InputError("there is no directory '{}'; run this from Faultline's sources, or set the parameter 'examples'",
                       examples_directory_);
    results_.columns = {{"case"},         {"kind"},          {"violation"},       {"runs"},   {"search_cpu_s", 1},
                        {"found_faults"}, {"shrunk_faults"}, {"shrink_cpu_s", 1}, {"replay"}, {"control"},
                        {"control_runs"}};
    results_.plots = {{.title = "CPU seconds of each search", .x = "case", .y = "search_cpu_s", .log_y = true}};
    const InterruptScope interrupts;
    for (const DocumentedFailure& failure : cases_) {
      progress.step(cases_.size(), failure.name);
      std::vector<Cell> row{failure.name, failure.is_bug ? "bug" : "trade-off"};
      measure_failure(failure, row);
      row.resize(results_.column("control"), "");
      row.append_range(measure_control(failure));
      if (is_interrupted()) break;
      results_.add(std::move(row));
    }
    results_.was_interrupted = is_interrupted();
    return std::move(results_);
  }

 private:
  ConfiguredScenario load_example(const ExampleConfiguration& configuration) const {
#ifdef FAULTLINE_HAS_PROCESS
    const std::vector loaders{process::make_program_loader()};
#else
    const std::vector<scenario_file::Loader> loaders;
#endif
    return {scenario_file::load_scenario(ScenarioSource::read(examples_directory_ + '/' + configuration.file), loaders),
            {.parameters = configuration.parameters}};
  }

  void measure_failure(const DocumentedFailure& failure, std::vector<Cell>& row) {
    if (failure.failing.file.empty()) {
      results_.notes.push_back(fmt::format("{} was not searched for: it needs the parameter old_etcd.", failure.name));
      return;
    }
    const ConfiguredScenario scenario = load_example(failure.failing);
    const Duration search_start = get_cpu_time();
    const SweepTotals totals = sweep_for_cpu_time(scenario, first_seed_, cpu_limit_, [&](const SweepTotals& so_far) {
      return find_violation(so_far, failure.invariant) != nullptr;
    });
    const double search_seconds = to_seconds(get_cpu_time() - search_start);
    note_other_outcomes(failure, totals);
    const UnsuccessfulRun* run = find_violation(totals, failure.invariant);
    if (run == nullptr) {
      row.insert(row.end(), {"none", totals.runs, search_seconds});
      return;
    }

    const FailureReport original = run_report_in_worker([&] { return capture_failure(scenario, run->spec); }).value();
    const Duration shrink_start = get_cpu_time();
    const FailureReport shrunk = shrink(scenario, original, {.cpu_time = shrink_cpu_limit_}).value_or(original);
    row.insert(row.end(), {shrunk.invariant, totals.runs, search_seconds, original.spec.get_fault_count(),
                           shrunk.spec.get_fault_count(), to_seconds(get_cpu_time() - shrink_start),
                           is_reproduced(scenario.scenario(), shrunk) ? "exact" : "differs"});
    if (!output_directory_.empty())
      write_file(fmt::format("{}/{}.json", output_directory_, failure.name), shrunk.to_json());
  }

  // Several cases share a control, which runs once.
  const std::vector<Cell>& measure_control(const DocumentedFailure& failure) {
    std::vector<Cell>& cells = control_cells_[{failure.control.file, failure.control.parameters}];
    if (!cells.empty()) return cells;
    const SweepTotals totals = sweep_for_cpu_time(load_example(failure.control), first_seed_, control_cpu_limit_,
                                                  &SweepTotals::should_stop_sweep);
    const Evaluation evaluation = evaluate_verdict(SweepResult{totals});
    if (evaluation.verdict != Verdict::ok)
      results_.notes.push_back(
          fmt::format("The control of {} did not pass: {}: {}", failure.name, evaluation.reason, evaluation.detail));
    return cells = {to_string(evaluation.verdict), totals.runs};
  }

  void note_other_outcomes(const DocumentedFailure& failure, const SweepTotals& totals) {
    for (const UnsuccessfulRun* run : totals.get_first_runs_by_invariant())
      if (run->invariant != failure.invariant)
        results_.notes.push_back(
            fmt::format("Seed {} of {} {} {}: {}", run->seed, failure.name,
                        run->verdict == Verdict::violation ? "violates" : "has no verdict, because of", run->invariant,
                        run->detail));
  }

  std::string examples_directory_;
  Duration cpu_limit_;
  Duration control_cpu_limit_;
  Duration shrink_cpu_limit_;
  uint64_t first_seed_;
  std::string output_directory_;
  std::vector<DocumentedFailure> cases_;
  std::map<std::pair<std::string, Parameters::Values>, std::vector<Cell>> control_cells_;
  Results results_;
};

}  // namespace

Measurement real_programs(Parameters& parameters) { return RealPrograms(parameters); }

}  // namespace faultline::studies
