#include <faultline/experiments/scenarios/linearizable.hpp>
#include <faultline/experiments/scenarios/raft/checker.hpp>

namespace faultline::scenarios::kv {

void RegisterChecker::add_checks(NodeId operator_node) {
  world_.set_client_requirements({});  // Each request is waived by itself.
  // Without a final plan, leaders may follow conflicting plans and transfer the leadership endlessly.
  world_.eventually(
      "shards-settle", [this] { return describe_pending_work().empty(); }, [this] { return describe_pending_work(); },
      Quorum::node(operator_node));
  world_.check_at_end([this] {
    monitor.check_durability(world_);
    check_registers(world_, history_);
  });
}

void RegisterChecker::on_state_reached(Node& node, raft::GroupId group, raft::Index index, const ShardState& state) {
  const uint64_t digest = hash_pair(state.checksum, digest_of(state.values));
  PoolVector<uint64_t>& digests = digests_[group];
  if (index > digests.size()) digests.resize(index, digest);
  node.always(digests[index - 1] == digest, "equal-replicas",
              "this replica of shard {} differs from an earlier one at entry {}", group, index);
}

bool RegisterChecker::waive_operation(Key key) {
  if (!world_.faults().has_permanent_fault()) return false;
  const auto next_shard = digests_.upper_bound(key);
  const raft::GroupId group = next_shard == digests_.begin() ? 0 : std::prev(next_shard)->first;
  return world_.waive_if_unavailable("operation-completion", availability.get_requirements(group));
}

history::OpId RegisterChecker::on_invoked(const Operation& operation) {
  const history::Call call = operation.action == Action::write ? history::call::write(operation.value, operation.key)
                             : operation.action == Action::compare_and_set
                                 ? history::call::cas(operation.expected, operation.value, operation.key)
                                 : history::call::read(operation.key);
  return history_.invoke(static_cast<int64_t>(operation.id.client), call, world_.now());
}

void RegisterChecker::on_completed(history::OpId id, const Operation& operation,
                                   const std::optional<Response>& response) {
  if (!response) return history_.unknown(id, world_.now());
  if (response->status == Status::mismatch) return history_.fail(id, world_.now());
  history_.ok(id, operation.action >= Action::index_read ? response->value : history::Value{}, world_.now());
}

std::string RegisterChecker::describe_pending_work() const {
  for (const auto& [group, digests] : digests_) {
    if (!availability.is_available(group)) {
      world_.waive("shard-recovery");
      continue;
    }
    const auto replicas = availability.get_open_replicas(group);
    const auto leader = std::ranges::find_if(replicas, [last = digests.size()](const auto* replica) {
      return replica->is_serving() && replica->applied() == last;
    });
    if (leader == replicas.end()) return fmt::format("shard {} has no leader that serves", group);
    const std::string move = describe_pending_move(**leader);
    const std::span voters(planned_voters_.data(), planned_voters_.size());
    if (!move.empty() && !world_.waive_if_unavailable("replica-move", Quorum::all_of(voters)))
      return fmt::format("shard {} {}", group, move);
  }
  return "";
}

std::string RegisterChecker::describe_pending_move(const raft::Replica& leader) const {
  const raft::Config& config = leader.config();
  if (!config.learners.empty() || !std::ranges::is_permutation(config.voters, planned_voters_))
    return fmt::format("has {}, not the planned {}", world_.format_value(config), world_.format_value(planned_voters_));
  const auto caught_up =
      std::ranges::count_if(availability.get_open_replicas(leader.group()), [&](const raft::Replica* replica) {
        return config.is_voter(replica->self()) && replica->applied() == leader.last_index();
      });
  return caught_up == std::ssize(planned_voters_) ? "" : "has a replica that lags";
}

}  // namespace faultline::scenarios::kv
