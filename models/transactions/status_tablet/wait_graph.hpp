#pragma once

#include <faultline/kernel/planted_bugs.hpp>
#include <faultline/kernel/pool.hpp>
#include <faultline/models/storage/ids.hpp>

namespace faultline::store::status_tablet {

// From a row tablet to the status tablet of `waiter`: the transactions that block it there.
struct WaitEdges {
  TxnId waiter;
  TabletId tablet = 0;
  HybridTime start_time = 0;
  PoolVector<TxnId> blockers;
};

// Travels along wait edges between status tablets. If it returns to `origin`, there is a deadlock.
struct DeadlockProbe {
  TxnId origin;
  HybridTime start_time = 0;
  TxnId youngest;  // The youngest transaction on its path.
  TxnId target;
};

// One status tablet's part of the wait-for graph, with edge-chasing deadlock detection after Chandy, Misra and Haas.
// Locks are held until a transaction ends, so an edge stays valid until then and is never withdrawn.
class WaitGraph {
 public:
  // Probes to send to their targets' status tablets, or a transaction to abort.
  struct DeadlockDetectionResult {
    PoolVector<DeadlockProbe> probes;
    TxnId victim;
  };

  explicit WaitGraph(const PlantedBugs& bugs) : bugs_(&bugs) {}

  // Merges `edges` with other tablets' reports, and starts a probe along each of the waiter's edges.
  DeadlockDetectionResult report(const WaitEdges& edges, HybridTime now);
  DeadlockDetectionResult forward_probe(const DeadlockProbe& probe);

  void end(const TxnId& txn) { waiters_.erase(txn); }
  void clear() { waiters_.clear(); }

 private:
  struct Waiter {
    PoolVector<WaitEdges> reports;
    PoolMap<TxnId, HybridTime> last_probe_times;  // By origin: the start time of the latest probe that has passed.
  };

  const PlantedBugs* bugs_;
  PoolMap<TxnId, Waiter> waiters_;
};

}  // namespace faultline::store::status_tablet
