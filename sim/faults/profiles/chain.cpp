// Interrupts each recovery with the next outage. An outage lasts until other nodes have taken some rare steps, such as
// those of an election, and the next one starts on a node that is taking part in them.

#include <faultline/faults/profiles/profile.hpp>

namespace faultline {
namespace {

class ChainProfile : public FaultProfile {
 public:
  using FaultProfile::FaultProfile;

 protected:
  OutageSample on_step(const Step& step) override {
    using enum FaultKind;
    if (context_.injector.has_outage_in_progress()) return {};
    if (remaining_outages_ == 0) {
      if (!select_step(step.point.label)) return {};
      remaining_outages_ = 2 + random_.below(30);
    } else if (!sample_one_in(2)) {
      return {};
    }
    FaultKind kind = sample_one_in(8) ? none : sample_allowed_kind({partition}, step.machine);
    if (kind == none) kind = sample_allowed_kind({crash, kill, pause, isolate}, step.machine);
    const Duration length = saturating_multiply(sample_timeout(step.machine), 64);
    if (--remaining_outages_ == 0) reserve_time(length / 64);
    // Most partitions leave the node one peer, with which it can start operations that cannot commit.
    const uint64_t peer_index = random_.below(std::min(context_.bounds.targets.size(), target_mask_bits));
    const uint64_t additional_targets = kind == partition && !sample_one_in(4) ? uint64_t{1} << peer_index : 0;
    return {kind, length, additional_targets, 1 + random_.below(sample_one_in(2) ? 4 : 12)};
  }

 private:
  uint64_t remaining_outages_ = 0;
};

// A chain in which each node that returns from an outage is restarted, or its disk stalled, while it catches up. Its
// recovery then starts from a state that was being repaired, such as a log with a truncated tail.
class RejoinProfile final : public ChainProfile {
 public:
  explicit RejoinProfile(const ProfileContext& context)
      : ChainProfile(context), fault_interval_(uint64_t{2} << random_.below(2)) {}

 private:
  OutageSample on_step(const Step& step) override {
    if (!absent_nodes_.empty() && !context_.injector.has_outage_in_progress()) {
      rejoining_nodes_.append_range(std::exchange(absent_nodes_, {}));
      // Otherwise the next outage often starts before these nodes have heard from their peers.
      if (sample_one_in(2)) next_outage_time_ = saturating_add(now(), sample_timeout(step.machine));
    }
    if (is_catch_up_step(step) && sample_one_in(fault_interval_)) return interrupt_catch_up(step.machine);
    if (now() < next_outage_time_) return {};
    const OutageSample outage = ChainProfile::on_step(step);
    if (outage.kind == FaultKind::none) return outage;
    absent_nodes_.push_back(step.machine.id);
    if (outage.additional_targets != 0)
      absent_nodes_.push_back(context_.bounds.targets[std::countr_zero(outage.additional_targets)]);
    for (const NodeId node : absent_nodes_) std::erase(rejoining_nodes_, node);
    return outage;
  }

  // A sync, a point or a rare send of a node that has returned.
  bool is_catch_up_step(const Step& step) const {
    return std::ranges::contains(rejoining_nodes_, step.machine.id) &&
           (step.type != ProtocolStep::send ||
            context_.history.get_distance(step.point.label) >= StepHistory::rare_distance);
  }

  OutageSample interrupt_catch_up(const Machine& machine) {
    if (sample_one_in(3)) std::erase(rejoining_nodes_, machine.id);
    if (!sample_one_in(4)) return sample_quick_restart(machine);
    const FaultKind kind = sample_allowed_kind({FaultKind::disk_stall}, machine);
    return {kind, sample_length(machine)};
  }

  uint64_t fault_interval_;
  PoolVector<NodeId> absent_nodes_;  // The targets of the chain's current outage.
  PoolVector<NodeId> rejoining_nodes_;
  Duration next_outage_time_{};
};

}  // namespace

std::unique_ptr<FaultProfile> make_chain_profile(const ProfileContext& context) {
  return std::make_unique<ChainProfile>(context);
}

std::unique_ptr<FaultProfile> make_rejoin_profile(const ProfileContext& context) {
  return std::make_unique<RejoinProfile>(context);
}

}  // namespace faultline
