#pragma once

#include <functional>
#include <vector>

#include <faultline/base/hash.hpp>
#include <faultline/models/sql/types/value.hpp>

// The variables and expressions of pgbench's script language.
namespace faultline::scenarios::pgbench {

// An error in running a script, other than a failed statement.
struct ScriptError : std::runtime_error {
  using runtime_error::runtime_error;
};

// Expressions compute with boolean, int8 and float8. \gset keeps the type of its column.
struct Variable {
  static Variable from_integer(int64_t number) { return {sql::Value::from_integer(number), sql::TypeId::int8}; }
  // Returns a number or a boolean if `text` is one, and otherwise a quoted literal.
  static Variable parse(std::string_view text);

  // Returns the text that replaces :name.
  std::string format() const;
  // These throw a ScriptError if there is no such conversion.
  bool is_true() const;
  int64_t to_integer() const;

  sql::Value value;
  sql::TypeId type = sql::TypeId::unknown;
  bool is_defined = true;
  bool is_column = false;  // It was set by \gset.
};

// Gives each variable of a workload an index.
class VariableNames {
 public:
  // The indexes of the predefined variables.
  enum Predefined : uint8_t { client_id, transaction_number, default_seed, scale };

  // Adds `name` if it is new.
  size_t get_index(std::string_view name);
  bool contains(std::string_view name) const;
  const std::string& get_name(size_t index) const { return names_[index]; }
  size_t size() const { return names_.size(); }

 private:
  std::vector<std::string> names_{"client_id", "transaction_number", "default_seed", "scale"};
};

// Returns the variable name at the start of `text`, which is empty if there is none.
std::string_view scan_variable_name(std::string_view text);

struct ScriptState {
  // Throws a ScriptError if the variable is undefined.
  const Variable& get_variable(size_t index) const;

  const VariableNames& names;
  std::span<Variable> variables;
  SplitMix64 random;
};

// Throws a ScriptError or an sql::SqlError.
using ScriptExpression = std::function<Variable(ScriptState&)>;

// Throws an InputError for a syntax error, or for a variable that is not in `names`.
ScriptExpression parse_script_expression(std::string_view text, VariableNames& names);

}  // namespace faultline::scenarios::pgbench
