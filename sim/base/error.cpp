#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <faultline/base/error.hpp>
#include <faultline/base/text.hpp>

namespace faultline {
namespace {

// Edits needed to turn one word into the other; swapping neighbors counts as one.
size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), previous(b.size() + 1), current(b.size() + 1);
  std::iota(current.begin(), current.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(current);
    current[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        current[j] = std::min(current[j], older[j - 2] + 1);
    }
  }
  return current[b.size()];
}

}  // namespace

std::string format_unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& valid) {
  constexpr size_t max_name_length = 80;
  constexpr size_t max_listed_count = 24;
  name = name.substr(0, max_name_length);
  if (valid.empty()) return fmt::format("unknown {} '{}'; there is none here", kind, name);
  const std::string normalized = to_lowercase(name);
  const auto nearest = std::ranges::min_element(valid, {}, [&](const std::string& candidate) {
    return compute_edit_distance(normalized, to_lowercase(candidate));
  });
  std::string message = fmt::format("unknown {} '{}'; did you mean '{}'?", kind, name, *nearest);
  if (valid.size() > 1 && valid.size() <= max_listed_count)
    message += fmt::format(" Valid: {}", fmt::join(valid, ", "));
  return message;
}

}  // namespace faultline
