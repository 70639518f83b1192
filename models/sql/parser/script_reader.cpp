#include <algorithm>
#include <utility>

#include <faultline/base/text_encoding.hpp>
#include <faultline/models/sql/parser/script_reader.hpp>

namespace faultline::sql {
namespace {

bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }
bool starts_word(char byte) {
  return (byte & 0x80) != 0 || byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}
bool continues_word(char byte) { return starts_word(byte) || (byte >= '0' && byte <= '9'); }

}  // namespace

ScriptReader::ScriptReader(std::string script, std::string file_name)
    : buffer_(decode_text_file(std::move(script))), file_name_(std::move(file_name)) {}

ScriptReader::ScriptReader(LineSource read_line, std::string file_name)
    : read_line_(std::move(read_line)), file_name_(std::move(file_name)) {}

bool ScriptReader::has_byte(size_t offset) {
  while (offset >= buffer_.size() && read_line_) {
    if (const std::optional<std::string> line = read_line_(is_in_item_))
      buffer_ += *line;
    else
      read_line_ = nullptr;
  }
  return offset < buffer_.size();
}

// It reads no further line, since `text` never spans two.
bool ScriptReader::has_text(size_t offset, std::string_view text) {
  return has_byte(offset) && std::string_view(buffer_).substr(offset).starts_with(text);
}

size_t ScriptReader::skip_past(size_t offset, std::string_view terminator) {
  for (; has_byte(offset); offset = buffer_.size())
    if (const size_t found = buffer_.find(terminator, offset); found != std::string::npos)
      return found + terminator.size();
  return buffer_.size();
}

// An unterminated comment is left to the parser, which reports it.
size_t ScriptReader::skip_comment(size_t offset) {
  if (has_text(offset, "--")) {
    while (has_byte(offset) && buffer_[offset] != '\n' && buffer_[offset] != '\r') ++offset;
    return offset;
  }
  if (!has_text(offset, "/*")) return offset;
  int depth = 0;
  for (size_t end = offset; has_byte(end);) {
    const int change = has_text(end, "/*") ? 1 : has_text(end, "*/") ? -1 : 0;
    end += change != 0 ? 2 : 1;
    depth += change;
    if (depth == 0) return end;
  }
  return offset;
}

size_t ScriptReader::skip_quoted(size_t offset, bool has_escapes) {
  const char quote = buffer_[offset++];
  for (; has_byte(offset); ++offset) {
    const bool is_doubled = buffer_[offset] == quote && has_text(offset + 1, std::string_view(&quote, 1));
    if (is_doubled || (has_escapes && buffer_[offset] == '\\'))
      ++offset;
    else if (buffer_[offset] == quote)
      return offset + 1;
  }
  return buffer_.size();
}

size_t ScriptReader::skip_token(size_t offset) {
  const char first = buffer_[offset];
  if (first == '\'' || first == '"') return skip_quoted(offset, false);
  if ((first == 'e' || first == 'E') && has_text(offset + 1, "'")) return skip_quoted(offset + 1, true);
  if (first == '/' && has_text(offset, "/*")) return buffer_.size();
  size_t end = offset + 1;
  if (starts_word(first)) {
    while (has_byte(end) && (continues_word(buffer_[end]) || buffer_[end] == '$')) ++end;
    return end;
  }
  if (first != '$') return end;
  if (has_byte(end) && starts_word(buffer_[end]))
    while (has_byte(end) && continues_word(buffer_[end])) ++end;
  return has_text(end, "$") ? skip_past(end + 1, buffer_.substr(offset, end + 1 - offset)) : offset + 1;
}

std::string ScriptReader::consume_until(size_t end) {
  std::string text = buffer_.substr(position_, end - position_);
  line_ += static_cast<int>(std::ranges::count(text, '\n'));
  position_ = end;
  return text;
}

std::optional<ScriptItem> ScriptReader::read_item() {
  is_in_item_ = false;
  size_t offset = position_;
  while (has_byte(offset)) {
    const size_t next = is_space(buffer_[offset]) || buffer_[offset] == ';' ? offset + 1 : skip_comment(offset);
    if (next == std::exchange(offset, next)) break;
  }
  consume_until(offset);
  if (!has_byte(offset)) return std::nullopt;
  is_in_item_ = true;
  const int line = line_;
  if (buffer_[offset] == '\\') {
    while (has_byte(offset) && buffer_[offset] != '\n' && buffer_[offset] != '\r') ++offset;
    return ScriptItem{consume_until(offset), line};
  }
  for (int depth = 0; has_byte(offset) && (buffer_[offset] != ';' || depth > 0);) {
    const char first = buffer_[offset];
    depth = std::max(0, depth + (first == '(' ? 1 : first == ')' ? -1 : 0));
    const size_t comment_end = first == '-' || first == '/' ? skip_comment(offset) : offset;
    offset = comment_end != offset ? comment_end : skip_token(offset);
  }
  return ScriptItem{consume_until(offset), line};
}

std::string ScriptReader::read_copy_data() {
  consume_until(skip_past(position_, "\n"));
  size_t end = position_;
  const auto is_end_marker = [&] {
    if (!has_text(end, "\\.")) return false;
    const size_t next = buffer_.find_first_not_of(" \t", end + 2);
    return next == std::string::npos || buffer_[next] == '\n' || buffer_[next] == '\r';
  };
  while (has_byte(end) && !is_end_marker()) end = skip_past(end, "\n");
  std::string data = consume_until(end);
  consume_until(skip_past(end, "\n"));
  return data;
}

std::string convert_latin1_to_utf8(std::string_view text) {
  std::string converted;
  for (const char byte : text) {
    const auto code = static_cast<uint8_t>(byte);
    if (code >= 0x80) converted += static_cast<char>(0xc0 | code >> 6);
    converted += code >= 0x80 ? static_cast<char>(code & 0xbf) : byte;
  }
  return converted;
}

}  // namespace faultline::sql
