#pragma once

#include <functional>
#include <optional>
#include <string>

namespace faultline::sql {

// A statement, or one of psql's backslash commands.
struct ScriptItem {
  std::string text;  // From its first token, without the final semicolon.
  int line = 1;
};

// Divides a script into statements as psql does. It skips a byte-order mark, and accepts CRLF.
class ScriptReader {
 public:
  // Returns the next line with its terminator, or nothing at the end. `is_continuation` is true inside a statement.
  using LineSource = std::function<std::optional<std::string>(bool is_continuation)>;

  // `script` may also be UTF-16 with a byte-order mark.
  ScriptReader(std::string script, std::string file_name);
  ScriptReader(LineSource read_line, std::string file_name);

  std::optional<ScriptItem> read_item();
  // Returns the lines that follow COPY ... FROM stdin, up to the line `\.`.
  std::string read_copy_data();

  const std::string& get_file_name() const { return file_name_; }

 private:
  // True if the byte at `offset` exists, after reading more lines if necessary.
  bool has_byte(size_t offset);
  bool has_text(size_t offset, std::string_view text);
  // Returns the offset after the next `terminator` at or after `offset`, or the end of the script.
  size_t skip_past(size_t offset, std::string_view terminator);
  // These return the offset after the comment or token at `offset`. `skip_comment` returns `offset` if there is none.
  size_t skip_comment(size_t offset);
  size_t skip_token(size_t offset);
  size_t skip_quoted(size_t offset, bool has_escapes);
  std::string consume_until(size_t end);

  std::string buffer_;
  LineSource read_line_;
  std::string file_name_;
  size_t position_ = 0;
  int line_ = 1;
  bool is_in_item_ = false;
};

std::string convert_latin1_to_utf8(std::string_view text);

}  // namespace faultline::sql
