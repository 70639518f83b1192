#include <faultline/base/error.hpp>
#include <faultline/models/storage/key.hpp>
#include <faultline/values/printer.hpp>

namespace faultline::store {
namespace {

// A key's first byte is twice its table's id, plus one if a hash code follows.
constexpr size_t hashed_prefix_size = 3;
bool starts_with_hash_code(std::string_view key) { return (key[0] & 1) != 0; }

std::vector<Column> decode_columns(std::string_view bytes) {
  std::vector<Column> columns;
  while (!bytes.empty()) columns.push_back(placement::consume_key_value(bytes));
  return columns;
}

std::string describe_columns(const std::vector<Column>& columns) {
  std::string text;
  for (const Column& column : columns) {
    if (!text.empty()) text += ',';
    text += column.index() == 0 ? "NULL" : to_text(column);
  }
  return "(" + text + ")";
}

}  // namespace

std::vector<Column> Key::columns() const {
  const std::string bytes = str();
  const size_t prefix = starts_with_hash_code(bytes) ? hashed_prefix_size : 1;
  return decode_columns(std::string_view(bytes).substr(std::min(prefix, bytes.size())));
}

int64_t Key::get_first_number() const {
  return visit_bytes([](std::string_view bytes) {
    bytes = bytes.substr(starts_with_hash_code(bytes) ? hashed_prefix_size : 1);
    return placement::consume_integer(bytes);
  });
}

Key Key::to_split_key() const {
  const std::string bytes = str();
  return starts_with_hash_code(bytes) ? Key(std::string_view(bytes).substr(0, hashed_prefix_size)) : *this;
}

std::string Key::describe() const {
  if (empty()) return "none";
  const std::string bytes = str();
  // A one-byte key is a table boundary, and the end of one table may be the start of the next.
  if (bytes.size() == 1) return "";
  std::string text = fmt::format("t{}:", table());
  if (starts_with_hash_code(bytes)) {
    text += fmt::format("{:#06x}", placement::decode_hash_code(std::string_view(bytes).substr(1)));
    if (bytes.size() <= hashed_prefix_size) return text;
  }
  try {
    return text + describe_columns(columns());
  } catch (const std::invalid_argument&) {
    return text + "(end of a prefix)";
  }
}

Row Row::of(int64_t number) { return Row(placement::EncodedInteger(number).get_bytes()); }

Row Row::of(std::span<const Column> columns) {
  std::string bytes;
  for (const Column& column : columns) placement::append_key_value(bytes, column);
  return Row(bytes);
}

int64_t Row::number() const {
  return empty() ? 0 : visit_bytes([](std::string_view bytes) { return placement::consume_integer(bytes); });
}

std::vector<int64_t> Row::numbers() const {
  return visit_bytes([](std::string_view bytes) {
    std::vector<int64_t> numbers;
    numbers.reserve(bytes.size() / 2);
    while (!bytes.empty()) numbers.push_back(placement::consume_integer(bytes));
    return numbers;
  });
}

std::vector<Column> Row::columns() const { return decode_columns(str()); }

Row Row::add_to_first_column(int64_t amount) const {
  return visit_bytes([amount](std::string_view rest) {
    const placement::EncodedInteger sum(amount + (rest.empty() ? 0 : placement::consume_integer(rest)));
    return rest.empty() ? Row(sum.get_bytes()) : Row(std::string(sum.get_bytes()).append(rest));
  });
}

std::string Row::describe() const {
  try {
    return empty() ? "none" : describe_columns(columns());
  } catch (const std::invalid_argument&) {
    return fmt::format("({} bytes)", size());  // The SQL layer has its own encoding.
  }
}

Table::Table(int id, placement::KeySpec spec) : id_(id), spec_(std::move(spec)) {
  if (id < 0 || id >= max_table_count)
    throw InputError("a table's id must be from 0 to {}, not {}", max_table_count - 1, id);
}

Key Table::encoded(std::string_view bytes) const {
  return Key(std::string(1, static_cast<char>(2 * id_ + (spec_.is_hashed() ? 1 : 0))).append(bytes));
}

KeyRange get_prefix_range(const std::string& prefix) {
  return {Key(prefix), Key(placement::get_prefix_successor(prefix))};
}

KeyRange Table::all() const { return get_prefix_range(encoded("").str()); }

KeyRange Table::get_prefix_range_of(std::initializer_list<Column> columns) const {
  return get_prefix_range(key(columns).str());
}

}  // namespace faultline::store
