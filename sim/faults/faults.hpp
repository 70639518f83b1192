#pragma once

#include <memory>

#include <faultline/devices/network.hpp>
#include <faultline/faults/random_faults.hpp>
#include <faultline/faults/schedule.hpp>

namespace faultline {

class FaultInjector;
class RandomFaultSource;
struct Step;

// The faults of one run. Configure them before the run starts; `inject`, `at` and `at_point` also work during it.
// Every method throws an InputError for an invalid setting.
class Faults final : private ProtocolStepHook {
 public:
  // `schedule`, if not null, replaces the random faults and must outlive this object.
  Faults(Scheduler& scheduler, Network& network, const FaultSchedule* schedule, Event& on_all_faults_healed);
  ~Faults();

  // Enables random faults within `bounds`. Call it at most once.
  void random(RandomFaults bounds = {});
  // Adds crashes of `nodes`, and no other kind, to the random faults. It may precede or follow `random`.
  void crash_at_random(const NodeList& nodes);

  // The bounds that were passed to `random`, if any. They may be changed until the setup function returns.
  std::optional<RandomFaults>& get_random_bounds() { return bounds_; }
  // The kinds of random fault that the calls so far have enabled. Call it before the setup function returns.
  FaultSet get_random_kinds() const;
  // The nodes that `names` selects by name, role or zone, as in a schedule. An error message starts with `location`.
  NodeList find_nodes(std::string_view names, const std::string& location) const;

  void inject(const Fault& fault);
  void at(Duration time, Fault fault);
  // Injects `fault` at the `visit`-th call of Node::point(point) on any node. Without that call the run has no verdict.
  void at_point(std::string_view point, Fault fault, uint64_t visit = 1);

  // The distinct times in the schedule, ascending, so that a short workload can overlap them.
  std::vector<Duration> get_scheduled_times() const;

  // True if no outage is in progress or scheduled for a time, and RandomFaults::until has passed.
  bool is_healed() const { return !has_pending_faults() && scheduler_.now() >= get_heal_time(); }
  // The later of get_last_change_time() and RandomFaults::until.
  Duration get_heal_time() const;
  // True if some node has failed permanently; see World::is_gone.
  bool has_permanent_fault() const;

 private:
  friend class World;
  friend class Node;

  struct PointTrigger {
    Fault fault;
    std::string description;
  };

  void start();
  // For Node::exit and Node::crash. The outage does not count as pending, so a restart loop cannot extend the run.
  void inject_self_restart(const Fault& fault);
  bool buggify(Machine& machine, Label site, Probability probability);
  bool has_pending_faults() const;
  // When an outage last started or healed.
  Duration get_last_change_time() const;
  Duration get_last_scheduled_time() const { return last_scheduled_time_; }
  bool has_only_timed_schedule() const { return schedule_ != nullptr && visit_counts_.empty(); }
  bool has_schedule() const { return schedule_ != nullptr; }
  // Describes a scheduled outage that changed nothing, or returns an empty string.
  std::string describe_ineffective_fault() const;
  bool has_trigger_at(Label point) const { return visit_counts_.contains(point.hash); }
  const PointTrigger* find_unfired_trigger() const { return triggers_.empty() ? nullptr : &triggers_.begin()->second; }

  void require_setup_phase(const NodeList& targets) const;
  void require_two_sides(const Fault& fault, std::string_view subject = "a partition") const;
  PointTrigger& add_trigger(std::string_view point, Fault fault, uint64_t visit);
  void add_schedule_line(const ScheduleLine& line);
  NodeList resolve_targets(std::string_view names, const ScheduleLine& line) const;
  void record_scheduled_fault(const Fault& fault);
  void fire_triggers(const Step& step);
  void on_step(ProtocolStep type, Actor& actor, const ChoicePoint& choice_point) override;
  void on_reseed() override;

  Scheduler& scheduler_;
  Network& network_;
  const FaultSchedule* schedule_;
  std::unique_ptr<FaultInjector> injector_;
  std::unique_ptr<RandomFaultSource> random_source_;
  std::optional<RandomFaults> bounds_;
  NodeList crash_targets_;
  std::vector<Fault> faults_to_validate_;      // The setup may still add the nodes of their other side.
  std::map<uint64_t, uint64_t> visit_counts_;  // By point hash, for points with a trigger.
  std::multimap<std::pair<uint64_t, uint64_t>, PointTrigger> triggers_;  // Not yet fired, by point hash and visit.
  Duration last_scheduled_time_{};
  // The last finite cut that `at` or a trigger started, and Network::get_cut_packet_count() at that time.
  struct ScheduledCut {
    FaultKind kind;
    Duration start;
    uint64_t packet_count;
  };
  std::optional<ScheduledCut> last_cut_;
  bool has_started_ = false;
};

}  // namespace faultline
