// The store with all its checks on. An argument picks the measurements whose names contain it.

#include <cmath>
#include <iostream>

#include <faultline/base/text.hpp>
#include <faultline/experiments/scenarios/catalog.hpp>

#include "bench/support/measure.hpp"
#include "bench/support/simgrid_peer.hpp"
#include "support/stores.hpp"

namespace {

using namespace faultline;

// Adds up `amount` over the first seeds.
template <class Amount>
uint64_t sum_over_seeds(const ConfiguredScenario& configured, uint64_t runs, Amount amount) {
  uint64_t total = 0;
  for (uint64_t seed = 1; seed <= runs; ++seed) {
    const RunResult result = configured.run({.seed = seed});
    if (result.verdict != Verdict::ok) throw std::runtime_error(result.invariant + ": " + result.detail);
    total += amount(result);
  }
  return total;
}

uint64_t get_commit_count(const RunResult& result) { return result.metrics["committed"]; }
uint64_t get_simulated_seconds(const RunResult& result) { return result.time / 1s; }

std::string rounded(double number) { return format_thousands(std::llround(number)); }

std::string transfers() {
  const ConfiguredScenario configured(scenarios::make_status_tablet_scenario(),
                                      {.parameters = {{"workload", "transfers"},
                                                      {"transactions", "20000"},
                                                      {"duration", "1s"},
                                                      {"keys", "1000"},
                                                      {"isolation", "snapshot"},
                                                      {"conflicts", "wait"},
                                                      {"sharding", "hash"},
                                                      {"tuning", "real"}},
                                       .schedule = FaultSchedule()});
  const auto [store_rate, simgrid] =
      bench::measure_side_by_side([&] { return sum_over_seeds(configured, 3, get_commit_count); },
                                  [] { return bench::simgrid_peer::request_and_reply(250'000); });
  return fmt::format("{} a CPU second, each {:.1f} SimGrid messages (target: 14)", rounded(store_rate.per_cpu_second),
                     simgrid.per_cpu_second / store_rate.per_cpu_second);
}

std::string default_sweep() {
  const bench::Rate rate = bench::measure_once([] {
    return sum_over_seeds(ConfiguredScenario(scenarios::make_status_tablet_scenario(), {}), 400, get_simulated_seconds);
  });
  return fmt::format("{} simulated seconds a CPU second (target: 7,200)", rounded(rate.per_cpu_second));
}

std::string cluster_sweep() {
  const auto commits_in = [](const Scenario& scenario) {
    return [scenario] { return sum_over_seeds(ConfiguredScenario(scenario, {}), 200, get_commit_count); };
  };
  const auto [cluster, plain] = bench::measure_side_by_side(commits_in(scenarios::make_cluster_scenario()),
                                                            commits_in(scenarios::make_status_tablet_scenario()));
  return fmt::format("{} commits a CPU second, {:.2f} of status-tablet's (target: 0.5)",
                     rounded(cluster.per_cpu_second), cluster.per_cpu_second / plain.per_cpu_second);
}

std::string memory() {
  const auto megabytes = [](int minutes) {
    const Parameters::Values parameters{{"workload", "bank"},
                                        {"duration", fmt::format("{}m", minutes)},
                                        {"transactions", std::to_string(280 * minutes)}};
    return bench::measure_once([&] {
             return sum_over_seeds(ConfiguredScenario(scenarios::make_status_tablet_scenario(), {parameters}), 1,
                                   get_commit_count);
           })
        .peak_megabytes;
  };
  return fmt::format("{:.1f} MB for 1 minute, {:.1f} for 10, {:.1f} for 100", megabytes(1), megabytes(10),
                     megabytes(100));
}

// Simulated seconds a CPU second, with 100 tablets and 100 transactions for each node.
bench::Rate measure_cluster(int nodes) {
  const ConfiguredScenario configured(scenarios::make_cluster_scenario(),
                                      {{{"nodes", std::to_string(nodes)},
                                        {"tablets", std::to_string(100 * nodes)},
                                        {"status_tablets", std::to_string(nodes)},
                                        {"clients", std::to_string(nodes)},
                                        {"transactions", std::to_string(100 * nodes)},
                                        {"keys", std::to_string(100 * nodes)},
                                        {"workload", "transfers"},
                                        {"sharding", 100 * nodes <= 65'536 ? "hash" : "range"},
                                        {"change", "add-node"},
                                        {"splits", "manual"},
                                        {"concurrent_moves", "50"},
                                        {"dead_after", "1m"},
                                        {"zones", "1"}}});
  return bench::measure_once([&] { return sum_over_seeds(configured, 1, get_simulated_seconds); });
}

std::string describe_cluster_rate(const bench::Rate& rate) {
  return fmt::format("{:.1f} times real time, {:.0f} MB", rate.per_cpu_second, rate.peak_megabytes);
}

std::string compare_cluster_sizes() {
  bench::Rate small, large;
  for (int round = 0; round < 3; ++round) {
    small = std::ranges::max(small, measure_cluster(10), {}, &bench::Rate::per_cpu_second);
    large = std::ranges::max(large, measure_cluster(100), {}, &bench::Rate::per_cpu_second);
  }
  return fmt::format("{}; {}; {:.1f} times the cost (target: 12)", describe_cluster_rate(small),
                     describe_cluster_rate(large), small.per_cpu_second / large.per_cpu_second);
}

std::string growth(const store::Table& table) {
  const test::TableGrowth grown = test::grow_table(table, 1);
  return fmt::format("{} tablets, {} splits of the last; of recent inserts it takes {:.0f}%, the busiest {:.0f}%",
                     grown.tablets, grown.last_tablet_split_count, 100 * grown.last_tablet_share,
                     100 * grown.busiest_share);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::pair<std::string, std::function<std::string()>>> measurements{
      {"two-tablet transfers", transfers},
      {"status-tablet sweep", default_sweep},
      {"cluster sweep", cluster_sweep},
      {"peak memory", memory},
      {"10 and 100 nodes", compare_cluster_sizes},
      {"1,000 nodes", [] { return describe_cluster_rate(measure_cluster(1000)) + " (target: 1)"; }},
      {"shape: 5 to 6 servers",
       [] { return fmt::format("{:.3f} of the least data possible", test::measure_rebalance_copy_ratio(60, 1)); }},
      {"shape: rising range key", [] { return growth(test::range_table); }},
      {"shape: rising hash key", [] { return growth(test::hash_table); }},
      {"shape: bulk load",
       [] {
         return fmt::format("{} into 1 tablet, {} into 12", format_duration(test::measure_bulk_load_time(1, 1)),
                            format_duration(test::measure_bulk_load_time(12, 1)));
       }},
  };
  for (const auto& [name, measure] : measurements)
    if (argc == 1 || name.contains(argv[1]))
      std::cout << fmt::format("{:27}{}\n", name, measure()) << std::flush;  // Before the next fork.
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
