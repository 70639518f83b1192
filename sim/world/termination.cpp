// Decides when a run ends, and checks its liveness obligations.

#include <faultline/world/world.hpp>

namespace faultline {
namespace {

// How many consecutive self-restarts of one node extend the liveness deadline. More are a restart loop.
constexpr uint32_t max_self_restart_count = 3;

}  // namespace

void World::progress() {
  const NodeId running_node = scheduler_.running().owner->id;
  if (running_node) return nodes_[running_node.index]->progress();
  last_progress_time_ = now();
}

void World::progress(Label activity, uint64_t instance, uint64_t position) {
  // Work that a fault interrupted may legitimately start over, so positions are compared only between faults.
  const uint64_t fault_epoch =
      hash_pair(static_cast<uint64_t>(faults_.get_heal_time().count()), faults_.is_healed() ? 1 : 0);
  std::optional<uint64_t>& max_position =
      max_progress_positions_[hash_pair(hash_pair(activity.hash, instance), fault_epoch)];
  if (max_position >= position) return;
  max_position = position;
  last_progress_time_ = now();
}

void World::on_self_restart(Node& node, Duration down_for) {
  if (std::max(last_progress_time_, faults_.get_last_change_time()) > node.last_self_restart_time_)
    node.self_restart_count_ = 0;
  node.last_self_restart_time_ = now();
  if (++node.self_restart_count_ <= max_self_restart_count && down_for != forever)
    self_restart_grace_end_ = std::max(self_restart_grace_end_, saturating_add(now(), down_for));
}

void World::on_client_returned() {
  last_progress_time_ = now();
  if (--running_client_count_ > 0) return;
  checks_when_clients_returned_ = scheduler_.result.checks;
  has_late_fault_ = faults_.get_last_scheduled_time() > now();
  scheduler_.schedule(termination_event_, now());
}

bool World::is_available(const Requirements& requirements) const {
  const auto is_quorum_available = [this](const Quorum& quorum) {
    const auto gone_count = std::ranges::count_if(quorum.nodes, [this](NodeId node) { return is_gone(node); });
    // A quorum that is too small without any failure is an error in the scenario, and must not waive anything.
    return gone_count == 0 || quorum.nodes.size() - static_cast<size_t>(gone_count) >= quorum.min_count;
  };
  return std::ranges::all_of(requirements.quorums_, is_quorum_available) &&
         (!requirements.get_quorums_ || std::ranges::all_of(requirements.get_quorums_(), is_quorum_available));
}

bool World::waive_if_unavailable(Label obligation, const Requirements& requirements) {
  if (is_available(requirements)) return false;
  waive(obligation);
  return true;
}

void World::waive(Label obligation, int64_t count) {
  if (count > 0) (is_polling_ ? polled_waivers_ : scheduler_.result.waivers).add(obligation, count);
}

bool World::is_satisfied_or_waived(const LivenessProperty& property) {
  scheduler_.count_check(property.name);
  return property.condition() || waive_if_unavailable(property.name, property.requirements);
}

const World::LivenessProperty* World::find_unsatisfied_property() {
  polled_waivers_ = {};
  is_polling_ = true;
  const auto found = std::ranges::find_if_not(
      liveness_properties_, [this](const LivenessProperty& property) { return is_satisfied_or_waived(property); });
  is_polling_ = false;
  return found != liveness_properties_.end() ? &*found : nullptr;
}

void World::fail_property(const LivenessProperty& property, std::string_view when) {
  scheduler_.fail(VerdictCause::liveness, property.name.text,
                  fmt::format("it does not hold {}{}{}{}", when, property.detail ? ": " : "",
                              property.detail ? property.detail() : "", scheduler_.describe_blocked_fibers()));
}

std::vector<const Node*> World::find_unfinished_clients() const {
  static constexpr auto is_foreground_timer = [](const Event& event) {
    return !event.is_daemon && event.get_sender() == nullptr;
  };
  PrehashedMap<bool> timer_owners;
  scheduler_.has_queued_event([this, &timer_owners](const Event& event) {
    const NodeId owner = event.owner->id;
    if (owner && is_foreground_timer(event) && event.owner == &machine(owner) && machine(owner).is_client)
      timer_owners[event.owner->name_hash] = true;
    return false;
  });
  std::vector<const Node*> clients;
  for (const auto& node : nodes_) {
    const Machine& client = node->machine_;
    if (client.is_client && !node->is_stopped_ &&
        (!node->has_boot_returned_ || client.died_with_pending_work || client.has_pending_work() ||
         timer_owners.find(client.name_hash) != nullptr ||
         std::ranges::any_of(client.deferred_events, is_foreground_timer)))
      clients.push_back(node.get());
  }
  return clients;
}

// Whether the clients have finished, including their tasks, callbacks and one-way messages.
bool World::poll_workload_end() {
  if (!find_unfinished_clients().empty()) return false;
  if (!workload_end_time_) workload_end_time_ = last_progress_time_ = now();
  const auto is_sending = [](const auto& node) {
    return node->machine_.is_client && node->machine_.has_pending_output();
  };
  if (std::ranges::any_of(nodes_, is_sending)) return false;
  return !scheduler_.has_queued_event([this](const Event& event) {
    if (event.get_sender() == nullptr) return false;
    const auto& packet = static_cast<const Packet&>(event);
    return packet.sender->is_client && packet.reply_to.slot == 0 && packet.sent <= *workload_end_time_ &&
           packet.due != forever;
  });
}

Duration World::get_liveness_deadline() const {
  return saturating_add(std::max({faults_.get_heal_time(), last_progress_time_, self_restart_grace_end_, min_duration_,
                                  last_setup_callback_time_}),
                        liveness_timeout_);
}

void World::check_termination() {
  constexpr Duration max_poll_interval = 250ms;
  if (faults_.has_pending_faults()) return;  // The injector schedules this event again when the last fault heals.
  if (now() >= get_liveness_deadline()) return check_liveness_at_deadline();

  // After a permanent fault the run lasts until the deadline, to show what stays blocked.
  const bool may_end =
      running_client_count_ == 0 && (client_count_ > 0 || min_duration_ > 0ns) && !faults_.has_permanent_fault();
  if (!may_end) return scheduler_.schedule(termination_event_, get_liveness_deadline());
  if (now() < min_duration_) return scheduler_.schedule(termination_event_, min_duration_);
  if (now() < last_setup_callback_time_) return scheduler_.schedule(termination_event_, last_setup_callback_time_);

  const auto is_restarting = [](const auto& node) { return node->is_restarting_; };
  // A scenario adds its own properties after those of its models. They tend to hold last, so one is tried first.
  const auto is_last_property_pending = [this] {
    is_polling_ = true;
    const bool is_pending = liveness_properties_.size() > 1 && !is_satisfied_or_waived(liveness_properties_.back());
    is_polling_ = false;
    return is_pending;
  };
  if (poll_workload_end() && std::ranges::none_of(nodes_, is_restarting) && !is_last_property_pending() &&
      find_unsatisfied_property() == nullptr)
    return finish_run();
  if (scheduler_.idle()) return check_liveness_at_deadline();
  const Duration interval = std::exchange(poll_interval_, std::min(poll_interval_ * 2, max_poll_interval));
  scheduler_.schedule(termination_event_, std::min(saturating_add(now(), interval), get_liveness_deadline()));
}

void World::check_restart_loops() {
  for (const auto& node : nodes_) {
    const bool is_recent = node->is_restarting_ || now() - node->last_self_restart_time_ < liveness_timeout_ / 2;
    if (node->self_restart_count_ <= max_self_restart_count || !is_recent) continue;
    if (waive_if_unavailable("node-restart", Quorum::node(node->id()))) continue;
    return scheduler_.fail(VerdictCause::liveness, "liveness",
                           fmt::format("{} is in a restart loop: it called exit() or crash() {} times since the last "
                                       "fault or progress",
                                       node->name(), node->self_restart_count_));
  }
}

// Waives the completion of an unfinished client, fails the run, or returns why the run can have no verdict.
std::string World::check_unfinished_client(const Node& client, std::string_view when) {
  const Machine& machine = client.machine_;
  const auto own_requirements = requirements_by_client_.find(client.id());
  const Requirements* requirements = own_requirements != requirements_by_client_.end() ? &own_requirements->second
                                     : client_requirements_                            ? &*client_requirements_
                                                                                       : nullptr;
  if (requirements != nullptr && (machine.gone || !is_available(*requirements))) {
    waive("client-completion");
    return "";
  }
  const bool awaits_gone_node = std::ranges::any_of(machine.fibers, [this](const Fiber& fiber) {
    return fiber.awaited_actor != nullptr && is_gone(fiber.awaited_actor->id);
  });
  if (requirements == nullptr && (machine.gone || awaits_gone_node))
    return fmt::format(
        "client '{}' did not finish, because {} failed permanently; if that outcome is expected, "
        "declare the nodes that the client needs with World::set_client_requirements",
        client.name(), machine.gone ? "it" : "a node that it waits for");
  if (client.has_boot_returned_)
    return fmt::format(
        "client '{}' still has a pending task, call or timer {}; wait for it or cancel it, or start "
        "an endless loop with Node::spawn_daemon or Node::every",
        client.name(), when);
  const bool is_idle = scheduler_.idle();
  scheduler_.fail(
      is_idle ? VerdictCause::deadlock : VerdictCause::liveness, is_idle ? "deadlock" : "liveness",
      fmt::format("client '{}' has not finished {}{}{}", client.name(), when, scheduler_.describe_blocked_fibers(),
                  is_idle ? "" : "\n(a workload that is merely long needs Node::progress or World::set_patience)"));
  return "";
}

void World::check_liveness_at_deadline() {
  const bool is_idle = scheduler_.idle();
  const std::string blocked_fibers = scheduler_.describe_blocked_fibers();
  const std::string when = is_idle
                               ? "and no event is pending"
                               : fmt::format("{} after the last fault or progress", format_duration(liveness_timeout_));
  if (client_count_ == 0 && liveness_properties_.empty() && is_idle && !blocked_fibers.empty() &&
      !faults_.has_permanent_fault())
    return scheduler_.fail(VerdictCause::deadlock, "deadlock",
                           "no event is pending, and there is no client to end the run" + blocked_fibers);
  check_restart_loops();
  std::string no_verdict_reason;
  for (const Node* client : find_unfinished_clients()) {
    if (scheduler_.result.verdict == Verdict::violation) break;
    std::string reason = check_unfinished_client(*client, when);
    if (no_verdict_reason.empty()) no_verdict_reason = std::move(reason);
  }
  if (scheduler_.result.verdict == Verdict::violation) return;
  if (const LivenessProperty* property = find_unsatisfied_property()) return fail_property(*property, when);
  if (running_client_count_ > 0 && explaining()) add_finding("Still blocked at the end:" + blocked_fibers);
  // The final checks still run, since a violation takes precedence.
  if (!no_verdict_reason.empty())
    scheduler_.set_verdict(Verdict::unknown, VerdictCause::unfinished_client, "unfinished-client",
                           no_verdict_reason + blocked_fibers);
  finish_run();
}

}  // namespace faultline
