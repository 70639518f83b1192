#include <algorithm>
#include <sstream>

#include "support/test.hpp"

namespace faultline::test {
namespace {

// Whole directories, from the bottom up. A file may include only its own layer and those before it.
const std::vector<std::string> layers{"sim/base",
                                      "sim/values",
                                      "sim/history",
                                      "sim/kernel",
                                      "sim/devices",
                                      "sim/faults",
                                      "sim/world",
                                      "sim/scenario_file",
                                      "sim/process",
                                      "sim/subprocess",
                                      "sim/trace",
                                      "sim/replay",
                                      "sim/search",
                                      "sim/sweep",
                                      "sim/runner",
                                      "sim/report",
                                      "sim/testing",
                                      "sim/cli",
                                      "sim/faultline.hpp",
                                      "sim/catch2.hpp",
                                      "models/placement",
                                      "models/raft",
                                      "models/buckets",
                                      "models/commit",
                                      "models/storage",
                                      "models/cluster",
                                      "models/transactions",
                                      "models/query",
                                      "models/checkers",
                                      "models/store",
                                      "models/sql",
                                      "experiments/scenarios",
                                      "experiments/compare",
                                      "experiments/benchmark",
                                      "experiments/studies",
                                      "experiments/demo",
                                      "experiments/keys",
                                      "experiments/sql",
                                      "experiments/examples",
                                      "experiments/main.cpp"};

// `path` is relative to the root of the checkout.
ptrdiff_t get_layer_index(const std::string& path) {
  const auto layer = std::ranges::find(layers, path.substr(0, path.find('/', path.find('/') + 1)));
  if (layer == layers.end()) FAIL(path << " is in no layer");
  return layer - layers.begin();
}

// The paths, relative to the root of the checkout, of the project's headers that `text` includes.
std::vector<std::string> find_included_paths(const std::string& text) {
  constexpr std::string_view prefix = "#include <faultline/";
  std::vector<std::string> paths;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(prefix)) continue;
    const std::string path = line.substr(prefix.size(), line.find('>') - prefix.size());
    paths.push_back(path.starts_with("models/") || path.starts_with("experiments/") ? path : "sim/" + path);
  }
  return paths;
}

bool is_include_allowed(const std::string& path, const std::string& included_path) {
  const ptrdiff_t included_layer = get_layer_index(included_path);
  const bool is_above_world = included_path.starts_with("sim/") && included_layer > get_layer_index("sim/world");
  return included_layer <= get_layer_index(path) && !(path.starts_with("models/") && is_above_world);
}

}  // namespace

TEST_CASE("the layer rule rejects an upward include, and a model that includes more than the world") {
  CHECK(is_include_allowed("models/cluster/server.cpp", "sim/world/node.hpp"));
  CHECK_FALSE(is_include_allowed("models/cluster/master/master.cpp", "models/transactions/transaction.hpp"));
  CHECK_FALSE(is_include_allowed("models/raft/host.cpp", "sim/sweep/sweep.hpp"));
}

TEST_CASE("includes point downward only, among whole directories") {
  int include_count = 0;
  for (const std::string directory : {"sim", "models", "experiments"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(get_source_path(directory))) {
      if (!entry.is_regular_file()) continue;
      const std::string path = entry.path().lexically_relative(get_source_path(""));
      for (const std::string& included_path : find_included_paths(read_text_file(entry.path()))) {
        ++include_count;
        if (!is_include_allowed(path, included_path)) FAIL_CHECK(path << " includes " << included_path);
      }
    }
  }
  CHECK(include_count > 100);
}

}  // namespace faultline::test
