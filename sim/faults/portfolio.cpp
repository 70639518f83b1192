#include <faultline/faults/portfolio.hpp>
#include <faultline/faults/swarm.hpp>

namespace faultline {

using ProfileFactory = std::unique_ptr<FaultProfile>(const ProfileContext&);
ProfileFactory make_unsynced_send_profile, make_stall_then_crash_profile, make_stale_message_profile,
    make_late_reply_profile, make_chain_profile, make_dense_profile, make_selective_loss_profile,
    make_short_outages_profile, make_rare_steps_profile, make_rejoin_profile;

std::span<const FaultProfileDescriptor> get_fault_profiles() {
  using enum FaultKind;
  static constexpr auto profiles = std::to_array<FaultProfileDescriptor>({
      {"independent", 4},
      {"unsynced-send", 2, make_unsynced_send_profile, {crash}},
      {"stall-then-crash", 3, make_stall_then_crash_profile, {disk_stall}},
      {"stale-message", 2, make_stale_message_profile, {loss, duplication, reordering}},
      {"late-reply", 3, make_late_reply_profile, {pause, reordering}},
      {"chain", 6, make_chain_profile, {crash, kill, pause, isolate, partition}},
      {"dense", 2, make_dense_profile, {crash, kill, pause, isolate, partition, clog, disk_stall}},
      {"selective-loss", 2, make_selective_loss_profile, {loss}},
      {"short-outages", 2, make_short_outages_profile, outage_kinds},
      {"rare-steps", 4, make_rare_steps_profile, {crash, kill, pause, isolate, partition, clog}},
      {"rejoin", 4, make_rejoin_profile, {crash, kill}},
  });
  return profiles;
}

size_t select_fault_profile(const Choices& choices) {
  const auto profiles = get_fault_profiles();
  uint64_t total_weight = 0;
  for (const FaultProfileDescriptor& profile : profiles) total_weight += profile.weight;
  size_t index = 0;
  for (uint64_t rest = reduce_to_range(choices.get_profile_bits(Label("profile").hash), total_weight);
       rest >= profiles[index].weight; ++index)
    rest -= profiles[index].weight;
  return index;
}

}  // namespace faultline
