#pragma once

#include <expected>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <sys/stat.h>
#include <vector>

namespace faultline::process {

// A file of the host. What is read from the host is cached for the life of the simulator's process, so every run sees
// the same. Only regular files and directories are ever opened, and only for reading. Errors are positive errno values.
class HostFile {
 public:
  static HostFile& get_root();

  // Neither resolves symbolic links. `name` is a single component other than "." and "..".
  std::expected<HostFile*, int> find_child(std::string_view name);
  // The names in a directory, sorted.
  const std::vector<std::string>& list_names();
  const std::string& get_link_target();

  // Whether the simulator's user may read a regular file or directory.
  bool is_readable();
  // Appends at most `max_size` bytes to `bytes`. Returns 0 or an errno value.
  int read(uint64_t offset, size_t max_size, std::string& bytes);

  const std::string& get_path() const { return path_; }
  const struct stat& get_status() const { return status_; }

 private:
  HostFile(std::string path, const struct stat& status) : path_(std::move(path)), status_(status) {}
  std::expected<std::string_view, int> load_block(uint64_t index);

  std::string path_;
  struct stat status_;
  std::map<std::string, std::expected<std::unique_ptr<HostFile>, int>, std::less<>> children_;
  std::optional<std::vector<std::string>> names_;
  std::optional<bool> is_readable_;
  std::string link_target_;
  std::map<uint64_t, std::string> blocks_;
};

// Appends the component `name` to the absolute `directory`.
std::string join_path(std::string_view directory, std::string_view name);

}  // namespace faultline::process
