#include <algorithm>

#include <boost/uuid/detail/md5.hpp>

#include <faultline/models/sql/expression/function.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

std::string_view remove_characters(std::string_view text, int64_t count) {
  return text.substr(get_prefix(text, count).size());
}

Value get_substring(const Call& call) {
  const int64_t start = call.get_integer(1);
  std::string_view text = call.get_text(0);
  if (call.arguments.size() == 3) {
    if (call.get_integer(2) < 0) throw SqlError(sqlstate::substring_error, "negative substring length not allowed");
    text = get_prefix(text, start + call.get_integer(2) - 1);
  }
  return Value::from_bytes(remove_characters(text, start - 1));
}

Value trim_characters(const Call& call, bool trims_start, bool trims_end) {
  std::string_view text = call.get_text(0);
  const std::string_view characters = call.arguments.size() == 2 ? call.get_text(1) : " ";
  while (trims_start && !text.empty() && characters.contains(get_prefix(text, 1))) text = remove_characters(text, 1);
  while (trims_end && !text.empty()) {
    size_t last = text.size() - 1;
    while (is_continuation_byte(text[last])) --last;
    if (!characters.contains(text.substr(last))) break;
    text = text.substr(0, last);
  }
  return Value::from_bytes(text);
}

Value pad_text(const Call& call, bool pads_start) {
  const int64_t length = std::max<int64_t>(call.get_integer(1), 0);
  check_value_size(4 * length);
  const std::string text(get_prefix(call.get_text(0), length));
  const std::string_view fill = call.arguments.size() == 3 ? call.get_text(2) : " ";
  const int64_t fill_length = count_characters(fill);
  std::string padding;
  for (int64_t missing = length - count_characters(text); missing > 0 && !fill.empty(); missing -= fill_length)
    padding += get_prefix(fill, missing);
  return Value::from_bytes(pads_start ? padding + text : text + padding);
}

// An empty `delimiter` does not split.
std::vector<std::string_view> split_text(std::string_view text, std::string_view delimiter) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(delimiter); !delimiter.empty() && end != std::string_view::npos;
       end = text.find(delimiter)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  parts.push_back(text);
  return parts;
}

Value replace_text(const Call& call) {
  const auto parts = split_text(call.get_text(0), call.get_text(1));
  check_value_size((parts.size() - 1) * call.get_text(2).size());
  std::string result(parts[0]);
  for (const std::string_view part : std::span(parts).subspan(1)) result.append(call.get_text(2)).append(part);
  return Value::from_bytes(result);
}

Value get_split_part(const Call& call) {
  const int64_t position = call.get_integer(2);
  if (position == 0) throw SqlError(sqlstate::invalid_parameter_value, "field position must not be zero");
  const auto parts = split_text(call.get_text(0), call.get_text(1));
  if (std::abs(position) > std::ssize(parts)) return Value::from_bytes("");
  return Value::from_bytes(parts[position > 0 ? position - 1 : std::ssize(parts) + position]);
}

Value repeat_text(const Call& call) {
  const size_t size = std::max<int64_t>(call.get_integer(1), 0) * call.get_text(0).size();
  check_value_size(size);
  std::string result;
  while (result.size() < size) result += call.get_text(0);
  return Value::from_bytes(result);
}

Value compute_md5(const Call& call) {
  boost::uuids::detail::md5 md5;
  md5.process_bytes(call.get_text(0).data(), call.get_text(0).size());
  boost::uuids::detail::md5::digest_type digest;
  md5.get_digest(digest);
  std::string text;
  for (const auto word : digest) text += fmt::format("{:0{}x}", word, 2 * sizeof word);
  return Value::from_bytes(text);
}

Value encode_character(const Call& call) {
  int64_t code_point = call.get_integer(0);
  if (code_point < 0) throw SqlError(sqlstate::invalid_parameter_value, "character number must be positive");
  if (code_point == 0 || code_point > 0x10ffff || (code_point >= 0xd800 && code_point <= 0xdfff))
    throw SqlError(sqlstate::program_limit_exceeded, "character {} is not valid for the encoding UTF8", code_point);
  const size_t size = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
  std::string bytes(size, 0);
  for (size_t index = size - 1; index > 0; --index, code_point >>= 6)
    bytes[index] = static_cast<char>(0x80 | (code_point & 0x3f));
  bytes[0] = static_cast<char>(code_point | (size == 1 ? 0 : 0xff00 >> size));
  return Value::from_bytes(bytes);
}

// Rewrites a LIKE pattern with the escape character of an ESCAPE clause to use backslashes.
Value convert_like_escape(const Call& call) {
  const std::string_view escape = call.get_text(1);
  if (count_characters(escape) > 1) throw SqlError(sqlstate::invalid_escape_sequence, "invalid escape string");
  std::string result;
  bool is_escaped = false;
  for (std::string_view rest = call.get_text(0); !rest.empty(); rest = remove_characters(rest, 1)) {
    const std::string_view character = get_prefix(rest, 1);
    const bool is_escape = character == escape && !is_escaped;
    result += is_escape ? "\\" : character == "\\" && !is_escaped ? "\\\\" : character;
    is_escaped = is_escape;
  }
  return Value::from_bytes(result);
}

bool matches_ignoring_case(const Call& call) {
  return matches_like_pattern(to_lower_case(call.get_text(0)), to_lower_case(call.get_text(1)));
}

void add_pattern_operators(OverloadTable& table) {
  using enum TypeId;
  for (const TypeId type : {text, bpchar}) {
    table.add("~~", boolean, {type, text}, [](const Call& call) {
      return Value::from_bool(matches_like_pattern(call.get_text(0), call.get_text(1)));
    });
    table.add("!~~", boolean, {type, text}, [](const Call& call) {
      return Value::from_bool(!matches_like_pattern(call.get_text(0), call.get_text(1)));
    });
    table.add("~~*", boolean, {type, text},
              [](const Call& call) { return Value::from_bool(matches_ignoring_case(call)); });
    table.add("!~~*", boolean, {type, text},
              [](const Call& call) { return Value::from_bool(!matches_ignoring_case(call)); });
  }
  table.add("like_escape", text, {text, text}, convert_like_escape);
  table.add("starts_with", boolean, {text, text},
            [](const Call& call) { return Value::from_bool(call.get_text(0).starts_with(call.get_text(1))); });
  for (const char* name : {"position", "strpos"})
    table.add(name, int4, {text, text}, [](const Call& call) {
      const size_t offset = call.get_text(0).find(call.get_text(1));
      return Value::from_integer(
          offset == std::string_view::npos ? 0 : count_characters(call.get_text(0).substr(0, offset)) + 1);
    });
  for (const char* name : {"~~", "!~~"}) table.add(name, boolean, {bytea, bytea}, nullptr);
  table.add("position", int4, {bytea, bytea}, nullptr);
}

void add_substring_functions(OverloadTable& table) {
  using enum TypeId;
  for (const char* name : {"substr", "substring"}) {
    table.add(name, text, {text, int4}, get_substring);
    table.add(name, text, {text, int4, int4}, get_substring);
    table.add(name, bytea, {bytea, int4}, nullptr);
    table.add(name, bytea, {bytea, int4, int4}, nullptr);
  }
  table.add("substring", text, {text, text}, nullptr);
  table.add("substring", text, {text, text, text}, nullptr);
  table.add("left", text, {text, int4}, [](const Call& call) {
    const int64_t count = call.get_integer(1);
    return Value::from_bytes(
        get_prefix(call.get_text(0), count < 0 ? count_characters(call.get_text(0)) + count : count));
  });
  table.add("right", text, {text, int4}, [](const Call& call) {
    const int64_t count = call.get_integer(1);
    return Value::from_bytes(
        remove_characters(call.get_text(0), (count < 0 ? 0 : count_characters(call.get_text(0))) - count));
  });
  // The last parameter of these functions is optional.
  const auto add_trim = [&](std::string_view name, Overload::Implementation implementation) {
    table.add(name, text, {text}, implementation);
    table.add(name, text, {text, text}, implementation);
  };
  const auto add_pad = [&](std::string_view name, Overload::Implementation implementation) {
    table.add(name, text, {text, int4}, implementation);
    table.add(name, text, {text, int4, text}, implementation);
  };
  for (const char* name : {"btrim", "ltrim", "rtrim"}) table.add(name, bytea, {bytea, bytea}, nullptr);
  add_trim("btrim", [](const Call& call) { return trim_characters(call, true, true); });
  add_trim("ltrim", [](const Call& call) { return trim_characters(call, true, false); });
  add_trim("rtrim", [](const Call& call) { return trim_characters(call, false, true); });
  add_pad("lpad", [](const Call& call) { return pad_text(call, true); });
  add_pad("rpad", [](const Call& call) { return pad_text(call, false); });
  table.add("split_part", text, {text, text, int4}, get_split_part);
}

}  // namespace

void add_string_functions(OverloadTable& table) {
  using enum TypeId;
  add_pattern_operators(table);
  add_substring_functions(table);
  for (const TypeId type : {text, bytea}) {
    table.add("||", type, {type, type}, [](const Call& call) {
      return Value::from_bytes(std::string(call.get_text(0)).append(call.get_text(1)));
    });
    table.add("md5", text, {type}, compute_md5);
  }
  for (const char* name : {"length", "char_length", "character_length"})
    table.add(name, int4, {text},
              [](const Call& call) { return Value::from_integer(count_characters(call.get_text(0))); });
  const auto count_bytes = [](const Call& call) { return Value::from_integer(std::ssize(call.get_text(0))); };
  table.add("length", int4, {bytea}, count_bytes);
  for (const TypeId type : {text, bpchar, bytea}) table.add("octet_length", int4, {type}, count_bytes);
  table.add("lower", text, {text}, [](const Call& call) { return Value::from_bytes(to_lower_case(call.get_text(0))); });
  table.add("upper", text, {text}, [](const Call& call) { return Value::from_bytes(to_upper_case(call.get_text(0))); });
  table.add("replace", text, {text, text, text}, replace_text);
  table.add("repeat", text, {text, int4}, repeat_text);
  table.add("chr", text, {int4}, encode_character);
}

}  // namespace faultline::sql
