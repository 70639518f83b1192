#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/experiments/scenarios/commit/log_checker.hpp>
#include <faultline/experiments/scenarios/commit/transfers.hpp>

namespace faultline::scenarios {
namespace {

namespace two_phase = commit::two_phase;

struct TwoPhaseParameters {
  explicit TwoPhaseParameters(Parameters& parameters) : workload(parameters) {
    workload.configure(settings);
    settings.cooperative = parameters.flag("cooperative", false, "Participants in doubt also ask each other");
    settings.heuristic = static_cast<two_phase::Heuristic>(parameters.one_of(
        "heuristic", {"none", "abort", "commit"}, "What an operator does with a transaction in doubt"));
    settings.heuristic_after = parameters.duration("heuristic_after", 5s, 0s, 24h, "When the operator steps in");
    max_blocked = parameters.duration("max_blocked", forever, 1ms, forever, "Longer blocking fails `non-blocking`");
  }

  TransferWorkload workload;
  two_phase::Settings settings;
  Duration max_blocked;
};

// Returns "" once every transaction is resolved and forgotten, or waived.
std::string describe_two_phase_work(World& world, const two_phase::Settings& settings,
                                    const TwoPhaseLogChecker& checker) {
  std::string unresolved = checker.describe_unresolved([&](commit::TxnId txn, NodeId /*holder*/) {
    std::vector<NodeId> sources = settings.cooperative ? checker.get_informed_peers(txn) : std::vector<NodeId>();
    sources.push_back(settings.coordinator);
    return Quorum::any_of(sources);
  });
  if (!unresolved.empty() || checker.decisions().empty()) return unresolved;
  const Requirements all_servers{Quorum::node(settings.coordinator), Quorum::all_of(settings.participants)};
  return world.waive_if_unavailable("commit-acknowledgement", all_servers) ? "" : "acks are due";
}

void build_two_phase(World& world, const TwoPhaseParameters& config) {
  const two_phase::Settings& settings = config.settings;
  auto& checker = world.make<TwoPhaseLogChecker>(world, settings, config.max_blocked);
  config.workload.add_coordinator(world, [&settings](Node& node) { two_phase::boot_coordinator(node, settings); });
  config.workload.add_participants(
      world, [&settings, &meter = checker.meter](Node& node) { two_phase::boot_participant(node, settings, meter); });
  checker.watch_logs();
  const auto describe_work = [&] { return describe_two_phase_work(world, settings, checker); };
  world.eventually("all-resolved", [describe_work] { return describe_work().empty(); }, describe_work);
  config.workload.add_clients(world, settings, checker.ledger);
  world.faults().random(config.workload.draw_faults(world));
  world.set_patience(config.workload.get_liveness_timeout() + config.workload.bank.lock_timeout);
}

}  // namespace

Scenario make_two_phase_commit_scenario() {
  return {
      .name = "2pc",
      .summary = "Two-phase commit of bank transfers: atomic, but it blocks when its coordinator is down",
      .prepare = [](Parameters& parameters) -> Setup {
        return [config = std::make_shared<const TwoPhaseParameters>(parameters)](World& world) {
          build_two_phase(world, *config);
        };
      },
      .points = {{"before-decision", "coordinator: all have voted yes, and nothing is logged"},
                 {"after-decision", "coordinator: the commit is durable, and nobody knows"},
                 {"before-vote", "participant: prepared, and about to vote yes"},
                 {"before-outcome", "participant: has learnt the outcome, and not logged it"}},
      .bugs = {{"vote-before-prepare-is-durable", "A participant votes yes without syncing its prepare record"},
               {"recovery-aborts-live-prepare",
                "An inquiry is answered with abort while the votes are still coming in"},
               {"commit-before-logging", "The coordinator sends COMMIT before logging it"},
               {"reply-before-logging", "The client hears of the commit before it is logged"},
               {"silence-counts-as-yes", "The coordinator commits when a vote times out"},
               {"forget-before-acks", "The coordinator forgets a commit that a participant has not acknowledged"},
               {"late-abort-overwrites-commit",
                "A participant obeys a presumed abort for a transaction it has committed"},
               {"recovery-drops-locks", "A restarted participant does not lock what it has prepared"},
               {"never-inquire", "A participant in doubt waits to be told"}},
      .probes = {"a client does not learn its outcome", "a commit is sent again", "a participant recovers in doubt",
                 "a participant votes no", "a transaction waits for a lock", "an abort is presumed",
                 "the coordinator gives up on a vote", "the coordinator recovers a commit"},
      .default_runs = 10'000,
      .schedule_points = make_coordinator_points("the same as before-decision", "the same as after-decision"),
  };
}

}  // namespace faultline::scenarios
