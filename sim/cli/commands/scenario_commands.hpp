#pragma once

#include <faultline/cli/options.hpp>

namespace faultline::cli {

// Every command that takes a scenario, or a file made from one. `catalog` must outlive them. `experiments` is for
// `list`.
std::vector<Command> make_scenario_commands(const Catalog& catalog, std::vector<NamedDescription> experiments = {});

Command make_list_command(const Catalog& catalog, std::vector<NamedDescription> experiments);
Command make_describe_command(const Catalog& catalog);
Command make_run_command(const Catalog& catalog);
Command make_sweep_command(const Catalog& catalog);
Command make_merge_command();
Command make_replay_command(const Catalog& catalog);
Command make_shrink_command(const Catalog& catalog);
Command make_explore_command(const Catalog& catalog);

// Options that the commands above share.

// Returns SCENARIO, --set, --faults and --bug, followed by `options`.
std::vector<Option> add_scenario_options(std::vector<Option> options);
ConfiguredScenario read_configured_scenario(const Arguments& arguments, const Catalog& catalog);
// --seed: a number or "random", and 1 if absent.
uint64_t read_seed_option(const Arguments& arguments);
std::string read_output_directory(const Arguments& arguments);

}  // namespace faultline::cli
