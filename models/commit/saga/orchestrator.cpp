#include <faultline/models/commit/saga/protocol.hpp>
#include <faultline/models/commit/two_phase/request_tokens.hpp>

namespace faultline::commit::saga {
namespace {

class Orchestrator {
 public:
  Orchestrator(Node& node, const Settings& settings)
      : node_(node), settings_(settings), log_(node.disk().open_log<SagaRecord>(saga_log)) {}

  void start() {
    if (!log_.empty()) recover();
    two_phase::serve_transfers(node_, [this](const auto& request, const auto& respond) {
      const Started saga{request.txn, request.legs};
      ++running_;
      node_.exit_unless_ok(log_.append(saga));
      if (!node_.bug("step-before-saga-is-logged")) node_.exit_unless_ok(log_.sync());
      const Decided decision = run_steps(saga, 0);
      if (decision.outcome == Outcome::committed) respond(Outcome::committed);
      finish(saga, decision);
      if (decision.outcome == Outcome::aborted) respond(Outcome::aborted);
    });
  }

 private:
  // The payer's leg comes first, so a saga never credits money that it has not debited.
  Decided run_steps(const Started& saga, size_t tried_before) {
    Decided decision{saga.txn, Outcome::committed, tried_before};
    for (size_t step = 0; step < saga.legs.size() && decision.outcome == Outcome::committed; ++step) {
      if (step > 0) node_.point("between-steps");
      const std::optional<Outcome> outcome = run_step(saga.txn, saga.legs[step]);
      decision.outcome = outcome.value_or(Outcome::aborted);
      if (outcome || !node_.bug("silent-step-is-not-compensated"))
        decision.steps_tried = std::max(decision.steps_tried, step + 1);
    }
    node_.point("before-decision");
    node_.schedule_point("coordinator-before-decision");
    node_.exit_unless_ok(log_.append(decision));
    node_.exit_unless_ok(log_.sync());
    node_.point("after-decision");
    node_.schedule_point("coordinator-after-decision");
    return decision;
  }

  std::optional<Outcome> run_step(TxnId txn, const Leg& leg) {
    Round<Step> round(node_, {&leg.participant, 1});
    const Duration deadline =
        node_.now() + (node_.buggify("impatient orchestrator", 0.1) ? 1ms : settings_.vote_timeout);
    for (Duration interval = settings_.min_retry_interval; node_.now() < deadline;
         interval = settings_.get_next_retry_interval(interval)) {
      round.send(Step{txn, leg.postings});
      if (round.wait_for_all(std::min(interval, deadline - node_.now()))) return round.replies().front();
    }
    node_.sometimes(true, "the orchestrator gives up on a step");
    return std::nullopt;
  }

  void finish(const Started& saga, const Decided& decision) {
    if (decision.outcome == Outcome::aborted) {
      for (size_t step = decision.steps_tried; step-- > 0;)
        node_.call_until_answered(saga.legs[step].participant, Compensate{saga.txn}, settings_.min_retry_interval);
      log_.append(Compensated{saga.txn});  // If this is lost, they are only compensated once more.
    }
    if (--running_ == 0) log_.drop_front(log_.size());
  }

  // Steps are not logged: an undecided saga runs again from its first, and those that ran repeat their answers.
  void recover() {
    node_.exit_unless_ok(log_.sync());  // If only the process died, the log may show records that are not yet durable.
    PoolMap<TxnId, std::pair<Started, std::optional<Decided>>> open;
    for (const SagaRecord& record : log_) {
      if (const auto* saga = std::get_if<Started>(&record)) open[saga->txn].first = *saga;
      if (const auto* decision = std::get_if<Decided>(&record)) open[decision->txn].second = *decision;
      if (const auto* compensated = std::get_if<Compensated>(&record)) open.erase(compensated->txn);
    }
    running_ = open.size();
    if (open.empty()) log_.drop_front(log_.size());
    for (const auto& [txn, known] : open) {
      if (!known.second) node_.sometimes(true, "the orchestrator resumes a saga");
      node_.after(0s, [this, saga = known.first, decision = known.second] {
        finish(saga, decision ? *decision : run_steps(saga, saga.legs.size()));
      });
    }
  }

  Node& node_;
  const Settings& settings_;
  Log<SagaRecord>& log_;
  size_t running_ = 0;
};

}  // namespace

void boot_orchestrator(Node& node, const Settings& settings) { node.make<Orchestrator>(node, settings).start(); }

}  // namespace faultline::commit::saga
