#include <faultline/models/sql/expression/array_literal.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {

Tuple parse_array_literal(std::string_view text) {
  const auto require = [&](bool is_valid) {
    if (!is_valid) throw SqlError(sqlstate::invalid_text_representation, "malformed array literal: \"{}\"", text);
  };
  std::string_view rest = trim_whitespace(text);
  require(rest.starts_with('{') && rest.ends_with('}'));
  rest = trim_whitespace(rest.substr(1, rest.size() - 2));
  Tuple elements;
  while (!rest.empty()) {
    if (!elements.empty()) {
      require(rest.starts_with(','));
      rest = trim_whitespace(rest.substr(1));
    }
    if (!rest.starts_with('"')) {
      const std::string_view element = trim_whitespace(rest.substr(0, rest.find(',')));
      if (element.starts_with('{') || element.contains('\\'))
        throw_unsupported("a nested array or an unquoted backslash in an array");
      require(!element.empty() && element.find_first_of("{}\"") == std::string_view::npos);
      elements.push_back(to_lower_case(element) == "null" ? Value() : Value::from_bytes(element));
      rest = trim_whitespace(rest.substr(element.size()));
      continue;
    }
    std::string element;
    size_t index = 1;
    for (; index + 1 < rest.size() && rest[index] != '"'; ++index)
      element += rest[rest[index] == '\\' ? ++index : index];
    require(index < rest.size() && rest[index] == '"');
    elements.push_back(Value::from_bytes(element));
    rest = trim_whitespace(rest.substr(index + 1));
  }
  return elements;
}

}  // namespace faultline::sql
