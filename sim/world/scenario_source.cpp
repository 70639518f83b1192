#include <filesystem>

#include <faultline/base/files.hpp>
#include <faultline/world/scenario_source.hpp>

namespace faultline {

ScenarioSource ScenarioSource::read(const std::string& path) {
  constexpr size_t max_bytes = size_t{4} << 20;
  std::string text = read_file(path, max_bytes);
  const std::filesystem::path file = std::filesystem::absolute(path);
  return {std::filesystem::weakly_canonical(file.parent_path()) / file.filename(), std::move(text)};
}

}  // namespace faultline
