#pragma once

#include <filesystem>

#include <faultline/replay/stored_inputs.hpp>
#include <faultline/sweep/shard.hpp>
#include <faultline/sweep/sweep.hpp>

namespace faultline {

// The results so far of a sweep, or of one of its shards: the contents of a .sweep file. See docs/ci.md.
struct SweepRecord {
  static constexpr int format_version = 1;
  static constexpr const char* extension = ".sweep";

  // Everything that determines the results, keyed by the names that messages use: "scenario", "--runs", "build".
  using Plan = std::map<std::string, std::string>;
  enum class State : uint8_t { running, interrupted, finished };

  // False for an empty file, with which SweepStore reserves a name.
  static bool is_record_file(const std::filesystem::directory_entry& entry);

  // These three throw an InputError.
  static SweepRecord parse(std::string_view json, const std::string& path);
  static SweepRecord read(const std::string& path);
  void write() const;

  // Returns the first difference between `plan` and `other`, such as "--runs (100 against 200)".
  std::optional<std::string> describe_difference(const Plan& other) const;

  std::string path;
  Plan plan;
  std::string settings;  // See SweepReport::settings.
  SweepShard shard;
  uint64_t first_seed = 1;  // Of this shard.
  bool keep_going = false;
  State state = State::running;
  Duration elapsed{};
  SweepTotals totals;
  std::vector<std::string> failure_files;  // File names, in the directory of `path`.
  StoredInputs inputs;                     // It replaces SweepTotals::input_files.
};

}  // namespace faultline
