#pragma once

#include <faultline/models/sql/expression/nodes.hpp>

// The built-in functions and the operators other than comparisons.
namespace faultline::sql {

// The arguments of one call, of which none is NULL.
struct Call {
  const Value& operator[](size_t index) const { return arguments[index]; }
  int64_t get_integer(size_t index) const { return arguments[index].get_integer(); }
  double get_real(size_t index) const { return arguments[index].get_real(); }
  std::string_view get_text(size_t index) const { return arguments[index].get_bytes(); }
  Interval get_interval(size_t index) const { return arguments[index].get_interval(); }

  std::span<const Value> arguments;
  TypeId result_type;
  Environment* environment;
};

// One signature of a function or operator.
struct Overload {
  static constexpr size_t max_parameter_count = 3;
  using Implementation = Value (*)(const Call&);

  std::string_view name;
  TypeId result_type;
  std::vector<TypeId> parameter_types;
  // Null for a signature that only PostgreSQL has. It is listed so that a call does not resolve to a different one.
  Implementation implementation;
  Volatility volatility;
};

struct OverloadTable {
  void add(std::string_view name, TypeId result_type, std::initializer_list<TypeId> parameter_types,
           Overload::Implementation implementation, Volatility volatility = Volatility::immutable);

  std::vector<Overload> overloads;
};

void add_number_functions(OverloadTable& table);
void add_string_functions(OverloadTable& table);
void add_datetime_functions(OverloadTable& table);
void add_session_functions(OverloadTable& table);

// These choose an overload by the rules in chapter 10 of PostgreSQL's manual. An unknown name raises 0A000, since
// PostgreSQL may have it.
ExpressionPointer make_function_call(std::string_view name, Operands arguments);
ExpressionPointer make_operator(std::string_view symbol, Operands operands);

// Throws 42883 for the function `name`.
[[noreturn]] void throw_undefined_function(std::string_view name, const Operands& arguments);

}  // namespace faultline::sql
