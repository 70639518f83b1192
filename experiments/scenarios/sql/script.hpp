#pragma once

#include <faultline/base/time.hpp>
#include <faultline/experiments/scenarios/sql/script_expression.hpp>

// Scripts in pgbench's language: SQL statements and backslash commands.
namespace faultline::scenarios::pgbench {

// The text of a statement, divided at its variables.
struct StatementTemplate {
  // Returns the text with `format_variable(position)` for each element of `variables`.
  std::string substitute(const std::function<std::string(size_t)>& format_variable) const;

  std::vector<std::string> fragments;  // One more than `variables`.
  std::vector<size_t> variables;
  std::vector<bool> is_spliced;          // For each variable: it is inside quotes or part of a name.
  bool needs_text_substitution = false;  // Some variable is spliced, and so cannot be a parameter.
};

struct Command {
  enum class Kind : uint8_t {
    statement,
    set,          // Assigns `expression` to the variable `target`.
    sleep,        // For `expression` times `sleep_unit`.
    jump_unless,  // Continues at the command `target` unless `expression` is true.
    jump,
  };

  Kind kind = Kind::statement;
  int line = 0;
  StatementTemplate statement;
  std::vector<size_t> gset_variables;  // They receive the columns of the statement's only row.
  ScriptExpression expression;
  size_t target = 0;
  Duration sleep_unit{};
};

struct Script {
  std::string file_name;
  std::vector<Command> commands;
};

// Returns the column names of a statement that ends with \gset. Throws an InputError if the statement is invalid.
using StatementDescriber = std::function<std::vector<std::string>(const StatementTemplate&)>;

// Adds the variables that `text` assigns to `names`, and calls `describe` for each statement. Throws an InputError that
// starts with "FILE:LINE: ".
Script parse_script(std::string_view text, const std::string& file_name, VariableNames& names,
                    const StatementDescriber& describe);

}  // namespace faultline::scenarios::pgbench
