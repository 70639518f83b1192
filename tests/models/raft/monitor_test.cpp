// The planted bugs fail the monitor's early checks first. These tests give the other checks states that no bug reaches.
#include <faultline/models/checkers/raft/monitor.hpp>

#include "cluster.hpp"
#include "support/worlds.hpp"

namespace faultline::raft::test {
namespace {

// Two independent clusters, presented to the monitor as one group.
struct SplitBrain {
  explicit SplitBrain(World& instrumentation) : world(instrumentation) {}

  static const Replica& elect(Cluster& cluster, NodeId node) {
    cluster[node].step([](Replica& raft) { raft.campaign(); });
    cluster.run_until_idle({{0}, {1}, {2}});
    return *cluster[node].replica;
  }
  Monitor::ReplicaMonitor& get_observer(const Replica& replica) {
    return monitor.get_host_observer(replica.self(), false).get_replica_observer(0);
  }
  void report_election(const Replica& leader) {
    get_observer(leader).on_transition(world, leader, Transition::elected);
  }

  World& world;
  Monitor monitor;
  Cluster one{{.lease = 0s, .check_quorum = false}, 3, 3};
  Cluster other{{.lease = 0s, .check_quorum = false}, 3, 3};
};

std::string get_violated_invariant(const std::function<void(SplitBrain&)>& scenario) {
  return simulate([&](World& world) { world.after(0s, [&] { scenario(world.make<SplitBrain>(world)); }); }).invariant;
}

}  // namespace

TEST_CASE("the monitor catches two leaders in a term") {
  CHECK(get_violated_invariant([](SplitBrain& fixture) {
          fixture.report_election(SplitBrain::elect(fixture.one, {0}));
          fixture.report_election(SplitBrain::elect(fixture.other, {1}));
        }) == "election-safety");
}

TEST_CASE("the monitor catches a leader that overwrites its log") {
  CHECK(get_violated_invariant([](SplitBrain& fixture) {
          const Replica& leader = SplitBrain::elect(fixture.one, {0});
          fixture.get_observer(leader).on_recovered(fixture.world, leader);
          fixture.get_observer(leader).on_entry_written(fixture.world, leader, *leader.log().at(2));
        }) == "leader-append-only");
}

TEST_CASE("the monitor catches an entry after the wrong predecessor") {
  CHECK(get_violated_invariant([](SplitBrain& fixture) {
          SplitBrain::elect(fixture.one, {0});
          const EntryRef after_term_1 = SplitBrain::elect(fixture.one, {1}).log().at(3);
          // No voter receives this request, so the first entry here is of term 2.
          fixture.other[{0}].step([](Replica& raft) { raft.campaign(); });
          SplitBrain::elect(fixture.other, {0});
          const Replica& follower = *fixture.other[{2}].replica;
          fixture.get_observer(follower).on_entry_written(fixture.world, follower, *after_term_1);
        }) == "log-matching");
}

TEST_CASE("the monitor catches a follower that rejects a prefix which it has acknowledged") {
  const auto reject_after = [](Index previous) {
    return get_violated_invariant([previous](SplitBrain& fixture) {
      const Replica& follower = *fixture.one[{1}].replica;
      fixture.get_observer(follower).on_sent(fixture.world, follower, {0, Outcome::matched, 1, 5});
      fixture.get_observer(follower).on_sent(fixture.world, follower, {0, Outcome::mismatched, 1, previous});
    });
  };
  CHECK(reject_after(5) == "matched-log-is-kept");
  CHECK(reject_after(6).empty());
}

TEST_CASE("the monitor catches a restart that loses a write only if that write was synced") {
  const auto restart_without_vote = [](bool is_synced) {
    return get_violated_invariant([is_synced](SplitBrain& fixture) {
      const Replica& leader = SplitBrain::elect(fixture.one, {0});
      HostObserver& host = fixture.monitor.get_host_observer(leader.self(), false);
      fixture.get_observer(leader).on_state_written(fixture.world, leader);
      host.on_sync_started();
      if (is_synced) host.on_sync_ended();
      host.on_recovery_started();
      host.on_recovery_ended(fixture.world);
    });
  };
  CHECK(restart_without_vote(true) == "recovery-is-exact");
  CHECK(restart_without_vote(false).empty());
}

TEST_CASE("the monitor catches a lease that is extended past the time at which a later leader served") {
  const auto serve_at = [](Duration offset) {
    return get_violated_invariant([offset](SplitBrain& fixture) {
      Cluster with_leases({}, 3, 3);
      const Replica& old_leader = SplitBrain::elect(with_leases, {0});
      SplitBrain::elect(fixture.one, {0});
      const Replica& new_leader = SplitBrain::elect(fixture.one, {1});
      fixture.report_election(new_leader);
      fixture.get_observer(new_leader).on_serving(fixture.world, new_leader, to_hybrid_time(with_leases.now + offset));
      fixture.get_observer(old_leader).on_lease_extended(fixture.world, old_leader);
    });
  };
  CHECK(serve_at(1s) == "leases-are-disjoint");
  CHECK(serve_at(3s).empty());
}

TEST_CASE("the monitor catches a command with a time below a safe time") {
  CHECK(get_violated_invariant([](SplitBrain& fixture) {
          const Replica& leader = SplitBrain::elect(fixture.one, {0});
          fixture.report_election(leader);
          fixture.get_observer(leader).on_safe_time(fixture.world, leader, to_hybrid_time(fixture.one.now + 1s));
          const Entry* command = fixture.one[{0}].replica->propose(make_entry(Put{"x"}));
          fixture.get_observer(leader).on_applying(fixture.world, leader, *command);
        }) == "safe-time");
}

}  // namespace faultline::raft::test
