#include <algorithm>
#include <optional>

#include <faultline/base/error.hpp>
#include <faultline/base/text_encoding.hpp>
#include <faultline/experiments/scenarios/sql/script.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::scenarios::pgbench {
namespace {

// Returns the size of the comment at the start of `text`, or 0.
size_t measure_comment(std::string_view text) {
  if (text.starts_with("--")) return std::min(text.find_first_of("\r\n"), text.size());
  size_t size = 0;
  for (int depth = 0; depth > 0 || (size == 0 && text.starts_with("/*"));) {
    if (size >= text.size()) throw InputError("unterminated comment");
    const int change = text.substr(size).starts_with("/*") ? 1 : text.substr(size).starts_with("*/") ? -1 : 0;
    depth += change;
    size += change != 0 ? 2 : 1;
  }
  return size;
}

// Returns the size of the quoted string or name at the start of `text`, or 0.
size_t measure_quoted_token(std::string_view text) {
  const bool has_escapes = text.starts_with("E'") || text.starts_with("e'");
  std::string_view delimiter = text.substr(has_escapes ? 1 : 0, 1);
  if (delimiter == "$") delimiter = text.substr(0, scan_variable_name(text.substr(1)).size() + 2);
  if (delimiter != "'" && delimiter != "\"" && !(delimiter.size() > 1 && delimiter.ends_with('$'))) return 0;
  for (size_t index = delimiter.size() + (has_escapes ? 1 : 0); index < text.size(); ++index) {
    if (has_escapes && (text[index] == '\\' || text.substr(index).starts_with("''")))
      ++index;
    else if (text.substr(index).starts_with(delimiter))
      return index + delimiter.size();
  }
  throw InputError("unterminated quoted string");
}

// Removes the first word from `text`, which then has no leading white space.
std::string_view consume_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t\r"));
  text = sql::trim_whitespace(text.substr(word.size()));
  return word;
}

class ScriptParser {
 public:
  ScriptParser(std::string_view text, VariableNames& names, const StatementDescriber& describe)
      : rest_(text), names_(names), describe_(describe) {}

  Script parse(const std::string& file_name) {
    try {
      for (skip_separators(); !rest_.empty(); skip_separators()) {
        command_line_ = line_;
        rest_.starts_with('\\') ? parse_meta_command() : parse_statement();
      }
      if (!conditionals_.empty()) throw InputError("\\if without \\endif");
      if (!std::ranges::contains(commands_, Command::Kind::statement, &Command::kind))
        throw InputError("the script has no SQL statement");
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", file_name, command_line_, error.what());
    }
    return {file_name, std::move(commands_)};
  }

 private:
  // An \if whose \endif has not been reached.
  struct Conditional {
    std::optional<size_t> pending_test;  // The jump to the next branch. Empty after \else.
    std::vector<size_t> exits;           // The jumps to the \endif.
  };

  std::string_view consume(size_t size) {
    const std::string_view consumed = rest_.substr(0, size);
    line_ += static_cast<int>(std::ranges::count(consumed, '\n'));
    rest_.remove_prefix(consumed.size());
    return consumed;
  }

  void skip_separators() {
    do consume(rest_.find_first_not_of(" \t\r\n;"));
    while (!consume(measure_comment(rest_)).empty());
  }

  size_t add_command(Command command) {
    command.line = command_line_;
    commands_.push_back(std::move(command));
    return commands_.size() - 1;
  }

  void parse_statement() {
    StatementTemplate statement{.fragments = {""}};
    while (!rest_.empty() && rest_[0] != ';' && rest_[0] != '\\') {
      if (!consume(measure_comment(rest_)).empty()) {
        statement.fragments.back() += ' ';
      } else if (const size_t quoted_size = measure_quoted_token(rest_)) {
        append_quoted_token(statement, consume(quoted_size));
      } else if (rest_[0] == ':' && !scan_variable_name(rest_.substr(1)).empty()) {
        const std::string_view name = consume(1 + scan_variable_name(rest_.substr(1)).size()).substr(1);
        if (!names_.contains(name)) throw InputError("undefined variable :{}", name);
        const std::string& before = statement.fragments.back();
        append_variable(statement, name,
                        before.empty() || std::isalnum(static_cast<uint8_t>(before.back())) != 0 ||
                            before.back() == '_' || before.back() == '.');
      } else {
        statement.fragments.back() +=
            consume(rest_.starts_with("::") ? 2 : std::max<size_t>(1, scan_variable_name(rest_).size()));
      }
    }
    std::string& last = statement.fragments.back();
    last.erase(last.find_last_not_of(" \t\r\n") + 1);
    column_names_ = describe_(statement);
    add_command({.statement = std::move(statement)});
  }

  // As in pgbench's simple query mode, a defined variable is replaced even inside quotes.
  void append_quoted_token(StatementTemplate& statement, std::string_view token) {
    while (!token.empty()) {
      const std::string_view name = token[0] == ':' ? scan_variable_name(token.substr(1)) : "";
      const size_t size = token.starts_with("::") ? 2 : 1 + name.size();
      if (names_.contains(name))
        append_variable(statement, name, true);
      else
        statement.fragments.back() += token.substr(0, size);
      token.remove_prefix(size);
    }
  }

  void append_variable(StatementTemplate& statement, std::string_view name, bool is_spliced) {
    statement.variables.push_back(names_.get_index(name));
    statement.fragments.emplace_back();
    statement.is_spliced.push_back(is_spliced);
    statement.needs_text_substitution |= is_spliced;
  }

  // Returns the rest of the line after the backslash. A backslash at the end continues it.
  std::string consume_meta_command() {
    consume(1);
    std::string text;
    for (;; consume(rest_.starts_with("\r\n") ? 2 : 1)) {
      text += sql::trim_whitespace(consume(rest_.find_first_of("\r\n")));
      if (!text.ends_with('\\')) return text;
      text.back() = ' ';
    }
  }

  void parse_meta_command() {
    const std::string text = consume_meta_command();
    std::string_view arguments = text;
    const std::string name = sql::to_lower_case(consume_word(arguments));
    if (name == "set") {
      const std::string_view variable = consume_word(arguments);
      if (variable.empty() || scan_variable_name(variable) != variable)
        throw InputError("\\set needs a variable name, not '{}'", variable);
      ScriptExpression expression = parse_script_expression(arguments, names_);
      add_command(
          {.kind = Command::Kind::set, .expression = std::move(expression), .target = names_.get_index(variable)});
    } else if (name == "sleep") {
      parse_sleep(arguments);
    } else if (name == "gset") {
      if (commands_.empty() || column_names_.empty())
        throw InputError("\\gset must follow a statement that returns rows");
      for (const std::string& column : column_names_)
        commands_.back().gset_variables.push_back(names_.get_index(std::string(arguments) + column));
    } else if (name == "if" || name == "elif" || name == "else" || name == "endif") {
      parse_conditional(name, arguments);
    } else {
      throw InputError(
          "the command \\{} is not supported; a script may use \\set, \\gset, \\sleep, \\if, \\elif, \\else and "
          "\\endif",
          name);
    }
    column_names_.clear();
  }

  void parse_sleep(std::string_view arguments) {
    const std::string_view amount = arguments.starts_with(':')
                                        ? consume_word(arguments)
                                        : arguments.substr(0, arguments.find_first_not_of("0123456789"));
    const std::string unit =
        sql::to_lower_case(sql::trim_whitespace(arguments.substr(amount.starts_with(':') ? 0 : amount.size())));
    if (!unit.empty() && unit != "s" && unit != "ms" && unit != "us")
      throw InputError("the unit of \\sleep must be us, ms or s, not '{}'", unit);
    add_command({.kind = Command::Kind::sleep,
                 .expression = parse_script_expression(amount, names_),
                 .sleep_unit = unit == "us"   ? 1us
                               : unit == "ms" ? 1000us
                                              : 1'000'000us});
  }

  void parse_conditional(std::string_view name, std::string_view arguments) {
    const bool has_test = name == "if" || name == "elif";
    if (!has_test && !arguments.empty()) throw InputError("\\{} takes no argument", name);
    if (name == "if") conditionals_.emplace_back();
    if (conditionals_.empty()) throw InputError("\\{} without \\if", name);
    Conditional& conditional = conditionals_.back();
    if (name == "elif" || name == "else") {
      if (!conditional.pending_test) throw InputError("\\{} after \\else", name);
      conditional.exits.push_back(add_command({.kind = Command::Kind::jump}));
    }
    if (const auto test = std::exchange(conditional.pending_test, std::nullopt))
      commands_[*test].target = commands_.size();
    if (has_test)
      conditional.pending_test =
          add_command({.kind = Command::Kind::jump_unless, .expression = parse_script_expression(arguments, names_)});
    if (name != "endif") return;
    for (const size_t jump : conditional.exits) commands_[jump].target = commands_.size();
    conditionals_.pop_back();
  }

  std::string_view rest_;
  VariableNames& names_;
  const StatementDescriber& describe_;
  int line_ = 1;
  int command_line_ = 1;
  std::vector<Command> commands_;
  std::vector<Conditional> conditionals_;
  std::vector<std::string> column_names_;  // Of the last command, if it is a statement.
};

}  // namespace

std::string StatementTemplate::substitute(const std::function<std::string(size_t)>& format_variable) const {
  std::string text = fragments[0];
  for (size_t position = 0; position < variables.size(); ++position)
    text += format_variable(position) + fragments[position + 1];
  return text;
}

Script parse_script(std::string_view text, const std::string& file_name, VariableNames& names,
                    const StatementDescriber& describe) {
  const std::string decoded = decode_text_file(std::string(text));
  return ScriptParser(decoded, names, describe).parse(file_name);
}

}  // namespace faultline::scenarios::pgbench
