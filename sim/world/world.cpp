#include <ranges>

#include <faultline/base/error.hpp>
#include <faultline/history/history.hpp>
#include <faultline/kernel/crash_guard.hpp>
#include <faultline/world/world.hpp>

namespace faultline {

World::World(Scheduler& scheduler, const RunOptions& options, const PlantedBugs& planted_bugs)
    : Instrumentation(scheduler, scheduler.world, planted_bugs),
      network_(scheduler),
      termination_event_(*this, scheduler.world),
      faults_(scheduler, network_, options.schedule, termination_event_) {
  nodes_.reserve(8);
}

World::~World() { scheduler_.tear_down(stage_ == Stage::checked && scheduler_.result.verdict == Verdict::ok); }

NodeId World::add_node(std::string name, Node::Boot boot, const NodeOptions& options) {
  constexpr size_t max_node_count = 1'000'000;
  if (nodes_.size() >= max_node_count) throw InputError("add_node: a world can have at most {} nodes", max_node_count);
  const NodeId id{static_cast<uint32_t>(nodes_.size())};
  std::unique_ptr<Node> node(new Node(*this, std::move(name), id, std::move(boot), options));
  Machine& added = node->machine_;
  // Choices are keyed by name.
  if (added.name.empty() || added.name_hash == scheduler_.world.name_hash)
    throw InputError("add_node: the name '{}' is empty or reserved", added.name);
  if (const NodeId existing_node = std::exchange(nodes_by_name_[added.name_hash], id))
    throw InputError("add_node: the name '{}' is already used by node {}", added.name, existing_node.index);
  for (const auto& configure : disk_configurators_ | std::views::reverse) configure(added.disk_options);
  nodes_.push_back(std::move(node));
  scheduler_.actors.push_back(&added);
  if (tracing()) scheduler_.trace()->nodes.push_back({added.name, added.role, added.zone});
  added.start();
  return id;
}

NodeId World::add_client(std::string name, Node::Boot workload, const NodeOptions& options) {
  const NodeId id = add_node(std::move(name), std::move(workload), options);
  nodes_.back()->machine_.is_client = true;
  if (tracing()) scheduler_.trace()->nodes.back().is_client = true;
  ++client_count_;
  ++running_client_count_;
  return id;
}

std::vector<NodeId> World::next_ids(size_t count) const {
  std::vector<NodeId> ids(count);
  for (size_t i = 0; i < count; ++i) ids[i].index = static_cast<uint32_t>(nodes_.size() + i);
  return ids;
}

void World::eventually(Label name, std::function<bool()> condition, std::function<std::string()> detail,
                       Requirements requirements) {
  liveness_properties_.push_back({name, std::move(condition), std::move(detail), std::move(requirements)});
  const LivenessProperty& property = liveness_properties_.back();
  if (stage_ >= Stage::checking && !is_satisfied_or_waived(property)) fail_property(property, "at the end of the run");
}

void World::on_finish(std::function<void()> report) { finish_callbacks_.push_back(std::move(report)); }

void World::set_client_requirements(NodeId client, Requirements requirements) {
  if (!machine(client).is_client)
    throw InputError("set_client_requirements: node '{}' is not a client", name_of(client));
  requirements_by_client_.insert_or_assign(client, std::move(requirements));
}

uint64_t World::choose_setting(Label name, uint64_t max_value) {
  static constexpr ChoiceDescriptor setting{"setting", ChoiceKind::workload};
  return scheduler_.choices.choose_uniform(scheduler_.choices.next_point(scheduler_.world, name), setting, max_value);
}

int64_t World::draw(Label name, int64_t min, int64_t max) {
  if (min > max) throw InputError("draw('{}'): the minimum ({}) is above the maximum ({})", name.text, min, max);
  const auto value = static_cast<int64_t>(min + choose_setting(name, static_cast<uint64_t>(max) - min));
  if (explaining()) scheduler_.result.configuration.push_back(fmt::format("{}={}", name.text, value));
  return value;
}

uint64_t World::choose(Label name, uint64_t count) {
  if (count < 1 || count > 64)
    throw InputError("choose('{}') needs from 1 to 64 alternatives, not {}", name.text, count);
  const ChoiceDescriptor alternative{"way", ChoiceKind::workload, ~uint64_t{1}};
  return scheduler_.choices.choose_uniform(scheduler_.choices.next_point(scheduler_.world, name), alternative,
                                           count - 1);
}

bool World::visit(uint64_t fingerprint) {
  if (scheduler_.choices.visit(fingerprint)) return true;
  stage_ = Stage::pruned;
  scheduler_.stop();
  return false;
}

void World::run(const Setup& setup) {
  setup(*this);
  liveness_timeout_ = std::min(liveness_timeout_, scheduler_.limits.max_liveness_timeout);
  faults_.start();
  stage_ = Stage::running;
  const bool is_timed = client_count_ == 0 && min_duration_ > 0ns;
  scheduler_.schedule(termination_event_, is_timed ? min_duration_ : saturating_add(min_duration_, liveness_timeout_));
  scheduler_.run();
  // With an infinite liveness timeout, the event queue can become empty before any termination check.
  if (stage_ == Stage::running && scheduler_.result.verdict == Verdict::ok) check_liveness_at_deadline();
  scheduler_.result.workload_end_time = workload_end_time_.value_or(now());
  for (const auto& callback : finish_callbacks_) callback();
}

RunResult simulate_unguarded(const Setup& setup, const RunOptions& options) {
  // On the heap, so that it is still valid after siglongjmp out of a signal handler.
  const auto scheduler = std::make_unique<Scheduler>(options.seed, options.choice_provider, options.instruments);
  const auto get_event = [] {
    const Scheduler* active = Scheduler::active();
    return active != nullptr ? history::SimulationEvent{active->result.events, active->now()}
                             : history::SimulationEvent{};
  };
  history::get_current_simulation_event = scheduler->tracing() ? +get_event : nullptr;
  scheduler->reseed_points = options.reseed_points;
  if (!options.reseed_points.empty() && options.reseed_points.front().event == 0) {
    scheduler->choices.reseed(options.reseed_points.front().seed);
    scheduler->reseed_points = options.reseed_points.subspan(1);
  }
  if (options.choice_provider != nullptr) options.choice_provider->attach(*scheduler);
  std::unique_ptr<PlantedBugs> undeclared_bug;
  const PlantedBugs* planted_bugs = options.planted_bugs;
  if (planted_bugs == nullptr && !options.bug.empty())
    planted_bugs = (undeclared_bug = std::make_unique<PlantedBugs>(options.bug)).get();
  World(*scheduler, options, planted_bugs != nullptr ? *planted_bugs : PlantedBugs::none()).run(setup);
  return scheduler->take_result();
}

RunResult simulate(const Setup& setup, const RunOptions& options) {
  claim_simulation_thread();
  if (!CrashGuard::RecoveryPoint::is_needed()) return simulate_unguarded(setup, options);
  CrashGuard::RecoveryPoint recovery_point;
  if (sigsetjmp(recovery_point.jump_buffer, 0) != 0) return CrashGuard::RecoveryPoint::take_result_after_signal();
  return simulate_unguarded(setup, options);
}

}  // namespace faultline
