#include <faultline/models/raft/replica.hpp>

namespace faultline::raft {
namespace {

void erase_node(Nodes& nodes, NodeId node) { nodes.erase(std::remove(nodes.begin(), nodes.end(), node), nodes.end()); }

}  // namespace

bool Replica::add_learner(NodeId node) {
  if (!may_change_config() || config().is_member(node)) return false;
  Config next = config();
  next.learners.push_back(node);
  return change_config(std::move(next));
}

bool Replica::promote(NodeId learner) {
  if (!may_change_config() || !config().is_learner(learner)) return false;
  const Progress& peer = *find_progress(learner);
  if (peer.match < config().id.index || peer.match + options_.max_in_flight < commit_) return false;
  Config next = config();
  erase_node(next.learners, learner);
  next.voters.push_back(learner);
  return change_config(std::move(next));
}

bool Replica::remove_member(NodeId node) {
  if (!may_change_config() || node == self_ || !config().is_member(node)) return false;
  Config next = config();
  erase_node(next.voters, node);
  erase_node(next.learners, node);
  return change_config(std::move(next));
}

// If the new majority needed a replica that still waits for a snapshot, the change would stall. The removed node
// would then depose this leader, and the transfer would restart endlessly.
bool Replica::is_majority_replicating(const Config& next) const {
  const size_t followers = std::ranges::count_if(
      peers_, [&](const Progress& peer) { return is_replicating(peer) && next.is_voter(peer.node); });
  return followers + 1 >= next.get_quorum_size();
}

// Majorities of two configurations overlap only if these differ by one member. A commit in this term rules out that
// an earlier leader's unfinished change, made from the same base, still wins.
bool Replica::change_config(Config next) {
  if (!has_committed_in_term() && !has_bug("config-change-before-term-commit")) return false;
  if (has_committed_in_term() && !is_majority_replicating(next) && !has_bug("new-quorum-needs-snapshot")) return false;
  next.id = {term(), last_index() + 1};
  append(make_entry(std::move(next)));
  confirm_reads();  // The only reply that they waited for may no longer be needed.
  environment_.on_transition(Transition::changed_config);
  return true;
}

void Replica::sync_progress_with_config() {
  const auto is_removed = [&](const Progress& peer) { return !config().is_member(peer.node); };
  peers_.erase(std::remove_if(peers_.begin(), peers_.end(), is_removed), peers_.end());
  const Index first_to_send = std::max(term_start_, last_index());
  for (const Nodes* members : {&config().voters, &config().learners})
    for (const NodeId node : *members)
      if (node != self_ && !find_progress(node))
        peers_.push_back({.node = node, .next = first_to_send, .last_reply_time = environment_.now()});
  for (Progress& peer : peers_) peer.is_voter = config().is_voter(peer.node) || has_bug("learner-counts-toward-quorum");
}

void Replica::evict_if_non_member(NodeId node) {
  if (is_leader() && has_committed_in_term() && !has_pending_config() && !config().is_member(node))
    environment_.send(node, Evict{group_, {term(), std::max(config().id.index, term_start_)}});
}

void Replica::handle(NodeId /*from*/, const Evict& request) {
  // A newer configuration means that the request was delayed, and that this node may have been added again since.
  if (has_data() && config().id <= request.as_of) erase(request.as_of.index);
}

void Replica::erase(Index removal_index) {
  become_follower(term(), no_node);
  persist(Tombstone{std::max(removal_index, state_.removal_index)});
  commit_ = applied_ = 0;
  own_leases_ = {};
  propagated_safe_time_ = 0;
  election_deadline_ = forever;
  environment_.on_transition(Transition::removed);
}

}  // namespace faultline::raft
