#include <fmt/format.h>
#include <fmt/ranges.h>

#include <faultline/base/error.hpp>
#include <faultline/base/text.hpp>
#include <faultline/cli/commands/scenario_commands.hpp>
#include <faultline/report/results/json.hpp>

namespace faultline::cli {
namespace {

// `rows` is an array of objects whose values are strings.
void print_columns(const Json& rows, std::string_view indent) {
  std::map<std::string, size_t> widths;
  for (const Json& row : rows.get_elements())
    for (const auto& [key, value] : row.get_members()) widths[key] = std::max(widths[key], value.get_string().size());
  for (const Json& row : rows.get_elements()) {
    std::string line;
    for (const auto& [key, value] : row.get_members()) line += fmt::format("{:<{}}  ", value.get_string(), widths[key]);
    fmt::print("{}{}\n", indent, trim(line));
  }
}

template <class Items>
Json make_named_rows(const Items& items) {
  Json rows = Json::make_array();
  for (const auto& item : items) rows.push_back({{"name", item.name}, {"summary", item.summary}});
  return rows;
}

void print_section(std::string_view title, const Json& rows) {
  if (rows.get_elements().empty()) return;
  fmt::print("\n{}:\n", title);
  print_columns(rows, "  ");
}

// Builds the world of the first seed, and stops before its first event.
report::FaultSurface find_fault_surface(const ConfiguredScenario& configured) {
  Trace trace;
  FaultSet kinds;
  simulate(
      [&](World& world) {
        configured.setup()(world);
        kinds = world.faults().get_random_kinds();
        world.give_up("described", "");
      },
      {.instruments = {.trace = &trace}});
  std::vector<std::string> targets{"self", "all"};
  for (const auto field : {&Trace::NodeInfo::role, &Trace::NodeInfo::zone, &Trace::NodeInfo::name})
    for (const auto& node : trace.nodes)
      if (!(node.*field).empty() && !std::ranges::contains(targets, node.*field)) targets.push_back(node.*field);
  return {targets, kinds};
}

void print_description(const ConfiguredScenario& configured) {
  const Scenario& scenario = configured.scenario();
  fmt::print("{}: {}\n", scenario.name, scenario.summary);
  Json parameters = Json::make_array();
  for (const auto& [name, default_value, allowed, help] : configured.parameters())
    parameters.push_back(
        {{"setting", fmt::format("{}={}", name, default_value)}, {"help", fmt::format("{} ({})", help, allowed)}});
  print_section("Parameters (--set)", parameters);
  print_section("Points (at:NAME in a fault schedule)", make_named_rows(scenario.get_all_points()));
  const report::FaultSurface surface = find_fault_surface(configured);
  fmt::print("\nTargets:\n  {}\n", fmt::join(surface.targets, ", "));
  fmt::print("\nRandom faults, in a sweep of {} by default:\n  {}\n", format_count(scenario.default_runs, "run"),
             surface.random_kinds.bits == 0 ? "none" : surface.random_kinds.describe());
  if (!scenario.faults_left_out.empty()) fmt::print("  Left out: {}\n", scenario.faults_left_out);
  print_section("Planted bugs (--bug)", make_named_rows(scenario.bugs));
  if (!scenario.probes.empty()) fmt::print("\nProbes:\n  {}\n", fmt::join(scenario.probes, "\n  "));
}

}  // namespace

Command make_list_command(const Catalog& catalog, std::vector<NamedDescription> experiments) {
  return {
      "list",
      "List the scenarios, planted bugs, experiments or kinds of fault",
      {{.name = "WHAT", .help = "scenarios (the default), bugs, experiments or faults"}},
      [&catalog, experiments = std::move(experiments)](const Arguments& arguments) {
        struct Listing {
          std::string name;
          Json rows = Json::make_array();
        };
        std::vector<Listing> listings{{"scenarios", make_named_rows(catalog)},
                                      {"bugs"},
                                      {"experiments", make_named_rows(experiments)},
                                      {"faults"}};
        for (const Scenario& scenario : catalog)
          for (const auto& [name, summary] : scenario.bugs)
            listings[1].rows.push_back({{"scenario", scenario.name}, {"name", name}, {"summary", summary}});
        for (const FaultDescriptor& kind : get_fault_descriptors())
          listings[3].rows.push_back({{"name", std::string(kind.name)}, {"summary", std::string(kind.description)}});
        const auto& rows = find_by_name(listings, "list", arguments.get("WHAT").value_or("scenarios")).rows;
        arguments.has("--json") ? report::print_json(rows) : print_columns(rows, "");
        return ExitStatus::passed;
      }};
}

Command make_describe_command(const Catalog& catalog) {
  return {"describe",
          "Show a scenario's parameters, points, targets, bugs and probes",
          {{.name = "SCENARIO", .help = "A name from `list scenarios`, or FILE.toml", .required = true},
           {"--set", "KEY=VALUE", "Set a parameter", true}},
          [&catalog](const Arguments& arguments) {
            const ConfiguredScenario configured = read_configured_scenario(arguments, catalog);
            arguments.has("--json")
                ? report::print_json(report::scenario_to_json(configured, find_fault_surface(configured)))
                : print_description(configured);
            return ExitStatus::passed;
          }};
}

}  // namespace faultline::cli
