#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/experiments/scenarios/commit/log_checker.hpp>
#include <faultline/experiments/scenarios/commit/transfers.hpp>
#include <faultline/models/commit/three_phase/protocol.hpp>

namespace faultline::scenarios {
namespace {

namespace three_phase = commit::three_phase;

struct ThreePhaseParameters {
  explicit ThreePhaseParameters(Parameters& parameters) : workload(parameters) {
    workload.configure(settings);
    settings.round_timeout += workload.topology.round_trips.get_max_round_trip() * 21 / 20;
    settings.round_timeout = parameters.duration("round_timeout", settings.round_timeout, 1ms, 1h,
                                                 "The bound on a request, a sync and the reply");
    partitions = parameters.flag("partitions", false, "Also cut the network, which the protocol does not survive");
    total_failures = parameters.flag("total_failures", false, "Let all participants crash, which blocks it");
    total_failures |= workload.disk_faults.has(FaultKind::io_error);  // It can end the process of any node.
    if (workload.width == 0) workload.width = workload.participants;
    // The protocol is non-blocking only with a survivor in every transaction.
    const bool is_non_blocking = !partitions && !total_failures && workload.width == workload.participants;
    max_blocked = parameters.duration("max_blocked", is_non_blocking ? settings.get_max_doubt_duration() : forever, 1ms,
                                      forever, "Longer blocking fails `non-blocking`");
  }

  TransferWorkload workload;
  three_phase::Settings settings;
  bool partitions;
  bool total_failures;
  Duration max_blocked;
};

RandomFaults draw_three_phase_faults(World& world, const ThreePhaseParameters& config) {
  RandomFaults faults = config.workload.draw_faults(world);
  faults.kinds = {FaultKind::crash, FaultKind::kill, FaultKind::clock_skew, FaultKind::clock_jump};
  faults.kinds = faults.kinds + config.workload.disk_faults;
  faults.until += 2 * config.settings.get_failure_timeout();  // So that backup coordinators crash too.
  if (config.partitions) faults.kinds = faults.kinds + FaultSet{FaultKind::partition, FaultKind::isolate};
  faults.targets = config.settings.participants;
  if (!config.total_failures)
    faults.targets.erase(faults.targets.begin() + world.draw("survivor", 1, config.workload.participants) - 1);
  faults.targets.push_back(config.settings.coordinator);
  return faults;
}

// A participant that has restarted needs a reply from an informed peer, or else from every node.
std::string describe_three_phase_work(World& world, const three_phase::Settings& settings,
                                      const TwoPhaseLogChecker& checker) {
  return checker.describe_unresolved([&](commit::TxnId txn, NodeId holder) {
    if (world.machine(holder).incarnation == 1) return Quorum{};
    Quorum informed = Quorum::any_of(checker.get_informed_peers(txn));
    if (!informed.nodes.empty() && world.is_available(informed)) return informed;
    std::vector<NodeId> servers = settings.participants;
    servers.push_back(settings.coordinator);
    return Quorum::all_of(servers);
  });
}

void build_three_phase(World& world, const ThreePhaseParameters& config) {
  const three_phase::Settings& settings = config.settings;
  auto& checker = world.make<TwoPhaseLogChecker>(world, settings, config.max_blocked);
  config.workload.add_coordinator(world, [&settings](Node& node) { three_phase::boot_coordinator(node, settings); });
  config.workload.add_participants(
      world, [&settings, &meter = checker.meter](Node& node) { three_phase::boot_participant(node, settings, meter); });
  checker.watch_logs();
  const auto describe_work = [&] { return describe_three_phase_work(world, settings, checker); };
  world.eventually("all-resolved", [describe_work] { return describe_work().empty(); }, describe_work);
  config.workload.add_clients(world, settings, checker.ledger);
  world.faults().random(draw_three_phase_faults(world, config));
  world.set_patience(config.workload.get_liveness_timeout() + settings.get_max_doubt_duration());
}

}  // namespace

Scenario make_three_phase_commit_scenario() {
  return {
      .name = "3pc",
      .summary = "Three-phase commit of bank transfers: crashes do not block it, but a partition breaks it",
      .prepare = [](Parameters& parameters) -> Setup {
        return [config = std::make_shared<const ThreePhaseParameters>(parameters)](World& world) {
          build_three_phase(world, *config);
        };
      },
      .points = {{"before-precommit", "coordinator: all have voted yes, and nobody knows"},
                 {"between-precommits", "coordinator: some are told that all have voted yes, and some are not"},
                 {"before-decision", "coordinator: all are committable, and nothing is logged"},
                 {"after-decision", "coordinator: the commit is durable, and nobody knows"},
                 {"before-vote", "participant: prepared, and about to vote yes"},
                 {"before-outcome", "participant: has learnt the outcome, and not logged it"},
                 {"backup-after-decision", "participant: has decided in the coordinator's place, and told nobody"}},
      .bugs = {{"timeout-decides-alone", "After a timeout a participant commits if it is committable, and else aborts"},
               {"backup-skips-precommit", "A backup coordinator commits while others are still uncertain"},
               {"backup-is-never-replaced", "Participants wait for a backup coordinator that has died too"},
               {"recovery-presumes-abort", "A restarted participant aborts what it finds in doubt"}},
      .probes = {"a backup coordinator is replaced", "a client does not learn its outcome",
                 "a participant recovers in doubt", "a participant votes no", "a transaction waits for a lock",
                 "the survivors abort", "the survivors commit"},
      .faults_left_out =
          "Partitions, loss, duplicates, pauses, stalls and all else that delays a message without bound: the "
          "protocol treats a timeout as a crash. One participant never crashes. See the parameters "
          "`partitions` and `total_failures`.",
      .default_runs = 10'000,
      .unlisted_bugs = {{"vote-before-prepare-is-durable"}, {"late-abort-overwrites-commit"}, {"recovery-drops-locks"}},
      .schedule_points = make_coordinator_points("the same as before-decision", "the same as after-decision"),
  };
}

}  // namespace faultline::scenarios
