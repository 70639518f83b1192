#pragma once

#include <string>
#include <vector>

namespace faultline {

// The scenario file that a Scenario was loaded from.
struct ScenarioSource {
  // Throws an InputError if `path` cannot be read.
  static ScenarioSource read(const std::string& path);

  std::string path;  // Absolute. `text` need not be the current contents of that file.
  std::string text;
  std::vector<std::string> input_files;  // Absolute paths of the files and programs that the loader found in `text`.
};

}  // namespace faultline
