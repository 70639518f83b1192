#include <algorithm>
#include <charconv>

#include <faultline/base/error.hpp>
#include <faultline/experiments/scenarios/sql/script_functions.hpp>
#include <faultline/kernel/pool.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::scenarios::pgbench {
namespace {

// In increasing order of binding strength.
enum class Precedence : uint8_t {
  none,
  disjunction,
  conjunction,
  negation,
  test,
  comparison,
  bitwise,
  sum,
  product,
  sign
};

Precedence get_infix_precedence(std::string_view token) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> tokens) {
    return std::ranges::contains(tokens, token);
  };
  if (token == "or") return Precedence::disjunction;
  if (token == "and") return Precedence::conjunction;
  if (is_one_of({"is", "isnull", "notnull"})) return Precedence::test;
  if (is_one_of({"=", "<>", "!=", "<", "<=", ">", ">="})) return Precedence::comparison;
  if (is_one_of({"|", "#", "&", "<<", ">>"})) return Precedence::bitwise;
  if (is_one_of({"+", "-"})) return Precedence::sum;
  return is_one_of({"*", "/", "%"}) ? Precedence::product : Precedence::none;
}

ScriptExpression make_literal(Variable literal) {
  return [literal = std::move(literal)](ScriptState&) { return literal; };
}

ScriptExpression make_call(std::string_view name, std::vector<ScriptExpression> arguments) {
  const ScriptFunction& function = find_script_function(name, arguments.size());
  return [&function, arguments = std::move(arguments)](ScriptState& state) {
    PoolVector<Variable> values;
    values.reserve(arguments.size());
    for (const ScriptExpression& argument : arguments) values.push_back(convert_to_operand(argument(state)));
    const bool has_null = std::ranges::any_of(values, [](const Variable& value) { return value.value.is_null(); });
    return has_null ? Variable() : function.evaluate(values, state);
  };
}

// Unlike in SQL, the result is NULL whenever an evaluated operand is.
ScriptExpression make_short_circuit(bool is_or, ScriptExpression first, ScriptExpression second) {
  return [is_or, first = std::move(first), second = std::move(second)](ScriptState& state) {
    Variable result = first(state);
    if (!result.value.is_null() && result.is_true() != is_or) result = second(state);
    return result.value.is_null() ? result : make_boolean(result.is_true());
  };
}

class ScriptExpressionParser {
 public:
  ScriptExpressionParser(std::string_view text, VariableNames& names) : rest_(text), names_(names) { advance(); }

  ScriptExpression parse_all() {
    ScriptExpression expression = parse(Precedence::none);
    expect("");
    return expression;
  }

 private:
  // Parses operators that bind more strongly than `context`.
  ScriptExpression parse(Precedence context) {
    ScriptExpression left = parse_operand();
    for (Precedence precedence = get_infix_precedence(token_); precedence > context;
         precedence = get_infix_precedence(token_)) {
      const std::string symbol = advance();
      if (precedence == Precedence::test)
        left = parse_test(symbol, std::move(left));
      else if (precedence <= Precedence::conjunction)
        left = make_short_circuit(symbol == "or", std::move(left), parse(precedence));
      else
        left = make_call(symbol, {left, parse(precedence)});
    }
    return left;
  }

  ScriptExpression parse_test(std::string_view keyword, ScriptExpression operand) {
    const bool is_negated = keyword == "notnull" || (keyword == "is" && accept("not"));
    std::optional<bool> expected;
    if (keyword == "is" && !accept("null")) {
      expected = token_ == "true";
      expect(*expected ? "true" : "false");
    }
    return [=](ScriptState& state) {
      const Variable value = operand(state);
      const bool matches =
          value.value.is_null() ? !expected : value.type == sql::TypeId::boolean && expected == value.is_true();
      return make_boolean(matches != is_negated);
    };
  }

  ScriptExpression parse_operand() {
    if (accept("+")) return parse(Precedence::sign);
    if (accept("-")) return make_call("-", {make_literal(Variable::from_integer(0)), parse(Precedence::sign)});
    if (accept("~")) return make_call("#", {make_literal(Variable::from_integer(-1)), parse(Precedence::bitwise)});
    if (accept("not")) return make_call("not", {parse(Precedence::negation)});
    if (accept("null")) return make_literal({});
    if (accept("case")) return parse_case();
    if (accept("(")) {
      ScriptExpression inner = parse(Precedence::none);
      expect(")");
      return inner;
    }
    if (token_.size() > 1 && token_[0] == ':') {
      const std::string name = advance().substr(1);
      if (!names_.contains(name)) throw InputError("undefined variable :{}", name);
      return [index = names_.get_index(name)](ScriptState& state) { return state.get_variable(index); };
    }
    if (token_ == "true" || token_ == "false" ||
        (!token_.empty() && sql::is_digit(token_[token_.size() > 1 && token_[0] == '.' ? 1 : 0])))
      return make_literal(Variable::parse(advance()));
    if (scan_variable_name(token_).empty()) throw_syntax_error();
    const std::string name = advance();
    expect("(");
    std::vector<ScriptExpression> arguments;
    while (!accept(")")) {
      if (!arguments.empty()) expect(",");
      arguments.push_back(parse(Precedence::none));
    }
    return make_call(name, std::move(arguments));
  }

  ScriptExpression parse_case() {
    expect("when");
    ScriptExpression condition = parse(Precedence::none);
    expect("then");
    ScriptExpression result = parse(Precedence::none);
    ScriptExpression alternative;
    if (token_ == "when") {
      alternative = parse_case();
    } else {
      alternative = accept("else") ? parse(Precedence::none) : make_literal({});
      expect("end");
    }
    return [=](ScriptState& state) { return condition(state).is_true() ? result(state) : alternative(state); };
  }

  // Returns the current token, and scans the next. Keywords are converted to lower case, and "" marks the end.
  std::string advance() {
    constexpr int max_token_count = 500;  // It bounds the depth of recursion.
    if (++token_count_ > max_token_count) throw InputError("the expression has more than {} tokens", max_token_count);
    rest_ = sql::trim_whitespace(rest_);
    size_t size = scan_variable_name(rest_).size();
    if (size == 0 && !rest_.empty()) {
      double number = 0;
      size = get_infix_precedence(rest_.substr(0, 2)) != Precedence::none ? std::min<size_t>(2, rest_.size()) : 1;
      if (rest_[0] == ':') size += scan_variable_name(rest_.substr(1)).size();
      if (sql::is_digit(rest_[0]) || rest_[0] == '.')
        size = std::max<size_t>(1, std::from_chars(rest_.begin(), rest_.end(), number).ptr - rest_.begin());
    }
    const std::string_view token = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return std::exchange(token_, token.starts_with(':') ? std::string(token) : sql::to_lower_case(token));
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) throw_syntax_error();
  }

  [[noreturn]] void throw_syntax_error() const {
    throw InputError("syntax error at {}", token_.empty() ? "the end of the expression" : "'" + token_ + "'");
  }

  std::string_view rest_;
  VariableNames& names_;
  std::string token_;
  int token_count_ = 0;
};

}  // namespace

size_t VariableNames::get_index(std::string_view name) {
  const size_t index = std::ranges::find(names_, name) - names_.begin();
  if (index == names_.size()) names_.emplace_back(name);
  return index;
}

bool VariableNames::contains(std::string_view name) const { return std::ranges::contains(names_, name); }

std::string_view scan_variable_name(std::string_view text) {
  const auto is_name_character = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '_' || character >= 0x80;
  };
  if (text.empty() || sql::is_digit(text[0])) return {};
  return {text.begin(), std::ranges::find_if_not(text, is_name_character)};
}

const Variable& ScriptState::get_variable(size_t index) const {
  if (!variables[index].is_defined) throw ScriptError(fmt::format("undefined variable :{}", names.get_name(index)));
  return variables[index];
}

ScriptExpression parse_script_expression(std::string_view text, VariableNames& names) {
  return ScriptExpressionParser(text, names).parse_all();
}

}  // namespace faultline::scenarios::pgbench
