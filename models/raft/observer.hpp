#pragma once

#include <faultline/models/raft/replica.hpp>

namespace faultline {
class Instrumentation;
}

namespace faultline::raft {

// Receives the events of one node's replica of one group, across restarts. The replica learns nothing from it.
class ReplicaObserver {
 public:
  virtual void on_recovered(Instrumentation& instrumentation, const Replica& replica) = 0;
  virtual void on_entry_written(Instrumentation& instrumentation, const Replica& replica, const Entry& entry) = 0;
  // After any other record.
  virtual void on_state_written(Instrumentation& instrumentation, const Replica& replica) = 0;
  virtual void on_transition(Instrumentation& instrumentation, const Replica& replica, Transition transition) = 0;
  // After every input that a leader has processed.
  virtual void on_leading(const Replica& replica) = 0;
  // When a leader wakes from quiescence, with a lease that acknowledgements have extended meanwhile.
  virtual void on_lease_extended(Instrumentation& instrumentation, const Replica& replica) = 0;
  // Before a leader first applies an entry, and before it first serves, in its term.
  virtual void on_serving(Instrumentation& instrumentation, const Replica& replica, HybridTime now) = 0;
  virtual void on_read_begun() = 0;
  virtual void on_applying(Instrumentation& instrumentation, const Replica& replica, const Entry& entry) = 0;
  virtual void on_safe_time(Instrumentation& instrumentation, const Replica& replica, HybridTime time) = 0;
  // When a message that waited for the disk is sent.
  virtual void on_sent(Instrumentation& instrumentation, const Replica& replica, const AppendReply& reply) = 0;
  virtual void on_sent(NodeId to, const ControlMessage& message) = 0;

 protected:
  ~ReplicaObserver() = default;
};

// Receives the events of one node's Host, across restarts.
class HostObserver {
 public:
  // The result lives as long as this object.
  virtual ReplicaObserver& get_replica_observer(GroupId group) = 0;
  // These bracket the calls of ReplicaObserver::on_recovered for the groups in the WAL.
  virtual void on_recovery_started() = 0;
  virtual void on_recovery_ended(Instrumentation& instrumentation) = 0;
  // A sync covers the records that were written before it started.
  virtual void on_sync_started() = 0;
  virtual void on_sync_ended() = 0;

 protected:
  ~HostObserver() = default;
};

// Observes all groups of one world. `Monitor` in models/checkers/raft implements it.
class Observer {
 public:
  // `syncs` is true if `node` syncs entries before it acknowledges them. The result lives as long as this object.
  virtual HostObserver& get_host_observer(NodeId node, bool syncs) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace faultline::raft
