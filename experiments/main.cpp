#include <faultline/cli/commands/check_command.hpp>
#include <faultline/cli/commands/scenario_commands.hpp>
#include <faultline/experiments/compare/command.hpp>
#include <faultline/experiments/demo/command.hpp>
#include <faultline/experiments/keys/commands.hpp>
#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/experiments/scenarios/sql/scenario.hpp>
#include <faultline/experiments/sql/command.hpp>
#include <faultline/experiments/studies/command.hpp>
#include <faultline/experiments/studies/experiment.hpp>
#include <faultline/process/scenario/loader/loader.hpp>
#include <faultline/scenario_file/scenario_file.hpp>

int main(int argc, char** argv) {
  using namespace faultline;
  cli::Catalog catalog = scenarios::make_catalog();
  catalog.load_file = [](ScenarioSource source) {
    const std::vector<scenario_file::Loader> loaders{
        scenarios::make_sql_loader(),
#ifdef FAULTLINE_HAS_PROCESS
        process::make_program_loader(),
#endif
    };
    return scenario_file::load_scenario(std::move(source), loaders);
  };
  std::vector<NamedDescription> experiments;
  for (const auto& experiment : studies::get_experiments())
    experiments.push_back({experiment.name, experiment.summary});

  std::vector<cli::Command> commands = cli::make_scenario_commands(catalog, experiments);
  commands.insert(commands.begin(), demo::make_demo_command(catalog));
  commands.push_back(compare::make_compare_command(catalog));
  commands.push_back(cli::make_check_command());
  commands.push_back(studies::make_experiment_command());
  commands.push_back(sql::make_sql_command());
  commands.push_back(keys::make_keys_command());
  commands.push_back(keys::make_locate_command());
  return cli::dispatch(argc, argv, commands);
}
