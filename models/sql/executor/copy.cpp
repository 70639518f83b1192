// COPY's text and CSV formats. CsvReader does not fit: here `""` differs from an empty cell, and spaces are data.

#include <charconv>

#include <faultline/models/sql/executor/nodes.hpp>
#include <faultline/models/sql/parser/errors.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

class CopyParser {
 public:
  explicit CopyParser(const CopyInput& input) : input_(input), rest_(input.data) {}

  bool has_line() const { return !rest_.empty(); }
  int get_line() const { return line_; }
  std::string_view get_rest() const { return rest_; }

  // Moves to the next line, and returns true, if the current one is empty or has only spaces that delimit nothing.
  bool skip_blank_line() {
    const size_t size = input_.delimiter == ' ' ? 0 : std::min(rest_.find_first_not_of(' '), rest_.size());
    if (size < rest_.size() && rest_[size] != '\n' && rest_[size] != '\r') return false;
    rest_.remove_prefix(size);
    return !advance_to_cell();
  }

  // Reads the next cell into `text`, and returns false if it is NULL.
  bool read_cell(std::string& text) {
    text.clear();
    const std::string_view start = rest_;
    while (!is_at_line_end() && rest_.front() != input_.delimiter) {
      const char byte = consume_byte();
      if (input_.is_csv && byte == input_.quote)
        read_quoted_text(text);
      else
        text += !input_.is_csv && byte == '\\' && !rest_.empty() ? read_escape() : byte;
    }
    return start.substr(0, start.size() - rest_.size()) != input_.null_text;
  }

  // Returns false, and moves to the next line, if the current one has no further cell.
  bool advance_to_cell() {
    if (!is_at_line_end()) {
      consume_byte();
      return true;
    }
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(1, rest_.size()));
    ++line_;
    return false;
  }

 private:
  bool is_at_line_end() const { return rest_.empty() || rest_.front() == '\n' || rest_.front() == '\r'; }
  char consume_byte() {
    const char byte = rest_.front();
    rest_.remove_prefix(1);
    if (byte == '\n') ++line_;
    return byte;
  }

  void read_quoted_text(std::string& text) {
    while (!rest_.empty()) {
      const char byte = consume_byte();
      if (byte == input_.escape && (rest_.starts_with(input_.quote) || rest_.starts_with(input_.escape)))
        text += consume_byte();
      else if (byte == input_.quote)
        return;
      else
        text += byte;
    }
    throw SqlError(sqlstate::bad_copy_file_format, "unterminated CSV quoted field");
  }

  char read_escape() {
    const bool is_hexadecimal = rest_.front() == 'x';
    const std::string_view digits = is_hexadecimal ? rest_.substr(1, 2) : rest_.substr(0, 3);
    unsigned code = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code, is_hexadecimal ? 16 : 8).ptr;
    if (end != digits.begin()) {
      rest_.remove_prefix(end - rest_.begin());
      return static_cast<char>(code);
    }
    const char byte = consume_byte();
    const size_t index = std::string_view("bfnrtv").find(byte);
    return index != std::string_view::npos ? "\b\f\n\r\t\v"[index] : byte;
  }

  const CopyInput& input_;
  std::string_view rest_;
  int line_ = 1;
};

class CopyNode final : public PlanNode {
 public:
  CopyNode(CopyInput input, Expressions columns) : input_(std::move(input)), columns_(std::move(columns)) {
    for (const ExpressionPointer& column : columns_) output_slots.push_back(column->index);
  }
  NodeDescription describe() const override { return {"Copy"}; }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t /*expected_row_count*/) const override {
    CopyParser parser(input_);
    std::string text;
    int line = 1;
    std::string_view line_start;
    try {
      for (bool is_in_header = input_.has_header; is_in_header; is_in_header = parser.advance_to_cell())
        parser.read_cell(text);
      while (parser.has_line()) {
        // For one column, a blank line is a value.
        if (columns_.size() > 1 && parser.skip_blank_line()) continue;
        line = parser.get_line();
        line_start = parser.get_rest();
        read_row(parser, text, execution);
        if (!consume()) return false;
      }
    } catch (const StorageError&) {
      throw;
    } catch (const SqlError& error) {
      throw SqlError(error.sqlstate, "{} (COPY {}, line {}){}", error.what(), input_.table_name, line,
                     format_delimiter_hint(line_start));
    }
    return true;
  }

  // Returns an empty string unless the first line of `text` seems to have another delimiter.
  std::string format_delimiter_hint(std::string_view text) const {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    const size_t other = line.find_first_of(",;|\t");
    if (columns_.size() < 2 || line.contains(input_.delimiter) || other == std::string_view::npos) return "";
    return fmt::format("; if its delimiter is {0:?}, add the option DELIMITER E{0:?}", line[other]);
  }

  void read_row(CopyParser& parser, std::string& text, Execution& execution) const {
    bool has_cell = true;
    for (const ExpressionPointer& column : columns_) {
      if (!has_cell) throw SqlError(sqlstate::bad_copy_file_format, "missing data for column \"{}\"", column->name);
      const bool is_null = !parser.read_cell(text);
      check_encoding(text);
      execution.slots[column->index] = is_null ? Value() : parse_value(text, column->type);
      has_cell = parser.advance_to_cell();
    }
    if (has_cell) throw SqlError(sqlstate::bad_copy_file_format, "extra data after last expected column");
  }

  CopyInput input_;
  Expressions columns_;
};

}  // namespace

PlanPointer make_copy_node(CopyInput input, Expressions columns) {
  return std::make_shared<CopyNode>(std::move(input), std::move(columns));
}

}  // namespace faultline::sql
