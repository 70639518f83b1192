#include <faultline/history/history.hpp>
#include <faultline/process/fs/file_system.hpp>
#include <faultline/process/kernel/runtime.hpp>
#include <faultline/process/kernel/setup.hpp>
#include <faultline/process/kernel/task_scheduler.hpp>

namespace faultline::process {
namespace {

struct SetupResult {
  std::shared_ptr<const DiskImage> disk;
  RunResult run;
};

SetupResult run_setup(const std::string& name, ProcessOptions options, const Limits& limits) {
  options.command = options.setup;
  options.points.clear();
  SetupResult result;
  const auto outer_event_source = history::get_current_simulation_event;
  result.run = simulate([&](World& world) {
    world.limits().cpu_per_event = limits.cpu_per_event;
    Runtime& runtime = Runtime::get(world);
    world.add_client(name, [&](Node& node) {
      Kernel& kernel = runtime.start_kernel(node, options, {.clock_offset = initial_monotonic_time});
      const CommandResult outcome = kernel.run_command(options);
      node.always(outcome.status == 0, "setup", [&] { return describe_command_result(kernel, options, outcome); });
      result.disk = capture_disk(kernel);
    });
  });
  history::get_current_simulation_event = outer_event_source;
  return result;
}

const SetupResult& get_setup_result(const std::string& name, const ProcessOptions& options, const Limits& limits) {
  static std::map<std::pair<std::string, uint64_t>, SetupResult> results;
  const std::pair key(name, hash_command(options.setup, options));
  if (!results.contains(key)) results[key] = run_setup(name, options, limits);
  const SetupResult& result = results[key];
  if (result.run.verdict == Verdict::violation)
    throw InputError("the setup of '{}' failed: {}", name, result.run.detail);
  return result;
}

}  // namespace

void prepare_setup(const std::string& name, const ProcessOptions& options, const Limits& limits) {
  get_setup_result(name, validate_options(name, options), limits);
}

void load_setup_result(World& world, NodeId node, const ProcessOptions& options) {
  const SetupResult& result = get_setup_result(world.name_of(node), options, world.limits());
  for (const std::string& path : result.run.input_files) world.add_input_file(path);
  if (result.run.verdict == Verdict::ok) return restore_disk(world.network().machine(node), *result.disk);
  world.give_up(Label::intern(result.run.invariant), "in its setup, " + result.run.detail);
}

}  // namespace faultline::process
