#include <algorithm>
#include <sstream>

#include <faultline/models/sql/parser/tree.hpp>

namespace faultline::sql {

std::vector<std::string_view> get_strings(NodeList strings) {
  std::vector<std::string_view> values;
  for (const PgQuery__Node* node : strings)
    values.emplace_back(node->node_case == PG_QUERY__NODE__NODE_STRING ? node->string->sval : "*");
  return values;
}

std::string get_constant_text(const PgQuery__Node& node) {
  if (const auto* text = SQL_AS(node, STRING, string)) return text->sval;
  if (const auto* integer = SQL_AS(node, INTEGER, integer)) return std::to_string(integer->ival);
  if (const auto* real = SQL_AS(node, FLOAT, float_)) return real->fval;
  if (const auto* boolean = SQL_AS(node, BOOLEAN, boolean)) return boolean->boolval != 0 ? "true" : "false";
  if (const auto* word = SQL_AS(node, TYPE_NAME, type_name))
    return std::string(get_strings(SQL_LIST(*word, names)).back());
  if (const auto* constant = SQL_AS(node, A_CONST, a_const)) {
    if (constant->val_case == PG_QUERY__A__CONST__VAL_SVAL) return constant->sval->sval;
    if (constant->val_case == PG_QUERY__A__CONST__VAL_IVAL) return std::to_string(constant->ival->ival);
    if (constant->val_case == PG_QUERY__A__CONST__VAL_FVAL) return constant->fval->fval;
  }
  throw_unsupported("an option value that is not a word, a string or a number");
}

bool parse_boolean_option(std::string_view name, std::string_view text) {
  const std::string word = to_lower_case(text);
  if (word == "on" || word == "true" || word == "yes" || word == "1") return true;
  if (word == "off" || word == "false" || word == "no" || word == "0") return false;
  throw SqlError(sqlstate::invalid_parameter_value, "{} requires a Boolean value, not \"{}\"", name, text);
}

bool get_boolean_option(const PgQuery__DefElem& option) {
  return option.arg == nullptr || parse_boolean_option(option.defname, get_constant_text(*option.arg));
}

void require_c_collation(NodeList name, int location) {
  const std::string_view collation = get_strings(name).back();
  if (collation != "C" && collation != "POSIX" && collation != "default")
    throw_unsupported(fmt::format("the collation {}", collation), location);
}

// The keywords of `text` name the statement better than its node type does, which is "DefineStmt" for many.
std::string get_statement_name(const PgQuery__Node& statement, std::string_view text) {
  static constexpr std::string_view continued[] = {"create",  "alter",   "drop",         "or",       "replace",
                                                   "foreign", "default", "materialized", "refresh",  "constraint",
                                                   "event",   "text",    "procedural",   "security", "import"};
  std::istringstream words{std::string(text.substr(0, 200))};
  std::string name;
  for (std::string word; words >> word;) {
    word = to_lower_case(word.substr(0, word.find_first_of("(;$'\"")));
    name += (name.empty() ? "" : " ") + word;
    if (!std::ranges::contains(continued, word)) break;
  }
  name = to_upper_case(name);
  return statement.node_case == PG_QUERY__NODE__NODE_CREATE_TABLE_AS_STMT && name == "CREATE TABLE" ? "CREATE TABLE AS"
                                                                                                    : name;
}

}  // namespace faultline::sql
