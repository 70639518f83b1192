#include <faultline/base/error.hpp>
#include <faultline/world/round_trips.hpp>
#include <faultline/world/scenario.hpp>

namespace faultline {
namespace {

// Every scenario accepts the parameters file_system, atomic_sectors and round_trips, unless it declares those names
// itself. Returns true if `name` is set and undeclared.
bool is_built_in(const Parameters& parameters, const std::string& name) {
  return parameters.is_set(name) &&
         !std::ranges::contains(parameters.declarations(), name, &Parameters::Declaration::name);
}

Setup apply_round_trips(Parameters& parameters, Setup setup) {
  if (!is_built_in(parameters, "round_trips")) return setup;
  return [trips = RoundTrips::read(parameters.text("round_trips", "", "The round trips between the nodes' zones")),
          setup = std::move(setup)](World& world) {
    setup(world);
    trips.connect_nodes(world);
  };
}

Setup apply_disk_parameters(Parameters& parameters, Setup setup) {
  std::optional<FileSystem> file_system;
  std::optional<bool> atomic_sectors;
  if (is_built_in(parameters, "file_system"))
    file_system = static_cast<FileSystem>(
        parameters.one_of("file_system", {"posix", "ext4"}, "The crash consistency of every node's disk"));
  if (is_built_in(parameters, "atomic_sectors"))
    atomic_sectors = parameters.flag("atomic_sectors", false, "Whether every disk writes 512-byte sectors atomically");
  if (!file_system && !atomic_sectors) return setup;
  return [=, setup = std::move(setup)](World& world) {
    world.configure_disks([=](DiskOptions& options) {
      options.file_system = file_system.value_or(options.file_system);
      options.atomic_sectors = atomic_sectors.value_or(options.atomic_sectors);
    });
    setup(world);
  };
}

}  // namespace

std::vector<NamedDescription> Scenario::get_all_points() const {
  std::vector<NamedDescription> all_points = points;
  all_points.append_range(schedule_points);
  return all_points;
}

Scenario scenario(std::string name, Setup setup, std::string summary) {
  return {std::move(name), std::move(summary), [setup = std::move(setup)](Parameters& /*none*/) { return setup; }};
}

ConfiguredScenario::ConfiguredScenario(Scenario scenario, Settings settings)
    : scenario_(std::move(scenario)), settings_(std::move(settings)) {
  Parameters parameters(settings_.parameters);
  setup_ = apply_round_trips(parameters, apply_disk_parameters(parameters, scenario_.prepare(parameters)));
  parameters.reject_undeclared();
  parameters_ = parameters.declarations();
  size_names_ = parameters.get_size_names();
  std::vector<std::string> bug_names;
  if (!scenario_.accepts_undeclared_bugs) {
    if (!settings_.bug.empty()) find_by_name(scenario_.bugs, "bug", settings_.bug);
    for (const auto* bugs : {&scenario_.bugs, &scenario_.unlisted_bugs})
      for (const NamedDescription& bug : *bugs) bug_names.push_back(bug.name);
  }
  planted_bugs_ = std::make_shared<const PlantedBugs>(settings_.bug, std::move(bug_names));
  // Otherwise any point is accepted, and one that is never reached leaves the run without a verdict.
  if (!settings_.schedule || !scenario_.rejects_undeclared_points) return;
  std::vector<std::string> points;
  points.reserve(scenario_.points.size() + scenario_.schedule_points.size());
  for (const NamedDescription& point : scenario_.get_all_points()) points.push_back(point.name);
  settings_.schedule->check_points(points);
}

RunResult ConfiguredScenario::run(RunOptions options) const {
  options.planted_bugs = planted_bugs_.get();
  options.schedule = settings_.schedule ? &*settings_.schedule : nullptr;
  return simulate(setup_, options);
}

}  // namespace faultline
