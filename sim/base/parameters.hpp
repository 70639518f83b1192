#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <faultline/base/time.hpp>

namespace faultline {

// The KEY=VALUE settings of a scenario or experiment. Reading a parameter also declares it, so that its name, default
// value, range and help text appear once. Each accessor throws an InputError that names the parameter on a bad value.
class Parameters {
 public:
  using Values = std::map<std::string, std::string>;

  struct Declaration {
    std::string name;
    std::string default_value;
    std::string allowed;
    std::string help;
  };

  Parameters() = default;
  explicit Parameters(const Values& given);

  // Splits each "KEY=VALUE". The last setting of a key takes precedence.
  static Values parse(const std::vector<std::string>& settings);

  int64_t integer(const std::string& name, int64_t default_value, int64_t min, int64_t max, const std::string& help);
  int count(const std::string& name, int default_value, int min, int max, const std::string& help);
  // A count of work, such as operations or clients, that shrinking may lower to `min`.
  int size(const std::string& name, int default_value, int min, int max, const std::string& help);
  double number(const std::string& name, double default_value, double min, double max, const std::string& help);
  Duration duration(const std::string& name, Duration default_value, Duration min, Duration max,
                    const std::string& help);
  bool flag(const std::string& name, bool default_value, const std::string& help);
  std::string text(const std::string& name, const std::string& default_value, const std::string& help);
  // Returns the index of the selected element of `options`; 0 by default.
  size_t one_of(const std::string& name, const std::vector<std::string>& options, const std::string& help);

  // Gives `name` the `value`, unless the user set it. Errors about that value or name then start with `location`.
  void set_from_file(const std::string& name, const std::string& value, const std::string& location);

  // True if the user set `name` explicitly.
  bool is_set(const std::string& name) const;

  // Throws an InputError if a given key was never declared. Call it after reading all parameters.
  void reject_undeclared() const;

  const std::vector<Declaration>& declarations() const { return declarations_; }
  const std::vector<std::string>& get_size_names() const { return size_names_; }

 private:
  std::optional<std::string> declare(Declaration parameter);

  // "FILE:LINE: " if the value of `name` is from a file, and otherwise empty.
  std::string get_location_prefix(const std::string& name) const;

  Values given_;
  Values file_values_;
  Values file_locations_;  // Of the elements of `given_` that are from a file.
  std::vector<Declaration> declarations_;
  std::vector<std::string> size_names_;
};

}  // namespace faultline
