#include <filesystem>

#include <fmt/ranges.h>

#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/base/text_encoding.hpp>
#include <faultline/scenario_file/scenario_file.hpp>

namespace faultline::scenario_file {
namespace {

// Relative to the working directory if it is below that.
std::string format_path(const std::string& path) {
  const std::string relative = std::filesystem::path(path).lexically_relative(std::filesystem::current_path());
  return relative.empty() || relative.starts_with("..") ? path : relative;
}

ScenarioSource decode_source(ScenarioSource source) {
  source.text = decode_text_file(std::move(source.text));
  return source;
}

FaultSet read_fault_kinds(const Table& table, std::string_view key) {
  const auto descriptors = get_fault_descriptors();
  FaultSet kinds;
  for (const std::string& name : table.find_strings(key).value_or(std::vector<std::string>{}))
    kinds = kinds + table.call_at(key, [&] {
      return FaultSet{find_by_name(descriptors, "fault kind", to_lowercase(name)).kind};
    });
  return kinds;
}

// Overrides the fields of `bounds` that [faults] has, except its targets.
void read_fault_bounds(const Table& table, RandomFaults& bounds) {
  const auto read_count = [&](std::string_view key, int& count, int max) {
    count = static_cast<int>(table.find_integer(key, 0, max).value_or(count));
  };
  const auto read_duration = [&](std::string_view key, Duration& duration) {
    duration = table.find_duration(key).value_or(duration);
  };
  const FaultSet listed_kinds = read_fault_kinds(table, "kinds");
  if (table.contains("kinds")) bounds.kinds = listed_kinds;
  bounds.kinds = bounds.kinds + read_fault_kinds(table, "add") - read_fault_kinds(table, "remove");
  read_duration("until", bounds.until);
  read_count("most_outages", bounds.most_outages, RandomFaults::unlimited);
  read_count("most_down", bounds.most_down, RandomFaults::unlimited);
  read_duration("shortest_outage", bounds.shortest_outage);
  read_duration("longest_outage", bounds.longest_outage);
  read_duration("max_clock_skew", bounds.max_clock_skew);
  read_count("max_drift_ppm", bounds.max_drift_ppm, 1'000'000);
  bounds.max_loss = table.find_number("max_loss", 0, 1).value_or(bounds.max_loss);
}

void apply_fault_table(const Table& table, Faults& faults) {
  std::optional<RandomFaults>& bounds = faults.get_random_bounds();
  if (!bounds) bounds.emplace();
  read_fault_bounds(table, *bounds);
  if (const auto targets = table.find_strings("targets"))
    bounds->targets = faults.find_nodes(fmt::to_string(fmt::join(*targets, " ")), table.get_location("targets"));
  table.call_at("", [&] { bounds->check(); });
  if (bounds->kinds.bits == 0) bounds.reset();
}

// Returns [faults], if present, after reading each of its keys once.
std::optional<Table> validate_fault_table(const Table& root) {
  std::optional<Table> table = root.find_table("faults");
  if (!table) return std::nullopt;
  RandomFaults bounds;
  read_fault_bounds(*table, bounds);
  if (const auto targets = table->find_strings("targets"); targets && targets->empty())
    table->throw_error("targets", "'targets' is empty; to disable random faults, write kinds = []");
  return table;
}

struct FileParameter {
  std::string name;
  std::string value;
  std::string location;
};

std::vector<FileParameter> read_parameters(const Table& root) {
  std::vector<FileParameter> parameters;
  if (const auto table = root.find_table("parameters"))
    for (const std::string& name : table->get_keys())
      parameters.push_back({name, table->get_scalar_text(name), table->get_location(name)});
  return parameters;
}

const Loader& select_loader(const Table& root, const std::vector<Loader>& loaders) {
  const Loader* selected = nullptr;
  std::vector<std::string> keys;
  for (const Loader& loader : loaders) {
    keys.push_back(loader.key);
    if (!root.contains(loader.key)) continue;
    if (selected != nullptr)
      root.throw_error(loader.key,
                       fmt::format("a scenario file cannot have both '{}' and '{}'", selected->key, loader.key));
    selected = &loader;
  }
  for (const Loader& loader : loaders)
    if (selected == nullptr && !loader.other_key.empty() && root.contains(loader.other_key)) selected = &loader;
  if (selected == nullptr)
    root.throw_error("", fmt::format("a scenario file needs a table named '{}'", fmt::join(keys, "' or '")));
  return *selected;
}

}  // namespace

ScenarioFile::ScenarioFile(ScenarioSource source)
    : source_(decode_source(std::move(source))), root_(Table::parse(source_.text, format_path(source_.path))) {}

std::string ScenarioFile::get_directory() const { return std::filesystem::path(source_.path).parent_path(); }

std::string ScenarioFile::add_input_file(const std::string& path) {
  return source_.input_files.emplace_back((std::filesystem::path(get_directory()) / path).lexically_normal());
}

std::string ScenarioFile::read_input_file(const std::string& path) {
  constexpr size_t max_bytes = size_t{1} << 30;
  return read_file(add_input_file(path), max_bytes);
}

Scenario load_scenario(ScenarioSource source, const std::vector<Loader>& loaders) {
  ScenarioFile file(std::move(source));
  const Table& root = file.get_root();
  Scenario scenario = select_loader(root, loaders).load(file);
  const std::filesystem::path path = file.get_source().path;
  const bool uses_directory_name = path.stem() == "scenario" && path.parent_path().has_filename();
  scenario.name = uses_directory_name ? path.parent_path().filename() : path.stem();
  scenario.summary = root.find_string("summary").value_or(scenario.summary);
  if (const auto run_count = root.find_integer("runs", 1, INT64_MAX)) scenario.default_runs = *run_count;
  scenario.source = std::make_shared<const ScenarioSource>(file.get_source());
  scenario.prepare = [prepare = std::move(scenario.prepare), file_parameters = read_parameters(root),
                      fault_table = validate_fault_table(root)](Parameters& parameters) -> Setup {
    for (const auto& [name, value, location] : file_parameters) parameters.set_from_file(name, value, location);
    return [setup = prepare(parameters), fault_table](World& world) {
      setup(world);
      if (fault_table) apply_fault_table(*fault_table, world.faults());
    };
  };
  root.reject_unknown_keys();
  return scenario;
}

}  // namespace faultline::scenario_file
