// Holds each kind of outage `forever` on each single node of each scenario. By default it runs a sample of the cases;
// FAULTLINE_COMPLETE=1 runs all, and FAULTLINE_COMPLETE=NAME all of one scenario.
#include <faultline/experiments/scenarios/catalog.hpp>

#include "support/scenarios.hpp"

namespace faultline::test {
namespace {

std::vector<std::string> get_node_names(Scenario scenario, uint64_t seed) {
  std::vector<std::string> names;
  scenario.prepare = [&names, prepare = scenario.prepare](Parameters& parameters) -> Setup {
    return [&names, setup = prepare(parameters)](World& world) {
      setup(world);
      for (uint32_t index = 0; index < world.node_count(); ++index) names.push_back(world.name_of({index}));
      world.give_up("names-only", "");
    };
  };
  ConfiguredScenario(scenario, {}).run({.seed = seed});
  return names;
}

// The invariants that a correct model may violate under `kind`.
std::set<std::string> get_expected_violations(const Scenario& scenario, FaultKind kind) {
  std::set<std::string> invariants;
  // An unreplicated node takes acknowledged data with it.
  if (kind == FaultKind::wipe || kind == FaultKind::corrupt) invariants = {"durability"};
  // Three-phase commit assumes that a node that does not answer has crashed.
  const bool is_fail_stop = get_fault_descriptor(kind).has_trait(terminates_process);
  if (scenario.name == "3pc" && !is_fail_stop) invariants = {"atomicity", "client-told-truth", "non-blocking"};
  return invariants;
}

void check_permanent_fault(const Scenario& scenario, const FaultDescriptor& fault, const std::string& node,
                           uint64_t seed) {
  constexpr uint64_t max_event_count = 3'000'000;  // A few CPU seconds.
  const std::string row = fmt::format("{},{},{},forever,{}", std::array{"30ms", "200ms", "1s"}[seed % 3], fault.name,
                                      node, fault.kind == FaultKind::clock_jump ? "500us" : "");
  const FaultSchedule schedule = FaultSchedule::parse("when,fault,target,for,by\n" + row, "test");
  const RunResult result = ConfiguredScenario(scenario, {.schedule = schedule}).run({.seed = seed});
  INFO(scenario.name << ", seed " << seed << ", " << row << ": " << result.invariant << ": " << result.detail);
  CHECK(result.events < max_event_count);
  CHECK((result.verdict == Verdict::ok || get_expected_violations(scenario, fault.kind).contains(result.invariant)));
  if (!fault.has_trait(disables_node)) CHECK(result.waivers.empty());
}

}  // namespace

TEST_CASE("a permanent fault on any single node ends soon, with the right verdict") {
  const char* complete = std::getenv("FAULTLINE_COMPLETE");
  const uint64_t stride = complete != nullptr ? 1 : is_optimized_build ? 11 : 149;
  uint64_t seed = 0;
  uint64_t case_count = 0;
  for (const Scenario& scenario : scenarios::make_catalog()) {
    const bool is_selected = complete == nullptr || complete == std::string("1") || complete == scenario.name;
    for (const FaultDescriptor& fault : get_fault_descriptors()) {
      if (!is_outage(fault.kind)) continue;
      // The seed decides how many nodes some scenarios have.
      for (const std::string& node : get_node_names(scenario, ++seed))
        if (++case_count % stride == 0 && is_selected) check_permanent_fault(scenario, fault, node, seed);
    }
  }
}

TEST_CASE("wiping every server after the workload is a violation in every scenario") {
  for (const Scenario& scenario : scenarios::make_catalog()) {
    if (get_node_names(scenario, 1).empty()) continue;
    for (const std::string duration : {"1s", "forever"}) {
      if (duration == "forever" && !is_optimized_build) continue;  // Such a run lasts for its liveness timeout.
      // The first row keeps the transfers of the commit protocols from waiting for the second.
      const RunResult result = scheduled(scenario, {}, "0s,slow,all,1ms\n10min,wipe,all," + duration).run({});
      INFO(scenario.name << ", for " << duration << ": " << result.invariant << ": " << result.detail);
      CHECK(result.verdict == Verdict::violation);
    }
  }
}

TEST_CASE("the protocols survive failed writes and syncs") {
  for (const Scenario& scenario :
       {scenarios::make_two_phase_commit_scenario(), scenarios::make_three_phase_commit_scenario(),
        scenarios::make_saga_scenario(), scenarios::make_raft_scenario(), scenarios::make_buckets_scenario()}) {
    INFO(scenario.name);
    require_all_pass({scenario, {{{"disk_errors", "true"}}}}, scale_run_count(500));
  }
}

}  // namespace faultline::test
