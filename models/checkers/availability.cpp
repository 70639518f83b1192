#include <faultline/models/checkers/availability.hpp>

namespace faultline::checkers {

void Availability::on_config_applied(raft::GroupId group, const raft::Config& config) {
  if (raft::Config& newest = applied_configs_[group]; config.id >= newest.id) newest = config;
}

std::span<const raft::Replica* const> Availability::get_open_replicas(raft::GroupId group) const {
  const auto* replicas = replicas_.find(hash_id(group));
  if (replicas == nullptr) return {};
  return *replicas;
}

std::vector<Quorum> Availability::get_requirements(raft::GroupId group) const {
  const auto found = applied_configs_.find(group);
  if (found == applied_configs_.end()) return {};
  const raft::Config& applied = found->second;
  std::vector<Quorum> quorums{get_quorum(applied)};
  // A node that is not running may have data on its disk.
  std::vector<NodeId> voters_with_data;
  for (const NodeId voter : applied.voters)
    if (!world_.is_up(voter) || world_.is_gone(voter)) voters_with_data.push_back(voter);
  for (const raft::Replica* replica : get_open_replicas(group)) {
    if (world_.is_gone(replica->self())) continue;
    if (replica->config().id > applied.id) quorums.push_back(get_quorum(replica->config()));
    if (replica->config().is_voter(replica->self())) voters_with_data.push_back(replica->self());
  }
  quorums.push_back(Quorum::any_of(voters_with_data));
  return quorums;
}

std::vector<Quorum> Availability::get_requirements() const {
  std::vector<Quorum> quorums;
  for (const auto& [group, config] : applied_configs_) quorums.append_range(get_requirements(group));
  return quorums;
}

bool Availability::is_available(raft::GroupId group) const {
  return !world_.faults().has_permanent_fault() || world_.is_available(get_requirements(group));
}

bool Availability::are_all_available() const {
  return !world_.faults().has_permanent_fault() || world_.is_available(get_requirements());
}

}  // namespace faultline::checkers
