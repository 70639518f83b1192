#include <faultline/base/text.hpp>
#include <faultline/cli/catalog.hpp>

namespace faultline::cli {

Scenario Catalog::find_scenario(const std::string& name) const {
  const bool is_path = to_lowercase(name).ends_with(".toml") && !std::ranges::contains(*this, name, &Scenario::name);
  return is_path ? load_scenario(ScenarioSource::read(name)) : find_by_name(*this, "scenario", name);
}

Scenario Catalog::load_scenario(ScenarioSource source) const {
  if (!load_file) throw InputError("{}: this program does not read scenario files; use faultline", source.path);
  return load_file(std::move(source));
}

}  // namespace faultline::cli
