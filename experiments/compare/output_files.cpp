#include <algorithm>
#include <filesystem>

#include <faultline/base/files.hpp>
#include <faultline/experiments/compare/output_files.hpp>

namespace faultline::compare {

std::string write_output_files(const std::string& stem, const std::vector<OutputFile>& files) {
  namespace fs = std::filesystem;
  std::string candidate = stem;
  const auto is_writable = [&](const OutputFile& file) {
    const std::string path = candidate + file.suffix;
    return !fs::exists(fs::symlink_status(path)) ||
           (file.contents && fs::is_regular_file(path) && fs::file_size(path) == file.contents->size() &&
            read_file(path, file.contents->size()) == *file.contents);
  };
  for (int number = 2; !std::ranges::all_of(files, is_writable); ++number)
    candidate = stem + "." + std::to_string(number);
  for (const auto& [suffix, contents] : files)
    if (contents) write_file(candidate + suffix, *contents);
  return candidate;
}

}  // namespace faultline::compare
