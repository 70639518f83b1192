#include <filesystem>
#include <fstream>

#include <faultline/base/text.hpp>
#include <faultline/replay/stored_inputs.hpp>

namespace faultline {
namespace {

using Path = std::filesystem::path;

// Detects accidental change, and is not cryptographic. Empty unless `path` is a readable regular file.
std::string compute_fingerprint(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return "";
  std::ifstream file(path, std::ios::binary);
  if (!file) return "";
  std::vector<uint64_t> words(8192);
  uint64_t hash = 0;
  while (file) {
    std::ranges::fill(words, 0);
    file.read(reinterpret_cast<char*>(words.data()), std::ssize(words) * 8);
    const auto byte_count = static_cast<size_t>(file.gcount());
    for (const uint64_t word : std::span(words).first((byte_count + 7) / 8)) hash = hash_pair(hash, word);
    hash = hash_pair(hash, byte_count);
  }
  return format_digest(hash);
}

// `directory` and its ancestors, nearest first.
std::vector<Path> list_ancestors(const Path& directory) {
  std::vector<Path> ancestors{directory};
  while (ancestors.back().has_relative_path()) ancestors.push_back(ancestors.back().parent_path());
  return ancestors;
}

bool is_below(const Path& path, const Path& directory) {
  return std::ranges::mismatch(directory, path).in1 == directory.end();
}

bool is_present(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

Path find_project_root(const Path& directory) {
  for (const Path& ancestor : list_ancestors(directory))
    if (is_present(ancestor / ".git")) return ancestor;
  const Path working_directory = std::filesystem::current_path();
  return working_directory.has_relative_path() && is_below(directory, working_directory) ? working_directory
                                                                                         : directory;
}

bool has_text(const Path& path, const std::string& text) {
  try {
    return ScenarioSource::read(path).text == text;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

StoredInputs StoredInputs::capture(const Scenario& scenario) {
  if (!scenario.source) return {};
  const Path path = scenario.source->path;
  StoredInputs inputs{path.lexically_relative(find_project_root(path.parent_path())), path.parent_path(),
                      scenario.source->text};
  inputs.add_files({scenario.source->input_files.begin(), scenario.source->input_files.end()});
  return inputs;
}

StoredInputs StoredInputs::read_from(const Json& object) {
  const Json* json = object.find("inputs");
  if (json == nullptr) return {};
  StoredInputs inputs;
  if (const Json* file = json->find("scenario_file"))
    inputs = {file->at("path").get_string(), file->at("directory").get_string(), file->at("text").get_string()};
  for (const auto& [path, fingerprint] : json->at("fingerprints").get_members())
    inputs.fingerprints[path] = fingerprint.get_string();
  return inputs;
}

void StoredInputs::write_to(Json& object) const {
  if (has_scenario_file())
    object["inputs"]["scenario_file"] = {{"path", scenario_path}, {"directory", directory}, {"text", scenario_text}};
  if (has_scenario_file() || !fingerprints.empty()) object["inputs"]["fingerprints"] = fingerprints;
}

void StoredInputs::add_files(const std::set<std::string>& paths) {
  Path root = directory;
  for (Path rest = Path(scenario_path).parent_path(); rest.has_relative_path(); rest = rest.parent_path())
    root = root.parent_path();
  for (const std::string& name : paths) {
    const Path path = Path(name).lexically_normal();
    const std::string key =
        root.has_relative_path() && is_below(path, root) ? path.lexically_relative(directory) : path;
    // JSON would alter a name that is not UTF-8, and the file would then always count as changed.
    if (fingerprints.contains(key) || Json(key).dump().contains("\uFFFD")) continue;
    if (std::string fingerprint = compute_fingerprint(path); !fingerprint.empty())
      fingerprints[key] = std::move(fingerprint);
  }
}

ScenarioSource StoredInputs::locate_scenario_file(const std::string& stored_file) const {
  const Path original = Path(directory) / Path(scenario_path).filename();
  std::vector<Path> bases =
      list_ancestors(std::filesystem::weakly_canonical(std::filesystem::absolute(stored_file).parent_path()));
  bases.append_range(list_ancestors(std::filesystem::current_path()));
  for (const Path& base : bases) {
    const Path candidate = base / scenario_path;
    // A bare file name with other contents may belong to an unrelated scenario.
    const bool is_same_project =
        Path(scenario_path).has_parent_path() || is_present(base / ".git") || !is_present(original);
    if (is_present(candidate) && (is_same_project || has_text(candidate, scenario_text)))
      return {candidate, scenario_text};
  }
  if (is_present(directory)) return {original, scenario_text};
  throw InputError("{}: cannot find the directory of its scenario file '{}'; name that file with --scenario",
                   stored_file, scenario_path);
}

std::vector<std::string> StoredInputs::find_changed_files(const std::string& current_path) const {
  std::vector<std::string> changed_files;
  if (has_scenario_file() && !has_text(current_path, scenario_text)) changed_files.push_back(current_path);
  for (const auto& [name, fingerprint] : fingerprints) {
    const Path path = (Path(current_path).parent_path() / name).lexically_normal();
    if (compute_fingerprint(path) != fingerprint) changed_files.push_back(path);
  }
  return changed_files;
}

}  // namespace faultline
