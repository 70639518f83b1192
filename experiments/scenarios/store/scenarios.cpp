#include <faultline/base/error.hpp>
#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/experiments/scenarios/raft/points.hpp>
#include <faultline/experiments/scenarios/store/parameters.hpp>
#include <faultline/models/raft/bugs.hpp>

namespace faultline::scenarios {

void declare_cluster_models(Scenario& scenario) {
  add_raft_points(scenario);
  for (const raft::NamedBug& bug : raft::named_bugs) scenario.unlisted_bugs.push_back({bug.name.text, bug.summary});
}

Scenario make_store_scenario(std::string name, std::string summary) {
  Scenario scenario{
      .name = std::move(name),
      .summary = std::move(summary),
      .points = {{"before-decision", "gateway: all intents are written, and the commit is not yet sent"},
                 {"after-decision", "gateway: it knows of the commit, and the client does not"},
                 {"status-before-decision", "status leader: it has the commit request, and has logged nothing"},
                 {"status-after-decision", "status leader: the commit is replicated, and no reply is sent yet"},
                 {"write-applied", "tablet leader: a write or lock is replicated, and not yet acknowledged"},
                 {"before-apply", "tablet leader: it has received a commit, and not yet logged the apply"}},
      .probes = {"a client does not learn its outcome", "a deadlock is found", "a latch times out",
                 "a new status leader finishes a commit", "a read meets an intent", "a read restarts",
                 "a read waits for safe time", "a replica asks after a forgotten transaction",
                 "a replica clears aborted intents by itself", "a retried write is answered from the retry table",
                 "a server restarts in an orderly way", "a snapshot is older than the versions kept",
                 "a statement waits for a lock", "a status is asked for during a decision",
                 "a transaction aborts one of lower priority", "a transaction expires",
                 "an idempotency key stops a second transfer", "rows on disk are ahead of intents"},
      .default_runs = 1000,
  };
  scenario.unlisted_bugs = {
      {"local-limit-on-commit-time",
       "a read compares its local limit with a version's commit time, not its intent's time (CockroachDB)"},
      {"pending-time-overtakes-commit",
       "a status tablet replies 'pending as of now' when a commit has its time but is not logged (YugabyteDB)"},
      {"lock-timeout-taken-as-success",
       "a statement that times out waiting for a tablet's key latch proceeds as if it held it (YugabyteDB)"},
      {"dropped-apply-advances-safe-time",
       "a replica that is shutting down drops an apply entry, and lets safe time pass it (YugabyteDB)"},
      {"apply-acked-by-stale-leaseholder",
       "a lagging replica finds no intents to apply, and acknowledges without going through the log (CockroachDB)"},
      {"intent-removal-durable-before-apply",
       "an apply counts as flushed when only its first rows are, so its intents' removal is flushed (YugabyteDB)"},
      {"wait-edges-overwritten",
       "the deadlock detector keeps a waiter's newest report instead of merging all tablets' (YugabyteDB)"},
      {"new-request-id-after-split",
       "a write that is redirected from a split parent to its child gets a new request id (YugabyteDB)"},
      {"scan-skips-second-child",
       "a scan built for a parent reaches the first child, which returns no continuation (YugabyteDB)"},
      {"child-dedup-reset-on-restart",
       "a restarted split child replaces its retry table with its parent's (YugabyteDB)"},
      {"split-key-recomputed-after-failover",
       "a new master resumes a registered split at the tablet's current middle key (YugabyteDB)"}};
  scenario.schedule_points =
      make_coordinator_points("the same as status-before-decision", "the same as status-after-decision");
  declare_cluster_models(scenario);
  return scenario;
}

void offer_bugs(Scenario& scenario, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    scenario.bugs.push_back(find_by_name(scenario.unlisted_bugs, "bug", name));
    std::erase_if(scenario.unlisted_bugs, [&](const NamedDescription& bug) { return bug.name == name; });
  }
}

Scenario make_status_tablet_scenario() {
  Scenario scenario = make_store_scenario(
      "status-tablet", "A sharded store that commits through a replicated status record, so that nobody stays blocked");
  scenario.prepare = [](Parameters& parameters) -> Setup {
    return
        [store = StoreParameters(parameters, {})](World& world) { build_store_run(world, store.draw_config(world)); };
  };
  offer_bugs(scenario, {"local-limit-on-commit-time", "pending-time-overtakes-commit", "lock-timeout-taken-as-success",
                        "dropped-apply-advances-safe-time", "apply-acked-by-stale-leaseholder",
                        "intent-removal-durable-before-apply", "wait-edges-overwritten"});
  return scenario;
}

}  // namespace faultline::scenarios
