#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/experiments/studies/commit_testbed.hpp>

namespace faultline::studies {
namespace {

constexpr int shard_count = 3;
constexpr int accounts_per_shard = 100;
constexpr Duration transaction_interval = 4s;

Parameters::Values make_scenario_parameters(const CommitProtocol& protocol, const CommitTestbed& testbed) {
  Parameters::Values values{{"clients", "1"}, {"transactions", std::to_string(testbed.transactions)}};
  const std::string_view name = protocol.name;
  if (name == "saga") values["reads"] = "0";
  if (name == "status-tablet") values.insert({{"isolation", "snapshot"}, {"conflicts", "wait"}});
  if (!protocol.is_replicated) {
    values.insert({{"width", "2"}, {"accounts", std::to_string(accounts_per_shard)}, {"balance", "1000000000"}});
    return values;
  }
  values.insert(testbed.replicated_parameters.begin(), testbed.replicated_parameters.end());
  values.insert({{"workload", "transfers"},
                 {"tuning", "real"},
                 {"sharding", "hash"},
                 {"zones", std::to_string(shard_count)},
                 {"keys", std::to_string(shard_count * accounts_per_shard)},
                 {"burst", "1"},
                 {"duration", fmt::format("{}s", transaction_interval / 1s * testbed.transactions)}});
  return values;
}

CommitCosts measure_total_costs(const CommitProtocol& protocol, const CommitTestbed& testbed, RunOptions options) {
  constexpr std::array<std::string_view, 5> periodic{"Heartbeats", "HeartbeatReplies", "Heartbeat", "Report", "Noted"};
  constexpr double followers = 2;
  Trace trace;
  options.instruments.trace = &trace;
  testbed.run_to_success(protocol, options);
  const auto is_client = [&](NodeId node) { return trace.nodes[node.index].role == "client"; };
  CommitCosts costs;
  for (const TraceRecord& record : trace.records) {
    if (record.kind == TraceKind::sync) ++costs.syncs;
    if (record.kind != TraceKind::send || is_client(record.node) || is_client(record.peer)) continue;
    if (!std::ranges::contains(periodic, record.name)) ++costs.messages;
    if (record.name == "Append") costs.rounds += 1 / followers;
  }
  return costs;
}

}  // namespace

const std::array<CommitProtocol, 7> commit_protocols_under_test{
    {{"2pc", scenarios::make_two_phase_commit_scenario, false},
     {"3pc", scenarios::make_three_phase_commit_scenario, false},
     {"saga", scenarios::make_saga_scenario, false},
     {"status-tablet", scenarios::make_status_tablet_scenario, true},
     {"percolator", scenarios::make_percolator_scenario, true},
     {"spanner", scenarios::make_spanner_scenario, true},
     {"cockroach", scenarios::make_cockroach_scenario, true}}};

RunResult CommitTestbed::run_to_success(const CommitProtocol& protocol, RunOptions options) const {
  const ConfiguredScenario configured(protocol.scenario(), {make_scenario_parameters(protocol, *this)});
  const FaultSchedule no_random_faults;
  options.schedule = &no_random_faults;
  options.instruments.explain = true;
  RunResult result = simulate(
      [&](World& world) {
        configured.setup()(world);
        world.network().set_default({latency});
      },
      options);
  if (result.verdict != Verdict::ok)
    throw std::runtime_error(fmt::format("{} failed {}: {}", protocol.name, result.invariant, result.detail));
  return result;
}

// Starting up and the closing read cost the same in a run of one transaction.
CommitCosts measure_costs(const CommitProtocol& protocol, CommitTestbed testbed, RunOptions options) {
  const double commits = testbed.transactions++;
  const CommitCosts all = measure_total_costs(protocol, testbed, options);
  testbed.transactions = 1;
  const CommitCosts first = measure_total_costs(protocol, testbed, options);
  return {(all.messages - first.messages) / commits, (all.syncs - first.syncs) / commits,
          (all.rounds - first.rounds) / commits};
}

}  // namespace faultline::studies
