// The checks at the end of a run: the scenario's own, and those that detect a run that tested less than intended.

#include <faultline/world/world.hpp>

namespace faultline {

void World::check_at_end(std::function<void()> check) {
  if (stage_ == Stage::checked) return check();
  final_checks_.push_back(std::move(check));
}

void World::check_at_end(Label name, std::function<void()> check, Requirements requirements) {
  check_at_end([this, name, check = std::move(check), requirements = std::move(requirements)] {
    if (!waive_if_unavailable(name, requirements)) check();
  });
}

void World::mark_vacuous(std::string reason) {
  std::string& recorded_reason = scheduler_.result.vacuous_reason;
  if (recorded_reason.empty() && !allows_vacuous_runs_) recorded_reason = std::move(reason);
}

void World::allow_vacuous_runs() {
  allows_vacuous_runs_ = true;
  scheduler_.result.vacuous_reason.clear();
}

void World::finish_run() {
  stage_ = Stage::checking;
  scheduler_.result.waivers.add(polled_waivers_);
  for (const auto& check : final_checks_) check();
  stage_ = Stage::checked;
  check_unused_settings();
  if (const auto* trigger = faults_.find_unfired_trigger())
    scheduler_.set_verdict(
        Verdict::unknown, VerdictCause::unused_fault, "unused-fault",
        fmt::format("the run ended before {}, so that fault was never injected", trigger->description));
  if (!scheduler_.swallowed_unwind.empty())
    scheduler_.set_verdict(Verdict::unknown, VerdictCause::swallowed_unwind, "swallowed-crash",
                           scheduler_.swallowed_unwind);
  check_unhandled_messages();
  check_vacuity();
  scheduler_.stop();
}

void World::check_unused_settings() {
  for (const std::string& zone : network_.get_empty_zones())
    scheduler_.report_misuse(fmt::format("set_between_zones: no node is in the zone '{}'", zone));
  for (const LogView& view : log_views_) {
    if (view.log->was_opened() || is_gone(view.node)) continue;
    // log_of may inspect a log that only some nodes have had a reason to create.
    const auto has_opened_log = [&](const auto& node) {
      const StorageObject* log = node->machine_.disk().find_log(view.name);
      return log != nullptr && static_cast<const LogBase*>(log)->was_opened();
    };
    if (!view.is_watched && std::ranges::any_of(nodes_, has_opened_log)) continue;
    scheduler_.report_misuse(
        fmt::format("{}: node '{}' never opened a log named '{}'; correct the name, or open the log "
                    "in the node's boot function",
                    view.is_watched ? "watch_log" : "log_of", name_of(view.node), view.name));
  }
}

void World::check_unhandled_messages() {
  scheduler_.unhandled_messages.for_each([this](uint64_t key, const Scheduler::UnhandledMessage& message) {
    // A node that has had a handler at some time was only booting.
    if (served_message_types_.find(key) != nullptr || is_gone(message.receiver)) return;
    std::string description = fmt::format("node '{}' dropped a message of type {}, for which it never had a handler",
                                          name_of(message.receiver), message.type.text);
    const auto has_served_type = [&](const auto& node) {
      return served_message_types_.find(hash_pair(node->machine_.name_hash, message.type.hash)) != nullptr;
    };
    if (!nodes_[message.receiver.index]->has_boot_returned_)
      return scheduler_.result.warnings.push_back(std::move(description));
    if (std::ranges::any_of(nodes_, has_served_type)) {
      scheduler_.result.warnings.push_back(description);
      return mark_vacuous(description + "; call serve for that type on that node, or do not send it there");
    }
    scheduler_.set_verdict(Verdict::unknown, VerdictCause::unhandled_message, "unhandled-message",
                           description + "; no node called serve or inbox for that type");
  });
}

void World::check_vacuity() {
  bool has_client_called = false;
  bool has_client_received = scheduler_.result.success_count > 0;
  bool has_any_received = has_client_received;
  for (const auto& node : nodes_) {
    const Machine& machine = node->machine_;
    has_client_called |= machine.is_client && node->has_called_;
    has_client_received |= machine.is_client && machine.has_received;
    has_any_received |= machine.has_received;
  }
  const bool is_cut_off = faults_.has_permanent_fault() && client_count_ > 0 && !has_client_received;
  // A permanent fault at a named point shows that the protocol got that far.
  if (is_cut_off && has_reached_point_ && !faults_.has_only_timed_schedule()) return;
  if (is_cut_off && faults_.has_only_timed_schedule() && !allows_vacuous_runs_)
    scheduler_.set_verdict(Verdict::unknown, VerdictCause::nothing_tested, "nothing-tested",
                           "a permanent fault occurred before any client received a message");
  if (has_client_called && !has_client_received) mark_vacuous("no client received a reply");
  if (!served_message_types_.empty() && !has_any_received) mark_vacuous("no message was delivered");
  const auto is_due_later = [](const Event& event) { return event.due > 0ns && event.owner->id; };
  if (client_count_ > 0 && now() == 0ns && scheduler_.has_queued_event(is_due_later))
    mark_vacuous("every client returned at time 0, before any timer expired; set a duration with World::run_for");
  if (std::string description = faults_.describe_ineffective_fault(); !description.empty() && !has_late_fault_)
    mark_vacuous(std::move(description));
  if (!has_late_fault_) return;
  std::string description = fmt::format("the fault at {} comes after every client has finished",
                                        format_duration(faults_.get_last_scheduled_time()));
  // A setup function may intend such a fault, to test recovery. A schedule is written against the workload.
  if (faults_.has_schedule())
    mark_vacuous(description);
  else if (scheduler_.result.checks == checks_when_clients_returned_)
    mark_vacuous(description + ", and no invariant was evaluated afterwards");
  scheduler_.result.warnings.push_back(std::move(description));
}

}  // namespace faultline
