#pragma once

#include <array>
#include <string>
#include <vector>

#include <faultline/values/label.hpp>

namespace faultline {

// The planted bugs that a scenario declares, at most one of which is enabled.
class PlantedBugs {
 public:
  // An empty `enabled_name` enables no bug. If `declared_names` is empty, queries are not validated.
  explicit PlantedBugs(std::string_view enabled_name = {}, std::vector<std::string> declared_names = {});
  static const PlantedBugs& none();

  // Fails the active run as `misuse` if `name` is not declared. Outside a run, throws an InputError instead.
  [[gnu::always_inline]] bool is_enabled(Label name) const {
    if (disabled_hashes_[name.hash % disabled_hashes_.size()] == name.hash) [[likely]]
      return false;
    return look_up(name);
  }

 private:
  bool look_up(Label name) const;

  // A direct-mapped cache of the declared, disabled bugs. For a literal name, the index is a compile-time constant.
  std::array<uint64_t, 256> disabled_hashes_{};
  uint64_t enabled_hash_;
  std::vector<uint64_t> declared_hashes_;
  std::vector<std::string> declared_names_;
};

}  // namespace faultline
