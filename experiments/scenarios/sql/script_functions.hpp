#pragma once

#include <faultline/experiments/scenarios/sql/script_expression.hpp>

namespace faultline::scenarios::pgbench {

// A function or operator of pgbench. Its result is NULL if an argument is.
struct ScriptFunction {
  std::string_view name;
  size_t min_argument_count;
  size_t max_argument_count;
  // No argument is NULL, and each is a boolean, an int8 or a float8.
  Variable (*evaluate)(std::span<const Variable> arguments, ScriptState& state);
};

// Throws an InputError if there is no function `name` with `argument_count` arguments.
const ScriptFunction& find_script_function(std::string_view name, size_t argument_count);

// Converts `variable` to boolean, int8 or float8. Throws a ScriptError if it is neither a boolean nor a number.
Variable convert_to_operand(const Variable& variable);
inline Variable make_boolean(bool value) { return {sql::Value::from_bool(value), sql::TypeId::boolean}; }

}  // namespace faultline::scenarios::pgbench
