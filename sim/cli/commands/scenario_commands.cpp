#include <faultline/base/error.hpp>
#include <faultline/base/text.hpp>
#include <faultline/cli/commands/scenario_commands.hpp>

namespace faultline::cli {

std::vector<Command> make_scenario_commands(const Catalog& catalog, std::vector<NamedDescription> experiments) {
  return {
      make_list_command(catalog, std::move(experiments)),
      make_describe_command(catalog),
      make_run_command(catalog),
      make_sweep_command(catalog),
      make_merge_command(),
      make_replay_command(catalog),
      make_shrink_command(catalog),
      make_explore_command(catalog),
  };
}

std::vector<Option> add_scenario_options(std::vector<Option> options) {
  options.insert(options.begin(),
                 {{.name = "SCENARIO", .help = "A name from `list scenarios`, or FILE.toml", .required = true},
                  {"--set", "KEY=VALUE", "Set a parameter; see `describe`", true},
                  {"--faults", "FILE.csv|none", "A fault schedule instead of random faults"},
                  {"--bug", "NAME", "Enable a planted bug; see `list bugs`"}});
  return options;
}

ConfiguredScenario read_configured_scenario(const Arguments& arguments, const Catalog& catalog) {
  const Scenario scenario = catalog.find_scenario(*arguments.get("SCENARIO"));
  const std::string bug = arguments.get("--bug").value_or("");
  const auto declares_bug = [&](const Scenario& candidate) {
    return std::ranges::contains(candidate.bugs, bug, &NamedDescription::name);
  };
  if (const auto other = std::ranges::find_if(catalog, declares_bug); other != catalog.end() && !declares_bug(scenario))
    throw InputError("the bug '{}' belongs to scenario {}, not {}", bug, other->name, scenario.name);
  return {scenario, {Parameters::parse(arguments.get_all("--set")), bug, read_schedule_option(arguments)}};
}

uint64_t read_seed_option(const Arguments& arguments) {
  return parse_seed(arguments.get("--seed").value_or("1"), "--seed");
}

std::string read_output_directory(const Arguments& arguments) {
  return arguments.get("--out").value_or("faultline-out");
}

}  // namespace faultline::cli
