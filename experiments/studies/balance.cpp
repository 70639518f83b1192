#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include <faultline/experiments/studies/experiment.hpp>
#include <faultline/experiments/studies/sample_keys.hpp>

namespace faultline::studies {
namespace {

constexpr std::array virtual_node_counts{1, 5, 20, 200, 500};

// Loads are relative to the mean load; all but the worst are summed over the trials.
struct LoadStatistics {
  int trials = 0;
  double peak_sum = 0;
  double max_peak = 0;
  double variance = 0;
  double lookup_ns = 0;
  size_t memory_bytes = 0;

  void add_trial(const placement::Placement& placement_rule, const std::vector<std::string>& keys) {
    const std::clock_t start = std::clock();
    const auto owners = locate_keys(placement_rule, keys);
    const auto key_count = static_cast<double>(keys.size());
    lookup_ns += 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / key_count;

    std::vector<double> loads(placement_rule.shards().size());
    const auto shards = static_cast<double>(loads.size());
    for (const int owner : owners) loads[owner] += shards / key_count;
    for (const double load : loads) variance += (load - 1) * (load - 1) / shards;
    peak_sum += std::ranges::max(loads);
    max_peak = std::max(max_peak, std::ranges::max(loads));
    memory_bytes = placement_rule.get_memory_bytes();
    ++trials;
  }

  std::vector<Cell> row(const std::string& algorithm, Cell virtual_nodes, Cell predicted_spread) const {
    return {algorithm,
            std::move(virtual_nodes),
            peak_sum / trials,
            max_peak,
            100 * std::sqrt(variance / trials),
            std::move(predicted_spread),
            lookup_ns / trials,
            memory_bytes};
  }
};

// A ring's balance depends on the hashes of its node names, so each trial names the nodes differently.
std::vector<Cell> measure_rings(const std::string& name, placement::PlacementOptions options, int trials,
                                const std::vector<std::string>& keys) {
  LoadStatistics statistics;
  for (int configured = 0; configured < trials; ++configured) {
    statistics.add_trial(*placement::make_placement("ring", options), keys);
    options.node_prefix = fmt::format("cluster-{}-node-", configured);
  }
  // The standard deviation of a sum of V of the N V arcs, which tends to 1 / sqrt(V).
  const double predicted = std::sqrt((options.shards - 1.0) / (options.shards * options.virtual_nodes + 1.0));
  return statistics.row(name, options.virtual_nodes, 100 * predicted);
}

Results make_balance_table() {
  const auto make_ring_plot = [](const char* title, const char* y, bool log_y) {
    return Plot{title, Plot::Kind::lines, "virtual_nodes", y, "algorithm", {}, true, log_y};
  };
  return {.columns = {{"algorithm"},
                      {"virtual_nodes"},
                      {"max_over_mean", 3},
                      {"worst_trial", 3},
                      {"spread_percent"},
                      {"predicted_percent"},
                      {"lookup_ns", 0},
                      {"memory_bytes"}},
          .plots = {make_ring_plot("The fullest shard of a ring", "max_over_mean", false),
                    make_ring_plot("The spread of load on a ring", "spread_percent", true),
                    {.title = "The spread of load without a ring",
                     .x = "algorithm",
                     .y = "spread_percent",
                     .only = {{"virtual_nodes", ""}}}},
          .notes = {
              "spread: the standard deviation of a shard's load over the mean; predicted: about 1/sqrt(virtual nodes).",
              "ring-plain-fnv hashes with FNV-1a alone, without the splitmix64 finalizer.",
              "lookup: CPU time on this machine, hashing included; it varies from run to run."}};
}

}  // namespace

Measurement balance(Parameters& parameters) {
  const int key_count = parameters.count("keys", 200'000, 2000, 2'000'000, "Keys to place");
  const int shards = parameters.count("shards", 10, 2, 1000, "Shards to place them on");
  const int trials = parameters.count("trials", 20, 1, 100, "Rings to average over for each row");

  return [=](ProgressLine& progress) {
    Results results = make_balance_table();
    const auto keys = make_account_keys(key_count);
    const size_t steps = 2 * virtual_node_counts.size() + placement::get_algorithms().size() - 1;
    for (const auto& [name, hash] : {std::pair("ring", &hash_text), std::pair("ring-plain-fnv", &fnv1a64)}) {
      for (const int points : virtual_node_counts) {
        progress.step(steps, name);
        results.add(measure_rings(name, {.shards = shards, .virtual_nodes = points, .ring_hash = hash}, trials, keys));
      }
    }
    const auto options = make_placement_options(keys, shards);
    for (const auto& algorithm : placement::get_algorithms()) {
      if (algorithm.name == "ring") continue;
      progress.step(steps, algorithm.name);
      LoadStatistics statistics;
      statistics.add_trial(*algorithm.make(options), keys);
      results.add(statistics.row(algorithm.name, "", ""));
    }
    return results;
  };
}

}  // namespace faultline::studies
