#include <faultline/base/error.hpp>
#include <faultline/faults/injector.hpp>
#include <faultline/world/world.hpp>

namespace faultline {
namespace {

constexpr ChoiceDescriptor value_choice{"value", ChoiceKind::workload, 0};

// A loop that retries with random values would never end if the benign choice always yielded the same value. After this
// many draws of one label, the choice 0 therefore maps to a fixed pseudo-random value, and other choices are offsets
// from it.
constexpr uint64_t max_zero_default_count = 16;

}  // namespace

BootFunction::BootFunction(std::function<void(Node&)> boot)
    : function([boot = std::move(boot)](Node& node) { node.make<std::function<void(Node&)>>(boot)(node); }) {}

Node::Node(World& world, std::string node_name, NodeId node_id, Boot boot, const NodeOptions& options)
    : Instrumentation(world.scheduler_, machine_, world.planted_bugs_),
      world_(world),
      machine_(scheduler_, world.network_, std::move(node_name), node_id, options, boot_event_),
      boot_event_(*this, machine_),
      boot_(std::move(boot)) {
  machine_.exit_process = [this] { exit(1s); };
}

void Node::run_boot() {
  if (tracing()) scheduler_.record({TraceKind::boot, id()});
  machine_.died_with_pending_work = false;
  repeated_progress_count_ = is_restarting_ ? std::max(repeated_progress_count_, progress_count_) : 0;
  progress_count_ = 0;
  if (std::exchange(is_restarting_, false))
    scheduler_.schedule(world_.termination_event_, saturating_add(scheduler_.now(), 1ns));
  is_stoppable_ = machine_.is_client && scheduler_.choices.has_provider();
  reach_stop_point();
  boot_(*this);
  if (may_act() && !std::exchange(has_boot_returned_, true) && machine_.is_client) world_.on_client_returned();
}

// Returns whether the caller may add a handler for `type`.
bool Node::register_message_type(const void* type, Label label) {
  if (!may_act()) return false;
  if (machine_.find_handler(type, label) != nullptr) {
    scheduler_.report_misuse(
        fmt::format("serve: node '{}' already has a handler or inbox for messages of type {}", name(), label.text));
    return false;
  }
  world_.served_message_types_[hash_pair(machine_.name_hash, label.hash)] = true;
  return true;
}

void Node::work(Duration cpu_time) {
  if (may_act())
    scheduler_.park(machine_.cpu.occupy(scheduler_.now(), saturating_multiply(cpu_time, machine_.slowdown)), "the CPU");
}

Duration Node::occupy_core(Duration cpu_time) {
  if (!may_act()) return 0ns;
  return machine_.cpu.occupy(scheduler_.now(), saturating_multiply(cpu_time, machine_.slowdown)) - scheduler_.now();
}

void Node::every(Duration period, std::function<void()> function) {
  struct PeriodicTimer {
    PeriodicTimer(Node& node, Duration interval, std::function<void()> action)
        : timer(node, [this, interval, action = std::move(action)] {
            action();
            timer.start(interval);
          }) {}
    Timer timer;
  };
  if (period <= 0ns) throw InputError("every: the period must be above 0, not {}", format_duration(period));
  const bool was_daemon = std::exchange(scheduler_.running().is_daemon, true);
  make<PeriodicTimer>(*this, period, std::move(function)).timer.start(period);
  scheduler_.running().is_daemon = was_daemon;
}

uint64_t Node::random_below(Label name, uint64_t bound) {
  if (bound == 0) throw InputError("random_below('{}') needs a bound above 0", name.text);
  Choices& choices = scheduler_.choices;
  const ChoicePoint choice_point = choices.next_point(machine_, name);
  const uint64_t sampled_value = reduce_to_range(choices.get_random_bits(choice_point, value_choice), bound);
  if (!choices.has_provider()) return sampled_value;
  const uint64_t benign =
      choice_point.occurrence > max_zero_default_count ? reduce_to_range(mix64(choice_point.key), bound) : 0;
  const auto subtract_modulo = [bound](uint64_t from, uint64_t amount) {
    return from - amount + (from < amount ? bound : 0);
  };
  return subtract_modulo(choices.resolve(choice_point, value_choice, bound - 1, subtract_modulo(sampled_value, benign)),
                         bound - benign);
}

bool Node::chance(Label name, double probability) {
  Choices& choices = scheduler_.choices;
  const ChoicePoint choice_point = choices.next_point(machine_, name);
  const Probability fixed_probability = Probability::of(probability, name.text);
  const bool is_uncertain = fixed_probability.is_possible() && !fixed_probability.is_certain();
  const bool benign = fixed_probability.is_certain() || (choice_point.occurrence > max_zero_default_count &&
                                                         fixed_probability.is_hit(mix64(choice_point.key)));
  const bool sampled_value = fixed_probability.is_hit(choices.get_random_bits(choice_point, value_choice));
  return (choices.resolve(choice_point, value_choice, is_uncertain ? 1 : 0, sampled_value == benign ? 0 : 1) != 0) !=
         benign;
}

Duration Node::random_duration(Label name, Duration min, Duration max) {
  static constexpr ChoiceDescriptor descriptor{"duration", ChoiceKind::timing};
  if (min < 0ns || min > max)
    throw InputError("random_duration('{}'): the minimum ({}) must be from 0 to the maximum ({})", name.text,
                     format_duration(min), format_duration(max));
  Choices& choices = scheduler_.choices;
  const ChoicePoint choice_point = choices.next_point(machine_, name);
  const uint64_t values = static_cast<uint64_t>((max - min).count()) + 1;
  const uint64_t choice = choices.resolve(
      choice_point, descriptor, values, reduce_to_range(choices.get_random_bits(choice_point, descriptor), values) + 1);
  return min + Duration(choice == 0 ? reduce_to_range(mix64(choice_point.key), values) : choice - 1);
}

void Node::point(Label name) {
  if (!may_act()) return;
  if (tracing()) [[unlikely]]
    scheduler_.record({TraceKind::point, id(), name.text});
  scheduler_.record_coverage(CoverageEventKind::point, name, machine_);
  world_.has_reached_point_ = true;
  if (scheduler_.observes_steps())
    scheduler_.reach_step(ProtocolStep::point, machine_, scheduler_.choices.next_point(machine_, name));
}

void Node::schedule_point(Label name) {
  if (!world_.faults_.has_trigger_at(name) || !may_act()) return;
  if (tracing()) scheduler_.record({TraceKind::point, id(), name.text});
  world_.has_reached_point_ = true;
  world_.faults_.fire_triggers({ProtocolStep::point, machine_, scheduler_.choices.next_point(machine_, name)});
}

bool Node::buggify(Label site, double probability) {
  return world_.faults_.buggify(machine_, site, Probability::of(probability, site.text));
}

bool Node::prepare_self_restart(Duration down_for) {
  if (!may_act()) return false;
  is_restarting_ = down_for != forever;
  world_.on_self_restart(*this, down_for);
  return true;
}

void Node::crash(Duration down_for) {
  if (prepare_self_restart(down_for)) world_.faults_.inject_self_restart({FaultKind::crash, id(), down_for});
}

void Node::exit(Duration down_for) {
  if (prepare_self_restart(down_for)) world_.faults_.inject_self_restart({FaultKind::kill, id(), down_for});
}

void Node::progress() {
  if (++progress_count_ > repeated_progress_count_) world_.last_progress_time_ = scheduler_.now();
}

void Node::progress(Label activity, uint64_t instance, uint64_t position) {
  world_.progress(activity, instance, position);
}

Fiber* Timer::fire() {
  // A Timer that wrongly outlives its node's memory must not fire in the next incarnation.
  if (owner->state == Actor::State::up && owner->incarnation == incarnation_) on_expiry_();
  return nullptr;
}

}  // namespace faultline
