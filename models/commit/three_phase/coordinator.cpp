#include <faultline/models/commit/three_phase/protocol.hpp>
#include <faultline/models/commit/two_phase/request_tokens.hpp>

namespace faultline::commit::three_phase {
namespace {

class Coordinator {
 public:
  Coordinator(Node& node, const Settings& settings)
      : node_(node),
        settings_(settings),
        log_(node.disk().open_log<two_phase::DecisionRecord>(two_phase::decision_log)) {}

  void start() {
    // If only the process died, the log may show a decision that is not yet durable.
    if (!log_.empty()) node_.exit_unless_ok(log_.sync());
    for (const auto& record : log_) states_.set(std::get<two_phase::Decided>(record).txn, State::committed);
    two_phase::serve_transfers(node_, [this](const auto& request, const auto& respond) { run(request, respond); });
    node_.serve([this](Inquiry inquiry) { return states_.find(inquiry.txn).value_or(State::recovering); });
  }

 private:
  void run(const two_phase::Submit& request, const Responder<two_phase::Submit>& respond) {
    const TxnId txn = request.txn;
    const PoolVector<NodeId> participants = get_participants(request.legs);
    states_.set(txn, State::uncertain);
    const Outcome outcome = collect_votes(request, participants) ? Outcome::committed : Outcome::aborted;

    if (outcome == Outcome::committed) {
      precommit(txn, participants);
      node_.point("before-decision");
      node_.schedule_point("coordinator-before-decision");
      node_.exit_unless_ok(log_.append(two_phase::Decided{txn}));
      node_.exit_unless_ok(log_.sync());
      node_.point("after-decision");
      node_.schedule_point("coordinator-after-decision");
    }
    states_.set(txn, outcome == Outcome::committed ? State::committed : State::aborted);
    respond(outcome);
    for (const NodeId participant : participants) node_.send(participant, Decision{txn, outcome});
  }

  bool collect_votes(const two_phase::Submit& request, const PoolVector<NodeId>& participants) {
    Round<Prepare> votes(node_, participants);
    const auto has_no_vote = [&] { return std::ranges::contains(votes.replies(), std::optional(Vote::no)); };
    votes.send_each([&](size_t i) { return Prepare{request.txn, request.legs[i].postings, participants}; });
    return votes.wait_until([&] { return votes.complete() || has_no_vote(); }, settings_.get_voting_timeout()) &&
           !has_no_vote();
  }

  // A participant that does not acknowledge has crashed, and inquires after its restart.
  void precommit(TxnId txn, const PoolVector<NodeId>& participants) {
    Round<PreCommit> acks(node_, participants);
    acks.send_each([&](size_t i) {
      i == 0 ? node_.point("before-precommit") : node_.point("between-precommits");
      return PreCommit{txn, 0};
    });
    acks.wait_for_all(settings_.round_timeout);
  }

  Node& node_;
  const Settings& settings_;
  Log<two_phase::DecisionRecord>& log_;
  TxnTable<State> states_;
};

}  // namespace

void boot_coordinator(Node& node, const Settings& settings) { node.make<Coordinator>(node, settings).start(); }

}  // namespace faultline::commit::three_phase
