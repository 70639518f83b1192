#include <faultline/base/error.hpp>
#include <faultline/faults/injector.hpp>

namespace faultline {
namespace {

std::string format_node_names(const NodeList& nodes, const Network& network) {
  std::string names;
  for (size_t i = 0; i < nodes.size(); ++i)
    (names += i == 0 ? "" : i + 1 < nodes.size() ? ", " : " and ") += network.machine(nodes[i]).name;
  return names;
}

std::string format_step(const Step& step) {
  const ChoicePoint& point = step.point;
  if (step.type == ProtocolStep::point) return fmt::format(" at {},", point.label.text);
  if (step.type == ProtocolStep::send)
    return fmt::format(" just after sending {} #{} to {},", point.label.text, point.occurrence, point.peer->name);
  return point.label == "sync" ? " as it starts a sync," : " just after a sync,";
}

}  // namespace

ActiveFault::ActiveFault(const Fault& fault, FaultInjector& fault_injector)
    : Fault(fault),
      Event(&fault_injector.scheduler_.world, true),
      injector(fault_injector),
      network(fault_injector.network_),
      end(saturating_add(fault_injector.scheduler_.now(), length)) {
  owner->callbacks.push_back(*this);
}

Fiber* ActiveFault::fire() {
  const std::unique_ptr<ActiveFault> self(this);
  injector.heal(*this);
  return nullptr;
}

bool ActiveFault::is_affected_by(NodeId node, FaultSet kinds) const {
  const auto& counts = injector.get_node_state(node).count_by_kind;
  for (uint64_t bits = kinds.bits; bits != 0; bits &= bits - 1)
    if (counts.at(std::countr_zero(bits)) > 0) return true;
  return false;
}

void FaultInjector::validate(const Fault& fault) const {
  if (!is_outage(fault.kind)) throw InputError("only outages can be injected or scheduled; other kinds are random");
  if (fault.length < 0ns) throw InputError("a fault's length cannot be negative: {}", format_duration(fault.length));
  if (fault.factor < 1) throw InputError("a slow fault's factor must be at least 1");
  if (std::chrono::abs(fault.jump) > Fault::max_clock_jump) throw InputError("a clock can jump at most ten years");
  for (const NodeList* nodes : {&fault.targets, &fault.others})
    for (const NodeId node : *nodes) network_.machine(node);
}

bool FaultInjector::lacks_other_side(const Fault& fault) const {
  const auto is_on_other_side = [&](const Actor* actor) {
    const bool is_named =
        fault.others.empty() ? !network_.machine(actor->id).is_client : std::ranges::contains(fault.others, actor->id);
    return is_named && !std::ranges::contains(fault.targets, actor->id);
  };
  // "all | all" separates every pair of nodes.
  return get_fault_descriptor(fault.kind).has_trait(has_two_sides) &&
         (fault.others.empty() || fault.targets.size() == 1) &&
         std::ranges::none_of(scheduler_.actors, is_on_other_side);
}

void FaultInjector::inject(std::span<const Fault> faults, const Step* step) {
  for (const Fault& fault : faults) start(fault, {step});
  apply_deferred_stop();
}

void FaultInjector::apply_deferred_stop() {
  const NodeId running_node = scheduler_.running().owner->id;
  const bool pauses = std::exchange(has_deferred_pause_, false);
  if (const auto mode = std::exchange(deferred_crash_, std::nullopt)) network_.machine(running_node).die(*mode);
  if (pauses) network_.machine(running_node).pause();
}

void FaultInjector::stop_node(Machine& machine, std::optional<CrashMode> mode) {
  if (scheduler_.running().owner != &machine) return mode ? machine.die(*mode) : machine.pause();
  deferred_crash_ = std::max(deferred_crash_, mode);
  has_deferred_pause_ = has_deferred_pause_ || !mode;
}

ActiveFault* FaultInjector::start(const Fault& fault, const StartOptions& options) {
  if (scheduler_.stopping()) return nullptr;
  validate(fault);
  if (fault.targets.empty()) throw InputError("a fault needs a target");
  const FaultDescriptor& descriptor = get_fault_descriptor(fault.kind);
  ActiveFault& active = *new ActiveFault(fault, *this);
  if (!options.is_self_restart) last_change_time_ = scheduler_.now();
  active.is_reported = !lacks_other_side(fault);
  if (active.is_reported) report(active, options);
  active.is_pending = active.end != forever && !options.is_self_restart;
  if (active.is_pending) {
    add_pending_fault();
    ++in_progress_count_;
  }
  scheduler_.schedule(active, active.end);
  if (active.end == forever && descriptor.has_trait(disables_node)) {
    has_permanent_fault_ = true;
    for (const NodeId target : fault.targets) network_.machine(target).gone = true;
  }
  for (const NodeId target : fault.targets) {
    ++get_node_state(target).count_by_kind.at(std::to_underlying(fault.kind));
    if (options.holds_requests) network_.machine(target).hold_requests_until = saturating_add(active.end, 1ns);
  }
  descriptor.apply(active);
  return &active;
}

void FaultInjector::report(const ActiveFault& fault, const StartOptions& options) {
  const FaultDescriptor& descriptor = get_fault_descriptor(fault.kind);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a descriptor's name is a string literal.
  const Label kind_label(descriptor.name.data(), hash_text(descriptor.name));
  scheduler_.count_fault(
      kind_label, network_.machine(fault.targets.front()), [&] { return format_fault(fault, options); },
      options.step == nullptr ? nullptr : &options.step->point);
  if (scheduler_.explaining())
    scheduler_.result.outages.push_back({format_fault(fault, options), scheduler_.now(), fault.end});
  if (scheduler_.tracing())
    scheduler_.trace()->outages.push_back({std::string(descriptor.name),
                                           format_fault(fault, options),
                                           {fault.targets.begin(), fault.targets.end()},
                                           scheduler_.now(),
                                           fault.end,
                                           descriptor.has_trait(terminates_process)});
}

void FaultInjector::heal(ActiveFault& fault) {
  const FaultDescriptor& descriptor = get_fault_descriptor(fault.kind);
  for (const NodeId target : fault.targets) {
    const bool is_last = --get_node_state(target).count_by_kind.at(std::to_underlying(fault.kind)) == 0;
    if (scheduler_.tracing() && fault.is_reported && is_last)
      scheduler_.record({TraceKind::heal, target, std::string(descriptor.name)});
  }
  if (descriptor.heal != nullptr) descriptor.heal(fault);
  if (!fault.is_pending) return;
  last_change_time_ = scheduler_.now();
  --in_progress_count_;
  remove_pending_fault();
}

void FaultInjector::remove_pending_fault() {
  // 1 ns later, so that restarted nodes boot first.
  if (--pending_count_ == 0) scheduler_.schedule(on_all_faults_healed_, saturating_add(scheduler_.now(), 1ns));
}

std::string FaultInjector::format_fault(const Fault& fault, const StartOptions& options) const {
  const FaultDescriptor& descriptor = get_fault_descriptor(fault.kind);
  const std::string predicate = fmt::format(
      fmt::runtime(fault.targets.size() == 1 ? descriptor.singular_format : descriptor.plural_format),
      fmt::arg("others", fault.others.empty() ? "the other servers" : format_node_names(fault.others, network_)),
      fmt::arg("factor", fault.factor), fmt::arg("jump", format_duration(fault.jump)));
  return fmt::format("{} {}{} for {}{}", format_node_names(fault.targets, network_), predicate,
                     options.step == nullptr ? "" : format_step(*options.step),
                     fault.length == forever ? "good" : format_duration(fault.length),
                     options.holds_requests ? ", and requests wait for the restart" : "");
}

}  // namespace faultline
