#pragma once

#include <optional>
#include <string>
#include <vector>

namespace faultline::compare {

struct OutputFile {
  std::string suffix;
  std::optional<std::string> contents;  // Without a value the file is not written, but its name must be unused.
};

// Writes `files` under the first of STEM, STEM.2, STEM.3 and so on that replaces no file with other contents, and
// returns that stem. Throws an InputError if a file cannot be written.
std::string write_output_files(const std::string& stem, const std::vector<OutputFile>& files);

}  // namespace faultline::compare
