#include <set>

#include <faultline/base/error.hpp>
#include <faultline/base/text.hpp>
#include <faultline/faults/faults.hpp>
#include <faultline/faults/random_source.hpp>

namespace faultline {

Faults::Faults(Scheduler& scheduler, Network& network, const FaultSchedule* schedule, Event& on_all_faults_healed)
    : scheduler_(scheduler),
      network_(network),
      schedule_(schedule),
      injector_(std::make_unique<FaultInjector>(scheduler, network, on_all_faults_healed)) {}

Faults::~Faults() = default;

void Faults::require_setup_phase(const NodeList& targets) const {
  if (has_started_) throw InputError("random faults must be set up before the run starts");
  for (const NodeId node : targets) network_.machine(node);
}

void Faults::random(RandomFaults bounds) {
  require_setup_phase(bounds.targets);
  if (bounds_) throw InputError("faults().random was called twice; name all kinds and targets in one call");
  bounds.check();
  bounds_ = std::move(bounds);
}

void Faults::crash_at_random(const NodeList& nodes) {
  require_setup_phase(nodes);
  if (nodes.empty()) throw InputError("crash_at_random needs at least one node");
  crash_targets_.append_range(nodes);
}

FaultSet Faults::get_random_kinds() const {
  return (bounds_ ? bounds_->kinds : FaultSet{}) + (crash_targets_.empty() ? FaultSet{} : FaultSet{FaultKind::crash});
}

NodeList Faults::find_nodes(std::string_view names, const std::string& location) const {
  ScheduleLine line;
  line.location = location;
  return resolve_targets(names, line);
}

void Faults::inject(const Fault& fault) {
  injector_->validate(fault);
  require_two_sides(fault);
  injector_->inject({&fault, 1});
}

void Faults::inject_self_restart(const Fault& fault) {
  injector_->start(fault, {.is_self_restart = true});
  injector_->apply_deferred_stop();
}

void Faults::at(Duration time, Fault fault) {
  injector_->validate(fault);
  if (fault.targets.empty()) throw InputError("a timed fault needs a target");
  if (time < scheduler_.now() || time == forever)
    throw InputError("a fault cannot start at {}: the time must be finite and not in the past", format_duration(time));
  if (!has_started_) faults_to_validate_.push_back(fault);
  injector_->add_pending_fault();
  last_scheduled_time_ = std::max(last_scheduled_time_, time);
  scheduler_.run_at(scheduler_.world, time, [this, fault = std::move(fault)] {
    record_scheduled_fault(fault);
    inject(fault);
    injector_->remove_pending_fault();
  });
}

void Faults::at_point(std::string_view point, Fault fault, uint64_t visit) {
  if (!has_started_ && !fault.targets.empty()) faults_to_validate_.push_back(fault);
  add_trigger(point, std::move(fault), visit);
}

Faults::PointTrigger& Faults::add_trigger(std::string_view point, Fault fault, uint64_t visit) {
  injector_->validate(fault);
  if (visit == 0) throw InputError("visits to a point count from 1");
  scheduler_.step_hook = this;
  const std::pair key(hash_text(point), visit_counts_[hash_text(point)] + visit);
  return triggers_.emplace(key, PointTrigger{std::move(fault), fmt::format("visit {} to '{}'", visit, point)})->second;
}

NodeList Faults::resolve_targets(std::string_view names, const ScheduleLine& line) const {
  NodeList nodes;
  for (const std::string_view name : split(names, " +,;")) {
    const std::string target = to_lowercase(name);
    std::vector<std::string> valid_names{"all"};
    bool is_known = false;
    for (const Actor* actor : scheduler_.actors) {
      const Machine& machine = network_.machine(actor->id);
      bool matches = target == "all" && !machine.is_client;
      for (const std::string* label : {&machine.name, &machine.role, &machine.zone}) {
        matches = matches || to_lowercase(*label) == target;
        if (!label->empty() && (valid_names.size() > 100 || !std::ranges::contains(valid_names, *label)))
          valid_names.push_back(*label);
      }
      is_known = is_known || matches;
      if (matches && !std::ranges::contains(nodes, machine.id)) nodes.push_back(machine.id);
    }
    if (target == "self")
      throw InputError("{}: 'self' must be the only target, and needs a named point as its time", line.location);
    if (!line.point.empty()) valid_names.emplace_back("self");
    if (!is_known) throw InputError("{}: {}", line.location, format_unknown_name("target", name, valid_names));
  }
  return nodes;
}

void Faults::require_two_sides(const Fault& fault, std::string_view subject) const {
  if (injector_->lacks_other_side(fault))
    throw InputError("{} leaves nobody on the other side; to disconnect nodes from all others, use isolate", subject);
}

std::vector<Duration> Faults::get_scheduled_times() const {
  if (schedule_ == nullptr) return {};
  std::set<Duration> times;
  for (const ScheduleLine& line : schedule_->lines)
    if (line.point.empty() || line.time > 0ns) times.insert(line.time);
  return {times.begin(), times.end()};
}

void Faults::add_schedule_line(const ScheduleLine& line) {
  Fault fault = line.fault;
  const std::string_view sides = line.targets;
  const size_t separator = std::min(sides.find('|'), sides.size());
  const std::string_view targets = trim(sides.substr(0, separator));
  if (line.point.empty() || to_lowercase(targets) != "self") fault.targets = resolve_targets(targets, line);
  if (separator < sides.size()) fault.others = resolve_targets(sides.substr(separator + 1), line);
  require_two_sides(fault, fmt::format("{}: '{}'", line.location, sides));
  if (line.point.empty()) return at(line.time, std::move(fault));
  const auto add_line_trigger = [this, &line, fault = std::move(fault)] {
    add_trigger(line.point, fault, line.visit).description += fmt::format(" ({})", line.location);
  };
  if (line.time == 0ns) return add_line_trigger();
  injector_->add_pending_fault();
  last_scheduled_time_ = std::max(last_scheduled_time_, line.time);
  scheduler_.run_at(scheduler_.world, line.time, [this, add_line_trigger] {
    add_line_trigger();
    injector_->remove_pending_fault();
  });
}

void Faults::start() {
  has_started_ = true;
  for (const Fault& fault : faults_to_validate_) require_two_sides(fault);
  if (bounds_ && crash_targets_.empty() && bounds_->kinds.bits == 0)
    throw InputError("faults().random: 'kinds' is empty; name at least one fault kind, or remove the call");
  if (schedule_ != nullptr) {
    for (const ScheduleLine& line : schedule_->lines) add_schedule_line(line);
  } else if (bounds_ || !crash_targets_.empty()) {
    random_source_ = std::make_unique<RandomFaultSource>(
        scheduler_, network_, *injector_,
        std::move(bounds_).value_or(RandomFaults{.kinds = {}, .targets = crash_targets_}), crash_targets_);
    scheduler_.step_hook = this;
  }
}

void Faults::record_scheduled_fault(const Fault& fault) {
  constexpr FaultSet cut_kinds{FaultKind::isolate, FaultKind::partition, FaultKind::one_way, FaultKind::clog};
  // An earlier cut that no packet has met so far is kept, since it is the one to report.
  if (!cut_kinds.has(fault.kind) || fault.length == forever || !describe_ineffective_fault().empty()) return;
  last_cut_ = {fault.kind, scheduler_.now(), network_.get_cut_packet_count()};
}

std::string Faults::describe_ineffective_fault() const {
  if (!last_cut_ || last_cut_->packet_count != network_.get_cut_packet_count()) return "";
  return fmt::format("the {} fault at {} had no effect, since no message tried to cross it",
                     get_fault_descriptor(last_cut_->kind).name, format_duration(last_cut_->start));
}

[[gnu::noinline]] void Faults::fire_triggers(const Step& step) {
  const std::pair key(step.point.label.hash, ++visit_counts_[step.point.label.hash]);
  std::vector<Fault> faults;
  for (auto next = triggers_.lower_bound(key); next != triggers_.end() && next->first == key;
       next = triggers_.erase(next)) {
    Fault& fault = faults.emplace_back(std::move(next->second.fault));
    if (fault.targets.empty()) fault.targets = step.machine.id;
    record_scheduled_fault(fault);
  }
  injector_->inject(faults, &step);
}

void Faults::on_step(ProtocolStep type, Actor& actor, const ChoicePoint& choice_point) {
  const Step step{type, static_cast<Machine&>(actor), choice_point};
  if (type == ProtocolStep::point && has_trigger_at(choice_point.label)) fire_triggers(step);
  if (random_source_) random_source_->on_step(step);
}

void Faults::on_reseed() {
  if (random_source_) random_source_->on_reseed();
}

bool Faults::buggify(Machine& machine, Label site, Probability probability) {
  return random_source_ && random_source_->buggify(machine, site, probability);
}

bool Faults::has_pending_faults() const { return injector_->has_pending_faults(); }
bool Faults::has_permanent_fault() const { return injector_->has_permanent_fault(); }
Duration Faults::get_last_change_time() const { return injector_->get_last_change_time(); }

Duration Faults::get_heal_time() const {
  return std::max(get_last_change_time(), random_source_ ? random_source_->get_bounds().until : 0ns);
}

}  // namespace faultline
