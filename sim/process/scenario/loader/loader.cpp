#include <filesystem>

#include <faultline/base/text.hpp>
#include <faultline/history/formats.hpp>
#include <faultline/process/process.hpp>
#include <faultline/process/scenario/loader/loader.hpp>
#include <faultline/process/scenario/reports.hpp>

namespace faultline::process {
namespace {

using scenario_file::ScenarioFile;
using scenario_file::Table;

struct ProgramEntry {
  enum class Kind : uint8_t { node, client, check };

  Kind kind;
  std::string name;
  ProcessOptions options;
};

struct ProgramScenario {
  std::vector<ProgramEntry> programs;
  std::optional<history::CheckOptions> history;
  Duration liveness_timeout{};
  std::optional<Duration> min_duration;
  Duration cpu_limit{};
};

// Host names ignore case, and schedules separate names with spaces and punctuation.
void validate_node_name(const Table& table, const std::string& name) {
  constexpr size_t max_size = 63;
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  if (name.empty() || name.size() > max_size || !std::ranges::all_of(name, is_allowed))
    table.throw_error("name", fmt::format("the name '{}' must be a host name: 1 to {} letters, digits, '-', '_' or '.'",
                                          name, max_size));
  for (const std::string_view reserved : {"world", "all", "self", "localhost"})
    if (to_lowercase(name) == reserved) table.throw_error("name", fmt::format("the name '{}' is reserved", name));
}

std::vector<std::string> read_command(ScenarioFile& file, const Table& table, std::string_view key) {
  std::vector<std::string> words = table.get_strings(key);
  if (words.empty() || words.front().empty())
    table.throw_error(key, fmt::format("'{}' must start with a program", key));
  for (const std::string& word : words) {
    if (word.contains('\0')) table.throw_error(key, fmt::format("'{}' has a NUL character", key));
    // Scripts are known before any run, so a sweep that resumes or merges can compare them at once.
    std::error_code ignored;
    const bool may_be_input = !word.starts_with('/') || &word == words.data();
    if (may_be_input && std::filesystem::is_regular_file(std::filesystem::path(file.get_directory()) / word, ignored))
      file.add_input_file(word);
  }
  return words;
}

ProgramEntry read_program(ScenarioFile& file, const Table& table, ProgramEntry::Kind kind) {
  ProgramEntry entry{kind, table.get_string("name")};
  ProcessOptions& options = entry.options;
  options.command = read_command(file, table, "command");
  options.working_directory = file.get_directory();
  options.traces_syscalls = table.find_bool("trace_syscalls").value_or(false);
  if (const auto environment = table.find_table("environment"))
    for (const std::string& name : environment->get_keys()) {
      const std::string& value = options.environment[name] = environment->get_scalar_text(name);
      if (name.empty() || name.contains('=') || (name + value).contains('\0'))
        environment->throw_error(name, fmt::format("'{}' is not a valid environment variable", name));
    }
  if (kind == ProgramEntry::Kind::check) {
    if (entry.name.empty() || entry.name.contains('\0'))
      table.throw_error("name", "the name is empty or has a NUL character");
    return entry;
  }
  validate_node_name(table, entry.name);
  if (table.find_strings("setup")) options.setup = read_command(file, table, "setup");
  options.node.role = table.find_string("role").value_or("");
  options.node.zone = table.find_string("zone").value_or("");
  // PostgreSQL, etcd and others document that they need this.
  options.node.disk.atomic_sectors = true;
  return entry;
}

void read_programs(ScenarioFile& file, std::string_view key, ProgramEntry::Kind kind,
                   std::vector<ProgramEntry>& programs) {
  for (const Table& table : file.get_root().get_tables(key)) {
    ProgramEntry entry = read_program(file, table, kind);
    const auto has_same_name = [&](const ProgramEntry& other) {
      return (other.kind == ProgramEntry::Kind::check) == (kind == ProgramEntry::Kind::check) &&
             to_lowercase(other.name) == to_lowercase(entry.name);
    };
    if (std::ranges::any_of(programs, has_same_name))
      table.throw_error("name", fmt::format("the name '{}' is already used", entry.name));
    if (kind == ProgramEntry::Kind::check &&
        !std::ranges::contains(programs, ProgramEntry::Kind::client, &ProgramEntry::kind))
      table.throw_error("", "a [[check]] runs on the first client's node, and the file has no [[client]]");
    programs.push_back(std::move(entry));
  }
}

// Adds the point to each program whose name or role is its `node`.
NamedDescription read_point(const Table& table, std::vector<ProgramEntry>& programs) {
  const ProcessPoint point{table.get_string("name"), table.find_string("output").value_or(""),
                           table.find_string("sends").value_or("")};
  if (point.name.empty() || point.name.contains('\0'))
    table.throw_error("name", "the name is empty or has a NUL character");
  if (point.output.empty() == point.sends.empty())
    table.throw_error("", "a [[point]] needs either 'output' or 'sends', with a text that is not empty");
  const std::string target = table.get_string("node");
  std::vector<std::string> valid_targets;
  for (ProgramEntry& program : programs) {
    if (program.kind == ProgramEntry::Kind::check) continue;
    const std::string& role = program.options.node.role;
    valid_targets.push_back(program.name);
    if (!role.empty() && !std::ranges::contains(valid_targets, role)) valid_targets.push_back(role);
    if (program.name == target || role == target) program.options.points.push_back(point);
  }
  if (!std::ranges::contains(valid_targets, target))
    table.throw_error("node", format_unknown_name("node", target, valid_targets));
  return {point.name, point.output.empty() ? fmt::format("{} sends {:?}", target, point.sends)
                                           : fmt::format("{} prints {:?}", target, point.output)};
}

history::CheckOptions read_history_options(const Table& table) {
  history::CheckOptions options{.workload = table.get_string("workload"),
                                .model = table.find_string("model").value_or("")};
  options.allow_negative_balances = table.find_bool("allow_negative_balances").value_or(false);
  if (table.contains("initial")) {
    const std::string text = table.get_scalar_text("initial");
    options.initial = table.call_at("initial", [&] { return history::parse_value(text); });
  }
  table.call_at("workload", [&] { return history::get_model_name(options); });
  return options;
}

// Declares each of `names` that a command or a variable uses as {{NAME}}, and replaces it with its value.
void substitute_parameters(ProcessOptions& options, const std::vector<std::string>& names, Parameters& parameters) {
  const auto substitute = [&](std::string& text) {
    for (size_t start = text.find("{{"); start != std::string::npos; start = text.find("{{", start)) {
      const size_t end = text.find("}}", start);
      const std::string name = text.substr(start + 2, end == std::string::npos ? 0 : end - start - 2);
      if (!std::ranges::contains(names, name)) {
        ++start;
        continue;
      }
      const std::string value = parameters.text(name, "", fmt::format("Replaces {{{{{}}}}}", name));
      text.replace(start, end + 2 - start, value);
      start += value.size();
    }
  };
  std::ranges::for_each(options.command, substitute);
  std::ranges::for_each(options.setup, substitute);
  for (auto& [name, value] : options.environment) substitute(value);
}

void build_world(World& world, const ProgramScenario& scenario) {
  if (scenario.history) get_reports(world).check_history(*scenario.history);
  for (const auto& [kind, name, options] : scenario.programs) {
    if (kind == ProgramEntry::Kind::node) world.add_process(name, options);
    if (kind == ProgramEntry::Kind::client) world.add_process_client(name, options);
    if (kind == ProgramEntry::Kind::check) world.add_process_check(name, options);
  }
  world.limits().cpu_per_event = scenario.cpu_limit;
  world.set_patience(scenario.liveness_timeout);
  if (scenario.min_duration) world.run_for(*scenario.min_duration);
  world.faults().random({.kinds = default_faults - FaultSet{FaultKind::buggify}});
}

Scenario load_programs(ScenarioFile& file) {
  constexpr uint64_t default_run_count = 100;
  const Table& root = file.get_root();
  // Simulated time is costly for programs that poll, so the timeout is far below that of C++ scenarios.
  ProgramScenario programs{.liveness_timeout = root.find_duration("liveness_timeout", 1ms, 24h * 365).value_or(5min),
                           .min_duration = root.find_duration("run_for", 1ms, 24h * 365),
                           .cpu_limit = root.find_duration("cpu_limit", 1ms, 24h).value_or(Limits{}.cpu_per_event)};
  read_programs(file, "node", ProgramEntry::Kind::node, programs.programs);
  const size_t node_count = programs.programs.size();
  read_programs(file, "client", ProgramEntry::Kind::client, programs.programs);
  const size_t client_count = programs.programs.size() - node_count;
  read_programs(file, "check", ProgramEntry::Kind::check, programs.programs);
  if (const auto table = root.find_table("history")) programs.history = read_history_options(*table);

  Scenario scenario{
      .summary = fmt::format("{} and {}", format_count(node_count, "node"), format_count(client_count, "client")),
      .default_runs = default_run_count,
      .rejects_undeclared_points = true,
      .has_own_debugger = true};
  for (const Table& table : root.get_tables("point")) scenario.points.push_back(read_point(table, programs.programs));
  if (client_count == 0 && !programs.min_duration)
    root.throw_error("node", "nothing would end a run; add a [[client]], or run_for = \"30s\" at the top of the file");
  const auto table = root.find_table("parameters");
  scenario.prepare = [programs,
                      names = table ? table->get_keys() : std::vector<std::string>{}](Parameters& parameters) -> Setup {
    ProgramScenario configured = programs;
    for (ProgramEntry& program : configured.programs) substitute_parameters(program.options, names, parameters);
    // Here, so that worker processes inherit the disks.
    for (const ProgramEntry& program : configured.programs)
      if (!program.options.setup.empty())
        prepare_setup(program.name, program.options, {.cpu_per_event = configured.cpu_limit});
    return [configured](World& world) { build_world(world, configured); };
  };
  return scenario;
}

}  // namespace

scenario_file::Loader make_program_loader() { return {"node", load_programs, "client"}; }

}  // namespace faultline::process
