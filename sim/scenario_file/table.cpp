#include <set>
#include <toml++/toml.h>

#include <fmt/ranges.h>

#include <faultline/base/text.hpp>
#include <faultline/scenario_file/table.hpp>

namespace faultline::scenario_file {

struct Table::Document {
  std::string file_name;
  toml::table root;
  std::map<const void*, std::set<std::string, std::less<>>> declared_keys;  // By table.
};

// The parts of Table that need toml++.
struct Table::Reader {
  const toml::table& get_table() const { return *static_cast<const toml::table*>(self.table_); }

  const toml::node* declare(std::string_view key) const {
    self.document_->declared_keys[self.table_].emplace(key);
    return get_table().get(key);
  }

  [[noreturn]] void throw_wrong_type(std::string_view key, std::string_view expected) const {
    static constexpr std::array names{"nothing",  "a table",   "an array", "a string", "an integer",
                                      "a number", "a boolean", "a date",   "a time",   "a date and time"};
    self.throw_error(key, fmt::format("'{}' must be {}, not {}", key, expected,
                                      names.at(static_cast<size_t>(get_table().get(key)->type()))));
  }

  template <class Value>
  std::optional<Value> find(std::string_view key, std::string_view expected) const {
    const toml::node* node = declare(key);
    if (node == nullptr) return std::nullopt;
    if (!node->is<Value>()) throw_wrong_type(key, expected);
    return node->as<Value>()->get();
  }

  void require(std::string_view key) const {
    if (self.contains(key)) return;
    // The keys that are present show a misspelling.
    const std::vector<std::string> keys = self.get_keys();
    self.throw_error(key, fmt::format("{} needs the key '{}'{}{}", self.title_.empty() ? "the file" : self.title_, key,
                                      keys.empty() ? "" : "; it has: ", fmt::join(keys, ", ")));
  }

  template <class Number>
  std::optional<Number> require_range(std::string_view key, std::optional<Number> value, Number min, Number max) const {
    if (!value || (*value >= min && *value <= max)) return value;
    self.throw_error(key, fmt::format("'{}' must be from {} to {}, not {}", key, min, max, *value));
  }

  Table make_child(const toml::node& node, std::string title) const {
    return {self.document_, node.as_table(), std::move(title)};
  }

  const Table& self;
};

Table Table::parse(std::string_view text, const std::string& file_name) {
  try {
    const auto document = std::make_shared<Document>(file_name, toml::parse(text));
    return {document, &document->root, ""};
  } catch (const toml::parse_error& error) {
    throw InputError("{}:{}: {}", file_name, error.source().begin.line, error.description());
  }
}

bool Table::contains(std::string_view key) const { return Reader{*this}.get_table().contains(key); }

std::vector<std::string> Table::get_keys() const {
  std::map<toml::source_position, std::string> keys_by_position;
  for (const auto& [key, node] : Reader{*this}.get_table()) keys_by_position.emplace(key.source().begin, key.str());
  std::vector<std::string> keys;
  keys.reserve(keys_by_position.size());
  for (const auto& [position, key] : keys_by_position) keys.push_back(key);
  return keys;
}

std::string Table::get_string(std::string_view key) const {
  Reader{*this}.require(key);
  return *find_string(key);
}

std::optional<std::string> Table::find_string(std::string_view key) const {
  return Reader{*this}.find<std::string>(key, "a string");
}

std::vector<std::string> Table::get_strings(std::string_view key) const {
  Reader{*this}.require(key);
  return *find_strings(key);
}

std::optional<std::vector<std::string>> Table::find_strings(std::string_view key) const {
  const toml::node* node = Reader{*this}.declare(key);
  if (node == nullptr) return std::nullopt;
  if (!node->is_array()) Reader{*this}.throw_wrong_type(key, "an array of strings");
  std::vector<std::string> strings;
  for (const toml::node& element : *node->as_array()) {
    if (!element.is_string())
      throw_error(key, fmt::format("element {} of '{}' must be a string, in quotes", strings.size() + 1, key));
    strings.push_back(element.as_string()->get());
  }
  return strings;
}

std::string Table::get_scalar_text(std::string_view key) const {
  const Reader reader{*this};
  reader.require(key);
  const toml::node& node = *reader.declare(key);
  if (node.is_string()) return node.as_string()->get();
  if (node.is_integer()) return fmt::to_string(node.as_integer()->get());
  if (node.is_floating_point()) return fmt::to_string(node.as_floating_point()->get());
  if (node.is_boolean()) return fmt::to_string(node.as_boolean()->get());
  reader.throw_wrong_type(key, "a string, a number or a boolean");
}

std::optional<bool> Table::find_bool(std::string_view key) const {
  return Reader{*this}.find<bool>(key, "true or false");
}

std::optional<int64_t> Table::find_integer(std::string_view key, int64_t min, int64_t max) const {
  const Reader reader{*this};
  return reader.require_range(key, reader.find<int64_t>(key, "an integer"), min, max);
}

std::optional<double> Table::find_number(std::string_view key, double min, double max) const {
  const Reader reader{*this};
  const toml::node* node = reader.declare(key);
  const bool is_integer = node != nullptr && node->is_integer();
  return reader.require_range<double>(
      key, is_integer ? static_cast<double>(node->as_integer()->get()) : reader.find<double>(key, "a number"), min,
      max);
}

std::optional<Duration> Table::find_duration(std::string_view key, Duration min, Duration max) const {
  const auto text = Reader{*this}.find<std::string>(key, "a duration in quotes, such as \"30s\"");
  if (!text) return std::nullopt;
  const Duration value = call_at(key, [&] { return parse_duration(*text, fmt::format("'{}'", key)); });
  if (value < min || value > max)
    throw_error(key, fmt::format("'{}' must be from {} to {}, not '{}'", key, format_exact_duration(min),
                                 format_exact_duration(max), *text));
  return value;
}

std::optional<Table> Table::find_table(std::string_view key) const {
  const Reader reader{*this};
  const toml::node* node = reader.declare(key);
  if (node == nullptr) return std::nullopt;
  if (!node->is_table()) reader.throw_wrong_type(key, fmt::format("a table, written [{}]", key));
  return reader.make_child(*node, fmt::format("[{}]", key));
}

std::vector<Table> Table::get_tables(std::string_view key) const {
  const Reader reader{*this};
  const toml::node* node = reader.declare(key);
  if (node == nullptr) return {};
  if (!node->is_array_of_tables()) reader.throw_wrong_type(key, fmt::format("an array of tables, written [[{}]]", key));
  std::vector<Table> tables;
  for (const toml::node& element : *node->as_array())
    tables.push_back(reader.make_child(element, fmt::format("[[{}]]", key)));
  return tables;
}

std::string Table::get_location(std::string_view key) const {
  const toml::table& table = Reader{*this}.get_table();
  const auto entry = table.find(key);
  const toml::source_region& source = entry != table.end() ? entry->first.source() : table.source();
  return fmt::format("{}:{}", document_->file_name, std::max(source.begin.line, 1U));
}

void Table::throw_error(std::string_view key, std::string_view message) const {
  throw InputError("{}: {}", get_location(key), message);
}

void Table::reject_unknown_keys() const {
  const Reader reader{*this};
  const auto& declared_keys = document_->declared_keys[table_];
  for (const std::string& key : get_keys()) {
    if (!declared_keys.contains(key))
      throw_error(key, format_unknown_name("key", key, {declared_keys.begin(), declared_keys.end()}));
    const toml::node& node = *reader.get_table().get(key);
    if (node.is_table()) reader.make_child(node, "").reject_unknown_keys();
    if (!node.is_array_of_tables()) continue;
    for (const toml::node& element : *node.as_array()) reader.make_child(element, "").reject_unknown_keys();
  }
}

}  // namespace faultline::scenario_file
