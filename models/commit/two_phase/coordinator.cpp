#include <faultline/models/commit/two_phase/request_tokens.hpp>

namespace faultline::commit::two_phase {
namespace {

class Coordinator {
 public:
  Coordinator(Node& node, const Settings& settings)
      : node_(node), settings_(settings), log_(node.disk().open_log<DecisionRecord>(decision_log)) {}

  void start() {
    if (node_.incarnation() > 1) recover();
    serve_transfers(node_, [this](const Submit& request, const Responder<Submit>& respond) { run(request, respond); });
    node_.serve([this](Inquire inquiry, NodeId participant) { answer_inquiry(inquiry.txn, participant); });
  }

 private:
  enum class Phase : uint8_t { voting, committing };

  void run(const Submit& request, const Responder<Submit>& respond) {
    const TxnId txn = request.txn;
    const PoolVector<NodeId> participants = get_participants(request.legs);
    phases_[txn] = Phase::voting;

    if (!collect_votes(request, participants)) {
      forget(txn);
      for (const NodeId participant : participants) node_.send(participant, Abort{txn});
      return respond(Outcome::aborted);
    }

    node_.point("before-decision");
    node_.schedule_point("coordinator-before-decision");
    if (node_.bug("commit-before-logging")) node_.send(participants.front(), Commit{txn});
    if (node_.bug("reply-before-logging")) respond(Outcome::committed);
    node_.exit_unless_ok(log_.append(Decided{txn, participants}));
    node_.exit_unless_ok(log_.sync());  // The commit point.
    phases_[txn] = Phase::committing;
    node_.point("after-decision");
    node_.schedule_point("coordinator-after-decision");
    respond(Outcome::committed);
    send_commit_until_acked(txn, participants);
  }

  bool collect_votes(const Submit& request, const PoolVector<NodeId>& participants) {
    Round<Prepare> votes(node_, participants);
    const auto has_no_vote = [&] { return std::ranges::contains(votes.replies(), std::optional(Vote::no)); };
    const Duration deadline =
        node_.now() + (node_.buggify("impatient coordinator", 0.1) ? 1ms : settings_.vote_timeout);
    for (Duration interval = settings_.min_retry_interval; node_.now() < deadline;
         interval = settings_.get_next_retry_interval(interval)) {
      votes.send_each([&](size_t i) { return Prepare{request.txn, request.legs[i].postings, participants}; });
      if (votes.wait_until([&] { return votes.complete() || has_no_vote(); },
                           std::min(interval, deadline - node_.now())))
        return !has_no_vote();
    }
    node_.sometimes(true, "the coordinator gives up on a vote");
    return node_.bug("silence-counts-as-yes");
  }

  void send_commit_until_acked(TxnId txn, const PoolVector<NodeId>& participants) {
    Round<Commit> acks(node_, participants);
    for (Duration interval = settings_.min_retry_interval;; interval = settings_.get_next_retry_interval(interval)) {
      acks.send(Commit{txn});
      if (acks.wait_for_all(interval) || node_.bug("forget-before-acks")) break;
      node_.sometimes(true, "a commit is sent again");
    }
    log_.append(Forgotten{txn});  // If this is lost, the commit is only announced once more.
    forget(txn);
  }

  void forget(TxnId txn) {
    phases_.erase(txn);
    if (phases_.empty()) log_.drop_front(log_.size());
  }

  void answer_inquiry(TxnId txn, NodeId participant) {
    const auto known = phases_.find(txn);
    if (known != phases_.end() && known->second == Phase::committing) return node_.send(participant, Commit{txn});
    if (known != phases_.end() && !node_.bug("recovery-aborts-live-prepare")) return;
    node_.sometimes(true, "an abort is presumed");
    node_.send(participant, Abort{txn});
  }

  void recover() {
    node_.exit_unless_ok(
        log_.sync());  // If only the process died, the log may show a decision that is not yet durable.
    for (const DecisionRecord& record : log_) {
      if (const auto* decided = std::get_if<Decided>(&record))
        phases_[decided->txn] = Phase::committing;
      else
        phases_.erase(std::get<Forgotten>(record).txn);
    }
    for (const DecisionRecord& record : log_)
      if (const auto* decided = std::get_if<Decided>(&record); decided != nullptr && phases_.contains(decided->txn))
        node_.after(
            0s, [this, unfinished = *decided] { send_commit_until_acked(unfinished.txn, unfinished.participants); });
    if (!phases_.empty()) node_.sometimes(true, "the coordinator recovers a commit");
    if (phases_.empty()) log_.drop_front(log_.size());
    for (const NodeId participant : settings_.participants) node_.send(participant, CoordinatorRestarted{});
  }

  Node& node_;
  const Settings& settings_;
  Log<DecisionRecord>& log_;
  PoolMap<TxnId, Phase> phases_;
};

}  // namespace

void boot_coordinator(Node& node, const Settings& settings) { node.make<Coordinator>(node, settings).start(); }

}  // namespace faultline::commit::two_phase
