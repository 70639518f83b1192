#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/experiments/scenarios/store/parameters.hpp>
#include <faultline/models/transactions/cockroach/protocol.hpp>
#include <faultline/models/transactions/percolator/protocol.hpp>
#include <faultline/models/transactions/spanner/protocol.hpp>

namespace faultline::scenarios {
namespace {

// Completes `scenario` with the store's servers, workloads, faults and checks, under `defaults.protocol`.
Scenario make_buffered_scenario(StoreParameters::Defaults defaults, Scenario scenario) {
  defaults.transactions = 160;
  defaults.duration = 36s;
  scenario.prepare = [defaults](Parameters& parameters) -> Setup {
    return [store = StoreParameters(parameters, defaults)](World& world) {
      build_store_run(world, store.draw_config(world));
    };
  };
  scenario.points.insert(
      scenario.points.end(),
      {{"locks-replicated", "tablet leader: locks are replicated, and not yet acknowledged"},
       {"before-resolve", "tablet leader: it is asked for an outcome, and has not logged it"},
       {"anchor-after-decision", "record tablet's leader: the outcome is replicated, and no reply is sent yet"}});
  declare_cluster_models(scenario);
  if (!std::ranges::contains(scenario.bugs, "abort-marker-collapsed", &NamedDescription::name))
    scenario.unlisted_bugs.push_back({"abort-marker-collapsed"});
  scenario.probes.insert(scenario.probes.end(),
                         {"a client does not learn its outcome", "an idempotency key stops a second transfer"});
  scenario.default_runs = 5000;
  return scenario;
}

}  // namespace

Scenario make_percolator_scenario() {
  return make_buffered_scenario(
      {.protocol = &store::percolator::protocol, .consistency_model = "snapshot-isolation"},
      {.name = "percolator",
       .summary = "TiDB's commit: a timestamp oracle, a primary lock, and readers that resolve what they meet",
       .points = {{"before-decision", "gateway: all rows are locked, and the primary's commit is not yet sent"},
                  {"after-decision", "gateway: the primary is committed, and the other locks are not"}},
       .bugs = {{"cleanup-after-unknown-commit",
                 "the gateway rolls all locks back when the primary's commit goes unanswered (TiDB)"},
                {"abort-marker-collapsed",
                 "a tablet remembers only its latest abort, so a late prewrite gets in (TiKV)"},
                {"reader-ignores-locks", "a read passes a lock that may commit below its snapshot"},
                {"prewrite-misses-newer-version", "a prewrite does not look for commits since its start"}},
       .probes = {"a live lock is waited for", "a primary lock is barred before it arrives",
                  "a secondary lock is rolled back", "a secondary lock is rolled forward",
                  "an expired primary lock is rolled back"},
       .schedule_points =
           make_coordinator_points("primary lock's leader: it has the commit request, and has logged nothing",
                                   "primary lock's leader: the commit is replicated, and no reply is sent yet")});
}

Scenario make_spanner_scenario() {
  return make_buffered_scenario(
      {.max_clock_skew = 8ms, .protocol = &store::spanner::protocol, .consistency_model = "strict-serializable"},
      {.name = "spanner",
       .summary = "Two-phase commit across consensus groups, with wound-wait locks and commit wait",
       .points = {{"before-decision", "gateway: it holds its read locks, and the commit is not yet sent"},
                  {"after-decision", "gateway: it knows of the commit, and the client does not"},
                  {"anchor-before-decision", "coordinator's leader: all are prepared, and nothing is logged"}},
       .bugs = {{"no-commit-wait", "a commit is revealed before its time has certainly passed"},
                {"lost-read-locks-go-unnoticed", "a participant prepares although the read locks were taken away"},
                {"snapshot-ignores-prepared", "a read-only transaction does not wait for one that is prepared"}},
       .probes = {"a coordinator gives up on a transaction", "a prepared transaction is wounded",
                  "a snapshot waits for a prepared transaction", "a transaction has lost its read locks",
                  "a transaction is wounded"},
       .schedule_points =
           make_coordinator_points("the same as anchor-before-decision",
                                   "coordinator's leader: the commit record is replicated, and nobody is told")});
}

Scenario make_cockroach_scenario() {
  return make_buffered_scenario(
      {.protocol = &store::cockroach::protocol, .consistency_model = "serializable"},
      {.name = "cockroach",
       .summary = "CockroachDB's parallel commits: intents and a staging record in one consensus round",
       .points = {{"before-decision", "gateway: it has read, and the intents and staging record are not yet sent"},
                  {"after-decision", "gateway: it knows of the commit, and the record may still say staging"}},
       .bugs = {{"recovery-does-not-prevent", "recovery finds an intent missing, and lets it be written afterwards"},
                {"staging-taken-for-pending", "a push aborts a staging transaction without looking for its intents"},
                {"pushed-commit-skips-refresh", "a transaction commits at a later time than it read at"},
                {"refresh-is-not-remembered", "a refreshed read does not enter the timestamp cache"},
                {"new-leader-forgets-reads", "a new leader lets writes in below its predecessor's reads"},
                {"resolved-intent-taken-as-missing",
                 "the gateway reports an abort when recovery has already resolved an intent (CockroachDB)"}},
       .probes = {"a push aborts a transaction that has no record", "a read meets an uncertain version",
                  "a refresh fails", "a refresh succeeds", "a write is pushed", "recovery aborts a staging transaction",
                  "recovery commits a staging transaction"},
       .schedule_points =
           make_coordinator_points("record tablet's leader: it has the staging record, and has logged nothing",
                                   "record tablet's leader: the record says committed, and no other tablet is told")});
}

}  // namespace faultline::scenarios
