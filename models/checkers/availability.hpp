#pragma once

#include <faultline/models/raft/replica.hpp>
#include <faultline/world/world.hpp>

namespace faultline::checkers {

// A majority of the voters of `config`.
inline Quorum get_quorum(const raft::Config& config) {
  return Quorum::majority_of({config.voters.data(), config.voters.size()});
}

// Tells which Raft groups permanent faults have made unavailable. Pass its requirements to World::eventually,
// World::waive_if_unavailable or World::set_client_requirements, which name and count each waived obligation.
class Availability {
 public:
  explicit Availability(World& world) : world_(world) {}

  // Call for each configuration that a replica applies or restores from a snapshot.
  void on_config_applied(raft::GroupId group, const raft::Config& config);
  void on_group_deleted(raft::GroupId group) { applied_configs_.erase(group); }
  // `replica` must have data, and stay valid until on_replica_closed.
  void on_replica_opened(const raft::Replica& replica) { replicas_[hash_id(replica.group())].push_back(&replica); }
  void on_replica_closed(const raft::Replica& replica) { std::erase(replicas_[hash_id(replica.group())], &replica); }
  std::span<const raft::Replica* const> get_open_replicas(raft::GroupId group) const;

  // What `group` needs to elect a leader and commit: a majority of its newest applied configuration and of each newer
  // one in the log of a live node, and one voter that has data. Empty if no configuration of `group` was reported.
  std::vector<Quorum> get_requirements(raft::GroupId group) const;
  bool is_available(raft::GroupId group) const;

  // The same for all reported groups.
  std::vector<Quorum> get_requirements() const;
  bool are_all_available() const;

 private:
  World& world_;
  PrehashedMap<PoolVector<const raft::Replica*>> replicas_;  // By group.
  std::map<raft::GroupId, raft::Config> applied_configs_;    // The newest of each group.
};

}  // namespace faultline::checkers
