#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <faultline/base/error.hpp>
#include <faultline/base/parameters.hpp>
#include <faultline/base/text.hpp>

namespace faultline {

Parameters::Parameters(const Values& given) {
  for (const auto& [name, value] : given) given_[to_lowercase(name)] = value;
}

Parameters::Values Parameters::parse(const std::vector<std::string>& settings) {
  Values values;
  for (const std::string_view setting : settings) {
    const size_t equals = setting.find('=');
    if (equals == std::string_view::npos) throw InputError("--set needs KEY=VALUE, not '{}'", setting);
    values[to_lowercase(trim(setting.substr(0, equals)))] = trim(setting.substr(equals + 1));
  }
  return values;
}

void Parameters::set_from_file(const std::string& name, const std::string& value, const std::string& location) {
  file_values_[to_lowercase(name)] = value;
  if (given_.emplace(to_lowercase(name), value).second) file_locations_[to_lowercase(name)] = location;
}

std::string Parameters::get_location_prefix(const std::string& name) const {
  const auto location = file_locations_.find(to_lowercase(name));
  return location == file_locations_.end() ? "" : location->second + ": ";
}

std::optional<std::string> Parameters::declare(Declaration parameter) {
  const auto given = given_.find(to_lowercase(parameter.name));
  if (const auto value = file_values_.find(to_lowercase(parameter.name)); value != file_values_.end())
    parameter.default_value = value->second;
  if (!std::ranges::contains(declarations_, parameter.name, &Declaration::name))
    declarations_.push_back(std::move(parameter));
  if (given == given_.end()) return std::nullopt;
  return given->second;
}

int64_t Parameters::integer(const std::string& name, int64_t default_value, int64_t min, int64_t max,
                            const std::string& help) {
  const auto given = declare({name, std::to_string(default_value), fmt::format("{} to {}", min, max), help});
  return given ? parse_integer(*given, get_location_prefix(name) + name, min, max) : default_value;
}

int Parameters::count(const std::string& name, int default_value, int min, int max, const std::string& help) {
  return static_cast<int>(integer(name, default_value, min, max, help));
}

int Parameters::size(const std::string& name, int default_value, int min, int max, const std::string& help) {
  size_names_.push_back(name);
  return count(name, default_value, min, max, help);
}

double Parameters::number(const std::string& name, double default_value, double min, double max,
                          const std::string& help) {
  const auto given = declare({name, fmt::to_string(default_value), fmt::format("{} to {}", min, max), help});
  return given ? parse_number(*given, get_location_prefix(name) + name, min, max) : default_value;
}

Duration Parameters::duration(const std::string& name, Duration default_value, Duration min, Duration max,
                              const std::string& help) {
  const auto allowed = fmt::format("{} to {}", format_exact_duration(min), format_exact_duration(max));
  const auto given = declare({name, format_exact_duration(default_value), allowed, help});
  if (!given) return default_value;
  const Duration value = parse_duration(*given, get_location_prefix(name) + name);
  if (value < min || value > max)
    throw InputError("{} must be from {}, not '{}'", get_location_prefix(name) + name, allowed, *given);
  return value;
}

bool Parameters::flag(const std::string& name, bool default_value, const std::string& help) {
  const auto given = declare({name, fmt::to_string(default_value), "true, false", help});
  if (!given) return default_value;
  const std::string word = to_lowercase(*given);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw InputError("{} must be true or false, not '{}'", get_location_prefix(name) + name, *given);
}

std::string Parameters::text(const std::string& name, const std::string& default_value, const std::string& help) {
  return declare({name, default_value, "text", help}).value_or(default_value);
}

size_t Parameters::one_of(const std::string& name, const std::vector<std::string>& options, const std::string& help) {
  const auto given = declare({name, options.front(), fmt::to_string(fmt::join(options, ", ")), help});
  if (!given) return 0;
  const auto chosen = std::ranges::find(options, to_lowercase(*given), to_lowercase);
  if (chosen == options.end())
    throw InputError("{}{}", get_location_prefix(name), format_unknown_name(name, *given, options));
  return chosen - options.begin();
}

bool Parameters::is_set(const std::string& name) const { return given_.contains(to_lowercase(name)); }

void Parameters::reject_undeclared() const {
  const auto key_of = [](const Declaration& parameter) { return to_lowercase(parameter.name); };
  for (const auto& [name, value] : given_) {
    if (std::ranges::contains(declarations_, name, key_of)) continue;
    std::vector<std::string> names;
    names.reserve(declarations_.size());
    for (const Declaration& parameter : declarations_) names.push_back(parameter.name);
    throw InputError("{}{}", get_location_prefix(name), format_unknown_name("parameter", name, names));
  }
}

}  // namespace faultline
