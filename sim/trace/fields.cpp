#include <algorithm>
#include <array>
#include <cctype>

#include <faultline/base/format.hpp>
#include <faultline/base/text.hpp>
#include <faultline/trace/fields.hpp>
#include <faultline/values/reflect.hpp>

namespace faultline {

std::vector<std::string_view> split_outside_brackets(std::string_view text) {
  static constexpr auto is_special = [] {
    std::array<bool, 256> table{};
    for (const unsigned char character : std::string_view("\"\\([{)]} ,")) table[character] = true;
    return table;
  }();
  std::vector<std::string_view> parts;
  parts.reserve(8);
  size_t start = 0;
  int depth = 0;
  bool is_quoted = false;
  for (size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    if (!is_special[static_cast<unsigned char>(character)]) continue;
    if (character == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted) {
      if (character == '\\') ++index;
    } else if (character == '(' || character == '[' || character == '{') {
      ++depth;
    } else if (character == ')' || character == ']' || character == '}') {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0 && (character == ' ' || character == ',')) {
      if (index > start) parts.push_back(text.substr(start, index - start));
      start = index + 1;
    }
  }
  if (start < text.size()) parts.push_back(text.substr(start));
  return parts;
}

std::vector<std::string_view> find_fields(std::string_view text) {
  std::vector<std::string_view> fields;
  for (size_t equals = text.find('='); equals != std::string_view::npos; equals = text.find('=', equals + 1)) {
    size_t start = equals, end = equals + 1;
    while (start > 0 && reflect::is_identifier_character(text[start - 1])) --start;
    while (end < text.size() && reflect::is_identifier_character(text[end])) ++end;
    if (start < equals && end > equals + 1) fields.push_back(text.substr(start, end - start));
  }
  return fields;
}

std::vector<std::string> find_named_ids(std::string_view text) {
  const auto is_word = [](std::string_view word) {
    return std::ranges::all_of(word, reflect::is_identifier_character);
  };
  const auto words = split(text.substr(0, text.find('\n')), " ,:;=()");
  std::vector<std::string> fields;
  for (size_t index = 1; index < words.size(); ++index)
    if (is_word(words[index - 1]) && is_word(words[index]) &&
        std::isdigit(static_cast<unsigned char>(words[index].back())) != 0)
      fields.push_back(fmt::format("{}={}", words[index - 1], words[index]));
  return fields;
}

std::string find_subject(std::string_view text, const Trace& trace) {
  for (const std::string& field : find_named_ids(text)) {
    // These keys are reserved in a filter.
    if (field.starts_with("node=") || field.starts_with("time=") || field.starts_with("kind=") ||
        field.starts_with("path="))
      continue;
    const std::string_view key = std::string_view(field).substr(0, field.find('='));
    const std::string_view value = std::string_view(field).substr(key.size() + 1);
    const auto has_field = [&](const std::string& part) {
      return part.contains(field) && contains_field(part, key, value) &&
             std::ranges::contains(find_fields(part), field);
    };
    if (std::ranges::any_of(trace.records, [&](const TraceRecord& record) {
          return record.kind != TraceKind::verdict && (has_field(record.text) || has_field(record.name));
        }))
      return field;
  }
  return "";
}

}  // namespace faultline
