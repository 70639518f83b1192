#include <faultline/cli/commands/scenario_commands.hpp>
#include <faultline/cli/main.hpp>

namespace faultline {

int main(int argc, const char* const* argv, const std::vector<Scenario>& scenarios) {
  const cli::Catalog catalog(scenarios);
  return cli::dispatch(argc, argv, cli::make_scenario_commands(catalog));
}

}  // namespace faultline
